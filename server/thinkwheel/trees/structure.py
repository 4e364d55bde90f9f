"""What every tree that is sent must satisfy, and how a fault in one is reported."""

from collections.abc import Iterator

from thinkwheel_protocol.ui.figures import SERIES
from thinkwheel_protocol.ui.node import CHART, OURS, Node, Trail, describe, walk

MAX_DEPTH = 32
MAX_NODES = 10_000
"""A List with items that are not bound counts its row once for each."""
MAX_BYTES = 1024 * 1024
MAX_TREES = 64
"""On one player's screen at once."""


class Fault(Exception):
    """Something is wrong with a property. Whoever knows the node turns it into a ValueError."""

    def at(self, title: str, trail: Trail, name: str) -> ValueError:
        if trail[-1].type == CHART and name in SERIES:
            name = f"series {trail[-1].props['names'][SERIES.index(name)]!r}"
        return ValueError(f"{title}: {describe(trail)}: {name.removeprefix(OURS)}: {self}")


def trails(title: str, root: Node) -> Iterator[Trail]:
    """Walk a tree, and stop at the first node that is past a limit."""
    if not isinstance(root, Node):
        raise TypeError(f"{title} needs a UI node, not {root!r}")
    count = 0
    copies = [1]  # by depth: how often a client draws a node there
    for trail in walk(root):
        depth = len(trail)
        count += copies[depth - 1]
        if depth > MAX_DEPTH:
            raise ValueError(f"{title}: {describe(trail)}: nested more than {MAX_DEPTH} deep")
        if count > MAX_NODES:
            raise ValueError(f"{title}: {describe(trail)}: more than {MAX_NODES:,} nodes")
        items = trail[-1].props.get("items") if trail[-1].type == "List" else None
        rows = max(1, len(items)) if isinstance(items, list | dict) else 1
        copies[depth:] = [copies[depth - 1] * rows]
        yield trail


def enclosing_list(trail: Trail) -> Trail:
    """The trail to the List whose row holds this node."""
    for depth in range(len(trail) - 1, 0, -1):
        if trail[depth - 1].type == "List":
            return trail[:depth]
    raise Fault("ui.item means nothing outside the row of a ui.List")


def shared_depth(one: Trail, other: Trail) -> int:
    """How many nodes two trails have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((depth for depth, (a, b) in pairs if a is not b), min(len(one), len(other)))


def switches(trail: Trail) -> list[tuple[int, str]]:
    """Each `visible` and `enabled` that reaches a node, with the index of the node that sets it."""
    found: list[tuple[int, str]] = []
    for index, node in enumerate(trail):
        if node.props.get("ignore_parent_groups") is True:
            found = [switch for switch in found if switch[1] == "visible"]
        found += [(index, name) for name in ("visible", "enabled") if name in node.props]
    return found


def is_switched_off(trail: Trail) -> bool:
    """Whether a node is hidden or disabled whatever its bindings say."""
    return any(trail[index].props[name] is False for index, name in switches(trail))
