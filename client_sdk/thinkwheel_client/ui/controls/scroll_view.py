"""A window onto content that is dragged, flung and scrolled. Scrolling never runs layout on it."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from thinkwheel_client.ui import dirty, layout, theme
from thinkwheel_client.ui.controls.tracks import Scrollbar
from thinkwheel_client.ui.events import Event
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.reconcile import set_node
from thinkwheel_client.ui.widget import Widget, lineage, screen_scale
from thinkwheel_protocol.ui.node import Node

_LONGEST, _SHORTEST = 240, 48  # along an axis that scrolls, when it is given no size
_RUBBER = 0.55
_KEPT_EACH_SECOND = 0.135  # of the velocity
_SPRING_TIME = 0.1  # seconds
_SHORTEST_HANDLE = 0.08
_LINE = 40  # what an arrow key scrolls
_PAGE = 0.875  # of the window, so that the last line read stays in it


class ScrollView(Widget):
    defaults = {
        "direction": "vertical",
        "movement": "elastic",
        "inertia": True,
        "sensitivity": 1,
        "scrollbars": True,
        "spacing": theme.SPACING,
    }

    offset: list[float]  # how far it has scrolled right and down
    velocity: list[float]
    _reach: list[float]  # the largest offset
    _ticked: list[float]  # the offset at the last tick
    _drag: tuple[int, Point, list[float]] | None = None  # a pointer, its start, the offset then

    @property
    def axes(self) -> tuple[int, ...]:
        return {"horizontal": (0,), "both": (0, 1)}.get(self.props["direction"], (1,))

    @property
    def value(self) -> list[float]:
        """The offset on each axis, from 0 at the left or top to 1 at the right or bottom."""
        return [self.offset[i] / self._reach[i] if self._reach[i] else 0 for i in (0, 1)]

    @property
    def _depends_on_content(self) -> bool:
        return True

    def changed(self, before: Mapping[str, Any]) -> None:
        if not before:
            self.offset, self.velocity = [0, 0], [0, 0]
            self._reach, self._ticked = [0, 0], [0, 0]

    def compose(self) -> Sequence[Node]:
        props, axes = self.props, self.axes
        gutter = [Scrollbar.thickness * (props["scrollbars"] and i in axes) for i in (1, 0)]
        content = {
            "anchor": "top-left" if len(axes) == 2 else ("fill-left", "fill-top")[axes[0]],
            "cover": True,
            "horizontal": axes == (0,),
            "spacing": props["spacing"],
            "padding": (0, 0, *gutter),
            **{f"fit_{layout.SIZE[axis]}": "preferred" for axis in axes},
        }
        window = {"anchor": "fill", "clip": True}
        nodes = [Node("Box", window, (Node("Column", content, self.node.children),))]
        if props["scrollbars"]:
            nodes += map(self._bar, axes)
        return nodes

    def _bar(self, axis: int) -> Node:
        reach = self._reach[axis]
        view = self.children[0].size[axis] if self.children else 0
        size = (view - abs(self._overshoot(axis))) / (view + reach) if reach else 1
        return Node(
            "Scrollbar",
            {
                "key": axis,
                "anchor": "fill-right" if axis else "fill-bottom",
                "ignore_layout": True,
                "vertical": axis == 1,
                "navigation": "none",
                "visible": reach > 0,
                "value": clamp(self.value[axis], 0, 1),
                "handle_size": clamp(size, _SHORTEST_HANDLE, 1),
                "on_change": partial(self._follow_bar, axis),
            },
        )

    def _follow_bar(self, axis: int, event: Event) -> None:
        self.scroll_to(axis, event.value * self._reach[axis])

    def content_size(self, axis: int) -> Need:
        need = super().content_size(axis)
        if axis not in self.axes:
            return need
        return Need(min(need.preferred, _SHORTEST), min(need.preferred, _LONGEST))

    def _laid_out(self) -> None:
        window = self.children[0]
        before = self._reach
        self._reach = [
            max(0, window.children[0].size[axis] - window.size[axis]) if axis in self.axes else 0
            for axis in (0, 1)
        ]
        for axis in (0, 1):
            if self._reach[axis] == before[axis] or self._drag:
                continue
            if self.props.get("stick_to_end") and self.offset[axis] >= before[axis] - 1:
                self.offset[axis] = self._reach[axis]
            self.offset[axis] -= self._overshoot(axis)
        self._show()

    def scroll_to(self, axis: int, offset: float) -> None:
        """Jump to an offset, as far as the content goes."""
        self.offset[axis], self.velocity[axis] = offset, 0
        self.offset[axis] -= self._overshoot(axis)
        self._show()

    def keep_up(self, axis: int, distance: float) -> None:
        """What it shows is being laid out so much further along, and must not seem to move."""
        for each in (self.offset, self._reach, self._ticked):
            each[axis] += distance
        if self._drag:
            self._drag[2][axis] += distance
        dirty.set_shift(self.children[0].children[0], (0 - self.offset[0], 0 - self.offset[1]))

    def _reveal(self, descendant: Widget) -> None:
        window = self.children[0]
        if window not in lineage(descendant):
            return
        box = descendant.screen_box
        start, end = window.to_local(box[0], box[1]), window.to_local(box[2], box[3])
        for axis in self.axes:
            move = min(start[axis], max(0, end[axis] - window.size[axis]))
            if move:
                self.scroll_to(axis, self.offset[axis] + move)

    def _scrolls(self, axis: int) -> bool:
        is_free = self.props["movement"] == "unrestricted" and axis in self.axes
        return is_free or self._reach[axis] > 0

    def _take_move(self, x: int, y: int) -> bool:
        return self._scroll_by(1 if y else 0, (x + y) * _LINE)

    def _take_page(self, key: str) -> bool:
        axis = 1 if self._scrolls(1) else 0
        if key in ("home", "end"):
            goal = self._reach[axis] if key == "end" else 0
            return self._scroll_by(axis, goal - self.offset[axis])
        page = self.children[0].size[axis] * _PAGE
        return self._scroll_by(axis, page if key == "pagedown" else -page)

    def _scroll_by(self, axis: int, distance: float) -> bool:
        before = self.offset[axis]
        if self._scrolls(axis):
            self.scroll_to(axis, before + distance)
        return self.offset[axis] != before

    def _hears(self, event: str) -> bool:
        if event == "scroll" and "on_scroll" not in self.props:
            return self._scrolls(0) or self._scrolls(1)
        return super()._hears(event)

    def on_scroll(self, event: Event) -> None:
        x, y = event.delta
        dominant = x if abs(x) > abs(y) else y
        for axis in self.axes:
            pixels = event.delta[axis] if len(self.axes) == 2 else dominant
            distance = pixels * self.props["sensitivity"] / screen_scale(self)
            self.scroll_to(axis, self.offset[axis] + distance)

    def on_drag_ready(self, event: Event) -> None:
        if event.button == 0:
            self.velocity = [0, 0]

    def on_drag_start(self, event: Event) -> None:
        along = 0 if abs(event.delta[0]) > abs(event.delta[1]) else 1
        if event.button != 0 or (along not in self.axes and self._outer_scrolls(along)):
            event.decline()
        elif self._drag is None:
            start = self.to_local(event.x, event.y)
            self._drag = event.pointer, start, list(self.offset)
            self._ticked = list(self.offset)
            self.tree.animate(self)

    def on_drag(self, event: Event) -> None:
        if self._drag is None or self._drag[0] != event.pointer:
            return
        _, start, offset = self._drag
        at = self.to_local(event.x, event.y)
        for axis in self.axes:
            self.offset[axis] = offset[axis] - (at[axis] - start[axis])
            over, view = self._overshoot(axis), self.children[0].size[axis]
            self.offset[axis] -= over
            if over and view and self.props["movement"] == "elastic":
                stretch = view * (1 - 1 / (1 + _RUBBER * abs(over) / view))
                self.offset[axis] += math.copysign(stretch, over)
        self._show()

    def on_drag_end(self, event: Event) -> None:
        if self._drag and self._drag[0] == event.pointer:
            self._drag = None
            self.tree.animate(self)

    def tick(self, seconds: float) -> bool:
        if seconds == 0:
            return True
        for axis in self.axes:
            if self._drag is None:
                self._coast(axis, seconds)
            elif self.props["inertia"]:
                speed = (self.offset[axis] - self._ticked[axis]) / seconds
                self.velocity[axis] += (speed - self.velocity[axis]) * min(1, 10 * seconds)
        self._ticked = list(self.offset)
        self._show()
        return bool(self._drag or any(self.velocity) or any(map(self._overshoot, self.axes)))

    def _coast(self, axis: int, seconds: float) -> None:
        over, speed = self._overshoot(axis), self.velocity[axis]
        if over and self.props["movement"] == "elastic":
            # A critically damped spring, with a polynomial in place of the exponential.
            omega = 2 / _SPRING_TIME
            x = omega * seconds
            decay = 1 / (1 + x + 0.48 * x * x + 0.235 * x * x * x)
            pull = (speed + omega * over) * seconds
            left, speed = (over + pull) * decay, (speed - omega * pull) * decay
            if left * over <= 0 or abs(left) < 0.01:
                left = speed = 0
            self.offset[axis] = clamp(self.offset[axis], 0, self._reach[axis]) + left
        else:
            speed *= _KEPT_EACH_SECOND**seconds
            speed = 0 if abs(speed) < 1 else speed
            self.offset[axis] += speed * seconds
            if self.props["movement"] == "clamped" and self._overshoot(axis):
                self.offset[axis], speed = clamp(self.offset[axis], 0, self._reach[axis]), 0
        self.velocity[axis] = speed

    def _overshoot(self, axis: int) -> float:
        if self.props["movement"] == "unrestricted":
            return 0
        return self.offset[axis] - clamp(self.offset[axis], 0, self._reach[axis])

    def _outer_scrolls(self, axis: int) -> bool:
        return any(isinstance(each, ScrollView) and axis in each.axes for each in lineage(self))

    def _show(self) -> None:
        dirty.set_shift(self.children[0].children[0], (0 - self.offset[0], 0 - self.offset[1]))
        for axis, bar in zip(self.axes, self.children[1:], strict=False):
            set_node(bar, self._bar(axis))
