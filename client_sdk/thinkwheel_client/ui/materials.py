"""Colors, and the materials that turn a node's shapes into its commands."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from thinkwheel_client.ui.draw import WHITE, Color, Rect, Shape, Tiles
from thinkwheel_client.ui.geometry import Matrix, clamp, nearest

_AROUND = ((1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7))
_HEX = re.compile("#([0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})")


class Material(Struct, frozen=True):
    """How a node's shapes are painted. A modifier takes one and returns another."""

    tint: tuple[float, ...] = (1, 1, 1, 1)
    """A factor for each channel."""
    opacity: float = 1
    """From 0 to 1."""
    outline: tuple[Color, float] | None = None
    """A color and a width."""
    shadow: tuple[Color, float, float] | None = None
    """A color, and how far right and down."""
    stencil: int = 0
    """The number of masks around the node."""


def parse_color(text: object, names: Mapping[str, str]) -> Color | None:
    if not isinstance(text, str) or not (found := _HEX.fullmatch(names.get(text, text))):
        return None
    digits = found[1] if len(found[1]) > 4 else "".join(digit * 2 for digit in found[1])
    red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
    return red, green, blue, alpha


def modify(material: Material, modifier: Any, names: Mapping[str, str]) -> Material:
    if callable(modifier):
        modified: Material = modifier(material)
        return modified
    kind, *arguments = modifier
    if kind == "fade":
        return replace(material, opacity=material.opacity * arguments[0])
    color = parse_color(arguments[0], names) or WHITE
    if kind == "outline":
        return replace(material, outline=(color, arguments[1]))
    if kind == "shadow":
        return replace(material, shadow=(color, arguments[1], arguments[2]))
    factors = tuple(channel / 255 for channel in color)
    outline, shadow = material.outline, material.shadow
    return replace(
        material,
        tint=tuple(a * b for a, b in zip(material.tint, factors, strict=True)),
        outline=outline and (_tinted(outline[0], factors, 1), outline[1]),
        shadow=shadow and (_tinted(shadow[0], factors, 1), shadow[1], shadow[2]),
    )


def paint(shapes: Sequence[Shape], matrix: Matrix, material: Material) -> list[Shape]:
    """Return the shadows, then the outlines, then the shapes. What is invisible is left out."""
    opacity = material.opacity
    painted: list[Shape] = []
    if material.shadow or material.outline:  # a texture cannot be drawn in one color
        plain = [shape for shape in shapes if not isinstance(shape, Tiles)]
    if material.shadow:
        color, x, y = material.shadow
        color = _tinted(color, (1, 1, 1, 1), opacity)
        painted += (
            replace(shape, x=shape.x + x, y=shape.y + y, color=color, matrix=matrix)
            for shape in plain
            if not (isinstance(shape, Rect) and shape.border)
        )
    if material.outline:
        color = _tinted(material.outline[0], (1, 1, 1, 1), opacity)
        for shape in plain:
            painted += _outline(replace(shape, color=color, matrix=matrix), material.outline[1])
    painted += (
        replace(shape, color=_tinted(shape.color, material.tint, opacity), matrix=matrix)
        for shape in shapes
    )
    return [shape for shape in painted if shape.color[3]]


def _outline(shape: Shape, width: float) -> list[Shape]:
    if isinstance(shape, Rect):
        return [] if shape.border or width <= 0 else [ring(shape, width, width)]
    return [replace(shape, x=shape.x + x * width, y=shape.y + y * width) for x, y in _AROUND]


def ring(rect: Rect, reach: float, width: float) -> Rect:
    """Return a line around `rect`, whose outer edge is `reach` away from it."""
    return replace(
        rect,
        x=rect.x - reach,
        y=rect.y - reach,
        width=rect.width + 2 * reach,
        height=rect.height + 2 * reach,
        radius=rect.radius and rect.radius + reach,
        border=width,
    )


def _tinted(color: Color, tint: tuple[float, ...], opacity: float) -> Color:
    if opacity == 1 and tint == (1, 1, 1, 1):
        return color
    factors = (*tint[:3], tint[3] * opacity)
    red, green, blue, alpha = (
        nearest(clamp(channel * factor, 0, 255))
        for channel, factor in zip(color, factors, strict=True)
    )
    return red, green, blue, alpha
