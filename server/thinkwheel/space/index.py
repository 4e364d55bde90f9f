"""An index of boxes of very different sizes: a grid for each class of width and height.

A box is in one bucket, by its centre, and is at most half as large. So a query looks at few buckets
of each grid, and a box that moves needs no attention until its centre leaves the bucket.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import floor, frexp
from typing import Any


class Bucket(dict[Any, None]):
    """Its keys are its members."""

    __slots__ = ("column", "grid", "max_x", "max_y", "min_x", "min_y", "row")

    def __init__(self, grid: Grid, column: int, row: int) -> None:
        self.grid, self.column, self.row = grid, column, row
        self.min_x, self.min_y = column * grid.width, row * grid.height
        self.max_x, self.max_y = self.min_x + grid.width, self.min_y + grid.height

    def remove(self, member: Any) -> None:
        del self[member]
        if not self:
            grid = self.grid
            del grid.columns[self.column][self.row]
            if not grid.columns[self.column]:
                del grid.columns[self.column]
            if not grid.columns:
                del grid.index.grids[grid.width, grid.height]


class Grid:
    __slots__ = ("columns", "height", "index", "reach_x", "reach_y", "width")

    def __init__(self, index: BoxIndex, width: float, height: float) -> None:
        self.index, self.width, self.height = index, width, height
        self.columns: dict[int, dict[int, Bucket]] = {}
        self.reach_x = self.reach_y = 0.0  # how far a member may stick out of its bucket

    def bucket_at(self, x: float, y: float) -> Bucket:
        column, row = floor(x / self.width), floor(y / self.height)
        rows = self.columns.setdefault(column, {})
        return rows.get(row) or rows.setdefault(row, Bucket(self, column, row))

    def collect(
        self, found: list[Any], left: float, top: float, right: float, bottom: float
    ) -> None:
        width, height, columns = self.width, self.height, self.columns
        high, low = floor((top - self.reach_y) / height), floor((bottom + self.reach_y) / height)
        first, last = floor((left - self.reach_x) / width), floor((right + self.reach_x) / width)
        for column in range(first, last + 1) if last - first < 8 else _keys(columns, first, last):
            if rows := columns.get(column):
                for row in range(high, low + 1) if low - high < 8 else _keys(rows, high, low):
                    if row in rows:
                        found += rows[row]

    def collect_along(
        self, found: list[Any], x: float, y: float, end_x: float, end_y: float
    ) -> None:
        """In each column, only the rows that the segment passes there. It runs to the right."""
        width, height, columns, reach = self.width, self.height, self.columns, self.reach_x
        if end_x - x < width:
            self.collect(found, x, min(y, end_y), end_x, max(y, end_y))
            return
        slope = (end_y - y) / (end_x - x)
        for column in _keys(columns, floor((x - reach) / width), floor((end_x + reach) / width)):
            if rows := columns.get(column):
                left, right = column * width - reach, (column + 1) * width + reach
                top = y + slope * (left - x) if left > x else y
                bottom = y + slope * (right - x) if right < end_x else end_y
                if slope < 0:
                    top, bottom = bottom, top
                high, low = (top - self.reach_y) / height, (bottom + self.reach_y) / height
                for row in _keys(rows, floor(high), floor(low)):
                    if row in rows:
                        found += rows[row]


def _keys(held: dict[int, Any], first: int, last: int) -> Iterable[int]:
    """At least the keys in a range, without counting through one that is mostly empty."""
    if last - first <= len(held) + 8:
        return range(first, last + 1)
    return [key for key in held if first <= key <= last]


class BoxIndex:
    """Its queries give every member that could be there, and some more, in no order."""

    __slots__ = ("grids",)

    def __init__(self) -> None:
        self.grids: dict[tuple[float, float], Grid] = {}

    def add(self, member: Any, x: float, y: float, width: float, height: float) -> Bucket:
        longer = max(width, height)
        if longer <= 4 * min(width, height):  # each further grid costs every query a look
            size = _bucket_side(longer), _bucket_side(longer)
        else:
            size = _bucket_side(width), _bucket_side(height)
        grid = self.grids.get(size) or self.grids.setdefault(size, Grid(self, *size))
        grid.reach_x, grid.reach_y = max(grid.reach_x, width / 2), max(grid.reach_y, height / 2)
        bucket = grid.bucket_at(x, y)
        bucket[member] = None
        return bucket

    def in_area(self, left: float, top: float, right: float, bottom: float) -> list[Any]:
        found: list[Any] = []
        for grid in self.grids.values():
            grid.collect(found, left, top, right, bottom)
        return found

    def along(self, x: float, y: float, end_x: float, end_y: float) -> list[Any]:
        found: list[Any] = []
        ends = (x, y, end_x, end_y) if x <= end_x else (end_x, end_y, x, y)
        for grid in self.grids.values():
            grid.collect_along(found, *ends)
        return found


def _bucket_side(side: float) -> float:
    """The least power of 4 that is at least twice as long."""
    fraction, exponent = frexp(side)
    return 4.0 ** ((exponent + 1 + (fraction > 0.5)) // 2)
