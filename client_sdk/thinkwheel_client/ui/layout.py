"""Sizes and positions. Everything here works on one axis: 0 is x and 1 is y.

All widths are settled before any height, because wrapped text's height depends on its width.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from thinkwheel_client.ui.geometry import Box, Point, clamp, insets, pair

if TYPE_CHECKING:
    from thinkwheel_client.ui.widget import Widget

SIZE = ("width", "height")
_POSITION = ("x", "y")
_FIT, _MIN, _PREFERRED, _MAX, _FLEX, _CONTROL, _EXPAND = (
    (f"{prefix}_width", f"{prefix}_height")
    for prefix in ("fit", "min", "preferred", "max", "flex", "control", "expand")
)
_UNFITTED = 100  # the size of a node that is given none, and told not to fit its content

SIDES: dict[str, Point] = {
    "top-left": (0, 0),
    "top": (0.5, 0),
    "top-right": (1, 0),
    "left": (0, 0.5),
    "center": (0.5, 0.5),
    "right": (1, 0.5),
    "bottom-left": (0, 1),
    "bottom": (0.5, 1),
    "bottom-right": (1, 1),
}
_ANCHORS: dict[str, tuple[Point, Point]] = {
    **{name: (point, point) for name, point in SIDES.items()},
    "fill": ((0, 0), (1, 1)),
    "fill-top": ((0, 0), (1, 0)),
    "fill-bottom": ((0, 1), (1, 1)),
    "fill-left": ((0, 0), (0, 1)),
    "fill-right": ((1, 0), (1, 1)),
}


class Need(NamedTuple):
    """What a node asks for along one axis."""

    min: float = 0
    """The least that it can do with."""
    preferred: float = 0
    """What it takes if there is room."""
    flex: float = 0
    """Its share of the spare room in a line."""


def measure(widget: Widget, axis: int) -> Need:
    need = widget._needs[axis]
    if need is None:
        props = widget.props
        given = given_size(props, axis)
        least, preferred, flex = widget.content_size(axis) if given is None else (given, given, 0)
        least = _override(props.get(_MIN[axis]), least)
        preferred = _override(props.get(_PREFERRED[axis]), preferred)
        preferred = clamp(preferred, least, _override(props.get(_MAX[axis]), math.inf))
        flex = _override(props.get(_FLEX[axis]), flex)
        need = widget._needs[axis] = Need(least, preferred, flex)
    return need


def remeasure(widget: Widget) -> bool:
    """Measure again what has been measured, and return whether it differs."""
    needs, widget._needs = widget._needs, [None, None]
    return any(need and need != measure(widget, axis) for axis, need in enumerate(needs))


def flow(widget: Widget) -> list[Widget]:
    """Return the children that it lays out."""
    return [child for child in widget.children if child._flows]


def put(widget: Widget, axis: int, position: float, size: float) -> None:
    widget._put(axis, position, size)


def local_box(widget: Widget, inset_by: str = "") -> Box:
    """Return its rectangle from its own corner, less the insets that a property holds."""
    left, top, right, bottom = insets(widget.props.get(inset_by, 0))
    return left, top, widget.size[0] - right, widget.size[1] - bottom


def given_size(props: dict[str, Any], axis: int) -> float | None:
    size = props.get(SIZE[axis])
    return None if size is None or props.get(_FIT[axis], "none") != "none" else max(0, size)


def _override(given: float | None, otherwise: float) -> float:
    return otherwise if given is None or given < 0 else given


def padding(widget: Widget, axis: int) -> Point:
    """Return the padding before the content, and the padding on both sides together."""
    sides = insets(widget.props.get("padding", 0))
    return sides[axis], sides[axis] + sides[axis + 2]


def alignment(widget: Widget, otherwise: str = "top-left") -> Point:
    return SIDES.get(widget.props.get("align", otherwise), (0, 0))


def anchors(widget: Widget) -> tuple[Sequence[float], Sequence[float], Sequence[float]]:
    """Return anchor_min, anchor_max and pivot."""
    props = widget.props
    on_screen = widget.parent is not None and widget.parent._is_screen and not widget._is_space
    name = props.get("anchor", widget._default_anchor or ("top-left" if on_screen else "center"))
    low, high = _ANCHORS.get(name, _ANCHORS["center"])
    if "anchor_min" in props or "anchor_max" in props:
        low = props.get("anchor_min") or props["anchor_max"]
        return low, props.get("anchor_max", low), props.get("pivot", (0.5, 0.5))
    return low, high, props.get("pivot") or ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2)


def anchor(widget: Widget, parent: Widget | None, axis: int) -> None:
    """Place a widget by its own anchors, in the padded rectangle of `parent` or at the origin."""
    props = widget.props
    start, padded = padding(parent, axis) if parent else (0, 0)
    room = parent.size[axis] - padded if parent else 0
    lows, highs, pivots = anchors(widget)
    low, high, pivot = lows[axis], highs[axis], pivots[axis]
    margin = props.get("margin")
    if margin is None:
        placed = lows != highs or _POSITION[axis] in props or "anchor_min" in props
        margin = parent._child_margin if parent and not placed else 0
    start, room = start + margin, room - 2 * margin

    fit, size = props.get(_FIT[axis]), props.get(SIZE[axis])
    if fit in ("min", "preferred"):
        need = measure(widget, axis)
        size = need.min if fit == "min" else need.preferred
    elif low != high:
        size = room * (high - low) + (size or 0)
    elif size is None and fit == "none":
        size = _UNFITTED
    elif size is None:
        need = measure(widget, axis)
        size = (
            clamp(room, need.min, need.preferred)
            if parent and parent._shrinks_children
            else need.preferred
        )
    size = max(room if props.get("cover") else 0, size, 0)  # a ScrollView's content fills it
    point = start + room * (low + (high - low) * pivot) + props.get(_POSITION[axis], 0)
    widget._put(axis, point - pivot * size, size)


def stack_size(widget: Widget, axis: int) -> Need:
    needs = [measure(child, axis) for child in flow(widget)]
    padded = padding(widget, axis)[1]
    return Need(
        padded + max((need.min for need in needs), default=0),
        padded + max((need.preferred for need in needs), default=0),
    )


def line_size(widget: Widget, axis: int, main: int) -> Need:
    members = _members(widget, axis)
    padded = padding(widget, axis)[1]
    if not members:
        return Need(padded, padded)
    least = preferred = flex = 0.0
    for _, need, scale in members:
        if axis == main:
            least += need.min * scale
            preferred += need.preferred * scale
            flex += need.flex * scale
        else:
            least = max(least, need.min * scale)
            preferred = max(preferred, need.preferred * scale)
            flex = max(flex, need.flex * scale)
    if axis == main:
        padded += pair(widget.props["spacing"])[axis] * (len(members) - 1)
    return Need(least + padded, preferred + padded, flex)


def arrange_line(widget: Widget, axis: int, main: int) -> None:
    props = widget.props
    size = widget.size[axis]
    cursor, padded = padding(widget, axis)
    align = alignment(widget, "top-left" if main else "left")[axis]
    controls = props.get(_CONTROL[axis], True)
    members = _members(widget, axis)

    def place(child: Widget, need: Need, start: float, slot: float, scale: float) -> None:
        own = slot if controls else need.preferred
        start += (slot - own) * align
        if scale != 1:  # the child is scaled about its pivot, and its scaled edge must be at start
            start += own * anchors(child)[2][axis] * (scale - 1)
        child._put(axis, start, own)

    if axis != main:
        room = size - padded
        # A Column that is told nothing about it makes its children equally wide.
        stretches = axis == 0 and "align" not in props and "expand_width" not in props
        for child, need, scale in members:
            grows = need.flex > 0 or (stretches and child._stretches)
            slot = clamp(room, need.min, size if grows else need.preferred)
            place(child, need, cursor + (room - slot * scale) * align, slot, scale)
        return

    total = line_size(widget, axis, main)
    give = total.preferred - total.min
    share = clamp((size - total.min) / give, 0, 1) if give else 0
    surplus = max(0, size - total.preferred)
    if not total.flex:
        cursor += surplus * align
    spacing = pair(props["spacing"])[axis]
    for child, need, scale in reversed(members) if props.get("reverse") else members:
        slot = need.min + (need.preferred - need.min) * share
        if total.flex:
            slot += surplus * need.flex / total.flex
        place(child, need, cursor, slot, scale)
        cursor += slot * scale + spacing


def _members(widget: Widget, axis: int) -> list[tuple[Widget, Need, float]]:
    props = widget.props
    controls, expands = props.get(_CONTROL[axis], True), props.get(_EXPAND[axis])
    scales = props.get("use_scale")
    members = []
    for child in flow(widget):
        need = measure(child, axis)
        if not controls:
            given = given_size(child.props, axis)
            own = need.preferred if given is None else given
            need = Need(own, own)
        if expands:
            need = Need(need.min, need.preferred, max(need.flex, 1))
        members.append((child, need, pair(child.props.get("scale", 1))[axis] if scales else 1))
    return members
