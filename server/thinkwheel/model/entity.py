"""Entities: the things in a world."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, dataclass_transform

import msgspec

from thinkwheel_protocol import F32

from ..classes.changes import mark_dirty
from ..classes.fields import scope_of
from .access import Access, PlayerSet, note_access
from .actor import Actor
from .engine import engine_of

if TYPE_CHECKING:
    import typing_extensions

    from .player import Player
    from .world import World

    W_co = typing_extensions.TypeVar("W_co", bound=World[Any], default=World[Any], covariant=True)
    P = TypeVar("P", bound=Player[Any])
else:
    W_co = TypeVar("W_co", covariant=True)

by_id = attrgetter("id")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(msgspec.field,))
class Entity(Actor, Generic[W_co]):
    """Subclass it, and annotate the fields that clients should receive.

    `Entity["Arena"]` tells a type checker what `self.world` is.
    """

    look: ClassVar[Any] = None
    """A UI subtree that clients draw at the entity's position."""
    _has_owner = True

    if TYPE_CHECKING:

        @property
        def world(self) -> W_co:
            """The world that spawned it."""

    def on_spawn(self) -> None:
        """Runs once, when it has an id and a world."""

    def on_despawn(self) -> None:
        """Runs once, before its thinks, tasks and children end."""

    def despawn(self) -> None:
        """Remove it from the world, with everything inside it. Doing so twice is harmless."""
        if self.alive:
            engine_of(self).despawn(self)

    @property
    def owner(self: Entity[World[P]]) -> P | None:
        """The player who always sees it, receives its OwnerOnly fields and may call its rpcs."""
        return self._access.owner if self._access else None  # type: ignore[return-value]

    @owner.setter
    def owner(self, player: Player[Any] | None) -> None:
        if player is self.owner:
            return
        self._require_alive("change owner (pass owner= to spawn)")
        self._assign_owner(None if player is None else self._check_player(player))
        mark_dirty(self, self._layout.bits["owner"])
        note_access(self)

    @property
    def parent(self) -> Entity[Any] | None:
        """What it is inside. There, it is off the map and as private as an OwnerOnly field."""
        return self._access.parent if self._access else None

    @parent.setter
    def parent(self, parent: Entity[Any] | None) -> None:
        if parent is self.parent:
            return
        self._require_alive("change parent (pass parent= to spawn)")
        self._assign_parent(None if parent is None else self._check_parent(parent))
        mark_dirty(self, self._layout.bits["parent"])
        engine_of(self).relocate(self)
        note_access(self)

    @property
    def children(self) -> list[Entity[Any]]:
        """What is inside it, oldest first."""
        return sorted((self._access and self._access.children) or (), key=by_id)

    @property
    def audience(self) -> PlayerSet | None:
        """If not None, the only players who may see it."""
        return self._access.audience if self._access else None

    @audience.setter
    def audience(self, players: Iterable[Player[Any]] | None) -> None:
        if players is not self.audience:
            self._rules().audience = None if players is None else PlayerSet(self, players)
            note_access(self)

    @property
    def shared_with(self) -> PlayerSet:
        """The players, besides its owner, who receive its OwnerOnly fields while they see it."""
        rules = self._rules()
        if rules.shared_with is None:
            rules.shared_with = PlayerSet(self)
        return rules.shared_with

    @shared_with.setter
    def shared_with(self, players: Iterable[Player[Any]]) -> None:
        if players is not self._rules().shared_with:
            self._rules().shared_with = PlayerSet(self, players)
            note_access(self)

    def _rules(self) -> Access:
        if self._access is None:
            self._access = Access()
        return self._access

    def _assign_owner(self, player: Player[Any] | None) -> None:
        rules = self._rules()
        if rules.owner is not None:
            rules.owner._seat.owned.pop(self, None)
        if player is not None:
            player._seat.owned[self] = None
        rules.owner = player

    def _assign_parent(self, parent: Entity[Any] | None) -> None:
        rules = self._rules()
        if rules.parent is not None:
            (rules.parent._rules().children or {}).pop(self, None)
        if parent is not None:
            theirs = parent._rules()
            if theirs.children is None:
                theirs.children = {}
            theirs.children[self] = None
        rules.parent = parent

    def _check_player(self, player: Any) -> Player[Any]:
        checked: Player[Any] = self._check_neighbour(player, "Player")
        return checked

    def _check_parent(self, parent: Any) -> Entity[Any]:
        checked: Entity[Any] = self._check_neighbour(parent, "Entity")
        while parent is not None:
            if parent is self:
                raise ValueError(f"{self!r} cannot be inside itself")
            parent = parent.parent
        return checked

    def _check_neighbour(self, other: Any, kind: str) -> Any:
        if not (isinstance(other, Entity) and other.is_a(kind)):
            raise TypeError(f"{self!r} needs a {kind} here, not {other!r}")
        if not other.alive or (self.id and other.world is not self.world):
            raise ValueError(f"{other!r} is not in the world of {self!r}")
        return other


class Spatial(Entity[W_co]):
    """An entity with a place on the map."""

    x: F32 = 0.0
    """Across, in world units."""
    y: F32 = 0.0
    """Down, in world units."""
    _axes = ("x", "y")

    def teleport(self, x: float, y: float) -> None:
        """Move without clients showing the way there."""
        self._layout.fields["y"].type.check(y, scope_of(self))  # so that both move, or neither
        self.x, self.y = x, y
        if self.alive:
            engine_of(self).changes.note_teleport(self)


def outermost_place(entity: Any) -> Any:
    """A passenger is where its vehicle is."""
    place = entity
    while (entity := entity.parent) is not None:
        place = entity if entity._axes else place
    return place
