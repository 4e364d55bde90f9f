"""Watches with a line of sight, and players who see all."""

from math import inf, nan

import pytest
from msgspec import msgpack

from tests.support.guests import Guest
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import stored
from tests.support.wire import RawClient
from thinkwheel import (
    Circle,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    RpcError,
    ServerOnly,
    Shape,
    Spatial,
    Team,
    TileMap,
    World,
    rpc,
    ui,
)
from thinkwheel.inspector import views
from thinkwheel.replication import replicator
from thinkwheel.testing import Simulation
from thinkwheel_client.client import session_of
from thinkwheel_protocol.wire.messages import FEATURES, Watching

HOUSE = """
.....#....
.....#....
.....#....
..........
"""
EYE, HIDDEN, SHOWN = (15, 5), (85, 5), (35, 25)


class Spy(Spatial):
    shape: Shape | None = None
    name: str = "nobody"
    orders: OwnerOnly[str] = "lie low"
    employer: ServerOnly[str] = "the agency"

    @rpc(who="anyone")
    def greet(self) -> None: ...


class Open(World):
    pass


class House(World):
    cell_size = 40

    def on_create(self):
        self.spawn(TileMap.from_text(HOUSE, tile_size=10))


def spy(sim, at, **fields):
    return sim.world.spawn(Spy(x=at[0], y=at[1], **fields))


def start(saves=False, **options):
    sim = Simulation(House, saves=saves)
    ann, eye = Guest(sim), spy(sim, EYE)
    ann.player.watch(eye, 100, line_of_sight=True, **options)
    return sim, ann, eye


def ticks_in(sim, seconds):
    ticks = []
    runtime_of(sim.world).ticker.observers.append(lambda *_: ticks.append(1))
    sim.advance(seconds)
    return len(ticks)


def test_what_is_behind_a_wall_or_past_the_radius_never_reaches_the_socket():
    sim, ann, eye = start()
    near = spy(sim, SHOWN, name="Near")
    spy(sim, HIDDEN, name="Behind")
    spy(sim, (15, 105.5), name="Beyond")
    sim.step()
    assert ann.sees(eye) and ann.sees(near) and ann.was_sent("Near")
    assert not (ann.was_sent("Behind") or ann.was_sent("Beyond"))
    assert ann.client.entities[sim.world.tile_map.id].opaque[5, 0]


def new_map(world, text):
    world.tile_map.despawn()
    world.spawn(TileMap.from_text(text, tile_size=10))


@pytest.mark.parametrize(
    "change",
    [
        lambda world, eye, other: eye.teleport(65, 5),
        lambda world, eye, other: other.teleport(*SHOWN),
        lambda world, eye, other: world.tile_map.opaque.__setitem__((5, 0), False),
        lambda world, eye, other: world.tile_map.despawn(),
        lambda world, eye, other: new_map(world, "#..\n..."),
        lambda world, eye, other: setattr(other, "shape", Circle(60)),
        lambda world, eye, other: setattr(eye, "parent", other),
    ],
)
def test_it_follows_each_change_in_a_world_that_sleeps(change):
    sim, ann, eye = start()
    other = spy(sim, HIDDEN)
    sim.advance(1)
    assert ticks_in(sim, 60) == 0 and not ann.sees(other)
    change(sim.world, eye, other)
    sim.step()
    assert ann.sees(other) and ticks_in(sim, 60) <= 1


def test_the_move_that_hides_an_entity_is_not_sent():
    sim, ann, _ = start()
    other, departures = spy(sim, SHOWN), []
    sim.step()
    copy = ann.client.entities[other.id]
    ann.client.on_despawn(lambda entity, how: departures.append(how))
    other.teleport(*HIDDEN)
    other.name = "Disguised"
    sim.step()
    assert departures == ["left"] and (copy.x, copy.y) == SHOWN and not ann.was_sent("Disguised")


def test_a_margin_looks_round_a_corner_and_not_through_a_wall():
    sim, ann, eye = start(margin=12)
    eye.y = 35
    round_the_corner, against_the_wall = spy(sim, (65, 22)), spy(sim, (61, 5))
    sim.step()
    assert ann.sees(round_the_corner) and not ann.sees(against_the_wall)
    ann.player.watch(eye, 100, line_of_sight=True)
    sim.step()
    assert not ann.sees(round_the_corner)


def test_a_linger_ends_on_time_in_a_world_that_would_sleep():
    sim, ann, _ = start(linger=2)
    first, second = spy(sim, SHOWN), spy(sim, SHOWN)
    sim.step()
    first.teleport(*HIDDEN)
    sim.step(20)
    second.teleport(*HIDDEN)
    assert ticks_in(sim, 1) <= 2 and ann.client.entities[first.id].x == HIDDEN[0]
    sim.step()
    assert ann.sees(second) and not ann.sees(first)
    sim.step(20)
    assert not ann.sees(second) and ticks_in(sim, 60) == 0


def test_an_entity_that_comes_back_in_time_never_leaves():
    sim, ann, _ = start(linger=1)
    other = spy(sim, SHOWN)
    sim.step()
    copy = ann.client.entities[other.id]
    for at in [HIDDEN, SHOWN] * 3:
        other.teleport(*at)
        sim.advance(0.8)
    sim.advance(5)
    assert ann.client.entities[other.id] is copy


@pytest.mark.parametrize(
    "end",
    [
        lambda player, eye, other: player.unwatch(eye),
        lambda player, eye, other: player.watch(eye, 100, line_of_sight=True),
        lambda player, eye, other: eye.despawn(),
        lambda player, eye, other: other.despawn(),
        lambda player, eye, other: setattr(other, "audience", []),
        lambda player, eye, other: setattr(other, "parent", eye),
    ],
)
def test_a_linger_outlasts_no_other_rule(end):
    sim, ann, eye = start(linger=100)
    other = spy(sim, SHOWN)
    sim.step()
    other.teleport(*HIDDEN)
    sim.step()
    end(ann.player, eye, other)
    sim.step()
    assert not ann.sees(other)


def test_a_plain_watch_a_reveal_and_owning_see_through_walls():
    sim, ann, _ = start()
    owned, revealed, watched = spy(sim, HIDDEN), spy(sim, HIDDEN), spy(sim, (500, 0))
    owned.owner = ann.player
    ann.player.reveal(revealed)
    ann.player.watch(watched, 1)
    hidden = spy(sim, HIDDEN)
    sim.step()
    assert [*map(ann.sees, [owned, revealed, watched, hidden])] == [True, True, True, False]


def test_what_is_hidden_cannot_be_called():
    sim, ann, _ = start()
    other = spy(sim, SHOWN)
    sim.step()
    sim.call(ann.client, FunctionHandler.of(other.greet))
    other.teleport(*HIDDEN)
    sim.step()
    with pytest.raises(RpcError):
        sim.call(ann.client, FunctionHandler.of(other.greet))


def test_what_despawns_in_sight_does_not_linger_in_memory():
    sim, _, _ = start(linger=3600)
    for _ in range(3):
        bullet = spy(sim, SHOWN)
        sim.step()
        bullet.despawn()
    sim.step()
    assert all(entity.alive for entity in runtime_of(sim.world)._replicator.vision.sighted)


def test_a_sound_goes_by_who_is_in_a_team_now():
    sim = Simulation(House)
    ann, bob = Guest(sim), Guest(sim)
    team = sim.world.spawn(Team(members={ann.player}))
    team.watch(spy(sim, EYE), 100, line_of_sight=True)
    sim.step()
    team.members = {bob.player}
    sim.world.play_sound("step.wav", at=SHOWN)
    sim.step()
    assert bob.was_sent("step.wav") and not ann.was_sent("step.wav")


def test_a_sound_goes_by_where_things_are_now():
    sim, ann, _ = start()
    sneak = spy(sim, SHOWN)
    sim.step()
    sneak.teleport(*HIDDEN)
    (dead := spy(sim, SHOWN)).despawn()
    sounds = {"a": SHOWN, "b": spy(sim, SHOWN), "c": dead, "d": HIDDEN, "e": sneak, "f": (15, 200)}
    for name, at in sounds.items():
        sim.world.play_sound(f"{name}.wav", at=at)
    sim.step()
    assert [name for name in sounds if ann.was_sent(f"{name}.wav")] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("world", "options", "problem"),
    [
        (Open, {"line_of_sight": True}, "cell_size"),
        (House, {"margin": 1}, "need line_of_sight"),
        (House, {"linger": 1}, "need line_of_sight"),
        (House, {"line_of_sight": True, "margin": -1}, "margin"),
        (House, {"line_of_sight": True, "margin": nan}, "margin"),
        (House, {"line_of_sight": True, "linger": inf}, "linger is from 0 to 3600"),
    ],
)
def test_bad_options_are_refused(world, options, problem):
    sim = Simulation(world)
    with pytest.raises(ValueError, match=problem):
        Guest(sim).player.watch(spy(sim, EYE), 10, **options)


def test_a_client_knows_its_watches_while_one_has_a_line_of_sight():
    sim, ann, eye = start()
    session, tower = session_of(ann.client), spy(sim, HIDDEN)
    team = sim.world.spawn(Team(members={ann.player}))
    team.watch(tower, 30)
    sim.step()
    assert session.watches == [(eye.id, 100, True), (tower.id, 30, False)]
    sim.network(ann.client).drop(1)
    team.members.clear()
    sim.advance(5)
    assert session.watches == [(eye.id, 100, True)]
    for sees_all, expected in [(True, None), (False, [(eye.id, 100, True)])]:
        ann.player.sees_all = sees_all
        sim.step()
        assert session.watches == expected
    van = spy(sim, EYE)
    for parent, place in [(van, van), (None, eye)]:
        eye.parent = parent
        sim.step()
        assert session.watches == [(place.id, 100, True)] and ann.sees(place)
    eye.despawn()
    sim.step()
    assert session.watches is None


@pytest.mark.parametrize(
    ("features", "line_of_sight", "count"),
    [(FEATURES, True, 1), ([], True, 0), (FEATURES, False, 0)],
)
def test_watches_are_told_once_and_only_where_they_are_of_use(features, line_of_sight, count):
    class Field(World):
        cell_size = 10

        def on_join(self, player):
            player.watch(self.spawn(Spy(), owner=player), 20, line_of_sight=line_of_sight)

    sim = Simulation(Field)
    client = RawClient(sim).join(features=features)
    sim.world.entities.of(Spy)[0].x = 500
    sim.step()
    assert sum(isinstance(event, Watching) for event in client.events) == count
    assert client.goodbye is None


@pytest.mark.parametrize("come_back", [Simulation.restart, Simulation.crash])
def test_a_line_of_sight_and_sees_all_are_restored(come_back, caplog):
    sim, ann, eye = start(saves=True, margin=1, linger=2)
    master, hidden, shown = Guest(sim), spy(sim, HIDDEN, name="Behind"), spy(sim, SHOWN)
    sim.advance(5)
    master.player.sees_all = True
    sim.advance(5)
    come_back(sim)
    sim.advance(10)
    assert ann.sees(shown) and master.sees(hidden) and not ann.was_sent("Behind")
    assert session_of(ann.client).watches == [(eye.id, 100, True)]
    [watch] = ann.player._seat.viewer.watches.values()
    assert watch.reach == (100, True, 1, 2) and errors(caplog) == []


def test_release_0_1_is_given_no_line_of_sight_that_it_would_take_for_a_plain_watch():
    def ties_of_the_player():
        sim.restart()
        segments = [msgpack.decode(segment) for segment in stored(sim)[0]]
        records = [record for segment in segments for record in segment["records"]]
        return [record[-1] for record in records if record[0] == ann.client.player_id][-1]

    sim, ann, eye = start(saves=True)
    ties = ties_of_the_player()
    assert ties.keys() == {"owner", "seat", "watches"} and "watches" not in ties["seat"]
    ann.player.watch(sim.world.entities[eye.id], 100)
    ties = ties_of_the_player()
    assert ties.keys() == {"owner", "seat"} and ties["seat"]["watches"] == [[eye.id, 100]]


@pytest.mark.parametrize("world", [Open, House])
def test_a_game_master_sees_everything_but_server_only_fields(world):
    sim = Simulation(world)
    master, ann = Guest(sim), Guest(sim)
    far = spy(sim, (9000, 0))
    hidden = sim.world.spawn(Spy(), audience=[])
    inside = sim.world.spawn(Spy(), parent=hidden)
    sim.advance(60)
    master.player.sees_all = True
    sim.step()
    late = spy(sim, (-9000, 0))
    far.orders = "run"
    sim.step()
    orders = [master.client.entities[each.id].orders for each in (far, hidden, inside, late)]
    assert orders == ["run", "lie low", "lie low", "lie low"]
    assert not (master.was_sent("agency") or ann.was_sent("lie low"))
    master.player.show("file", ui.Canvas(ui.Text(ui.bind(inside, "orders"))))
    sim.call(master.client, FunctionHandler.of(inside.greet))

    master.player.sees_all = False
    far.orders = "surrender"
    with pytest.raises(RpcError):
        sim.call(master.client, FunctionHandler.of(hidden.greet))
    sim.step()
    assert master.client.entities.keys() == ann.client.entities.keys()
    assert not master.was_sent("surrender")
    assert world is House or master.client.entities[far.id].orders is None


def test_a_game_master_hears_every_sound_at_a_place():
    sim = Simulation(House)
    master = Guest(sim)
    master.player.sees_all = True
    sim.step()
    sim.world.play_sound("far.wav", at=(9000, 0))
    sim.step()
    assert master.was_sent("far.wav")


def test_a_big_world_streams_in_and_no_secret_follows_the_switch_off(monkeypatch):
    monkeypatch.setattr(replicator, "STREAMED_PER_TICK", 50)
    sim = Simulation(House)
    master, counts = Guest(sim), []
    spies = [spy(sim, (100 * n, 0)) for n in range(400)]
    master.player.sees_all = True
    sim.step(20)
    master.player.sees_all = False
    for tick in range(20):
        spies[-1].name = spies[0].orders = f"secret {tick}"
        sim.step()
    assert not (master.client.entities.of("Spy") or master.was_sent("secret"))
    master.player.sees_all = True
    for _ in range(10):
        sim.step()
        counts.append(len(master.client.entities.of("Spy")))
    assert (
        counts[-1] == 400 and max(b - a for a, b in zip([0, *counts], counts, strict=False)) <= 50
    )


def test_the_inspector_shows_watches_and_sees_all():
    sim, ann, eye = start(linger=1)
    team, ann.player.sees_all = sim.world.spawn(Team()), True
    team.watch(eye, 5)
    of_player, of_team = (dict(views._built_in(each)) for each in (ann.player, team))
    options = {"radius": 100, "line_of_sight": True, "margin": 0, "linger": 1}
    assert of_player["watches"] == [{"entity": eye, **options}] and of_player["sees_all"]
    assert [watch["radius"] for watch in of_team["watches"]] == [5]


def test_sees_all_takes_only_a_bool_and_yields_to_a_games_own_field():
    class Hero(Player):
        sees_all: bool = True

    class Old(World[Hero]):
        pass

    with pytest.raises(TypeError, match="True or False"):
        Guest(Simulation(Open)).player.sees_all = "no"
    sim = Simulation(Old, saves=True)
    ann, hidden = Guest(sim), sim.world.spawn(Entity(), audience=[])
    sim.restart()
    sim.advance(5)
    assert ann.client.player.sees_all is True and not ann.sees(hidden)
