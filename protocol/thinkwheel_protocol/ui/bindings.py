"""Evaluates bindings: on a client to show them, and on the server to check what was shown."""

from collections.abc import Mapping, Sequence, Set
from enum import Enum
from typing import Any

from thinkwheel_protocol.ui.formatting import format_value, is_number, to_text
from thinkwheel_protocol.ui.values import Binding

_PLAIN = (str, int, float)  # these refer to nothing, so a long list of them is quick to show


class Entry(dict[str, Any]):
    """The element of a List of a dict, with the parts "key" and "value"."""

    __slots__ = ()


def handle_of(element: Any) -> Any:
    """What `ui.item` gives a handler: the element itself, or its key in a dict."""
    return element["key"] if isinstance(element, Entry) else element


def same(one: Any, other: Any) -> bool:
    """Equal, where True is not 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


class Evaluator:
    """The rules of bindings. A subclass gives the first three methods: one viewer's world."""

    def read(self, entity: int, field: str) -> Any:
        """A field's value, or None if the viewer lacks the entity or the field."""
        raise NotImplementedError

    def entity_id(self, value: object) -> int | None:
        """The id of a value that is an entity or the world, else None."""
        raise NotImplementedError

    def world_time(self) -> float:
        raise NotImplementedError

    def evaluate(self, binding: Binding, this: int | None, item: Any) -> Any:
        """`this` is the id that `ui.this` stands for, and `item` is the element of the row."""
        source, path = this if binding.source == "this" else binding.source, binding.path
        if source == "item":
            value = self.follow(item, path)
        elif isinstance(source, int) and path:
            value = self.follow(self._field(source, path[0]), path[1:])
        else:
            value = source
        if binding.countdown and is_number(value):
            value = self.seconds_until(value)
        if binding.scale is not None and is_number(value):
            value *= binding.scale
        if binding.table is not None:
            wanted = self.simple(value)
            value = next((choice for key, choice in binding.table if same(key, wanted)), None)
        if value is None:
            return binding.default
        return value if binding.format is None else format_value(binding.format, value)

    def elements(
        self, items: Any, sort_by: str | None, descending: bool, limit: int | None
    ) -> list[Any]:
        """The elements that a List with these properties shows, in order."""
        elements: list[Any]
        if isinstance(items, dict):
            elements = [Entry(key=key, value=value) for key, value in items.items()]
        elif isinstance(items, list | tuple | Set):
            elements = [e for e in items if type(e) in _PLAIN or self.follow(e, ()) is not None]
            if isinstance(items, Set):
                elements.sort(key=self._rank)
        else:
            return []
        if sort_by is not None:
            path = sort_by.split(".") if sort_by else ()
            elements.sort(key=lambda each: self._rank(self.follow(each, path)), reverse=descending)
        elif descending:
            elements.reverse()
        return elements[:limit]

    def follow(self, value: Any, path: Sequence[str]) -> Any:
        """Walk down from `value`, through entities, Structs, dicts and lists."""
        for step in path:
            entity = self.entity_id(value)
            value = _part(value, step) if entity is None else self._field(entity, step)
        return value

    def seconds_until(self, time: float) -> float:
        return max(0, time - self.world_time())

    def simple(self, value: Any) -> Any:
        """An enum as its value, and an entity as its id."""
        if isinstance(value, Enum):
            return value.value
        entity = self.entity_id(value)
        return value if entity is None else entity

    def _field(self, entity: int, field: str) -> Any:
        return entity if field == "id" else self.read(entity, field)

    def _rank(self, value: Any) -> tuple[int, float, str]:
        """Order any values: nothing first, then numbers and entities, then text."""
        value = self.simple(value)
        if is_number(value):
            return 1, value, ""
        return (0, 0, "") if value is None else (2, 0, to_text(value))


def _part(holder: Any, step: str) -> Any:
    if isinstance(holder, Mapping):
        if step in holder:
            return holder[step]
        return next((item for key, item in holder.items() if to_text(key) == step), None)
    if step in (getattr(holder, "__struct_fields__", None) or getattr(holder, "_fields", ())):
        return getattr(holder, step)
    if isinstance(holder, list | tuple) and step.isdecimal() and int(step) < len(holder):
        return holder[int(step)]
    return None
