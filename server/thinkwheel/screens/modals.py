"""What lies behind an exclusive Modal, in the order that a client draws its layers."""

from collections.abc import Sequence
from itertools import pairwise

from thinkwheel_protocol.ui.node import Node, Trail

from .bindings import Bindings
from .screen import Screen

MODAL_ORDER = 20000
"""That of a Modal which gives none."""

Depth = tuple[bool, float, int, list[int]]


def is_shut_out(trail: Trail, screen: Screen, screens: Sequence[Screen], shown: Bindings) -> bool:
    """Whether a node of `screen` is behind an exclusive Modal that its player is shown."""
    for index, other in enumerate(screens):
        for modal in other.exclusive:
            is_inside = other is screen and any(node is modal[-1] for node in trail)
            if is_inside or not _is_up(modal, shown):
                continue
            if _depth(trail, screens.index(screen), shown) < _depth(modal, index, shown):
                return True
    return False


def _is_up(modal: Trail, shown: Bindings) -> bool:
    """Disabled, it still covers the screen."""
    rows = shown.rows(modal, ignoring=("enabled",))
    return any(shown.prop(modal[-1], "exclusive", row) for row in rows)


def _depth(trail: Trail, screen_index: int, shown: Bindings) -> Depth:
    """The world comes first. Then layers go by `order`, by when they were shown, and by place."""
    on_screen, order, length = True, 0.0, 0
    for count, node in enumerate(trail, 1):
        if node.type in ("Canvas", "Modal"):
            in_world = bool(shown.prop(node, "world", None)) or "camera" in node.props
            if in_world or node.type == "Modal":
                on_screen = not in_world
            if node.type == "Modal" or "order" in node.props:
                default = MODAL_ORDER if node.type == "Modal" else 0
                order, length = shown.number(node, "order", None, default), count
    return on_screen, order, screen_index, [_index(*pair) for pair in pairwise(trail[:length])]


def _index(parent: Node, child: Node) -> int:
    return next(index for index, each in enumerate(parent.children) if each is child)
