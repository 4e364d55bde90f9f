"""The state that is read back is the one that the world had."""

from contextlib import suppress
from random import Random

import pytest
from msgspec import msgpack, structs

from tests.server.recordings.shuffled import Shuffled
from thinkwheel import FunctionHandler, Recording
from thinkwheel.classes.layer_fields import Layers
from thinkwheel.classes.tiles import TileLayer
from thinkwheel.recordings import capture, recorder
from thinkwheel.recordings.format import Moment
from thinkwheel.recordings.recorders import Recorders
from thinkwheel.recordings.state import Cells, Cursor
from thinkwheel.saves.format import Ties
from thinkwheel.saves.records import ties_of
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed
from thinkwheel_protocol.values.plain import to_wire


def live_value(value):
    if isinstance(value, Layers):
        return {name: live_value(layer) for name, layer in value.items()}
    if isinstance(value, TileLayer):
        return [value.columns, value.rows, hash(bytes(value.cells))]
    if hasattr(value, "lend"):
        return [1, len(value.values), hash(value.values.tobytes())]
    return to_wire(value)


def read_value(value):
    if isinstance(value, Cells):
        return [value.columns, value.rows, hash(bytes(value.data))]
    return {k: read_value(v) for k, v in value.items()} if isinstance(value, dict) else value


def live_picture(runtime):
    """As bytes by id and field, so that NaN is NaN and order counts."""
    world, picture = runtime.world, {}
    for actor in (world, *world.entities.values()):
        for name, field in actor._layout.fields.items():
            if field.visibility != "transient":
                picture[actor.id, name] = live_value(getattr(actor, field.slot))
        if actor._layout.columns:
            picture[actor.id, "count"], picture[actor.id, "max_shown"] = len(actor), actor.max_shown
        picture[actor.id, "class"] = type(actor).__name__
        ties = picture[actor.id, "ties"] = ties_of(actor, runtime.seating.present)
        if ties.seat:
            ties.seat.screens = actor._seat.screens.export()
    picture[0, ""] = [world.labels.as_text(), world.locked, world.paused, world.time_scale]
    return {key: msgpack.encode(value) for key, value in picture.items()}


def read_picture(state):
    picture = {}
    for id, entity in state.entities.items():
        picture |= {(id, name): read_value(value) for name, value in entity.fields.items()}
        picture[id, "class"], picture[id, "ties"] = entity.class_name, entity.ties or Ties()
    picture[0, ""] = structs.astuple(state.settings)[3:]
    return {key: msgpack.encode(value) for key, value in picture.items()}


def assert_shows(state, live):
    read = read_picture(state)
    lagging = {(id, name) for id in state.lagging for name in ("ids", "x", "y", "age")}
    assert read.keys() == live.keys()
    wrong = [key for key in live if read[key] != live[key] and key not in lagging]
    assert not [(key, msgpack.decode(read[key]), msgpack.decode(live[key])) for key in wrong]


class Witness:
    """What each run's world held at each of its frames, recorded or not."""

    def __init__(self, monkeypatch):
        self.published, self.recorded, self.emitted = [], [], []
        attach = Recorders._attach

        def attach_too(recorders, recorder, runtime, claim):
            attach(recorders, recorder, runtime, claim)
            published, recorded, end_frame = [], [], recorder.end_frame
            self.published.append(published)
            self.recorded.append(recorded)

            def read(changes):
                self.emitted += [(entity.id, name) for entity, name, _ in changes.emitted]
                if recorder.frames:
                    published.append((recorder.frames, live_picture(runtime)))

            runtime.changes.readers.append(read)
            recorder.end_frame = lambda *given: (
                end_frame(*given),
                recorded.append(live_picture(runtime)),
            )

        monkeypatch.setattr(Recorders, "_attach", attach_too)


def play(sim, seed):
    """With clients that come and go, host code, pauses and restarts. Returns the clients."""
    random, clients = Random(seed), []
    for turn in range(24):
        world = sim.world
        match random.randrange(9) if turn else 0:
            case 0 | 1 if len(clients) < 3:
                with suppress(ConnectionClosed):  # it is locked
                    clients.append(sim.join())
            case 2 if clients:
                sim.leave(clients.pop(0))
            case 3 if clients:
                sim.network(clients[0]).drop(0.2)
            case 4:
                world.shuffle(30)
            case 5:
                world.paused = not world.paused and random.random() < 0.5
                world.time_scale = random.choice([1, 1, 0.5, 3])
            case 6 if clients:
                clients[-1].send(FunctionHandler.of(Shuffled.shuffle, count=10))
            case 7 if sim._saves and random.random() < 0.5:
                random.choice([sim.restart, sim.crash])()
        sim.advance(random.choice([0.05, 0.3, 0.5]))
    sim.world.paused = True
    sim.advance(2)
    return clients


@pytest.mark.parametrize("seed", range(6))
def test_each_frame_reads_back_as_the_world_was(seed, tmp_path, monkeypatch):
    rate, has_saves = (None, None, 3)[seed % 3], seed % 2 == 1
    monkeypatch.setattr(capture, "PIECE", 4)
    monkeypatch.setattr(capture, "GATHERED_FRAMES", 2)
    monkeypatch.setattr(recorder, "MOST_FRAMES", 5)
    witness = Witness(monkeypatch)
    sim = Simulation(Shuffled, seed=seed, saves=has_saves, record=tmp_path, record_rate=rate)
    play(sim, seed)
    recording = Recording.open(tmp_path)
    frames = {
        Moment(run.number, number): picture
        for run, pictures in zip(recording.runs, witness.recorded, strict=True)
        for number, picture in enumerate(pictures, 1)
    }

    cursor, stepped, emitted = Cursor(recording), [], []
    before = read_picture(cursor.state)
    while True:
        stepped.append(cursor.moment)
        assert_shows(cursor.state, frames[cursor.moment])
        if (step := cursor.step()) is None:
            break
        emitted += step.emitted
        after = read_picture(cursor.state)
        named = {(id, name) for id, names in step.written.items() for name in names}
        named |= {(id, "ties") for id in step.retied}
        others = {0, *step.spawned, *step.gone}
        changed = {key for key, _ in before.items() ^ after.items() if key[0] not in others}
        assert step.is_jump or changed <= named
        before = after
    assert stepped == list(frames)
    assert not cursor.state.lagging
    assert_shows(cursor.state, witness.published[-1][-1][1])

    if rate is None:  # a frame that it left out had no change
        assert emitted == witness.emitted
        for recorded, published in zip(witness.recorded, witness.published, strict=True):
            for number, picture in published:
                differing = {
                    name for (_, name), _ in picture.items() ^ recorded[number - 1].items()
                }
                assert differing <= {"ids", "x", "y", "age"}
    for moment in Random(seed).sample(list(frames), min(len(frames), 25)):
        cursor.seek(moment)
        assert cursor.moment == moment
        assert_shows(cursor.state, frames[moment])
        if cursor.step():
            assert_shows(cursor.state, frames[cursor.moment])
    assert not recording.problems
