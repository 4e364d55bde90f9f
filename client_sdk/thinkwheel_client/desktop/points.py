"""A swarm's points, on a pygame surface."""

from math import ceil, floor, hypot

from pygame import Surface

from ..ui.dots import SMALLEST_POINT, color_of, on_screen
from ..ui.draw import Color, Origin, Points
from ..ui.geometry import clamp
from .stamps import Stamps, blank, rounded

LARGEST_POINT = 48
"""Pixels across. Few larger ones fit on a screen, so they are drawn as Rects."""
_LARGEST_EXACT = 8  # larger ones are a whole number of pixels across


def draw_points(surface: Surface, points: Points, origin: Origin, stamps: Stamps) -> None:
    """Each goes on the nearest whole pixel."""
    scale, levels = origin.scale, points.levels
    width = round(max(points.size * scale, SMALLEST_POINT), 1)
    side = ceil(width) if width <= _LARGEST_EXACT else round(width)
    discs = {
        level: stamps.get(_disc, width, color_of(points, level))
        if width <= _LARGEST_EXACT
        else stamps.get(rounded, side, side, color_of(points, level), side // 2, 0)
        for level in set(levels)
    }
    left, top = origin.x + 0.5 - side / 2, origin.y + 0.5 - side / 2
    surface.fblits(
        (discs[levels[row]], (floor(left + x * scale), floor(top + y * scale)))
        for row, x, y in on_screen(points, origin, surface.size)
    )


def _disc(width: float, color: Color) -> Surface:
    """As in the browser, a pixel is covered by its distance from the edge."""
    side = ceil(width)
    disc, middle = blank((side, side), color), (side - 1) / 2
    for x in range(side):
        for y in range(side):
            coverage = clamp(width / 2 + 0.5 - hypot(x - middle, y - middle), 0, 1)
            disc.set_at((x, y), (*color[:3], round(color[3] * coverage)))
    return disc
