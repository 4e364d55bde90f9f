"""An event loop whose time jumps from one timer to the next."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import Context
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the stubs insist on the forty I/O methods that this loop does without
    _Loop = Any
else:
    _Loop = asyncio.AbstractEventLoop

SLACK = 1e-7
"""Seconds. A timer that misses the end of a run by float error alone is part of that run."""


class VirtualLoop(_Loop):  # type: ignore[misc]
    """Just enough of a loop for tasks, futures, sleeps and time-outs. It has no I/O."""

    def __init__(self) -> None:
        self.now = 0.0
        self._timers: list[tuple[float, int, asyncio.TimerHandle]] = []
        self._order = count()
        self._cancelled = 0
        self._failure: BaseException | None = None
        self._task_factory: Callable[..., asyncio.Task[Any]] | None = None

    def run(self, until: float, done: Callable[[], bool] = lambda: False) -> None:
        """Run what is due by `until`, or stop at the end of the instant in which `done` holds."""
        if self.is_running():
            raise RuntimeError("a Simulation cannot be advanced from inside itself")
        with self.running():
            while self._timers and self._timers[0][0] <= until + SLACK:
                if self._timers[0][0] > self.now + SLACK and done():
                    return
                when, _, timer = heappop(self._timers)
                if not timer.cancelled():
                    self.now = max(self.now, when)
                    timer._run()
                if self._failure is not None:
                    failure, self._failure = self._failure, None
                    raise failure
            if not done():
                self.now = max(self.now, until)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A test may itself be async. A thread has one loop and one task, so its own step aside."""
        outer = asyncio._get_running_loop()
        task = outer and asyncio.current_task(outer)
        if task:
            asyncio._leave_task(task.get_loop(), task)
        asyncio._set_running_loop(self)
        try:
            yield
        finally:
            asyncio._set_running_loop(outer)
            if task:
                asyncio._enter_task(task.get_loop(), task)

    def time(self) -> float:
        return self.now

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        heappush(self._timers, (max(when, self.now), next(self._order), timer))
        return timer

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:
        return self.call_at(self.now + delay, callback, *args, context=context)

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:
        return self.call_at(self.now, callback, *args, context=context)

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(
        self,
        coro: Coroutine[Any, Any, Any],
        *,
        name: str | None = None,
        context: Context | None = None,
    ) -> asyncio.Task[Any]:
        if self._task_factory is not None:
            return self._task_factory(self, coro, name=name, context=context)
        return asyncio.Task(coro, loop=self, name=name, context=context)

    def get_task_factory(self) -> Any:
        return self._task_factory

    def set_task_factory(self, factory: Any) -> None:
        self._task_factory = factory

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:
        """A thread's work takes no virtual time."""

        async def work() -> Any:
            return func(*args)

        return asyncio.Task(work(), loop=self)

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if "handle" in context:  # a callback raised; the rest is garbage of a finished simulation
            self._failure = context.get("exception")

    def get_debug(self) -> bool:
        return False

    def is_closed(self) -> bool:
        return False

    def is_running(self) -> bool:
        return asyncio._get_running_loop() is self

    def _timer_handle_cancelled(self, timer: asyncio.TimerHandle) -> None:
        self._cancelled += 1
        if self._cancelled > 64 + len(self._timers):
            self._timers[:] = [
                e for e in self._timers if not e[2].cancelled() and e[2] is not timer
            ]
            heapify(self._timers)
            self._cancelled = 0
