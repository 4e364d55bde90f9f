"""Running totals of a process. They are plain ints, so keeping them costs next to nothing."""

from collections import Counter
from collections.abc import Callable

from ..speedups import shared_with_c


@shared_with_c
class Counters:
    __slots__ = ("bytes_received", "bytes_sent", "calls", "errors", "on_tick", "refusals", "thinks")

    def __init__(self) -> None:
        self.thinks = self.calls = self.bytes_sent = self.bytes_received = 0
        self.errors: Counter[str] = Counter()
        """Exceptions by where they came from: think, call, hook, task or store."""
        self.refusals: Counter[str] = Counter()
        """By ErrorCode. A game's own codes count as `refused`, so the keys stay few."""
        self.on_tick: Callable[[float, float], None] | None = None
        """Takes the seconds that a tick ran for, and the seconds that it began late."""
