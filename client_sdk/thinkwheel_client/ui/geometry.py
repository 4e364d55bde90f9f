"""Points, boxes and affine transforms. Y points down."""

import math
from collections.abc import Sequence
from typing import Generic, TypeVar

T = TypeVar("T")

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""
Matrix = tuple[float, float, float, float, float, float]
"""(a, b, c, d, e, f) takes (x, y) to (ax + cy + e, bx + dy + f), as in a browser's canvas."""

IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
NOWHERE: Box = (math.inf, math.inf, -math.inf, -math.inf)


def clamp(value: float, low: float, high: float) -> float:
    """If the limits cross, `low` wins."""
    return max(low, min(value, high))


def nearest(value: float) -> int:
    """Round halves up, as JavaScript does."""
    return math.floor(value + 0.5)


def steady(pixels: float) -> int:
    """Round so that a half goes the same way whatever small error is in it."""
    return math.floor(pixels + 0.51)


def pair(value: float | Sequence[float]) -> Point:
    return (value, value) if isinstance(value, int | float) else (value[0], value[1])


def insets(value: float | Sequence[float]) -> Box:
    if isinstance(value, int | float):
        return value, value, value, value
    return value[0], value[1], value[-2], value[-1]


def apply(m: Matrix, x: float, y: float) -> Point:
    return m[0] * x + m[2] * y + m[4], m[1] * x + m[3] * y + m[5]


def unapply(m: Matrix, x: float, y: float) -> Point | None:
    """Return the point that `m` takes to (x, y), or None if `m` is flat."""
    determinant = m[0] * m[3] - m[1] * m[2]
    if abs(determinant) < 1e-12:
        return None
    x, y = x - m[4], y - m[5]
    return (m[3] * x - m[2] * y) / determinant, (m[0] * y - m[1] * x) / determinant


def multiply(outer: Matrix, inner: Matrix) -> Matrix:
    a, b, c, d, _, _ = outer
    return (
        a * inner[0] + c * inner[1],
        b * inner[0] + d * inner[1],
        a * inner[2] + c * inner[3],
        b * inner[2] + d * inner[3],
        *apply(outer, inner[4], inner[5]),
    )


def enclose(m: Matrix, box: Box) -> Box:
    """Return the smallest upright box around `box` as `m` transforms it."""
    left, top, right, bottom = box
    if left > right or top > bottom:
        return NOWHERE
    a, b, c, d, e, f = m
    if b == 0 and c == 0 and a > 0 and d > 0:
        return a * left + e, d * top + f, a * right + e, d * bottom + f
    corners = [apply(m, x, y) for x in (left, right) for y in (top, bottom)]
    xs, ys = zip(*corners, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def intersect(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def overlaps(a: Box, b: Box) -> bool:
    left, top, right, bottom = intersect(a, b)
    return left < right and top < bottom


def contains(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[2] and box[1] <= y < box[3]


class Buckets(Generic[T]):
    """A grid over `box`, with cells about as large as the average item."""

    def __init__(self, box: Box, items: Sequence[T], boxes: Sequence[Box]) -> None:
        self._box = box
        cells = []
        for axis in (0, 1):
            total = sum(max(0, each[axis + 2] - each[axis]) for each in boxes)
            fitting = (box[axis + 2] - box[axis]) * len(boxes) / total if total else 1
            cells.append(math.ceil(clamp(fitting, 1, len(boxes))))
        # Small items far apart would ask for far more cells than there are items.
        excess = math.sqrt(max(1, cells[0] * cells[1] / (4 * len(boxes) + 1)))
        self._counts = [math.ceil(count / excess) for count in cells]
        self._cells: dict[int, list[T]] = {}
        for item, (left, top, right, bottom) in zip(items, boxes, strict=True):
            if left <= right:
                columns = range(self._index(0, left), self._index(0, right) + 1)
                for row in range(self._index(1, top), self._index(1, bottom) + 1):
                    for column in columns:
                        self._cells.setdefault(row * self._counts[0] + column, []).append(item)

    def at(self, x: float, y: float) -> Sequence[T]:
        return self._cells.get(self._index(1, y) * self._counts[0] + self._index(0, x), ())

    def _index(self, axis: int, value: float) -> int:
        low, high, count = self._box[axis], self._box[axis + 2], self._counts[axis]
        return int(clamp((value - low) / (high - low) * count, 0, count - 1)) if high > low else 0
