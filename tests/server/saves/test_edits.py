"""A big collection is saved as its edits."""

from contextlib import suppress
from random import Random
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from tests.server.saves.test_damage import damage
from tests.support.saves import saved_world, stored
from thinkwheel import Entity, FunctionHandler, ServerOnly, World
from thinkwheel.saves import capture, edits, records
from thinkwheel.saves.exchange import to_json
from thinkwheel.saves.format import SaveError, read_segments
from thinkwheel.storage import ledger
from thinkwheel.storage.rows import WorkerInfo
from thinkwheel.testing import Simulation
from thinkwheel_protocol.values import plain
from thinkwheel_protocol.values.plain import to_wire

MANY = 6000


class Spot(NamedTuple):
    x: int
    y: float


class Library(World):
    visits: int = 0
    log: ServerOnly[list[int]] = []
    shown: list[int] = []
    titles: ServerOnly[dict[str, int]] = {}
    cards: set[int] = set()
    shelves: ServerOnly[dict[int, list[int]]] = {}
    founders: tuple[int, ...] = ()

    def on_create(self):
        numbers = range(1000, 1000 + MANY)
        self.log = self.shown = self.founders = list(numbers)
        self.titles, self.cards = {str(n): n for n in numbers}, set(numbers)
        self.shelves = {1: list(numbers), 2: []}


def state(actor):
    return {name: to_wire(getattr(actor, name)) for name in actor._layout.fields}


def has_edits(sim):
    """In the world's latest record."""
    shapes = msgpack.decode(stored(sim).segments[-1])["shapes"]
    return any(name.endswith(edits.MARK) for _, _, fields in shapes for name in fields)


def test_a_save_costs_what_changed(monkeypatch):
    sim, flattened, flatten = Simulation(Library, saves=True), [], plain._flatten
    monkeypatch.setattr(plain, "_flatten", lambda *given: flattened.append(1) or flatten(*given))
    for change in [
        "world.visits += 1",
        "world.log.append(1)",
        "del world.log[:3000]",
        "world.shown[5] = 0",
        "world.titles['new'] = world.titles.pop('1007')",
        "world.cards ^= {1, 1001}",
        "for n in range(5): world.shelves[1].insert(9, n)",
    ]:
        before = len(stored(sim).segments)
        flattened.clear()
        exec(change, {"world": sim.world})
        sim.advance(1)
        [segment] = stored(sim).segments[before:]
        assert len(segment) < 700 and len(flattened) < 100, change
    expected = state(sim.world)
    sim.crash()
    assert state(sim.world) == expected


def test_a_collection_that_grew_big_later_is_swept_only_once_there_is_waste():
    sim = Simulation(World, saves=True)
    sim.advance(1)

    def sizes_after_a_save():
        sim.advance(1)
        return [len(segment) for segment in stored(sim).segments]

    box = sim.world.spawn(Box(numbers=list(range(20_000))))
    whole = sizes_after_a_save()[-1]
    box.numbers.append(1)
    assert sizes_after_a_save()[-1] < 700
    for _ in range(10):
        box.despawn()
        box = sim.world.spawn(Box(numbers=list(range(20_000))))
        assert sum(sizes_after_a_save()) < 5 * whole


def test_a_save_with_no_edits_is_left_for_a_worker_that_may_be_of_the_first_release():
    sim = Simulation(Library, saves=True)
    sim.world.log.append(1)
    sim.advance(1)
    assert has_edits(sim)
    older = WorkerInfo("0123456789abcdef", "ws://older", ("Library",))
    sim._host.worker._may_rescue = lambda: False  # in memory, every other worker counts as dead
    sim.store._database._transact(lambda tx: ledger.renew(tx, older, 10))
    sim.advance(1.7)
    assert not has_edits(sim)
    sim.advance(60)  # it has gone
    sim.world.log.append(2)
    sim.advance(1)
    assert has_edits(sim)
    sim.run(sim._host.shut_down())
    assert not has_edits(sim) and saved_world(sim).entities[0].fields["log"][-2:] == [1, 2]


class Box(Entity):
    count: int = 0
    numbers: ServerOnly[list[int]] = []
    spots: set[Spot] = set()
    names: dict[str | None, bytes] = {}
    rows: ServerOnly[list[list[int] | None] | None] = []
    deep: dict[Spot, dict[str, set[int]]] = {}
    later: list[FunctionHandler] = []

    def add(self, by: int) -> None:
        self.count += by


class Attic(World):
    pass


CHANGES = """\
box.count += 1
box.numbers.append(n)
box.numbers[n:n + 2] = [n] * n
box.numbers.sort()
box.numbers = [*box.numbers, n]
box.numbers = list(box.numbers)
box.numbers += range(200)
del box.numbers[::2]
box.spots ^= {spot}
box.spots.clear()
box.names[str(n) if n else None] = bytes(n)
box.names.pop(str(n) if n else None, 0)
box.rows = None if n == 0 else box.rows or []
if box.rows is not None: box.rows.insert(n, [n] if n else None)
if box.rows and box.rows[-1] is not None: box.rows[-1].append(n)
if box.rows and box.rows[0]: box.rows.pop(0).append(n)
box.deep.setdefault(spot, {}).setdefault(str(n % 2), set()).add(n)
box.deep.get(spot, {}).get("1", set()).discard(n)
box.deep.get(spot, {}).pop("0", 0)
box.deep.pop(spot, 0)
box.later.append(FunctionHandler.of(box.add, by=n) if n else FunctionHandler("Box", "nonsense"))
if n == 0: box.despawn(), world.spawn(Box())
""".splitlines()


def play(sim, random, changes):
    for _ in range(changes):
        n, box = random.randrange(4), random.choice(sim.world.entities.of(Box))
        spot = Spot(n % 2, random.choice([0.0, 0.5]))
        exec(random.choice(CHANGES), globals(), {"world": sim.world} | locals())


@pytest.fixture
def attic(monkeypatch):
    """Every collection counts as big, and sweeps come often and last long."""
    monkeypatch.setattr(records, "BIG_BYTES", 2)
    monkeypatch.setattr(edits, "BATCH", 1)
    monkeypatch.setattr(capture, "SWEEP_STEP", 1)
    monkeypatch.setattr(capture, "SWEEP_AFTER", 1)
    monkeypatch.setattr(capture, "SMALLEST_SWEEP", 0)
    sim = Simulation(Attic, saves=True)
    for _ in range(4):
        sim.world.spawn(Box())
    return sim


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_come_back_through_sweeps_failures_and_crashes(attic, seed):
    sim, random = attic, Random(seed)
    for _ in range(60):
        sim.store.is_failing = random.random() < 0.1
        play(sim, random, random.choice([1, 3, 30]))
        sim.advance(0.85)
        if not sim.store.is_failing:
            sim.advance(0.85)
            live = {box.id: state(box) for box in sim.world.entities.values()}
            assert repr({e.id: e.fields for e in saved_world(sim).entities[1:]}) == repr(live)
            if random.random() < 0.1:
                sim.crash()
                assert {box.id: state(box) for box in sim.world.entities.values()} == live


def test_damaged_edits_are_read_or_refused(attic, monkeypatch):
    monkeypatch.setattr(capture, "SWEEP_AFTER", 100)
    for seed in range(2):
        play(attic, Random(seed), 60)
        attic.advance(1)
    *earlier, last = stored(attic).segments
    assert has_edits(attic)
    with pytest.raises(SaveError, match="damaged"):
        read_segments([last], 0)

    @settings(max_examples=60)
    @given(st.data())
    def check(data):
        segment = msgpack.decode(last)
        damage(segment["records"], data.draw)
        with suppress(SaveError):
            to_json(read_segments([*earlier, msgpack.encode(segment)], 0), "Attic", "main")

    check()
