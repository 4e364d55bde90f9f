"""Where the dots of a `Points` command lie, for hit tests and for renderers."""

from thinkwheel_client.ui.draw import Color, Origin, Points, Rect
from thinkwheel_client.ui.geometry import Box, Point, nearest

SMALLEST_POINT = 1.5
"""Pixels across, however far out the camera is."""

Dot = tuple[int, float, float]
"""A point's row, and its place as drawn."""


def color_of(points: Points, level: int) -> Color:
    """Return one of its `colors`, with `opacity` applied."""
    red, green, blue, alpha = points.colors[4 * level : 4 * level + 4]
    return red, green, blue, nearest(alpha * points.opacity)


def within(points: Points, box: Box) -> list[Dot]:
    """Return each dot whose middle is in a box."""
    (left, top, right, bottom), share = box, points.progress
    ways = zip(points.from_x, points.from_y, points.x, points.y, strict=True)
    return [
        (row, x, y)
        for row, (x0, y0, x1, y1) in enumerate(ways)
        if left <= (x := x0 + (x1 - x0) * share) <= right
        and top <= (y := y0 + (y1 - y0) * share) <= bottom
    ]


def on_screen(points: Points, origin: Origin, screen: Point) -> list[Dot]:
    """Return each dot that shows on a screen of this size."""
    reach = max(points.size, SMALLEST_POINT / origin.scale) / 2
    left, top = -origin.x / origin.scale, -origin.y / origin.scale
    right, bottom = left + screen[0] / origin.scale, top + screen[1] / origin.scale
    return within(points, (left - reach, top - reach, right + reach, bottom + reach))


def rects_of(points: Points, origin: Origin, screen: Point) -> list[Rect]:
    """Return the dots that show, as round Rects."""
    size = max(points.size, SMALLEST_POINT / origin.scale)
    return [
        Rect(x - size / 2, y - size / 2, size, size, color_of(points, points.levels[row]), size / 2)
        for row, x, y in on_screen(points, origin, screen)
    ]
