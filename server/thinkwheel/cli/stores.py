"""A store, as a command uses it: from outside any server."""

import argparse
import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from ..storage import tables
from ..storage.database import StoreError, Transaction
from ..storage.opening import database_for
from .failure import Failure

R = TypeVar("R")

LEASE_SECONDS = 80
"""A command has no lease to keep. This only sets its patience with PostgreSQL."""


def add_store_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", required=True, help="an SQLite file or a PostgreSQL URL")


def read_store(store: str, work: Callable[[Transaction], Awaitable[R]]) -> R:
    """It fails if there is no store there, and makes no server wait."""
    return _transact(store, work, only_reads=True)


def write_store(store: str, work: Callable[[Transaction], Awaitable[R]]) -> R:
    """It makes the store if there is none."""
    return _transact(store, work, only_reads=False)


def _transact(store: str, work: Callable[[Transaction], Awaitable[R]], *, only_reads: bool) -> R:
    async def run() -> R:
        database = database_for(store, LEASE_SECONDS, only_reads=only_reads)
        try:
            await database.open(secrets.token_hex(8))
            if not only_reads:
                await tables.migrate(database)
            elif not await database.transact(partial(tables.version_of, database)):
                raise StoreError("that database is not a Thinkwheel store")
            return await database.transact(work)
        finally:
            await database.close()

    try:
        return asyncio.run(run())
    except StoreError as error:
        raise Failure(str(error)) from None
