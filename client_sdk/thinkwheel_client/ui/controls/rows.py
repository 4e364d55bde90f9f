"""The arithmetic of a List: which row is which after a change, and which lines are in view."""

import math
from collections.abc import Hashable, Mapping

from thinkwheel_client.ui.geometry import Point, clamp

Mark = str | tuple[str, ...]
"""An element's key or, if it is a record with none, its parts."""

_FIRST_GUESS = 20  # at a line's length, until one has been measured
_LEAST_GUESS = 4


def match(before: Mapping[int, Mark], after: Mapping[int, Mark]) -> dict[int, int]:
    """Return the former index of each element that was there before.

    A record that has changed is known by a part that it alone has, or else by its place.
    """
    found = {index: index for index, mark in after.items() if before.get(index) == mark}
    old = {index: mark for index, mark in before.items() if index not in found}
    new = {index: mark for index, mark in after.items() if index not in found}
    widest = max((len(mark) for mark in old.values() if isinstance(mark, tuple)), default=0)
    for part in (None, *range(widest)):
        olds = _groups(old, part)
        for key, indexes in _groups(new, part).items() if old else ():
            formers = olds.get(key, [])
            if part is None or len(indexes) == len(formers) == 1:
                for index, former in zip(indexes, formers, strict=False):
                    found[index] = former
                    del new[index], old[former]
    return found | {i: i for i, mark in old.items() if i in new and isinstance(mark, tuple)}


def _groups(marks: Mapping[int, Mark], part: int | None) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index, mark in marks.items():
        if part is None:
            groups.setdefault(mark, []).append(index)
        elif isinstance(mark, tuple) and part < len(mark):
            groups.setdefault(mark[part], []).append(index)
    return groups


class Lines:
    """The lines of a lazy List. Those not built are taken to be as short as the shortest yet seen.

    Building a longer one moves those after it. The view has to drift with them, to seem still.
    """

    def __init__(self) -> None:
        self.window = range(0)  # those in view, and one more on each side for the focus to go to
        self.spans: dict[int, Point] = {}  # where each built line starts and ends
        self._count = 0
        self._length: float = 0
        self._shortest = math.inf
        self._gap: float = 0
        self._anchor: tuple[int | None, float] | None = None  # a line or the end, and where it was

    @property
    def _pitch(self) -> float:
        extent = _FIRST_GUESS if self._shortest == math.inf else self._shortest
        return max(_LEAST_GUESS, extent + self._gap)

    def set_count(self, count: int) -> None:
        self._count = count
        self._set_window(self.window.start, self.window.stop)

    def lay_out(self, extents: Mapping[int, float], gap: float) -> float:
        """Place the built lines, given in order, and return the length of all the lines."""
        self._shortest, self._gap = min([self._shortest, *filter(None, extents.values())]), gap
        self.spans, cursor, following = {}, 0.0, 0
        for line, extent in extents.items():
            cursor += (line - following) * self._pitch
            self.spans[line] = cursor, cursor + extent
            cursor, following = cursor + (extent and extent + gap), line + 1
        self._length = max(0, cursor + (self._count - following) * self._pitch - gap)
        return self._length

    def look_at(self, start: float, end: float) -> None:
        first, last = self._line_at(start), self._line_at(end)
        self._set_window(first - 1, last + 2)
        seen = next((line for line in self.spans if first <= line <= last), None)
        if start > 0 and end >= self._length - 1:
            self._anchor = None, self._length
        elif start > 0 and seen is not None:
            self._anchor = seen, self.spans[seen][0]

    def take_drift(self) -> float:
        """Return how far what was in view has moved since `look_at`."""
        (line, was), self._anchor = self._anchor or (None, self._length), None
        return (self._length if line is None else self.spans.get(line, (was,))[0]) - was

    def _set_window(self, start: int, stop: int) -> None:
        start = int(clamp(start, 0, self._count - 1))
        self.window = range(start, min(max(stop, start + 1), self._count))

    def _line_at(self, position: float) -> int:
        line, edge = 0, 0.0  # the first line that may hold it, and where that starts
        position = clamp(position, 0, self._length)
        for built, (start, end) in self.spans.items():
            if position < start:
                break
            if position < end + self._gap:
                return built
            line, edge = built + 1, end + self._gap
        return line + math.floor((position - edge) / self._pitch)
