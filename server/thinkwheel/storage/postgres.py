"""PostgreSQL, which workers on any number of hosts share."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import asyncpg

from .database import StoreError, Transaction
from .postgres_url import split_settings

R = TypeVar("R")

CONNECTIONS = 4
ATTEMPTS = 3
TURN_LOCK = 0x7468696E6B  # any number that other programs are unlikely to choose
_IDLE_TIMEOUT = "idle_in_transaction_session_timeout"
_NOW = "extract(epoch from clock_timestamp())::float8"
_FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
# Such as mail for a world that ends at that moment. Nothing was committed.
_COLLISIONS = (asyncpg.DeadlockDetectedError, asyncpg.ForeignKeyViolationError)


class Postgres:
    is_shared = True
    dialect = {
        "bytes": "BYTEA",
        "serial": "BIGSERIAL PRIMARY KEY",
        "for_update": "FOR NO KEY UPDATE",  # which lets others add mail and tickets meanwhile
        "find_table": "SELECT 1 FROM pg_class WHERE relname = $1 AND pg_table_is_visible(oid)",
    }

    def __init__(self, url: str, lease_seconds: float) -> None:
        self.lease_seconds = lease_seconds
        self.statements = 0
        self._url, self._worker_id = url, ""
        # A worker that is paused inside a transaction must not hold its locks for a whole lease.
        self._patience = lease_seconds / 3
        self._is_pooled = False
        self._settings: dict[str, str] = {}  # of the URL, if a pooler would not pass them on
        self._idle: list[asyncpg.Connection[Any]] = []
        self._free = asyncio.Semaphore(CONNECTIONS)

    async def open(self, worker_id: str) -> None:
        """Connections are made as they are needed."""
        self._worker_id = worker_id

    async def transact(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        async with self._free:
            try:
                for _ in range(ATTEMPTS - 1):
                    with suppress(*_COLLISIONS):
                        return await self._attempt(work)
                return await self._attempt(work)
            except _FAILURES as error:
                await self.close()  # after a failover, each idle connection would cost a time-out
                raise StoreError(str(error) or "the database did not answer") from error

    async def close(self) -> None:
        while self._idle:
            self._idle.pop().terminate()

    async def _attempt(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        connection = self._idle.pop() if self._idle else None
        if connection is None or connection.is_closed():
            connection = await self._connect()
        transaction = PostgresTransaction(self, connection)
        try:
            self.statements += 1
            # Whatever the database's default: after its turn comes, it must see earlier turns.
            await connection.execute(
                "BEGIN ISOLATION LEVEL READ COMMITTED; "
                f"SET LOCAL {_IDLE_TIMEOUT} = {int(1000 * self._patience)}"
            )
            await transaction.run_many("SELECT set_config($1, $2, true)", [*self._settings.items()])
            result = await work(transaction)
            await transaction.run("COMMIT")
        except BaseException:
            connection.terminate()  # a rollback would wait on a server that may be gone
            raise
        self._idle.append(connection)
        return result

    async def _connect(self) -> asyncpg.Connection[Any]:
        if not self._is_pooled:
            with suppress(asyncpg.ProtocolViolationError):  # how PgBouncer refuses `options`
                connection = await self._dial(self._url)
                if await _is_direct(connection):
                    return connection
            self._is_pooled = True
        # Each transaction may get another session, so nothing can be left in one: no prepared
        # statement, and no setting. That takes twice the round trips, so it is not the rule.
        url, self._settings = split_settings(self._url)
        self._settings.pop(_IDLE_TIMEOUT, None)
        return await self._dial(url, statement_cache_size=0)

    async def _dial(self, url: str, **more: Any) -> asyncpg.Connection[Any]:
        try:
            connection: asyncpg.Connection[Any] = await asyncpg.connect(
                url,
                timeout=self._patience,
                command_timeout=self.lease_seconds / 2,
                server_settings={"application_name": f"thinkwheel {self._worker_id}"},
                **more,
            )
        except ValueError:  # its text could quote the password
            raise StoreError("the PostgreSQL URL is not valid") from None
        return connection


async def _is_direct(connection: asyncpg.Connection[Any]) -> bool:
    """A pooler makes up the process id that it greets us with. Ends the connection if False."""
    is_direct = False
    try:
        same = f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid()}"
        is_direct = await connection.execute(same) == "SELECT 1"
    finally:
        if not is_direct:
            connection.terminate()
    return is_direct


class PostgresTransaction:
    def __init__(self, database: Postgres, connection: asyncpg.Connection[Any]) -> None:
        self._database, self._connection = database, connection

    async def run(self, statement: str, *arguments: Any) -> Sequence[Any]:
        self._database.statements += 1
        return await self._connection.fetch(statement.replace("now_seconds()", _NOW), *arguments)

    async def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self._database.statements += len(rows)
            await self._connection.executemany(statement.replace("now_seconds()", _NOW), rows)

    async def take_turn(self) -> None:
        await self.run("SELECT pg_advisory_xact_lock($1)", TURN_LOCK)

    async def dead_workers(self) -> list[str]:
        expired = "SELECT id, lease FROM thinkwheel_workers WHERE seen_at + lease < now_seconds()"
        if not await self.run(expired):
            return []
        # One that stopped half way through a statement is not idle, so no time-out frees its locks.
        # PgBouncer may add " - " and an address to the name.
        await self.run(
            f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            JOIN ({expired}) dead
            ON split_part(application_name, ' - ', 1) = 'thinkwheel ' || dead.id
            WHERE usename = current_user AND xact_start < now() - lease / 2 * interval '1 s'"""
        )
        # The lock makes a renewal that is under way either count, or wait and find itself gone.
        return [row["id"] for row in await self.run(f"{expired} FOR UPDATE SKIP LOCKED")]
