"""When a world's next tick is. Once it has a Tempo, it is beats that are timed here."""

from __future__ import annotations

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar

from ..speedups import shared_with_c
from .clock import EARLINESS, MAX_CATCH_UP, Alarm, Cadence, Clock
from .timers import Schedule
from .turns import Work, in_turns

if TYPE_CHECKING:
    from .tempo import Tempo

R = TypeVar("R")

TICKS_REMEMBERED = 256
LONGEST_SHARED = 0.25
"""Seconds. A shared alarm that is cancelled stays in its list until the deadline."""
EARLY = 0
"""In place of a beat's number, for `run_early`."""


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
    BETWEEN = auto()
    """After a tick's thinks and before its frame. Inputs run, and their replies wait for that."""


STOPPED, AWAKE, LATE, ASLEEP, HELD, TICKING, BETWEEN = State
_UNDER_WAY = TICKING, BETWEEN


@shared_with_c
class Ticker:
    __slots__ = (
        "_after", "_alarm", "_beats", "_before", "_busy_seconds", "_held_at", "_next",
        "_next_deadline", "_rate", "_seconds_late", "_steps", "_tick", "_waiting", "_wants_next",
        "_work", "cadence", "clock", "durations", "observers", "on_sleep", "on_slow", "schedule",
        "state", "tempo", "time",
    )  # fmt: skip

    cadence: Cadence
    _steps: Iterator[State]

    def __init__(
        self,
        clock: Clock,
        rate: float,
        now: int,
        errors: Counter[str],
        *,
        tick: Callable[[int], Iterator[State]],
        before: Callable[[], object],
        after: Callable[[], object],
        on_slow: Callable[[float], object],
    ) -> None:
        """`tick` yields a state to let the network in. `before` runs ahead of each part of a tick,
        and may stop the ticker. `after` follows a tick, and whatever runs between two."""
        self.schedule = Schedule(now, rate, self.wake, errors)
        self.tempo: Tempo | None = None  # until the world is first paused, or changes its speed
        self._beats = self.schedule
        self._next_deadline = self.schedule.next_deadline
        self.state = STOPPED
        self.time = now / rate
        self.durations: deque[float] = deque(maxlen=TICKS_REMEMBERED)
        self.observers: list[Callable[[float, float], object]] = []
        """Each takes the seconds that a tick ran for, and the seconds that it began late."""
        self.on_sleep: Callable[[], object] = lambda: None
        self.clock, self._rate = clock, rate
        self._tick, self._before, self._after, self.on_slow = tick, before, after, on_slow
        self._alarm: asyncio.Handle | Alarm | None = None
        self._next = 0  # the tick that the alarm is for
        self._held_at: int | None = None
        self._wants_next = False
        self._busy_seconds = self._seconds_late = 0.0  # of the tick that is running
        self._waiting: deque[Callable[[], object]] = deque()
        self._work: asyncio.Future[Any] | None = None  # what it is occupied with

    @property
    def keeps_pace(self) -> bool:
        """Whether ticks come at the world's rate. They do not while it is held, even if stepped."""
        return self._held_at is None and (self.tempo is None or self.tempo.is_normal)

    @property
    def is_held(self) -> bool:
        return self._held_at is not None

    @property
    def is_in_tick(self) -> bool:
        """Whether the code that asks is part of one, and not what it has yielded to."""
        return bool(getattr(getattr(self, "_steps", None), "gi_running", False))

    def follow(self, tempo: Tempo) -> None:
        self.tempo, self._beats, self._next_deadline = tempo, self.schedule.steady, tempo.next_beat

    def start(self) -> None:
        """Time goes on from where it stands. However long it stood, it does not catch up."""
        self.cadence = Cadence(self._rate, self._beats.now, self.clock.now())
        self._held_at = None
        if self.state not in _UNDER_WAY:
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
        if self.state is not BETWEEN:
            self._await_next()

    def wake(self) -> None:
        """Bring a sleeping world's time up to date, and have it run the next tick."""
        if self.state is ASLEEP:
            if (beat := self.current_beat()) > self._beats.now:
                (self.skip_to if self.tempo is None else self.tempo.sleep_until)(beat)
            self._await_next()

    def time_once_awake(self) -> float:
        self.wake()
        self.schedule.time = self.time
        return self.time

    def run_early(self) -> None:
        """Go on with the last beat once the running input has ended, and not wait for the next."""
        self.wake()
        if self.state in (AWAKE, LATE) and self._held_at is None:
            self._cancel_alarm()
            self._busy_seconds = self._seconds_late = 0.0
            self._steps = self._tick(EARLY)
            self._go_on_soon()

    def stay_awake(self) -> None:
        """Have the running tick followed by the next, though no think is due on it."""
        self._wants_next = True

    def current_tick(self) -> int:
        """What the tick would be if the world were woken now."""
        if self.state is not ASLEEP:
            return self.schedule.now
        return self.tempo.tick_at(self.current_beat()) if self.tempo else self.current_beat()

    def current_beat(self) -> int:
        """The same in real time. It is the tick, unless the world has a Tempo."""
        if self.state is not ASLEEP:
            return self._beats.now
        beat = self.cadence.tick_at(self.clock.now())
        if (deadline := self._next_deadline()) is not None:
            beat = min(beat, deadline - 1)  # the loop is late, and that think has yet to run
        return max(beat, self._beats.now)

    def moment_at(self, now: float) -> float:
        """In ticks, with the fraction. Only while it is awake and keeps pace."""
        return self.cadence.moment_at(now) + (self.schedule.now - self._beats.now)

    def skip_to(self, tick: int) -> None:
        """Move time on to a tick before the next deadline."""
        self.schedule.advance(tick)
        self.time = self.schedule.time = tick / self._rate

    def advance(self, tick: int) -> int:
        """A tick's own step: move time on to it. Returns how many thinks are due."""
        self.time = self.schedule.time = tick / self._rate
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
        before = self.state

        def vacate() -> None:
            if self._work is not None:
                self._work, self.state = None, STOPPED
                if before is BETWEEN:
                    self._go_on_soon()
                elif before is not STOPPED:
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
        if self.state is STOPPED or not (self.state in _UNDER_WAY or self._begin_tick(began)):
            return
        self.state = TICKING
        yielded = next(self._steps, None)
        self._busy_seconds += self.clock.now() - began
        if yielded is not None:
            self._yield(yielded)
            return
        self.durations.append(self._busy_seconds)
        for observe in self.observers:
            observe(self._busy_seconds, self._seconds_late)
        self._plan_next()
        if self._waiting:
            self.run_waiting()
        self._after()

    def _yield(self, state: State) -> None:
        self.state, self._alarm = state, None
        if state is BETWEEN:
            self.run_waiting()  # first, so that the tasks which this wakes find it between ticks
            self._after()
        if self.state is state:  # it has not been stopped, or occupied
            self._alarm = self.clock.call_later(0, self._on_alarm)

    def _go_on_soon(self) -> None:
        self.state, self._alarm = BETWEEN, self.clock.call_later(0, self._on_alarm)

    def _begin_tick(self, now: float) -> bool:
        self._busy_seconds = self._seconds_late = 0.0
        if self._held_at is None:
            self._seconds_late = now - self.cadence.deadline(self._next)
            if self._seconds_late < -2 * EARLINESS:
                self._set_alarm(self._next)
                return False
            if self.tempo is not None:
                if self._next - 1 > self._beats.now:
                    self.tempo.sleep_until(self._next - 1)
            elif self._seconds_late > MAX_CATCH_UP and (
                lost := self.cadence.forgive(self._next, now)
            ):
                self.on_slow(lost / self._rate)
        self._wants_next, self._alarm = False, None
        self._steps = self._tick(self._next)
        return True

    def _plan_next(self) -> None:
        deadline = self._next_deadline()
        if deadline == self._beats.now + 1 or self._wants_next or self._held_at is not None:
            self._await_next()
        else:
            self.state, self.schedule.time = ASLEEP, 0.0
            self.on_sleep()
            if deadline is not None:
                self._set_alarm(deadline)

    def _await_next(self) -> None:
        tick = (self._beats if self._held_at is None else self.schedule).now + 1
        if self._held_at is not None and tick > self._held_at:
            self._cancel_alarm()
            self.state = HELD
        else:
            self.state = AWAKE if self._set_alarm(tick) > 0 else LATE

    def _set_alarm(self, tick: int) -> float:
        """Returns the seconds until it."""
        self._cancel_alarm()
        clock, deadline, self._next = self.clock, self.cadence.deadline(tick), tick
        delay = deadline - clock.now() if self._held_at is None else 0.0
        # One that is due must come after the tasks that this world has woken, so it goes alone.
        if EARLINESS < delay < LONGEST_SHARED:
            self._alarm = clock.call_with_others(deadline, self._on_alarm)
        else:
            self._alarm = clock.call_later(delay, self._on_alarm)
        return delay

    def _cancel_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
            self._alarm = None
