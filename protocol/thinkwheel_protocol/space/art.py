"""How to draw a map's layers. It follows the Tiled editor, whose numbering of tiles it keeps.

A cell holds a *gid*: 0 for nothing, or a tile's number with three bits that flip it. Images are
named from the world's `assets`, lengths are in world units, and colors are #rrggbb or #rrggbbaa.
"""

from typing import Literal

from msgspec import Struct

FLIP_X = 0x8000_0000
FLIP_Y = 0x4000_0000
FLIP_DIAGONAL = 0x2000_0000
"""Swaps x and y, before the other two flips."""
TILE_BITS = 0x0FFF_FFFF


class TileImage(Struct, frozen=True):
    """A tile of a collection: this rectangle of an image."""

    tile: int
    image: str
    x: int
    y: int
    width: int
    height: int


class TileAnimation(Struct, frozen=True):
    tile: int
    frames: tuple[tuple[int, int], ...]
    """Each is a tile of the same set, and its milliseconds, at least 1. They loop."""


class Tileset(Struct, frozen=True):
    """Tiles, numbered from 0: those of one sheet, row by row, or a collection of `images`.

    A tile is drawn at its own size, with its bottom left corner, after any flips, at that of its
    cell plus the offset. A number that the set lacks draws nothing.
    """

    first_gid: int
    image: str | None = None
    tile_width: int = 0
    tile_height: int = 0
    """Of a collection, these two are the greatest."""
    columns: int = 0
    count: int = 0
    margin: int = 0
    spacing: int = 0
    images: tuple[TileImage, ...] = ()
    offset_x: int = 0
    offset_y: int = 0
    transparent: str | None = None
    """The sheet's pixels of exactly this color are not drawn."""
    fit: Literal["none", "stretch", "contain"] = "none"
    """Unless "none", a tile and the offset are scaled to the cell. "contain" centers it there."""
    animations: tuple[TileAnimation, ...] = ()


class LayerArt(Struct, frozen=True):
    """How to draw `layers[name]`, with the settings of the groups around it folded in."""

    name: str
    offset_x: float = 0.0
    offset_y: float = 0.0
    opacity: float = 1.0
    """Of each tile by itself, so tiles that overlap show through each other."""
    tint: str | None = None
    """It multiplies each pixel."""
    visible: bool = True
    over: bool = False
    """Whether it lies over the entities' looks."""


class MapArt(Struct, frozen=True):
    layers: tuple[LayerArt, ...] = ()
    """From the bottom up."""
    tilesets: tuple[Tileset, ...] = ()
    """By rising `first_gid`. A gid belongs to the last that starts at or below it."""
    colors: tuple[tuple[int, str], ...] = ()
    """Gids that fill their cell with a flat color."""
    render_order: Literal["right-down", "right-up", "left-down", "left-up"] = "right-down"
    """The order of a layer's cells, row after row. It shows where tiles overlap."""
    background: str | None = None
    """It fills the map's rectangle, under the layers."""

    @property
    def images(self) -> list[str]:
        """The name of each image, once."""
        sheets = [each.image for each in self.tilesets if each.image]
        singles = [tile.image for each in self.tilesets for tile in each.images]
        return list(dict.fromkeys(sheets + singles))
