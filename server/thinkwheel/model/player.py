"""Players: one entity for each identity in a world."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterable
from itertools import chain
from math import inf, isfinite
from numbers import Real
from typing import Any, TypeVar, overload

from thinkwheel_protocol import CloseCode, FunctionHandler
from thinkwheel_protocol.ui import Node
from thinkwheel_protocol.values.plain import to_canonical, unboxed
from thinkwheel_protocol.wire.messages import Destination, Play

from ..scheduling.lifecycle import Refusal
from .access import reveal, unreveal
from .address import WorldAddress
from .engine import engine_of
from .entity import Entity, Spatial, W_co, by_id, check_neighbour, outermost_place

E = TypeVar("E", bound=Entity[Any])
R = TypeVar("R")
Place = Spatial[Any] | tuple[float, float]


class Player(Entity[W_co]):
    """Subclass it to add fields and rpcs, and name the subclass as in `World[Hero]`."""

    __slots__ = ("_seat",)

    connected: bool = False
    """Whether its client is there now. Every client receives it."""

    @property
    def identity(self) -> str:
        """What `World.authenticate` returned. No client receives it."""
        return self._seat.identity

    @property
    def options(self) -> Any:
        """The world's `JoinOptions`, as this player's client last gave them."""
        return self._seat.options

    @property
    def is_bot(self) -> bool:
        """Whether `World.add_bot` made it. No client receives it."""
        return self._seat.is_bot

    @overload
    def owned(self) -> list[Entity[Any]]: ...
    @overload
    def owned(self, kind: type[E]) -> list[E]: ...
    def owned(self, kind: type[Any] = Entity) -> list[Any]:
        """The entities that it owns, oldest first."""
        owned = (e for e in self._seat.owned if e is not self and isinstance(e, kind))
        return sorted(owned, key=by_id)

    @property
    def sees_all(self) -> bool:
        """Set it to see every entity and OwnerOnly field, as a game master does."""
        return self._seat.viewer.sees_all

    @sees_all.setter
    def sees_all(self, sees_all: bool) -> None:
        self._require_alive("see")
        self._seat.viewer.sees_all = sees_all

    def watch(
        self,
        entity: Spatial[Any],
        radius: float,
        *,
        line_of_sight: bool = False,
        margin: float = 0,
        linger: float = 0,
    ) -> None:
        """See at least everything within `radius` of an entity, wherever it goes.

        With `line_of_sight`, see exactly that, less what is wholly behind opaque tiles. Then
        `margin` looks that far round corners, and `linger` keeps things for that many seconds.
        """
        self._require_alive("watch")
        check_viewpoint(self, entity)
        self._seat.viewer.watch(
            entity, radius, line_of_sight=line_of_sight, margin=margin, linger=linger
        )

    def unwatch(self, entity: Spatial[Any]) -> None:
        """End a watch, if there is one."""
        self._seat.viewer.unwatch(entity)

    def reveal(self, entity: Entity[Any]) -> None:
        """See an entity at any distance. Its audience and its parent still apply."""
        reveal(self._check_neighbour(entity, "Entity"), entity._check_player(self))

    def unreveal(self, entity: Entity[Any]) -> None:
        """Undo `reveal`."""
        unreveal(entity, self)

    def show(self, key: str, tree: Node) -> None:
        """Put a UI tree on this player's screen. With a key in use, only the difference is sent.

        Raises ValueError, and changes nothing, if a node is wrong or the tree is over a limit.
        """
        self._require_alive("be shown anything")
        self._seat.screens.show(key, tree)

    def hide(self, key: str) -> None:
        """Remove a tree, if it is shown, and end its grants."""
        self._seat.screens.hide(key)

    def play_sound(
        self, sound: str, *, at: Place | None = None, volume: float = 1, reach: float | None = None
    ) -> None:
        """As `World.play_sound`, for this player alone."""
        self._require_alive("hear anything")
        play_sound(self.world, self, sound, at, volume, reach)

    def download(self, name: str, data: bytes | str) -> None:
        """Offer this player a file of at most 32 MiB. Text is sent as UTF-8.

        Raises RpcError if the files that are still on their way to it would then pass 64 MiB.
        """
        self._require_alive("download anything")
        self._seat.download(name, data)

    def send(self, handler: FunctionHandler[Any]) -> None:
        """Run a ClientInterface function on this player's client, and don't wait."""
        self._seat.requests.send(handler)

    def call(self, handler: FunctionHandler[R], *, timeout: float = 10) -> Coroutine[Any, Any, R]:
        """Run a ClientInterface function, and await its answer. Raises RpcError if none comes."""
        return self._seat.requests.call(handler, timeout)

    def ask(
        self,
        handler: FunctionHandler[R],
        *,
        then: Callable[[R], object] | FunctionHandler[Any],
        timeout: float = 10,
        default: R | None = None,
    ) -> None:
        """Run a ClientInterface function. `then` gets its answer, or `default`, exactly once."""
        self._seat.requests.ask(handler, then, timeout, default)

    def kick(self, reason: str = "") -> None:
        """End this player's connection, and make it leave."""
        engine_of(self).send_away(self, Refusal(CloseCode.KICKED, str(reason)))

    def transfer(self, to: WorldAddress, *, options: object = None) -> None:
        """Make this player leave, and its client join another world with these JoinOptions."""
        world, name = to_canonical([to.world, to.name])
        destination = Destination(world, name, to_canonical(options or {}))
        why = Refusal(CloseCode.MOVED, f"sent on to {to.world}", moved_to=destination)
        engine_of(self).send_away(self, why)

    def despawn(self) -> None:
        """Kick the player, and remove it even from a world that keeps its players."""
        self.kick()
        super().despawn()

    def _assign_owner(self, player: Player[Any] | None) -> None:
        if player is not self and self.id in self.world.entities:
            raise ValueError(f"{self!r} is always its own owner")
        super()._assign_owner(player)

    def _check_parent(self, parent: Any) -> Entity[Any]:
        raise ValueError(f"{self!r} cannot be inside anything; put an entity that it owns there")


def check_viewpoint(watcher: object, entity: object) -> None:
    if isinstance(entity, Player) and not isinstance(entity, Spatial):
        raise TypeError(f"{entity!r} has no place to watch from; spawn a Spatial that it owns")
    check_neighbour(watcher, entity, "Spatial")


def play_sound(
    world: Any, player: Any, sound: str, at: Place | None, volume: float, reach: float | None
) -> None:
    """For one player, or with None for all. A sound gives its place away, as an entity would."""
    if not (isinstance(sound, str) and sound and sound.isprintable()):
        raise TypeError(f"play_sound() takes the name of a file in `assets`, not {sound!r}")
    if not 0 <= volume <= 1:
        raise ValueError(f"play_sound({sound!r}): volume is from 0 to 1, not {volume}")
    if reach is not None and not (at is not None and 0 < reach < inf):
        raise ValueError(f"play_sound({sound!r}): reach needs `at`, and a distance above 0")
    point = None if at is None else _point_of(world, at)
    ticker = engine_of(world).ticker
    if ticker.tempo is not None and not ticker.tempo.is_normal:  # a frame may gather many ticks
        if (key := (sound, player, at if isinstance(at, Entity) else point)) in ticker.tempo.played:
            return
        ticker.tempo.played.add(key)
    ticker.wake()
    beat = ticker.current_beat()
    event = Play(beat, unboxed(sound), float(volume), point, reach and float(reach))
    if (on_sound := engine_of(world).changes.on_sound) is not None:
        on_sound(event, at, player)
    players: Iterable[Any] = [player]
    if point is None and player is None:
        players = chain(world.players.values(), engine_of(world).spectators)
    elif point is not None:
        views = engine_of(world).views_of(*point, at if isinstance(at, Entity) else None)
        players = [view.player for view in views if player is None or view.player is player]
    for each in players:
        if each.connected:  # by its return, the moment would have passed
            each._seat.screens.play(event)


def _point_of(world: Any, at: object) -> tuple[float, float]:
    match at:
        case Spatial() if not (at.id and at.world is world):
            raise ValueError(f"{at!r} has not been spawned in this world")
        case Spatial():
            place = outermost_place(at)
            return place.x, place.y
        case (Real() as x, Real() as y) if isfinite(x) and isfinite(y):
            return float(x), float(y)
    raise TypeError(f"a sound is at a Spatial or a finite (x, y), not {at!r}")
