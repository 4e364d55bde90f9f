"""Thick lines with smooth edges, which pygame does not have."""

from itertools import pairwise
from math import dist

import pygame
from pygame import Surface

from ..ui.draw import Color
from ..ui.geometry import Point
from .stamps import blank


def stroked(
    points: tuple[Point, ...], width: float, color: Color, size: tuple[int, int]
) -> Surface:
    """The points are in pixels, from the corner of the surface that it returns."""
    factor = 4 if size[0] * size[1] < 100_000 else 2
    layer = blank((size[0] * factor, size[1] * factor), color)
    reach = max(0.5, (width * factor - 1) / 2)  # a polygon takes in the pixels of its edge
    corners = [(x * factor, y * factor) for x, y in points]
    for (x0, y0), (x1, y1) in pairwise(corners):
        if length := dist((x0, y0), (x1, y1)):
            x, y = (y0 - y1) * reach / length, (x1 - x0) * reach / length
            quad = (x0 + x, y0 + y), (x1 + x, y1 + y), (x1 - x, y1 - y), (x0 - x, y0 - y)
            pygame.draw.polygon(layer, color, quad)
    for corner in corners:
        pygame.draw.circle(layer, color, corner, reach)
    return pygame.transform.smoothscale(layer, size)
