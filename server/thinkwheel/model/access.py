"""The rules about who may see an entity. Most entities have none, and pay for none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSet
from typing import TYPE_CHECKING, Any

from .engine import engine_of
from .views import NOBODY

if TYPE_CHECKING:
    from .entity import Entity
    from .player import Player


class Access:
    __slots__ = (
        "audience", "children", "owner", "owner_views", "parent", "revealed_to", "shared_with",
    )  # fmt: skip

    def __init__(self) -> None:
        self.owner: Player[Any] | None = None
        self.parent: Entity[Any] | None = None
        self.children: dict[Entity[Any], None] | None = None
        self.audience: PlayerSet | None = None
        self.shared_with: PlayerSet | None = None
        self.revealed_to: PlayerSet | None = None
        self.owner_views = NOBODY.views  # the views that hold its OwnerOnly fields


def note_access(entity: Entity[Any]) -> None:
    if entity.alive:
        engine_of(entity).changes.note_visibility(entity)


class PlayerSet(MutableSet["Player[Any]"]):
    """A set of players that keeps its order, forgets those who leave, and reports its edits."""

    __slots__ = ("_entity", "_players")

    def __init__(self, entity: Entity[Any], players: Iterable[Player[Any]] = ()) -> None:
        self._entity = entity
        self._players = {entity._check_player(player): None for player in players}

    def add(self, value: Player[Any]) -> None:
        self._players[self._entity._check_player(value)] = None
        note_access(self._entity)

    def discard(self, value: Player[Any]) -> None:
        self._players.pop(value, None)
        note_access(self._entity)

    def update(self, players: Iterable[Player[Any]]) -> None:
        for player in players:
            self.add(player)

    def __contains__(self, player: Any) -> bool:
        return player in self._players and player.alive

    def __iter__(self) -> Iterator[Player[Any]]:
        self._players = {player: None for player in self._players if player.alive}
        return iter(tuple(self._players))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"

    @classmethod
    def _from_iterable(cls, players: Iterable[Any]) -> Any:
        return set(players)
