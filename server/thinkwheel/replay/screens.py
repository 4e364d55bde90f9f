"""What is drawn besides entities: recorded trees that fire nothing, and cameras of our own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.ui.node import CONTROLLER, TOUCH_ONLY, Node, walk
from thinkwheel_protocol.ui.values import Grant
from thinkwheel_protocol.ui.wire import from_wire

from ..recordings.state import EntityState, State
from ..screens.screen import NO_TOKEN

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

VIEW_SIZE = (480, 360)
"""For a game whose own cameras give none."""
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
    """For eyes that had none: a bot's, and those that see everything.

    A client keeps its pan and zoom while a camera stays the same, so one outlasts seeks.
    """

    def __init__(self) -> None:
        self._games: dict[str, Any] = {}  # what a person's camera was like
        self._overview: Node | None = None
        self._has_players = False
        self._takes = 0

    def aim_again(self) -> None:
        self._overview, self._has_players = None, False

    def following(self, state: State, entity_id: int | None) -> Node:
        self._learn(state)
        usual = {"view_size": VIEW_SIZE, "fog": True} | self._games
        follow = {"follow": entity_id} if entity_id else {}
        return Node("Canvas", {}, (Node("Camera", usual | follow | {"zoom_range": (0.25, 4)}),))

    def overview(self, state: State) -> Node | None:
        """It frames the players' entities as soon as there are any. Until then, all there is."""
        if self._has_players:
            return self._overview
        placed = [e for e in state.entities.values() if _is_on_the_map(e)]
        owned = [e for e in placed if e.ties and e.ties.owner and "spatial" in e.cls.roles]
        ground = _ground(state)
        if owned or (self._overview is None and (placed or ground)):
            self._learn(state)
            self._has_players, self._takes = bool(owned), self._takes + 1
            left, top, right, bottom = self._frame(owned or ([] if ground else placed), ground)
            props = {
                "key": str(self._takes), "x": (left + right) / 2, "y": (top + bottom) / 2,
                "view_size": (right - left, bottom - top), "zoom_range": (0.05, 50), "pan": True,
            }  # fmt: skip
            self._overview = Node("Canvas", {}, (Node("Camera", props),))
        return self._overview

    def _learn(self, state: State) -> None:
        for camera in () if self._games else _cameras_in(state):
            lent = {name: camera.props.get(name) for name in _LENT}
            self._games = {k: v for k, v in lent.items() if isinstance(v, str | list | int | float)}
            return

    def _frame(self, entities: list[EntityState], ground: Box | None) -> Box:
        xs, ys = ([at for e in entities for at in _places(e, axis)] or [0] for axis in "xy")
        wide, high = (side / 2 for side in self._games.get("view_size", VIEW_SIZE))
        box = min(xs) - wide, min(ys) - high, max(xs) + wide, max(ys) + high
        if ground is None:
            return box
        is_much_of_it = 4 * (box[2] - box[0]) * (box[3] - box[1]) > ground[2] * ground[3]
        return ground if is_much_of_it or not entities else box


def _cameras_in(state: State) -> Iterator[Node]:
    for entity in state.entities.values():
        for _, tree in entity.ties.seat.screens if entity.ties and entity.ties.seat else ():
            yield from (trail[-1] for trail in walk(from_wire(tree)) if trail[-1].type == "Camera")


def _is_on_the_map(entity: EntityState) -> bool:
    return bool(entity.cls.schema.look) and not (entity.ties and entity.ties.parent)


def _places(entity: EntityState, axis: str) -> list[float]:
    place = entity.fields[axis]
    return place.tolist() if "swarm" in entity.cls.roles else [place]


def _ground(state: State) -> Box | None:
    for size in (e.fields for e in state.entities.values() if e.cls.schema.is_map):
        return 0, 0, size["columns"] * size["tile_size"], size["rows"] * size["tile_height"]
    return None
