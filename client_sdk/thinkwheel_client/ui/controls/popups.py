"""Controls that open above everything else."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from thinkwheel_client.ui import layout, theme
from thinkwheel_client.ui.canvas import Canvas
from thinkwheel_client.ui.controls.selectable import Control
from thinkwheel_client.ui.draw import Rect, Shape
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.geometry import clamp
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.reconcile import refresh
from thinkwheel_client.ui.widget import context_of, screen_scale
from thinkwheel_protocol.ui.formatting import is_number, to_text
from thinkwheel_protocol.ui.node import Node

_OPTION_HEIGHT, _LIST_PADDING, _LONGEST_LIST = 32, 4, 240
_ARROW_ROOM = 34
_EVERYWHERE = 1e7


def _ignore(event: Event) -> None:
    """Keep an event from bubbling."""


class Dropdown(Control):
    defaults = {"color": "control", "radius": theme.RADIUS}
    role = "combobox"

    open = False
    _upward = False

    @property
    def options(self) -> list[str]:
        given = self.props.get("options")
        return [to_text(each) for each in given] if isinstance(given, list | tuple) else []

    @property
    def _depends_on_content(self) -> bool:
        return False

    def normalize(self, value: Any) -> str | None:
        options = self.options
        if not options:
            return None
        if is_number(value):
            return options[int(clamp(value, 0, len(options) - 1))]
        return to_text(value) if to_text(value) in options else options[0]

    def content_size(self, axis: int) -> Need:
        if axis:
            return Need(theme.CONTROL_HEIGHT, theme.CONTROL_HEIGHT)
        widths = (self.tree.metrics.text_width(o, theme.FONT_SIZE, False) for o in self.options)
        width = max(widths, default=0) + 12 + _ARROW_ROOM
        return Need(width, width)

    def compose(self) -> Sequence[Node]:
        stroke = {"anchor": "right", "width": 8, "height": 2, "radius": 1, "color": "text"}
        label = {"text": self.value or "", "wrap": False, "anchor": "left", "x": 12}
        nodes = [
            Node("Text", label),
            Node("Image", {**stroke, "x": -16.5, "pivot": (0.5, 0.5), "rotation": -45}),
            Node("Image", {**stroke, "x": -21, "pivot": (0.5, 0.5), "rotation": 45}),
        ]
        return [*nodes, *self._popup()] if self.open else nodes

    def _popup(self) -> list[Node]:
        # The list must still close if the dropdown is disabled while it is open.
        catch = {"ignore_parent_groups": True, "on_scroll": _ignore, "on_drag": _ignore}
        catch["on_down"] = _ignore
        blocker = {"order": 29999, "anchor": "center", "width": _EVERYWHERE, "height": _EVERYWHERE}
        edge = 0 if self._upward else 1
        sheet = {
            "order": 30000,
            "trap": True,
            "anchor_min": (0, edge),
            "anchor_max": (1, edge),
            "pivot": (0.5, 1 - edge),
            "y": -4 if self._upward else 4,
            "height": self._list_height(),
            "color": "control",
            "radius": theme.RADIUS,
            "border": 1,
            "border_color": "#ffffff30",
            "modifiers": [("shadow", "#0006", 0, 4)],
            "on_click": _ignore,
            "on_close": self._close,
        }
        scrolls = self._list_height() == _LONGEST_LIST
        view = {"anchor": "fill", "margin": _LIST_PADDING, "spacing": 0, "scrollbars": scrolls}
        rows = Node("ScrollView", view, tuple(map(self._option, self.options)))
        return [
            Node("Canvas", {**blocker, **catch, "on_click": self._close}),
            Node("Canvas", {**sheet, **catch}, (rows,)),
        ]

    def _option(self, option: str) -> Node:
        props = {
            "height": _OPTION_HEIGHT,
            "padding": (8, 0),
            "align": "left",
            "radius": 5,
            "color": "accent" if option == self.value else "control",
            "on_click": partial(self._choose, option),
        }
        return Node("Button", props, (Node("Text", {"text": option}),))

    def _list_height(self) -> float:
        return min(len(self.options) * _OPTION_HEIGHT + 2 * _LIST_PADDING, _LONGEST_LIST)

    def on_click(self, event: Event) -> None:
        if self.open or not self.options:
            return
        _, top, _, bottom = self.screen_box
        below = self.tree.screen[1] - bottom
        self._upward = below < (self._list_height() + 4) * screen_scale(self) and top > below
        self.open = True
        refresh(self)
        context_of(self).rebuild()
        rows = [each for each in self.walk() if each.node.type == "Button"]
        current = rows[self.options.index(self.value)]
        context_of(self).focus.select(current)
        context_of(self).focus.reveal(current)

    def on_submit(self, event: Event) -> None:
        self.on_click(event)

    def _choose(self, option: str, event: Event) -> None:
        self._close(event)
        if self.enabled:
            self.edit(option)

    def _close(self, event: Event) -> None:
        self.open = False
        refresh(self)
        context_of(self).focus.select(self)


class Modal(Canvas):
    """Wherever it is in a tree, it covers the screen. Its look and size go to the dialog."""

    defaults = {"order": 20000, "trap": True}
    role = "dialog"

    _FORWARDED = (
        *layout.SIZE,
        *("anchor", "x", "y", "min_width", "max_width", "min_height", "max_height", "padding"),
        *("spacing", "align", "reverse", "color", "radius", "border", "border_color"),
    )

    @property
    def _is_space(self) -> bool:
        return True

    def compose(self) -> Sequence[Node]:
        dialog: dict[str, Any] = {"anchor": "center", "padding": 20, "spacing": 12}
        if "width" not in self.props:
            dialog |= {"min_width": 280, "max_width": 480}
        dialog |= {name: self.props[name] for name in self._FORWARDED if name in self.props}
        dialog |= {"modifiers": [("shadow", "#0006", 0, 6)], "on_click": _ignore}
        children = self.node.children
        if "title" in self.props:
            title = {"key": "title", "text": self.props["title"], "font_size": 20, "bold": True}
            children = (Node("Text", title), *children)
        return [Node("Panel", dialog, children)]

    def shapes(self) -> list[Shape]:
        return [Rect(0, 0, self.size[0], self.size[1], (0, 0, 0, 150))]

    def on_click(self, event: Event) -> None:
        execute(self, Event("close"))
