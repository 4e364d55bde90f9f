"""What can be seen from a point, among opaque tiles.

A beam is an open range of slopes from the eye. It starts as wide as its target, and crosses the
map a column at a time. Each run of clear tiles in a column lets a part of it through, and that part
lights all that it covers of the run. So the answer is exact, where a few sample rays would miss a
shape behind a slit. Between two walls that meet at a corner a beam has no width left, and ends.

`speedups/sight.c` does the same arithmetic in the same order, for rectangles and circles.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import floor, inf
from typing import Any, NamedTuple

from thinkwheel_protocol.space.shapes import Shape

SPECK = 2**-20
"""Of a tile. A point is this big, and is kept this far inside its tile, so none lies on an edge."""
SKIN = 2**-10
"""Of a tile. This much of a shape does not count, since rounding may push it through a corner."""
SLIVER = 1e-13
"""A beam this thin, for its slope, is only the rounding of one that has closed."""

Target = tuple[Any, float, float, Shape | None]
"""Anything, its x and y, and its shape."""
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, from the eye."""


class Walls(NamedTuple):
    cells: Any
    """A byte for each tile, row by row. Those that are not 0 are opaque."""
    columns: int
    rows: int
    tile_width: float
    tile_height: float


NO_WALLS = Walls(b"", 0, 0, 1.0, 1.0)


def in_sight(
    walls: Walls, x: float, y: float, radius: float, margin: float, crowds: list[list[Target]]
) -> list[Any]:
    """What has its centre within the radius, and some part that no wall hides."""
    eye, seen = Eye(walls, x, y), []
    for crowd in crowds:
        for target, at_x, at_y, shape in crowd:
            dx, dy = at_x - x, at_y - y
            if dx * dx + dy * dy <= radius * radius and eye.sees(at_x, at_y, shape, margin):
                seen.append(target)
    return seen


class Axis:
    """The columns, or the rows. All that is off the map is one endless tile at each end."""

    __slots__ = ("count", "eye", "home", "size", "speck")

    def __init__(self, count: int, size: float, eye: float, speck: float) -> None:
        self.count, self.size, self.speck, self.eye = count, size, speck, 0.0
        self.home = self.index(eye)
        self.eye = self.inside(self.home, eye)

    def index(self, at: float) -> int:
        """Of the tile at a place in the world."""
        return floor(min(max(at / self.size, -1), self.count))

    def edge(self, index: int) -> float:
        """Where a tile begins, from the eye."""
        return -inf if index < 0 else inf if index > self.count else index * self.size - self.eye

    def inside(self, index: int, at: float) -> float:
        """A place in the world, from the eye, and clear of its tile's edges."""
        gap = self.speck + self.speck
        return min(max(at - self.eye, self.edge(index) + gap), self.edge(index + 1) - gap)


class Eye:
    __slots__ = ("_across", "_cells", "_down", "_skin", "_speck")

    def __init__(self, walls: Walls, x: float, y: float) -> None:
        tile = min(walls.tile_width, walls.tile_height)
        self._cells, self._speck, self._skin = walls.cells, SPECK * tile, SKIN * tile
        self._across = Axis(walls.columns, walls.tile_width, x, self._speck)
        self._down = Axis(walls.rows, walls.tile_height, y, self._speck)

    def sees(self, x: float, y: float, shape: Shape | None, margin: float) -> bool:
        if not self._across.count:
            return True
        across, down, speck = self._across, self._down, self._speck
        wide, tall = (0.0, 0.0) if shape is None else (shape.width / 2, shape.height / 2)
        radius = 0.0 if shape is None else shape.radius - self._skin
        column, row = across.index(x), down.index(y)
        x, y = across.inside(column, x), down.inside(row, y)
        wide, tall = max(wide - self._skin, speck), max(tall - self._skin, speck)
        if self._sees_shape(x, y, wide, tall, radius):
            return True
        if self._is_opaque(column, row):  # as a shut door is: it shows with a face of its tile
            left, right = across.edge(column), across.edge(column + 1)
            top, bottom = down.edge(row), down.edge(row + 1)
            level = left - speck, top + speck, right + speck, bottom - speck
            upright = left + speck, top - speck, right - speck, bottom + speck
        elif margin:  # it holds out four arms, which walls stop
            left, right = self._arms(across, column, x, wide + margin, column, row)
            top, bottom = self._arms(down, row, y, tall + margin, column, row)
            level = left, y - speck, right, y + speck
            upright = x - speck, top, x + speck, bottom
        else:
            return False
        return self._sees_box(level, 0) or self._sees_box(upright, 0)

    def _is_opaque(self, column: int, row: int) -> bool:
        """The eye's own tile never is, so that one who stands in a bush sees out of it."""
        across, down = self._across, self._down
        return (
            0 <= column < across.count
            and 0 <= row < down.count
            and self._cells[row * across.count + column]
            and (column != across.home or row != down.home)
        )

    def _arms(
        self, axis: Axis, start: int, at: float, length: float, column: int, row: int
    ) -> tuple[float, float]:
        def is_clear(index: int) -> bool:
            cell = (index, row) if axis is self._across else (column, index)
            return not self._is_opaque(*cell)

        first = last = start
        while axis.edge(first) > at - length and is_clear(first - 1):
            first -= 1
        while axis.edge(last + 1) < at + length and is_clear(last + 1):
            last += 1
        low, high = axis.edge(first) + self._speck, axis.edge(last + 1) - self._speck
        return max(at - length, low), min(at + length, high)

    def _sees_shape(self, x: float, y: float, wide: float, tall: float, radius: float) -> bool:
        def sees(x: float, y: float, wide: float, tall: float, radius: float) -> bool:
            return self._sees_box((x - wide, y - tall, x + wide, y + tall), radius)

        if radius <= self._speck or radius == wide == tall:
            return sees(x, y, wide, tall, radius if radius > self._speck else 0)
        dx, dy = wide - radius, tall - radius  # a box with round corners: a cross, and four circles
        corners = [(x - dx, y - dy), (x + dx, y - dy), (x - dx, y + dy), (x + dx, y + dy)]
        is_cross_seen = sees(x, y, wide, dy, 0) or sees(x, y, dx, tall, 0)
        return is_cross_seen or any(sees(*corner, radius, radius, radius) for corner in corners)

    def _sees_box(self, box: Box, radius: float) -> bool:
        """With a radius, it is the circle in the box that must be seen."""
        left, top, right, bottom = box
        mirrored = -right, top, -left, bottom
        return self._sweep(1, box, radius) or self._sweep(-1, mirrored, radius)

    def _sweep(self, step: int, box: Box, radius: float) -> bool:
        """Whether a beam to the right reaches the box. To the left, `step` mirrors the map."""
        across, down = self._across, self._down
        left, top, right, bottom = box
        centre = left + radius, top + radius
        left = max(left, self._speck / 4)
        if left >= right or top >= bottom:
            return False
        beams = [(across.home, 0.0, *_slopes((left, top, right, bottom)))]
        while beams:
            column, near, beam_low, beam_high = beams.pop()
            far = min(across.edge(column + 1) if step > 0 else -across.edge(column), right)
            first = max(beam_low * (far if beam_low < 0 else near), min(top, 0.0))
            last = min(beam_high * (far if beam_high > 0 else near), max(bottom, 0.0))
            rows = range(down.index(first + down.eye), down.index(last + down.eye) + 1)
            for ceiling, ground in self._clear_runs(column, rows):
                low, high = beam_low, beam_high
                if near:
                    low, high = max(low, ceiling / near), min(high, ground / near)
                if not (_is_open(low, high) and (near or ceiling < 0 < ground)):
                    continue
                part = max(near, left), max(ceiling, top), far, min(ground, bottom)
                if _covers(low, high, part) and (
                    not radius or _distance(centre, low, high, part) < radius * radius
                ):
                    return True
                low, high = max(low, ceiling / far), min(high, ground / far)
                if far < right and _is_open(low, high):
                    beams.append((column + step, far, low, high))
        return False

    def _clear_runs(self, column: int, rows: range) -> Iterator[tuple[float, float]]:
        start = rows.start
        for row in range(rows.start, rows.stop + 1):
            if row == rows.stop or self._is_opaque(column, row):
                if start < row:
                    yield self._down.edge(start), self._down.edge(row)
                start = row + 1


def _slopes(box: Box) -> tuple[float, float]:
    left, top, right, bottom = box
    return top / (left if top < 0 else right), bottom / (left if bottom > 0 else right)


def _is_open(low: float, high: float) -> bool:
    return high - low > SLIVER * (abs(low) + abs(high))


def _covers(low: float, high: float, box: Box) -> bool:
    """Whether a beam overlaps a box. To touch it is not enough."""
    left, top, right, bottom = box
    if left >= right or top >= bottom:
        return False
    box_low, box_high = _slopes(box)
    return _is_open(max(low, box_low), min(high, box_high))


def _distance(point: tuple[float, float], low: float, high: float, box: Box) -> float:
    """Squared, from a point to what a beam covers of a box."""
    (x, y), (left, top, right, bottom) = point, box
    nearest_x, nearest_y = min(max(x, left), right), min(max(y, top), bottom)
    if not low <= nearest_y / nearest_x <= high:  # then it is on the side that faces that place
        slope = low if nearest_y / nearest_x < low else high
        if slope:
            enters, leaves = (top, bottom) if slope > 0 else (bottom, top)
            left, right = max(left, enters / slope), min(right, leaves / slope)
        nearest_x = min(max((x + slope * y) / (1 + slope * slope), left), right)
        nearest_y = slope * nearest_x
    dx, dy = nearest_x - x, nearest_y - y
    return dx * dx + dy * dy
