"""The committed fixture, which every version must open, and moving a world as JSON."""

import json
import shutil
from asyncio import to_thread
from math import inf
from pathlib import Path
from random import Random

import pytest

from tests.server.saves.format_1.game import Castle, Gem, Knight, Mood
from tests.support.cli import thinkwheel
from tests.support.screens import click, texts
from tests.support.workers import eventually
from thinkwheel import serve
from thinkwheel_client import connect

FIXTURE = Path(__file__).with_name("format_1")
EXPORT = (FIXTURE / "world.json").read_text(encoding="utf-8")


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(FIXTURE / "store.sqlite", tmp_path))


@pytest.fixture
def imported(tmp_path):
    outcome = thinkwheel("import", FIXTURE / "world.json", "--store", tmp_path / "new.db")
    assert outcome == (0, "Imported Castle 'main' with 5 entities\n", "")
    return tmp_path / "new.db"


@pytest.fixture(params=["copy", "imported"])
def store(request):
    return request.getfixturevalue(request.param)


class Yielding:
    def confirm(self, question, seconds):
        return question == "Yield?"


async def test_a_format_1_world_opens_with_all_its_state(store):
    async with serve(Castle, port=0, store=store) as server:
        world = await server.open(Castle)
        ann, bo = world.players.values()
        [knight] = ann.owned(Knight)
        relic, random = knight.relic, Random(1)
        assert (world.options.towers, world.labels, world.locked) == (4, {"mode": "siege"}, True)
        assert (ann.identity, ann.rank, ann.options.banner, bo.identity) == ("ann", 3, "red", "bo")
        assert (knight.x, knight.y, knight.health, knight.gold) == (12.5, -3, 40, 9)
        assert (list(knight.audience), list(knight.shared_with)) == ([ann, bo], [bo])
        assert (relic.title, relic.seal, relic.worth) == ("Grâl 🏆", b"\0\xff", inf)
        assert (relic.serial, relic.gems) == (2**64 - 1, [Gem(0.5, Mood.WILD)])
        assert (relic.marks, relic.prices, relic.parent) == ({(1, 2)}, {7: "seven"}, knight)
        assert [(stub.id, stub.alive) for stub in world.lost] == [(7, False)]
        assert world.random.random() == [random.random(), random.random()][1]
        assert world.spawn(Knight(x=999)).id > 7
        due = world._schedule.batches[600 * 20].compact()
        assert [getattr(timer, "name", timer) for timer in due] == ["heal", knight, "rest"]

        async with connect(server.url, name="main", token="bo") as client:
            assert set(client.entities) == {ann.id, bo.id, knight.id, relic.id}
        async with connect(server.url, name="main", token="ann", provide=[Yielding()]) as client:
            assert len(client.entities.of("Spatial")) == 2
            client.ui.resize(800, 600)
            await eventually(lambda: world.log)
            click(client, "heal")
            await eventually(lambda: texts(client) == ["50", "Heal"])
        world.execute(knight.plan)
        knight.set_next_think_ctx("idle", world.time)
        await eventually(lambda: "rest" in world.log)
        assert world.log == ["answer True", "heal 10", "heal 1", "rest"]


def test_a_format_1_world_exports_as_it_always_has(store):
    assert thinkwheel("export", "Castle", "--store", store, "--output", f"{store}.json").code == 0
    assert json.loads(Path(f"{store}.json").read_bytes()) == json.loads(EXPORT)


def test_an_import_overwrites_only_when_told_to(imported):
    command = ["import", FIXTURE / "world.json", "--store", imported]
    assert "has Castle 'main' already" in thinkwheel(*command).err
    assert thinkwheel(*command, "--replace").code == thinkwheel(*command, "--name=two").code == 0


async def test_a_running_world_can_be_exported_and_not_replaced(copy):
    async with serve(Castle, port=0, store=copy) as server:
        await server.open(Castle)
        file = f"{copy}.json"
        assert not (
            await to_thread(thinkwheel, "export", "Castle", "--store", copy, "--output", file)
        ).code
        outcome = await to_thread(thinkwheel, "import", file, "--store", copy, "--replace")
        assert "Castle 'main' is running" in outcome.err


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"format": 1', '"format": 2', "its format is 2"),
        ('"health": 40', '"health": 40,', "line 8"),
        ('"health": 40', '"health": 40, "health": 41', "the key 'health' twice"),
        ('"health": 40', f'"health": {2**70}', "not an exported world"),
        ('"owner": 2', '"onwer": 2', "unknown field `onwer`"),
        ('{"id": 5,', '{"id": 4,', "an id of its own"),
        ('{"id": 6,', f'{{"id": {2**53 - 1},', "an id can be at most"),
    ],
)
def test_a_bad_export_is_refused_before_a_store_is_touched(tmp_path, old, new, problem):
    assert old in EXPORT
    (tmp_path / "bad.json").write_text(EXPORT.replace(old, new), encoding="utf-8")
    outcome = thinkwheel("import", tmp_path / "bad.json", "--store", tmp_path / "new.db")
    assert outcome.code == 1 and problem in outcome.err
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_windows_has_saved_imports_the_same(tmp_path, encoding):
    file, store = tmp_path / "world.json", tmp_path / "new.db"
    file.write_text(EXPORT, encoding=encoding, newline="\r\n")
    assert thinkwheel("import", file, "--store", store).code == 0
    assert thinkwheel("export", "Castle", "--store", store, "--output", file).code == 0
    assert file.read_text(encoding="utf-8") == EXPORT


def test_an_export_says_what_is_missing(copy, tmp_path):
    assert "the store has Castle 'main'" in thinkwheel("export", "Casle", "--store", copy).err
    assert "no such file" in thinkwheel("export", "Castle", "--store", tmp_path / "none.db").err
    assert "not a database" in thinkwheel("export", "Castle", "--store", __file__).err
