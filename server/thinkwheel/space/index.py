"""An index of boxes of very different sizes: a grid for each class of width and height.

A box is in one bucket, by its centre, and is at most half as large. So a query looks at few buckets
of each grid, and a box that moves needs no attention until its centre leaves the bucket.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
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

    def in_area(self, left: float, top: float, right: float, bottom: float) -> Iterable[Bucket]:
        first, last = (left - self.reach_x) // self.width, (right + self.reach_x) // self.width
        high, low = (top - self.reach_y) // self.height, (bottom + self.reach_y) // self.height
        buckets = self.buckets
        if (last - first + 1) * (low - high + 1) > len(buckets):
            return [b for (x, y), b in buckets.items() if first <= x <= last and high <= y <= low]
        rows = range(int(high), int(low) + 1)
        return [
            bucket
            for column in range(int(first), int(last) + 1)
            for row in rows
            if (bucket := buckets.get((column, row)))
        ]

    def along(self, x0: float, y0: float, x1: float, y1: float) -> Iterable[Bucket]:
        dx, dy = x1 - x0, y1 - y0
        parts = floor(min(abs(dx) / self.width, abs(dy) / self.height) / 2) + 1
        if parts > len(self.buckets):
            parts = 1
        found: set[Bucket] = set()
        for part in range(parts):  # each has a box that is not much more than the line
            xa, xb = x0 + dx * part / parts, x0 + dx * (part + 1) / parts
            ya, yb = y0 + dy * part / parts, y0 + dy * (part + 1) / parts
            found.update(self.in_area(min(xa, xb), min(ya, yb), max(xa, xb), max(ya, yb)))
        return found


class BoxIndex:
    """Its queries give every member that could be there, and some more, in no order."""

    __slots__ = ("grids",)

    def __init__(self) -> None:
        self.grids: dict[tuple[float, float], Grid] = {}

    def add(self, member: Any, x: float, y: float, width: float, height: float) -> Bucket:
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
            for bucket in grid.in_area(left, top, right, bottom):
                found += bucket.members
        return found

    def along(self, x0: float, y0: float, x1: float, y1: float) -> Iterator[Any]:
        for grid in self.grids.values():
            for bucket in grid.along(x0, y0, x1, y1):
                yield from bucket.members


def _bucket_side(side: float) -> float:
    """The least power of 4 that is at least twice as long."""
    fraction, exponent = frexp(side)
    return 4.0 ** ((exponent + 1 + (fraction > 0.5)) // 2)
