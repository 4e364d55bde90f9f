"""Real time, and where a world's ticks fall in it."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextvars import Context
from math import ceil, floor, inf
from typing import Any, TypeVar

from msgspec import Struct

R = TypeVar("R")

EARLINESS = 0.001
"""Seconds. uvloop rounds its timers to the nearest millisecond, so they often fire early."""

PHASE_GRID = 0.0125
"""Seconds. Worlds start on this grid, so many small ones share a wake-up and a run of writes."""

MAX_CATCH_UP = 0.25
"""Seconds. A world that is later than this lets the rest go, and its time slows."""

FASTEST = 1e6
"""A `time_scale` above this runs as infinity does, or an idle world would run out of ticks."""


class Alarm(Struct):
    callback: Callable[[], object] | None

    def cancel(self) -> None:
        self.callback = None


class Clock:
    """The core's one window on the outside: the time, alarms, and a loop for tasks."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        now: Callable[[], float] = time.perf_counter,
        wall_time: Callable[[], float] = time.time,
        top_speed: float = inf,
    ) -> None:
        self.loop = loop
        self.now = now
        self.wall_time = wall_time
        """Unlike `now`, it means the same in another process, and it may jump."""
        self.top_speed = top_speed
        """What a `time_scale` of infinity means. Virtual time needs a number: work takes none."""
        self._context = Context()  # an alarm that a task sets must not inherit the task's caller
        self._shared: dict[int, list[Alarm]] = {}  # by the microsecond of their deadline

    def call_at(self, deadline: float, callback: Callable[[], object]) -> asyncio.Handle:
        return self.call_later(deadline - self.now(), callback)

    def create_task(self, work: Coroutine[Any, Any, R]) -> asyncio.Task[R]:
        return self.loop.create_task(work, context=Context())

    def call_later(self, delay: float, callback: Callable[[], object]) -> asyncio.Handle:
        return self.loop.call_later(delay, callback, context=self._context)

    def call_with_others(self, deadline: float, callback: Callable[[], object]) -> Alarm:
        """For a near deadline that many worlds may have. They share one timer of the loop's."""
        moment = floor(deadline * 1e6 + 0.5)
        if (alarms := self._shared.get(moment)) is None:
            alarms = self._shared[moment] = []
            self.call_at(deadline, lambda: self._ring(iter(self._shared.pop(moment))))
        alarms.append(alarm := Alarm(callback))
        return alarm

    def _ring(self, alarms: Iterator[Alarm]) -> None:
        try:
            for alarm in alarms:
                if (callback := alarm.callback) is not None:
                    callback()
        except BaseException:  # the loop reports it, and the other worlds go on
            self.call_later(0, lambda: self._ring(alarms))
            raise


class Cadence:
    """Tick n is due at `origin + n / rate`. No deadline is counted from "now", so none drifts."""

    __slots__ = ("_origin", "_rate")

    def __init__(self, rate: float, tick: int, now: float) -> None:
        self._rate = rate
        grid = min(PHASE_GRID, 1 / rate)
        self._origin = floor(now / grid + 1e-6) * grid - tick / rate

    def deadline(self, tick: int) -> float:
        return self._origin + tick / self._rate

    def moment_at(self, now: float) -> float:
        """In ticks, with the fraction."""
        return (now - self._origin) * self._rate

    def tick_at(self, now: float) -> int:
        return floor((now + EARLINESS - self._origin) * self._rate)

    def forgive(self, tick: int, now: float) -> int:
        """Give up the lateness past MAX_CATCH_UP, in whole ticks, and return how many."""
        excess = now - self.deadline(tick) - MAX_CATCH_UP
        if excess <= 0:
            return 0
        ticks = min(ceil(excess * self._rate), self.tick_at(now) - tick)
        self._origin += ticks / self._rate
        return ticks
