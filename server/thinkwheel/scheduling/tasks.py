"""Coroutines that belong to an entity, and run only between ticks."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Generator, Iterator
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any

from .inputs import TASK, Input, Inputs, Kind
from .ticker import BETWEEN, LATE, TICKING, State, Ticker
from .timers import OwnedTimer, cancel

logger = logging.getLogger("thinkwheel")

QUIET_TURNS = 8
"""Of the loop. `gather`, `wait_for` and their like each take one or two to pass a result on."""
MOST_TURNS = 200
"""A tick waits no longer than this for tasks that keep waking each other."""

Finish = Callable[[Any, BaseException | None], None]
"""Receives a coroutine's result, or what it raised, in the same step that ended it."""


class Waking(asyncio.Future[None]):
    """It tells of its end at once. A done callback would come after the next tick had run."""

    on_end: Callable[[], None]

    def cancel(self, msg: Any = None) -> bool:
        self.on_end()
        return super().cancel(msg)


class Sleep(OwnedTimer):
    __slots__ = ("future",)
    future: Waking

    def think(self) -> None:
        self.future.on_end()
        if not self.future.done():
            self.future.set_result(None)

    def runs(self) -> tuple[Any, str]:
        return self.owner, "<sleep>"


class Tasks:
    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        ticker: Ticker,
        inputs: Inputs,
        errors: Counter[str],
        *,
        before: Callable[[], object],
        after: Callable[[], object],
    ) -> None:
        """`before` and `after` run around each step of a task."""
        self._loop, self._ticker, self._inputs, self._errors = loop, ticker, inputs, errors
        self._before, self._after = before, after
        self._by_owner: dict[object, dict[asyncio.Task[Any], None]] = {}
        self.keep_time = False
        """Whether each tick waits for the tasks that it wakes, as it does once time is in use."""
        self.must_settle = False
        """Whether the next does, at least."""
        self.is_overtaken = False
        """A think has started a task, and the next tick would not give it time to get going."""
        self._sleeps: dict[asyncio.Future[None], None] = {}
        self._not_sleeping: set[Steps] = set()  # those that wait for anything but `sleep`
        self._was_active = self._has_ended = False

    def start(
        self,
        owner: object,
        coroutine: Coroutine[Any, Any, Any],
        caller: object,
        finish: Finish | None = None,
        *,
        rpc: str = "",
        kind: Kind = TASK,
        after_first_step: Callable[[], None] | None = None,
    ) -> asyncio.Task[Any]:
        finish = finish or partial(self._log_failure, owner, caller)
        input = Input(caller, kind, owner, rpc)
        if self._ticker.state is TICKING and after_first_step is None:
            self._ticker.stay_awake()  # or time could slip before the task's first step
            after_first_step = self._settle_if_late
        steps = Steps(self, input, coroutine, finish, after_first_step)
        witness = self._inputs.witness
        task = self._loop.create_task(steps if witness is None else witness.follow(steps, input))
        self._not_sleeping.add(steps)
        self._by_owner.setdefault(owner, {})[task] = None
        task.add_done_callback(lambda _: self._forget(owner, task, steps))
        return task

    def adopt(self, input: Input, coroutine: Coroutine[Any, Any, Any]) -> Steps:
        """Make inputs of the steps of a task that asyncio runs for one of ours, as in `gather`."""
        steps = Steps(self, input, coroutine, lambda *_: self._not_sleeping.discard(steps), None)
        return steps

    async def sleep(self, world: Any, seconds: float) -> None:
        if not isinstance(seconds, Real):
            raise TypeError(f"sleep() takes a number of seconds, not {seconds!r}")
        if not isfinite(seconds):
            raise ValueError(f"cannot sleep for {seconds} seconds")
        if self._has_ended:
            raise RuntimeError(f"{world!r} has stopped, so no time will pass in it")
        self.keep_time = self.must_settle = self._was_active = True
        sleep = Sleep(world)
        sleep.future = Waking(loop=self._loop)
        sleep.future.on_end = self._note_activity
        sleep.set_next_think(world.time + max(0, seconds))
        self._sleeps[sleep.future] = None
        try:
            await sleep.future
        finally:
            self._was_active = True
            del self._sleeps[sleep.future]
            cancel(sleep)

    def settle(self) -> Iterator[State]:
        """After a tick's thinks: let tasks run until all are waiting again, however late it is.

        asyncio does not say when that is, so we wait for some turns in which none has run.
        """
        self.must_settle, self.is_overtaken = self.keep_time, False
        quiet = 0 if self._was_active or self._not_sleeping else QUIET_TURNS
        for _ in range(MOST_TURNS):
            if quiet == QUIET_TURNS:
                return
            self._was_active = False
            yield BETWEEN
            quiet = 0 if self._was_active else quiet + 1

    def cancel(self, owner: object) -> None:
        for task in self._by_owner.get(owner, ()):
            task.cancel()

    def cancel_all(self) -> None:
        """With the sleeps of code outside the world, which would never end."""
        self._has_ended = True
        for waiting in (*self.running(), *self._sleeps):
            waiting.cancel()

    def running(self) -> list[asyncio.Task[Any]]:
        return [task for tasks in self._by_owner.values() for task in tasks]

    def _settle_if_late(self) -> None:
        """A think's task may be some turns away from the world's first sleep."""
        if self._ticker.state is LATE:
            self.must_settle = self.is_overtaken = True

    def _note_activity(self) -> None:
        self._was_active = True

    def _note_wait(self, steps: Steps, awaited: Any) -> None:
        """Calls may keep coming, and `asyncio.sleep(0)`, which awaits None, may go on for ever."""
        self._was_active |= awaited is not None and not steps._input.name
        if awaited in self._sleeps:
            self._not_sleeping.discard(steps)
        else:
            self._not_sleeping.add(steps)

    def _log_failure(
        self, owner: object, caller: object, _: object, error: BaseException | None
    ) -> None:
        if isinstance(error, Exception):
            self._errors["task"] += 1
            if caller is None:
                logger.error("task of %r failed", owner, exc_info=error)
            else:
                logger.error("task of %r failed for %r", owner, caller, exc_info=error)

    def _forget(self, owner: object, task: asyncio.Task[Any], steps: Steps) -> None:
        self._not_sleeping.discard(steps)
        tasks = self._by_owner[owner]
        del tasks[task]
        if not tasks:
            del self._by_owner[owner]
        if not task.cancelled():
            task.exception()  # `finish` has dealt with it, so asyncio need not report it


class Steps(Coroutine[Any, Any, Any]):
    """Makes each step of a coroutine an input, and never runs one in a tick that has yielded."""

    def __init__(
        self,
        tasks: Tasks,
        input: Input,
        coroutine: Coroutine[Any, Any, Any],
        finish: Finish,
        after_first_step: Callable[[], None] | None,
    ) -> None:
        self._tasks, self._input, self.coroutine = tasks, input, coroutine
        self._finish, self._after_first_step = finish, after_first_step
        self._to_throw: BaseException | None = None

    def send(self, value: Any) -> Any:
        tasks = self._tasks
        tasks._before()
        if tasks._ticker.state is TICKING:
            return None  # a bare yield: the task asks again on the loop's next turn
        error, self._to_throw = self._to_throw, None
        resume = self.coroutine.send if error is None else self.coroutine.throw
        try:
            awaited = tasks._inputs.run(self._input, resume, value if error is None else error)
            if tasks.keep_time:
                tasks._note_wait(self, awaited)
            return awaited
        except StopIteration as stop:
            tasks._was_active |= not self._input.name
            self._finish(stop.value, None)
            raise
        except (Exception, asyncio.CancelledError) as raised:
            tasks._was_active |= not self._input.name
            self._finish(None, raised)
            raise
        finally:
            notify, self._after_first_step = self._after_first_step, None
            if notify is not None:
                notify()
            tasks._after()

    def throw(self, error: Any, *_: Any) -> Any:
        self._to_throw = error
        return self.send(None)

    def close(self) -> None:
        self.coroutine.close()

    def __await__(self) -> Generator[Any, None, Any]:
        raise TypeError("await the task, not its coroutine")
