import math

import pytest

from thinkwheel import Entity, Spatial, World, ui
from thinkwheel.testing import Simulation

NEAR, FAR = (0, 0), (5000, 0)


class Drum(Spatial):
    is_loud: bool = False

    def on_despawn(self) -> None:
        if self.is_loud:
            self.world.play_sound("last.wav", at=self)


class Field(World):
    cell_size = 100

    def on_join(self, player) -> None:
        x, y = FAR if len(self.players) > 1 else NEAR
        player.watch(self.spawn(Drum(x=x, y=y), owner=player), 200)
        player.play_sound("hello.wav")


class Listener:
    def __init__(self, sim):
        self.client = sim.join()
        self.player = sim.world.players[self.client.player_id]
        self.heard, self._raw = [], []
        sim.network(self.client).received = self._raw
        self.client.on_sound(lambda *sound: self.heard.append(sound))

    def was_sent(self, name):
        return name.encode() in b"".join(self._raw)


@pytest.fixture
def game():
    sim = Simulation(Field)
    near, far = Listener(sim), Listener(sim)
    sim.advance(100)
    return sim, near, far


def test_a_sound_at_no_place_reaches_everyone_or_one_player(game):
    sim, near, far = game
    sim.world.play_sound("bell.wav", volume=0.5)
    far.player.play_sound("psst.wav")
    sim.step()
    assert near.heard == [("bell.wav", 0.5, None, None)]
    assert far.heard == [*near.heard, ("psst.wav", 1, None, None)]
    assert not near.was_sent("psst.wav")


@pytest.mark.parametrize("at", ["a point", "an entity", "a despawn", "what has despawned"])
def test_a_sound_at_a_place_reaches_only_those_who_see_it(game, at):
    sim, near, far = game
    drum = sim.world.spawn(Drum(x=30, y=-40, is_loud=at == "a despawn"))
    if "despawn" in at:
        drum.despawn()
    if not drum.is_loud:
        sim.world.play_sound("last.wav", at=(30, -40) if at == "a point" else drum)
    far.player.play_sound("last.wav", at=(30, -40))
    sim.step()
    assert near.heard == [("last.wav", 1, (30, -40), None)]
    assert not far.was_sent("last.wav")


@pytest.mark.parametrize("has_despawned", [False, True])
@pytest.mark.parametrize("hidden_by", ["its audience", "its parent"])
def test_a_hidden_entity_is_not_heard_however_near(game, hidden_by, has_despawned):
    sim, near, far = game
    drum = sim.world.spawn(Drum(x=9))
    sim.step()
    if hidden_by == "its audience":
        drum.audience = [far.player]
    else:
        drum.parent = sim.world.spawn(Drum())
    if has_despawned:
        drum.despawn()
    sim.world.play_sound("sneeze.wav", at=drum)
    sim.step()
    assert not near.was_sent("sneeze.wav")


def test_what_is_revealed_or_carried_is_heard_where_it_is(game):
    sim, near, far = game
    (carrier,) = near.player.owned(Drum)
    far.player.reveal(carrier)
    sim.world.play_sound("step.wav", at=carrier, reach=50)
    sim.world.play_sound("clink.wav", at=sim.world.spawn(Drum(x=777), parent=carrier))
    sim.step()
    assert far.heard == [("step.wav", 1, NEAR, 50)]
    assert near.heard == [*far.heard, ("clink.wav", 1, NEAR, None)]


def test_with_no_cell_size_everyone_sees_every_place():
    class Room(World): ...

    sim = Simulation(Room)
    listener = Listener(sim)
    sim.world.play_sound("far.wav", at=FAR)
    sim.step()
    assert listener.heard == [("far.wav", 1, FAR, None)]


def test_a_player_who_was_away_hears_nothing_late_and_keeps_its_session(game):
    sim, near, _ = game
    session = near.client._session.current.session
    sim.network(near.client).latency = 0.1
    sim.world.play_sound("in flight.wav")
    sim.step()
    sim.network(near.client).drop(2)
    sim.step()
    for _ in range(5000):
        near.player.play_sound("away.wav")
    sim.advance(10)
    assert (near.heard, near.client._session.current.session) == ([], session)
    assert near.was_sent("in flight.wav") and not near.was_sent("away.wav")


def test_sounds_become_the_trees_voices_and_a_loop_lasts_until_the_client_has_gone():
    sim = Simulation(Field, saves=True)
    listener = Listener(sim)
    tree = listener.client.ui
    listener.player.show("music", ui.Sound("tune.ogg", volume=0.25))
    sim.world.play_sound("left.wav", at=(-50, 0), reach=100)
    sim.step()
    voices = [(voice.name, voice.volume, voice.pan, voice.loop) for voice in tree.take_voices()]
    assert voices == [("tune.ogg", 0.25, 0, True), ("left.wav", 0.5, -1, False)]
    (before,) = tree.take_voices()
    sim.restart()
    sim.advance(5)
    assert (listener.client.status, tree.take_voices()) == ("connected", [before])
    sim.leave(listener.client)
    assert tree.take_voices() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sound": ""}, "the name of a file"),
        ({"volume": 80}, "volume is from 0 to 1"),
        ({"volume": math.nan}, "volume is from 0 to 1"),
        ({"reach": 5}, "reach needs `at`"),
        ({"at": NEAR, "reach": 0}, "above 0"),
        ({"at": (math.inf, 0)}, "a finite"),
        ({"at": Entity()}, "at a Spatial"),
        ({"at": Drum()}, "has not been spawned"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Simulation(Field).world.play_sound(**{"sound": "a.wav"} | arguments)


def test_a_games_own_play_sound_wins():
    class Radio(World):
        play_sound: bool = True

    assert Simulation(Radio).join().world.play_sound is True
