"""The view of the world. It is also the ground: it hears the pointer where nothing else does."""

import math
from collections.abc import Mapping
from typing import Any

from thinkwheel_client.ui.canvas import Viewpoint
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.geometry import Point, clamp, steady
from thinkwheel_protocol.ui.formatting import is_number

_STEER_INTERVAL = 0.05  # seconds
_PINCH_WAIT = 0.1  # seconds that a brush waits for a second finger, so that a pinch leaves no dab
_WHEEL_TO_DOUBLE = 400  # pixels of wheel


class Camera(Viewpoint):
    defaults = {"ignore_layout": True, "raycast": False, "zoom": 1}

    zoom: float = 1
    pan: Point = (0, 0)  # how far the player has moved it, in world units
    _target: Point | None = None  # where the followed entity was last seen
    _steerer: int | None = None  # a pointer
    _steered: Point | None = None
    _steered_at = -math.inf
    _landed: Point | None = None  # where a brush came down, on the screen, until that is steered to
    _fingers: Mapping[int, Point] = {}
    _has_pinched = False  # since the first of the fingers landed
    _drags: frozenset[tuple[int, int]] = frozenset()  # pointers and buttons, of the handlers' drags

    def changed(self, before: Mapping[str, Any]) -> None:
        if before.get("zoom") != self.props["zoom"]:
            self.zoom = self.props["zoom"]
        if any(before.get(name) != self.props.get(name) for name in ("follow", "x", "y")):
            self.pan = (0, 0)
        self.tree._context.scene.dirty = True

    def aim(self) -> None:
        props, tree = self.props, self.tree
        follow = props.get("follow")
        entity = int(follow) if is_number(follow) else tree._context.host.entity_id(follow)
        if entity is not None and (seen := tree._context.scene.positions.get(entity)):
            self._target = seen[0], seen[1]
        target = self._target if self._target and "follow" in self.node.props else (0, 0)
        if "zoom_range" in props:
            self.zoom = clamp(self.zoom, *props["zoom_range"])
        scale = tree.density
        if "view_size" in props and min(tree.screen) > 0:
            scale = min(tree.screen[i] / props["view_size"][i] for i in (0, 1))
        scale *= self.zoom

        tile_map, bounds = tree._context.scene.map, props.get("bounds")
        if bounds == "map":
            bounds = tile_map and (0, 0, *tile_map.data.size)
        if tile_map:  # where the scene draws it, so that it stands still on the screen
            x, y = tree._context.scene.in_pixels(target, scale, entity)
            target = x / scale, y / scale

        origin, pan = [], []
        for axis, name in enumerate("xy"):
            home = target[axis] + props.get(name, 0)
            center, half = home + self.pan[axis], tree.screen[axis] / 2
            if bounds:
                low, high = bounds[axis], bounds[axis + 2]
                reach = min(half / scale, (high - low) / 2)
                home = clamp(home, low + reach, high - reach)
                center = clamp(home + self.pan[axis], low + reach, high - reach)
            pan.append(center - home)
            exact = half - center * scale
            origin.append(steady(exact) if tile_map else exact)
        self.pan = pan[0], pan[1]
        self.view = origin[0], origin[1], scale

    def _hears(self, event: str) -> bool:
        props = self.props
        if event in ("drag_start", "drag", "drag_end") and f"on_{event}" not in props:
            return bool(props.get("pan")) or (len(self._fingers) > 1 and "zoom_range" in props)
        return super()._hears(event)

    def _keeps(self, event: Event) -> bool:
        """With `pan="secondary"`, what moves the view is not also a click or a stroke."""
        if self.props.get("pan") != "secondary":
            return False
        press, is_secondary = (event.pointer, event.button), self._is_secondary(event)
        if event.type == "drag_start":
            self._drags = self._drags - {press} if is_secondary else self._drags | {press}
        elif event.type == "drag_end":
            return press not in self._drags
        return is_secondary and event.type in ("drag_start", "drag", "click", "steer")

    def _is_secondary(self, event: Event) -> bool:
        return event.button != 0 or self._has_pinched

    def on_down(self, event: Event) -> None:
        if event.touch:
            self._fingers = {**self._fingers, event.pointer: (event.x, event.y)}
        self._has_pinched = len(self._fingers) > 1
        if event.button == 0 and self._steerer is None:
            may_pinch = event.touch and self.props.get("pan") == "secondary"
            self._landed = (event.x, event.y) if may_pinch else None
            self._steer_with(event.pointer, _PINCH_WAIT if may_pinch else 0)

    def on_up(self, event: Event) -> None:
        self._fingers = {k: at for k, at in self._fingers.items() if k != event.pointer}
        if event.button == 0 and event.pointer == self._steerer:
            self._steerer = None
            if self.props.get("pan") == "secondary":  # a stroke has both its ends, however quick
                if self._landed:
                    self._steer_to(self._landed, event.pointer)
                self._steer_to((event.x, event.y), event.pointer)

    def on_pointer_move(self, event: Event) -> None:
        if len(self._fingers) == 2 and event.pointer in self._fingers:
            self._pinch(event)
        elif self.props.get("steer") == "hover" and self._steerer is None:
            self._steer_with(event.pointer)

    def on_drag(self, event: Event) -> None:
        pan = self.props.get("pan")
        if len(self._fingers) < 2 and (self._is_secondary(event) if pan == "secondary" else pan):
            self._move(event.delta[0], event.delta[1])
        if event.pointer in self._fingers and len(self._fingers) < 2:
            self._fingers = {event.pointer: (event.x, event.y)}

    def on_scroll(self, event: Event) -> None:
        turns = clamp(-event.delta[1] / _WHEEL_TO_DOUBLE, -8, 8)
        self._zoom_about(event.x, event.y, 2**turns)

    def tick(self, seconds: float) -> bool:
        """Steer. The pointer's place in the world also changes when only the camera moves."""
        at = None if self._steerer is None else self.tree._context.pointer_position(self._steerer)
        if at is None or self._steerer is None:
            self._steerer = None
            return False
        if self.tree._context.host.local_time() - self._steered_at >= _STEER_INTERVAL - 1e-9:
            self._steer_to(self._landed or at, self._steerer)
        return True

    def _steer_to(self, at: Point, pointer: int) -> None:
        self._landed = None
        if (point := self.to_local(*at)) != self._steered:
            self._steered, self._steered_at = point, self.tree._context.host.local_time()
            execute(self, Event("steer", *at, pointer=pointer))

    def _steer_with(self, pointer: int, wait: float = 0) -> None:
        if "on_steer" in self.props:
            self._steerer, self._steered = pointer, None
            self._steered_at = self.tree._context.host.local_time() + wait - _STEER_INTERVAL
            self.tick(0)
            self.tree.animate(self)

    def _pinch(self, event: Event) -> None:
        before, after = self._fingers[event.pointer], (event.x, event.y)
        other = next(at for key, at in self._fingers.items() if key != event.pointer)
        self._fingers = {**self._fingers, event.pointer: after}
        if self.props.get("pan"):
            self._move((after[0] - before[0]) / 2, (after[1] - before[1]) / 2)
        if spread := math.dist(before, other):
            middle = (after[0] + other[0]) / 2, (after[1] + other[1]) / 2
            self._zoom_about(*middle, math.dist(after, other) / spread)

    def _zoom_about(self, x: float, y: float, factor: float) -> None:
        if "zoom_range" not in self.props:
            return
        held = self.to_local(x, y)
        self.zoom *= factor
        self._move(0, 0)
        if self.props.get("pan") and "follow" not in self.props:
            left, top, scale = self.view
            self._move(x - left - held[0] * scale, y - top - held[1] * scale)

    def _move(self, x: float, y: float) -> None:
        """Drag the world by so many pixels."""
        self.pan = self.pan[0] - x / self.view[2], self.pan[1] - y / self.view[2]
        self.aim()
        self.tree._context.scene.dirty = True
