"""Holding a world's time still, and letting it go on a tick at a time."""

from __future__ import annotations

import logging
from math import inf

from ..hosting.runtime import Runtime
from ..scheduling.inputs import Input, Kind
from ..scheduling.ticker import TICKING

logger = logging.getLogger("thinkwheel")

REMINDER_SECONDS = 30
FRAME_SECONDS = 0.05


class Pause:
    """Only time and thinks stop. Clients still join, call and get frames, so none times out.

    Make one, and step it, between ticks.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._clock = runtime, runtime.ticker.clock
        self._reminded_at = -inf
        runtime.ticker.hold()
        self._note("pause")
        self._keep_in_touch()

    def step(self, ticks: int) -> None:
        self._runtime.ticker.hold(after_ticks=ticks)
        self._note("step", ticks=ticks)

    def abandon(self) -> None:
        """Time stays still: the world is about to be put away."""
        self._alarm.cancel()

    def end(self) -> None:
        self._alarm.cancel()
        if self._runtime.is_running:
            logger.info("%s is running again", self._runtime)
            self._runtime.ticker.start()
            self._note("resume")

    def _note(self, name: str, **arguments: int) -> None:
        if (witness := self._runtime.inputs.witness) is not None:
            witness.note(Input(None, Kind.HOLD, None, name, arguments))

    def _keep_in_touch(self) -> None:
        runtime = self._runtime
        self._alarm = self._clock.call_later(FRAME_SECONDS, self._keep_in_touch)
        if runtime.is_running and runtime.ticker.state is not TICKING:
            if self._clock.now() - self._reminded_at >= REMINDER_SECONDS:
                self._reminded_at = self._clock.now()
                logger.warning("%s is paused by the inspector", runtime)
            runtime.calls.run_all_latest()
            runtime.publish()
        runtime.flush()  # it may have been asked to close
