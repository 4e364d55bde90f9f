"""The committed fixture, which every version must open: in SQLite, in PostgreSQL and as JSON."""

import json
import shutil
from math import inf
from random import Random

import pytest

from tests.server.saves.format_1.game import ENTRIES, Castle, Gem, Keep, Knight, Mood
from tests.support.cli import thinkwheel
from tests.support.inside import runtime_of
from tests.support.loading import FIXTURE
from tests.support.logs import errors
from tests.support.screens import click, texts
from tests.support.workers import eventually
from thinkwheel import FunctionHandler, WorldAddress, serve
from thinkwheel.model.callback import ONCE
from thinkwheel_client import connect, list_worlds

EXPORTS = [FIXTURE / "castle.json", FIXTURE / "keep.json"]


@pytest.fixture(params=["sqlite", "postgres", "exports into sqlite", "exports into postgres"])
def store(request, tmp_path):
    is_file = "sqlite" in request.param
    store = tmp_path / "saves.db" if is_file else request.getfixturevalue("postgres_url")
    if "exports" in request.param:
        for export in EXPORTS:
            assert thinkwheel("import", export, "--store", store).code == 0
    elif is_file:
        shutil.copy(FIXTURE / "store.sqlite", store)
    else:
        dump = (FIXTURE / "postgres.sql").read_text(encoding="utf-8")
        request.getfixturevalue("postgres").sql(store, dump)
    return store


class Yielding:
    def confirm(self, question, seconds):
        return question == "Yield?"


async def test_a_format_1_world_opens_with_all_its_state(store, caplog):
    async with serve(Castle, Keep, port=0, store=store) as server:
        world, keep = await server.open(Castle), await server.open(Keep, "~east")
        check_fields(world)
        check_timers(world)
        await check_players(world, server.url)
        await eventually(lambda: len(world.news) == 3 and len(keep.letters) == 2)
        assert world.news == {"di True", "a letter", "hello"}
        assert (keep.letters, keep.options.floors) == (["first", "second"], 2)
        assert runtime_of(keep).seating.reserved == {"ann"}
    assert errors(caplog) == []


def check_fields(world):
    ann, bo, _ = world.players.values()
    [knight] = ann.owned(Knight)
    relic, ledger, random = knight.relic, world.ledger, Random(1)
    assert (world.options.towers, world.labels, world.locked) == (4, {"mode": "siege"}, True)
    assert (ann.identity, ann.rank, ann.options.banner, bo.identity) == ("ann", 3, "red", "bo")
    assert (knight.x, knight.y, knight.health, knight.gold) == (12.5, -3, 40, 9)
    assert (list(knight.audience), list(knight.shared_with)) == ([ann, bo], [bo])
    assert (relic.title, relic.seal, relic.worth) == ("Grâl 🏆", b"\0\xff", inf)
    assert (relic.serial, relic.gems) == (2**64 - 1, [Gem(0.5, Mood.WILD)])
    assert (relic.marks, relic.prices, relic.parent) == ({(1, 2)}, {7: "seven"}, knight)
    assert {name: getattr(ledger, name) for name in ENTRIES} == ENTRIES
    assert (repr(ledger.unknowns), ledger.debtors) == ("(nan, -inf, -0.0)", {bo: 3})
    assert (ledger.ally, ledger.scratch) == (WorldAddress("Keep", "~east"), 0)
    assert ledger.chores == [FunctionHandler("Moat", "fill", {"with": [1, None]})]
    assert [(stub.id, stub.alive) for stub in world.lost] == [(9, False)]
    assert world.gate == [True, False]  # the key that was down in the crash has been let go
    assert world.random.random() == [random.random(), random.random()][1]
    assert world.spawn(Knight(x=999)).id > ledger.id


def check_timers(world):
    *_, cy = world.players.values()
    batches = world._schedule.batches
    due = [getattr(timer, "name", None) or type(timer) for timer in batches[600 * 20].compact()]
    assert due == ["heal", Knight, "rest", "main"]
    [once] = batches[650 * 20].compact()
    assert once.name.startswith(ONCE)
    assert cy._seat.grace._due / 20 == pytest.approx(700, abs=1)
    assert [timer.name for timer in batches[max(batches)].compact()] == ["never"]


async def check_players(world, url):
    ann, bo, cy = world.players.values()
    [knight] = ann.owned(Knight)
    async with connect(url, "Castle", name="main", token="bo") as client:
        assert set(client.entities) == {ann.id, bo.id, cy.id, knight.id, knight.relic.id}
    async with connect(url, "Castle", name="main", token="cy") as client:
        client.ui.resize(800, 1200)
        await eventually(lambda: "Send" in texts(client))
        click(client, "send")
        await eventually(lambda: "hello" in world.news)
    async with connect(url, "Castle", name="main", token="ann", provide=[Yielding()]) as client:
        assert len(client.entities.of("Spatial")) == 2
        client.ui.resize(800, 600)
        await eventually(lambda: world.log)
        click(client, "heal")
        await eventually(lambda: texts(client) == ["50", "Heal"])
    world.execute(knight.plan)
    knight.set_next_think_ctx("idle", world.time)
    await eventually(lambda: "rest" in world.log)
    assert world.log == ["answer True", "heal 10", "heal 1", "rest"]


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
async def test_a_format_1_world_that_was_only_placed_is_created_as_planned(store):
    async with serve(Castle, Keep, port=0, store=store) as server:
        [info] = (await list_worlds(server.url, "Keep", labels={"side": "west"})).worlds
        keep = await server.open(Keep, info.name)
        assert (keep.name, keep.options.floors, keep.labels) == ("west", 3, {"side": "west"})
        assert runtime_of(keep).seating.reserved == {"bo"}


def test_a_format_1_world_exports_as_it_always_has(store, tmp_path):
    for export in EXPORTS:
        expected, file = json.loads(export.read_bytes()), tmp_path / "again.json"
        which = (expected["world"], "--name", expected["name"])
        assert thinkwheel("export", *which, "--store", store, "--output", file).code == 0
        assert json.loads(file.read_bytes()) == expected
