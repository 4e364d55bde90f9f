"""An index of boxes of very different sizes: a grid for each class of width and height.

A box is in one bucket, by its centre, and is at most half as large. So a query looks at few buckets
of each grid, and a box that moves needs no attention until its centre leaves the bucket.
"""

from __future__ import annotations

from math import floor, frexp
from typing import Any

Key = tuple[int, int]


class Bucket:
    __slots__ = ("grid", "key", "max_x", "max_y", "members", "min_x", "min_y")

    def __init__(self, grid: Grid, key: Key) -> None:
        self.grid, self.key = grid, key
        self.members: dict[Any, None] = {}
        self.min_x, self.min_y = key[0] * grid.width, key[1] * grid.height
        self.max_x, self.max_y = self.min_x + grid.width, self.min_y + grid.height

    def remove(self, member: Any) -> None:
        del self.members[member]
        if not self.members:
            grid = self.grid
            del grid.buckets[self.key]
            if not grid.buckets:
                del grid.index.grids[grid.width, grid.height]


class Grid:
    __slots__ = ("buckets", "height", "index", "reach_x", "reach_y", "width")

    def __init__(self, index: BoxIndex, width: float, height: float) -> None:
        self.index, self.width, self.height = index, width, height
        self.buckets: dict[Key, Bucket] = {}
        self.reach_x = self.reach_y = 0.0  # how far a member may stick out of its bucket

    def collect(
        self, found: list[Any], left: float, top: float, right: float, bottom: float
    ) -> None:
        width, height, buckets = self.width, self.height, self.buckets
        column, last = floor((left - self.reach_x) / width), floor((right + self.reach_x) / width)
        high, low = floor((top - self.reach_y) / height), floor((bottom + self.reach_y) / height)
        if (last - column + 1) * (low - high + 1) > len(buckets):
            for (x, y), each in buckets.items():
                if column <= x <= last and high <= y <= low:
                    found += each.members
            return
        while column <= last:  # mostly once or twice, and then making a range costs more
            row = high
            while row <= low:
                if bucket := buckets.get((column, row)):
                    found += bucket.members
                row += 1
            column += 1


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
        key = floor(x / grid.width), floor(y / grid.height)
        bucket = grid.buckets.get(key) or grid.buckets.setdefault(key, Bucket(grid, key))
        bucket.members[member] = None
        return bucket

    def in_area(self, left: float, top: float, right: float, bottom: float) -> list[Any]:
        found: list[Any] = []
        for grid in self.grids.values():
            grid.collect(found, left, top, right, bottom)
        return found

    def along(self, x: float, y: float, end_x: float, end_y: float) -> set[Any]:
        """It looks at a slanting segment in parts, whose boxes are not much more than the line."""
        found: list[Any] = []
        if end_x < x:
            x, y, end_x, end_y = end_x, end_y, x, y
        dx, dy = end_x - x, end_y - y
        for grid in self.grids.values():
            parts = floor(min(dx / grid.width, abs(dy) / grid.height)) + 1
            if parts > len(grid.buckets):
                parts = 1
            left, y0 = x, y
            for part in range(1, parts + 1):
                right, y1 = x + dx * part / parts, y + dy * part / parts
                grid.collect(found, left, y1 if dy < 0 else y0, right, y0 if dy < 0 else y1)
                left, y0 = right, y1
        return set(found)


def _bucket_side(side: float) -> float:
    """The least power of 4 that is at least twice as long."""
    fraction, exponent = frexp(side)
    return 4.0 ** ((exponent + 1 + (fraction > 0.5)) // 2)
