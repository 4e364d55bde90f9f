"""Cuts one layer into textures whose texels are its cells, colored by a palette.

As with a map's, only those that show are kept, and an edit remakes only those that it touches.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from thinkwheel_client.ui.draw import Texture
from thinkwheel_client.ui.geometry import Box, clamp
from thinkwheel_client.ui.maps.cells import Layer, Window, may_differ, read_cells
from thinkwheel_client.ui.palette import Palette

_SIDE = 64  # texels
_LARGEST = 512  # pixels that a texture covers, unless it is one texel


class Cover(NamedTuple):
    """The textures that cover what shows: their side, their cells to a texel, and their places."""

    side: int
    stride: int
    across: range
    down: range


def cover(layer: Layer, shown: Box, cell_pixels: float, texel_pixels: float) -> Cover:
    """`shown` is in cells. A texel takes up at least `texel_pixels`."""
    side, stride = _SIDE, 1
    while cell_pixels * stride < texel_pixels and stride < max(layer.columns, layer.rows):
        stride *= 2
    while side > 1 and side * stride * cell_pixels > _LARGEST:
        side //= 2
    across, down = (
        range(
            math.floor(clamp(shown[axis], 0, count) / (side * stride)),
            math.ceil(clamp(shown[axis + 2], 0, count) / (side * stride)),
        )
        for axis, count in enumerate((layer.columns, layer.rows))
    )
    return Cover(side, stride, across, down)


class HeatTextures:
    def __init__(self, palette: Palette) -> None:
        self._palette = palette
        self._colors = [palette.table[at : at + 4] for at in range(0, len(palette.table), 4)]
        self._layer: Layer | None = None
        self._kept: dict[Window, Texture] = {}

    def cut(self, layer: Layer, wanted: Cover) -> Iterator[tuple[Window, Texture]]:
        old, before, (side, stride, across, down) = self._layer, self._kept, wanted
        if old is None or (old.columns, old.rows) != (layer.columns, layer.rows):
            old, before = layer, {}
        self._layer, self._kept = layer, {}
        for j in down:
            for i in across:
                window = Window(i * side * stride, j * side * stride, side, side, stride)
                is_good = window in before and not may_differ(old, layer, window)
                self._kept[window] = before[window] if is_good else self._make(layer, window)
        return iter(self._kept.items())

    def _make(self, layer: Layer, window: Window) -> Texture:
        cells = read_cells(layer, window, math.nan)
        values = list(set(cells))  # few, in most layers
        colors = map(self._colors.__getitem__, self._palette.indexes(values))
        color_of = dict(zip(values, colors, strict=True))
        return Texture(window.width, pixels=b"".join(map(color_of.__getitem__, cells)))
