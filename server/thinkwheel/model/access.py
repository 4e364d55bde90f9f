"""The rules about who may see an entity. Most entities have none, and pay for none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSet, Set
from typing import TYPE_CHECKING, Any, Protocol, Self, Union

from .engine import engine_of
from .views import NOBODY

if TYPE_CHECKING:
    from .entity import Entity
    from .player import Player


class TeamLike(Protocol):
    """`Team`, which this module lies below."""

    @property
    def members(self) -> Set[Player[Any]]: ...


Players = Iterable[Union["Player[Any]", TeamLike]] | TeamLike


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

    def insiders(self) -> list[Player[Any]]:
        """Those who receive the entity's OwnerOnly fields while they see it."""
        players = [] if self.shared_with is None else self.shared_with.players()
        return players if self.owner is None else [self.owner, *players]


def note_access(entity: Entity[Any]) -> None:
    if entity.alive:
        engine_of(entity).changes.note_visibility(entity)


def reveal(entity: Entity[Any], to: Any) -> None:
    """To a player or a spectator."""
    rules = entity._rules()
    if rules.revealed_to is None:
        rules.revealed_to = PlayerSet(entity)
    rules.revealed_to._entries[to] = to._seat.viewer.revealed[entity] = None
    note_access(entity)


def unreveal(entity: Entity[Any], to: Any) -> None:
    if entity._access and entity._access.revealed_to is not None:
        entity._access.revealed_to.discard(to)
    to._seat.viewer.revealed.pop(entity, None)


def is_team(value: object) -> bool:
    return getattr(value, "_thinkwheel_is_team", False)


class PlayerSet(MutableSet[Any]):
    """A set of players and teams that keeps its order, forgets those that go, and reports edits.

    A loop over it gives what was put in. `in` also finds the members of its teams.
    """

    __slots__ = ("__weakref__", "_entity", "_entries", "teams")

    def __init__(self, entity: Entity[Any], players: Players = ()) -> None:
        self._entity = entity
        self._entries: dict[Any, None] = {}
        self.teams: tuple[Any, ...] = ()
        given: Any = [players] if is_team(players) else players
        for entry in given:
            self._put(entry)

    def players(self) -> list[Player[Any]]:
        """With each team's members in its place."""
        if not self.teams:
            return [player for player in self._entries if player.alive]
        entries = (entry._access.members() if is_team(entry) else [entry] for entry in self)
        return [player for players in entries for player in players]

    def add(self, value: Player[Any] | TeamLike) -> None:
        self._put(value)
        note_access(self._entity)

    def discard(self, value: Player[Any] | TeamLike) -> None:
        self._entries.pop(value, None)
        if self.teams:
            self.teams = tuple(team for team in self.teams if team is not value)
        note_access(self._entity)

    def remove(self, value: Player[Any] | TeamLike) -> None:
        if value not in self._entries and value in self:
            raise KeyError(f"{value!r} is here as a member of a team; take it out of the team")
        super().remove(value)

    def update(self, players: Players) -> None:
        for entry in PlayerSet(self._entity, players):
            self.add(entry)

    def __ixor__(self, other: Set[Any]) -> Self:  # type: ignore[misc]
        for entry in list(other):
            (self.discard if entry in self._entries else self.add)(entry)
        return self

    def __contains__(self, value: Any) -> bool:
        if value in self._entries:
            return bool(value.alive)
        return any(value in team._access.members() for team in self.teams if team.alive)

    def __iter__(self) -> Iterator[Any]:
        self._entries = {entry: None for entry in self._entries if entry.alive}
        return iter(tuple(self._entries))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"

    def _put(self, entry: Any) -> None:
        self._entity._check_neighbour(entry, "Entity" if is_team(entry) else "Player")
        if is_team(entry) and entry not in self._entries:
            self.teams = (*(team for team in self.teams if team.alive), entry)
            entry._access.stands_in[id(self)] = self
        self._entries[entry] = None

    @classmethod
    def _from_iterable(cls, players: Iterable[Any]) -> Any:
        return set(players)
