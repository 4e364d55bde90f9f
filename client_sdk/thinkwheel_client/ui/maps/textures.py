"""Cuts a stack of layers into square textures, which a renderer paints once and then only moves.

A texture has about as many texels as the pixels that it covers, at any zoom, and only those on the
screen are kept. So time and memory follow the screen, and not the map. Textures meet on whole
pixels, and tiles on whole texels, which leaves no room for a seam.
"""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from thinkwheel_client.ui.draw import Mosaic, Stamp, Texture, Tiles
from thinkwheel_client.ui.geometry import Box, Point, clamp, intersect, nearest
from thinkwheel_client.ui.maps.cells import Layer, MapData, Window, may_differ, read_cells
from thinkwheel_client.ui.maps.tilesets import Frame, Tilesets, overhang
from thinkwheel_protocol.space.art import LayerArt

View = tuple[float, float, float]
"""The world's origin on the screen, in whole pixels, and the scale."""
_Place = tuple[int, int, int]
"""A texture's column and row, and how many of those it spans: 2 if it is from a coarser cut."""

_SIDE = 256  # texels
_MOSAIC_SIDE = 128
_REFINED = 2  # coarse mosaics in one frame, each of which gives way to four
_SMALLEST_CELL = 6  # pixels; a smaller one is a dot of its tile's average color
_LARGEST_TILE = 1024  # texels; a tile is enlarged no further before it is stamped


@dataclass(slots=True, frozen=True)
class _Cut:
    """How the world is cut up, for a range of zooms."""

    side: int  # of a texture, in texels
    texel: Point  # in world units
    resolution: float = 0  # texels to a unit, if tiles are stamped
    stride: int = 0  # cells to a texel, if they are a mosaic


@dataclass(slots=True)
class _Source:
    art: LayerArt
    layer: Layer
    tilesets: Tilesets


@dataclass(slots=True)
class _Kept:
    texture: Texture
    windows: list[Window]  # the cells that it shows, of each layer
    expires: float = math.inf  # when one of its tiles next changes its frame


class Textures:
    def __init__(self, data: MapData, layers: Sequence[LayerArt]) -> None:
        self._columns, self._rows = data.columns, data.rows
        self._cell = data.tile_width, data.tile_height
        self._order, self._overhang = data.art.render_order, overhang(data)
        self._sources = [_Source(a, data.layers[a.name], Tilesets(data, a)) for a in layers]
        xs, ys = [a.offset_x for a in layers] or [0], [a.offset_y for a in layers] or [0]
        left, top, right, bottom = self._overhang
        right, bottom = right + data.size[0], bottom + data.size[1]
        self._bounds = left + min(xs), top + min(ys), right + max(xs), bottom + max(ys)
        self._cut: _Cut | None = None
        self._kept: dict[_Place, _Kept] = {}
        self._now = 0.0

    def expire(self, layers: Mapping[str, Layer], now: float) -> bool:
        """Forget what edits and the time, in milliseconds, have changed. True if there was any."""
        has_jumped, self._now = now < self._now, now
        stale = {
            key
            for key, kept in self._kept.items()
            if kept.expires <= now or (has_jumped and kept.expires < math.inf)
        }
        stale.update([key for key in self._kept if key[2] > 1][:_REFINED])
        for index, source in enumerate(self._sources):
            old, source.layer = source.layer, layers[source.art.name]
            if old is not source.layer:
                for key, kept in self._kept.items():
                    if may_differ(old, source.layer, kept.windows[index]):
                        stale.add(key)
        for key in stale:
            del self._kept[key]
        return bool(stale)

    def draw(self, view: View, screen: Point) -> Iterator[Tiles]:
        """Yield the textures that show, in pixels."""
        x, y, scale = view
        cut = self._cut_for(scale)
        before = self._kept if cut == self._cut else self._stand_ins(cut)
        self._cut, self._kept = cut, {}
        left, top, right, bottom = self._shown(view, screen)
        if left >= right or top >= bottom or not self._sources:
            return
        width, height = cut.side * cut.texel[0], cut.side * cut.texel[1]
        is_crisp = not 0 < scale <= cut.resolution
        for j in range(math.floor(top / height), math.ceil(bottom / height)):
            for i in range(math.floor(left / width), math.ceil(right / width)):
                coarse = i - i % 2, j - j % 2, 2
                place = coarse if coarse in before else (i, j, 1)
                self._kept[place] = before.get(place) or self._make(cut, i, j)
        for (i, j, span), kept in self._kept.items():
            if kept.texture.stamps or kept.texture.mosaics:
                x0, x1 = nearest(i * width * scale), nearest((i + span) * width * scale)
                y0, y1 = nearest(j * height * scale), nearest((j + span) * height * scale)
                yield Tiles(x + x0, y + y0, x1 - x0, y1 - y0, kept.texture, is_crisp)

    def loose(self, view: View, screen: Point) -> Sequence[Stamp]:
        """Return the tiles that show, in pixels, for a frontend that knows no textures."""
        x, y, scale = view
        box, stride = self._shown(view, screen), self._stride(scale, _SMALLEST_CELL)
        self._cut, self._kept = None, {}
        if box[0] >= box[2] or box[1] >= box[3]:
            return ()
        kept = self._kept[0, 0, 1] = self._stamped(box, scale, (-int(x), -int(y)), 0, stride)
        return kept.texture.stamps

    def _stand_ins(self, cut: _Cut) -> dict[_Place, _Kept]:
        """A screen of the finest mosaics is slow to make. So on zooming in, those of the step
        before stay, and `expire` drops a few on each frame."""
        if not (self._cut and cut.stride and self._cut.stride == 2 * cut.stride):
            return {}
        fine = [((2 * i, 2 * j, 2), kept) for (i, j, span), kept in self._kept.items() if span == 1]
        return dict(fine[_REFINED:])

    def _shown(self, view: View, screen: Point) -> Box:
        x, y, scale = view
        seen = -x / scale, -y / scale, (screen[0] - x) / scale, (screen[1] - y) / scale
        return intersect(seen, self._bounds)

    def _cut_for(self, scale: float) -> _Cut:
        width, height = self._cell
        if min(width, height) * scale < _SMALLEST_CELL:
            stride = self._stride(scale, 1)
            return _Cut(_MOSAIC_SIDE, (width * stride, height * stride), stride=stride)
        # Art is enlarged by a whole number and then shrunk a little, so its pixels stay even.
        left, top, right, bottom = self._overhang
        most = max(1, _LARGEST_TILE // max(width + right - left, height + bottom - top))
        resolution = min(math.ceil(scale), most) if scale > 1 else 1 / _power_of_two(1 / scale)
        resolution = min(resolution, _LARGEST_TILE / max(width, height))
        side = max(1, _SIDE // _power_of_two(scale / resolution))
        return _Cut(side, (1 / resolution, 1 / resolution), resolution)

    def _stride(self, scale: float, pixels: float) -> int:
        """Return how many cells, a power of two, take up at least so many pixels."""
        cell, stride = min(self._cell) * scale, 1
        while cell * stride < pixels:
            stride *= 2
        return stride

    def _make(self, cut: _Cut, i: int, j: int) -> _Kept:
        width, height = cut.side * cut.texel[0], cut.side * cut.texel[1]
        box = i * width, j * height, (i + 1) * width, (j + 1) * height
        if cut.stride:
            return self._mosaic(box, cut.side, cut.stride)
        return self._stamped(box, cut.resolution, (i * cut.side, j * cut.side), cut.side, 1)

    def _stamped(
        self, box: Box, resolution: float, corner: tuple[int, int], side: int, stride: int
    ) -> _Kept:
        """Place the tiles that touch a box of the world, in texels from `corner`. Each stands for
        a square of `stride` by `stride` cells."""
        stamps: list[Stamp] = []
        kept = _Kept(Texture(side, stamps), [])
        width, height = self._cell[0] * stride, self._cell[1] * stride
        limit_x, limit_y = box[2] * resolution - corner[0], box[3] * resolution - corner[1]
        for source in self._sources:
            art = source.art
            columns = self._near(box, 0, art.offset_x, self._columns, stride)
            rows = self._near(box, 1, art.offset_y, self._rows, stride)
            start = columns.start * stride, rows.start * stride
            kept.windows.append(Window(*start, len(columns), len(rows), stride))
            cells = read_cells(source.layer, kept.windows[-1])
            frames: dict[int, Frame] = {}
            for row in reversed(rows) if self._order.endswith("up") else rows:
                first = (row - rows.start) * len(columns) - columns.start
                y, below = row * height + art.offset_y, (row + 1) * height + art.offset_y
                for column in reversed(columns) if self._order.startswith("left") else columns:
                    if not (gid := cells[first + column]):
                        continue
                    if (frame := frames.get(gid)) is None:
                        frame, ends = source.tilesets.frame_at(gid, self._now)
                        frames[gid], kept.expires = frame, min(kept.expires, ends)
                    left, top, right, bottom = frame.edges
                    left += column * width + art.offset_x
                    right += (column + 1) * width + art.offset_x
                    x0 = math.floor(left * resolution + 0.5) - corner[0]
                    x1 = math.floor(right * resolution + 0.5) - corner[0]
                    y0 = math.floor((y + top) * resolution + 0.5) - corner[1]
                    y1 = math.floor((below + bottom) * resolution + 0.5) - corner[1]
                    if frame.tile and x0 < x1 > 0 and y0 < y1 > 0 and x0 < limit_x and y0 < limit_y:
                        stamps.append((frame.tile, x0, y0, x1 - x0, y1 - y0))
        return kept

    def _near(self, box: Box, axis: int, offset: float, count: int, stride: int) -> range:
        """Return the columns or the rows, `stride` at a time, whose tiles may touch a box."""
        low = clamp((box[axis] - offset - self._overhang[axis + 2]) / self._cell[axis], 0, count)
        high = clamp((box[axis + 2] - offset - self._overhang[axis]) / self._cell[axis], 0, count)
        return range(math.floor(low / stride), math.ceil(high / stride))

    def _mosaic(self, box: Box, side: int, stride: int) -> _Kept:
        mosaics, windows = [], []
        for source in self._sources:
            left = nearest((box[0] - source.art.offset_x) / self._cell[0])
            top = nearest((box[1] - source.art.offset_y) / self._cell[1])
            windows.append(Window(left, top, side, side, stride))
            cells = read_cells(source.layer, windows[-1])
            tiles = ((gid, source.tilesets.frames(gid)[0].tile) for gid in set(cells) if gid)
            if palette := {gid: tile for gid, tile in tiles if tile}:
                mosaics.append(Mosaic(array("I", cells), palette))
        return _Kept(Texture(side, mosaics=mosaics), windows)


def _power_of_two(value: float) -> int:
    """Return the greatest power of two that is at most `value`, or 1."""
    power = 1
    while power * 2 <= value:
        power *= 2
    return power
