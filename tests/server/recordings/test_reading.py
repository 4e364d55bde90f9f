"""Opening what is cut off, damaged, hostile, or no recording at all."""

import os
import shutil
import struct
import tracemalloc
import zlib
from math import inf, nan
from random import Random

import pytest
from msgspec import msgpack

from tests.server.recordings.market import Market, bustle, call, parts_in
from tests.support.recordings import PINNED, blocks_in, read_everything, write_part
from thinkwheel import Entity, Limits, Recording, RecordingError, World
from thinkwheel.recordings import capture, format, runs, state
from thinkwheel.testing import Simulation


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Five minutes in many parts. The world's `count` is its tick."""
    folder = tmp_path_factory.mktemp("recordings")
    sim = Simulation(Market, record=folder, limits=Limits(recorded_bytes=10**6))
    ann = sim.join()
    for minute in range(5):
        call(sim, ann, Market.open_stall, sign=str(minute))
        bustle(sim, 60)
    call(sim, ann, Market.finish)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def count_at(recording, tick):
    return recording.state_at(tick).world.fields["count"]


def test_a_seek_reads_a_few_blocks_of_one_part(original, monkeypatch):
    recording, blocks_read, read = Recording.open(original), [], runs.Part.read
    assert len(recording.runs[0].parts) > 6 and len(recording.ticks) > 6000
    monkeypatch.setattr(
        runs.Part, "read", lambda part, *rest: blocks_read.append(part) or read(part, *rest)
    )
    for tick in (5, 3000, 4321, 6000):
        blocks_read.clear()
        assert count_at(recording, tick) == tick
        assert len(blocks_read) < 40 and len(set(blocks_read)) <= 2


def test_one_part_opens_by_itself_under_any_name(original, tmp_path):
    first, second, *_ = parts_in(original)
    for part in (first, second):
        for path in (part, shutil.copy(part, tmp_path / "bug.bin")):
            recording = Recording.open(path)
            assert recording.runs[0].has_start == (part is first)
            assert count_at(recording, recording.ticks[9]) == recording.ticks[9]


def test_a_file_cut_anywhere_opens_as_far_as_it_is_whole(folder, caplog):
    part = parts_in(folder)[-1]
    data, ends = part.read_bytes(), []
    for length in (0, 10, 27, 40, 100, len(data) // 3, len(data) // 2, len(data) - 1):
        part.write_bytes(data[:length])
        caplog.clear()
        recording = Recording.open(folder)
        (problem,) = recording.problems
        assert f"{part.name} is cut off" in problem and problem in caplog.text + repr(recording)
        assert caplog.text and count_at(recording, recording.ticks[-1]) == recording.ticks[-1]
        with pytest.raises(RecordingError, match="has ticks 1 to"):
            recording.state_at(recording.ticks.stop)
        ends.append(recording.ticks[-1])
    assert ends == sorted(ends) and len(set(ends)) == 4


@pytest.mark.parametrize("damage", ["a byte", "a head", "the magic", "the file"])
def test_damage_in_the_middle_costs_only_what_builds_on_it(folder, damage):
    part = parts_in(folder)[2]
    lost = Recording.open(part).ticks[-3]
    data, block = bytearray(part.read_bytes()), Recording.open(part).runs[0].parts[0].blocks[-2]
    data[{"a byte": block.offset + 50, "a head": block.offset}.get(damage, 0)] ^= 1
    part.unlink() if damage == "the file" else part.write_bytes(data)

    recording = Recording.open(folder)
    with pytest.raises(RecordingError, match=f"tick {lost} is in a part .* lost or damaged"):
        recording.state_at(lost)
    (problem,) = recording.check()
    assert ("lacks what came before" if damage == "the file" else "is damaged at byte") in problem
    assert [count_at(recording, tick) for tick in (500, 5000)] == [500, 5000]
    signs = [each.arguments.get("sign") for each in recording.inputs("call")]
    assert signs[0] == "0" and signs[-3:] == ["3", "4", None]


def test_anything_else_is_refused_clearly(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "saves.db").write_bytes(b"SQLite format 3\0" + bytes(100))
    (tmp_path / "nothing").touch()
    (tmp_path / "piped").mkdir()
    os.mkfifo(tmp_path / "piped/0001-000001.twr")
    for name, why in {
        "empty": "is not a recording: it has no files that end with .twr",
        "saves.db": "is not a recording: it does not start as a recording does",
        "nothing": "is not a recording",
        "missing": "cannot read .*missing: No such file",
        "piped": "is not a recording",
        "piped/0001-000001.twr": "cannot read",
    }.items():
        with pytest.raises(RecordingError, match=why):
            Recording.open(tmp_path / name)


@pytest.mark.parametrize("which", [0, -1])
def test_a_newer_format_is_refused(folder, which):
    part = parts_in(folder)[which]
    part.write_bytes(format.PREAMBLE.pack(format.MAGIC, 2) + b"who knows")
    with pytest.raises(RecordingError, match="has format 2, and this Thinkwheel reads up to 1"):
        Recording.open(folder)


def test_entries_and_items_that_a_later_release_adds_are_passed_over(folder):
    part = parts_in(folder)[0]
    blocks = blocks_in(part)
    for *_, entries in blocks:
        plain = [msgpack.decode(entry) for entry in entries]
        longer = [[*entry, *["more"] * 20] if entry[0] < 3 else entry for entry in plain]
        entries[:] = map(msgpack.encode, [[99, "new"], *longer])
    write_part(part, blocks)
    recording = Recording.open(folder)
    assert count_at(recording, 100) == 100 and recording.check() == []


def array_of(count, entries):
    return b"\xdd" + count.to_bytes(4, "big") + entries


@pytest.mark.parametrize(
    ("bomb", "padding", "why"),
    [
        (array_of(1, b"\xc6\xff\0\0\0" + bytes(2**25)), 2**20, "within 4,194,304 bytes"),
        (array_of(2**21, bytes(2**21)), 2**20, "at most 1,048,576 entries"),
        (array_of(1, b"\x92\0" + array_of(2**21, b"\x80" * 2**21)), 4000, "within 128,000 bytes"),
    ],
    ids=["too long", "too many entries", "too much for its size"],
)
def test_a_bomb_is_not_inflated(tmp_path, monkeypatch, bomb, padding, why):
    monkeypatch.setattr(format, "MAX_BLOCK_BYTES", 2**22)
    data = zlib.compress(bomb).ljust(padding, b"\0")
    head = struct.pack("<IIQQ", len(data), zlib.crc32(data), 0, 0)
    block = head + struct.pack("<I", zlib.crc32(head)) + data
    (tmp_path / "0001-000001.twr").write_bytes(format.PREAMBLE.pack(format.MAGIC, 1) + block)
    tracemalloc.start()
    try:
        with pytest.raises(RecordingError, match=why):
            Recording.open(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_what_compresses_too_well_is_padded_so_that_it_opens(tmp_path):
    sim = Simulation(Market, record=tmp_path)
    sim.world.noise = bytes(60_000)
    sim.step()
    assert Recording.open(tmp_path).state_at(2).world.fields["noise"] == bytes(60_000)


class Crate(Entity):
    weight: int = 1
    contents: list[int] = []


class Yard(World):
    def on_create(self):
        for number in range(500):
            self.spawn(Crate(contents=[number]))


@pytest.mark.parametrize(("entries", "ids"), [(1, 3000), (3000, 1)])
def test_entities_whose_values_never_come_are_refused(tmp_path, monkeypatch, entries, ids):
    monkeypatch.setattr(state, "MAX_UNWRITTEN", 2000)
    Simulation(Yard, record=tmp_path).step()
    [part] = parts_in(tmp_path)
    header, (frame, tick, first), *rest = blocks_in(part)
    after = next(n for n, entry in enumerate(first) if entry[1] == 14)  # the first Spawned
    [_, [cls, *_]] = msgpack.decode([entry for entry in first if entry[1] == 14][-1])
    first[after:after] = [msgpack.encode([14, [cls, [], [[7] * ids]]])] * entries
    write_part(part, [header, (frame, tick, first), *rest])
    with pytest.raises(RecordingError, match="over 2,000 fields are spawned with no values"):
        Recording.open(tmp_path).state_at(1)


def test_the_recorder_spawns_no_more_at_once_than_a_reader_takes(tmp_path, monkeypatch):
    for module in (capture, state):
        monkeypatch.setattr(module, "MAX_UNWRITTEN", 50)
    Simulation(Yard, record=tmp_path).step()
    crates = Recording.open(tmp_path).state_at(1).of("Crate")
    assert [crate.fields["contents"] for crate in crates] == [[number] for number in range(500)]


HOSTILE = [
    None, True, 0, 1, 2, -1, 7, 2**31, 2**53, 2**64 - 1, -(2**63), 0.5, nan, inf, 1e308, "", "x",
    "=1", b"", b"\xff" * 8, [], [[]], [0], [2**53], [[1, 2]], [None, None], {}, {"a": 1}, {1: None},
    msgpack.Ext(1, b""),
]  # fmt: skip


def mutated(value, random):
    if not (isinstance(value, list | dict) and value) or random.random() < 0.1:
        return random.choice(HOSTILE)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = mutated(value[key], random)
    return value


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", 2))))
def test_hostile_entries_with_the_right_checksums_are_only_ever_refused(tmp_path, seed):
    random = Random(seed)
    source = random.choice(sorted(PINNED.iterdir())) if seed else PINNED / "0001-000001.twr"
    header, *blocks = blocks_in(source)
    entries = [*header[2], *(entry for *_, entries in blocks for entry in entries)][:150]
    by_tag = {}
    for place, entry in enumerate(entries):
        by_tag.setdefault(entry[1], []).append(place)
    for _ in range(60):
        changed = list(entries)
        for _ in range(random.choice([1, 1, 3])):
            place = random.choice(random.choice(list(by_tag.values())))
            if random.random() < 0.15:
                changed[place] = random.choice(entries)
            else:
                changed[place] = msgpack.encode(mutated(msgpack.decode(entries[place]), random))
        head = random.choices([(1, 1), (0, 0), (2**64 - 1, 2**64 - 1), (9, 0)], [7, 1, 1, 1])[0]
        for run, body in enumerate([changed, entries][: random.choice([1, 1, 2])], 1):
            write_part(tmp_path / format.part_name(run, 1), [(0, 0, body[:1]), (*head, body[1:])])
        read_everything(tmp_path)
        (tmp_path / format.part_name(2, 1)).unlink(missing_ok=True)
