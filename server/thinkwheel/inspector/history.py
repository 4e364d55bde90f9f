"""A watched world's recent costs, as the page plots them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from heapq import nlargest
from typing import Any

from ..hosting.runtime import Runtime
from ..sessions.counters import Counters
from .display import outline
from .profiling import Cost, Costs, Profile

SAMPLE_SECONDS = 0.5
SAMPLES_PLOTTED = 120
SAMPLES_RANKED = 20
NAMES_SHOWN = 12
"""Of those that cost most in all, and as many of those with the longest runs."""


class History:
    def __init__(self, runtime: Runtime, counters: Counters) -> None:
        self._clock, self._counters = runtime.ticker.clock, counters
        self._profile = Profile(runtime.ticker, runtime.inputs)
        self._points: deque[dict[str, float]] = deque(maxlen=SAMPLES_PLOTTED)
        self._recent: deque[tuple[float, float, Costs, Costs]] = deque(maxlen=SAMPLES_RANKED)
        self._ranks: dict[str, Any] = {"thinks": [], "calls": [], "sampled": 1}
        self._begin_sample()

    def stop(self) -> None:
        self._alarm.cancel()
        self._profile.stop()

    def report(self) -> dict[str, Any]:
        return {"points": list(self._points), **self._ranks}

    def _traffic(self) -> tuple[int, int]:
        return self._counters.bytes_sent, self._counters.bytes_received

    def _begin_sample(self) -> None:
        clock = self._clock
        self._began, self._traffic_before = clock.now(), self._traffic()
        self._alarm = clock.call_later(SAMPLE_SECONDS, self._end_sample)

    def _end_sample(self) -> None:
        seconds = self._clock.now() - self._began
        ticks, thinks, calls = self._profile.take()
        (sent, received), (sent_before, received_before) = self._traffic(), self._traffic_before
        self._points.append(
            {
                "mean": round(ticks.seconds / (ticks.runs or 1), 7),
                "longest": round(ticks.longest, 7),
                "sent": round((sent - sent_before) / seconds),
                "received": round((received - received_before) / seconds),
            }
        )
        self._recent.append((seconds, self._profile.sampled, thinks, calls))
        self._profile.sampled = 1
        spans, sampled, all_thinks, all_calls = zip(*self._recent, strict=True)
        self._ranks = {
            "thinks": _rank(all_thinks, sum(spans)),
            "calls": _rank(all_calls, sum(spans)),
            "sampled": round(max(sampled), 1),
        }
        self._begin_sample()


def _rank(samples: Iterable[Costs], seconds: float) -> list[dict[str, Any]]:
    totals: Costs = defaultdict(Cost)
    for sample in samples:
        for key, cost in sample.items():
            total = totals[key]
            total.runs += cost.runs
            total.seconds += cost.seconds
            if cost.longest >= total.longest:
                total.longest, total.slowest = cost.longest, cost.slowest
    costliest = nlargest(NAMES_SHOWN, totals.items(), key=lambda item: item[1].seconds)
    longest = nlargest(NAMES_SHOWN, totals.items(), key=lambda item: item[1].longest)
    return [
        {
            "name": f"{cls.__name__}.{name}",
            "share": cost.seconds / seconds,
            "perSecond": cost.runs / seconds,
            "longest": cost.longest,
            "slowest": outline(cost.slowest),
        }
        for (cls, name), cost in dict(costliest + longest).items()
    ]
