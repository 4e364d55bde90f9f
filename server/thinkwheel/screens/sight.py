"""A tree's bindings, worked out on the server as one player's client works them out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.ui.formatting import format_value, is_number, to_text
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

    def rows(self, trail: Trail, *, even_if_off: bool = False) -> Iterator[Any]:
        """For each copy of a node that is on screen and enabled, the row that it is in, or None."""
        applying = [] if even_if_off else switches(trail)

        def descend(start: int, row: Any) -> Iterator[Any]:
            for index in range(start, len(trail)):
                node = trail[index]
                if not all(self.prop(node, name, row) for at, name in applying if at == index):
                    return
                if node.type == "List" and index + 1 < len(trail):
                    for element in self.elements(node, row):
                        yield from descend(index + 1, element)
                    return
            yield row

        return descend(0, None)

    def prop(self, node: Node, name: str, row: Any, default: Any = None) -> Any:
        value = node.props.get(name)
        if isinstance(value, Binding):
            value = self._evaluate(value, row)
        return default if value is None else value

    def number(self, node: Node, name: str, row: Any, default: float) -> float:
        value = self.prop(node, name, row)
        return value if is_number(value) else default

    def elements(self, node: Node, row: Any) -> list[Any]:
        """The rows that a List shows."""
        items = self.prop(node, "items", row)
        if isinstance(items, dict):
            elements = [Entry(*pair) for pair in items.items()]
        elif isinstance(items, list | tuple):
            elements = [item for item in items if item is not None]
        else:
            elements = sorted(items, key=_rank) if isinstance(items, Set) else []
        descending = bool(self.prop(node, "descending", row))
        if isinstance(sort_by := self.prop(node, "sort_by", row), str):
            path = sort_by.split(".") if sort_by else ()
            elements.sort(key=lambda each: _rank(self._follow(each, path)), reverse=descending)
        elif descending:
            elements.reverse()
        limit = self.number(node, "limit", row, -1)
        return elements if limit < 0 else elements[: int(limit)]

    def _evaluate(self, binding: Binding, row: Any) -> Any:
        source, path = binding.source, binding.path
        if isinstance(source, int):
            value = self._follow(self.find(source), path) if path not in ((), ("id",)) else source
        else:
            value = self._follow(row if source == "item" else self._this, path)
        if binding.countdown and is_number(value):
            value = max(0, value - self.session.runtime.world.time)
        if binding.scale is not None and is_number(value):
            value *= binding.scale
        if binding.table is not None:
            value = next((pick for key, pick in binding.table if same(key, _simple(value))), None)
        if value is None:
            return binding.default
        return _simple(value) if binding.format is None else format_value(binding.format, value)

    def _follow(self, value: Any, path: Sequence[str]) -> Any:
        for step in path:
            value = self._field(value, step) if isinstance(value, Referent) else _part(value, step)
        return value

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


def same(one: Any, other: Any) -> bool:
    """Equal, where True is not 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _simple(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    return value.id if isinstance(value, Referent) else value


def _part(holder: Any, step: str) -> Any:
    if step in (getattr(holder, "__struct_fields__", None) or getattr(holder, "_fields", ())):
        return getattr(holder, step)
    if isinstance(holder, dict):
        if step in holder:
            return holder[step]
        return next((item for key, item in holder.items() if to_text(key) == step), None)
    if isinstance(holder, list | tuple) and step.isdecimal() and int(step) < len(holder):
        return holder[int(step)]
    return None


def _rank(value: Any) -> tuple[int, float, str]:
    value = _simple(value)
    if is_number(value):
        return 1, value, ""
    return (0, 0, "") if value is None else (2, 0, to_text(value))
