"""A layer of tiles as a heat map."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from thinkwheel_client.ui import dirty, draw, layout
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.maps.cells import Layer, Window, as_layer
from thinkwheel_client.ui.maps.heat import Cover, HeatTextures, cover
from thinkwheel_client.ui.palette import Palette
from thinkwheel_client.ui.props import VERTICES
from thinkwheel_client.ui.widget import (
    Widget,
    border_shapes,
    context_of,
    own_rect,
    screen_matrix,
    space_of,
)
from thinkwheel_protocol.ui.formatting import is_number

_LONGER_SIDE = 256  # on the screen, if nothing gives it a size
_SMALLEST_RECT = 6  # pixels, for a frontend that knows no textures


class Tiles(Widget):
    role = "img"
    _redrawn_by = VERTICES | {"cells", "palette", "range"}
    _colored_by: object = None
    _textures: HeatTextures
    _covered: Cover | None = None
    _measured: Point = (0, 0)

    @property
    def _default_anchor(self) -> str | None:  # type: ignore[override]
        """So that its first cell starts at the world's origin, as a map's does."""
        return "top-left" if self.parent is space_of(self) else None

    @property
    def _stretches(self) -> bool:
        return super()._stretches and not self.props.keys() & {"height", "tile_size"}

    def changed(self, before: Mapping[str, Any]) -> None:
        self._remeasure()
        self.tree.animate(self)

    def tick(self, seconds: float) -> bool:
        """A camera or a scroll may have brought other cells into view, or changed their size."""
        if self.visible:
            self._remeasure()
            if self._cover() != self._covered:
                dirty.vertices(self)
        return True

    def content_size(self, axis: int) -> Need:
        natural = self._natural()
        other = self.size[0] if axis else layout.given_size(self.props, 1)
        if other is None or not all(natural):
            return Need(0, natural[axis])
        return Need(0, other * natural[axis] / natural[1 - axis])

    def shapes(self) -> list[Any]:
        props, context = self.props, context_of(self)
        shapes: list[Any] = [own_rect(self, self.color("color"))] if "color" in props else []
        layer, self._covered = as_layer(props.get("cells")), self._cover()
        colored_by = props.get("palette"), props.get("range"), dict(context.colors)
        if colored_by != self._colored_by:
            self._colored_by, self._textures = colored_by, HeatTextures(Palette(*colored_by))
        if layer and self._covered:
            width, height = self.size[0] / layer.columns, self.size[1] / layer.rows
            for window, texture in self._textures.cut(layer, self._covered):
                if "Tiles" in context.accepted:
                    cells, corner = window.width * window.stride, window[:2]
                    box = corner[0] * width, corner[1] * height, cells * width, cells * height
                    shapes.append(draw.Tiles(*box, texture, crisp=True))
                else:
                    shapes += _rects(layer, window, texture.pixels, (width, height))
        return shapes + border_shapes(self)

    def _remeasure(self) -> None:
        if (natural := self._natural()) != self._measured:
            self._measured = natural
            dirty.layout(self)

    def _natural(self) -> Point:
        layer, tile_map = as_layer(self.props.get("cells")), context_of(self).scene.map
        if layer is None:
            return 0, 0
        counts, side = (layer.columns, layer.rows), self.props.get("tile_size")
        if not (is_number(side) and side > 0):
            in_world = space_of(self).in_world
            side = 1 if in_world else _LONGER_SIDE / max(counts)
            data = tile_map.data if tile_map and in_world else None
            if data and counts == (data.columns, data.rows):
                return data.size
        return counts[0] * side, counts[1] * side

    def _cover(self) -> Cover | None:
        layer = as_layer(self.props.get("cells"))
        if layer is None or min(self.size) <= 0:
            return None
        width, height = self.size[0] / layer.columns, self.size[1] / layer.rows
        screen, (a, b, c, d, _, _) = self.tree.screen, screen_matrix(self)
        corners = [self.to_local(x, y) for x in (0, screen[0]) for y in (0, screen[1])]
        xs, ys = [x / width for x, _ in corners], [y / height for _, y in corners]
        pixels = max(width * math.hypot(a, b), height * math.hypot(c, d))
        least = 1 if "Tiles" in context_of(self).accepted else _SMALLEST_RECT
        return cover(layer, (min(xs), min(ys), max(xs), max(ys)), pixels, least)


def _rects(layer: Layer, window: Window, pixels: bytes, cell: Point) -> Iterator[draw.Rect]:
    left, top, side, _, stride = window
    for at in range(0, len(pixels), 4):
        red, green, blue, alpha = pixels[at : at + 4]
        if alpha:
            column, row = left + at // 4 % side * stride, top + at // 4 // side * stride
            across, down = min(stride, layer.columns - column), min(stride, layer.rows - row)
            box = column * cell[0], row * cell[1], across * cell[0], down * cell[1]
            yield draw.Rect(*box, (red, green, blue, alpha))
