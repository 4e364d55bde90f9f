"""The node struct, and ways to walk and rewrite a tree of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from thinkwheel_protocol.ui.values import Binding

OURS = "thinkwheel."
"""Starts the type of each node added since the first release, so that no Custom node has it."""
STICK, CONTROLLER, POINTS = OURS + "Stick", OURS + "Controller", OURS + "Points"
CHART, TILES = OURS + "Chart", OURS + "Tiles"
# A Custom node may have data called "tooltip", so a later property of every node is stored apart.
ACTIONS, CURSOR, TOOLTIP = OURS + "actions", OURS + "cursor", OURS + "tooltip"
START_HIDDEN, TOUCH_ONLY = OURS + "start_hidden", OURS + "touch_only"


class Node(msgspec.Struct, frozen=True):
    """One element of a UI tree. Build it with `Column`, `Button` and the other constructors.

    `props` holds only what the author gave: JSON data, a `Binding`, or, under a name that starts
    with `on_`, a handler. Neither of those two is ever nested inside another value.
    """

    type: str
    """The name of its constructor, or of a custom type."""
    props: dict[str, Any] = {}
    """The properties that its author gave."""
    children: tuple["Node", ...] = ()
    """The nodes inside it."""


Trail = tuple[Node, ...]
"""A node with its ancestors, from the root down."""


def identities(siblings: Sequence[Node]) -> list[str]:
    """Name each sibling, so that two versions of a tree agree on which node is which."""
    return numbered(f"{n.type}:{n.props.get('key', n.props.get('name', ''))}" for n in siblings)


def numbered(labels: Iterable[str]) -> list[str]:
    """Make labels unique, by adding to each how often it has come before."""
    seen: dict[str, int] = {}
    names = []
    for name in labels:
        seen[name] = seen.get(name, -1) + 1
        names.append(f"{name}:{seen[name]}")
    return names


def walk(root: Node) -> Iterator[Trail]:
    """Yield the trail to every node, parents first."""
    stack: list[Trail] = [(root,)]
    while stack:
        trail = stack.pop()
        yield trail
        stack.extend((*trail, child) for child in reversed(trail[-1].children))


def describe(trail: Trail) -> str:
    """Spell a trail for an error message: `Canvas > Column[0] > Button 'ouch'`."""
    steps = []
    for parent, node in zip((None, *trail), trail, strict=False):
        kind = node.type.removeprefix(OURS)
        if "name" in node.props:
            steps.append(f"{kind} {node.props['name']!r}")
        elif parent is None:
            steps.append(kind)
        else:
            index = next(i for i, child in enumerate(parent.children) if child is node)
            steps.append(f"{kind}[{index}]")
    return " > ".join(steps)


def bindings(node: Node) -> dict[str, Binding]:
    """Return the node's own bound properties."""
    return {name: value for name, value in node.props.items() if isinstance(value, Binding)}


def handlers(node: Node) -> dict[str, Any]:
    """Return the node's own handlers."""
    return {name: value for name, value in node.props.items() if name.startswith("on_")}


def map_props(root: Node, change: Callable[[Trail, str, Any], Any]) -> Node:
    """Copy a tree, replacing each property by `change(trail, name, value)`. None drops it."""

    def copy(trail: Trail) -> Node:
        node = trail[-1]
        changed = ((name, change(trail, name, value)) for name, value in node.props.items())
        props = {name: value for name, value in changed if value is not None}
        return Node(node.type, props, tuple(copy((*trail, child)) for child in node.children))

    return copy((root,))
