"""The entities in view, indexed by id and by class."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, overload

from .entity import Entity, name_of

E = TypeVar("E", bound=Entity)


class Entities(Mapping[int, Entity]):
    """The entities in view, by id. The world is not among them: it is `client.world`."""

    def __init__(self) -> None:
        self._by_id: dict[int, Entity] = {}
        self._by_class: dict[str, dict[Entity, None]] = {}

    def __getitem__(self, entity_id: int) -> Entity:
        return self._by_id[entity_id]

    def __iter__(self) -> Iterator[int]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)

    @overload
    def of(self, kind: type[E]) -> list[E]: ...
    @overload
    def of(self, kind: str | type) -> list[Entity]: ...
    def of(self, kind: str | type) -> list[Any]:
        """Those of a class or its subclasses, by rising id."""
        return sorted(self._by_class.get(name_of(kind), ()), key=lambda entity: entity.id)

    def _add(self, entity: Entity) -> None:
        self._by_id[entity.id] = entity
        for name in (entity.class_name, *entity._schema.bases):
            self._by_class.setdefault(name, {})[entity] = None

    def _remove(self, entity: Entity) -> None:
        del self._by_id[entity.id]
        for name in (entity.class_name, *entity._schema.bases):
            del self._by_class[name][entity]
