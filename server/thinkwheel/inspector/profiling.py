"""Timing one world's thinks and calls. All of it is put in by `Profile`, and taken out again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from time import perf_counter
from typing import Any

from ..scheduling.inputs import CALL, STEP, TASK, Input, Inputs
from ..scheduling.ticker import Ticker
from ..scheduling.timers import OwnedTimer, Timer

COUNTED_PER_TICK = 1000
"""Counting a quick think costs more than the think. Past this many, a sample stands for all."""
QUICK_SECONDS = 0.0001
"""Every think is timed, and one that takes longer than this is always counted."""


@dataclass(slots=True)
class Cost:
    runs: float = 0
    seconds: float = 0
    longest: float = 0
    slowest: Any = None
    """The entity of the longest run."""

    def add(self, seconds: float, entity: Any = None, runs: float = 1, weight: float = 1) -> None:
        self.runs += runs * weight
        self.seconds += seconds * weight
        if seconds > self.longest:
            self.longest, self.slowest = seconds, entity


Costs = defaultdict[tuple[type, str], Cost]
"""By class and function. A context's name would not do: each may have its own."""


class Profile:
    def __init__(self, ticker: Ticker, inputs: Inputs) -> None:
        self._ticker, self._inputs = ticker, inputs
        self._random = Random()
        self.sampled = 1.0
        """The most quick thinks that one has stood for, since it was last reset."""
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
        if input.kind in (CALL, STEP, TASK) and input.name:
            cost = self.calls[type(input.target), input.name]
            cost.add(seconds, input.target, runs=input.kind is not TASK)

    def _meter(self, timers: list[Timer], due_in_all: int) -> Iterator[Timer]:
        tick, weight = self._ticker.schedule.now, max(1, due_in_all / COUNTED_PER_TICK)
        self.sampled = max(self.sampled, weight)
        counted_above = -1 if self._random.random() * weight < 1 else QUICK_SECONDS
        began = perf_counter()
        for timer in timers:
            if timer._due == tick:
                yield timer  # the schedule runs its think, and then asks for the next
                ended = perf_counter()
                if ended - began > counted_above:
                    self._count(timer, ended - began, weight)
                    ended = perf_counter()
                began = ended

    def _count(self, timer: Timer, seconds: float, weight: float) -> None:
        entity, function = timer.runs() if isinstance(timer, OwnedTimer) else (timer, "think")
        cost = self.thinks[type(entity), function]
        cost.add(seconds, entity, weight=1 if seconds > QUICK_SECONDS else weight)
