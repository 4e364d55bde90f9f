import csv
import subprocess
import sys

import numpy
import pytest

from tests.support.screens import refusal, texts, token_of
from thinkwheel.examples import savanna
from thinkwheel.examples.savanna import CELL, FENCE, OPEN, TALLEST, WATER, Savanna, Tag
from thinkwheel.testing import Simulation

pytestmark = pytest.mark.usefixtures("no_errors")


@pytest.fixture
def no_errors(caplog):
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


@pytest.fixture
def small(monkeypatch):
    """A sixteenth of the land, with as many animals to a cell."""
    sizes = {"COLUMNS": 64, "ROWS": 36, "WIDTH": 64 * CELL, "HEIGHT": 36 * CELL}
    for name, size in sizes.items():
        monkeypatch.setattr(savanna, name, size)
    monkeypatch.setattr(savanna, "CENTERS", savanna.CENTERS[:64, :36])


@pytest.fixture
def sim(small):
    return Simulation(Savanna, seed=1, saves=True)


def enter(sim):
    client = sim.join()
    client.ui.resize(1600, 900)
    client.ui.accept_commands("Tiles", "Points")
    client.ui.update()
    return client


def stroke(sim, client, start, end):
    client.ui.update()
    client.ui.pointer_down(*client.ui.world_to_screen(*start))
    sim.step()
    client.ui.pointer_move(*client.ui.world_to_screen(*end))
    client.ui.update()
    sim.step()
    client.ui.pointer_up(*client.ui.world_to_screen(*end))
    sim.step()


def pause(sim):
    leader = enter(sim)
    sim.click(leader, "Pause")
    return leader


def run_of(sim, leader):
    sim.click(leader, "Download CSV")
    name, data = sim.downloads(leader)[-1]
    assert name == "savanna.csv"
    return [{k: int(n) for k, n in row.items()} for row in csv.DictReader(data.decode().split())]


def test_the_herds_swing_and_last(sim):
    sim.advance(80)
    history = sim.world.history
    assert len(history["Grazers"]) == savanna.CHARTED_DAYS and sim.world.days[-1] == 400
    for counts in (history["Grazers"][200:], history["Hunters"][200:]):
        assert 200 < min(counts) < max(counts) / 1.5
    cover = numpy.asarray(sim.world.land.cover)
    for herd in sim.world.herds:
        assert (cover[sim.world.land.cell_at(herd.x, herd.y)] == OPEN).all()


def test_the_leader_holds_time_and_downloads_the_run(sim):
    leader, pupil = pause(sim), enter(sim)
    day = sim.world.day
    sim.advance(2)
    assert "Paused" in texts(pupil) and f"Day {day}" in texts(pupil)
    for step in (1, 2, 3):
        sim.click(leader, "Step")
        sim.advance(0.5)
        assert pupil.world.day == day + step
    sim.click(leader, "catches")  # in the middle of its slider
    sim.click(leader, "4x")
    sim.click(leader, "Pause")
    day = sim.world.day
    sim.advance(1)
    assert sim.world.day == day + 20
    sim.click(leader, "Pause")
    run, (grazers, hunters) = run_of(sim, leader), sim.world.herds
    assert [row["day"] for row in run] == [*range(sim.world.day + 1)]
    assert (run[0]["catches"], run[-1]["catches"]) == (6, 10)
    assert (run[-1]["grazers"], run[-1]["hunters"]) == (len(grazers), len(hunters))
    assert run[-1]["grass"] == numpy.asarray(sim.world.land.grass).sum()
    assert [*pupil.world.history["Hunters"]] == [row["hunters"] for row in run]
    assert sim.downloads(pupil) == []
    sim.click(leader, "Start again")
    assert [row["day"] for row in run_of(sim, leader)] == [0]


def test_a_run_is_the_same_at_any_speed(small):
    logs = []
    for speed in (1, 4):
        sim = Simulation(Savanna, seed=2)
        sim.world.set_pace(False, speed)
        sim.advance(4.5 / speed)
        logs.append(sim.world.log[:20])
    assert logs[0] == logs[1] and len(logs[0]) == 20


def test_only_one_leads_and_the_lead_passes_on(sim):
    first, second, third = pause(sim), enter(sim), enter(sim)
    assert "Step" in texts(first) and "Step" not in texts(second)
    assert refusal(sim, second, token_of(first, "Step")) == "forbidden"
    sim.network(first).drop(2)
    sim.advance(5)
    assert "Step" not in texts(second)
    sim.leave(first)
    sim.advance(0.2)
    assert "Play" in texts(second) and "Play" not in texts(third)
    sim.leave(second)
    sim.leave(third)
    assert "Play" in texts(enter(sim))


def test_strokes_paint_and_are_not_joined_to_each_other(sim):
    pause(sim)
    pupil, land = enter(sim), sim.world.land
    land.cover.fill(OPEN)
    land.cover[45, 10] = WATER
    land.grass.fill(0)
    grass, cover = numpy.asarray(land.grass), numpy.asarray(land.cover)
    sim.click(pupil, "Grass")
    stroke(sim, pupil, (260, 84), (460, 84))
    stroke(sim, pupil, (460, 260), (470, 260))
    assert (grass[32:58, 10] == TALLEST).sum() == 25 and grass[45, 10] == 0
    assert grass[57, 32] == TALLEST and not grass[:, 21].any()
    sim.click(pupil, "Fence")
    stroke(sim, pupil, (260, 84), (460, 84))
    assert {*cover[32:58, 10]} == {FENCE, WATER}
    assert pupil.world.tile_map.cover[40, 10] == FENCE
    sim.click(pupil, "Clear")
    stroke(sim, pupil, (260, 84), (460, 84))
    assert FENCE not in cover and not grass[:, 10].any() and cover[45, 10] == WATER


@pytest.mark.parametrize("point", [(-1e300, 1e300), (1e308, 1e308), (-500, -500), (0, 0)])
def test_a_stroke_may_leave_the_land(sim, point):
    sim.world.land.cover.fill(OPEN)
    sim.world.land.paint("Fence", point, point)
    sim.world.land.paint("Fence", point, (100, 100))
    assert sim.world.land.cover[12, 12] == FENCE


def test_no_animal_crosses_a_slanted_fence(sim):
    sim.world.land.paint("Fence", (100, -10), (400, 298))

    def side(herd):
        return (herd.x - 100) * 308 / 300 - (herd.y + 10)

    for herd in sim.world.herds:
        herd.remove(side(herd) > -3 * CELL)
    sim.advance(20)
    assert all(len(herd) and side(herd).max() < 0 for herd in sim.world.herds)


def test_a_clicked_animal_is_followed_to_its_death(sim):
    leader, pupil = pause(sim), enter(sim)
    sim.advance(1)
    seen = pupil.entities.of("Hunters")[0]
    row = next(row for row, x in enumerate(seen.x) if x > 300)
    member, at = seen.ids[row], pupil.ui.world_to_screen(seen.x[row], seen.y[row])
    pupil.ui.update()
    pupil.ui.pointer_down(*at)
    pupil.ui.pointer_up(*at)
    sim.advance(0.2)
    assert f"Hunter {member:,}" in texts(pupil) and leader.entities.of("Tag") == []
    [tag], hunters = sim.world.entities.of(Tag), sim.world.herds[1]
    hunters.energy[hunters.index_of(member)] = 20
    sim.click(leader, "Step")
    sim.advance(0.5)
    assert tag.x == hunters.x[hunters.index_of(member)]
    hunters.energy[hunters.index_of(member)] = -100
    sim.click(leader, "Step")
    sim.advance(0.5)
    assert f"Starved on day {sim.world.day}." in texts(pupil)
    sim.click(pupil, "Let go")
    sim.run(seen.call("follow", member=member))
    assert sim.world.entities.of(Tag) == []


def test_an_empty_savanna_goes_on(sim):
    leader = enter(sim)
    for herd in sim.world.herds:
        herd.energy = -100
    sim.advance(1)
    assert {"0 grazers", "0 hunters"} <= {*texts(leader)} and sim.world.day >= 5


def test_a_restart_keeps_the_run_and_the_leader(sim):
    leader = enter(sim)
    sim.advance(1)
    sim.click(leader, "Pause")
    run = run_of(sim, leader)
    sim.restart()
    sim.advance(5)
    assert run_of(sim, leader) == run
    sim.click(leader, "Step")
    sim.advance(0.5)
    assert leader.world.day == len(run)


@pytest.mark.parametrize("game", ["savanna", "blob"])
def test_only_the_savanna_needs_numpy(game):
    program = (
        "import sys; sys.modules['numpy'] = None; from thinkwheel.cli import main; sys.exit(main())"
    )
    brief = ["--seconds=0"] if game == "blob" else []
    command = [sys.executable, "-c", program, "demo", game, "--port=0", *brief]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if game == "savanna":
        assert run.returncode == 1 and "thinkwheel[swarm]" in run.stderr
    assert "Traceback" not in run.stderr and (game == "savanna" or run.returncode == 0)
