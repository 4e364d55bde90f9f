"""Sorts the layers, aims the cameras and joins the draw list."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from thinkwheel_client.ui.canvas import Viewpoint
from thinkwheel_client.ui.draw import Command, Origin
from thinkwheel_client.ui.geometry import Point, steady
from thinkwheel_client.ui.maps.view import MapView
from thinkwheel_client.ui.raycast import bounds, hits_in
from thinkwheel_client.ui.rebuild import commands
from thinkwheel_client.ui.widget import Widget, lineage
from thinkwheel_protocol.ui.node import CONTROLLER, OURS, POINTS, STICK

_SOUND = OURS + "Sound"
_OVERDRAW = 32  # how far a shadow or an overflowing text may reach past its node, in units
_FOG = "#06081299"
_MAP_LAYER = 100  # the map lies just under `layer=-100`, and its `over` layers just above 100

Watch = tuple[int, float, bool]
"""An entity that the player sees from, a radius, and whether walls block it."""


def tree_order(widget: Widget) -> list[int]:
    return [each._index for each in lineage(widget)][::-1]


class Scene:
    camera: Viewpoint  # the main one: it shows the looks, and hears the ground
    default_camera: Viewpoint

    def __init__(self) -> None:
        self.dirty = True  # the draw list is out of date
        self.positions: dict[int, list[float]] = {}
        self.layers: list[Widget] = []  # those that a camera or the screen shows, back to front
        self.trap: Widget | None = None  # the topmost layer that keys cannot leave
        self.keys: dict[Widget, None] = {}
        self.controllers: dict[Widget, None] = {}  # hidden ones too
        self.sounds: dict[Widget, None] = {}
        self.sticks: dict[Widget, None] = {}
        self.swarms: dict[Widget, None] = {}
        self.autofocus: Widget | None = None
        self.drag_offsets: dict[Widget, Point] = {}  # nodes being dragged, and how far in pixels
        self.carriers: dict[int, int] = {}  # by rider
        self.map: MapView | None = None
        self.shows_map = True
        self.watches: Sequence[Watch] | None = None  # None if the player sees all
        self._map_at = 0, 0  # how many layers lie below the map, and below its `over` layers
        self._layers: dict[Widget, tuple[Any, ...] | None] = {}  # with their cached sort keys
        self._cameras: dict[Viewpoint, None] = {}
        self._sorted = False

    def track(self, widget: Widget) -> None:
        """Note that a widget has come, gone or changed its place in the order."""
        active = widget.visible
        if widget in self._layers or (active and widget._layer is widget):
            _enter(self._layers, widget, active and widget._layer is widget)
            self._sorted, self.dirty = False, True
        if isinstance(widget, Viewpoint):
            _enter(self._cameras, widget, active)
            self._layers = dict.fromkeys(self._layers)
            self._sorted, self.dirty = False, True
        elif widget.node.type == "Key":
            _enter(self.keys, widget, active)
        elif widget.node.type == CONTROLLER:
            _enter(self.keys, widget, active)
            _enter(self.controllers, widget, not widget._removed)
        elif widget.node.type == _SOUND:
            _enter(self.sounds, widget, active)
        elif widget.node.type == STICK:
            _enter(self.sticks, widget, active)
        elif widget.node.type == POINTS:
            _enter(self.swarms, widget, active)
        if active and widget.props.get("autofocus"):
            self.autofocus = widget

    def use_by_default(self, camera: Widget) -> None:
        assert isinstance(camera, Viewpoint)
        self.default_camera = camera
        del self._cameras[camera]

    def overlays(self) -> list[Widget]:
        return [each for each in self._layers if each._is_space and each._is_screen]

    def reordered(self) -> None:
        """Note that siblings have changed places. Their order breaks ties between layers."""
        self._sorted = False

    def update(self) -> None:
        if not self._sorted:
            self._sort()
        if self.dirty:
            for camera in self._cameras or (self.default_camera,):
                camera.aim()

    def _sort(self) -> None:
        self._sorted = True
        cameras = sorted(self._cameras, key=lambda c: (c.props.get("depth", 0), tree_order(c)))
        self.camera = cameras[0] if cameras else self.default_camera
        named = {camera.name: camera for camera in cameras}
        keyed = []
        for layer, key in self._layers.items():
            if key is None or layer.parent:
                key = self._layers[layer] = self._sort_key(layer, named)
            if key:
                keyed.append((key, layer))
        keyed.sort(key=lambda entry: entry[0])
        self.layers = [layer for _, layer in keyed]
        depth = self.camera.props.get("depth", 0)
        self._map_at = (
            sum(key[:3] < (0, depth, -_MAP_LAYER) for key, _ in keyed),
            sum(key[:3] <= (0, depth, _MAP_LAYER) for key, _ in keyed),
        )
        self.trap = next((each for each in reversed(self.layers) if "trap" in each.props), None)

    def _sort_key(self, layer: Widget, named: dict[str | None, Viewpoint]) -> tuple[Any, ...]:
        """Return an empty key for a layer that no camera sees."""
        space = layer._space
        sorter = next(w for w in lineage(layer) if "order" in w.props or w is space)
        order = sorter.props.get("order", 0)
        if not space.in_world:
            space.camera = None
            return 1, 0, 0, order, 0, False, tree_order(layer)
        camera = named.get(space.props["camera"]) if "camera" in space.props else self.camera
        space.camera = camera
        distance = space.props.get("distance", 0)
        if camera is None or not 0 <= distance <= camera.props.get("far", math.inf):
            return ()
        depth, is_look = camera.props.get("depth", 0), layer._scope.entity is not None
        sorting_layer = sorter.props.get("layer", space.props.get("layer", 0))
        return 0, depth, sorting_layer, order, -distance, is_look, tree_order(layer)

    def move(self, moved: Iterable[tuple[int, float, float]]) -> None:
        positions = self.positions
        for entity, x, y in moved:
            at = positions.get(entity)
            if at is not None and (at[0] != x or at[1] != y):
                at[0], at[1] = x, y
                self.dirty = True

    def draw(self, width: float, height: float) -> list[Command]:
        self.dirty = False
        if self.map is None:
            drawn = self._draw(self.layers, width, height)
        else:
            (under, over), view = self._map_at, self.camera.view
            drawn = [
                *self._draw(self.layers[:under], width, height),
                *(self.map.under(view, (width, height)) if self.shows_map else ()),
                *self._draw(self.layers[under:over], width, height),
                *(self.map.over(view, (width, height)) if self.shows_map else ()),
                *self._fog(self.map, (width, height)),
                *self._draw(self.layers[over:], width, height),
            ]
        for widget, (shift_x, shift_y) in self.drag_offsets.items():
            if widget.visible:
                scale, _, _, _, x, y = widget._space.to_screen
                drawn += (Origin(x + shift_x, y + shift_y, scale), *commands(widget))
        return drawn

    def _draw(self, layers: list[Widget], width: float, height: float) -> list[Command]:
        drawn: list[Command] = []
        for layer in layers:
            space = layer._space
            if space.camera is None:
                x, y, scale = 0.0, 0.0, space.scale
            else:
                x, y, scale = space.camera.view
                if self.map or self.carriers:
                    entity = None if space.parent else space._scope.entity
                    across, down = self.in_pixels(space.at, scale, entity)
                else:
                    across, down = space.at[0] * scale, space.at[1] * scale
                x, y = x + across, y + down
                left, top, right, bottom = layer._bounds or bounds(layer)
                if (
                    x + (right + _OVERDRAW) * scale < 0
                    or y + (bottom + _OVERDRAW) * scale < 0
                    or x + (left - _OVERDRAW) * scale > width
                    or y + (top - _OVERDRAW) * scale > height
                ):
                    continue
            if own := layer._drawn or commands(layer):
                drawn.append(Origin(x, y, scale))
                drawn += own
        return drawn

    def in_pixels(self, at: Sequence[float], scale: float, entity: int | None) -> Point:
        """Return how far from the world's origin a place is drawn, or the entity that is there.

        It is a whole number of pixels from its carrier, or from the map. Were each rounded by
        itself, one would tremble against the other.
        """
        carrier = self.carriers.get(entity or 0, 0)
        if base := self.positions.get(carrier):
            x, y = self.in_pixels(base, scale, carrier)
            return x + steady((at[0] - base[0]) * scale), y + steady((at[1] - base[1]) * scale)
        x, y = at[0] * scale, at[1] * scale
        return (steady(x), steady(y)) if self.map else (x, y)

    def _fog(self, tile_map: MapView, screen: Point) -> list[Command]:
        if self.watches is None or not self.camera.props.get("fog"):
            return []
        eyes = [
            (at[0], at[1], radius, is_blocked)
            for entity, radius, is_blocked in self.watches
            if (at := self.positions.get(entity))
        ]
        return tile_map.fog(self.camera.view, screen, self.camera.color("fog", _FOG), eyes)

    def hits(self, x: float, y: float) -> Iterator[Widget]:
        """Yield what is under a point of the screen, front to back."""
        for layer in reversed(self.layers):
            space = layer._space
            left, top, scale = space.camera.view if space.camera else (0, 0, space.scale)
            at_x, at_y = (x - left) / scale - space.at[0], (y - top) / scale - space.at[1]
            box = layer._bounds or bounds(layer)
            if box[0] <= at_x <= box[2] and box[1] <= at_y <= box[3]:
                yield from hits_in(layer, at_x, at_y)


def _enter(members: dict[Any, Any], widget: Widget, belongs: bool) -> None:
    if belongs:
        members[widget] = None
    else:
        members.pop(widget, None)
