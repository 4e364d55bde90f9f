"""What only SQLite needs: its version, its log and its locks."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.support.workers import Workers
from thinkwheel import StoreError, World, serve
from thinkwheel.storage import sqlite
from thinkwheel.storage.tables import migrate

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its locks")


class Empty(World):
    pass


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saves.db"


@pytest.fixture
async def database(file, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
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


def suspend(pid):
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOWAIT)


@contextmanager
def other_writer(file, begin):
    code = f"import sqlite3; (db := sqlite3.connect({str(file)!r})).execute({begin!r}); input(1)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            assert process.stdout.read(1)
            yield process.pid
        finally:
            process.kill()


@on_linux
async def test_whoever_blocks_a_write_is_named(database, file):
    with other_writer(file, "BEGIN IMMEDIATE") as pid:
        with pytest.raises(StoreError, match=f"locked by process {pid} 'python[^']*'$"):
            await run(database, "SELECT 1")
        suspend(pid)
        with pytest.raises(StoreError, match=f"which is suspended .`kill -CONT {pid}`"):
            await run(database, "SELECT 1")
    await run(database, "SELECT 1")


@on_linux
async def test_whoever_blocks_the_start_is_named(file, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    with (
        other_writer(file, "BEGIN EXCLUSIVE") as pid,
        pytest.raises(StoreError, match=f"saves.db: database is locked by process {pid} "),
    ):
        await serve(Empty, port=0, store=file)


@on_linux
async def test_a_suspended_worker_that_keeps_its_worlds_is_named_once(database, file, caplog):
    async def look_after(seconds):
        nonlocal now
        now += seconds
        assert await database.transact(lambda tx: tx.dead_workers()) == []

    async with Workers("tests.server.fleet.town", "--store", file) as workers:
        other = await workers.start_one()
        with closing(sqlite3.connect(file)) as writer:
            writer.execute("BEGIN IMMEDIATE")  # so that it stops outside any transaction
            suspend(other.pid)
        now, database._now = database._now(), lambda: now
        await look_after(0)
        await look_after(3600)  # as when the whole machine has slept
        assert caplog.messages == []
        for _ in range(30):
            await look_after(1)
    [message] = caplog.messages
    assert f"held by process {other.pid} " in message and "suspended" in message
