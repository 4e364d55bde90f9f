"""`thinkwheel export` and `thinkwheel import`."""

import shutil
import sqlite3
from asyncio import to_thread
from contextlib import closing
from pathlib import Path

import pytest

from tests.server.saves.format_1.game import Castle
from tests.support.cli import thinkwheel
from tests.support.loading import FIXTURE
from thinkwheel import serve

EXPORT = (FIXTURE / "castle.json").read_text(encoding="utf-8")


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(FIXTURE / "store.sqlite", tmp_path))


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_an_import_takes_its_class_and_name_from_the_file_unless_told(tmp_path):
    command = ["import", "--store", tmp_path / "new.db", FIXTURE / "keep.json"]
    assert thinkwheel(*command) == (0, "Imported Keep '~east' with 0 entities\n", "")
    assert "Imported Fort 'two'" in thinkwheel(*command, "Fort", "--name=two").out
    assert "printable characters" in thinkwheel(*command, "--name=").err
    assert "'saves.db' is not the name of a class" in thinkwheel(*command, "saves.db").err


def test_an_import_overwrites_only_when_told_to(copy):
    command = ["import", FIXTURE / "castle.json", "--store", copy]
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
        ('"health": 40', '"health": 40,', "line 11"),
        ('"health": 40', '"health": 40, "health": 41', "the key 'health' twice"),
        ('"health": 40', f'"health": {2**70}', "not an exported world"),
        ('"owner": 2', '"onwer": 2', "unknown field `onwer`"),
        ('{"id": 7,', '{"id": 6,', "an id of its own"),
        ('{"id": 8,', f'{{"id": {2**53 - 1},', "an id can be at most"),
        ('{"text": "a letter"}, "target": 1', '{}, "target": -1', "must be an entity id"),
    ],
)
def test_a_bad_export_is_refused_before_a_store_is_touched(tmp_path, old, new, problem):
    assert old in EXPORT
    (tmp_path / "bad.json").write_text(EXPORT.replace(old, new), encoding="utf-8")
    outcome = thinkwheel("import", tmp_path / "bad.json", "--store", tmp_path / "new.db")
    assert outcome.code == 1 and problem in outcome.err
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "the file is empty"),
        ("\r\n".encode("utf-16"), "the file is empty"),
        ('{\n"name": "café"}'.encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_a_file_with_no_text_to_import_is_told_so(tmp_path, data, problem):
    (tmp_path / "bad.json").write_bytes(data)
    outcome = thinkwheel("import", tmp_path / "bad.json", "--store", tmp_path / "new.db")
    assert outcome.code == 1 and problem in outcome.err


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


def test_an_export_refuses_a_name_that_no_world_can_have(copy):
    command = ["export", "--store", copy]
    assert "printable characters" in thinkwheel(*command, "Castle", "--name=caf\udce9").err
    assert "'game.py' is not the name of a class" in thinkwheel(*command, "game.py").err


def test_an_export_that_fails_half_way_spares_the_last_one(copy, tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text(data[:10].decode())
        raise OSError("No space left on device")

    (file := tmp_path / "nightly.json").write_text("last night's")
    before = contents(tmp_path)
    monkeypatch.setattr(type(file), "write_bytes", fill_the_disk)
    assert "No space left" in thinkwheel("export", "Castle", "--store", copy, "--output", file).err
    assert contents(tmp_path) == before


def test_an_export_changes_nothing_but_its_output(copy, tmp_path):
    notes, foreign = tmp_path / "notes.txt", tmp_path / "other.db"
    notes.write_text("Buy milk\n")
    with closing(sqlite3.connect(foreign)) as database:
        database.execute("CREATE TABLE pets (name)")
    before = contents(tmp_path)
    command = ["export", "Castle", "--store"]
    assert "notes.txt: file is not a database" in thinkwheel(*command, notes).err
    assert "not a Thinkwheel store" in thinkwheel(*command, foreign).err
    assert "would overwrite it" in thinkwheel(*command, copy, "--output", copy).err
    assert thinkwheel(*command, copy, "--output", tmp_path / "out.json").code == 0
    assert contents(tmp_path) == before | {"out.json": EXPORT.encode()}


def test_an_export_does_not_overwrite_the_log_of_a_store_that_is_open(copy):
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE pets (name)")
        outcome = thinkwheel("export", "Castle", "--store", copy, "--output", f"{copy}-wal")
    assert "would overwrite it" in outcome.err
