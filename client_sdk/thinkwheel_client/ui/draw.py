"""The commands of the draw list.

A shape's point p lands on the screen at origin + scale * (matrix * p), where origin and scale
come from the latest `Origin`. So moving a look or the camera changes one command, not its shapes.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from thinkwheel_client.ui.geometry import IDENTITY, Box, Matrix, Point

# `import *` gives only release 0.1's names, since a later one could hide a program's own.
__all__ = [
    "WHITE",
    "Color",
    "Command",
    "Origin",
    "PopClip",
    "PopMask",
    "PushClip",
    "PushMask",
    "Rect",
    "Shape",
    "Sprite",
    "Text",
]
_LATER = ["Line", "Mosaic", "Points", "Polygon", "Shade", "Stamp", "Texture", "Tile", "Tiles"]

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
"""A tile, and the x, y, width and height to stretch it over."""


class Mosaic(Struct, frozen=True):
    """A number for each texel, row by row. It takes the average color of that tile, if any."""

    cells: Sequence[int]
    palette: Mapping[int, Tile]


class Texture(Struct, frozen=True, eq=False, weakref=True):
    """A square picture, `side` texels wide. It never changes, so it need be painted only once."""

    side: int
    stamps: Sequence[Stamp] = ()
    """Later ones lie on top."""
    mosaics: Sequence[Mosaic] = ()
    """From the bottom up."""
    pixels: bytes = b""
    """In place of those, it may have the red, green, blue and alpha of each texel, row by row."""


class Tiles(_Command, frozen=True):
    """Stretch a texture over a box. If it is `crisp`, texels are not blended."""

    x: float
    y: float
    width: float
    height: float
    texture: Texture
    crisp: bool = False
    color: Color = WHITE
    """Only its alpha counts."""
    matrix: Matrix = IDENTITY


class Line(_Command, frozen=True):
    """Stroke a path through `points`, which are measured from (x, y). Its corners are round."""

    x: float
    y: float
    points: tuple[Point, ...]
    width: float
    color: Color
    matrix: Matrix = IDENTITY


Polygon = tuple[Point, ...]
"""The corners of a hole in a `Shade`."""


class Shade(_Command, frozen=True):
    """Cover the screen with a color, but for some polygons. They may overlap, and wind one way."""

    color: Color
    holes: tuple[Polygon, ...]


class Points(_Command, frozen=True):
    """A disc `size` across for each row of these columns, the later ones on top.

    Each is `progress` of the way from (`from_x`, `from_y`) to (`x`, `y`). The columns are the same
    objects from frame to frame for as long as `levels` is, so they need be uploaded only once.
    """

    x: Sequence[float]
    y: Sequence[float]
    from_x: Sequence[float]
    from_y: Sequence[float]
    progress: float
    size: float
    colors: bytes
    """Red, green, blue and alpha, for each of up to 256 colors."""
    levels: bytes
    """Which of `colors` each point has."""
    opacity: float = 1
    """It multiplies each point's alpha."""


OPTIONAL = ("Tiles", "Shade", "Line", "Points")
"""The commands that a frontend is given only if it asks for them."""

Command = Origin | Shape | PushClip | PopClip | PushMask | PopMask | Tiles | Shade | Line | Points
"""An entry of the draw list."""
