"""Timing one world's thinks and calls. All of it is put in by `Profile`, and taken out again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from time import perf_counter

from ..model.callback import ThinkContext
from ..scheduling.inputs import CALL, TASK, Input, Inputs
from ..scheduling.ticker import Ticker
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
    def __init__(self, ticker: Ticker, inputs: Inputs) -> None:
        self._ticker, self._inputs = ticker, inputs
        self._random = Random()
        self.ticks = Cost()
        self.thinks: Costs = defaultdict(Cost)
        self.calls: Costs = defaultdict(Cost)
        ticker.schedule.meter = self._meter
        ticker.observers.append(self._note_tick)
        inputs.observers.append(self._note_input)

    def take(self) -> tuple[Cost, Costs, Costs]:
        """The cost of ticks, thinks and calls since the last time."""
        taken = self.ticks, self.thinks, self.calls
        self.ticks, self.thinks, self.calls = Cost(), defaultdict(Cost), defaultdict(Cost)
        return taken

    def stop(self) -> None:
        self._ticker.schedule.meter = None
        self._ticker.observers.remove(self._note_tick)
        self._inputs.observers.remove(self._note_input)

    def _note_tick(self, seconds: float, seconds_late: float) -> None:
        self.ticks.add(seconds)

    def _note_input(self, input: Input, seconds: float) -> None:
        """An async call costs what runs between its awaits, and not the waiting."""
        if input.kind in (CALL, TASK) and input.name:
            self.calls[type(input.target), input.name].add(seconds, runs=input.kind is CALL)

    def _meter(self, timers: list[Timer], due_in_all: int) -> Iterable[Timer]:
        weight = max(1, due_in_all / TIMED_PER_TICK)
        return self._timed(timers, weight) if self._random.random() * weight < 1 else timers

    def _timed(self, timers: list[Timer], weight: float) -> Iterator[Timer]:
        tick, costs = self._ticker.schedule.now, self.thinks
        for timer in timers:
            if timer._due == tick:
                began = perf_counter()
                yield timer  # the schedule runs its think, and then asks for the next
                seconds = perf_counter() - began
                if isinstance(timer, ThinkContext):
                    costs[type(timer.owner), timer.name].add(seconds, 1, weight)
                else:
                    costs[type(timer), "think"].add(seconds, 1, weight)
