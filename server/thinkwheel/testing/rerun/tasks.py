"""Async game code while a recording is run again: each task wakes when the recording says.

Left alone, asyncio would wake tasks by virtual timers, which are never late as real ones are. So a
task that is ready waits at a gate, and a timer fires only when the next task to wake needs one.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from ...recordings.input_recorder import Followed, cancels_of
from ...recordings.inputs import Details
from ...scheduling.tasks import MOST_TURNS
from ..loop import VirtualLoop

EARLY_SECONDS = 0.25
"""A real timer may fire before its virtual deadline, as when a loop's own clock was stale."""
MOST_TIMERS = 10_000
"""That are set while others fire, for one waking. A callback may keep setting itself."""


class HeldLoop(VirtualLoop):
    """Until `let_go`, nothing runs on it unless it is asked for."""

    def __init__(self) -> None:
        super().__init__()
        self._is_held = True
        self._ready: deque[asyncio.Handle] = deque()
        self._queue = self._ready  # where `call_soon` puts a callback
        self._unheard: deque[deque[asyncio.Handle]] = deque()  # those of each task that has ended
        # By the coroutine that set them, and then by id, since timers compare by their contents.
        self._timers_of = defaultdict[object, dict[int, asyncio.TimerHandle]](dict)
        self._setters: dict[int, object] = {}

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:
        if not self._is_held:
            return super().call_soon(callback, *args, context=context)
        self._queue.append(handle := asyncio.TimerHandle(0, callback, args, self, context))
        return handle

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:
        if not self._is_held:
            return super().call_at(when, callback, *args, context=context)
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        task = asyncio.current_task()
        setter = self._setters[id(timer)] = task and task.get_coro()
        self._timers_of[setter][id(timer)] = timer
        return timer

    def hold_what_follows(self) -> None:
        """The rest of this callback ends a task. What that queues waits for `hear`."""
        if self._is_held:
            self._queue = deque()
            self._unheard.append(self._queue)

    def hear(self) -> None:
        if self._unheard:
            self._ready += self._unheard.popleft()
        self.run_ready()

    def run_ready(self) -> None:
        """It ends even if a task that nobody follows spins on `sleep(0)`."""
        for _ in range(MOST_TURNS):
            if not self._ready:
                return
            for _ in range(len(self._ready)):
                if not (handle := self._ready.popleft()).cancelled():
                    handle._run()
                    self._queue = self._ready

    def fire_until(self, done: Callable[[], bool], set_by: Iterable[object] | None) -> bool:
        """Fire timers that are due, in order, and no more than it takes. None is for anyone's."""
        for _ in range(MOST_TIMERS):
            if done():
                return True
            timer = min(self._held_timers(set_by), key=asyncio.TimerHandle.when, default=None)
            if timer is None or timer.when() > self.now + EARLY_SECONDS:
                break
            self._timer_handle_cancelled(timer)
            timer._run()
            self.run_ready()
        return done()

    def stop_holding_ends(self) -> None:
        while self._unheard:
            self.hear()

    def let_go(self) -> None:
        self._is_held, self._failure = False, None
        for handle in chain(self._ready, *self._unheard):
            self.call_soon(lambda handle=handle: handle.cancelled() or handle._run())
        for timer in self._held_timers(None):
            self.call_at(timer.when(), lambda timer=timer: timer.cancelled() or timer._run())

    def _timer_handle_cancelled(self, timer: asyncio.TimerHandle) -> None:
        if not self._is_held:
            super()._timer_handle_cancelled(timer)
        elif id(timer) in self._setters:
            setter = self._setters.pop(id(timer))
            del self._timers_of[setter][id(timer)]
            if not self._timers_of[setter]:
                del self._timers_of[setter]

    def _held_timers(self, set_by: Iterable[object] | None) -> Iterator[asyncio.TimerHandle]:
        for setter in self._timers_of if set_by is None else set_by:
            yield from self._timers_of.get(setter, {}).values()


class Gated(Followed):
    """A task that takes a step only when it is let."""

    may_step = False
    is_free = False
    line: list[Gated]
    """Itself, and the tasks that led to it and were running then. Their time-outs may cancel it."""
    _gate: asyncio.Future[None] | None = None
    _task: asyncio.Task[Any] | None = None
    _error: BaseException | None = None

    @property
    def is_ready(self) -> bool:
        return self._gate is not None and not self._gate.done()

    def has_had(self, details: Details) -> bool:
        """Whether it has been cancelled as often as when it was recorded."""
        return (
            self.is_cancelled >= details.is_cancelled and cancels_of(self._task) >= details.cancels
        )

    def cancel_again(self, details: Details) -> None:
        """Of several time-outs that fell together, a later one may now miss a task that the first
        has cancelled, since what lay between them has ended meanwhile."""
        for _ in range(min(details.cancels - cancels_of(self._task), len(self.line))):
            if self._task is not None and self._task.cancelling():
                self._task.cancel()

    def open(self, *, for_good: bool = False) -> None:
        self.may_step, self.is_free = True, for_good
        if self._gate is not None and self.is_ready:
            self._gate.set_result(None)

    def send(self, value: Any) -> Any:
        if not self.may_step:
            self._task = asyncio.current_task()
            self._gate = asyncio.get_running_loop().create_future()
            return next(self._gate.__await__())
        error, self._error, self.may_step = self._error, None, self.is_free
        return super().send(value) if error is None else super().throw(error)

    def throw(self, error: Any, *_: Any) -> Any:
        self._error, self.is_cancelled = error, isinstance(error, asyncio.CancelledError)
        return self.send(None)
