"""Canvases: where coordinates begin, and what gets sorted."""

from collections.abc import Mapping, Sequence
from typing import Any

from thinkwheel_client.ui import layout, theme
from thinkwheel_client.ui.geometry import Matrix, Point, clamp
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.ui.formatting import is_number

_UNITS_PER_INCH = {"cm": 2.54, "mm": 25.4, "in": 1, "pt": 72, "pica": 6}


class Viewpoint(Widget):
    """A camera, as canvases and the scene know it."""

    view: tuple[float, float, float] = (0, 0, 1)  # the world's origin on screen, and the scale

    def aim(self) -> None:
        """Work out `view`."""

    def to_local(self, x: float, y: float) -> Point:
        left, top, scale = self.view
        return (x - left) / scale, (y - top) / scale


class Canvas(Widget):
    """At the root, or with `world`, it starts a space. Elsewhere it fills its parent."""

    scale: float = 1  # pixels to a unit, for an overlay
    camera: Viewpoint | None = None  # for a canvas in the world; the scene sets it
    at: Sequence[float] = (0, 0)  # where in the world its origin is

    @property
    def in_world(self) -> bool:
        return bool(self.props.get("world")) or "camera" in self.props

    @property
    def _is_space(self) -> bool:
        return self.parent is None or self.in_world

    @property
    def _is_layer(self) -> bool:
        return self._is_space or "order" in self.props or super()._is_layer

    @property
    def _is_screen(self) -> bool:
        return not self._space.in_world

    @property
    def _default_anchor(self) -> str:  # type: ignore[override]
        return "center" if self._is_space else "fill"

    @property
    def _shrinks_children(self) -> bool:
        return self._is_screen

    @property
    def _child_margin(self) -> float:
        return theme.SCREEN_MARGIN if self._is_screen else 0

    @property
    def _depends_on_content(self) -> bool:
        return not self._is_space and super()._depends_on_content

    def content_size(self, axis: int) -> Need:
        return Need() if self._is_space else super().content_size(axis)

    def changed(self, before: Mapping[str, Any]) -> None:
        self.tree._context.scene.dirty = True

    def take_room(self, axis: int) -> None:
        """Size a canvas that is a space."""
        if self.in_world:
            layout.anchor(self, None, axis)
        else:
            self.scale = self._overlay_scale()
            self.tree._context.scene.dirty = True
            self._put(axis, 0, self.tree.screen[axis] / self.scale)

    def _overlay_scale(self) -> float:
        props, tree = self.props, self.tree
        if "reference_size" in props and min(tree.screen) > 0:
            wide, tall = (tree.screen[i] / props["reference_size"][i] for i in (0, 1))
            match = props.get("match", "expand")
            if is_number(match):
                match = clamp(match, 0, 1)
                return float(wide ** (1 - match) * tall**match)
            return float(max(wide, tall) if match == "shrink" else min(wide, tall))
        if props.get("unit") in _UNITS_PER_INCH:
            return tree._context.dpi / _UNITS_PER_INCH[props["unit"]]
        return float(props.get("scale_factor", 1) * tree.density)

    @property
    def to_screen(self) -> Matrix:
        if self.camera is None:
            return self.scale, 0, 0, self.scale, 0, 0
        x, y, scale = self.camera.view
        return scale, 0, 0, scale, x + self.at[0] * scale, y + self.at[1] * scale

    def from_screen(self, x: float, y: float) -> Point:
        scale, _, _, _, left, top = self.to_screen
        return (x - left) / scale, (y - top) / scale
