"""Coroutines that belong to an entity, and run only between ticks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Generator
from contextvars import ContextVar, copy_context
from typing import Any, Protocol

Finish = Callable[[Any, BaseException | None], None]
"""Receives a coroutine's result, or what it raised, in the same step that ended it."""

task_caller: ContextVar[Any] = ContextVar("task_caller", default=None)


class Gate(Protocol):
    mid_tick: bool

    def check_lease(self) -> None: ...
    def settle(self) -> None: ...


class Tasks:
    def __init__(self, loop: asyncio.AbstractEventLoop, gate: Gate) -> None:
        self._loop = loop
        self._gate = gate
        self._by_owner: dict[object, dict[asyncio.Task[Any], None]] = {}

    def start(
        self,
        owner: object,
        coroutine: Coroutine[Any, Any, Any],
        caller: object,
        finish: Finish,
        after_first_step: Callable[[], None] | None = None,
    ) -> asyncio.Task[Any]:
        context = copy_context()
        context.run(task_caller.set, caller)
        gated = BetweenTicks(coroutine, self._gate, finish, after_first_step)
        task = self._loop.create_task(gated, context=context)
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

    def _forget(self, owner: object, task: asyncio.Task[Any]) -> None:
        tasks = self._by_owner[owner]
        del tasks[task]
        if not tasks:
            del self._by_owner[owner]
        if not task.cancelled():
            task.exception()  # `finish` has dealt with it, so asyncio need not report it


class BetweenTicks(Coroutine[Any, Any, Any]):
    """Steps a coroutine, but never inside a tick that has yielded to the network."""

    def __init__(
        self,
        coroutine: Coroutine[Any, Any, Any],
        gate: Gate,
        finish: Finish,
        after_first_step: Callable[[], None] | None,
    ) -> None:
        self._coroutine = coroutine
        self._gate = gate
        self._finish = finish
        self._after_first_step = after_first_step
        self._to_throw: BaseException | None = None

    def send(self, value: Any) -> Any:
        self._gate.check_lease()
        if self._gate.mid_tick:
            return None  # a bare yield: the task asks again on the loop's next turn
        error, self._to_throw = self._to_throw, None
        try:
            return self._coroutine.send(value) if error is None else self._coroutine.throw(error)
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
            self._gate.settle()

    def throw(self, error: Any, *_: Any) -> Any:
        self._to_throw = error
        return self.send(None)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, Any]:
        raise TypeError("await the task, not its coroutine")
