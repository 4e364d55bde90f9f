"""A Simulation's store."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ..storage.database import StoreError, Transaction
from ..storage.sqlite import Sqlite

R = TypeVar("R")


class SimulatedStore:
    """The real tables, in memory. They outlive the server, and can be made to fail."""

    def __init__(self, now: Callable[[], float], commit_seconds: float) -> None:
        self.commit_seconds = commit_seconds
        """A transaction takes effect half way through, so a crash can fall on either side."""
        self.is_failing = False
        """While True, every transaction fails."""
        self._database = SimulatedDatabase(now, self)


class SimulatedDatabase(Sqlite):
    def __init__(self, now: Callable[[], float], controls: SimulatedStore) -> None:
        # The finalizer holds the connection, and that its clock, which must not hold the loop.
        clock: Any = weakref.WeakMethod(now)
        super().__init__(lambda: clock()())
        self._controls = controls
        weakref.finalize(self, self.connect(":memory:").close)

    async def transact(self, work: Callable[[Transaction], Awaitable[R]]) -> R:
        await self._travel()
        result = await super().transact(work)
        await self._travel()
        return result

    async def close(self) -> None:
        """The next server opens it again."""

    async def _travel(self) -> None:
        if self._controls.commit_seconds:
            await asyncio.sleep(self._controls.commit_seconds / 2)
        if self._controls.is_failing:
            raise StoreError("the simulated store is failing")
