"""SQLite: a file that the processes of one host share, or memory for a server with no store."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from .database import StoreError, Transaction
from .locks import holder_of

logger = logging.getLogger("thinkwheel")

R = TypeVar("R")

BUSY_SECONDS = 5
RETRY_SECONDS = 0.01
SILENT_SECONDS = 10
"""A worker that is alive, and has written nothing for this long, is named in the log."""
OLDEST_VERSION = (3, 35)
"""The first with RETURNING."""
LOG_BYTES = 4_000_000
"""Past this, the write-ahead log is copied into the file, and starts again."""


class Sqlite:
    """In memory. It is its own Transaction, whose statements never have to wait."""

    lease_seconds = inf
    is_shared = False
    dialect = {
        "bytes": "BLOB",
        "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "for_update": "",
        "find_table": "SELECT 1 FROM sqlite_master WHERE name = $1",
    }

    def __init__(self, now: Callable[[], float] = time.time) -> None:
        self.statements = 0
        self._now = now
        self._worker_id = ""
        self._connection: sqlite3.Connection

    async def open(self, worker_id: str) -> None:
        self._worker_id = worker_id
        if not hasattr(self, "_connection"):
            self.connect(":memory:")

    async def transact(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        return self._transact(work)

    async def close(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    async def run(self, statement: str, *arguments: Any) -> Sequence[Any]:
        self.statements += 1
        return self._connection.execute(statement.replace("$", "?"), arguments).fetchall()

    async def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.statements += len(rows)
            self._connection.executemany(statement.replace("$", "?"), rows)

    async def take_turn(self) -> None:
        """Every transaction already has the database to itself."""

    async def dead_workers(self) -> list[str]:
        others = await self.run("SELECT id FROM thinkwheel_workers WHERE id <> $1", self._worker_id)
        return [worker_id for (worker_id,) in others if not self._is_alive(worker_id)]

    def _is_alive(self, worker_id: str) -> bool:
        return False

    def connect(self, path: str | Path) -> sqlite3.Connection:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and Thinkwheel needs "
                f"{'.'.join(map(str, OLDEST_VERSION))} or later"
            )
        self._connection = sqlite3.connect(
            path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._connection.row_factory = sqlite3.Row
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.create_function("now_seconds", 0, self._now)
        return self._connection

    def _connect_to_file(self, path: Path) -> None:
        self.connect(path.absolute())
        self._connection.execute("SELECT 1 FROM sqlite_master").fetchall()  # is it a database?
        # Even a reader copies the log into the file, if it is the last to close.
        self._connection.execute("PRAGMA synchronous = FULL")
        self._connection.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the cache

    def _begin(self) -> None:
        self._connection.execute("BEGIN IMMEDIATE")

    def _transact(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        try:
            self._begin()
            with self._connection:  # commits, or rolls back
                try:
                    next(work(self).__await__())
                except StopIteration as done:
                    result: R = done.value
                    return result
                raise RuntimeError("a transaction may await only its own statements")
        except sqlite3.Error as error:
            raise StoreError(self._explained(error)) from error

    def _explained(self, error: Exception) -> str:
        return str(error)


class SqliteReader(Sqlite):
    """A file that a command only looks into. It is no worker, and makes no worker wait."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    async def open(self, worker_id: str) -> None:
        if not self._path.is_file():
            raise StoreError(f"{self._path}: no such file")
        try:
            self._connect_to_file(self._path)
        except sqlite3.Error as error:
            raise StoreError(f"{self._path}: {error}") from error

    def _begin(self) -> None:
        self._connection.execute("BEGIN")


class SqliteFile(Sqlite):
    """Each transaction runs whole in one thread of its own, so the tick never waits for the disk.

    A worker holds a lock on a file with its id. The system lets go of that when the process dies,
    however it dies, so there is no lease to wait out and none to lose.
    """

    is_shared = True

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._file = path, path.resolve()
        self._log, self._locks = Path(f"{self._file}-wal"), Path(f"{self._file}-workers")
        self._thread = ThreadPoolExecutor(1, "thinkwheel-store")
        self._own_lock: sqlite3.Connection | None = None
        self._looked_at = self._watching_since = -inf
        self._silent: set[str] = set()

    async def open(self, worker_id: str) -> None:
        self._worker_id = worker_id
        try:
            await self._in_thread(self._open)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"{self._path}: {self._explained(error)}") from error

    async def transact(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        return await self._in_thread(lambda: self._transact(work))

    async def close(self) -> None:
        await self._in_thread(self._close)
        self._thread.shutdown()

    async def dead_workers(self) -> list[str]:
        dead = await super().dead_workers()
        await self._name_silent_workers(dead)
        return dead

    async def _name_silent_workers(self, dead: list[str]) -> None:
        """One that is suspended or hung keeps its lock, so its worlds wait for it without end."""
        now = self._now()
        if now - self._looked_at > SILENT_SECONDS / 2:  # what held us up may have held them up too
            self._watching_since = now
        self._looked_at = now
        if now - self._watching_since < SILENT_SECONDS:
            return
        rows = await self.run(
            "SELECT id FROM thinkwheel_workers WHERE seen_at < $1", now - SILENT_SECONDS
        )
        silent = {worker_id for (worker_id,) in rows} - {self._worker_id, *dead}
        for worker_id in silent - self._silent:
            logger.warning(
                "a worker on %s has been silent for %g s, and nobody can play its worlds until it "
                "goes on or ends: its lock is held by %s",
                *(self._path, SILENT_SECONDS, holder_of(self._locks / worker_id)),
            )
        self._silent = silent

    def _explained(self, error: Exception) -> str:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
            return str(error)
        return f"{error} by {holder_of(self._file, Path(f'{self._file}-shm'))}"

    def _in_thread(self, work: Callable[[], R]) -> Awaitable[R]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _open(self) -> None:
        self._connect_to_file(self._path)
        _keep_trying(self._take_own_lock, sqlite3.SQLITE_CANTOPEN)
        _keep_trying(self._switch_to_wal, sqlite3.SQLITE_BUSY)
        self._connection.execute("PRAGMA wal_autocheckpoint = 0")
        self._connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")

    def _begin(self) -> None:
        with suppress(FileNotFoundError):  # a new store has no log yet
            if self._log.stat().st_size > LOG_BYTES:
                self._checkpoint()
        super()._begin()

    def _checkpoint(self) -> None:
        """Copy the log into the file, while nobody can write.

        From 3.7.0 to 3.51.2, a write that restarts the log during a checkpoint can corrupt the
        file: https://sqlite.org/wal.html#walresetbug. SQLite's automatic checkpoints let writers
        in, and so does a FULL one that has waited too long for them.
        """
        with closing(sqlite3.connect(self._file, timeout=BUSY_SECONDS)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            with suppress(sqlite3.OperationalError):  # the log still has it all, and may have room
                self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _take_own_lock(self) -> None:
        self._locks.mkdir(exist_ok=True)  # the last worker to leave may remove it again just now
        self._own_lock = self._lock(self._worker_id)

    def _switch_to_wal(self) -> None:
        """Unlike other statements, it does not wait for a worker that is running it too."""
        self._connection.execute("PRAGMA journal_mode = WAL").fetchall()

    def _close(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()
        if self._own_lock is not None:
            self._own_lock.close()
            with suppress(OSError):  # other workers' files are in it
                (self._locks / self._worker_id).unlink(missing_ok=True)
                self._locks.rmdir()

    def _is_alive(self, worker_id: str) -> bool:
        if not worker_id.isalnum():
            return False
        try:
            self._lock(worker_id).close()
        except sqlite3.OperationalError:
            return True
        (self._locks / worker_id).unlink(missing_ok=True)
        return False

    def _lock(self, name: str) -> sqlite3.Connection:
        """An empty database, held exclusively, is a file lock that works on every system."""
        lock = sqlite3.connect(self._locks / name, timeout=0, isolation_level=None)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error:
            lock.close()
            raise
        return lock


def _keep_trying(step: Callable[[], object], passing_error: int) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            step()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != passing_error or time.monotonic() > deadline:
                raise
        time.sleep(RETRY_SECONDS)
