"""Evaluates bindings, and remembers which widgets read which fields."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from thinkwheel_client.ui.host import Host
from thinkwheel_protocol.ui.formatting import format_value, is_number, to_text
from thinkwheel_protocol.ui.values import Binding

if TYPE_CHECKING:
    from thinkwheel_client.ui.widget import Widget

Readers = dict["Widget", None]  # a set that keeps its order


@dataclass(slots=True)
class Scope:
    """What `ui.this` and `ui.item` stand for."""

    entity: int | None = None
    item: Any = None
    handle: Any = None  # what a handler is given for the item: itself, or its key in a dict


class Bindings:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.outdated: Readers = {}
        self._readers: dict[int, dict[str, Readers]] = {}
        self._counting: Readers = {}
        self._waiting: Readers = {}  # met a None, which may be a reference to an unseen entity

    def evaluate(self, widget: Widget, binding: Binding) -> Any:
        source = widget._scope.entity if binding.source == "this" else binding.source
        if source == "item":
            value = self.follow(widget, widget._scope.item, binding.path)
        elif isinstance(source, int) and binding.path:
            value = self._read(widget, source, binding.path[0])
            value = self.follow(widget, value, binding.path[1:])
        else:
            value = source
        if binding.countdown and is_number(value):
            value = max(0, value - self.host.world_time())
            if value > 0:
                self._counting[widget] = None
        if binding.scale is not None and is_number(value):
            value *= binding.scale
        if binding.table is not None:
            value = self._pick(binding.table, value)
        if value is None:
            return binding.default
        return value if binding.format is None else format_value(binding.format, value)

    def follow(self, widget: Widget, value: Any, path: Sequence[str]) -> Any:
        """Walk down from `value`. The widget is refreshed when any field on the way changes."""
        for step in path:
            entity = self.host.entity_id(value)
            value = _part(value, step) if entity is None else self._read(widget, entity, step)
        if value is None:
            self._waiting[widget] = None
        elif (entity := self.host.entity_id(value)) is not None:
            self._watch(widget, entity, "")  # a reference reads as None once its entity has left
        return value

    def forget(self, widget: Widget) -> None:
        for entity, field in widget._watched:
            fields = self._readers[entity]
            del fields[field][widget]
            if not fields[field]:
                del fields[field]
            if not fields:
                del self._readers[entity]
        widget._watched.clear()
        for readers in (self.outdated, self._counting, self._waiting):
            readers.pop(widget, None)

    def changed(self, entity: int, fields: Iterable[str]) -> None:
        if readers := self._readers.get(entity):
            for field in fields:
                self.outdated.update(readers.get(field, ()))

    def came_or_went(self, entity: int) -> None:
        self.changed(entity, self._readers.get(entity, ()))
        self.outdated.update(self._waiting)
        self._waiting.clear()

    def time_passed(self) -> None:
        self.outdated.update(self._counting)

    def _read(self, widget: Widget, entity: int, field: str) -> Any:
        if field == "id":
            return entity
        self._watch(widget, entity, field)
        return self.host.read(entity, field)

    def _watch(self, widget: Widget, entity: int, field: str) -> None:
        readers = self._readers.setdefault(entity, {}).setdefault(field, {})
        if widget not in readers:
            readers[widget] = None
            widget._watched.append((entity, field))

    def _pick(self, table: Iterable[tuple[Any, Any]], value: Any) -> Any:
        entity = self.host.entity_id(value)
        wanted = value.value if isinstance(value, Enum) else value if entity is None else entity
        for key, choice in table:
            if key == wanted and isinstance(key, bool) == isinstance(wanted, bool):
                return choice
        return None


def _part(value: Any, step: str) -> Any:
    if isinstance(value, Struct):
        return getattr(value, step) if step in value.__struct_fields__ else None
    if isinstance(value, dict):
        if step in value:
            return value[step]
        return next((each for key, each in value.items() if to_text(key) == step), None)
    if isinstance(value, list | tuple) and step.isdecimal() and int(step) < len(value):
        return value[int(step)]
    return None
