"""Finds the widgets under a point, in the coordinates of their space.

Each widget caches a box around its subtree, and one with many children sorts them into a grid
of buckets. Both are built on demand, so a frame with no pointer in it pays for neither.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from thinkwheel_client.ui.geometry import NOWHERE, Box, clamp, contains, enclose, unapply

if TYPE_CHECKING:
    from thinkwheel_client.ui.widget import Widget

logger = logging.getLogger("thinkwheel_client")

_FEW = 16  # children that are quicker to scan than to index


def bounds(widget: Widget) -> Box:
    """Return a box around all that a subtree draws or can be hit on, without the layers inside."""
    if widget._bounds is None:
        boxes = [enclose(widget._matrix, widget._local_box())]
        if "raycast_padding" in widget.props:
            boxes.append(enclose(widget._matrix, widget._local_box("raycast_padding")))
        boxes += (child._bounds or bounds(child) for child in _members(widget))
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        widget._bounds = min(lefts), min(tops), max(rights), max(bottoms)
    return widget._bounds


def hits_in(widget: Widget, x: float, y: float) -> Iterator[Widget]:
    """Yield the hits in a subtree, front to back."""
    for child in reversed(_near(widget, x, y)):
        left, top, right, bottom = child._bounds or bounds(child)
        if left <= x <= right and top <= y <= bottom:
            yield from hits_in(child, x, y)
    if is_hit(widget, x, y):
        yield widget


def is_hit(widget: Widget, x: float, y: float) -> bool:
    """Test one widget: its own rectangle, then the filters on it and above it in its layer."""
    local = unapply(widget._matrix, x, y)
    if local is None or not contains(widget._local_box("raycast_padding"), *local):
        return False
    if (
        widget._culled
        or not _is_target(widget)
        or (widget._clip and not contains(widget._clip, x, y))
    ):
        return False
    if widget._reversed and not any(each.props.get("hit_reversed") for each in widget._lineage()):
        return False
    grouped = True
    for each in widget._lineage():
        if grouped and not each.props.get("blocks_raycasts", True):
            return False
        grouped = grouped and not each.props.get("ignore_parent_groups")
        if not _passes(each, x, y, each is widget):
            return False
        if each._layer is each:
            break
    return True


def _is_target(widget: Widget) -> bool:
    return bool(widget.props.get("raycast", widget._solid))


def _passes(widget: Widget, x: float, y: float, is_candidate: bool) -> bool:
    props = widget.props
    mask, user_filter = props.get("mask"), props.get("raycast_filter")
    threshold = props.get("alpha_threshold", 0)
    if not (mask or user_filter or threshold > 0):
        return True
    local = unapply(widget._matrix, x, y)
    if local is None or (mask and not contains(widget._local_box(), *local)):
        return False
    if threshold > 0 and (is_candidate or (mask and _is_target(widget))):
        alpha = widget._alpha_at(*local)
        if threshold > 1 or alpha < threshold:
            return False
    try:
        return not callable(user_filter) or bool(user_filter(*local))
    except Exception:
        logger.exception("the raycast_filter of %r failed", widget)
        return False


def _members(widget: Widget) -> list[Widget]:
    return [child for child in widget.children if child.visible and child._layer is not child]


def _near(widget: Widget, x: float, y: float) -> Sequence[Widget]:
    if len(widget.children) <= _FEW:
        return _members(widget)
    if widget._buckets is None:
        widget._buckets = Buckets(bounds(widget), _members(widget))
    return widget._buckets.at(x, y)


class Buckets:
    """A grid over `box`, with cells about as large as the average child."""

    def __init__(self, box: Box, children: Sequence[Widget]) -> None:
        boxes = [child._bounds or NOWHERE for child in children]
        self._box = box
        cells = []
        for axis in (0, 1):
            total = sum(max(0, each[axis + 2] - each[axis]) for each in boxes)
            fitting = (box[axis + 2] - box[axis]) * len(boxes) / total if total else 1
            cells.append(math.ceil(clamp(fitting, 1, len(boxes))))
        # Small children far apart would ask for far more cells than there are children.
        excess = math.sqrt(max(1, cells[0] * cells[1] / (4 * len(boxes) + 1)))
        self._counts = [math.ceil(count / excess) for count in cells]
        self._cells: dict[int, list[Widget]] = {}
        for child, (left, top, right, bottom) in zip(children, boxes, strict=True):
            if left <= right:
                columns = range(self._index(0, left), self._index(0, right) + 1)
                for row in range(self._index(1, top), self._index(1, bottom) + 1):
                    for column in columns:
                        self._cells.setdefault(row * self._counts[0] + column, []).append(child)

    def at(self, x: float, y: float) -> Sequence[Widget]:
        return self._cells.get(self._index(1, y) * self._counts[0] + self._index(0, x), ())

    def _index(self, axis: int, value: float) -> int:
        low, high, count = self._box[axis], self._box[axis + 2], self._counts[axis]
        return int(clamp((value - low) / (high - low) * count, 0, count - 1)) if high > low else 0
