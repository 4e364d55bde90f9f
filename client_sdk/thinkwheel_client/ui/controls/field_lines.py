"""Where each character of a field's text is."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from thinkwheel_client.ui.text import clusters


class Line(NamedTuple):
    start: int
    text: str
    runs_on: bool  # it was wrapped


class FieldLines:
    """As in a browser's textarea, no character is dropped: spaces hang past the end of a line."""

    def __init__(self, text: str, limit: float, width_of: Callable[[str], float]) -> None:
        self._limit, self._width_of = limit, width_of
        self.lines: list[Line] = []
        start = 0
        for paragraph in text.split("\n"):
            parts = self._wrap(paragraph)
            for index, part in enumerate(parts):
                self.lines.append(Line(start, part, index < len(parts) - 1))
                start += len(part)
            start += 1

    def _wrap(self, paragraph: str) -> list[str]:
        def fits(line: str) -> bool:
            return self._width_of(line.rstrip()) <= self._limit

        if self._limit == math.inf:
            return [paragraph]
        parts = [""]
        for word in re.findall("[^ ]+ *| +", paragraph):
            pieces = [word] if fits(word) else clusters(word)
            if len(pieces) > 1 and parts[-1]:
                parts.append("")
            for piece in pieces:
                if parts[-1] and piece != " " and not fits(parts[-1] + piece):
                    parts.append("")
                parts[-1] += piece
        return parts

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def width(self) -> float:
        return max(self._x(line, line.start + len(line.text)) for line in self.lines)

    def place_of(self, index: int) -> tuple[float, int]:
        """Return the x and the row of a caret."""
        row = max(row for row, line in enumerate(self.lines) if line.start <= index)
        return self._x(self.lines[row], index), row

    def stops(self, row: int) -> list[int]:
        """Return where a caret may stand. The end of a line that runs on starts the next."""
        start, text, runs_on = self.lines[row]
        stops = list(accumulate(map(len, clusters(text)), initial=start))
        return stops[:-1] if runs_on else stops

    def nearest(self, x: float, row: int) -> int:
        """Past the first or last row, it is that end of the text."""
        if not 0 <= row < len(self.lines):
            return 0 if row < 0 else self.stops(-1)[-1]
        return min(self.stops(row), key=lambda stop: abs(self._x(self.lines[row], stop) - x))

    def spans(self, start: int, end: int) -> Iterator[tuple[float, int, float]]:
        """Yield the x, row and width of each part of a selection."""
        for row, line in enumerate(self.lines):
            if line.start < end and (left := self._x(line, start)) < (right := self._x(line, end)):
                yield left, row, right - left

    def _x(self, line: Line, index: int) -> float:
        return min(self._width_of(line.text[: max(0, index - line.start)]), self._limit)
