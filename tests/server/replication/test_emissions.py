"""`emit` reaches those who see the entity, once, as it is drawn at that moment."""

import pytest
from msgspec import msgpack

from tests.support.inside import runtime_of
from tests.support.wire import RawClient
from thinkwheel import Entity, Spatial, Spectators, World, ui
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import FEATURES


class Runner(Spatial):
    look = ui.Box(
        ui.Sound("bang.wav", on="shot"),
        ui.Sound("hum.wav"),
        ui.Flash("pow", on="shot", seconds=0.2),
    )


class Field(World):
    cell_size = 100

    def on_join(self, player):
        player.watch(self.spawn(Spatial(), owner=player), 300)


@pytest.fixture
def sim():
    return Simulation(Field, latency=0.05)


def listener(sim):
    client, heard = sim.join(), []
    client.on_emit(lambda entity, name: heard.append(name))
    sim.network(client).received = []
    return client, heard


def test_it_comes_when_the_entity_is_drawn_where_it_was(sim):
    client, drawn = sim.join(), []
    runner = sim.world.spawn(Runner())
    sim.advance(1)
    client.entities[runner.id].interpolated("x")
    client.on_emit(lambda entity, name: drawn.append(entity.interpolated("x")))
    for _ in range(20):
        runner.x += 10
        if runner.x == 100:
            runner.emit("shot")
        sim.step()
    assert drawn == [pytest.approx(100, abs=0.5)]


def test_a_look_sounds_it_and_shows_it(sim):
    client, runner = sim.join(), sim.world.spawn(Runner())
    client.ui.update()
    sim.advance(1)

    def texts():
        return [command.text for command in client.ui.update() if hasattr(command, "text")]

    assert texts() == []
    runner.emit("shot")
    sim.advance(0.25)
    assert texts() == ["pow"]
    voices = [(voice.name, voice.loop) for voice in client.ui.take_voices()]
    assert voices == [("hum.wav", True), ("bang.wav", False)]
    sim.advance(0.25)
    assert texts() == []


def test_a_screen_takes_what_its_own_player_emits_and_a_spectator_owns_nothing():
    class Stadium(World):
        spectators = Spectators(max=1)

        def on_join(self, player):
            player.show("hud", ui.Sound("ding.wav", on="scored"))

        on_spectate = on_join

    sim = Simulation(Stadium)
    clients = [sim.join(), sim.join(), sim.join(spectate=True)]
    for client in clients:
        client.ui.update()
    sim.world.players[clients[0].player_id].emit("scored")
    sim.world.spawn(Entity()).emit("scored")
    sim.step(2)
    assert [len(client.ui.take_voices()) for client in clients] == [1, 0, 0]


def test_it_is_heard_from_what_has_just_spawned_or_despawned(sim):
    client, heard = listener(sim)
    client.ui.update()
    runner = sim.world.spawn(Runner())
    runner.emit("hello")
    sim.advance(0.5)
    runner.emit("shot")
    runner.despawn()
    sim.advance(0.1)
    assert heard == ["hello", "shot"]
    assert [voice.name for voice in client.ui.take_voices()] == ["bang.wav"]


def hide(runner):
    runner.audience = []


def hide_and_despawn(runner):
    hide(runner)
    runner.despawn()


def put_in_a_chest(runner):
    runner.parent = runner.world.spawn(Entity())


@pytest.mark.parametrize(
    "conceal", [hide, hide_and_despawn, put_in_a_chest, lambda runner: runner.teleport(5000, 0)]
)
def test_no_byte_of_it_reaches_one_who_does_not_see_the_entity(sim, conceal):
    client, heard = listener(sim)
    runner = sim.world.spawn(Runner())
    runner.emit("public")
    sim.advance(0.5)
    runner.emit("secret")
    conceal(runner)
    sim.advance(0.5)
    received = b"".join(sim.network(client).received)
    assert heard == ["public"]
    assert b"public" in received and b"secret" not in received


def test_a_client_that_was_away_or_behind_is_not_told_later(sim):
    client, heard = listener(sim)
    runner = sim.world.spawn(Runner())
    sim.advance(0.5)
    sim.network(client).drop(1)
    runner.emit("away")
    sim.advance(5)
    [player] = sim.world.players.values()
    runtime_of(sim.world)._replicator.hold_back(player._seat.viewer.view)
    runner.emit("behind")
    sim.advance(0.5)
    runner.emit("back")
    sim.advance(0.5)
    assert heard == ["back"]


@pytest.mark.parametrize("features", [[], [name for name in FEATURES if name != "emit"]])
def test_an_old_client_plays_on_without_it(sim, features):
    runner = sim.world.spawn(Runner())
    client = RawClient(sim).join(features=features)
    sim.step(3)
    runner.emit("shot")
    sim.step(3)
    sent = msgpack.encode(client.messages)
    assert not client.is_closed and b"Runner" in sent
    assert (b"hum.wav" in sent) is bool(features)
    assert not any(word in sent for word in (b"shot", b"bang", b"Flash"))


def test_a_games_own_emit_wins(sim):
    class Chimney(Entity):
        emit: int = 3

    class Beacon(Entity):
        def emit(self):
            return "light"

    assert sim.world.spawn(Chimney()).emit == 3
    assert sim.world.spawn(Beacon()).emit() == "light"


def test_a_bad_name_or_an_unspawned_entity_is_refused(sim):
    runner = sim.world.spawn(Runner())
    with pytest.raises(TypeError, match="takes a name"):
        runner.emit(3)
    for name in ("", "x" * 65, "a\n", "\ud800"):
        with pytest.raises(ValueError, match="1 to 64 printable"):
            runner.emit(name)
    with pytest.raises(RuntimeError, match="not spawned yet"):
        Runner().emit("shot")
    with pytest.raises(TypeError, match="the name that an entity emits"):
        ui.Flash(on=None)
