"""The map in the scene: its layers under the looks, those over them, and the fog."""

from collections.abc import Collection, Iterator, Sequence

from thinkwheel_client.ui.draw import (
    Color,
    Command,
    Origin,
    Polygon,
    Rect,
    Shade,
    Shape,
    Sprite,
    Stamp,
)
from thinkwheel_client.ui.geometry import IDENTITY, Matrix, Point, nearest
from thinkwheel_client.ui.maps.cells import MapData
from thinkwheel_client.ui.maps.fog import lit_from
from thinkwheel_client.ui.maps.textures import Textures, View
from thinkwheel_client.ui.materials import parse_color
from thinkwheel_client.ui.text import Metrics

Eye = tuple[float, float, float, bool]
"""A place, a radius, and whether walls block it."""

_PIXELS = Origin(0, 0, 1)


class MapView:
    def __init__(self, data: MapData, metrics: Metrics, accepted: Collection[str]) -> None:
        self.data, self._metrics, self._accepted = data, metrics, accepted
        layers = (layer for layer in data.art.layers if layer.name in data.layers)
        shown = [layer for layer in layers if layer.visible and layer.opacity > 0]
        self._under = Textures(data, [layer for layer in shown if not layer.over])
        self._over = Textures(data, [layer for layer in shown if layer.over])
        self._lit: dict[Eye, list[Polygon]] = {}
        self._opaque = data.opaque

    def expire(self, seconds: float) -> bool:
        """Take in new `data`, and the world's time. Return whether it has to be drawn again."""
        data, now = self.data, seconds * 1000
        changed = self._under.expire(data.layers, now) | self._over.expire(data.layers, now)
        if data.opaque is not self._opaque:
            changed |= bool(self._lit)
            self._lit, self._opaque = {}, data.opaque
        return changed

    def under(self, view: View, screen: Point) -> list[Command]:
        drawn = self._tiles(self._under, view, screen)
        if color := parse_color(self.data.art.background, {}):
            width, height = (nearest(side * view[2]) for side in self.data.size)
            drawn.insert(0, Rect(view[0], view[1], width, height, color))
        return [_PIXELS, *drawn] if drawn else []

    def over(self, view: View, screen: Point) -> list[Command]:
        drawn = self._tiles(self._over, view, screen)
        return [_PIXELS, *drawn] if drawn else []

    def fog(self, view: View, screen: Point, color: Color, eyes: Sequence[Eye]) -> list[Command]:
        if "Shade" not in self._accepted:
            return []
        eyes = [eye for eye in eyes if _reaches(eye, view, screen)]
        self._lit = {eye: self._lit.get(eye) or lit_from(self.data, *eye) for eye in eyes}
        holes = tuple(polygon for lit in self._lit.values() for polygon in lit)
        return [Origin(*view), Shade(color, holes)]

    def _tiles(self, textures: Textures, view: View, screen: Point) -> list[Command]:
        if "Tiles" in self._accepted:
            return list(textures.draw(view, screen))
        return list(self._shapes(textures.loose(view, screen)))

    def _shapes(self, stamps: Sequence[Stamp]) -> Iterator[Shape]:
        for tile, x, y, width, height in stamps:
            if tile.name is None:
                yield Rect(x, y, width, height, tile.color)
            elif size := self._metrics.sprite_size(tile.name):
                left, top, across, down = tile.region
                us = [left / size[0], (left + across) / size[0]]
                vs = [top / size[1], (top + down) / size[1]]
                matrix: Matrix = IDENTITY
                if tile.flip_x:
                    (vs if tile.swap else us).reverse()
                if tile.flip_y:
                    (us if tile.swap else vs).reverse()
                if tile.swap:
                    x, y, width, height, matrix = y, x, height, width, (0, 1, 1, 0, 0, 0)
                uv = us[0], vs[0], us[1], vs[1]
                yield Sprite(x, y, width, height, tile.color, tile.name, uv, matrix, crisp=True)


def _reaches(eye: Eye, view: View, screen: Point) -> bool:
    reach = eye[2] * view[2]
    return all(-reach < view[i] + eye[i] * view[2] < screen[i] + reach for i in (0, 1))
