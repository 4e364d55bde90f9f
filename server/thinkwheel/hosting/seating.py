"""Who is in a world: joining, dropping, resuming and leaving."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import CloseCode, RpcError
from thinkwheel_protocol.wire.messages import Destination, Resume

from ..model.player import Player, Seat
from ..scheduling.timers import GAME_FAULTS, IDLE, Timer
from .refusal import Refusal
from .session import Session

if TYPE_CHECKING:
    from .connection import Connection
    from .runtime import Runtime

logger = logging.getLogger("thinkwheel")


VACANT_SECONDS = 60
"""How long a world waits for its first player, and holds reserved seats."""
SPARE_SECONDS = 300
"""How long a spare world stays empty before it closes."""
ENDINGS_REMEMBERED = 256


class Grace(Timer):
    """Ends a dropped player's wait."""

    __slots__ = ("player",)

    def __init__(self, player: Player[Any]) -> None:
        self._due, self._schedule, self.player = IDLE, player._schedule, player

    @property
    def _saved_with(self) -> Timer:
        return self.player

    def think(self) -> None:
        self.player._runtime.seating.leave(self.player)


class Vacancy(Timer):
    """Ends a world's wait for players."""

    __slots__ = ("world",)

    def __init__(self, runtime: Runtime) -> None:
        self._due, self._schedule, self.world = IDLE, runtime.schedule, runtime.world

    @property
    def _saved_with(self) -> Timer:
        return self.world

    def think(self) -> None:
        self.world._runtime.seating.stop_waiting()


class Seating:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._world = runtime, runtime.world
        self.by_identity: dict[str, Player[Any]] = {}
        self.present: dict[Player[Any], None] = {}
        """Those with a seat: connected, or dropped and within the grace period."""
        self.reserved: set[str] = set()
        self.awaits_first_player = False
        """A client's join created the world, and it closes again unless someone gets in."""
        self.is_spare = False
        """A client's join created it, it is not saved, and it is not its class's main world."""
        self.knocking: set[object] = set()  # handshakes under way
        self._vacancy = Vacancy(runtime)
        # For a client that was offline when its session ended, and must not just come back in:
        self._endings: dict[str, Refusal] = {}

    @property
    def seats_taken(self) -> int:
        return len(self.present) + len(self.reserved)

    def expect(self, reserved: Iterable[str], awaits_first_player: bool) -> None:
        self.reserved, self.awaits_first_player = set(reserved), awaits_first_player
        if self.reserved or awaits_first_player:
            self._vacancy.set_next_think(self._world.time + VACANT_SECONDS)

    def mark_spare(self) -> None:
        self.is_spare = True
        if not (self.seats_taken or self.awaits_first_player):  # it has moved here, empty
            self._vacancy.set_next_think(self._world.time + SPARE_SECONDS)

    def stop_waiting(self) -> None:
        self.reserved.clear()
        self._runtime.journal.hurry()
        if not self.present and (self.awaits_first_player or self._closes_when_empty(in_time=True)):
            self._world.close("nobody is in it")

    def gave_up(self, handshake: object) -> None:
        self.knocking.discard(handshake)
        if self.awaits_first_player and not self.knocking:
            self._world.close("nobody got in")  # or those who cannot could use up `limits.worlds`

    def seat(
        self, connection: Connection, identity: str, options: Any, resume: Resume | None
    ) -> None:
        """Raises Refusal. Nothing in here waits, so a seat is counted exactly once."""
        world, player = self._world, self.by_identity.get(identity)
        if resume is not None and resume.session in self._endings:
            raise self._endings.pop(resume.session)
        if identity not in self.reserved:
            if player is None and world.locked:
                raise Refusal(CloseCode.LOCKED, "the world is locked")
            limit = world.max_players
            if player not in self.present and limit is not None and self.seats_taken >= limit:
                raise Refusal(CloseCode.FULL, f"all {limit} seats are taken")
        self._runtime.wake()
        session = (
            self._join(identity, options)
            if player is None
            else self._resume(player, options, resume)
        )
        if session.player._seat.session is not session:  # its hook has sent it away again
            raise self._endings.pop(session.id, Refusal(CloseCode.KICKED, ""))
        self.reserved.discard(identity)
        self.awaits_first_player = False
        if not self.reserved:
            self._vacancy.set_next_think(None)
        self._runtime.journal.hurry()
        session.attach(connection)

    def drop(self, player: Player[Any]) -> None:
        """The connection is gone, but the client may be back."""
        if session := player._seat.session:
            session.disconnect(Refusal(CloseCode.LOST, ""))
        player.connected = False
        player._seat.grace = Grace(player)
        player._seat.grace.set_next_think(self._world.time + self._world.grace_period)
        logger.info("%r dropped from %s", player, self._runtime)
        player._seat.screens.keys.let_go()
        if player in self.present:  # unless a release has sent it away
            self._runtime.run_hook(self._world.on_drop, player)

    def leave(self, player: Player[Any], why: Refusal | None = None) -> None:
        """With a reason, the game is sending it away."""
        if player not in self.present:
            return
        self._unseat(player, why)
        logger.info("%r left %s", player, self._runtime)
        player._seat.screens.keys.let_go()
        self._runtime.run_hook(self._world.on_leave, player)
        if not self._world.keep_players:
            self._runtime.registry.despawn(player)
        if not self.seats_taken and self._closes_when_empty(in_time=False):
            self._world.close("everyone has left")
        elif not self.seats_taken and self._closes_when_empty(in_time=True):
            self._vacancy.set_next_think(self._world.time + SPARE_SECONDS)

    def kick(self, player: Player[Any], reason: str) -> None:
        self.leave(player, Refusal(CloseCode.KICKED, reason))

    def transfer(self, player: Player[Any], to: Destination) -> None:
        self.leave(player, Refusal(CloseCode.MOVED, f"sent on to {to.world}", moved_to=to))

    def forget(self, player: Player[Any]) -> None:
        """The player is despawning."""
        self._unseat(player, None)
        del self.by_identity[player.identity]
        for entity in list(player._seat.watches):
            player.unwatch(entity)

    def _closes_when_empty(self, *, in_time: bool) -> bool:
        declared = self._world.close_when_empty
        if declared is None:
            return in_time and self.is_spare and not self._world.keep_players
        return declared

    def _join(self, identity: str, options: Any) -> Session:
        registry = self._runtime.registry
        first_id = registry.last_id + 1
        try:
            player = self._world._player_class(connected=True)
            player._seat = Seat(player, identity, options)
            session = player._seat.session = Session(self._runtime, player)
            self.by_identity[identity], self.present[player] = player, None
            registry.spawn(player, None, None, None)
            self._world.on_join(player)
        except GAME_FAULTS as error:
            for entity_id in range(registry.last_id, first_id - 1, -1):
                if entity := registry.entities.get(entity_id):
                    registry.despawn(entity)
            if isinstance(error, RpcError):
                raise Refusal(CloseCode.REFUSED, error.message) from None
            logger.exception("a join to %s failed", self._runtime)
            self._runtime.host.on_join_failed(error)
            raise Refusal(CloseCode.JOIN_FAILED, "the join failed on the server") from None
        logger.info("%r joined %s", player, self._runtime)
        return session

    def _resume(self, player: Player[Any], options: Any, resume: Resume | None) -> Session:
        seat = player._seat
        if seat.session is not None:
            replaced = Refusal(CloseCode.REPLACED, "this player has connected again")
            seat.session.disconnect(replaced)
            if resume is None:
                self._remember_ending(seat.session, replaced)
            seat.session.calls.run_steering()  # before a new session's calls
        if seat.session is None or not seat.session.rewind(resume):
            seat.session = Session(self._runtime, player)
            seat.greet_new_client()
        session = seat.session
        self._end_grace(seat)
        self.present[player] = None
        seat.options, player.connected = options, True
        player._touch()
        logger.info("%r resumed in %s", player, self._runtime)
        seat.screens.keys.let_go()
        self._runtime.run_hook(self._world.on_resume, player)
        return session

    def _unseat(self, player: Player[Any], why: Refusal | None) -> None:
        seat = player._seat
        self.present.pop(player, None)
        if seat.session is not None:
            seat.session.disconnect(why or Refusal(CloseCode.LEFT, ""))
            seat.session.calls.steering.clear()
            if why is not None:
                self._remember_ending(seat.session, why)
        seat.session, player.connected = None, False
        self._end_grace(seat)
        seat.requests.abandon()
        player._touch()
        self._runtime.journal.hurry()

    def _remember_ending(self, session: Session, why: Refusal) -> None:
        self._endings[session.id] = why
        if len(self._endings) > ENDINGS_REMEMBERED:
            del self._endings[next(iter(self._endings))]

    def _end_grace(self, seat: Seat) -> None:
        if seat.grace is not None:
            seat.grace._retire()
            seat.grace = None
