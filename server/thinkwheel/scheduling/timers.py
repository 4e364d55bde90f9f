"""Things that think, and the schedule that runs them in world time."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice
from math import ceil

from .wheel import Wheel

logger = logging.getLogger("thinkwheel")

IDLE = 0
RETIRED = -1

# A deadline rounds up, so float error must never push it past a whole tick. The error in
# `time * rate` grows with the time; sums such as 0.1 + 0.2 add a little that does not.
RELATIVE_SLACK = 1e-14
ABSOLUTE_SLACK = 1e-6

LARGEST_STRIDE = 128


class Timer:
    """One pending `think`. An entity is its own timer, so a sleeper costs one dict entry."""

    __slots__ = ("_due", "_schedule")
    _due: int  # a tick, IDLE or RETIRED
    _schedule: "Schedule"

    def think(self) -> None:
        """Runs once each time that a deadline set by `set_next_think` comes."""

    def set_next_think(self, time: float | None) -> None:
        """Think at this world time, instead of any time set before. 0 or None cancels."""
        if not time:
            self._cancel()
            return
        try:
            schedule = self._schedule
            tick = ceil(time * schedule.ticks_per_second - ABSOLUTE_SLACK)
        except AttributeError:
            raise RuntimeError(f"{self!r} cannot think before it is spawned") from None
        except (ValueError, OverflowError):
            raise ValueError(f"{self!r} cannot think at {time}") from None
        except TypeError:
            raise TypeError(f"{self!r} needs a world time in seconds, not {time!r}") from None
        if self._due:
            if self._due == RETIRED:
                raise RuntimeError(f"{self!r} cannot think: it has despawned")
            self._cancel()
        batch = schedule.batches.get(tick)
        if batch is None:
            self._due = schedule.add_late_or_first(self, tick)
        else:
            batch[self] = None
            self._due = tick

    def _cancel(self) -> None:
        if self._due > IDLE:
            if self._due > self._schedule.now:  # else it is in the batch being drained
                self._schedule.remove(self, self._due)
            self._due = IDLE

    def _retire(self) -> None:
        self._cancel()
        self._due = RETIRED


class Schedule(Wheel[Timer]):
    """A world's wheel, and the batch that is being drained."""

    __slots__ = ("_draining", "_left", "_wake", "ticks_per_second", "unsaved")

    def __init__(self, now: int, tick_rate: float, wake: Callable[[], object]) -> None:
        super().__init__(now)
        self.ticks_per_second = tick_rate * (1 - RELATIVE_SLACK)
        self.unsaved: set[Timer] | None = None  # kept only in a world that has a store
        self._wake = wake
        self._draining: Iterator[Timer] = iter(())
        self._left = 0

    def touch(self, timer: Timer) -> None:
        if self.unsaved is not None:
            self.unsaved.add(timer)
            self._wake()

    def add_late_or_first(self, timer: Timer, tick: int) -> int:
        """Schedule for a tick that has no batch. Returns the tick that the timer got."""
        self._wake()  # a sleeping world's `now` is stale, and its alarm may be too late
        tick = max(tick, self.now + 1)
        self.add(timer, tick)
        return tick

    def begin(self, tick: int) -> None:
        batch = self.advance(tick)
        self._draining, self._left = iter(batch), len(batch)

    def drain(self, clock: Callable[[], float], until: float) -> bool:
        """Run this tick's thinks, but stop once the clock reaches `until`. True if all have run."""
        tick, stride = self.now, 1
        while self._left > 0:
            for timer in islice(self._draining, stride):
                if timer._due == tick:  # an earlier think may have cancelled or moved it
                    timer._due = IDLE
                    try:
                        timer.think()
                    except Exception:
                        logger.exception("think of %r failed", timer)
            self._left -= stride
            if self._left > 0 and clock() >= until:
                return False
            # Slow thinks are noticed early; quick ones don't pay for a clock read each.
            stride = min(stride * 4, LARGEST_STRIDE)
        return True
