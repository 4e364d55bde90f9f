"""A List: one row for each element, or with `lazy` for each element in view."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, structs

from thinkwheel_client.ui import dirty, grid, layout
from thinkwheel_client.ui.controls.groups import Column
from thinkwheel_client.ui.controls.rows import Lines, Mark, match
from thinkwheel_client.ui.controls.scroll_view import ScrollView
from thinkwheel_client.ui.geometry import pair
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.reconcile import reader_for, repeat
from thinkwheel_client.ui.widget import Widget, context_of, lineage, shown_part
from thinkwheel_protocol.ui.bindings import Entry, handle_of
from thinkwheel_protocol.ui.formatting import to_text
from thinkwheel_protocol.ui.node import Node


class Built(NamedTuple):
    serial: int  # what the row is known by, wherever it moves
    mark: Mark


class List(Column):
    """Repeats its one child for each element. A row follows its element when the order changes."""

    role = "list"
    _watches_view = True

    _elements: Sequence[Any] = ()
    _built: dict[int, Built] = {}  # by index, in the order of `children`
    _serial = 0
    _lines: Lines | None = None  # if it is lazy

    @property
    def _columns(self) -> int:
        return int(self.props.get("columns") or 1)

    @property
    def _axis(self) -> int:
        return 1 if self.props.get("columns") else self.main_axis

    # Which rows there are

    def _adopt(self, nodes: Sequence[Node]) -> None:
        get, reader = self.props.get, reader_for(self)
        items = get("items") if nodes else None
        elements = reader.elements(items, get("sort_by"), bool(get("descending")), get("limit"))
        self._elements, everything = elements, range(len(elements))
        self._lines = (self._lines or Lines()) if get("lazy") else None
        if self._lines is None:
            self._build(everything, self._follow(everything))
            return
        if get("reverse") and not get("columns"):
            elements.reverse()
        self._lines.set_count(-(-len(elements) // self._columns))
        dirty.layout(self)
        # A row in use is followed wherever its element has gone. Others need no such search.
        in_use = self._in_use()
        has_moved = any(i not in everything or self._mark(i) != self._built[i].mark for i in in_use)
        kept = self._follow(everything if has_moved else self._wanted(self._lines, in_use))
        in_use = [index for index, before in kept.items() if before in in_use]
        self._build(self._wanted(self._lines, in_use), kept)

    def _view_moved(self) -> None:
        lines, axis = self._lines, self._axis
        if lines:
            view, start = shown_part(self), layout.padding(self, axis)[0]
            lines.look_at(view[axis] - start, view[axis + 2] - start)
            wanted = self._wanted(lines, self._in_use())
            if wanted != list(self._built):
                self._build(wanted, {index: index for index in self._built})
            else:
                lines.take_drift()

    def _in_use(self) -> list[int]:
        """Return the indexes of the rows that have the focus, or are being dragged."""
        context = context_of(self)
        used = filter(None, (context.focus.selected, *context.scene.drag_offsets))
        around = {each for widget in used for each in lineage(widget)}
        return [i for i, row in zip(self._built, self.children, strict=False) if row in around]

    def _wanted(self, lines: Lines, in_use: Sequence[int]) -> list[int]:
        columns, count = self._columns, len(self._elements)
        whole = sorted({*lines.window, *(index // columns for index in in_use)})
        return [i for n in whole for i in range(n * columns, min((n + 1) * columns, count))]

    def _follow(self, indexes: Sequence[int]) -> dict[int, int]:
        before = {index: built.mark for index, built in self._built.items()}
        return match(before, {index: self._mark(index) for index in indexes})

    def _build(self, indexes: Sequence[int], kept: dict[int, int]) -> None:
        """`kept` gives the former index of each element that has a row already."""
        before, self._built = self._built, {}
        for index in indexes:
            self._serial += 1
            serial = before[kept[index]].serial if index in kept else self._serial
            self._built[index] = Built(serial, self._mark(index))
        nodes = self.node.children
        names = [f"{nodes[0].type}:{built.serial}" for built in self._built.values()]
        repeat(self, nodes, names, [self._elements[index] for index in indexes])

    def _mark(self, index: int) -> Mark:
        element, by = self._elements[index], self.props.get("key_by")
        if by is not None:
            return self._text(reader_for(self).follow(element, by.split(".") if by else ()))
        if isinstance(element, Struct):
            element = structs.astuple(element)
        elif isinstance(element, dict) and not isinstance(element, Entry):
            element = tuple(element.values())
        if isinstance(element, list | tuple):
            return tuple(map(self._text, element))
        return self._text(handle_of(element))

    def _text(self, value: Any) -> str:
        entity = context_of(self).host.entity_id(value)
        return to_text(value) if entity is None else f"#{entity}"

    # Where they go

    def content_size(self, axis: int) -> Need:
        if self._lines and axis == self._axis:
            length = self._measure(self._lines) + layout.padding(self, axis)[1]
            return Need(length, length)
        if self.props.get("columns"):
            return grid.grid_size(self, axis)
        return super().content_size(axis)

    def _arrange(self, axis: int) -> None:
        if self.props.get("columns"):
            grid.arrange_grid(self, axis)
        elif not (self._lines and axis == self._axis):
            super()._arrange(axis)
        if self._lines and axis == self._axis:
            self._arrange_lines(self._lines, axis)

    def _arrange_lines(self, lines: Lines, axis: int) -> None:
        self._measure(lines)
        padding = layout.padding(self, axis)[0]
        for line, row in self._rows_by_line():
            start, end = lines.spans[line]
            layout.put(row, axis, padding + start, end - start)
        drift = lines.take_drift()
        for each in lineage(self):
            if isinstance(each, ScrollView) and axis in each.axes:
                each.keep_up(axis, drift)
                break
        dirty.placement(self)  # so that it looks again at what is in view

    def _measure(self, lines: Lines) -> float:
        axis, shown = self._axis, set(layout.flow(self))
        extents: dict[int, float] = {}
        for line, row in self._rows_by_line():
            extent = layout.measure(row, axis).preferred if row in shown else 0
            extents[line] = max(extents.get(line, 0), extent)
        return lines.lay_out(extents, pair(self.props["spacing"])[axis])

    def _rows_by_line(self) -> list[tuple[int, Widget]]:
        rows = zip(self._built, self.children, strict=True)
        return [(index // self._columns, row) for index, row in rows]
