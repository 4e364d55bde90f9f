"""What the store needs of a SQL database.

Statements are written once, with `$1` parameters and `now_seconds()` for the database's clock.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, TypeVar

R = TypeVar("R")


class StoreError(Exception):
    """The store cannot be opened, read or written."""


class Transaction(Protocol):
    async def run(self, statement: str, *arguments: Any) -> Sequence[Any]:
        """Returns its rows, which can be read by column name and unpacked."""

    async def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None: ...

    async def take_turn(self) -> None:
        """Wait until no other transaction that called this is open."""

    async def dead_workers(self) -> list[str]:
        """Those that are certain to serve no saved world any more."""


class Database(Protocol):
    lease_seconds: float
    """Infinite where a worker's death can be seen for certain."""
    is_shared: bool
    """Whether other processes may be using it."""
    statements: int
    """How many it has run."""
    dialect: dict[str, str]
    """Its words for `{bytes}`, `{serial}` and `{for_update}`, and its `find_table` statement."""

    async def open(self, worker_id: str) -> None: ...

    async def transact(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        """Run `work` and commit, or raise. It may run in a thread, and may await only its argument.

        It may be rolled back and run again. After a StoreError, it may or may not have been
        committed.
        """

    async def close(self) -> None: ...
