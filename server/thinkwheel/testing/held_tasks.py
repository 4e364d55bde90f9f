"""Async game code while a recording is run again: each task wakes when the recording says.

Left alone, asyncio would wake tasks by virtual timers, which are never late as real ones are. So a
task that is ready waits at a gate, and a timer fires only when the next task to wake needs one.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from heapq import heappop
from typing import Any

from ..recordings.input_recorder import Followed
from ..scheduling.tasks import MOST_TURNS
from .loop import VirtualLoop

EARLY_SECONDS = 0.25
"""How long before its virtual deadline a real timer may have fired."""


class HeldLoop(VirtualLoop):
    """Until `let_go`, nothing runs on it unless it is asked for."""

    def __init__(self) -> None:
        super().__init__()
        self._ready: deque[asyncio.Handle] | None = deque()

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:
        if self._ready is None:
            return super().call_soon(callback, *args, context=context)
        self._ready.append(handle := asyncio.TimerHandle(0, callback, args, self, context))
        return handle

    def run_ready(self) -> None:
        """It ends even if a task that nobody follows spins on `sleep(0)`."""
        for _ in range(MOST_TURNS):
            if not self._ready:
                return
            for _ in range(len(self._ready)):
                if not (handle := self._ready.popleft()).cancelled():
                    handle._run()

    def fire_until(self, done: Callable[[], bool]) -> bool:
        """Fire the timers that are due, in order, but no more than it takes."""
        timers, last = self._timers, next(self._order)
        while not done():
            if not timers or timers[0][0] > self.now + EARLY_SECONDS or timers[0][1] > last + 10**4:
                return False
            if not (timer := heappop(timers)[2]).cancelled():
                timer._run()
                self.run_ready()
        return True

    def let_go(self) -> None:
        ready, self._ready, self._failure = self._ready or (), None, None
        for handle in ready:
            self.call_soon(lambda handle=handle: handle.cancelled() or handle._run())


class Gated(Followed):
    """A task that takes a step only when it is let."""

    may_step = False
    is_free = False
    _gate: asyncio.Future[None] | None = None
    _error: BaseException | None = None

    @property
    def is_ready(self) -> bool:
        return self._gate is not None and not self._gate.done()

    def open(self, *, for_good: bool = False) -> None:
        self.may_step, self.is_free = True, for_good
        if self._gate is not None and self.is_ready:
            self._gate.set_result(None)

    def send(self, value: Any) -> Any:
        if not self.may_step:
            self._gate = asyncio.get_running_loop().create_future()
            return next(self._gate.__await__())
        error, self._error, self.may_step = self._error, None, self.is_free
        return super().send(value) if error is None else super().throw(error)

    def throw(self, error: Any, *_: Any) -> Any:
        self._error, self.is_cancelled = error, isinstance(error, asyncio.CancelledError)
        return self.send(None)
