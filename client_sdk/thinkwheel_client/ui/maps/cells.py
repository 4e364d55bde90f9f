"""A tile map as the tree is given it, and reading its layers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from thinkwheel_protocol.space.art import MapArt
from thinkwheel_protocol.space.chunks import CHUNK


class Layer(Protocol):
    """A grid of numbers, of which the client holds some square chunks.

    It never changes. An edit gives a new layer, which shares the chunks that are as they were.
    """

    @property
    def columns(self) -> int: ...
    @property
    def rows(self) -> int: ...
    def chunk(self, column: int, row: int) -> Sequence[int] | None: ...


def as_layer(value: Any) -> Layer | None:
    """What a binding gave, if that is a layer."""
    return value if hasattr(type(value), "chunk") else None


class MapData(Struct, frozen=True):
    columns: int
    rows: int
    tile_width: float
    tile_height: float
    art: MapArt
    layers: Mapping[str, Layer]
    opaque: Layer | None

    @property
    def size(self) -> tuple[float, float]:
        return self.columns * self.tile_width, self.rows * self.tile_height

    def is_laid_out_as(self, other: "MapData") -> bool:
        """Do they differ only in their cells?"""
        mine, theirs = (
            (each.columns, each.rows, each.size, each.art, list(each.layers))
            for each in (self, other)
        )
        return mine == theirs

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """Return the cell of a point of the world, which may be off the map."""
        return math.floor(x / self.tile_width), math.floor(y / self.tile_height)


class Window(NamedTuple):
    """A rectangle of cells, of which every `stride`th is read: `width` by `height` in all."""

    left: int
    top: int
    width: int
    height: int
    stride: int = 1


def read_cells(layer: Layer, window: Window, missing: Any = 0) -> list[Any]:
    """Return them row by row. What is off the layer, or is not held, is `missing`."""
    _, _, width, height, stride = window
    cells, (across, down) = [missing] * (width * height), _spans(layer, window)
    for chunk_row, first_row, y, rows in down:
        for chunk_column, first_column, x, columns in across:
            if (chunk := layer.chunk(chunk_column, chunk_row)) is None:
                continue
            source, target = first_row * CHUNK + first_column, y * width + x
            length = (columns - 1) * stride + 1
            for _ in range(rows):
                cells[target : target + columns] = chunk[source : source + length : stride]
                source, target = source + stride * CHUNK, target + width
    return cells


def may_differ(old: Layer, new: Layer, window: Window) -> bool:
    if old is new:
        return False
    across, down = _spans(new, window)
    return any(old.chunk(i[0], j[0]) is not new.chunk(i[0], j[0]) for j in down for i in across)


def _spans(layer: Layer, window: Window) -> list[list[tuple[int, int, int, int]]]:
    """Along each axis, for each chunk that is read: its index, the first cell that it gives,
    that cell's place in the window, and how many it gives."""
    axes, stride = [], window.stride
    for start, count, limit in (
        (window.left, window.width, layer.columns),
        (window.top, window.height, layer.rows),
    ):
        spans, place = [], max(0, math.ceil(-start / stride))
        while place < count and (cell := start + place * stride) < limit:
            chunk, first = divmod(cell, CHUNK)
            given = min(count - place, math.ceil(min(CHUNK - first, limit - cell) / stride))
            spans.append((chunk, first, place, given))
            place += given
        axes.append(spans)
    return axes
