"""Spectators: clients that look at a world, and are no part of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, overload

from thinkwheel_protocol import CloseCode, FunctionHandler
from thinkwheel_protocol.ui import Node
from thinkwheel_protocol.values.plain import unboxed

from ..scheduling.lifecycle import Refusal
from .access import reveal, unreveal
from .engine import Seat, engine_of
from .entity import Entity, Spatial, check_neighbour
from .player import check_viewpoint


@dataclass(frozen=True, kw_only=True)
class Spectators:
    """Lets clients watch a World: `spectators = Spectators(max=10)`.

    Read from a running world, `world.spectators` lists those who are there, oldest first.
    """

    max: int | None = 10
    """How many at once, or None for any number. A dropped one counts for `grace_period`."""

    def __post_init__(self) -> None:
        most = unboxed(self.max)
        if not (most is None or (type(most) is int and most >= 0)):
            raise ValueError(f"Spectators takes a max of 0 or more, or None, not {self.max!r}")

    def __set_name__(self, owner: type, name: str) -> None:
        if name != "spectators":
            raise TypeError(f"{owner.__name__}.{name}: the setting is named `spectators`")

    @overload
    def __get__(self, world: None, owner: type) -> Self: ...
    @overload
    def __get__(self, world: object, owner: type) -> list[Spectator]: ...
    def __get__(self, world: object, owner: type) -> Self | list[Spectator]:
        return self if world is None else list(engine_of(world).spectators)


def spectators_of(world: type) -> Spectators | None:
    """A World class's setting. Any other value under that name is the game's own."""
    setting = getattr(world, "spectators", None)
    return setting if isinstance(setting, Spectators) else None


class Spectator:
    """One client that watches. It is no entity, so nobody sees it, and it is never saved."""

    __slots__ = ("__weakref__", "_seat", "_send_away", "connected", "number", "world")

    id = 0
    """No entity has this id."""
    number: int
    """What the log knows it by. It counts from 1 each time that its world starts."""
    world: Any
    """The world that it watches."""
    connected: bool
    """Whether its client is there now."""
    _seat: Seat

    def __init__(
        self, world: Any, number: int, send_away: Callable[[Spectator, Refusal], None]
    ) -> None:
        self.world, self.connected = world, True
        self.number, self._send_away = number, send_away

    def __repr__(self) -> str:
        return f"Spectator {self.number}"

    @property
    def alive(self) -> bool:
        """True until it leaves, or its world stops."""
        return self in engine_of(self).spectators and self.world.alive

    @property
    def identity(self) -> str:
        """What `World.authenticate` returned. A player may have the same one."""
        return self._seat.identity

    @property
    def options(self) -> Any:
        """The world's `JoinOptions`, as its client last gave them."""
        return self._seat.options

    @property
    def sees_all(self) -> bool:
        """Set it to show every entity and OwnerOnly field."""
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
        """As `Player.watch`."""
        self._require_alive("watch")
        check_viewpoint(self, entity)
        self._seat.viewer.watch(
            entity, radius, line_of_sight=line_of_sight, margin=margin, linger=linger
        )

    def unwatch(self, entity: Spatial[Any]) -> None:
        """End a watch, if there is one."""
        self._seat.viewer.unwatch(entity)

    def reveal(self, entity: Entity[Any]) -> None:
        """See an entity at any distance, unless it has an audience or a parent."""
        self._require_alive("see")
        reveal(check_neighbour(self, entity, "Entity"), self)

    def unreveal(self, entity: Entity[Any]) -> None:
        """Undo `reveal`."""
        unreveal(entity, self)

    def show(self, key: str, tree: Node) -> None:
        """As `Player.show`. The tree's handlers are all that a spectator can run.

        Raises ValueError for an rpc whose `who` is "owner" or a predicate: those judge players.
        """
        self._require_alive("be shown anything")
        self._seat.screens.show(key, tree)

    def hide(self, key: str) -> None:
        """Remove a tree, if it is shown, and end its grants."""
        self._seat.screens.hide(key)

    def download(self, name: str, data: bytes | str) -> None:
        """As `Player.download`."""
        self._require_alive("download anything")
        self._seat.download(name, data)

    def send(self, handler: FunctionHandler[Any]) -> None:
        """Run a ClientInterface function on its client, and don't wait."""
        self._seat.requests.send(handler)

    def kick(self, reason: str = "") -> None:
        """End its connection, and make it leave."""
        self._send_away(self, Refusal(CloseCode.KICKED, str(reason)))

    def _require_alive(self, to: str) -> None:
        if not self.alive:
            raise RuntimeError(f"{self!r} cannot {to}: it has left")
