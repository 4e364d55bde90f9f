"""Things that think, and the schedule that runs them in world time."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import Any

from ..speedups import ahead, shared_with_c, with_shortcut
from .faults import Stuck, game_faults
from .turns import Work, batches, emptying
from .wheel import Wheel

logger = logging.getLogger("thinkwheel")

IDLE = 0
RETIRED = -1
LAST_TICK = 2**52
"""It is thousands of years away at any tick rate. A later deadline is saved as this one."""

# A deadline rounds up, so float error must never push it past a whole tick. The error in
# `time * rate` grows with the time; sums such as 0.1 + 0.2 add a little that does not.
RELATIVE_SLACK = 1e-14
ABSOLUTE_SLACK = 1e-6

LARGEST_STRIDE = 128
RECENT_TIMES = 256


@shared_with_c
class Timer:
    """One pending `think`. An entity is its own timer, so a sleeper costs one list entry."""

    __slots__ = ("_due", "_order", "_schedule")
    _due: int  # model/slots.py explains these
    _order: int
    _schedule: "Schedule"

    def think(self) -> None:
        """Runs once each time that a deadline set by `set_next_think` comes."""

    @with_shortcut
    def set_next_think(self, time: float | None) -> None:
        """Think at this world time, instead of any time set before. 0 or None cancels."""
        try:
            schedule = self._schedule
            if time != schedule.last_time:  # a third of the cost of hashing a float
                schedule.last_known, schedule.last_time = schedule.recent.get(time), time
            known = schedule.last_known
        except (AttributeError, TypeError):
            known = None
        if known is None or self._due:
            self._reschedule(time)
        else:
            self._due, batch = known
            batch.append(self)
            if schedule.rescheduled is not None:
                schedule.number(self)

    def _reschedule(self, time: float | None) -> None:
        if not time:
            cancel(self)
            return
        if self._due == RETIRED:
            raise RuntimeError(f"{self!r} cannot think: it has despawned")
        try:
            tick = ceil(time * self._schedule.ticks_per_second - ABSOLUTE_SLACK)
        except AttributeError:
            raise RuntimeError(f"{self!r} cannot think before it is spawned") from None
        except (ValueError, OverflowError):
            raise ValueError(f"{self!r} cannot think at {time}") from None
        except TypeError:
            raise TypeError(f"{self!r} needs a world time in seconds, not {time!r}") from None
        cancel(self)
        self._due = self._schedule.place(self, tick, time)


class OwnedTimer(Timer):
    """A deadline besides an entity's own. A save holds it in that entity's record."""

    __slots__ = ("owner",)

    def __init__(self, owner: Any) -> None:
        self._due, self._schedule, self.owner = IDLE, owner._schedule, owner

    @property
    def is_set(self) -> bool:
        return self._due > IDLE

    def runs(self) -> tuple[Any, str]:
        """The entity that its think is spent on, and the name of the function."""
        return self.owner, "<time-out>"

    def has_stopped(self) -> bool:
        """Asked when its think has raised: whether the game would miss its next run."""
        return False

    def retry(self, time: float) -> None:
        self.set_next_think(time)


class Timeout(OwnedTimer):
    """A deadline in real time. It ignores pause and speed, and waits while its world is down."""

    __slots__ = ()

    def expire(self) -> None:
        """Its time is up."""

    def think(self) -> None:
        self._schedule.timeouts.pop(self, None)
        self.expire()

    def start(self, seconds: float) -> None:
        """Instead of any time set before."""
        wheel = self.owner._schedule.steady
        wheel._wake()
        self.start_at(wheel.now + ceil(seconds * wheel.ticks_per_second - ABSOLUTE_SLACK))

    def start_at(self, beat: int) -> None:
        self.stop()
        wheel = self._schedule = self.owner._schedule.steady
        wheel.timeouts[self] = None
        self._due = wheel.place(self, beat, beat / wheel.ticks_per_second)

    def stop(self) -> None:
        self._schedule.timeouts.pop(self, None)
        cancel(self)


def cancel(timer: Timer) -> None:
    if timer._due > IDLE:
        timer._schedule.withdraw(timer, timer._due)
        timer._due = IDLE


def retire(timer: Timer) -> None:
    """Cancel it for good."""
    cancel(timer)
    timer._due = RETIRED


@shared_with_c
class Schedule(Wheel[Timer]):
    """A world's wheel, and the batch that is being drained."""

    __slots__ = (
        "_drained",
        "_draining",
        "_errors",
        "_placed",
        "_wake",
        "last_known",
        "last_time",
        "meter",
        "recent",
        "rescheduled",
        "steady",
        "stopped",
        "ticks_per_second",
        "time",
        "timeouts",
    )

    def __init__(
        self, now: int, tick_rate: float, wake: Callable[[], object], errors: Counter[str]
    ) -> None:
        super().__init__(now)
        self.ticks_per_second = tick_rate * (1 - RELATIVE_SLACK)
        self.time = 0.0  # the ticker's, one step nearer for `world.time`; 0 while it may be stale
        # Most thinks of a tick ask for one of a few times. This has their ticks and batches.
        self.recent: dict[float | None, tuple[int, list[Timer]]] = {}
        self.last_time: float | None = None  # the latest look into `recent`, and what it found
        self.last_known: tuple[int, list[Timer]] | None = None
        self.rescheduled: set[Timer] | None = None  # kept only once `track` is called
        # The timers whose thinks raised, each with its `_order` then. Kept only for `--dev`.
        self.stopped: dict[Timer, int] | None = None
        # A profiler. It is given each slice and the batch's size, and hands the timers back.
        self.meter: Callable[[list[Timer], int], Iterable[Timer]] | None = None
        self.steady = self  # the wheel that turns in real time, a beat at a time
        self.timeouts: dict[Timeout, None] = {}  # those that are set on this wheel
        self._wake, self._errors = wake, errors
        self._draining: list[Timer] = []
        self._drained = self._placed = 0

    def split(self) -> "Schedule":
        """World time is about to part from real time, so time-outs get a wheel of their own."""
        steady = self.steady = Schedule(self.now, 1, self._wake, self._errors)
        steady.ticks_per_second, steady.rescheduled = self.ticks_per_second, self.rescheduled
        for timeout in list(self.timeouts):
            if timeout._due > self.now:  # else it is in the batch being drained
                timeout.start_at(timeout._due)
        return steady

    def track(self) -> set[Timer]:
        """From now on, collect the timers that change, and number them as they are scheduled."""
        self.rescheduled = self.steady.rescheduled = set()
        return self.rescheduled

    def number_earlier(self) -> Iterator[Timer]:
        """Number the timers from before `track`, and give each. Others may be set meanwhile."""
        if self.steady is not self:
            yield from self.steady.number_earlier()
        for batch in list(self.batches.values()):
            timers, last = batch.compact().copy(), self._placed
            self._placed += len(timers)
            for order, timer in enumerate(timers, last + 1):
                if getattr(timer, "_order", 0) <= last:
                    timer._order = order
                yield timer

    def retire_all(self) -> Work[None]:
        """Let go of every timer. The wheel is of no more use."""
        for timers in batches(self._take_all()):
            for timer in timers:
                timer._due = RETIRED
            yield

    def _take_all(self) -> Iterator[Timer]:
        if self.rescheduled is not None:
            self.rescheduled.clear()
        if self.steady is not self:
            yield from self.steady._take_all()
        self.timeouts.clear()
        yield from emptying(self._draining)
        while self.batches:
            yield from emptying(self.batches.popitem()[1].items)

    def place(self, timer: Timer, tick: int, time: float) -> int:
        """Returns the tick that the timer got: now or the past means the next one."""
        self._wake()  # a sleeping world's `now` is stale, and its alarm may be too late
        if tick <= self.now:
            tick = self.now + 1
        batch = self.add(timer, tick)
        if self.rescheduled is not None:
            self.number(timer)
        if len(self.recent) < RECENT_TIMES:
            self.last_time = time
            self.recent[time] = self.last_known = tick, batch
        return tick

    def number(self, timer: Timer) -> None:
        """Note a new deadline, with its place among those of its tick."""
        assert self.rescheduled is not None
        self.rescheduled.add(timer)
        self._placed = timer._order = self._placed + 1

    def withdraw(self, timer: Timer, tick: int) -> None:
        if self.rescheduled is not None:
            self.rescheduled.add(timer)
            self._wake()
        if tick > self.now:  # else it is in the batch being drained, which skips it
            self.remove(timer, tick)
            if tick not in self.batches:
                self._forget_times()

    def begin(self, tick: int) -> int:
        """Returns how many thinks are due."""
        self._draining, self._drained = self.advance(tick), 0
        if self.rescheduled is not None:
            self.rescheduled.update(self._draining)
        return len(self._draining)

    def advance(self, tick: int) -> list[Timer]:
        self._forget_times()
        return Wheel.advance(self, tick)  # `super` is slow, and every world's tick is here

    def _forget_times(self) -> None:
        self.recent.clear()
        self.last_known = None

    def drain(self, clock: Callable[[], float], until: float) -> bool:
        """Run this tick's thinks, but stop once the clock reaches `until`. True if all have run."""
        tick, batch, stride, meter = self.now, self._draining, 1, self.meter
        while (start := self._drained) < len(batch):
            if stride > 1 and clock() >= until:
                return False
            stop = start + stride
            timers = meter(batch[start:stop], len(batch)) if meter else ahead(batch, start, stop)
            for timer in timers:
                if timer._due == tick:  # an earlier think may have cancelled or moved it
                    timer._due = IDLE
                    try:
                        timer.think()
                    except game_faults() as error:
                        if isinstance(error, Stuck):
                            cancel(timer)  # or it would hold the loop again at every deadline
                        self._note_failure(timer)
            self._drained = stop
            # Slow thinks are noticed early; quick ones don't pay for a clock read each.
            stride = 4 * stride if 4 * stride < LARGEST_STRIDE else LARGEST_STRIDE
        batch.clear()
        return True

    def retry_stopped(self, time: float) -> None:
        """Schedule the thinks that raised, unless the game has done so since."""
        for timer, order in (self.stopped or {}).items():
            if getattr(timer, "_order", 0) != order:
                continue
            if isinstance(timer, OwnedTimer):
                if timer.has_stopped():
                    timer.retry(time)
            elif timer._due == IDLE:
                timer.set_next_think(time)

    def _note_failure(self, timer: Timer) -> None:
        self._errors["think"] += 1
        outlook = ""
        if timer.has_stopped() if isinstance(timer, OwnedTimer) else timer._due == IDLE:
            outlook = ", and has stopped until it is scheduled again"
            if self.stopped is not None:
                self.stopped[timer] = getattr(timer, "_order", 0)
                outlook = ", and has stopped until the next reload"
        logger.exception("think of %r failed%s", timer, outlook)
