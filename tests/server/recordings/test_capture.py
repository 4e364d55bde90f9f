"""What recording the state writes, and what it leaves alone."""

import secrets
from itertools import count

import numpy
import pytest

from tests.server.recordings.market import Market, size_of
from tests.server.recordings.shuffled import Gnats, Shuffled, Thing
from tests.server.recordings.test_state import live_picture, play
from tests.support.inside import runtime_of
from tests.support.saves import saved_world
from thinkwheel import U16, Entity, Recording, ServerOnly, TileLayer, World
from thinkwheel.recordings import capture, recorder
from thinkwheel.recordings.format import Frame, Moment, RecordingError
from thinkwheel.recordings.state import Cursor, State
from thinkwheel.recordings.state_entries import (
    STATE_ENTRIES,
    Edits,
    Patched,
    Spawned,
    Table,
    Thinned,
    WholePiece,
    Written,
)
from thinkwheel.testing import Simulation


class Mite(Entity):
    age: int = 0


class Attic(World):
    log: ServerOnly[list[str]] = []
    names: dict[int, str] = {}
    ground: TileLayer[U16] = TileLayer(300, 300)
    secret: ServerOnly[int] = 0
    turn: int = 0


def bytes_for(sim, action):
    """Before compression, which would hide a value that is written again."""
    taken = sim._recorders.by_runtime[runtime_of(sim.world)]
    sim.step()
    before = taken._bytes
    action()
    sim.step()
    return taken._bytes - before


def frames_of(cursor):
    yield cursor.frame
    while cursor.step():
        yield cursor.frame


@pytest.mark.parametrize(("saves", "rate"), [(False, None), (True, 3)])
def test_the_game_its_clients_and_its_saves_go_as_they_would_have(
    saves, rate, tmp_path, monkeypatch
):
    def outcome(**recording):
        tokens = count()
        monkeypatch.setattr(secrets, "token_urlsafe", lambda _: f"{next(tokens):012}")
        sim = Simulation(Shuffled, seed=7, saves=saves, **recording)
        clients = play(sim, 7)
        traffic = [(client.bytes_received, client.tick) for client in clients]
        assert traffic
        saved = saves and saved_world(sim)
        return live_picture(runtime_of(sim.world)), sim.world.tick, traffic, repr(saved)

    assert outcome(record=tmp_path, record_rate=rate) == outcome()


@pytest.mark.parametrize("saves", [False, True])
def test_a_small_edit_to_something_big_is_a_small_entry(saves, tmp_path):
    sim = Simulation(Attic, saves=saves, record=tmp_path)
    world = sim.world
    world.log, world.names = ["line"] * 5000, dict.fromkeys(range(5000), "name")
    sim.advance(2)

    assert 0 < bytes_for(sim, lambda: world.log.append("more")) < 60
    assert 0 < bytes_for(sim, lambda: world.names.pop(7)) < 60
    assert 0 < bytes_for(sim, lambda: world.ground.__setitem__((100, 200), 9)) < 120
    assert 0 < bytes_for(sim, lambda: setattr(world, "secret", 1)) < 40
    fields = Recording.open(tmp_path).state_at(world.tick).world.fields
    assert (fields["log"][-1], len(fields["names"]), fields["secret"]) == ("more", 4999, 1)
    assert fields["ground"].tolist()[200 * 300 + 100] == 9
    if saves:
        sim.advance(2)
        assert saved_world(sim).entities[0].fields["log"] == world.log


def test_thinks_that_change_nothing_write_nothing(tmp_path):
    class Idler(World):
        def think(self):
            self.set_next_think(self.time)

        on_create = think

    Simulation(Idler, record=tmp_path).advance(10)
    assert Recording.open(tmp_path).runs[0].last.number == 1


def test_a_rate_leaves_out_frames_but_not_the_last(tmp_path):
    sim = Simulation(Attic, record=tmp_path, record_rate=2)
    for sim.world.turn in range(1, 66):
        sim.step()
    sim.advance(60)
    cursor = Cursor(Recording.open(tmp_path))
    ticks = [frame.tick for frame in frames_of(cursor)]
    assert ticks == list(range(1, 72, 10))
    assert cursor.state.world.fields["turn"] == 65


def test_a_swarm_is_taken_at_its_send_rate_and_its_fields_at_every_tick(tmp_path):
    sim = Simulation(World, record=tmp_path)
    gnats = sim.world.spawn(Gnats())
    gnats.add(3)
    for _ in range(42):
        gnats.age += 1
        gnats.title += "!"
        sim.step()
    sim.advance(60)
    cursor, ages, titles = Cursor(Recording.open(tmp_path)), set(), set()
    while cursor.step():
        fields = cursor.state.entities[gnats.id].fields
        ages.add(fields["age"].tolist()[0])
        titles.add(len(fields["title"]))
    assert (ages, titles) == ({*range(1, 42, 5), 42}, set(range(1, 43)))


@pytest.mark.parametrize("leaving", [[0], [5, 6, 9000], slice(9990, None), slice(None)])
def test_members_that_leave_do_not_have_those_that_stay_written_again(leaving, tmp_path):
    sim = Simulation(World, record=tmp_path)
    gnats = sim.world.spawn(Gnats())
    gnats.add(10_000, x=gnats.rng.random(10_000), age=gnats.rng.integers(0, 999, 10_000))
    sim.advance(1)

    def turn_over():
        gnats.remove(numpy.arange(10_000)[leaving])
        gnats.add(2, x=0.5)

    assert 0 < bytes_for(sim, turn_over) < 5000
    (recorded,) = Recording.open(tmp_path).state_at(sim.world.tick).of("Gnats")
    for name in ("ids", "x", "age"):
        assert numpy.array_equal(recorded.fields[name], getattr(gnats, name))


def test_scattered_edits_to_a_layer_cost_little_on_the_disk(tmp_path):
    sim = Simulation(Attic, record=tmp_path)
    random = numpy.random.default_rng(1)
    with sim.world.ground.edit() as ground:
        ground[:] = random.integers(0, 2**16, (300, 300))
    sim.advance(60)
    before = size_of(tmp_path)
    with sim.world.ground.edit() as ground:
        ground[random.random((300, 300)) < 0.01] += 1
    sim.step()
    assert size_of(tmp_path) - before < 300 * 300 * 2 / 10
    recorded = Recording.open(tmp_path).state_at(sim.world.tick).world.fields["ground"]
    assert numpy.array_equal(recorded, sim.world.ground)


def test_a_slow_swarm_does_not_hold_back_the_last_frame(tmp_path):
    class Snails(Gnats):
        send_rate = 0.01

    sim = Simulation(Attic, record=tmp_path, record_rate=2)
    snails = sim.world.spawn(Snails())
    for _ in range(2):
        snails.add(1)
        sim.advance(1)
    for sim.world.turn in (1, 2):
        sim.step()
    sim.advance(1)
    state = Cursor(Recording.open(tmp_path), 999).state
    assert (state.world.fields["turn"], state.lagging) == (2, {snails.id})


def test_what_comes_and_goes_while_a_world_starts_is_not_in_it(tmp_path):
    class Brief(World):
        def on_create(self):
            self.start_task(self.tidy([self.spawn(Mite()) for _ in range(2)]))

        async def tidy(self, mites):
            mites[0].despawn()

    sim = Simulation(Brief, saves=True, record=tmp_path)
    assert (
        list(Cursor(Recording.open(tmp_path)).state.entities) == [1, *sim.world.entities] == [1, 3]
    )


def in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "PIECE", 10)
    monkeypatch.setattr(recorder, "MOST_FRAMES", 20)
    sim = Simulation(World, record=tmp_path)
    mites = [sim.world.spawn(Mite()) for _ in range(50)]
    for _ in range(100):
        for mite in mites:
            mite.age = sim.world.tick + 1
        sim.step()
    return Recording.open(tmp_path)


def test_a_big_worlds_whole_state_is_written_a_piece_a_frame(tmp_path, monkeypatch):
    recording = in_pieces(tmp_path, monkeypatch)
    pieces, is_in_piece = [], False
    for entry in recording.runs[0].entries(WholePiece, Spawned, Frame, frame=50):
        if isinstance(entry, Spawned) and is_in_piece:
            pieces[-1] += len(entry.table.ids)
        elif is_in_piece := isinstance(entry, WholePiece):
            pieces.append(0)
    assert pieces[:6] == [10, 10, 10, 10, 10, 1]
    for tick in range(2, 102):
        assert [m.fields["age"] for m in recording.state_at(tick).of("Mite")] == [tick] * 50


def test_a_cursor_goes_round_a_damaged_block(tmp_path, monkeypatch):
    [part] = in_pieces(tmp_path, monkeypatch).runs[0].parts
    block = [block for block in part.blocks if block.head.frame][1]
    with open(part.folder / part.name, "r+b") as file:
        file.seek(block.offset + 40)
        file.write(b"scratch")
    recording, lost = Recording.open(tmp_path), block.head.frame

    cursor = Cursor(recording, Moment(1, lost + 18))
    assert cursor.moment == (1, lost - 1)
    assert cursor.step().is_jump
    assert cursor.frame.number > lost + 18
    assert [m.fields["age"] for m in cursor.state.of("Mite")] == [cursor.frame.tick] * 50
    assert "damaged" in recording.problems[0]


@pytest.mark.parametrize(
    "entry",
    [
        Written([Table(9, (), [[1]])]),
        Written([Table(0, (4,), [[1], [1, 2]])]),
        Written([Table(0, (4,), [[1], b"abc"])]),
        Spawned(Table(0, (), [b"abcd"])),
        Edits(1, 0, "l", [[[], 3, "key"]]),
        Patched(1, 2, None, 2**40, 2**40, []),
        Patched(1, 2, None, 300, 300, [(2**40, b"a")]),
        Patched(1, 4, None, 1, 1, [(0, b"a")]),
        Patched(1, 2, None, 1, 1, [(0, b"abcd")]),
    ],
)
def test_an_entry_that_does_not_fit_is_refused(entry, tmp_path):
    Simulation(Attic, record=tmp_path)
    state = State()
    for earlier in Recording.open(tmp_path).runs[0].entries(*STATE_ENTRIES, Frame):
        state.apply(earlier)
    with pytest.raises(RecordingError, match="its state is damaged"):
        [state.apply(each) for each in (entry, Frame(2, 2, 50))]


def test_a_swarm_is_not_thinned_of_rows_that_it_lacks(tmp_path):
    sim = Simulation(World, record=tmp_path)
    gnats = sim.world.spawn(Gnats())
    gnats.add(3)
    sim.step()
    with pytest.raises(RecordingError, match="does not have the rows"):
        Recording.open(tmp_path).state_at(2).apply(Thinned(gnats.id, [1, 1, 2]))


def test_an_entity_names_its_owner_parent_and_identity(tmp_path):
    sim = Simulation(Market, record=tmp_path)
    player = sim.world.players[sim.join(token="ann").player_id]
    mother = sim.world.spawn(Mite(), owner=player)
    sim.world.spawn(Mite(), parent=mother)
    sim.step()
    entities = Recording.open(tmp_path).state_at(sim.world.tick).entities.values()
    told = [(each.owner, each.parent, each.identity) for each in entities]
    assert (told[0], told[1][2]) == ((None, None, None), "ann")
    assert (told[2][0], told[3][1]) == (player.id, mother.id)


def test_a_misspelled_class_is_warned_of_once(tmp_path, caplog):
    Simulation(Attic, record=tmp_path)
    state = Recording.open(tmp_path).state_at(1)
    assert [state.of(name) for name in ("Mite", "Mites", "Mites", "Ghost")] == [[]] * 4
    assert caplog.messages == ["the recording has no class 'Mites' so far; did you mean 'Mite'?"]


def test_classes_are_there_as_data(tmp_path):
    sim = Simulation(Shuffled, record=tmp_path)
    sim.world.spawn(Thing())
    sim.step()
    state = Recording.open(tmp_path).state_at(2)
    thing = state.of("Spatial")[0].cls
    fields = {field.name: field for field in thing.fields}
    assert (thing.roles, thing.shape, state.settings.cell_size) == (("spatial",), Thing.shape, 16)
    assert fields["mood"].type.members == {"CALM": "calm", "CROSS": "cross"}
    assert fields["plan"].visibility == "server"
    assert "scratch" not in fields
