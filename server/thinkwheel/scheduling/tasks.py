"""Coroutines that belong to an entity, and run only between ticks."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Generator
from functools import partial
from typing import Any

from .inputs import TASK, Input, Inputs
from .ticker import TICKING, Ticker

logger = logging.getLogger("thinkwheel")

Finish = Callable[[Any, BaseException | None], None]
"""Receives a coroutine's result, or what it raised, in the same step that ended it."""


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

    def start(
        self,
        owner: object,
        coroutine: Coroutine[Any, Any, Any],
        caller: object,
        finish: Finish | None = None,
        *,
        rpc: str = "",
        after_first_step: Callable[[], None] | None = None,
    ) -> asyncio.Task[Any]:
        finish = finish or partial(self._log_failure, owner)
        input = Input(caller, TASK, owner, rpc)
        task = self._loop.create_task(Steps(self, input, coroutine, finish, after_first_step))
        self._by_owner.setdefault(owner, {})[task] = None
        task.add_done_callback(lambda _: self._forget(owner, task))
        return task

    def cancel(self, owner: object) -> None:
        for task in self._by_owner.get(owner, ()):
            task.cancel()

    def cancel_all(self) -> None:
        for task in self.running():
            task.cancel()

    def running(self) -> list[asyncio.Task[Any]]:
        return [task for tasks in self._by_owner.values() for task in tasks]

    def _log_failure(self, owner: object, _: object, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self._errors["task"] += 1
            logger.error("task of %r failed", owner, exc_info=error)

    def _forget(self, owner: object, task: asyncio.Task[Any]) -> None:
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
        self._tasks, self._input, self._coroutine = tasks, input, coroutine
        self._finish, self._after_first_step = finish, after_first_step
        self._to_throw: BaseException | None = None

    def send(self, value: Any) -> Any:
        tasks = self._tasks
        tasks._before()
        if tasks._ticker.state is TICKING:
            return None  # a bare yield: the task asks again on the loop's next turn
        error, self._to_throw = self._to_throw, None
        resume = self._coroutine.send if error is None else self._coroutine.throw
        try:
            return tasks._inputs.run(self._input, resume, value if error is None else error)
        except StopIteration as stop:
            self._finish(stop.value, None)
            raise
        except (Exception, asyncio.CancelledError) as raised:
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
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, Any]:
        raise TypeError("await the task, not its coroutine")
