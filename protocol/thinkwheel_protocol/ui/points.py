"""A swarm's look."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from msgspec import Meta

from thinkwheel_protocol.ui import props as p
from thinkwheel_protocol.ui.build import build
from thinkwheel_protocol.ui.node import POINTS, Node
from thinkwheel_protocol.ui.values import Binding


class PointsProps(p.Identity, total=False):
    size: p.Positive
    color: p.Color
    color_by: str
    palette: Annotated[Sequence[p.Color], Meta(min_length=2, max_length=255)]
    range: p.Pair
    snap: Annotated[float, Meta(ge=0, le=1e15)]
    opacity: p.Number
    cursor: p.Cursor
    on_click: p.Handler
    on_right_click: p.Handler


def Points(**props: Unpack[PointsProps]) -> Node:
    """In a swarm's look, a dot `size` across for each member. `on_click` can pass `ui.member`.

    `color_by` names a column, whose `range` is spread over `palette`. Without a `range`, 0 is the
    first color, 1 the second, and so on. A member that goes further than `snap` jumps.
    """
    given = build(POINTS, PointsProps, props).props
    if isinstance(given.get("color_by"), Binding):
        raise TypeError("ui.Points: color_by is the name of a column, and cannot be bound")
    if given.keys() & {"palette", "range"} and "color_by" not in given:
        raise TypeError("ui.Points: a palette or a range needs color_by, the name of a column")
    if isinstance(given.get("palette"), list):
        given.setdefault("range", [0, len(given["palette"]) - 1])
    if isinstance(ends := given.get("range"), list) and ends[0] == ends[1]:
        raise ValueError(f"ui.Points: the range from {ends[0]} to {ends[1]} is empty")
    return Node(POINTS, given)
