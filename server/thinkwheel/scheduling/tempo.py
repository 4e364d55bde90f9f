"""World time that is paused, stepped, or faster or slower than real time.

*Beats* come `tick_rate` times a real second. Until a world first touches its time, each is a tick.
From then on the ticker wakes for beats, and a Tempo says what one holds: the time-outs that are
due, as many ticks as the speed has earned, and a frame.
"""

import logging
from collections.abc import Callable, Iterator
from math import ceil, floor, inf
from numbers import Integral, Rational, Real
from sys import float_info

from thinkwheel_protocol.wire.messages import Timing

from .clock import FASTEST, MAX_CATCH_UP
from .inputs import Input, Inputs, Kind
from .ticker import BETWEEN, State, Ticker
from .timers import ABSOLUTE_SLACK, LAST_TICK, OwnedTimer, Timer

logger = logging.getLogger("thinkwheel")

SLOWEST = 0.01
MOST_TICKS = 10**12
"""For one `run_ticks`. Idle ticks cost nothing, so `sys.maxsize` would leap to the end of time."""
TURN_SECONDS = 0.002
"""Ticks run back to back for this long, and then the network and other worlds get a turn."""


def checked_scale(scale: float) -> float:
    if isinstance(scale, bool) or not isinstance(scale, Real):
        raise TypeError(f"time_scale is a number of world seconds for each real one, not {scale!r}")
    if not scale >= SLOWEST:
        advice = "; to stop time, set `paused`" * (scale == 0)
        raise ValueError(f"time_scale is from {SLOWEST} up to math.inf, not {scale}{advice}")
    # Only a whole number or a fraction can be too big for a float.
    return inf if isinstance(scale, Rational) and scale > float_info.max else float(scale)


def checked_count(count: int) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"run_ticks() takes a whole number of ticks, not {count!r}")
    if count < 0:
        raise ValueError(f"run_ticks() cannot go back in time, as {count} ticks would")
    if count > MOST_TICKS:
        advice = "to run with no end, go on at a time_scale of math.inf"
        raise ValueError(f"run_ticks() takes at most {MOST_TICKS:,} ticks, not {count}; {advice}")
    return int(count)


class Tempo:
    def __init__(
        self,
        title: str,
        ticker: Ticker,
        inputs: Inputs,
        rate: float,
        *,
        think: Callable[[int], Iterator[State]],
        is_stepping: Callable[[], bool],
    ) -> None:
        """`think` runs one tick. While `is_stepping`, each has work though no think is due."""
        self.paused, self.scale = False, 1.0
        self.runs_until = 0
        """While it is paused, the last tick that `run_ticks` has asked for."""
        self.played: set[object] = set()
        """The sounds in the frame that is being gathered."""
        self._title, self._ticker, self._inputs, self._rate = title, ticker, inputs, rate
        self._think, self._is_stepping = think, is_stepping
        self._schedule, self._beats = ticker.schedule, ticker.schedule.split()
        self._beats.meter = self._as_inputs
        self._speed = 1.0  # ticks for each beat
        self._owed = 0.0  # ticks that have been earned and have not run, with the fraction
        self._has_warned = False
        self._told: object = None

    @property
    def is_normal(self) -> bool:
        return self._speed == 1

    @property
    def timing(self) -> Timing:
        paused = self.paused or self._ticker.is_held
        is_flat_out = self._owed >= 1 or (self.scale > FASTEST and not paused)
        return Timing(self._beats.now, paused, self.scale, None if is_flat_out else self._owed)

    def change(self, paused: bool, scale: float) -> None:
        """It holds from the next tick on, even in the middle of a beat."""
        self._ticker.wake()
        top_speed = self._ticker.clock.top_speed
        speed = 0.0 if paused else scale if scale <= FASTEST else top_speed
        if not (0 < speed < inf and 0 < self._speed < inf):
            self._owed = 0.0
        elif self._owed >= 1:  # that is what is left of this beat
            self._owed *= speed / self._speed
        if speed == 1:
            self._owed = floor(self._owed)
        if not paused:
            self.runs_until = 0
        self.paused, self.scale, self._speed = paused, scale, speed
        if (witness := self._inputs.witness) is not None:
            witness.note(Input(None, Kind.TEMPO, arguments={"paused": paused, "time_scale": scale}))

    def restore(self, paused: bool, scale: float, runs_until: int, fraction: float) -> None:
        self.change(paused, scale)
        self.runs_until, self._owed = paused * runs_until, fraction

    def run_ticks(self, count: int) -> None:
        self.runs_until = min(LAST_TICK, max(self.runs_until, self._schedule.now) + count)
        self._ticker.run_early()

    def take_news(self) -> bool:
        """Whether clients need a frame, since they could not tell the time without one."""
        self.played.clear()
        is_even = self.is_normal and self._owed < 1 and not self._ticker.is_held
        tick = self._schedule.now - is_even * self._beats.now
        told, self._told = self._told, (tick, is_even, self.timing.paused, self.scale)
        return told != self._told

    def run(self, planned: int) -> Iterator[State]:
        """One beat, but for its frame. It takes in those that a long tick has made it miss."""
        ticker, beats, now = self._ticker, self._beats, self._ticker.clock.now
        beat = max(planned, beats.now, ticker.cadence.tick_at(now()))
        self._owed += self._earned_by(beat)
        self._forgive()
        while beats.now < beat:
            beats.begin(min(beat, beats.next_deadline() or beat))
            beats.drain(now, inf)

        # What these ticks ask for waits for the next beat, so that a beat ends in virtual time too.
        asked, ends_at = self.runs_until, ticker.cadence.deadline(beat + 1)
        turn_ends, has_time = now() + TURN_SECONDS, True
        while not ticker.is_held:
            tick, last = self._next_tick(), self._last_allowed(asked)
            if tick is None or tick > last:
                self._skip_to(0 if self._speed == inf else last)
                return
            if not has_time:
                return
            self._spend(tick)
            yield from self._think(tick)
            if now() >= turn_ends:
                yield BETWEEN
                turn_ends = now() + TURN_SECONDS
            has_time = now() < ends_at

    def next_beat(self) -> int | None:
        """The first that has anything to do."""
        now, tick = self._beats.now, self._next_tick()
        if self.runs_until > self._schedule.now or (tick and self._speed == inf):
            return now + 1
        timeout = self._beats.next_deadline()
        if not tick or self.paused:
            return timeout
        ticks = tick - self._schedule.now - self._owed - ABSOLUTE_SLACK
        beat = now + max(1, ceil(ticks / self._speed))
        return min(beat, timeout or beat)

    def tick_at(self, beat: int) -> int:
        """Where a world that has slept until this beat has got to."""
        tick = self._schedule.now + floor(self._owed + self._earned_by(beat) + ABSOLUTE_SLACK)
        return min(tick, (self._next_tick() or LAST_TICK + 1) - 1)

    def fraction_at(self, beat: int) -> float:
        """How far it has got past its current tick. Whole ticks that it owes are not saved."""
        passed = self._ticker.current_tick() - self._schedule.now
        fraction = self._owed + self._earned_by(beat) - passed
        return fraction if 0 < fraction < 1 else 0.0

    def sleep_until(self, beat: int) -> None:
        """It must be before `next_beat`."""
        tick = self.tick_at(beat)
        self._owed += self._earned_by(beat)
        self._beats.advance(beat)
        self._skip_to(tick)

    def _earned_by(self, beat: int) -> float:
        return (beat - self._beats.now) * self._speed if self._speed < inf else 0

    def _next_tick(self) -> int | None:
        """The first that has anything to do."""
        tick = self._schedule.now + 1 if self._is_stepping() else self._schedule.next_deadline()
        return tick if tick and tick < LAST_TICK else None

    def _last_allowed(self, asked: int) -> int:
        if self.paused:
            return min(asked, self.runs_until)
        if self._speed == inf:
            return LAST_TICK
        return self._schedule.now + floor(self._owed + ABSOLUTE_SLACK)

    def _spend(self, tick: int) -> None:
        self._owed = max(0.0, self._owed - (tick - self._schedule.now))

    def _skip_to(self, tick: int) -> None:
        """Over ticks that have nothing to do."""
        tick = min(tick, (self._schedule.next_deadline() or LAST_TICK) - 1, LAST_TICK - 1)
        if tick > self._schedule.now:
            self._spend(tick)
            self._ticker.skip_to(tick)

    def _forgive(self) -> None:
        """Give up the lateness past MAX_CATCH_UP, in whole ticks."""
        most = (1 + MAX_CATCH_UP * self._rate) * self._speed
        if self._owed >= most + 1:
            self._owed -= (lost := floor(self._owed - most))
            if self._speed <= 1:
                self._ticker.on_slow(lost / self._rate)
            elif not self._has_warned:  # to ask for more than there is, is no fault
                self._has_warned = True
                logger.warning(
                    "%s cannot keep up with a time_scale of %g, and runs as fast as it can",
                    *(self._title, self.scale),
                )

    def _as_inputs(self, timeouts: list[Timer], _: int) -> Iterator[Timer]:
        """They no longer fall on a tick that game code could tell beforehand."""
        for timeout in timeouts:
            if isinstance(timeout, OwnedTimer) and timeout.is_set:
                input = Input(None, Kind.TIMEOUT, timeout.owner, arguments=timeout)
                outer = self._inputs.enter(input)
                yield timeout
                self._inputs.leave(input, outer)
                if self._inputs.witness is not None:
                    self._inputs.witness.end()
