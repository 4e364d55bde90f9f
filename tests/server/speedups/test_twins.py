"""The compiled build and plain Python behave alike. SEEDS=500 compares more."""

import gc
import inspect
import os
import subprocess
import sys
import traceback
import tracemalloc
import weakref
from itertools import combinations_with_replacement
from pathlib import Path
from threading import Lock

import pytest

from tests.support.wire import RawClient
from thinkwheel import U8, Entity, Spatial, World, speedups
from thinkwheel.sessions.events import Events
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import FEATURES, Play


def transcript(*, is_plain):
    command = [sys.executable, "-m", "tests.server.speedups.transcript", os.getenv("SEEDS", "12")]
    environment = os.environ | {speedups.PLAIN_VARIABLE: str(int(is_plain)), "PYTHONUTF8": "1"}
    root = Path(__file__).parents[3]
    return subprocess.check_output(command, env=environment, cwd=root).splitlines()


def test_the_same_operations_give_the_same_values_errors_order_frames_and_saves():
    (build, *compiled), (_, *plain) = transcript(is_plain=False), transcript(is_plain=True)
    if build != b"compiled":
        pytest.skip("needs a C compiler when the package is installed")
    for ours, theirs in zip(compiled, plain, strict=True):
        assert ours == theirs
    kinds = {b"think", b"frame", b"save", b"BadValue", b"call", b"socket"}
    assert kinds <= {line.split()[0] for line in plain}


class Mote(Spatial):
    health: U8 = 0
    name: str = ""

    def think(self):
        self.x, self.y = self.world.random.uniform(0, 50), self.world.random.uniform(0, 50)
        self.health, self.name = self.world.tick % 256, f"tick {self.world.tick}"
        self.set_next_think(self.world.time + 0.05)


class Air(World):
    cell_size = 10


def test_fields_and_methods_look_to_tools_as_they_are_written():
    assert isinstance(Mote.health, property) and isinstance(World.time, property)
    assert "Seconds" in World.time.__doc__
    assert list(inspect.signature(Mote().set_next_think).parameters) == ["time"]
    with pytest.raises(AttributeError):
        Simulation(Air).world.time = 3.0


def test_a_subclass_overrides_and_reaches_both():
    class Late(Entity):
        def set_next_think(self, time):
            super().set_next_think(time + 1)

        def think(self):
            self.world.thought_at = self.world.time
            raise ValueError("seen")

    class Clock(World):
        thought_at: float = 0

    sim = Simulation(Clock)
    late, began = sim.world.spawn(Late()), sim.world.time
    late.set_next_think(began + 1)
    sim.advance(3)
    assert sim.world.thought_at == pytest.approx(began + 2)


def test_a_refused_write_shows_the_games_own_line():
    mote = Mote()
    with pytest.raises(ValueError, match="health") as caught:
        mote.health = 300
    assert traceback.extract_tb(caught.tb)[0].line == "mote.health = 300"


def test_game_code_may_do_anything_while_a_shortcut_runs():
    class Havoc(float):
        def __hash__(self):
            return hash(self.real)

        def __eq__(self, other):
            wreck()
            return self.real == other

        def __del__(self):
            wreck()

    def wreck():
        if not_wrecking.acquire(blocking=False):
            for mote in motes:
                mote.x += 1.0
                mote.set_next_think(None)
            gc.collect(0)
            not_wrecking.release()

    sim, not_wrecking = Simulation(Air, saves=True), Lock()
    motes = [sim.world.spawn(Mote()) for _ in range(20)]
    client = sim.join()
    sim.world.players[client.player_id].watch(motes[0], 500)
    for _ in range(10):
        time = sim.world.time + 0.05
        motes[0].set_next_think(Havoc(time))
        for mote in motes:
            mote.set_next_think(time)
            mote.y = Havoc(mote.y + 1)
        sim.step()
    assert [client.entities[mote.id].x for mote in motes] == [mote.x for mote in motes]


def test_an_event_from_a_finalizer_is_sent_though_its_frame_was_being_made(monkeypatch):
    def take_after_a_collection(events):
        monkeypatch.undo()
        player.play_sound("second.wav")
        return events.take()

    sim = Simulation(Air)
    client = RawClient(sim).join(features=FEATURES)
    sim.step(2)
    [player] = sim.world.players.values()
    player.play_sound("first.wav")
    monkeypatch.setattr(Events, "take", take_after_a_collection)
    sim.step(2)
    heard = [event.sound for event in client.events if isinstance(event, Play)]
    assert heard == ["first.wav", "second.wav"]


@pytest.mark.parametrize("size", [0, 1, 5, 40])
def test_looking_ahead_gives_what_a_slice_does(size):
    items = [[Mote(), None, f"text {index}", Mote, 1.5][index % 5] for index in range(size)]
    for start, stop in combinations_with_replacement(range(size + 3), 2):
        assert list(speedups.ahead(items, start, stop)) == items[start:stop]
    for _ in speedups.ahead(items, 0, size):
        items.clear()  # which it must survive


def test_looking_ahead_in_a_big_world_asks_nothing_of_what_has_no_place(monkeypatch):
    class Proxy(Entity):
        def __getattr__(self, name):
            raise AssertionError(name)

    monkeypatch.setattr(speedups, "BIG_WORLD", 30)
    world = Simulation(World).world
    items = [world.spawn(Proxy() if index % 3 else Spatial()) for index in range(40)]
    items[3].despawn()
    for start in range(5):
        assert list(speedups.ahead(items, start, 40)) == items[start:]


def test_a_busy_world_leaks_nothing():
    sim = Simulation(Air)
    client = sim.join()
    for _ in range(50):
        (mote := sim.world.spawn(Mote())).set_next_think(sim.world.time)
    sim.world.players[client.player_id].watch(mote, 20)
    tracemalloc.start()
    sizes, references = [], []
    for _ in range(2):
        sim.step(300)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
        references.append(sys.getrefcount(mote) + sys.getrefcount(Mote))
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 300 * 50 * 4 and references[1] - references[0] < 100


def test_a_class_is_freed_with_its_fields_and_encoders():
    class Passing(Entity):
        count: int = 0

    assert Passing._encoders[2] and Passing._encoders.enter_row
    watched, Passing = weakref.ref(Passing), None
    gc.collect()
    assert watched() is None
