"""What the number in a cell stands for: which picture, where, and when."""

import math
from collections.abc import Iterator

from msgspec import Struct

from thinkwheel_client.ui.draw import WHITE, Color, Tile
from thinkwheel_client.ui.geometry import Box, Point, nearest
from thinkwheel_client.ui.maps.cells import MapData
from thinkwheel_client.ui.materials import parse_color
from thinkwheel_protocol.space.art import (
    FLIP_DIAGONAL,
    FLIP_X,
    FLIP_Y,
    TILE_BITS,
    LayerArt,
    Tileset,
)


class Frame(Struct, frozen=True):
    tile: Tile | None
    edges: Box = (0, 0, 0, 0)
    """How far right or down each of its edges lies from the same edge of its cell."""
    milliseconds: float = math.inf


class Tilesets:
    """A map's art, with one layer's tint and opacity."""

    def __init__(self, data: MapData, layer: LayerArt) -> None:
        self._tilesets, self._cell = data.art.tilesets, (data.tile_width, data.tile_height)
        red, green, blue, alpha = parse_color(layer.tint, {}) or WHITE
        self._color = red, green, blue, nearest(alpha * layer.opacity)
        self._colors = dict(data.art.colors)
        self._frames: dict[int, list[Frame]] = {}

    def frames(self, gid: int) -> list[Frame]:
        """Return at least one. A tile that is not animated has one that never ends."""
        if gid not in self._frames:
            self._frames[gid] = list(self._find(gid)) or [Frame(None)]
        return self._frames[gid]

    def frame_at(self, gid: int, now: float) -> tuple[Frame, float]:
        """Return the frame that shows at a time in milliseconds, and when it ends."""
        frames = self.frames(gid)
        if len(frames) == 1:
            return frames[0], math.inf
        loop = sum(frame.milliseconds for frame in frames)
        end = math.floor(now / loop) * loop
        for frame in frames:
            end += frame.milliseconds
            if now < end:
                break
        return frame, end

    def _find(self, gid: int) -> Iterator[Frame]:
        number = gid & TILE_BITS
        if color := parse_color(self._colors.get(number), {}):
            yield Frame(Tile(_multiply(color, self._color)))
            return
        sets = reversed(self._tilesets)
        if tileset := next((each for each in sets if each.first_gid <= number), None):
            number -= tileset.first_gid
            animated = (each.frames for each in tileset.animations if each.tile == number)
            for shown, milliseconds in next(animated, [(number, math.inf)]):
                yield self._frame(tileset, shown, gid, milliseconds)

    def _frame(self, tileset: Tileset, number: int, gid: int, milliseconds: float) -> Frame:
        name, region = _source(tileset, number)
        if name is None:
            return Frame(None, milliseconds=milliseconds)
        flips = bool(gid & FLIP_DIAGONAL), bool(gid & FLIP_X), bool(gid & FLIP_Y)
        tile = Tile(self._color, name, region, *flips, parse_color(tileset.transparent, {}))
        return Frame(tile, _edges(self._cell, tileset, *region[2:], flips[0]), milliseconds)


def overhang(data: MapData) -> Box:
    """Return `edges` that enclose those of every tile."""
    boxes: list[Box] = [(0, 0, 0, 0)]
    cell = data.tile_width, data.tile_height
    for tileset in data.art.tilesets:
        sizes = {(each.width, each.height) for each in tileset.images}
        if tileset.image:
            sizes.add((tileset.tile_width, tileset.tile_height))
        boxes += (_edges(cell, tileset, *size, swap) for size in sizes for swap in (False, True))
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _source(tileset: Tileset, number: int) -> tuple[str | None, tuple[int, int, int, int]]:
    if tileset.image and number < tileset.count and tileset.columns:
        width, height = tileset.tile_width, tileset.tile_height
        row, column = divmod(number, tileset.columns)
        x = tileset.margin + column * (width + tileset.spacing)
        y = tileset.margin + row * (height + tileset.spacing)
        return tileset.image, (x, y, width, height)
    for each in tileset.images:
        if each.tile == number:
            return each.image, (each.x, each.y, each.width, each.height)
    return None, (0, 0, 0, 0)


def _edges(cell: Point, tileset: Tileset, width: float, height: float, is_swapped: bool) -> Box:
    room = (width, height) if tileset.fit == "none" else cell
    across, down = room[0] / width, room[1] / height
    if tileset.fit == "contain":
        across = down = min(across, down)
    spare = (room[0] - width * across) / 2, (room[1] - height * down) / 2
    if is_swapped:
        room, spare = (room[1], room[0]), (spare[1], spare[0])
    x, y = tileset.offset_x * across, tileset.offset_y * down
    top, right = y + (cell[1] - room[1]), x + (room[0] - cell[0])
    return x + spare[0], top + spare[1], right - spare[0], y - spare[1]


def _multiply(a: Color, b: Color) -> Color:
    red, green, blue, alpha = (nearest(x * y / 255) for x, y in zip(a, b, strict=True))
    return red, green, blue, alpha
