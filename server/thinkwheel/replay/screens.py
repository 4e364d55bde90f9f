"""What is drawn besides entities: recorded trees that fire nothing, and cameras of our own."""

from __future__ import annotations

from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.ui.node import CONTROLLER, TOUCH_ONLY, Node, Trail, walk
from thinkwheel_protocol.ui.values import Binding, Grant
from thinkwheel_protocol.ui.wire import from_wire

from ..recordings.state import EntityState, State
from ..screens.screen import NO_TOKEN

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

VIEW_SIZE = (480, 360)
"""For a game whose own cameras give none."""
MOST_VIEWS = 4
"""A world that is no more players' views across than this is shown whole."""
_LENT = ("view_size", "bounds", "fog", "zoom")


def inert(tree: list[Any]) -> Node:
    """Its controls look as they did, but have no tokens. What only steered is left out."""
    return _inert(from_wire(tree))


def _inert(node: Node) -> Node:
    props = {
        name: Grant(NO_TOKEN, placeholders_of(value))  # type: ignore[arg-type]
        for name, value in node.props.items()
        if isinstance(value, FunctionHandler)
    }
    if node.type == CONTROLLER or node.props.get(TOUCH_ONLY):
        return Node("Box", {"visible": False})
    return Node(node.type, node.props | props, tuple(map(_inert, node.children)))


class Cameras:
    """For eyes that had no screen: a bot's, and those that see everything.

    They borrow from the first person who had a camera. A client keeps its pan and zoom while a
    camera stays the same, so all this outlasts seeks.
    """

    def __init__(self) -> None:
        self._lent: dict[str, Any] | None = None
        self._scenery: tuple[Node, ...] = ()
        self._box: Box | None = None
        self._has_players = False
        self._takes = 0

    @property
    def is_aimed(self) -> bool:
        return self._box is not None

    def aim_again(self) -> None:
        self._box, self._has_players = None, False
        self._takes += 1

    def following(self, state: State, entity_id: int | None) -> Node:
        self._borrow(state)
        usual = {"view_size": VIEW_SIZE, "fog": True, "zoom_range": (0.25, 4)}
        follow = {"follow": entity_id} if entity_id else {}
        return Node("Canvas", {}, (Node("Camera", usual | (self._lent or {}) | follow),))

    def overview(self, state: State) -> Node:
        """It is aimed once there is anything to see, and again once players have entities."""
        self._borrow(state)
        if not self._has_players:
            placed = [e for e in state.entities.values() if _is_on_the_map(e)]
            owned = [e for e in placed if e.ties and e.ties.owner and "spatial" in e.cls.roles]
            ground, self._has_players = _ground(state), bool(owned)
            if owned or (self._box is None and (placed or ground)):
                self._box = self._frame(ground or self._roomy(_around(placed, (20, 20))), owned)
        left, top, right, bottom = self._box or _around([], VIEW_SIZE)
        props = {
            "key": str(self._takes), "x": (left + right) / 2, "y": (top + bottom) / 2,
            "view_size": (right - left, bottom - top), "zoom_range": (0.05, 50), "pan": True,
        }  # fmt: skip
        return Node("Canvas", {}, (Node("Camera", props), *self._scenery))

    @property
    def _view_size(self) -> Any:
        return (self._lent or {}).get("view_size", VIEW_SIZE)

    def _roomy(self, box: Box) -> Box:
        """At least a player's view, or the first entity would fill it, and soon walk out of it."""
        (left, top, right, bottom), (wide, high) = box, self._view_size
        across, down = max(0, wide - (right - left)) / 2, max(0, high - (bottom - top)) / 2
        return left - across, top - down, right + across, bottom + down

    def _frame(self, whole: Box, owned: list[EntityState]) -> Box:
        wide, high = self._view_size
        is_big = max(whole[2] - whole[0], whole[3] - whole[1]) > MOST_VIEWS * max(wide, high)
        return _around(owned, (wide / 2, high / 2)) if owned and is_big else whole

    def _borrow(self, state: State) -> None:
        if self._lent is not None:
            return
        for seat in (e.ties.seat for e in state.entities.values() if e.ties and e.ties.seat):
            trails = [trail for _, tree in seat.screens for trail in walk(inert(tree))]
            if camera := next((t[-1].props for t in trails if t[-1].type == "Camera"), None):
                kept = (name for name in _LENT if not isinstance(camera.get(name), Binding | None))
                self._lent = {name: camera[name] for name in kept}
                self._scenery = tuple(trail[-1] for trail in trails if _is_scenery(trail))
                return


def _is_scenery(trail: Trail) -> bool:
    """A canvas in the world, such as the ground, and not one for each row of a List."""
    *around, node = trail
    is_inside = any(each.type == "List" or each.props.get("world") for each in around)
    return node.type == "Canvas" and node.props.get("world") is True and not is_inside


def _around(entities: list[EntityState], margin: tuple[float, float]) -> Box:
    xs, ys = ([at for e in entities for at in _places(e, axis)] or [0] for axis in "xy")
    return min(xs) - margin[0], min(ys) - margin[1], max(xs) + margin[0], max(ys) + margin[1]


def _is_on_the_map(entity: EntityState) -> bool:
    return bool(entity.cls.schema.look) and not (entity.ties and entity.ties.parent)


def _places(entity: EntityState, axis: str) -> list[float]:
    place = entity.fields[axis]
    return place.tolist() if "swarm" in entity.cls.roles else [place]


def _ground(state: State) -> Box | None:
    for size in (e.fields for e in state.entities.values() if e.cls.schema.is_map):
        return 0, 0, size["columns"] * size["tile_size"], size["rows"] * size["tile_height"]
    return None
