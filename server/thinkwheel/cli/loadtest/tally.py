"""What a load test counts. It takes the same memory however long the test runs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import ceil, log

BUCKET_RATIO = 1.01
SHORTEST_SECONDS = 1e-6


class Durations:
    """A histogram of seconds. A percentile is never under the true one, and at most 1% over."""

    def __init__(self) -> None:
        self.count = 0
        self.longest = 0.0
        self._buckets: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        self.count += 1
        self.longest = max(self.longest, seconds)
        self._buckets[ceil(log(max(seconds, SHORTEST_SECONDS), BUCKET_RATIO))] += 1

    def percentile(self, percent: int) -> float:
        rank = ceil(self.count * percent / 100)
        for bucket in sorted(self._buckets):
            rank -= self._buckets[bucket]
            if rank <= 0:
                return min(BUCKET_RATIO**bucket, self.longest)
        return self.longest


@dataclass
class Trouble:
    example: str
    is_fault: bool
    """False for a refusal that is part of play, such as a call to what another player just took."""
    count: int = 0


@dataclass
class Tally:
    clients: int
    seconds: float = 0
    cpu_seconds: float = 0
    joins: Durations = field(default_factory=Durations)
    calls: Durations = field(default_factory=Durations)
    calls_by_function: dict[str, Durations] = field(default_factory=lambda: defaultdict(Durations))
    frame_gaps: Durations = field(default_factory=Durations)
    bytes_received: int = 0
    bytes_sent: int = 0
    troubles: dict[tuple[str, str], Trouble] = field(default_factory=dict)
    """By where each happened and its code."""
    first_traceback: str = ""

    def note(self, where: str, code: str, message: str, *, is_fault: bool = True) -> None:
        self.troubles.setdefault((where, code), Trouble(message, is_fault)).count += 1
