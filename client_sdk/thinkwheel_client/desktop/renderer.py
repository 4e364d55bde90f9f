"""A draw list on a pygame surface."""

from collections.abc import Callable, Iterable
from math import atan2, ceil, cos, degrees, floor, hypot, pi, sin
from os import PathLike

import pygame
from msgspec.structs import replace
from pygame import Surface

from ..ui import draw as op
from ..ui.dots import rects_of
from ..ui.geometry import Matrix, Point, apply, clamp, multiply, nearest
from . import stamps
from .fonts import Fonts, printable
from .lines import stroked
from .maps import MapPainter
from .points import LARGEST_POINT, draw_points

LARGEST_STAMP = 4_000_000
"""Pixels. Of a larger shape, only the part that shows is made."""
LARGEST_CORNER = 128
_FAR = 30_000  # pixels from the surface; SDL's coordinates are 32-bit, and it visits each row


class Renderer:
    """Draws a draw list, and is its tree's Metrics. `sprite` gives a 32-bit image by name."""

    def __init__(
        self,
        sprite: Callable[[str], Surface | None] = lambda name: None,
        font: str | PathLike[str] | None = None,
    ) -> None:
        self._sprite, self._fonts, self._stamps = sprite, Fonts(font), stamps.Stamps()
        self._maps = MapPainter(sprite, self._stamps)

    def text_width(self, text: str, size: float, bold: bool) -> float:
        """Return the width of one line of text."""
        return self._fonts.width(text, size, bold)

    def sprite_size(self, name: str) -> tuple[float, float] | None:
        """Return the image's size in pixels, or None if `sprite` has none."""
        image = self._sprite(name)
        return None if image is None else image.size

    def sprite_alpha(self, name: str, u: float, v: float) -> float:
        """Return the opacity, from 0 to 1, at a point given in shares of the image's size."""
        image = self._sprite(name)
        if image is None:
            return 1
        x, y = (
            int(clamp(at * side, 0, side - 1)) for at, side in zip((u, v), image.size, strict=True)
        )
        return image.get_at((x, y)).a / 255

    def draw(self, surface: Surface, commands: Iterable[op.Command]) -> None:
        """Draw over what is on an opaque surface."""
        origin: Matrix = (1, 0, 0, 1, 0, 0)
        clips: list[pygame.Rect] = []
        masks: list[tuple[Surface, Surface]] = []
        for command in commands:
            match command:
                case op.Origin():
                    origin = (command.scale, 0, 0, command.scale, command.x, command.y)
                case op.Rect() | op.Sprite() | op.Text():
                    self._shape(surface, command, origin)
                case op.Tiles(x, y, width, height):
                    matrix = multiply(origin, command.matrix)
                    self._maps.tiles(surface, command, matrix, _area((x, y, width, height), matrix))
                case op.Line():
                    self._line(surface, command, multiply(origin, command.matrix))
                case op.Points():
                    self._points(surface, command, origin)
                case op.Shade():
                    self._maps.shade(surface, command, origin)
                case op.PushClip((left, top, right, bottom)):
                    clips.append(surface.get_clip())
                    corners = [apply(origin, left, top), apply(origin, right, bottom)]
                    surface.set_clip(_pixels(corners).clip(clips[-1]))
                case op.PopClip():
                    surface.set_clip(clips.pop())
                case op.PushMask(shapes):
                    clips.append(surface.get_clip())
                    masks.append(self._begin_mask(surface, shapes, origin))
                case op.PopMask():
                    _end_mask(surface, *masks.pop())
                    surface.set_clip(clips.pop())

    def _points(self, surface: Surface, points: op.Points, origin: Matrix) -> None:
        view = op.Origin(origin[4], origin[5], origin[0])
        if points.size * view.scale <= LARGEST_POINT:
            draw_points(surface, points, view, self._stamps)
        else:
            for rect in rects_of(points, view, surface.size):
                self._shape(surface, rect, origin)

    def _begin_mask(
        self, surface: Surface, shapes: Iterable[op.Shape], origin: Matrix
    ) -> tuple[Surface, Surface]:
        """Narrow the clip to the mask, and return its coverage and what is under it so far."""
        corners = [at for s in shapes for at in _corners(self._box(s), multiply(origin, s.matrix))]
        area = _pixels(corners or [(0, 0)]).clip(surface.get_clip())
        coverage = stamps.blank(area.size, op.WHITE)
        shifted = multiply((1, 0, 0, 1, -area.x, -area.y), origin)
        for shape in shapes:
            self._shape(coverage, replace(shape, color=op.WHITE), shifted)
        coverage.fill((255, 255, 255, 0), special_flags=pygame.BLEND_RGBA_MAX)
        surface.set_clip(area)
        return coverage, _copy(surface, area)

    def _box(self, shape: op.Shape) -> tuple[float, float, float, float]:
        if not isinstance(shape, op.Text):
            return shape.x, shape.y, shape.width, shape.height
        font = self._fonts.get(shape.size, shape.bold)
        height = font.get_height() * shape.size / font.point_size
        width = self.text_width(shape.text, shape.size, shape.bold)
        return shape.x, shape.y - height / 2, width, height

    def _shape(self, surface: Surface, shape: op.Shape, origin: Matrix) -> None:
        matrix, box = multiply(origin, shape.matrix), self._box(shape)
        area = _area(box, matrix)
        if isinstance(shape, op.Rect) and shape.width > 0 and shape.height > 0:
            area.size = max(1, area.width), max(1, area.height)  # a hairline still shows
        if not area.colliderect(surface.get_clip()):
            return
        if isinstance(shape, op.Rect):
            self._rect(surface, shape, matrix, area)
        elif isinstance(shape, op.Sprite):
            self._image(surface, shape, matrix, area)
        else:
            self._text(surface, shape, matrix, area)

    def _rect(self, surface: Surface, shape: op.Rect, matrix: Matrix, area: pygame.Rect) -> None:
        a, b, c, d, _, _ = matrix
        radius = nearest(min(shape.radius * abs(a), area.width // 2, area.height // 2))
        border = max(1, nearest(shape.border * abs(a))) if shape.border else 0
        is_squashed = abs(abs(a) - abs(d)) > 1e-6 and (radius or border)
        if b or c or is_squashed or radius > LARGEST_CORNER or border > radius > 0:
            _polygon(surface, shape, matrix, area.inflate(2, 2).clip(surface.get_clip()))
        elif not (radius or border) and shape.color[3] == 255:
            surface.fill(shape.color, area.clip(surface.get_clip()))
        else:
            if area.width * area.height > LARGEST_STAMP:
                spare = 2 * (2 * radius + border)  # so that the edges that we cut stay out of sight
                area = area.clip(surface.get_clip().inflate(spare, spare))
            stamp = self._stamps.get(stamps.rounded, *area.size, shape.color, radius, border)
            surface.blit(stamp, area)

    def _line(self, surface: Surface, line: op.Line, matrix: Matrix) -> None:
        (xs, ys), width = zip(*line.points, strict=True), line.width
        corner = line.x + min(xs) - width, line.y + min(ys) - width
        box = *corner, max(xs) - min(xs) + 2 * width, max(ys) - min(ys) + 2 * width
        if area := _area(box, matrix).clip(surface.get_clip()):
            inside = multiply((1, 0, 0, 1, -area.x, -area.y), matrix)
            surface.blit(self._stamps.get(stroked, line, inside, area.size), area)

    def _image(self, surface: Surface, shape: op.Sprite, matrix: Matrix, area: pygame.Rect) -> None:
        image = self._sprite(shape.name)
        if image is None:
            return
        left, top, right, bottom = shape.uv
        is_upright = _is_upright(matrix)
        if is_upright and area.width * area.height > LARGEST_STAMP:
            (x0, y0), _, (x1, y1), _ = _corners(self._box(shape), matrix)
            area = area.clip(surface.get_clip())
            left, right = (
                left + (right - left) * (x - x0) / (x1 - x0) for x in (area.left, area.right)
            )
            top, bottom = (
                top + (bottom - top) * (y - y0) / (y1 - y0) for y in (area.top, area.bottom)
            )
        flips = left > right, top > bottom
        (left, right), (top, bottom) = sorted((left, right)), sorted((top, bottom))
        x, y = floor(left * image.width + 1e-6), floor(top * image.height + 1e-6)
        width, height = ceil(right * image.width - 1e-6) - x, ceil(bottom * image.height - 1e-6) - y
        part = pygame.Rect(x, y, width, height).clip(image.get_rect())
        size = area.size if is_upright else _size(shape.width, shape.height, matrix)
        if part and 0 < size[0] * size[1] <= 4 * LARGEST_STAMP:
            manner = shape.color, flips, shape.crisp
            stamp = self._stamps.get(stamps.stretched, image, tuple(part), size, *manner)
            self._place(surface, stamp, matrix, area)

    def _text(self, surface: Surface, shape: op.Text, matrix: Matrix, area: pygame.Rect) -> None:
        _, _, width, height = self._box(shape)
        size = _size(width, height, matrix)
        if not 0 < size[0] * size[1] <= LARGEST_STAMP:
            return
        font = self._fonts.get(shape.size * _scales(matrix)[1], shape.bold)
        stamp = self._stamps.get(stamps.lettered, font, printable(shape.text), shape.color)
        if abs(stamp.width - size[0]) > 1:  # hinting makes a font's width uneven across sizes
            stamp = self._stamps.get(stamps.resized, stamp, size)
        self._place(surface, stamp, matrix, area)

    def _place(self, surface: Surface, stamp: Surface, matrix: Matrix, area: pygame.Rect) -> None:
        if not _is_upright(matrix):
            a, b, c, d, _, _ = matrix
            angle = round(degrees(atan2(b, a)), 1)
            stamp = self._stamps.get(stamps.turned, stamp, angle, a * d < b * c)
        surface.blit(stamp, stamp.get_rect(center=area.center))


def _end_mask(surface: Surface, coverage: Surface, under: Surface) -> None:
    area = surface.get_clip()
    content = _copy(surface, area)
    content.blit(coverage, (0, 0), special_flags=pygame.BLEND_RGBA_MULT)
    surface.blit(under, area)
    surface.blit(content, area)


def _copy(surface: Surface, area: pygame.Rect) -> Surface:
    copy = Surface(area.size, pygame.SRCALPHA)
    copy.blit(surface, (0, 0), area)
    return copy


def _polygon(surface: Surface, shape: op.Rect, matrix: Matrix, area: pygame.Rect) -> None:
    """The slow way, which is right under any matrix."""
    factor = stamps.SUPERSAMPLING if area.width * area.height < 100_000 else 1
    matrix = multiply((factor, 0, 0, factor, -area.x * factor, -area.y * factor), matrix)
    layer = stamps.blank((area.width * factor, area.height * factor), shape.color)
    pygame.draw.polygon(layer, shape.color, _outline(shape, 0, matrix))
    if 0 < 2 * shape.border < min(shape.width, shape.height):
        pygame.draw.polygon(layer, (*shape.color[:3], 0), _outline(shape, shape.border, matrix))
    surface.blit(pygame.transform.smoothscale(layer, area.size) if factor > 1 else layer, area)


def _outline(shape: op.Rect, inset: float, matrix: Matrix) -> list[Point]:
    radius = max(0, min(shape.radius, shape.width / 2, shape.height / 2) - inset)
    left, right = shape.x + inset + radius, shape.x + shape.width - inset - radius
    top, bottom = shape.y + inset + radius, shape.y + shape.height - inset - radius
    steps = 24 if radius else 1
    points = []
    for quarter, (x, y) in enumerate([(right, bottom), (left, bottom), (left, top), (right, top)]):
        for step in range(steps + 1):
            angle = (quarter + step / steps) * pi / 2
            px, py = apply(matrix, x + radius * cos(angle), y + radius * sin(angle))
            points.append((clamp(px, -_FAR, _FAR), clamp(py, -_FAR, _FAR)))
    return points


def _corners(box: Iterable[float], matrix: Matrix) -> list[Point]:
    x, y, width, height = box
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    return [apply(matrix, *corner) for corner in corners]


def _pixels(points: list[Point]) -> pygame.Rect:
    """Each edge is rounded by itself, so that shapes that touch leave no gap."""
    xs, ys = zip(*points, strict=True)
    edges = (min(xs), min(ys), max(xs), max(ys))
    left, top, right, bottom = (nearest(clamp(edge, -_FAR, _FAR)) for edge in edges)
    return pygame.Rect(left, top, right - left, bottom - top)


def _area(box: tuple[float, float, float, float], matrix: Matrix) -> pygame.Rect:
    """The pixels that a box covers, by a short way for nearly all of them."""
    x, y, width, height = box
    a, b, c, d, e, f = matrix
    left, top = a * x + e + 0.5, d * y + f + 0.5
    right, bottom = left + a * width, top + d * height
    if b or c or not (-_FAR < left < right < _FAR and -_FAR < top < bottom < _FAR):
        return _pixels(_corners(box, matrix))
    left, top = floor(left), floor(top)
    return pygame.Rect(left, top, floor(right) - left, floor(bottom) - top)


def _is_upright(matrix: Matrix) -> bool:
    a, b, c, d, _, _ = matrix
    return a > 0 and d > 0 and not (b or c)


def _scales(matrix: Matrix) -> Point:
    a, b, c, d, _, _ = matrix
    return hypot(a, b), hypot(c, d)


def _size(width: float, height: float, matrix: Matrix) -> tuple[int, int]:
    across, down = _scales(matrix)
    return nearest(width * across), nearest(height * down)
