"""What only SQLite needs: its version, its log and its locks."""

import sqlite3
from contextlib import closing

import pytest

from thinkwheel import StoreError, World, serve
from thinkwheel.storage import sqlite
from thinkwheel.storage.tables import migrate


class Empty(World):
    pass


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saves.db"


@pytest.fixture
async def database(file):
    database = sqlite.SqliteFile(file)
    await database.open("me")
    await migrate(database)
    yield database
    await database.close()


def run(database, *statement):
    return database.transact(lambda tx: tx.run(*statement))


@pytest.mark.parametrize("has_store", [True, False])
async def test_an_old_sqlite_is_refused_at_the_start(has_store, file, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(StoreError, match=r"has SQLite 3\.34\.1, and Thinkwheel needs 3\.35"):
        await serve(Empty, port=0, store=file if has_store else None)
    assert not file.exists()


async def test_a_commit_is_synced_fully(database):
    [[synchronous]] = await run(database, "PRAGMA synchronous")
    [[fullfsync]] = await run(database, "PRAGMA fullfsync")
    assert (synchronous, fullfsync) == (2, 1)


async def test_the_log_is_copied_into_the_file_only_while_nobody_can_write(database, file):
    """That rules out SQLite's WAL-reset fault, whose own race is too rare to test for."""
    could_write = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(file, timeout=0)) as other:
                try:
                    could_write.append(other.execute("BEGIN IMMEDIATE"))
                except sqlite3.OperationalError:
                    could_write.append(False)

    database._connection.set_trace_callback(try_to_write)
    await run(database, "CREATE TABLE ballast (data)")
    sizes = {file.stat().st_size}
    for _ in range(9):
        await run(database, "INSERT INTO ballast VALUES (zeroblob(1500000))")
        sizes.add(file.stat().st_size)
        assert file.with_name("saves.db-wal").stat().st_size < sqlite.LOG_BYTES + 1_600_000
    assert could_write == [False, False]
    assert len(sizes) == 3  # so SQLite made no checkpoint of its own
