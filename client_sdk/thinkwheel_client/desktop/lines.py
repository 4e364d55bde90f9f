"""Thick lines with smooth edges, which pygame does not have."""

from itertools import pairwise
from math import dist, hypot

import pygame
from pygame import Surface

from ..ui.draw import Line
from ..ui.geometry import Matrix, apply, clamp
from .stamps import SUPERSAMPLING, blank

_FAR = 30_000  # pixels; SDL visits each row of a shape, even off the surface


def stroked(line: Line, matrix: Matrix, size: tuple[int, int]) -> Surface:
    """The matrix leads to the pixels of the surface that it returns."""
    factor = SUPERSAMPLING if size[0] * size[1] < 100_000 else 2
    layer = blank((size[0] * factor, size[1] * factor), line.color)
    width = line.width * hypot(*matrix[:2]) * factor - 1  # a polygon takes in its edge's pixels
    reach = clamp(width / 2, 0.5, _FAR)
    places = (apply(matrix, line.x + x, line.y + y) for x, y in line.points)
    corners = [(clamp(x * factor, -_FAR, _FAR), clamp(y * factor, -_FAR, _FAR)) for x, y in places]
    for (x0, y0), (x1, y1) in pairwise(corners):
        if length := dist((x0, y0), (x1, y1)):
            x, y = (y0 - y1) * reach / length, (x1 - x0) * reach / length
            quad = (x0 + x, y0 + y), (x1 + x, y1 + y), (x1 - x, y1 - y), (x0 - x, y0 - y)
            pygame.draw.polygon(layer, line.color, quad)
    for corner in corners:
        pygame.draw.circle(layer, line.color, corner, reach)
    return pygame.transform.smoothscale(layer, size)
