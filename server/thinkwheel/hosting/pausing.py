"""Holding a world's time still, and letting it go on a tick at a time."""

from __future__ import annotations

import logging
from math import inf
from typing import TYPE_CHECKING

from ..scheduling.clock import Pace

if TYPE_CHECKING:
    from .runtime import Runtime

logger = logging.getLogger("thinkwheel")

REMINDER_SECONDS = 30
FRAME_SECONDS = 0.05


class HeldPace(Pace):
    """The ticks up to `last` are due at once, and the others never."""

    __slots__ = ("_since", "last")

    def __init__(self, last: int, now: float) -> None:
        self.last, self._since = last, now

    def deadline(self, tick: int) -> float:
        return self._since if tick <= self.last else inf

    def tick_at(self, now: float) -> int:
        return self.last

    def forgive(self, tick: int, now: float) -> int:
        return 0


class Pause:
    """Only time and thinks stop. Clients still join, call and get frames, so none times out.

    Make one, and step it, between ticks.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._clock = runtime, runtime.clock
        self._pace = HeldPace(runtime.world.tick, self._clock.now())
        self._reminded_at = -inf
        runtime.change_pace(self._pace)
        self._keep_in_touch()

    def step(self, ticks: int) -> None:
        self._pace = HeldPace(self._pace.last + ticks, self._clock.now())
        self._runtime.change_pace(self._pace)

    def end(self) -> None:
        """Time goes on from where it stands. It does not catch up."""
        self._alarm.cancel()
        runtime = self._runtime
        if runtime.is_running:
            logger.info("%s is running again", runtime)
            tick = runtime.current_tick()
            runtime.change_pace(Pace(runtime.world.tick_rate, tick, self._clock.now()))

    def _keep_in_touch(self) -> None:
        runtime = self._runtime
        self._alarm = self._clock.call_later(FRAME_SECONDS, self._keep_in_touch)
        if runtime.is_running and not runtime.mid_tick:
            if self._clock.now() - self._reminded_at >= REMINDER_SECONDS:
                self._reminded_at = self._clock.now()
                logger.warning("%s is paused by the inspector", runtime)
            runtime.publish_without_tick()
        runtime.settle()  # it may have been asked to close
