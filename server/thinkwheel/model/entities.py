"""A world's entities, as game code reads them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, ValuesView
from typing import Any, TypeVar

from .entity import Entity

E = TypeVar("E", bound=Entity[Any])


class Entities(Mapping[int, Entity[Any]]):
    """A world's entities by id, read-only. The world is not among them."""

    __slots__ = ("_by_id",)

    def __init__(self, by_id: dict[int, Entity[Any]]) -> None:
        self._by_id = by_id

    def __getitem__(self, entity_id: int) -> Entity[Any]:
        return self._by_id[entity_id]

    def __iter__(self) -> Iterator[int]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)

    def values(self) -> ValuesView[Entity[Any]]:
        """A live view: copy it before you spawn or despawn in a loop over it."""
        return self._by_id.values()

    def of(self, kind: type[E]) -> list[E]:
        """Those of a class or its subclasses, by rising id. It looks at every entity."""
        require_class(kind)
        return [entity for entity in self._by_id.values() if isinstance(entity, kind)]


def require_class(kind: object) -> None:
    if isinstance(kind, str):
        raise TypeError(f"expected an entity class, not its name {kind!r}")
