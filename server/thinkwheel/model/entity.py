"""Entities: the things in a world."""

from __future__ import annotations

from contextlib import suppress
from numbers import Real
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, dataclass_transform, overload

import msgspec

from thinkwheel_protocol import F32
from thinkwheel_protocol.errors import BadValue, located, shown
from thinkwheel_protocol.space.shapes import Contact

from ..classes.changes import mark_dirty
from ..classes.fields import scope_of
from ..classes.rpc import in_server_only
from ..scheduling.inputs import current_step
from .access import Access, Players, PlayerSet, note_access
from .actor import Actor
from .bodies import (
    carrier_of,
    check_carrier,
    holders_of,
    is_inside,
    jump,
    link,
    riders_of,
    unlink,
    with_riders,
)
from .engine import engine_of
from .space import collisions_of

if TYPE_CHECKING:
    import typing_extensions

    from .player import Player
    from .world import World

    W_co = typing_extensions.TypeVar("W_co", bound=World[Any], default=World[Any], covariant=True)
    P = TypeVar("P", bound=Player[Any])
else:
    W_co = TypeVar("W_co", covariant=True)

S = TypeVar("S", bound="Spatial[Any]")

LONGEST_EMISSION = 64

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

    def emit(self, name: str) -> None:
        """Tell those who see it of a moment, such as a shot. Its look can show it, or sound it."""
        if not isinstance(name, str):
            raise TypeError(f"{self!r}.emit() takes a name, such as 'shot', not {name!r}")
        if not (0 < len(name) <= LONGEST_EMISSION and name.isprintable()):
            rule = f"a name is 1 to {LONGEST_EMISSION} printable characters"
            raise ValueError(f"{self!r}.emit(): {rule}, not {shown(name)}")
        if not self.id:
            self._require_alive("emit")
        step, changes = current_step(), engine_of(self).changes
        is_predicted = step and step.target is self and step.shown is not None
        played_by = step.caller if step and is_predicted and not in_server_only() else None
        changes.emitted.append((self, name, played_by))
        changes.wake()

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
        unlink(self)
        mark_dirty(self, self._layout.bits["parent"])
        engine_of(self).relocate(self)
        note_access(self)

    @property
    def children(self) -> list[Entity[Any]]:
        """What is inside it, oldest first."""
        return sorted((self._access and self._access.children) or (), key=by_id)

    @property
    def audience(self) -> PlayerSet | None:
        """If not None, the only players and teams who may see it."""
        return self._access.audience if self._access else None

    @audience.setter
    def audience(self, players: Players | None) -> None:
        if players is not self.audience:
            self._rules().audience = None if players is None else PlayerSet(self, players)
            note_access(self)

    @property
    def shared_with(self) -> PlayerSet:
        """The players and teams who, like its owner, get its OwnerOnly fields while they see it."""
        rules = self._rules()
        if rules.shared_with is None:
            rules.shared_with = PlayerSet(self)
        return rules.shared_with

    @shared_with.setter
    def shared_with(self, players: Players) -> None:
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
        if self in holders_of(parent):
            raise ValueError(f"{self!r} cannot be inside itself")
        return checked

    def _check_neighbour(self, other: Any, kind: str) -> Any:
        return check_neighbour(self, other, kind)


def check_neighbour(asker: Any, other: Any, kind: str) -> Any:
    """`asker` is an entity or a spectator. An entity that is not spawned has no world yet."""
    if not (isinstance(other, Entity) and other.is_a(kind)):
        raise TypeError(f"{asker!r} needs a {kind} here, not {other!r}")
    has_world = asker.id or not isinstance(asker, Entity)
    if not other.alive or (has_world and other.world is not asker.world):
        raise ValueError(f"{other!r} is not in the world of {asker!r}")
    return other


class Spatial(Entity[W_co]):
    """An entity with a place on the map."""

    x: F32 = 0.0
    """Across, in world units."""
    y: F32 = 0.0
    """Down, in world units."""
    _axes = ("x", "y")

    def teleport(self, x: float, y: float) -> None:
        """Move without clients showing the way there. A rider leaves its carrier."""
        if carrier_of(self) is not None:
            _take_out(self, x, y)
        else:
            _check_place(self, x, y)
            jump(self, x, y)
        _note_teleport(self)

    def slide(self, dx: float, dy: float) -> Contact:
        """Move as far as solid tiles and solid shapes allow, and along them."""
        if not self.alive:
            self._require_alive("slide")
        contact: Contact = collisions_of(self.world).slide(self, dx, dy)
        return contact

    @overload
    def touching(self, kind: None = None) -> list[Spatial[Any]]: ...
    @overload
    def touching(self, kind: type[S]) -> list[S]: ...
    def touching(self, kind: type[Any] | None = None) -> list[Any]:
        """The entities whose shapes overlap its own, by rising id."""
        if not self.id:
            self._require_alive("touch anything")
        found: list[Any] = collisions_of(self.world).touching(self, kind)
        return found

    @property
    def carrier(self) -> Spatial[Any] | None:
        """What it is attached to."""
        carrier: Spatial[Any] | None = carrier_of(self)
        return carrier

    @property
    def riders(self) -> list[Spatial[Any]]:
        """What is attached to it, oldest first."""
        return sorted(riders_of(self), key=by_id)

    def attach(self, carrier: Spatial[Any], offset: tuple[float, float] | None = None) -> None:
        """Move with a carrier from now on, in plain sight. With no offset, it stays where it is."""
        self._require_alive("attach")
        check_carrier(self, carrier)
        if offset is None:
            if carrier is carrier_of(self):
                return
            place = outermost_place(self)
            x, y = place.x, place.y
            offset = x - carrier.x, y - carrier.y
        else:
            offset = pair_of(offset, "an offset is two numbers, as in (0, -12)")
            x, y = carrier.x + offset[0], carrier.y + offset[1]
        _take_out(self, x, y)
        link(self, carrier, offset)
        if is_inside(carrier):
            engine_of(self).relocate(self)

    def detach(self) -> None:
        """Leave its carrier or its parent, at the place where it has been brought to."""
        if self.alive:
            place = outermost_place(self)
            _take_out(self, place.x, place.y)


def outermost_place(entity: Any) -> Any:
    """A passenger is where its vehicle is, and so is what rides on the passenger."""
    place = entity
    while (holder := entity.parent or carrier_of(entity)) is not None:
        if entity.parent is not None and holder._axes:
            place = holder
        entity = holder
    return place


def set_down(rider: Any) -> None:
    """Its carrier has despawned."""
    if rider.alive:
        with suppress(BadValue):  # its fields cannot hold the vehicle's place
            Spatial.detach(rider)
    unlink(rider)
    if rider.alive:
        engine_of(rider).relocate(rider)


def _take_out(entity: Any, x: float, y: float) -> None:
    """Put it on the map, with no parent or carrier. If it raises, nothing has changed."""
    _check_place(entity, x, y)
    was_inside = is_inside(entity)
    unlink(entity)
    jump(entity, x, y)
    entity.parent = None
    if was_inside:
        engine_of(entity).relocate(entity)
        _note_teleport(entity)


def _note_teleport(entity: Any) -> None:
    if entity.alive:
        for moved in with_riders(entity):
            engine_of(entity).changes.note_teleport(moved)


def _check_place(entity: Any, x: float, y: float) -> None:
    """So that both x and y are written, or neither."""
    for axis, value in (("x", x), ("y", y)):
        try:
            entity._layout.fields[axis].type.check(value, scope_of(entity))
        except BadValue as error:
            raise located(error, f"{entity!r}.{axis}") from None


def pair_of(numbers: Any, rule: str) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        x, y = numbers
        if isinstance(x, Real) and isinstance(y, Real):
            return float(x), float(y)
    raise TypeError(f"{rule}, not {numbers!r}")
