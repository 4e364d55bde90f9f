"""Widgets that lay their children out."""

from collections.abc import Sequence
from typing import Any

from thinkwheel_client.ui import grid, layout, theme
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.reconcile import reader_for, repeat
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.ui.bindings import Evaluator, handle_of
from thinkwheel_protocol.ui.formatting import to_text
from thinkwheel_protocol.ui.node import Node, numbered


class Column(Widget):
    defaults = {"spacing": theme.SPACING}
    _controls_children = True

    @property
    def main_axis(self) -> int:
        return 0 if self.props.get("horizontal") else 1

    @property
    def _depends_on_content(self) -> bool:
        return True

    def content_size(self, axis: int) -> Need:
        return layout.line_size(self, axis, self.main_axis)

    def _arrange(self, axis: int) -> None:
        layout.arrange_line(self, axis, self.main_axis)


class Row(Column):
    defaults = {**Column.defaults, "horizontal": True}


class Panel(Column):
    defaults = {"spacing": 10, "padding": 16, "color": "panel", "radius": 12, "border": 1}


class Spacer(Widget):
    def content_size(self, axis: int) -> Need:
        along = isinstance(self.parent, Column) and self.parent.main_axis == axis
        return Need(flex=1 if along else 0)


class Grid(Widget):
    defaults = Column.defaults
    _controls_children = True

    @property
    def _depends_on_content(self) -> bool:
        return "cell" not in self.props

    def content_size(self, axis: int) -> Need:
        return grid.grid_size(self, axis)

    def _arrange(self, axis: int) -> None:
        grid.arrange_grid(self, axis)


class List(Column):
    """Repeats its one child for each element. A row follows its element when the order changes."""

    role = "list"

    def content_size(self, axis: int) -> Need:
        if self.props.get("columns"):
            return grid.grid_size(self, axis)
        return super().content_size(axis)

    def _arrange(self, axis: int) -> None:
        if self.props.get("columns"):
            grid.arrange_grid(self, axis)
        else:
            super()._arrange(axis)

    def _adopt(self, nodes: Sequence[Node]) -> None:
        get, reader = self.props.get, reader_for(self)
        items = get("items") if nodes else None
        elements = reader.elements(items, get("sort_by"), bool(get("descending")), get("limit"))
        names = numbered(f"{nodes[0].type}:{self._key(reader, each)}" for each in elements)
        repeat(self, nodes, names, elements)

    def _key(self, reader: Evaluator, element: Any) -> str:
        """Elements that cannot be told apart, such as Structs, are matched by position."""
        by = self.props.get("key_by")
        path = by.split(".") if by else ()
        key = handle_of(element) if by is None else reader.follow(element, path)
        entity = reader.entity_id(key)
        return to_text(key) if entity is None else f"#{entity}"
