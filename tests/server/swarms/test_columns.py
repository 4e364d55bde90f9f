"""A swarm as game code uses it."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

from tests.support.logs import errors
from tests.support.saves import version
from tests.support.swarms import COLUMNS, Pasture, Sheep, scatter, state_of
from thinkwheel import BadValue
from thinkwheel.serving.collector import Collector
from thinkwheel.testing import Simulation


@pytest.fixture
def sim():
    return Simulation(Pasture)


@pytest.fixture
def sheep(sim):
    sim.world.sheep.add(3, x=[1, 2, 3], y=5)
    return sim.world.sheep


def test_columns_are_arrays_of_their_types_with_their_defaults(sheep):
    assert {type(getattr(sheep, name)) for name in COLUMNS} == {np.ndarray}
    types = " ".join(getattr(sheep, name).dtype.name for name in COLUMNS)
    assert types == "int64 float32 float64 float32 bool int8 int64 float64 uint8 uint32"
    assert [getattr(sheep, name)[2] for name in COLUMNS] == [3, 3, 5, 10, False, 1, 0, 0, 0, 0]
    assert len(sheep) == sheep.count == 3 and Sheep() and not len(Sheep())


def test_ids_are_never_used_again_and_rows_keep_their_order(sheep):
    sheep.remove(sheep.x == 3)
    assert sheep.add(3, x=[7, 8, 9]).tolist() == [4, 5, 6]
    sheep.remove([3, 0, 0])
    sheep.remove([])
    assert (sheep.ids.tolist(), sheep.x.tolist()) == ([2, 4, 6], [2, 7, 9])
    assert (sheep.index_of(6), sheep.index_of([4, 2]).tolist()) == (2, [1, 0])
    assert sheep.index_of([9, 4, 1], missing=-1).tolist() == [-1, 1, -1]
    with pytest.raises(KeyError, match="Sheep#2 has no member with the id 5"):
        sheep.index_of(5)
    with pytest.raises(ValueError, match="read-only"):
        sheep.ids[0] = 1
    with pytest.raises(AttributeError, match="ids is read-only"):
        sheep.ids = [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("x", [1, 2], "one for each of 3 members, got 2"),
        ("x", [1], "got 1"),
        ("x", np.zeros((3, 1)), r"got the shape \(3, 1\)"),
        ("x", [1, [2], 3], "expected an array of numbers"),
        ("x", [1, np.nan, 3], "expected a finite number, got nan"),
        ("x", np.float32([1, 2, -np.inf]), "expected a finite number"),
        ("x", "1", "expected a number"),
        ("x", None, "expected a number"),
        ("x", np.ones(3, complex), "expected a number"),
        ("y", 9000, "expected a number >= -8192.0 and <= 8191.75"),
        ("energy", [np.nan, np.inf, 1e300], "too large for f32"),
        ("is_sick", [0, 1, 0], "expected a bool"),
        ("mood", [0, 6, 0], "expected an int from -5 to 5, got 6"),
        ("orders", np.array([0, -1, 0]), "from 0 to 255, got -1"),
        ("orders", [0.5, 1, 2], "expected an int"),
        ("tag", [2**70, 0, 0], "expected an int from"),
    ],
)
def test_a_value_that_does_not_fit_names_its_column_and_changes_nothing(
    sheep, name, value, problem
):
    before = state_of(sheep)
    for attempt in (lambda: setattr(sheep, name, value), lambda: sheep.add(3, **{name: value})):
        with pytest.raises(BadValue, match=rf"^Sheep#2\.{name}: .*{problem}"):
            attempt()
    assert state_of(sheep) == before and sheep.add(1).tolist() == [4]


@pytest.mark.parametrize(
    ("code", "error", "problem"),
    [
        ("sheep.add(1, enrgy=1)", TypeError, "no column 'enrgy'.*energy"),
        ("sheep.add(1, ids=9)", TypeError, "numbers its own members"),
        ("sheep.add(1.0)", TypeError, "how many"),
        ("sheep.add(-1)", ValueError, "cannot add -1"),
        ("sheep.add(10**12)", ValueError, "at most 10,000,000"),
        ("sheep.remove([True])", BadValue, "a bool for each of its 3 members"),
        ("sheep.remove([0, 3])", IndexError, "no row 3"),
        ("sheep.remove(-1)", IndexError, "no row -1"),
        ("sheep.remove([0.0])", TypeError, "rows as ints"),
        ("sheep.index_of(1.5)", TypeError, "ids as ints"),
        ("sheep.max_shown = -1", BadValue, "Sheep#2.max_shown is an int"),
        ("Sheep(x=1)", TypeError, "pass it to add"),
        ("Sheep().rng", RuntimeError, "not spawned yet"),
    ],
)
def test_a_wrong_call_is_explained(sheep, code, error, problem):
    with pytest.raises(error, match=problem):
        exec(code)
    assert len(sheep) == 3


@pytest.mark.parametrize(
    ("base", "line", "problem"),
    [
        ("Entity", "a: PerMember[F32]", "only a Swarm has members"),
        ("Swarm", "a: PerMember[int]", "or a sized int"),
        ("Swarm", "a: PerMember", "or a sized int"),
        ("Swarm", "a: PerMember[np.uint8]", "or a sized int such as U8"),
        ("Swarm", "a: np.ndarray", "in a Swarm a PerMember"),
        ("Swarm", "a = PerMember(3)", "a column needs a type"),
        ("Swarm", "a: list[PerMember[F32]]", "only be a whole field"),
        ("Swarm", "a: Annotated[PerMember[float], fixed_point(1)]", "with its limits inside"),
        ("Swarm", "a: Transient[PerMember[F32]]", "always saved"),
        ("Swarm", "a: PerMember[U8] = 256", "bad default"),
        ("Swarm", "x: F32 = 0", "a coordinate must be a PerMember of floats"),
        ("Swarm", "x: ServerOnly[PerMember[F32]]", "that every viewer receives"),
        ("Swarm", "ids: PerMember[U8]", "taken"),
        ("Swarm", "count: int = 0", "taken"),
        ("Swarm", "send_rate: float = 9", "without an annotation"),
        ("Swarm", "send_rate = 0", "send_rate is a number"),
        ("Swarm", "max_shown = 1.5", "max_shown is an int"),
    ],
)
def test_a_wrong_declaration_is_refused(monkeypatch, base, line, problem):
    with pytest.raises(TypeError, match=rf"Ants\..*{problem}"):
        imports = "import numpy as np\nfrom thinkwheel.swarm import *"
        version(monkeypatch, f"{imports}\nclass Ants({base}):\n    {line}")


@pytest.mark.parametrize(
    ("name", "bad", "good"), [("x", np.nan, 2), ("x", np.inf, 2), ("y", 1e9, 5), ("mood", 6, 1)]
)
def test_what_arithmetic_leaves_that_does_not_fit_is_put_back(sim, sheep, caplog, name, bad, good):
    client = sim.join()
    getattr(sheep, name)[1:] = bad, 4
    sheep.remove(0)
    sheep.add(1, **{name: 3})
    getattr(sheep, name)[2] = bad
    sim.advance(0.3)
    [logged] = errors(caplog)
    assert logged.startswith(f"Sheep#2.{name}: ") and "2 of its members, first the id 2" in logged
    assert list(getattr(sheep, name)) == list(getattr(client.world.sheep, name)) == [good, 4, 3]


def test_the_next_tick_finds_a_place_put_back_at_any_speed(sim, sheep, caplog, monkeypatch):
    def think(self):
        seen.append(float(self.x[0]))
        self.x[0] = np.nan
        self.set_next_think(self.world.time if len(seen) < 9 else None)

    monkeypatch.setattr(Sheep, "think", think)
    seen, sim.world.time_scale = [], 50
    sheep.set_next_think(sim.world.time)
    sim.advance(1)
    assert seen == [1] * 9 and len(errors(caplog)) == 9


@pytest.mark.parametrize("end", ["sim.step()", "sheep.add(0)", "sheep.remove([])"])
def test_a_late_write_changes_nothing(sim, sheep, end):
    sheep.add(80)
    sheep.add(1)  # so that there is room for more
    whole, part, buffer = sheep.x, sheep.energy[1:], memoryview(sheep.tag)
    exec(end)
    before = state_of(sheep)
    with pytest.raises(ValueError, match="read-only"):
        whole += 1
    part[0] = buffer[0] = 99
    assert state_of(sheep) == before


def test_a_column_that_nothing_holds_is_not_copied(sim, sheep):
    address = sheep.x.ctypes.data
    sheep.x += 1
    sim.step()
    assert sheep.x.ctypes.data == address


def test_assignment_copies_and_leaves_a_fetched_column_good(sheep):
    fetched, given = sheep.energy, np.float32([1, 2, 3])
    sheep.energy = given
    given[0] = 9
    fetched[1] = 7
    sheep.energy = sheep.energy[::-1]
    assert sheep.energy.tolist() == [3, 7, 1]


def test_the_worlds_seed_decides_the_rng():
    draws = [Simulation(Pasture, seed=seed).world.sheep.rng.random() for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.parametrize("end", ["sheep.despawn()", "sim.world.close()"])
def test_its_columns_are_freed_with_no_garbage_collection(end):
    sim = Simulation(Pasture, saves=True)
    sim._host.on_stopped = Collector()._world_stopped
    sim.join()
    sheep = sim.world.spawn(Sheep())
    scatter(sheep, 10_000)
    sheep.think()
    sim.advance(1.1)
    values = weakref.ref(sheep._field_x.values)
    gc.disable()
    try:
        exec(end, {"sheep": sheep, "sim": sim})
        del sheep
        sim.advance(6)
        assert values() is None
    finally:
        gc.enable()


def test_without_numpy_the_error_names_the_extra():
    code = "import sys; sys.modules['numpy'] = None; import thinkwheel_client, thinkwheel.swarm"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stderr.endswith('ImportError: swarms need NumPy: pip install "thinkwheel[swarm]"\n')
