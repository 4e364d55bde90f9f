"""Keeping one client's inputs just in time.

An input that is late makes its entity halt and then leap, in every other player's eyes. One that is
early is only delay. So we watch how long inputs wait for their ticks, and have the client shift its
clock until the slowest arrive with a little to spare.
"""

from math import ceil

from thinkwheel_protocol.wire.messages import PACE_SLEW

SPARE = 0.5
"""Ticks that the slowest inputs should have left."""
TOLERANCE = 0.4
"""Ticks by which they may miss that, with nothing said."""
FIRST_JITTER, MOST_JITTER = 0.03, 0.1
"""Seconds. More than the most is a stall, which no buffer is worth keeping for."""
REVIEW_SECONDS = 1


class Steering:
    """What is known of one client's inputs, for all its entities."""

    __slots__ = ("_rate", "buffer", "corrections", "is_paced", "jitter", "last_tick")

    def __init__(self, tick_rate: float) -> None:
        self._rate = tick_rate
        self.jitter = FIRST_JITTER
        """Seconds between its quickest inputs and its slowest."""
        self.buffer = 0.0
        """Seconds that its inputs mostly wait. Below 0, they are late."""
        self.corrections = 0
        """As the client counts them."""
        self.last_tick = 0
        """The last that an input of its is waiting for. Its calls wait until then."""
        self.is_paced = True
        """As the client was last told."""

    def first_tick(self, moment: float) -> int:
        """For a run whose first input has just come, and may be the quickest of them all."""
        return ceil(moment + self.jitter * self._rate + SPARE - TOLERANCE)

    def review(self, waits: list[float]) -> float:
        """From the ticks that a run's inputs had left, how many later they should come."""
        waits = sorted(waits[-self.review_size(0) :])
        usual = waits[len(waits) // 2]
        least = max(waits[0], usual - MOST_JITTER * self._rate)
        self.buffer = usual / self._rate
        self.jitter = min(MOST_JITTER, (waits[-1] - least) / self._rate)
        excess = least - SPARE
        if abs(excess) <= TOLERANCE:
            return 0
        return excess if excess < 0 else excess / 2  # a calm second may have been luck

    def review_size(self, shift: float) -> int:
        """How many inputs to wait for. After a shift, the first were sent before it was made."""
        size = max(8, round(REVIEW_SECONDS * self._rate))
        return size + (size // 2 + ceil(abs(shift) / PACE_SLEW) if shift else 0)
