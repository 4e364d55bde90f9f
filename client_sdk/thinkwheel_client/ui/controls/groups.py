"""Widgets that lay their children out."""

from thinkwheel_client.ui import grid, layout, theme
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.widget import Widget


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
