"""Who is in a world: joining, dropping, resuming and leaving."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import CloseCode, RpcError
from thinkwheel_protocol.wire.messages import Resume

from ..model.player import Player, Seat
from ..scheduling.timers import IDLE, Timer
from .session import Session

if TYPE_CHECKING:
    from .connection import Connection
    from .runtime import Runtime

logger = logging.getLogger("thinkwheel")


class Refusal(Exception):
    """A client does not get in."""

    def __init__(self, code: CloseCode, reason: str, *, retry: bool = False) -> None:
        super().__init__(reason)
        self.code, self.reason, self.retry = code, reason, retry


class Grace(Timer):
    """Ends a dropped player's wait."""

    __slots__ = ("player",)

    def __init__(self, player: Player[Any]) -> None:
        self._due, self._schedule, self.player = IDLE, player._schedule, player

    def think(self) -> None:
        self.player._runtime.seating.leave(self.player)


class Seating:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._world = runtime, runtime.world
        self.by_identity: dict[str, Player[Any]] = {}
        self.present: dict[Player[Any], None] = {}
        """Those with a seat: connected, or dropped and within the grace period."""

    def seat(
        self, connection: Connection, identity: str, options: Any, resume: Resume | None
    ) -> None:
        """Raises Refusal. Nothing in here waits, so a seat is counted exactly once."""
        world, player = self._world, self.by_identity.get(identity)
        if player is None and world.locked:
            raise Refusal(CloseCode.LOCKED, "the world is locked")
        limit = world.max_players
        if player not in self.present and limit is not None and len(self.present) >= limit:
            raise Refusal(CloseCode.FULL, f"all {limit} seats are taken")
        self._runtime.wake()
        if player is None:
            player = self._join(identity, options)
        else:
            self._resume(player, options, resume)
        if session := player._seat.session:
            session.attach(connection)
        else:
            raise Refusal(CloseCode.KICKED, player._seat.kicked_for)

    def drop(self, player: Player[Any]) -> None:
        """The connection is gone, but the client may be back."""
        if session := player._seat.session:
            session.disconnect(CloseCode.LOST, "")
        player.connected = False
        self.start_grace(player, self._world.time + self._world.grace_period)
        logger.info("%r dropped from %s", player, self._title)
        self._runtime.run_hook(self._world.on_drop, player)

    def start_grace(self, player: Player[Any], until: float) -> None:
        player._seat.grace = Grace(player)
        player._seat.grace.set_next_think(until)

    def leave(
        self, player: Player[Any], code: CloseCode = CloseCode.LEFT, reason: str = ""
    ) -> None:
        if player not in self.present:
            return
        player._seat.kicked_for = reason = str(reason)
        self._unseat(player, code, reason)
        logger.info("%r left %s", player, self._title)
        self._runtime.run_hook(self._world.on_leave, player)
        if not self._world.keep_players:
            self._runtime.registry.despawn(player)

    def forget(self, player: Player[Any]) -> None:
        """The player is despawning."""
        self._unseat(player, CloseCode.KICKED, "")
        del self.by_identity[player.identity]
        for entity in list(player._seat.watches):
            player.unwatch(entity)

    @property
    def _title(self) -> str:
        return f"{type(self._world).__name__} {self._world.name!r}"

    def _join(self, identity: str, options: Any) -> Player[Any]:
        registry = self._runtime.registry
        first_id = registry.last_id + 1
        try:
            player = self._world._player_class(connected=True)
            player._seat = Seat(player, identity, options)
            player._seat.session = Session(self._runtime, player)
            self.by_identity[identity], self.present[player] = player, None
            registry.spawn(player, None, None, None)
            self._world.on_join(player)
        except Exception as error:
            for entity_id in range(registry.last_id, first_id - 1, -1):
                if entity := registry.entities.get(entity_id):
                    registry.despawn(entity)
            if isinstance(error, RpcError):
                raise Refusal(CloseCode.REFUSED, error.message) from None
            logger.exception("a join to %s failed", self._title)
            raise Refusal(CloseCode.JOIN_FAILED, "the join failed on the server") from None
        logger.info("%r joined %s", player, self._title)
        return player

    def _resume(self, player: Player[Any], options: Any, resume: Resume | None) -> None:
        seat = player._seat
        if seat.session is not None:
            seat.session.disconnect(CloseCode.REPLACED, "this player has connected again")
        if seat.session is None or not seat.session.rewind(resume):
            seat.session = Session(self._runtime, player)
            seat.greet_new_client()
        self._end_grace(seat)
        self.present[player] = None
        seat.options, player.connected = options, True
        logger.info("%r resumed in %s", player, self._title)
        self._runtime.run_hook(self._world.on_resume, player)

    def _unseat(self, player: Player[Any], code: CloseCode, reason: str) -> None:
        seat = player._seat
        self.present.pop(player, None)
        if seat.session is not None:
            seat.session.disconnect(code, reason)
        seat.session, player.connected = None, False
        self._end_grace(seat)
        seat.requests.abandon()

    def _end_grace(self, seat: Seat) -> None:
        if seat.grace is not None:
            seat.grace._retire()
            seat.grace = None
