"""The world's time, as near as a client can tell."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from thinkwheel_protocol.wire.messages import JITTER_ALLOWANCE, Timing

MEMORY = 1.0
"""Seconds. The estimate rests on the last one or two spans of this length."""
SLEW = 0.1
"""How much faster or slower than real time the clock runs while it corrects itself."""
JUMP = 0.5
"""Seconds. An error larger than this is corrected at once."""


class ClockSync:
    """Estimates the beat, in seconds, from the messages that carry it. That is the world's time,
    but for pauses and changes of speed.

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

    def observe(self, time: float, *, is_exact: bool) -> None:
        """A frame with rows leaves as its tick ends. Anything else, up to a tick later."""
        local = self.local_time()
        offset = time - local
        if not is_exact:
            best = max(self._best, self._best_before)
            offset = min(max(best, offset), offset + self.tick_seconds)
        age = local - self._span_began
        if age > MEMORY:
            self._best_before = self._best if age < 2 * MEMORY else -inf
            self._best, self._span_began = offset, local
        elif offset > self._best:
            self._best = offset


class Gap(NamedTuple):
    """How far a time was from its new course. It closes evenly, so that nothing jumps."""

    size: float = 0
    closed_at: float = 0
    seconds: float = 1

    def at(self, local: float) -> float:
        return self.size * max(0, self.closed_at - local) / self.seconds


class WorldClock:
    """The world's time, as near as a client can tell."""

    delay: float | None = None
    """Real seconds that interpolation lags behind `now()`. None is one tick and 50 ms."""
    paused = False
    """Whether the world's time stands still."""
    time_scale = 1.0
    """World seconds for each real one, as the game has set it. It may be infinity."""

    def __init__(self, sync: ClockSync) -> None:
        self._sync = sync
        # World time is `start + speed * beat`, in seconds. At speed 1, a tick comes on each beat.
        self._speed, self._start = 1.0, 0.0
        self._tick = self._tick_before = 0  # of the last two frames
        self._now_gap = self._shown_gap = Gap()

    def now(self) -> float:
        """World time in seconds, behind the server's by the network's least delay."""
        return self._course() + self._now_gap.at(self._sync.local_time())

    def shown_time(self) -> float:
        """The moment of the past that interpolated values show."""
        return self._shown_course() + self._shown_gap.at(self._sync.local_time())

    def _follow(self, tick: int, timing: Timing | None, *, is_snapshot: bool) -> None:
        """Take a frame's time, once the ClockSync has."""
        if timing is None and not is_snapshot:
            self._tick = tick
            return
        timing, period = timing or Timing(tick, False, 1.0, 0.0), self._sync.tick_seconds
        now, shown = (0, 0) if is_snapshot else (self.now(), self.shown_time())
        before = self._speed, self._start
        self.paused, self.time_scale = timing.paused, timing.scale
        self._tick_before, self._tick = self._tick, tick
        fraction = timing.fraction or 0
        self._speed = 0 if timing.paused or timing.fraction is None else timing.scale
        self._start = (tick + fraction - self._speed * timing.beat) * period
        if is_snapshot:
            self._now_gap = self._shown_gap = Gap()
        elif self._speed != 1 or before != (1, self._start):
            local, ease = self._sync.local_time(), period + JITTER_ALLOWANCE
            self._now_gap = Gap(now - self._course(), local + ease, ease)
            if self._speed != 1:  # it shows this tick when it expects to have heard of the next
                beats = (1 - fraction) / self._speed if self._speed else 0
                ease = max(period, (timing.beat + beats) * period - self._shown_beat())
            self._shown_gap = Gap(shown - self._shown_course(), local + ease, ease)

    def _set_off_at(self, shown: float) -> float:
        """The tick at which the last frame's moves begin. If no time has passed, that frame's."""
        if self._speed == 1:
            return self._tick - 1
        return max(self._tick_before, min(shown, self._tick - 1))

    def _course(self) -> float:
        return self._start + self._speed * self._sync.now()

    def _shown_course(self) -> float:
        if self._speed == 1:
            return self._start + self._shown_beat()
        return self._tick * self._sync.tick_seconds

    def _shown_beat(self) -> float:
        """In seconds."""
        delay = self._sync.tick_seconds + JITTER_ALLOWANCE if self.delay is None else self.delay
        return self._sync.now() - delay


follow_frame = WorldClock._follow
"""For the session. It is no part of what a program sees of the clock."""
