"""How far a predicted number is drawn from its newest value."""

from math import exp, inf, isfinite
from typing import Any

from ..motion.tracks import wrapped

EASING_SECONDS = 0.08
"""In this time, what is left of a correction falls to 1/e."""
UNSEEN = 1e-4


class Easing:
    """Two distances: the part of the last step that is yet to be shown, and a fading error."""

    def __init__(self, turn: float) -> None:
        self._turn = turn
        self.snap()

    def snap(self) -> None:
        self._stride = self._error = 0.0
        self._began = self._ends = self._erred_at = -inf

    def step(self, old: Any, new: Any, began: float, ends: float) -> None:
        self._add_error(-self._left_of_stride(began), began)  # if this step came early
        self._stride, self._began, self._ends = self._way(old, new), began, ends

    def correct(self, old: Any, new: Any, now: float) -> float:
        """The newest value has changed under us. Returns by how much."""
        way = self._way(old, new)
        self._add_error(-way, now)
        return way

    def drawn(self, value: Any, now: float) -> Any:
        apart = self._left_of_error(now) - self._left_of_stride(now)
        if not apart or value is None:
            return value
        if not self._turn:
            return value + apart
        lowest = -self._turn / 2 if value < 0 else 0
        return wrapped(value + apart, lowest, self._turn)

    def _way(self, old: Any, new: Any) -> float:
        """The short way round. To or from what is concealed or not a number, it snaps."""
        if old is None or new is None or not isfinite(new - old):
            return 0.0
        way: float = new - old
        return wrapped(way, -self._turn / 2, self._turn) if self._turn else way

    def _left_of_stride(self, now: float) -> float:
        if now >= self._ends:
            return 0.0
        return self._stride * min(1, (self._ends - now) / (self._ends - self._began))

    def _left_of_error(self, now: float) -> float:
        left = self._error * exp(min(0, self._erred_at - now) / EASING_SECONDS)
        return left if abs(left) > UNSEEN else 0.0

    def _add_error(self, error: float, now: float) -> None:
        if error:
            now = max(now, self._erred_at)
            self._error, self._erred_at = self._left_of_error(now) + error, now
