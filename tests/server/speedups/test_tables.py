"""The C that records calls and a frame's columns gives what its twins give."""

from collections import defaultdict
from math import inf, nan
from random import Random
from types import FunctionType

import pytest
from msgspec import msgpack

from tests.server.recordings.fair import play_the_fair
from tests.server.recordings.shuffled import Gnats, Thing
from tests.support.inside import runtime_of
from tests.support.recordings import blocks_in
from thinkwheel import Recording, World, rpc
from thinkwheel.classes.changes import EVERYTHING
from thinkwheel.recordings import values
from thinkwheel.recordings.capture import StateCapture
from thinkwheel.recordings.input_recorder import InputRecorder
from thinkwheel.testing import Simulation

pytestmark = pytest.mark.compiled


def test_groups_and_columns_are_their_twins():
    sim, random = Simulation(World), Random(1)
    things = [sim.world.spawn(Thing()) for _ in range(200)]
    gnats = sim.world.spawn(Gnats())
    sim.step()
    gnats.title = "é"
    for thing in random.choices(things, k=300):
        setattr(thing, random.choice(["x", "y", "fuse", "heat"]), random.uniform(-9, 9))
    things[0].fuse, things[1].fuse, things[2].friend = nan, -inf, gnats
    written = sim.world._thinkwheel_engine.changes.written
    groups, twins = defaultdict(list), defaultdict(list)
    values.group_written(written, groups)
    values._group_written(written, twins)
    assert list(groups.items()) == list(twins.items())

    assert len(groups) > 8
    for (cls, mask), actors in groups.items():
        for read in (values.plan_for(cls, mask).read, values.plan_for(cls, EVERYTHING).read):
            twins = values._read_columns(*read.args, actors)
            assert msgpack.encode(read(actors)) == msgpack.encode(twins)


def test_what_is_not_an_entity_of_the_class_is_refused():
    with pytest.raises(TypeError, match="not all of Thing"):
        values.plan_for(Thing, EVERYTHING).read([Gnats()])
    with pytest.raises(TypeError, match="not an entity"):
        values.group_written([object()], defaultdict(list))


def use_twins(monkeypatch):
    for cls, name in ((InputRecorder, "begin"), (StateCapture, "_read")):
        method = getattr(cls, name)
        monkeypatch.setattr(cls, name, FunctionType(method.__code__, method.__globals__))


def test_inputs_are_recorded_as_the_twin_records_them(tmp_path, monkeypatch):
    def calls(name):
        recording = Recording.open(play_the_fair(tmp_path / name, seed=1))
        return list(recording.inputs("call", "grant", "step"))

    compiled = calls("compiled")
    use_twins(monkeypatch)
    assert len(compiled) > 20 and compiled == calls("plain")


def test_frames_are_recorded_as_the_twin_records_them(tmp_path, monkeypatch):
    """Most have only small writes, of up to a dozen kinds, and the rest have one thing more."""

    def entries(name):
        sim, random = Simulation(World, seed=1, record=tmp_path / name), Random(1)
        world = sim.world
        things = [world.spawn(Thing()) for _ in range(12)]
        others = [
            lambda: things[0].log.append(1),
            lambda: things[1].emit("spark"),
            lambda: things[2].teleport(1, 2),
            lambda: world.spawn(Thing()),
            lambda: world.labels.update(round=str(world.tick)),
            lambda: setattr(world, "locked", not world.locked),
        ]
        for _ in range(300):
            for thing in random.choices(things, k=random.choice([0, 1, 5, 25])):
                setattr(thing, random.choice(["x", "y", "heat", "size"]), random.randrange(99))
            if random.random() < 0.2:
                random.choice(others)()
            sim.step()
        sim.advance(1)
        [part] = (tmp_path / name).glob("*/*")
        return blocks_in(part)[1:]

    compiled = entries("compiled")
    use_twins(monkeypatch)
    assert len(compiled) > 10 and compiled == entries("plain")


class Counter(World):
    @rpc(who="anyone")
    def add(self, a: int, b: int) -> int:
        return a + b


def test_a_fault_in_recording_a_call_ends_the_recording_and_not_the_call(tmp_path, caplog):
    sim = Simulation(Counter, record=tmp_path)
    client = sim.join()
    runtime_of(sim.world).inputs.witness._now = lambda: 1 / 0
    assert sim.run(client.world.call("add", a=1, b=2)) == 3
    assert "because of a fault in the recorder" in caplog.text
