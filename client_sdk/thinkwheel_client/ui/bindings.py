"""Remembers which widgets read which fields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from thinkwheel_client.ui.host import Host
from thinkwheel_protocol.ui.bindings import Evaluator, handle_of

W = TypeVar("W")  # a widget, which is only ever a key here


@dataclass(slots=True)
class Scope:
    """What `ui.this` and `ui.item` stand for."""

    entity: int | None = None
    item: Any = None

    @property
    def handle(self) -> Any:
        return handle_of(self.item)


class Bindings(Generic[W]):
    def __init__(self) -> None:
        self._watched: dict[W, list[tuple[int, str]]] = {}
        self.outdated: dict[W, None] = {}
        self._readers: dict[int, dict[str, dict[W, None]]] = {}
        self.counting: dict[W, None] = {}
        self.waiting: dict[W, None] = {}  # met a None, which may be a reference to an unseen entity

    def watch(self, widget: W, entity: int, field: str) -> None:
        readers = self._readers.setdefault(entity, {}).setdefault(field, {})
        if widget not in readers:
            readers[widget] = None
            self._watched.setdefault(widget, []).append((entity, field))

    def forget(self, widget: W) -> None:
        for entity, field in self._watched.pop(widget, ()):
            fields = self._readers[entity]
            del fields[field][widget]
            if not fields[field]:
                del fields[field]
            if not fields:
                del self._readers[entity]
        for readers in (self.outdated, self.counting, self.waiting):
            readers.pop(widget, None)

    def changed(self, entity: int, fields: Iterable[str]) -> None:
        if readers := self._readers.get(entity):
            for field in fields:
                self.outdated.update(readers.get(field, ()))

    def came_or_went(self, entity: int) -> None:
        self.changed(entity, self._readers.get(entity, ()))
        self.outdated.update(self.waiting)
        self.waiting.clear()

    def time_passed(self) -> None:
        self.outdated.update(self.counting)


class Reader(Evaluator, Generic[W]):
    """Evaluates for one widget, which is outdated once anything that it read changes."""

    def __init__(self, host: Host, bindings: Bindings[W], widget: W) -> None:
        self._bindings, self._host, self._widget = bindings, host, widget

    def read(self, entity: int, field: str) -> Any:
        self._bindings.watch(self._widget, entity, field)
        return self._host.read(entity, field)

    def entity_id(self, value: object) -> int | None:
        return self._host.entity_id(value)

    def world_time(self) -> float:
        return self._host.world_time()

    def follow(self, value: Any, path: Sequence[str]) -> Any:
        if path:
            value = super().follow(value, path)
        if value is None:
            self._bindings.waiting[self._widget] = None
        elif (entity := self._host.entity_id(value)) is not None:
            self._bindings.watch(self._widget, entity, "")  # it reads as None once it has left
        return value

    def seconds_until(self, time: float) -> float:
        left = super().seconds_until(time)
        if left > 0:
            self._bindings.counting[self._widget] = None
        return left
