"""The draw list, and the materials that turn a node's shapes into its commands.

A shape's point p lands on the screen at origin + scale * (matrix * p), where origin and scale
come from the latest `Origin`. So moving a look or the camera changes one command, not its shapes.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from thinkwheel_client.ui.geometry import IDENTITY, Box, Matrix, clamp, nearest

Color = tuple[int, int, int, int]
"""Red, green, blue and alpha, each from 0 to 255."""

WHITE: Color = (255, 255, 255, 255)
_AROUND = ((1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7))
_HEX = re.compile("#([0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})")


class _Command(Struct, frozen=True, gc=False, tag=True, tag_field="op"):
    pass


class Origin(_Command, frozen=True):
    """Set the coordinates of what follows. Never comes inside a clip or a mask."""

    x: float
    y: float
    scale: float


class Rect(_Command, frozen=True):
    """Fill a rounded rectangle. With a `border`, draw only a line that wide inside its edge."""

    x: float
    y: float
    width: float
    height: float
    color: Color
    radius: float = 0
    border: float = 0
    matrix: Matrix = IDENTITY


class Sprite(_Command, frozen=True):
    """Stretch the `uv` part of an image, in shares of its size, and multiply it by `color`."""

    x: float
    y: float
    width: float
    height: float
    color: Color
    name: str
    uv: Box = (0, 0, 1, 1)
    matrix: Matrix = IDENTITY


class Text(_Command, frozen=True):
    """Draw one line. (x, y) is the middle of its left edge."""

    x: float
    y: float
    text: str
    color: Color
    size: float
    bold: bool = False
    matrix: Matrix = IDENTITY


Shape = Rect | Sprite | Text


class PushClip(_Command, frozen=True):
    """Until `PopClip`, draw only inside `box`. It is already cut down to the clips around it."""

    box: Box


class PopClip(_Command, frozen=True):
    pass


class PushMask(_Command, frozen=True):
    """Until `PopMask`, draw only where `shapes` would. Masks nest."""

    shapes: tuple[Shape, ...]


class PopMask(_Command, frozen=True):
    pass


Command = Origin | Shape | PushClip | PopClip | PushMask | PopMask


class Material(Struct, frozen=True):
    """How a node's shapes are painted. A modifier takes one and returns another."""

    tint: tuple[float, ...] = (1, 1, 1, 1)  # a factor for each channel
    opacity: float = 1
    outline: tuple[Color, float] | None = None  # color, width
    shadow: tuple[Color, float, float] | None = None  # color, x, y
    stencil: int = 0  # the number of masks around the node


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
    if material.shadow:
        color, x, y = material.shadow
        color = _tinted(color, (1, 1, 1, 1), opacity)
        painted += (
            replace(shape, x=shape.x + x, y=shape.y + y, color=color, matrix=matrix)
            for shape in shapes
            if not (isinstance(shape, Rect) and shape.border)
        )
    if material.outline:
        color = _tinted(material.outline[0], (1, 1, 1, 1), opacity)
        for shape in shapes:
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
