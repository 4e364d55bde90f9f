"""Shapes. Each is a box with round corners, so one piece of geometry serves every pair of them."""

from msgspec import Struct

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
