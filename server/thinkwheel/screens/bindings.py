"""A tree's bindings, as one player's client works them out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.ui.bindings import Evaluator
from thinkwheel_protocol.ui.formatting import is_number
from thinkwheel_protocol.ui.node import Node, Trail
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.values.plain import Referent, Scope, to_wire
from thinkwheel_protocol.values.scalars import EntityType

from ..model.actor import Actor
from ..replication.viewer import Viewer
from ..trees.structure import switches


class Bindings(Evaluator, Scope):
    """As a Scope, it reads a reference to what is out of view as None, as a client does."""

    def __init__(self, viewer: Viewer, this: int | None = None) -> None:
        self._viewer, self._this = viewer, this

    def read(self, entity: int, field: str) -> Any:
        actor = self._viewer.seen(entity)
        sent = actor and next((each for each in actor._layout.sent if each.name == field), None)
        if not (actor and sent and self._viewer.may_see(actor, field)):
            return None
        value = getattr(actor, field)
        if value is None or not sent.type.holds(EntityType):
            return value
        try:
            return sent.type.load(to_wire(value), self)
        except BadValue:
            return None

    def entity_id(self, value: object) -> int | None:
        return value.id if isinstance(value, Referent) else None

    def world_time(self) -> float:
        time: float = self._viewer.player.world.time
        return time

    def find(self, entity_id: int) -> Actor | None:
        return self._viewer.seen(entity_id)

    def rows(
        self,
        trail: Trail,
        *,
        ignoring: Sequence[str] = (),
        only: Callable[[Any], bool] | None = None,
    ) -> Iterator[Any]:
        """For each copy of a node that is on screen and enabled, the row that it is in, or None.

        Rows that `only` turns down are passed over, before any of their bindings is worked out.
        """
        applying = [switch for switch in switches(trail) if switch[1] not in ignoring]

        def descend(start: int, row: Any) -> Iterator[Any]:
            for index in range(start, len(trail)):
                node = trail[index]
                if not all(self.prop(node, name, row) for at, name in applying if at == index):
                    return
                if node.type == "List" and index + 1 < len(trail):
                    elements: Iterable[Any] = self.elements_of(node, row)
                    if only and all(each.type != "List" for each in trail[index + 1 : -1]):
                        elements = filter(only, elements)
                    for element in elements:
                        yield from descend(index + 1, element)
                    return
            yield row

        return descend(0, None)

    def prop(self, node: Node, name: str, row: Any) -> Any:
        value = node.props.get(name)
        if isinstance(value, Binding):
            return self.simple(self.evaluate(value, self._this, row))
        return value

    def number(self, node: Node, name: str, row: Any, default: float) -> float:
        value = self.prop(node, name, row)
        return value if is_number(value) else default

    def elements_of(self, node: Node, row: Any) -> list[Any]:
        """The rows that a List shows."""
        sort_by, limit = self.prop(node, "sort_by", row), self.number(node, "limit", row, -1)
        return self.elements(
            self.prop(node, "items", row),
            sort_by if isinstance(sort_by, str) else None,
            bool(self.prop(node, "descending", row)),
            None if limit < 0 else int(limit),
        )
