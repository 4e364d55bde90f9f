"""Small surfaces that are costly to make and are drawn again and again."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import pygame
from pygame import Surface

from ..ui.draw import Color

BUDGET = 16_000_000
"""Pixels."""
SUPERSAMPLING = 4  # pygame's own shapes have jagged edges


class Stamps:
    """Remembers what functions return, and forgets the least recently used first."""

    def __init__(self) -> None:
        self._made: OrderedDict[tuple[Any, ...], Surface] = OrderedDict()
        self._pixels = 0

    def get(self, make: Callable[..., Surface], *arguments: Any) -> Surface:
        key = (make, *arguments)
        if key in self._made:
            self._made.move_to_end(key)
            return self._made[key]
        stamp = self._made[key] = make(*arguments)
        self._pixels += _cost(stamp)
        while self._pixels > BUDGET:
            self._pixels -= _cost(self._made.popitem(last=False)[1])
        return stamp


def _cost(stamp: Surface) -> int:
    return stamp.width * stamp.height + 1000  # so that tiny ones cannot pile up either


def blank(size: tuple[int, int], color: Color) -> Surface:
    """Transparent, but of the right color, or scaling would darken the edges of what is drawn."""
    surface = Surface(size, pygame.SRCALPHA)
    surface.fill((*color[:3], 0))
    return surface


def rounded(width: int, height: int, color: Color, radius: int, border: int) -> Surface:
    stamp = blank((width, height), color)
    stamp.fill(color)
    if 0 < 2 * border < min(width, height):
        stamp.fill((*color[:3], 0), stamp.get_rect().inflate(-2 * border, -2 * border))
    if radius:
        reach = radius * SUPERSAMPLING
        disc = blank((2 * reach, 2 * reach), color)
        pygame.draw.circle(disc, color, (reach, reach), reach, border * SUPERSAMPLING)
        disc = pygame.transform.smoothscale(disc, (2 * radius, 2 * radius))
        for across, x in enumerate((0, width - radius)):
            for down, y in enumerate((0, height - radius)):
                stamp.fill((0, 0, 0, 0), (x, y, radius, radius))
                quarter = (across * radius, down * radius, radius, radius)
                stamp.blit(disc, (x, y), quarter, pygame.BLEND_RGBA_MAX)
    return stamp


def stretched(
    image: Surface,
    part: tuple[int, int, int, int],
    size: tuple[int, int],
    color: Color,
    flips: tuple[bool, bool],
    is_crisp: bool,
) -> Surface:
    scale = pygame.transform.scale if is_crisp else pygame.transform.smoothscale
    stamp = scale(pygame.transform.flip(image.subsurface(part), *flips), size)
    stamp.fill(color, special_flags=pygame.BLEND_RGBA_MULT)
    return stamp


def lettered(font: pygame.Font, text: str, color: Color) -> Surface:
    stamp = font.render(text, True, color[:3])
    stamp.set_alpha(color[3])
    return stamp


def turned(stamp: Surface, degrees: float, is_flipped: bool) -> Surface:
    stamp = pygame.transform.flip(stamp, False, is_flipped)
    if degrees % 90 == 0:
        return pygame.transform.rotate(stamp, -degrees)
    result = pygame.transform.rotozoom(stamp, -degrees, 1)
    result.set_alpha(stamp.get_alpha())
    return result


def resized(stamp: Surface, size: tuple[int, int]) -> Surface:
    result = pygame.transform.smoothscale(stamp, size)
    result.set_alpha(stamp.get_alpha())
    return result
