"""How an InputField shows its text, selection and caret, and where each character is."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from thinkwheel_client.ui import theme
from thinkwheel_client.ui.events import Event
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.text import clusters
from thinkwheel_protocol.ui.node import Node

if TYPE_CHECKING:
    from thinkwheel_client.ui.controls.input_field import InputField

_PADDING = (10, 8)
_MULTILINE_ROWS = 4
_CARET = 1.5


class FieldView:
    def __init__(self, field: InputField) -> None:
        self._field = field
        self._scroll: Point = (0, 0)

    @property
    def _line_height(self) -> float:
        return float(self._field.props["font_size"] * theme.LINE_HEIGHT)

    def _shown(self, text: str) -> str:
        return "•" * len(text) if self._field.props["content"] == "password" else text

    def _width(self, text: str) -> float:
        return self._field.tree.metrics.text_width(
            self._shown(text), self._field.props["font_size"], False
        )

    def _point_of(self, index: int) -> Point:
        lines = self._field.text[:index].split("\n")
        return self._width(lines[-1]), (len(lines) - 1) * self._line_height

    def index_at(self, event: Event) -> int:
        x, y = self._field.children[0].children[0].to_local(event.x, event.y)
        last = self._field.text.count("\n")
        return self._nearest(x, int(clamp(y // self._line_height, 0, last)))

    def index_below(self, index: int, rows: int) -> int:
        """Return where a caret lands that moves down so many lines, or up."""
        x, y = self._point_of(index)
        return self._nearest(x, round(y / self._line_height) + rows)

    def _nearest(self, x: float, row: int) -> int:
        lines = self._field.text.split("\n")
        if not 0 <= row < len(lines):
            return 0 if row < 0 else len(self._field.text)
        stops = [0, *accumulate(map(len, clusters(lines[row])))]
        column = min(stops, key=lambda stop: abs(self._width(lines[row][:stop]) - x))
        return sum(len(line) + 1 for line in lines[:row]) + column

    def content_size(self, axis: int) -> Need:
        if axis == 0:
            return Need(60, theme.CONTROL_WIDTH)
        rows = _MULTILINE_ROWS if self._field.props.get("multiline") else 1
        height = rows * self._line_height + 2 * _PADDING[1]
        return Need(height, height)

    def compose(self) -> Sequence[Node]:
        props, height = self._field.props, self._line_height
        label = {
            "key": "text",
            "anchor": "top-left",
            "wrap": False,
            "font_size": props["font_size"],
            "text": self._shown(self._field.text) or props.get("placeholder", ""),
            "color": "text" if self._field.text else "muted",
        }
        parts = [Node("Text", label)]
        caret = self._point_of(self._field.caret)
        if self._field.editing:
            parts = [*self._highlights(), *parts, self._mark(*caret, _CARET, "text")]
        end = (
            max(map(self._width, self._field.text.split("\n"))),
            self._field.text.count("\n") * height,
        )
        scroll = [0.0, 0.0]
        for axis, extent in enumerate((_CARET, height)) if self._field.editing else ():
            room = self._field.size[axis] - 2 * _PADDING[axis] - extent
            most = min(caret[axis], end[axis] - room)
            scroll[axis] = clamp(self._scroll[axis], max(0, caret[axis] - room), most)
        x, y = self._scroll = scroll[0], scroll[1]
        page: dict[str, Any] = {
            "anchor": "top-left",
            "x": -x,
            "y": -y,
            "width": 0,
            "height": height,
        }
        if not props.get("multiline"):
            page |= {"anchor": "left", "y": 0}
        window = {"anchor": "fill", "padding": _PADDING, "clip": True, "clip_padding": (8, 4)}
        return [Node("Box", window, (Node("Box", page, tuple(parts)),))]

    def _highlights(self) -> list[Node]:
        start, end = self._field.selection
        x, y = self._point_of(start)
        marks = []
        for row, line in enumerate(self._field.text[start:end].split("\n")):
            if line:
                top = y + row * self._line_height
                marks.append(self._mark(0 if row else x, top, self._width(line), "accent"))
        return marks

    def _mark(self, x: float, y: float, width: float, color: str) -> Node:
        box = {"x": x, "y": y, "width": width, "height": self._line_height}
        return Node("Image", {"key": color, "anchor": "top-left", "color": color, **box})
