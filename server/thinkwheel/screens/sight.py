"""A tree's bindings, worked out on the server as one player's client works them out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any, NamedTuple

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.ui.node import Node, Trail
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.values.plain import Referent, Scope, to_wire
from thinkwheel_protocol.values.scalars import EntityType

from .shape import switches

if TYPE_CHECKING:
    from ..hosting.session import Session
    from ..model.actor import Actor
    from ..model.player import Player


class Entry(NamedTuple):
    """The row of a dict."""

    key: Any
    value: Any


def is_insider(player: Player[Any], actor: Actor) -> bool:
    """Whether a player receives the OwnerOnly fields of something that it sees."""
    access = actor._access
    return access is not None and (access.owner is player or player in (access.shared_with or ()))


def is_hidden_from(player: Player[Any], actor: Actor) -> bool:
    """Whether a rule, and not mere distance, keeps an entity from a player."""
    while (access := actor._access) is not None and actor is not player:
        if access.audience is not None and player not in access.audience:
            return True
        if access.parent is None:
            break
        actor = access.parent
        if not is_insider(player, actor):
            return True
    return False


class Sight(Scope):
    def __init__(self, session: Session, this: Actor | None = None) -> None:
        self.session, self._this = session, this

    def find(self, entity_id: int) -> Actor | None:
        return self.session.seen(entity_id)

    def rows(self, trail: Trail) -> Iterator[Any]:
        """For each copy of a node that is on screen and enabled, the row that it is in, or None."""
        applying = switches(trail)

        def descend(start: int, row: Any) -> Iterator[Any]:
            for index in range(start, len(trail)):
                node = trail[index]
                if not all(self.prop(node, name, row) for at, name in applying if at == index):
                    return
                if node.type == "List" and index + 1 < len(trail):
                    for element in self._elements(node, row):
                        yield from descend(index + 1, element)
                    return
            yield row

        return descend(0, None)

    def prop(self, node: Node, name: str, row: Any, default: Any = None) -> Any:
        value = node.props.get(name)
        if isinstance(value, Binding):
            value = self._evaluate(value, row)
        return default if value is None else value

    def _elements(self, node: Node, row: Any) -> list[Any]:
        items = self.prop(node, "items", row, ())
        if isinstance(items, Mapping):
            elements = [Entry(*pair) for pair in items.items()]
        else:
            elements = list(items) if isinstance(items, list | tuple | Set) else []
        return elements

    def _evaluate(self, binding: Binding, row: Any) -> Any:
        source = binding.source
        value = row if source == "item" else self._this if source == "this" else self.find(source)
        for step in binding.path:
            value = self._part(value, step)
        return binding.default if value is None else value

    def _part(self, holder: Any, step: str) -> Any:
        if isinstance(holder, Referent):
            return self._field(holder, step)
        return getattr(holder, step, None)

    def _field(self, actor: Any, name: str) -> Any:
        field = next((field for field in actor._layout.sent if field.name == name), None)
        if field is None:
            return actor.id if name == "id" else None
        if field.visibility == "owner" and not is_insider(self.session.player, actor):
            return None
        value = getattr(actor, name)
        if value is None or not field.type.holds(EntityType):
            return value
        try:
            return field.type.load(to_wire(value), self)  # what is out of view reads as None
        except BadValue:
            return None
