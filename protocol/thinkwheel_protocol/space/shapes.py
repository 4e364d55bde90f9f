"""Shapes. Each is a box with round corners, so one piece of geometry serves every pair of them."""

from typing import Any, Generic, TypeVar

from msgspec import Struct

E = TypeVar("E")

SMALLEST, LARGEST = 1e-6, 1e9
"""Of a shape's width or height."""


class Shape(Struct, frozen=True):
    """The room that a Spatial takes up, centred on its x and y. See `Circle` and `Rectangle`."""

    width: float
    height: float
    radius: float = 0.0
    """Of its corners. A circle is all corner."""
    solid: bool = False
    """Whether it is in the way of `slide`."""
    one_way: bool = False
    """Whether it stops only what comes down on it from above."""

    def __post_init__(self) -> None:
        if not (SMALLEST <= self.width <= LARGEST and SMALLEST <= self.height <= LARGEST):
            size = f"{self.width} by {self.height}"
            raise ValueError(f"a shape is from {SMALLEST:g} to {LARGEST:g} across, not {size}")
        if not 0 <= 2 * self.radius <= min(self.width, self.height):
            raise ValueError(f"a radius of {self.radius} does not fit the shape's corners")
        if self.one_way and (self.radius or not self.solid):
            raise ValueError("only a solid rectangle can be one-way")


def Circle(radius: float, *, solid: bool = False) -> Shape:
    """A round shape. Others cannot `slide` through a solid one."""
    return Shape(float(radius * 2.0), float(radius * 2.0), float(radius), bool(solid))


def Rectangle(width: float, height: float, *, solid: bool = False, one_way: bool = False) -> Shape:
    """An upright box. With `one_way` it is a platform: solid, but only from above."""
    return Shape(float(width), float(height), 0.0, bool(solid or one_way), bool(one_way))


class Contact(Struct, frozen=True):
    """What a `slide` ran into. It is false if nothing was in the way."""

    x: int = 0
    """The side that touched: -1 for its left, 1 for its right, or 0."""
    y: int = 0
    """-1 for its top, 1 for its bottom, which is on the ground, or 0."""
    entity: Any = None
    """The last entity that was in the way. It is None if only tiles were."""

    def __bool__(self) -> bool:
        return bool(self.x or self.y)


class Hit(Struct, Generic[E], frozen=True):
    """Where a ray met a shape or a solid tile."""

    x: float
    y: float
    distance: float
    """From the ray's start, in world units."""
    entity: E | None = None
    """None for a tile."""
    cell: tuple[int, int] | None = None
    """None for an entity."""
