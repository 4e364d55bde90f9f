"""Timing one world's thinks and calls. All of it is put in by `Profile`, and taken out again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from random import Random
from time import perf_counter
from typing import Any

from ..calls.incoming import Calls
from ..calls.rpc import Rpc
from ..hosting.runtime import Runtime
from ..model.actor import Actor, ThinkContext
from ..scheduling.timers import Timer

TIMED_PER_TICK = 1000
"""Timing a think can cost more than the think. Past this many, a sample stands for the rest."""


@dataclass(slots=True)
class Cost:
    runs: float = 0
    seconds: float = 0
    longest: float = 0

    def add(self, seconds: float, runs: float = 1, weight: float = 1) -> None:
        self.runs += runs * weight
        self.seconds += seconds * weight
        if seconds > self.longest:
            self.longest = seconds


Costs = defaultdict[tuple[type, str], Cost]
"""By class, and the name of the context or rpc."""


class Profile:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._random = Random()
        self.ticks = Cost()
        self.thinks: Costs = defaultdict(Cost)
        self.calls: Costs = defaultdict(Cost)
        runtime.schedule.meter = self._meter
        runtime.on_tick = lambda seconds: self.ticks.add(seconds)
        self._use(type("TimedCalls", (TimedCalls,), {"__slots__": (), "profile": self}))

    def take(self) -> tuple[Cost, Costs, Costs]:
        """The cost of ticks, thinks and calls since the last time."""
        taken = self.ticks, self.thinks, self.calls
        self.ticks, self.thinks, self.calls = Cost(), defaultdict(Cost), defaultdict(Cost)
        return taken

    def stop(self) -> None:
        self._runtime.schedule.meter = self._runtime.on_tick = None
        self._use(Calls)

    def _use(self, calls_class: type[Calls]) -> None:
        """Changing their class spares every call a test of whether anyone is watching."""
        self._runtime.calls_class = calls_class
        for player in self._runtime.registry.players.values():
            if session := player._seat.session:
                session.calls.__class__ = calls_class

    def _meter(self, timers: list[Timer], due_in_all: int) -> Iterable[Timer]:
        weight = max(1, due_in_all / TIMED_PER_TICK)
        return self._timed(timers, weight) if self._random.random() * weight < 1 else timers

    def _timed(self, timers: list[Timer], weight: float) -> Iterator[Timer]:
        tick, costs = self._runtime.schedule.now, self.thinks
        for timer in timers:
            if timer._due == tick:
                began = perf_counter()
                yield timer  # the schedule runs its think, and then asks for the next
                seconds = perf_counter() - began
                if isinstance(timer, ThinkContext):
                    costs[type(timer.owner), timer.name].add(seconds, 1, weight)
                else:
                    costs[type(timer), "think"].add(seconds, 1, weight)


class TimedCalls(Calls):
    __slots__ = ()
    profile: Profile

    def run(self, serial: int, target: Actor, rpc: Rpc, arguments: dict[str, Any]) -> None:
        profile, key, function = self.profile, (type(target), rpc.signature.name), rpc.function
        if rpc.is_async:

            def timed(target: Actor, /, **arguments: Any) -> TimedSteps:
                steps = function(target, **arguments)
                return TimedSteps(steps, lambda seconds: profile.calls[key].add(seconds, runs=0))

            rpc = replace(rpc, function=timed)
        began = perf_counter()
        super().run(serial, target, rpc, arguments)
        profile.calls[key].add(perf_counter() - began)


class TimedSteps(Coroutine[Any, Any, Any]):
    """An async call costs what runs between its awaits, and not the waiting."""

    def __init__(self, steps: Coroutine[Any, Any, Any], note: Callable[[float], None]) -> None:
        self._steps, self._note = steps, note

    def send(self, value: Any) -> Any:
        return self._step(self._steps.send, value)

    def throw(self, error: Any, *_: Any) -> Any:
        return self._step(self._steps.throw, error)

    def close(self) -> None:
        self._steps.close()

    def __await__(self) -> Generator[Any, None, Any]:
        return self._steps.__await__()

    def _step(self, resume: Callable[[Any], Any], value: Any) -> Any:
        began = perf_counter()
        try:
            return resume(value)
        finally:
            self._note(perf_counter() - began)
