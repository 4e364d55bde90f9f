"""Finds the widgets under a point, in the coordinates of their space.

Each widget caches a box around its subtree, and one with many children sorts them into a grid
of buckets. Both are built on demand, so a frame with no pointer in it pays for neither.
"""

import logging
from collections.abc import Iterator, Sequence

from thinkwheel_client.ui.geometry import NOWHERE, Box, Buckets, contains, enclose, unapply
from thinkwheel_client.ui.layout import local_box
from thinkwheel_client.ui.widget import Widget, lineage

logger = logging.getLogger("thinkwheel_client")

_FEW = 16  # children that are quicker to scan than to index


def bounds(widget: Widget) -> Box:
    """Return a box around all that a subtree draws or can be hit on, without the layers inside."""
    if widget._bounds is None:
        boxes = [enclose(widget._matrix, local_box(widget))]
        if "raycast_padding" in widget.props:
            boxes.append(enclose(widget._matrix, local_box(widget, "raycast_padding")))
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
    return is_exposed(widget, x, y) and widget._covers(x, y)


def is_exposed(widget: Widget, x: float, y: float) -> bool:
    """Test one widget: its own rectangle, then the filters on it and above it in its layer."""
    local = unapply(widget._matrix, x, y)
    if local is None or not contains(local_box(widget, "raycast_padding"), *local):
        return False
    if (
        widget._culled
        or not _is_target(widget)
        or (widget._clip and not contains(widget._clip, x, y))
    ):
        return False
    if widget._reversed and not any(each.props.get("hit_reversed") for each in lineage(widget)):
        return False
    grouped = True
    for each in lineage(widget):
        if grouped and not each.props.get("blocks_raycasts", True):
            return False
        grouped = grouped and not each.props.get("ignore_parent_groups")
        if not _passes(each, x, y, each is widget):
            return False
        if each._layer is each:
            break
    return True


def _is_target(widget: Widget) -> bool:
    return bool(widget.props.get("raycast", widget._blocks_pointer))


def _passes(widget: Widget, x: float, y: float, is_candidate: bool) -> bool:
    props = widget.props
    mask, user_filter = props.get("mask"), props.get("raycast_filter")
    threshold = props.get("alpha_threshold", 0)
    if not (mask or user_filter or threshold > 0):
        return True
    local = unapply(widget._matrix, x, y)
    if local is None or (mask and not contains(local_box(widget), *local)):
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
        box, members = bounds(widget), _members(widget)
        widget._buckets = Buckets(box, members, [each._bounds or NOWHERE for each in members])
    return widget._buckets.at(x, y)
