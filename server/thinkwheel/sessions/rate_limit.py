"""How many messages a client may send."""

from ..speedups import shared_with_c, with_shortcut

FLOOD_SECONDS = 10
"""A client that is this many seconds' worth of messages past its rate is flooding."""
MAX_SAVED_UP = 1024
"""Calls that an SDK may queue while it is offline, and then send at once."""


@shared_with_c
class RateLimit:
    """A token bucket. Refused messages are counted apart, so they use up no tokens."""

    __slots__ = ("_excess", "_filled_at", "rate", "tokens")

    def __init__(self, rate: float, now: float) -> None:
        self.rate = self.tokens = float(rate)
        self._filled_at = now
        self._excess = 0.0

    @with_shortcut
    def fill(self, now: float) -> None:
        earned, self._filled_at = (now - self._filled_at) * self.rate, now
        if self.tokens < self.rate:
            tokens = self.tokens + earned
            self.tokens = tokens if tokens < self.rate else self.rate  # `min` is slow
        if self._excess:
            self._excess = max(0.0, self._excess - earned)

    def save_up(self, now: float) -> None:
        """Fill it for a time in which calls had to wait, so that they may all run at once."""
        tokens = self.tokens + (now - self._filled_at) * self.rate
        self.fill(now)
        self.tokens = min(self.rate + MAX_SAVED_UP, tokens)

    def note_waste(self, weight: float = 1) -> bool:
        """Count a message that was refused or useless. True if the client is flooding."""
        self._excess += weight
        return self._excess > FLOOD_SECONDS * self.rate
