"""One session's events, from when they happen until the client has acknowledged them."""

from collections import deque
from itertools import islice

from msgspec import Raw

from ..speedups import shared_with_c

OVERHEAD = 64
"""About what keeping a message costs beyond its bytes, so that tiny ones are limited too."""


@shared_with_c
class Events:
    """They are kept encoded, so that their size is known."""

    __slots__ = ("_repeated_from", "_unacknowledged", "sent", "unsent", "unsent_bytes")

    def __init__(self, most_repeated: int) -> None:
        self.unsent: list[Raw] = []
        self.unsent_bytes = 0
        self.sent = 0
        self._unacknowledged: deque[Raw] = deque(maxlen=most_repeated)
        self._repeated_from: int | None = None

    def take(self) -> list[Raw]:
        events, self.unsent, self.unsent_bytes = self.unsent, [], 0
        self._unacknowledged += events
        self.sent += len(events)
        return events

    def acknowledge(self, heard: int) -> bool:
        """Forget the events that the client has. False if that is no news."""
        kept = self._unacknowledged
        count = len(kept) - max(0, self.sent - heard)
        if count > 0:
            self._unacknowledged = deque(islice(kept, count, None), kept.maxlen)
        return count > 0

    def rewind(self, heard: int, most_bytes: int) -> bool:
        """Make unsent all after the first `heard`. False if some are forgotten, or if they are
        over `most_bytes` and were repeated in vain before: they may be what ends each connection.
        """
        if not 0 <= self.sent - heard <= len(self._unacknowledged):
            return False
        self.acknowledge(heard)
        size = sum(len(event) + OVERHEAD for event in self._unacknowledged)
        if size > most_bytes:
            if heard == self._repeated_from:
                return False
            self._repeated_from = heard
        self.unsent[:0] = self._unacknowledged
        self.unsent_bytes += size
        self._unacknowledged.clear()
        self.sent = heard
        return True
