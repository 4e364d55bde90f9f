"""Clients that only watch."""

import gc
import weakref

import pytest
from msgspec import Struct

from tests.support.calls import call, fails, seat, unchecked
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import stored
from tests.support.screens import refusal, texts, token_of
from tests.support.wire import RawClient
from thinkwheel import (
    GUEST,
    BadValue,
    ClientInterface,
    Entity,
    FunctionHandler,
    Limits,
    OwnerOnly,
    Player,
    RpcError,
    ServerOnly,
    Spatial,
    Spectators,
    TileMap,
    Transient,
    World,
    rpc,
    ui,
)
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed
from thinkwheel_client.client import session_of
from thinkwheel_protocol.wire.messages import Browse, Failure, Resume, Welcome

of = FunctionHandler.of


class Crier(ClientInterface):
    def cry(self, news: str) -> None: ...


class Ear(list):
    def cry(self, news):
        self.append(news)


def button(method, **props):
    return ui.Button(method.__name__, name=method.__name__, on_click=of(method), **props)


class Duelist(Player):
    score: int = 0
    plan: OwnerOnly[str] = "a secret plan"
    grudge: ServerOnly[str] = "a secret grudge"

    @rpc
    def concede(self) -> None: ...


class Mark(Spatial):
    motto: str = ""


class Duel(World[Duelist]):
    max_players = 2
    cell_size = 10
    spectators = Spectators(max=2)

    class JoinOptions(Struct):
        trouble: str = ""

    near_mark: Mark | None = None
    far_mark: Mark | None = None
    favourite: Duelist | None = None
    cheers: int = 0
    heard: Transient[list] = []

    def on_create(self):
        self.near_mark = self.spawn(Mark(motto="in plain sight"))
        self.far_mark = self.spawn(Mark(x=1000, motto="a secret far away"))

    def authenticate(self, token, options):
        return None if token == "banned" else token or GUEST

    def on_spectate(self, spectator):
        self.heard.append(spectator)
        spectator.watch(self.near_mark, 10)
        buttons = button(self.cheer), button(self.look_far)
        spectator.show("bar", ui.Canvas(ui.Column(ui.Text(ui.bind(self, "cheers")), *buttons)))
        if trouble := spectator.options.trouble:
            self.spawn(Entity())
            raise RpcError("not you") if trouble == "refused" else KeyError(trouble)

    def on_join(self, player):
        self.heard.append("join")

    def on_drop(self, player):
        self.heard.append("drop")

    def on_leave(self, player):
        self.heard.append("leave")

    @rpc(who="anyone")
    def cheer(self) -> None:
        self.cheers += 1

    def look_far(self) -> None:
        self.caller.unwatch(self.near_mark)
        self.caller.watch(self.far_mark, 10)

    @rpc(who=lambda world, player: player is not world.favourite)
    def challenge(self) -> None: ...


def watch(sim, **how):
    """A new client, and its Spectator."""
    client = sim.join(spectate=True, **how)
    [world] = [world for world in sim.worlds if world.name == client.world_name]
    return client, world.spectators[-1]


def refused(sim, code, match=None, **how):
    with fails(code, match, ConnectionClosed):
        sim.join(spectate=True, **how)


def mottos(client):
    return [mark.motto for mark in client.entities.of("Mark")]


def test_a_spectator_sees_the_game_and_takes_no_part_in_it():
    sim = Simulation(Duel)
    ann, _ = sim.join(), sim.join()
    sim.world.locked, last_id = True, runtime_of(sim.world).registry.last_id
    to_ann = sim.network(ann).received = []
    client, spectator = watch(sim)
    assert (mottos(client), len(client.entities.of("Player"))) == (["in plain sight"], 2)
    assert (client.is_spectator, client.player_id, hasattr(client, "player")) == (True, 0, False)
    assert not ann.is_spectator
    assert (len(sim.world.players), runtime_of(sim.world).registry.last_id) == (2, last_id)
    sim.leave(client)
    sim.step()
    assert (sim.world.heard, to_ann) == (["join", "join", spectator], [])
    assert (sim.world.spectators, spectator.alive) == ([], False)


def test_no_secret_reaches_a_spectators_socket():
    sim = Simulation(Duel)
    _, player = seat(sim, token="ann")
    sim.world.spawn(Mark(motto="a secret for ann"), audience=[player])
    sim.world.spawn(Mark(motto="a secret in a pocket"), parent=player)
    client, _ = watch(sim, token="ann")  # not even for the same person
    received = sim.network(client).received = []
    sim.network(client).drop()
    sim.advance(1)
    player.plan, sim.world.far_mark.motto = "a new secret", "another secret"
    player.send(of(Crier.cry, news="a secret whisper"))
    player.show("hand", ui.Canvas(ui.Text("a secret card")))
    sim.world.play_sound("secret.wav", at=sim.world.far_mark)
    sim.advance(1)
    assert b"in plain sight" in b"".join(received)
    assert b"secret" not in b"".join(received)


def test_reveal_and_sees_all_show_more_but_never_what_is_server_only():
    sim = Simulation(Duel, saves=True)
    _, player = seat(sim)
    hidden = sim.world.spawn(Mark(motto="for one player"), audience=[player])
    client, spectator = watch(sim)
    received = sim.network(client).received = []
    spectator.reveal(sim.world.far_mark), spectator.reveal(hidden), sim.step()
    assert mottos(client) == ["in plain sight", "a secret far away"]
    spectator.unreveal(sim.world.far_mark), sim.step()
    assert mottos(client) == ["in plain sight"]
    assert b"for one player" not in b"".join(received)
    spectator.sees_all = True
    spectator.show("bar", ui.Canvas(ui.Text(ui.bind(player, "plan"))))
    sim.step()
    assert (len(mottos(client)), texts(client)) == (3, ["a secret plan"])
    assert b"grudge" not in b"".join(received)
    sim.restart(), sim.advance(5)  # with `hidden` revealed to one who is not saved
    assert (mottos(client), sim.world.spectators[0].sees_all) == (["in plain sight"], False)


def test_with_line_of_sight_it_sees_no_more_than_what_it_watches():
    class Maze(Duel):
        def on_spectate(self, spectator):
            spectator.watch(self.near_mark, 100, line_of_sight=True)

    sim = Simulation(Maze)
    sim.world.spawn(TileMap.from_text("..#..\n..#..", tile_size=10))
    sim.world.near_mark.teleport(5, 5), sim.world.far_mark.teleport(45, 5)
    client, _ = watch(sim)
    assert mottos(client) == ["in plain sight"]
    assert session_of(client).watches == [(sim.world.near_mark.id, 100, True)]
    sim.world.far_mark.teleport(15, 15), sim.step()
    assert len(mottos(client)) == 2


def test_it_hears_what_is_for_everyone_and_what_is_for_it():
    sim, news, sounds = Simulation(Duel), Ear(), []
    client, spectator = watch(sim, provide=[news])
    client.on_sound(lambda name, *_: sounds.append(name))
    sim.world.broadcast(of(Crier.cry, news="to all"))
    spectator.send(of(Crier.cry, news="to you"))
    sim.world.play_sound("gong.wav")
    sim.world.play_sound("step.wav", at=sim.world.near_mark)
    sim.world.play_sound("splash.wav", at=(1, 1))
    sim.step()
    assert (news, sounds) == (["to all", "to you"], ["gong.wav", "step.wav", "splash.wav"])


def test_it_runs_the_handlers_that_it_is_shown_as_their_caller():
    sim = Simulation(Duel)
    client, spectator = watch(sim)
    sim.click(client, "cheer"), sim.click(client, "look_far")
    assert (texts(client)[0], mottos(client)) == ("1", ["a secret far away"])
    token = token_of(client, "cheer")
    spectator.hide("bar")
    assert refusal(sim, client, token) == "forbidden"


def test_it_can_call_nothing_else():
    sim = Simulation(Duel)
    _, player = seat(sim)
    client, _ = watch(sim)
    for method in (Duel.cheer, Duel.challenge, player.concede):
        with fails("forbidden", "spectator"):
            call(sim, client, method)
    with fails("forbidden", "spectator"):
        sim.call(client, unchecked(sim.world, "look_far"))
    raw = RawClient(sim).join(spectate=True)
    for _ in range(3):  # the first wakes the world, so that the others take the compiled way
        raw.say(raw.call("cheer"))
    sim.step()
    assert [e.code for e in raw.events if isinstance(e, Failure)] == ["forbidden"] * 3
    assert sim.world.cheers == 0


def test_it_cannot_be_shown_what_is_meant_for_a_player():
    sim = Simulation(Duel)
    _, player = seat(sim)
    client, spectator = watch(sim)
    for node, problem in [
        (button(sim.world.challenge), "on_click.*challenge has a `who` rule"),
        (button(player.concede), "concede has a `who` rule"),
        (button(Duelist.concede), "has no target"),
        (ui.Text(ui.bind(player, "plan")), "OwnerOnly, and Spectator 1 may not see it"),
    ]:
        with pytest.raises(ValueError, match=problem):
            spectator.show("bar", ui.Canvas(node))
    idle = button(player.concede, enabled=False)
    spectator.show("bar", ui.Canvas(ui.Text(ui.bind(player, "score")), idle))
    sim.step()
    assert texts(client) == ["0", "concede"]


def test_it_cannot_stand_where_a_player_or_an_entity_must():
    sim = Simulation(Duel)
    world, (_, spectator) = sim.world, watch(sim)
    with pytest.raises(BadValue, match="favourite"):
        world.favourite = spectator
    with pytest.raises(TypeError, match="needs a Player"):
        world.spawn(Mark(), owner=spectator)
    with pytest.raises(TypeError, match="needs a"):
        world.spawn(Mark(), audience=[spectator])
    with pytest.raises(ValueError, match="no entity 0"):
        spectator.show("bar", ui.Canvas(ui.Text(ui.bind(spectator, "identity"))))
    with pytest.raises(TypeError, match="needs a Spatial"):
        spectator.watch(world, 5)
    with pytest.raises(ValueError, match="not in the world"):
        spectator.watch(Simulation(Duel).world.near_mark, 5)
    spectator.kick()
    with pytest.raises(RuntimeError, match="it has left"):
        spectator.watch(world.near_mark, 5)


def test_a_key_that_it_holds_is_released_when_it_drops_or_the_server_stops():
    class Peephole(Duel):
        def on_spectate(self, spectator):
            key = ui.Key("KeyP", on_press=of(self.down), on_release=of(self.up))
            spectator.show("keys", ui.Canvas(key))

        def down(self) -> None:
            self.heard.append(("down", self.caller))

        def up(self) -> None:
            self.heard.append(("up", self.caller))

    sim = Simulation(Peephole, saves=True)
    client, spectator = watch(sim)
    client.ui.update(), client.ui.key_down("KeyP"), sim.step()
    sim.network(client).drop(5), sim.advance(1)
    assert sim.world.heard == [("down", spectator), ("up", spectator)]
    sim.advance(10)  # it is back, with the key still down
    before = sim.world
    sim.restart()
    assert before.heard == [("down", spectator), ("up", spectator)] * 2


@pytest.mark.parametrize("code", ["refused", "join_failed"])
def test_on_spectate_may_refuse_or_fail_and_nothing_is_left(code, caplog):
    sim = Simulation(Duel)
    refused(sim, "refused", "not allowed in", token="banned")
    for _ in range(3):
        refused(sim, code, token="ann", options={"trouble": code})
    assert (sim.world.spectators, len(sim.world.entities)) == ([], 2)
    assert len(errors(caplog)) == (3 if code == "join_failed" else 0)
    assert watch(sim, token="ann")[1].identity == "ann"


def test_a_world_admits_only_so_many_and_counts_one_that_has_dropped():
    sim = Simulation(Duel)
    first, _ = watch(sim)
    watch(sim)
    sim.network(first).drop(1000)
    sim.advance(Duel.grace_period - 1)
    refused(sim, "full", "all 2 places for spectators")
    sim.join()
    sim.advance(2)
    watch(sim)


def test_a_games_own_spectators_admit_nobody():
    class Stadium(World):
        spectators: int = 40_000

        async def on_spectate(self): ...

    class Theatre(World):
        spectators = 300

    sim = Simulation(Stadium, other_worlds=[Theatre])
    refused(sim, "refused", "Stadium admits no spectators")
    refused(sim, "refused", "Theatre admits no spectators: it does not set", world=Theatre)
    assert sim.join().world.spectators == 40_000


def test_a_wrong_setting_or_hook_is_refused_at_once():
    for wrong in (-1, 2.5, True, "10"):
        with pytest.raises(ValueError, match="a max of 0 or more"):
            Spectators(max=wrong)
    with pytest.raises((TypeError, RuntimeError)) as caught:  # Python 3.11 wraps it
        type(World)("Typo", (World,), {"__module__": __name__, "spectator": Spectators()})
    assert "is named `spectators`" in str(caught.value.__cause__ or caught.value)

    class Slow(Duel):
        async def on_spectate(self, spectator): ...

    class Blind(Duel):
        def on_spectate(self): ...

    class Hasty(World):
        spectators = Spectators

    for world, problem in [(Slow, "be async"), (Blind, "must take"), (Hasty, "needs an instance")]:
        with pytest.raises(TypeError, match=rf"{world.__name__}\.\w+ .*{problem}"):
            Simulation(world)


def test_a_person_can_play_and_watch_and_each_has_its_own_ending():
    sim = Simulation(Duel)
    playing, player = seat(sim, token="ann")
    first, spectator = watch(sim, token="ann")
    second, same = watch(sim, token="ann")
    assert (first.closed.code, same, playing.status) == ("replaced", spectator, "connected")
    assert texts(second)[0] == "0"
    sim.network(playing).drop(1), sim.network(second).drop(1)
    sim.step()
    spectator.kick("no peeking")
    sim.advance(5)
    assert (second.closed.code, second.closed.reason) == ("kicked", "no peeking")
    assert playing.status == "connected"
    third, _ = watch(sim, token="ann")
    sim.network(third).drop(1)
    player.kick()
    sim.advance(5)
    assert (playing.closed.code, third.status) == ("kicked", "connected")


def test_a_drop_is_resumed_exactly_and_a_long_one_begins_anew():
    sim, news, losses = Simulation(Duel), Ear(), []
    client, spectator = watch(sim, provide=[news])
    client.on_session_lost(losses.append)
    sim.click(client, "look_far")
    sim.network(client).drop(2), sim.step()
    assert not spectator.connected
    sim.world.broadcast(of(Crier.cry, news="meanwhile"))
    sim.advance(8)
    assert (news, mottos(client), losses) == (["meanwhile"], ["a secret far away"], [])
    assert (sim.world.heard, spectator.connected) == ([spectator], True)
    sim.network(client).drop(40), sim.advance(50)
    assert (mottos(client), losses, spectator.alive) == (["in plain sight"], [False], False)


def test_nothing_holds_on_to_one_that_has_left():
    sim = Simulation(Duel)
    client, spectator = watch(sim)
    spectator.sees_all = True
    spectator.reveal(sim.world.far_mark), sim.step()
    sim.leave(client), sim.advance(1)
    gone, spectator = weakref.ref(spectator), None
    sim.world.heard.clear(), sim._networks.clear()
    del client
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize("stop", [Simulation.restart, Simulation.crash])
def test_it_is_not_saved_and_is_greeted_again_after_a_restart(stop, caplog):
    sim = Simulation(Duel, saves=True)
    client, spectator = watch(sim, token="onlooker")
    sim.click(client, "cheer"), sim.click(client, "look_far")
    sim.network(client).drop(3), sim.advance(1)
    assert b"onlooker" not in b"".join(stored(sim).segments)
    stop(sim)
    sim.advance(10)
    sim.click(client, "cheer")
    assert (texts(client)[0], mottos(client)) == ("2", ["in plain sight"])
    assert (sim.world.heard, spectator.alive, errors(caplog)) == (sim.world.spectators, False, [])


def test_with_no_name_it_gets_the_busiest_public_world_and_holds_no_seat():
    sim = Simulation(Duel)
    sim.join(name=None, labels={"map": "ice"})
    sim.join(name="full"), sim.join(name="full")
    sim.worlds[-1].locked = True
    private = sim.join(name=None, create={})
    sim.join(name=private.world_name)
    assert watch(sim, name=None)[0].world_name == "full"
    icy = watch(sim, name=None, labels={"map": "ice"})[0].world_name
    assert sim.join(name=None, labels={"map": "ice"}).world_name == icy
    assert watch(sim, name=private.world_name)[0].world_name == private.world_name
    asking = RawClient(sim).join(browse=Browse())
    assert sorted(info.players for info in asking.messages[0].worlds) == [0, 2, 2]


def test_with_no_name_it_tries_the_next_busiest_if_one_has_no_place():
    sim = Simulation(Duel)
    sim.join(name="full"), sim.join(name="full"), sim.join(name="half")
    found = [watch(sim, name=None)[0].world_name for _ in range(6)]
    assert found == ["full", "full", "half", "half", "main", "main"]
    refused(sim, "full", "no Duel has a place left", name=None)
    refused(sim, "full", "all 2 places", name="full")


def test_it_creates_no_world():
    sim = Simulation(Duel)
    refused(sim, "unknown_world", "no Duel 'new' to watch", name="new")
    refused(sim, "unknown_world", "no Duel to watch", name=None, labels={"map": "ice"})
    refused(sim, "invalid_options", "cannot create", name=None, create={})
    assert sim.worlds == [sim.world]


def test_it_keeps_no_world_open():
    class Match(Duel):
        close_when_empty = True

    sim = Simulation(Match)
    sim.leave(watch(sim)[0])
    playing, (client, _) = sim.join(), watch(sim)
    sim.leave(playing), sim.step()
    assert (client.closed.code, client.closed.reason) == ("world_closed", "everyone has left")


def test_it_neither_closes_nor_saves_a_world_that_awaits_its_first_player():
    sim = Simulation(Duel)
    runtime_of(sim.world).seating.expect([], awaits_first_player=True)
    refused(sim, "refused", token="banned")
    client, _ = watch(sim)
    sim.advance(59)
    assert client.status == "connected"
    sim.advance(2)
    assert client.closed.code == "world_closed"


def test_a_watched_world_is_the_last_to_be_unloaded_and_then_stays_so():
    sim = Simulation(Duel, saves=True, limits=Limits(worlds=3, stored_worlds=9))
    sim.leave(sim.join(name="watched"))
    client, _ = watch(sim, name="watched")
    sim.leave(sim.join(name="idle")), sim.advance(2)
    assert [world.name for world in sim.worlds] == ["main", "watched"]
    playing = sim.join(name="played")
    sim.advance(10)
    assert [world.name for world in sim.worlds] == ["main", "played"]
    assert client.closed.code == "world_closed"
    sim.leave(playing)
    assert watch(sim, name="watched")[0].status == "connected"  # asked for, it is loaded


def test_under_dev_it_waits_for_the_world_that_replaces_its_own():
    sim = Simulation(Duel)
    sim.join(name="room", reconnect_seconds=0)
    client, _ = watch(sim, name="room")
    sim.crash()
    sim._host.is_dev = True
    sim.advance(5)
    assert (client.status, sim.worlds) == ("reconnecting", [sim.world])
    refused(sim, "unknown_world", name="room")  # a first try is not repeated
    sim.join(name="room"), sim.advance(5)
    assert (client.status, len(sim.worlds[-1].spectators)) == ("connected", 1)


def test_a_spectators_session_resumes_no_players_seat():
    sim = Simulation(Duel)
    watching = RawClient(sim).join(token="ann", spectate=True, browse=Browse())
    [welcome] = [message for message in watching.messages if isinstance(message, Welcome)]
    resume = Resume(welcome.world_uid, welcome.session, 0)
    playing = RawClient(sim).join(token="ann", name="main", resume=resume)
    assert playing.messages[0].session != welcome.session
    assert (watching.goodbye, len(sim.world.players)) == (None, 1)
