"""The commands of the draw list.

A shape's point p lands on the screen at origin + scale * (matrix * p), where origin and scale
come from the latest `Origin`. So moving a look or the camera changes one command, not its shapes.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from thinkwheel_client.ui.geometry import IDENTITY, Box, Matrix, Point

__all__ = [
    "WHITE",
    "Color",
    "Command",
    "Mosaic",
    "Origin",
    "PopClip",
    "PopMask",
    "PushClip",
    "PushMask",
    "Rect",
    "Shade",
    "Shape",
    "Sprite",
    "Text",
    "Texture",
    "Tile",
    "Tiles",
]

Color = tuple[int, int, int, int]
"""Red, green, blue and alpha, each from 0 to 255."""

WHITE: Color = (255, 255, 255, 255)
"""The color that leaves a sprite as it is."""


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
    """Stretch the `uv` part of an image, in shares of its size, and multiply it by `color`.

    Where `uv` runs backwards, the image is flipped. If it is `crisp`, pixels are not blended.
    """

    x: float
    y: float
    width: float
    height: float
    color: Color
    name: str
    uv: Box = (0, 0, 1, 1)
    matrix: Matrix = IDENTITY
    crisp: bool = False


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
"""A command that draws."""


class PushClip(_Command, frozen=True):
    """Until `PopClip`, draw only inside `box`. It is already cut down to the clips around it."""

    box: Box


class PopClip(_Command, frozen=True):
    """End the latest `PushClip`."""


class PushMask(_Command, frozen=True):
    """Until `PopMask`, draw only where `shapes` would. Masks nest."""

    shapes: tuple[Shape, ...]


class PopMask(_Command, frozen=True):
    """End the latest `PushMask`."""


class Tile(Struct, frozen=True, eq=False, gc=False):
    """A `region` (x, y, width, height) of an image, multiplied by `color`. With no `name`, it is
    the color alone. `swap` exchanges x and y, before the flips."""

    color: Color
    name: str | None = None
    region: tuple[int, int, int, int] = (0, 0, 1, 1)
    swap: bool = False
    flip_x: bool = False
    flip_y: bool = False
    transparent: Color | None = None
    """The image's pixels of this color are not drawn."""


Stamp = tuple[Tile, int, int, int, int]


class Mosaic(Struct, frozen=True):
    """A number for each texel, row by row. It takes the average color of that tile, if any."""

    cells: Sequence[int]
    palette: Mapping[int, Tile]


class Texture(Struct, frozen=True, eq=False, weakref=True):
    """A square picture, `side` texels wide. It never changes, so it need be painted only once."""

    side: int
    stamps: Sequence[Stamp] = ()
    """Each is a tile, and the x, y, width and height to stretch it over. Later ones lie on top."""
    mosaics: Sequence[Mosaic] = ()
    """From the bottom up."""


class Tiles(_Command, frozen=True):
    """Stretch a texture over a box. If it is `crisp`, texels are not blended."""

    x: float
    y: float
    width: float
    height: float
    texture: Texture
    crisp: bool = False


Polygon = tuple[Point, ...]


class Shade(_Command, frozen=True):
    """Cover the screen with a color, but for some polygons. They may overlap, and wind one way."""

    color: Color
    holes: tuple[Polygon, ...]


OPTIONAL = ("Tiles", "Shade")
"""The commands that a frontend is given only if it asks for them."""

Command = Origin | Shape | PushClip | PopClip | PushMask | PopMask | Tiles | Shade
"""An entry of the draw list."""
