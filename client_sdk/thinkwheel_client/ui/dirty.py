"""Marks what has to be rebuilt for a widget, phase by phase. `rebuild` does the work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thinkwheel_client.ui.geometry import Point

if TYPE_CHECKING:
    from thinkwheel_client.ui.widget import Widget


def layout(widget: Widget) -> None:
    """Dirty the widget and each ancestor that its size matters to, and queue the topmost."""
    while True:
        widget._needs, widget._stale = [None, None], [True, True]
        if not (widget.parent and widget._flows and widget.parent._depends_on_content):
            break
        widget = widget.parent
    widget.tree._context.layouts[widget] = None


def placement(widget: Widget) -> None:
    widget.tree._context.placements[widget] = None


def vertices(widget: Widget) -> None:
    widget._mesh = None
    material(widget)


def material(widget: Widget) -> None:
    widget._painted = None
    widget.tree._context.graphics[widget] = None


# An ancestor's cache is built from its children's, so climbing can stop at one that has none.


def drawn(widget: Widget) -> None:
    widget.tree._context.scene.dirty = True
    widget._drawn = None
    while widget.parent and widget._layer is not widget and widget.parent._drawn is not None:
        widget = widget.parent
        widget._drawn = None


def bounds(widget: Widget) -> None:
    widget._bounds = widget._buckets = None
    while widget.parent and widget._layer is not widget and widget.parent._bounds is not None:
        widget = widget.parent
        widget._bounds = widget._buckets = None


def set_shift(widget: Widget, shift: Point) -> None:
    """Move it from where layout put it, with no new layout."""
    if shift != widget._shift:
        widget._shift = shift
        placement(widget)


def set_shade(widget: Widget, shade: float) -> None:
    """Multiply the brightness of it and all inside it."""
    if shade != widget._shade:
        widget._shade = shade
        placement(widget)
