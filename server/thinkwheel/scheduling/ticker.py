"""When a world's next tick is."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any, TypeVar

from ..speedups import shared_with_c
from .clock import EARLINESS, Clock, Pace
from .timers import Schedule
from .turns import Work, in_turns

R = TypeVar("R")

TICKS_REMEMBERED = 256


class State(Enum):
    STOPPED = auto()
    """Before its start, and after its end."""
    AWAKE = auto()
    """Waiting for the next tick."""
    LATE = auto()
    """The next tick is overdue already, and waits only for the loop."""
    ASLEEP = auto()
    """Waiting for a later deadline, if any. Its time is stale, so whatever needs that wakes it."""
    HELD = auto()
    """Time stands still, until a step or a release."""
    TICKING = auto()
    """In a tick that may have yielded to the network, or occupied. All else waits for its end."""


STOPPED, AWAKE, LATE, ASLEEP, HELD, TICKING = State


@shared_with_c
class Ticker:
    __slots__ = (
        "_after", "_alarm", "_before", "_busy_seconds", "_held_at", "_next", "_on_slow",
        "_rate", "_seconds_late", "_steps", "_tick", "_waiting", "_wants_next", "_work", "clock",
        "durations", "observers", "pace", "schedule", "state", "time",
    )  # fmt: skip

    pace: Pace
    _steps: Iterator[bool]

    def __init__(
        self,
        clock: Clock,
        rate: float,
        now: int,
        errors: Counter[str],
        *,
        tick: Callable[[int], Iterator[bool]],
        before: Callable[[], object],
        after: Callable[[], object],
        on_slow: Callable[[float], object],
    ) -> None:
        """`tick` yields True to let the network in. `before` runs ahead of each part of a tick,
        and may stop the ticker. `after` follows a tick, and whatever runs between two."""
        self.schedule = Schedule(now, rate, self.wake, errors)
        self.state = STOPPED
        self.time = now / rate
        self.durations: deque[float] = deque(maxlen=TICKS_REMEMBERED)
        self.observers: list[Callable[[float, float], object]] = []
        """Each takes the seconds that a tick ran for, and the seconds that it began late."""
        self.clock, self._rate = clock, rate
        self._tick, self._before, self._after, self._on_slow = tick, before, after, on_slow
        self._alarm: asyncio.Handle | None = None
        self._next = 0  # the tick that the alarm is for
        self._held_at: int | None = None
        self._wants_next = False
        self._busy_seconds = self._seconds_late = 0.0  # of the tick that is running
        self._waiting: deque[Callable[[], object]] = deque()
        self._work: asyncio.Future[Any] | None = None  # what it is occupied with

    @property
    def keeps_pace(self) -> bool:
        """Whether ticks come at the world's rate. They do not while it is held, even if stepped."""
        return self._held_at is None

    def start(self) -> None:
        """Time goes on from where it stands. However long it stood, it does not catch up."""
        self.pace = Pace(self._rate, self.schedule.now, self.clock.now())
        self._held_at = None
        if self.state is not TICKING:
            self._await_next()

    def stop(self) -> None:
        self._cancel_alarm()
        if self._work is not None:
            self._work.cancel()
        self.state, self._work = STOPPED, None

    def hold(self, after_ticks: int = 0) -> None:
        """Run so many more ticks at once, and then none until `start`. Call it between ticks."""
        self.wake()
        self._held_at = (self._held_at or self.schedule.now) + after_ticks
        self._await_next()

    def wake(self) -> None:
        """Bring a sleeping world's time up to date, and have it run the next tick."""
        if self.state is ASLEEP:
            if (tick := self.current_tick()) > self.schedule.now:
                self.schedule.advance(tick)
                self.time = tick / self._rate
            self._await_next()

    def stay_awake(self) -> None:
        """Have the running tick followed by the next, though no think is due on it."""
        self._wants_next = True

    def current_tick(self) -> int:
        """What the tick would be if the world were woken now."""
        if self.state is not ASLEEP:
            return self.schedule.now
        tick = self.pace.tick_at(self.clock.now())
        if (deadline := self.schedule.next_deadline()) is not None:
            tick = min(tick, deadline - 1)  # the loop is late, and that think has yet to run
        return max(tick, self.schedule.now)

    def advance(self, tick: int) -> int:
        """A tick's own step: move time on to it. Returns how many thinks are due."""
        self.time = tick / self._rate
        return self.schedule.begin(tick)

    def between_ticks(self, action: Callable[[], object]) -> None:
        """Do something now or, if a tick has yielded, as soon as it ends."""
        if self.state is TICKING:
            self._waiting.append(action)
        else:
            action()
            self._after()

    def occupy(self, work: Work[R]) -> asyncio.Future[R]:
        """Between ticks, do long work for which the world must stand still.

        If it takes more than a turn, ticks and inputs wait for it as they do for a long tick.
        """
        was_stopped = self.state is STOPPED

        def vacate() -> None:
            if self._work is not None:
                self._work, self.state = None, STOPPED
                if not was_stopped:
                    self._await_next()
                self.run_waiting()
                self._after()

        outcome = in_turns(self.clock, work, vacate)
        if not outcome.done():
            self.wake()
            self._cancel_alarm()
            self._work, self.state = outcome, TICKING
        return outcome

    async def tick_ended(self) -> None:
        while self.state is TICKING:
            ended = asyncio.Event()
            self._waiting.append(ended.set)
            await ended.wait()

    def run_waiting(self) -> None:
        while self._waiting and self.state is not TICKING:
            self._waiting.popleft()()

    def _on_alarm(self) -> None:
        began = self.clock.now()
        self._before()
        if self.state is STOPPED or not (self.state is TICKING or self._begin_tick(began)):
            return
        has_yielded = next(self._steps, False)
        self._busy_seconds += self.clock.now() - began
        if has_yielded:
            self._alarm = self.clock.call_later(0, self._on_alarm)
            return
        self.durations.append(self._busy_seconds)
        for observe in self.observers:
            observe(self._busy_seconds, self._seconds_late)
        self._plan_next()
        self.run_waiting()
        self._after()

    def _begin_tick(self, now: float) -> bool:
        self._busy_seconds = self._seconds_late = 0.0
        if self._held_at is None:
            self._seconds_late = now - self.pace.deadline(self._next)
            if self._seconds_late < -2 * EARLINESS:
                self._set_alarm(self._next)
                return False
            if lost := self.pace.forgive(self._next, now):
                self._on_slow(lost / self._rate)
        self.state, self._wants_next, self._alarm = TICKING, False, None
        self._steps = self._tick(self._next)
        return True

    def _plan_next(self) -> None:
        deadline = self.schedule.next_deadline()
        if deadline == self.schedule.now + 1 or self._wants_next or self._held_at is not None:
            self._await_next()
        else:
            self.state = ASLEEP
            if deadline is not None:
                self._set_alarm(deadline)

    def _await_next(self) -> None:
        tick = self.schedule.now + 1
        if self._held_at is not None and tick > self._held_at:
            self._cancel_alarm()
            self.state = HELD
        else:
            self.state = AWAKE if self._set_alarm(tick) > 0 else LATE

    def _set_alarm(self, tick: int) -> float:
        """Returns the seconds until it."""
        self._cancel_alarm()
        delay = self.pace.deadline(tick) - self.clock.now() if self._held_at is None else 0
        self._next, self._alarm = tick, self.clock.call_later(delay, self._on_alarm)
        return delay

    def _cancel_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
            self._alarm = None
