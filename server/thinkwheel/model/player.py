"""Players: one entity for each identity in a world."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, overload

from thinkwheel_protocol import CloseCode, FunctionHandler
from thinkwheel_protocol.ui import Node
from thinkwheel_protocol.values.plain import to_canonical
from thinkwheel_protocol.wire.messages import Destination

from ..scheduling.lifecycle import Refusal
from .access import PlayerSet
from .address import WorldAddress
from .engine import engine_of
from .entity import Entity, Spatial, W_co, by_id

E = TypeVar("E", bound=Entity[Any])
R = TypeVar("R")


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

    @overload
    def owned(self) -> list[Entity[Any]]: ...
    @overload
    def owned(self, kind: type[E]) -> list[E]: ...
    def owned(self, kind: type[Any] = Entity) -> list[Any]:
        """The entities that it owns, oldest first."""
        owned = (e for e in self._seat.owned if e is not self and isinstance(e, kind))
        return sorted(owned, key=by_id)

    def watch(self, entity: Spatial[Any], radius: float) -> None:
        """See at least everything within `radius` of an entity, wherever it goes."""
        self._require_alive("watch")
        if isinstance(entity, Player) and not isinstance(entity, Spatial):
            raise TypeError(f"{entity!r} has no place to watch from; spawn a Spatial that it owns")
        self._seat.viewer.watch(self._check_neighbour(entity, "Spatial"), radius)

    def unwatch(self, entity: Spatial[Any]) -> None:
        """End a watch, if there is one."""
        self._seat.viewer.unwatch(entity)

    def reveal(self, entity: Entity[Any]) -> None:
        """See an entity at any distance. Its audience and its parent still apply."""
        rules = self._check_neighbour(entity, "Entity")._rules()
        if rules.revealed_to is None:
            rules.revealed_to = PlayerSet(entity)
        rules.revealed_to.add(self)
        self._seat.viewer.revealed[entity] = None

    def unreveal(self, entity: Entity[Any]) -> None:
        """Undo `reveal`."""
        if entity._access and entity._access.revealed_to is not None:
            entity._access.revealed_to.discard(self)
        self._seat.viewer.revealed.pop(entity, None)

    def show(self, key: str, tree: Node) -> None:
        """Put a UI tree on this player's screen. With a key in use, only the difference is sent.

        Raises ValueError, and changes nothing, if a node is wrong or the tree is over a limit.
        """
        self._require_alive("be shown anything")
        self._seat.screens.show(key, tree)

    def hide(self, key: str) -> None:
        """Remove a tree, if it is shown, and end its grants."""
        self._seat.screens.hide(key)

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
