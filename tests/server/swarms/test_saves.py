"""Swarms in saves, exports and the inspector."""

import json
from base64 import b64decode
from contextlib import suppress
from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.inspector.support import Refused, visit
from tests.server.saves.test_damage import damage
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import saved_world, stored, version
from tests.support.swarms import COLUMNS, Pasture, Sheep, due, held, scatter, state_of
from tests.support.workers import eventually
from thinkwheel import BadValue, SaveError, serve
from thinkwheel.saves import swarms
from thinkwheel.saves.exchange import from_json, to_json
from thinkwheel.saves.format import read_segments, write_segment
from thinkwheel.scheduling.ticker import ASLEEP
from thinkwheel.scheduling.turns import at_once
from thinkwheel.testing import Simulation
from thinkwheel_client import connect


def test_a_restart_changes_nothing_of_what_follows():
    def run(restarts):
        sim = Simulation(Pasture, saves=True)
        for _ in range(3):
            sheep = sim.world.sheep
            scatter(sheep, 5000)
            sheep.remove(sheep.rng.random(len(sheep)) < 0.6)
            sheep.genes = sheep.rng.spawn(1)[0].integers(99)
            sheep.rng.random(dtype=np.float32)  # which leaves half a number over
            sim.advance(1)
            if restarts:
                sim.restart()
        return state_of(sim.world.sheep)

    assert run(restarts=True) == run(restarts=False)


def test_no_id_comes_again_after_a_crash():
    sim, ids = Simulation(Pasture, saves=True), []
    for seconds in (1, 0, 1):
        sim.advance(seconds)
        ids += sim.world.sheep.add(2).tolist()
        sim.crash()
        assert not len(sim.world.sheep)
    assert ids == sorted(set(ids))


def test_a_small_change_is_a_small_save_and_the_store_stays_small():
    sim = Simulation(Pasture, saves=True)
    sheep = sim.world.sheep
    scatter(sheep, 50_000)
    sim.advance(1)
    before, whole = len(stored(sim).segments), sum(map(len, stored(sim).segments))
    sheep.pet(30_000)
    sheep.x.sum()
    sim.advance(1)
    assert 4 * swarms.PART < sum(map(len, stored(sim).segments[before:])) < 4 * swarms.PART + 2000
    for _ in range(12):
        sheep.remove(0)
        sim.advance(1)
    assert sum(map(len, stored(sim).segments)) < 5 * whole
    sim.crash()
    assert state_of(sim.world.sheep) == state_of(sheep)


def test_a_save_between_ticks_holds_no_nan_and_misses_no_later_write(caplog):
    sim = Simulation(Pasture, saves=True)
    sheep = sim.world.sheep
    sheep.add(2, x=7)
    sheep.x[:] = np.nan, 8
    stale = sheep.energy[:]
    big = swarms.BigColumn(sheep, sheep._field_x)
    assert np.frombuffer(at_once(big.whole())["parts"]["0"], "<f4").tolist() == [7, 8]
    stale[0] = sheep.x[0] = 1
    assert len(at_once(big.edits())) == 1 and sheep.energy[0] == 10 and len(errors(caplog)) == 1


@cache
def plain_sheep():
    sim = Simulation(Pasture, saves=True)
    scatter(sim.world.sheep, 3)
    sim.advance(1)
    return sim.world.sheep, saved_world(sim)


def test_an_export_can_be_read_with_numpy_and_imported():
    sheep, saved = plain_sheep()
    text = to_json(saved, "Pasture", "main")
    x = json.loads(text)["entities"][1]["fields"]["x"]
    assert (x["format"], b64decode(x["parts"]["0"])) == ("f32", sheep.x.tobytes())
    fields = read_segments([write_segment(from_json(text.encode()).saved)], 1).entities[1].fields
    at_once(swarms.restore_members(imported := Sheep(), fields, 9))
    assert state_of(imported) == state_of(sheep)


@settings(max_examples=80)
@given(st.data())
def test_a_damaged_swarm_loads_whole_or_is_refused(data):
    fields, sheep = deepcopy(plain_sheep()[1].entities[1].fields), Sheep()
    damage(fields[data.draw(st.sampled_from(["ids", "ids", "y"]))], data.draw)
    with suppress(BadValue):
        at_once(swarms.restore_members(sheep, fields, 9))
        assert {len(getattr(sheep, name)) for name in COLUMNS} == {len(sheep)}
        assert (np.diff(np.append(sheep.ids, sheep.add(1))) > 0).all()


GAME = """
from thinkwheel.swarm import PerMember, Swarm

class Ants(Swarm):
    food: PerMember[U8]

class Game(World):
    migrations = {}
    ants: Ants | None = None

    def on_create(self):
        self.ants = self.spawn(Ants())
        self.ants.add(2, food=[1, 200], x=0.3)
"""


def upgraded(monkeypatch, line, migrations="{}"):
    sim = Simulation(version(monkeypatch, GAME).Game, saves=True)
    client = sim.join()
    sim.advance(1)
    source = GAME.replace("food: PerMember[U8]", line).replace("{}", migrations)
    sim.restart(world=version(monkeypatch, source).Game)
    sim.advance(2)
    return sim.world.ants, client.world.ants


def test_columns_can_be_retyped_renamed_added_and_dropped(monkeypatch):
    line = (
        "fat: PerMember[F32]; age: PerMember[I8] = 4; x: PerMember[Annotated[F32, fixed_point(1)]]"
    )
    ours, theirs = upgraded(monkeypatch, line, '{"Ants.food": "fat"}')
    assert list(ours.fat) == list(theirs.fat) == [1, 200] and list(theirs.age) == [4, 4]
    assert (ours.x[0], theirs.x[0], theirs.x.typecode) == (np.float32(0.3), 0, "f")
    ours, theirs = upgraded(monkeypatch, "max_shown = 1", '{"Ants.food": None}')
    assert (len(ours), len(theirs.ids), hasattr(theirs, "food")) == (2, 1, False)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("food: PerMember[I8]", "Ants.food: expected an int from -128 to 127, got 200"),
        ("food: PerMember[bool]", "Ants.food: expected a bool"),
        ("food: U8 = 0", "Ants.food: expected an int"),
        ("pass", "Ants.food: unknown field"),
    ],
)
def test_a_column_that_no_longer_fits_is_refused(monkeypatch, caplog, line, problem):
    with pytest.raises(SaveError, match=problem):
        upgraded(monkeypatch, line)
    errors(caplog)


async def test_a_swarm_moves_to_another_worker_with_its_viewer(postgres_url):
    async with (
        serve(Pasture, port=0, store=postgres_url) as first,
        serve(Pasture, port=0, store=postgres_url) as second,
    ):
        sheep = (await first.open(Pasture, "main")).sheep
        scatter(sheep, 20_000)
        async with connect(first.url, name="main") as client:
            await first.close()
            [world] = await eventually(lambda: second.worlds)
            assert state_of(world.sheep) == state_of(sheep)
            world.sheep.wander()
            expected = due(world.sheep, world.players[client.player_id])
            await eventually(lambda: held(client) == expected)


async def test_the_inspector_shows_a_columns_start_and_wakes_nothing():
    async with serve(Pasture, port=0, dev=True) as server:
        world = await server.open(Pasture)
        world.sheep.add(100_000, energy=0.1)
        async with visit(server.port) as page:
            await page.until(lambda _: runtime_of(world).ticker.state is ASLEEP)
            view = (await page.poll(entity=2, rows=[2]))["world"]
            assert (await page.ask("search", query="name=flock"))["total"] == 1
            with pytest.raises(Refused, match="not a swarm's column"):
                await page.ask("search", query="energy>0")
            assert runtime_of(world).ticker.state is ASLEEP
    [energy] = [field for field in view["entity"]["fields"] if field["name"] == "energy"]
    assert (energy["type"], energy["value"]["size"]) == ("PerMember[F32]", 100_000)
    assert energy["value"]["items"][99] == ["99", {"kind": "number", "text": "0.1"}]
    assert len(json.dumps(view)) < 60_000
