"""What tells a player about the thing that they point at: the cursor, and tooltips."""

import math
from collections.abc import Iterable, Iterator
from typing import get_args

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui.bindings import Scope
from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Box, clamp
from thinkwheel_client.ui.pointers import Pointer, Pointers
from thinkwheel_client.ui.reconcile import remove, set_node
from thinkwheel_client.ui.widget import Widget, lineage
from thinkwheel_protocol.ui.node import CURSOR, TOOLTIP, Node
from thinkwheel_protocol.ui.props import Cursor

_DELAY = 0.5  # seconds
_GAP = 6  # from what it explains, and from the screen's edges
_ARROW_HEIGHT = 16  # of the mouse's
_CANVAS = {"order": 40000, "blocks_raycasts": False}
_BUBBLE = {
    "x": 0, "y": 0, "max_width": 280, "padding": (10, 6), "radius": 6, "color": "field",
    "border": 1, "border_color": "line",
}  # fmt: skip


def cursor_over(pointers: Pointers) -> str:
    """Return the cursor of the nearest widget under the mouse that gives or implies one."""
    for widget in (each for pointer in pointers if not pointer.touch for each in pointer.hovered):
        props = widget.props
        if props.get(CURSOR) in get_args(Cursor):
            return str(props[CURSOR])
        if widget.selectable or "on_click" in props or "drag_data" in props:
            return _implied(widget)
    return "default"


def _implied(widget: Widget) -> str:
    is_dialog = widget.node.type == "Panel" and widget.parent and widget.parent.role == "dialog"
    if not widget._live or is_dialog or widget.node.type in ("Camera", "Canvas"):
        return "default"
    if widget.role == "textbox":
        return "text"
    return "grab" if "drag_data" in widget.props else "pointer"


class Tooltips:
    """Shows one for the widget that the mouse, a held finger or the keyboard came to last."""

    def __init__(self, context: Context, focus: Focus, pointers: Pointers) -> None:
        self._context, self._focus, self._pointers = context, focus, pointers
        self._due: dict[Widget, float] = {}  # infinity once it has been dismissed
        self._shown_for: Widget | None = None
        self._root: Widget | None = None
        self._near: Box | None = None  # where the mouse was when it appeared

    def dismiss(self) -> None:
        self._due = dict.fromkeys(self._due, math.inf)

    def update(self) -> None:
        now, sources = self._context.host.local_time(), dict(self._sources())
        self._due = {widget: self._due.get(widget, now + _DELAY) for widget in sources}
        for widget, pointer in sources.items():
            if pointer and pointer.presses and not pointer.touch:
                self._due[widget] = math.inf
        waiting = [widget for widget, due in self._due.items() if due < math.inf]
        latest = max(waiting, key=self._due.__getitem__, default=None)
        if latest and now >= self._due[latest] - 1e-9:
            self._show(latest, sources[latest])
        elif self._root:
            remove(self._root)
            self._root = self._shown_for = None
        else:
            return
        self._context.rebuild()

    def _sources(self) -> Iterator[tuple[Widget, Pointer | None]]:
        selected = self._focus.selected
        if selected and self._focus.visible and (widget := _explained(lineage(selected))):
            yield widget, None
        for pointer in self._pointers:
            is_dragging = any(press.dragging for press in pointer.presses.values())
            if not is_dragging and (widget := _explained(pointer.hovered)):
                yield widget, pointer

    def _show(self, widget: Widget, pointer: Pointer | None) -> None:
        text = Node("Text", {"text": widget.props[TOOLTIP], "font_size": 14})
        node = Node("Canvas", _CANVAS, (Node("Column", _BUBBLE, (text,)),))
        if self._root is None:
            self._root = self._context.create(None, node, Scope())
        elif node != self._root.node:
            set_node(self._root, node)
        self._context.rebuild()

        is_finger, density = pointer is not None and pointer.touch, widget.tree.density
        if pointer and is_finger:
            for press in pointer.presses.values():  # it was held to read, not to use
                press.click_target = None
        if pointer is None or is_finger:
            self._near = None
        elif widget is not self._shown_for:
            self._near = (*pointer.at, pointer.at[0], pointer.at[1] + _ARROW_HEIGHT * density)
        self._shown_for = widget

        left, top, right, bottom = (edge / density for edge in self._near or widget.screen_box)
        bubble, room = self._root.children[0], self._root.size
        width, height = bubble.size
        above, below = top - _GAP - height, bottom + _GAP
        goes_above = above >= _GAP if is_finger else below + height > room[1] - _GAP
        x = clamp((left + right - width) / 2, _GAP, room[0] - width - _GAP)
        y = clamp(above if goes_above else below, _GAP, room[1] - height - _GAP)
        dirty.set_shift(bubble, (x, y))


def _explained(widgets: Iterable[Widget]) -> Widget | None:
    return next((w for w in widgets if w.visible and w.props.get(TOOLTIP, "") != ""), None)
