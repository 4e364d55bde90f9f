"""The world's time, as near as a client can tell."""

from collections.abc import Callable
from math import inf

JITTER_ALLOWANCE = 0.05
"""Seconds by which a frame may be late without movement stalling."""
MEMORY = 1.0
"""Seconds. The estimate rests on the last one or two spans of this length."""
SLEW = 0.1
"""How much faster or slower than real time the clock runs while it corrects itself."""
JUMP = 0.5
"""Seconds. An error larger than this is corrected at once."""


class ClockSync:
    """Estimates the world's time from the messages that carry it.

    Each message that carries a time gives an offset from the local clock. Delay only ever lowers
    it, so the highest recent offset is the best. Between messages the clock runs on by itself,
    since a world that sleeps sends nothing.
    """

    def __init__(self, local_time: Callable[[], float]) -> None:
        self.local_time = local_time
        self.tick_seconds = 0.0
        self._best = self._best_before = -inf
        self._span_began = -inf
        self._offset: float | None = None  # the one in use, which chases the best
        self._read_at = 0.0

    def now(self) -> float:
        local, best = self.local_time(), max(self._best, self._best_before)
        if self._offset is None or abs(best - self._offset) > JUMP:
            self._offset = best
        else:
            reach = SLEW * (local - self._read_at)
            self._offset += min(reach, max(-reach, best - self._offset))
        self._read_at = local
        return local + self._offset

    def restart(self, tick_rate: float) -> None:
        """A new connection may have another delay, or lead to a world that was stopped."""
        self.tick_seconds = 1 / tick_rate
        self._best = self._best_before = self._span_began = -inf

    def observe(self, world_time: float, *, is_exact: bool) -> None:
        """A frame with rows leaves as its tick ends. Anything else, up to a tick later."""
        local = self.local_time()
        offset = world_time - local
        if not is_exact:
            best = max(self._best, self._best_before)
            offset = min(max(best, offset), offset + self.tick_seconds)
        age = local - self._span_began
        if age > MEMORY:
            self._best_before = self._best if age < 2 * MEMORY else -inf
            self._best, self._span_began = offset, local
        elif offset > self._best:
            self._best = offset


class WorldClock:
    """The world's time, as near as a client can tell."""

    delay: float | None = None
    """Seconds that interpolation lags behind `now()`. None is one tick and 50 ms."""

    def __init__(self, sync: ClockSync) -> None:
        self._sync = sync

    def now(self) -> float:
        """World time in seconds, behind the server's by the network's least delay."""
        return self._sync.now()

    def shown_time(self) -> float:
        """The moment of the past that interpolated values show."""
        delay = self._sync.tick_seconds + JITTER_ALLOWANCE if self.delay is None else self.delay
        return self.now() - delay
