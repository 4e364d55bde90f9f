"""Who is in a world: joining, dropping, resuming and leaving."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from typing import Any, cast

from thinkwheel_protocol import CloseCode, FunctionHandler, RpcError
from thinkwheel_protocol.wire.messages import Event, Feature, Hello

from ..classes.changes import touch
from ..model.entity import Entity
from ..model.player import Player
from ..model.registry import Registry
from ..replication.replicator import Replicator
from ..replication.viewer import Viewer
from ..scheduling.faults import game_faults
from ..scheduling.inputs import Inputs
from ..scheduling.lifecycle import Refusal
from ..scheduling.timers import OwnedTimer, retire
from ..screens.screens import Screens
from ..sessions.calls import Calls
from ..sessions.requests import Requests, request_for
from ..sessions.session import Session, Sessions
from ..trees.features import Lacking, lacking
from .endings import Endings, Stamp, replaced

logger = logging.getLogger("thinkwheel")


VACANT_SECONDS = 60
"""How long a world waits for its first player, and holds reserved seats."""
SPARE_SECONDS = 300
"""How long a spare world stays empty before it closes."""


class Timeout(OwnedTimer):
    __slots__ = ("_action",)

    def __init__(self, owner: Any, action: Callable[[], None]) -> None:
        super().__init__(owner)
        self._action = action

    def think(self) -> None:
        self._action()


class Seat:
    """A player's place in the game. It outlasts sessions, as a session outlasts connections."""

    screens: Screens
    requests: Requests

    def __init__(self, identity: str, options: Any, viewer: Viewer) -> None:
        self.identity, self.options, self.viewer = identity, options, viewer
        self.owned: dict[Any, None] = {}
        self.session: Session | None = None
        self.stamp: Stamp | None = None  # the session's
        self.grace: Timeout | None = None

    def emit(self, event: Event) -> None:
        if self.session is not None:
            self.session.emit(event)

    def turn_away(self, why: Refusal) -> None:
        if self.session is not None:
            self.session.turn_away(why)

    def greet_new_client(self) -> None:
        """A client that has heard nothing so far has taken the seat."""
        self.screens.repeat()
        self.requests.repeat()


def seat_of(player: Player[Any]) -> Seat:
    """All of it, where the model knows only a part."""
    return cast("Seat", player._seat)


class Seating:
    def __init__(
        self,
        registry: Registry,
        inputs: Inputs,
        replicator: Replicator,
        sessions: Sessions,
        calls: Calls,
        endings: Endings,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` hears that matchmaking's count of seats is out of date."""
        self._world, self._registry, self._inputs = registry.world, registry, inputs
        self._replicator, self._sessions, self._calls = replicator, sessions, calls
        self.endings, self._on_change = endings, on_change
        self._title = f"{type(self._world).__name__} {self._world.name!r}"
        self.by_identity: dict[str, Player[Any]] = {}
        self.present: dict[Player[Any], None] = {}
        """Those with a seat: connected, or dropped and within the grace period."""
        self.reserved: set[str] = set()
        self.awaits_first_player = False
        """A client's join created the world, and it closes again unless someone gets in."""
        self.is_spare = False
        """A client's join created it, it is not saved, and it is not its class's main world."""
        self.handshakes: set[object] = set()  # under way
        self._vacancy = Timeout(self._world, self._stop_waiting)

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

    def _stop_waiting(self) -> None:
        self.reserved.clear()
        self._on_change()
        if not self.present and (self.awaits_first_player or self._closes_when_empty(in_time=True)):
            self._world.close("nobody is in it")

    def gave_up(self, handshake: object) -> None:
        self.handshakes.discard(handshake)
        if self.awaits_first_player and not self.handshakes:
            self._world.close("nobody got in")  # or those who cannot could use up `limits.worlds`

    def add_seat(self, player: Player[Any], identity: str, options: Any) -> Seat:
        seat = player._seat = Seat(identity, options, self._replicator.new_viewer(player))
        seat.screens = Screens(seat.viewer, self._registry, seat.emit, seat.turn_away)
        seat.requests = Requests(
            player, self._registry, self._inputs, seat.emit,
            lambda: player in self.present, lambda: Feature.WITHDRAW not in seat.screens.lacks,
            self._sessions.clock.loop.create_future,
        )  # fmt: skip
        return seat

    def add_grace(self, player: Player[Any]) -> Timeout:
        """The end of a dropped player's wait. The caller sets its time."""
        grace = seat_of(player).grace = Timeout(player, lambda: self.leave(player))
        return grace

    def broadcast(self, handler: FunctionHandler[Any]) -> None:
        request, _ = request_for(handler, self._registry)
        for player in self.present:
            seat_of(player).emit(request)

    def seat(self, identity: str, options: Any, hello: Hello) -> Session:
        """Raises Refusal. Nothing in here waits, so a seat is counted exactly once."""
        world, player = self._world, self.by_identity.get(identity)
        holder, lacks = None if player is None else seat_of(player).stamp, lacking(hello.features)
        stamp = self.endings.admit(identity, Stamp.of(hello), holder)
        self._check_client(lacks, player)
        if identity not in self.reserved:
            if player is None and world.locked:
                raise Refusal(CloseCode.LOCKED, "the world is locked")
            limit = world.max_players
            if player not in self.present and limit is not None and self.seats_taken >= limit:
                raise Refusal(CloseCode.FULL, f"all {limit} seats are taken")
        session = (
            self._join(identity, options, hello, stamp)
            if player is None
            else self._resume(player, options, hello, stamp)
        )
        if seat_of(session.player).session is not session:  # its hook has sent it away again
            raise self.endings.refusal_for(stamp.seat, stamp) or Refusal(CloseCode.KICKED, "")
        try:
            self._check_client(lacks, session.player)  # again, for what its hook has added
        except Refusal as why:
            self.leave(session.player, why)
            raise
        self.reserved.discard(identity)
        self.awaits_first_player = False
        if not self.reserved:
            self._vacancy.set_next_think(None)
        self._on_change()
        return session

    def drop(self, player: Player[Any]) -> None:
        """The connection is gone, but the client may be back."""
        if session := seat_of(player).session:
            session.disconnect(Refusal(CloseCode.LOST, ""))
        player.connected = False
        self.add_grace(player).set_next_think(self._world.time + self._world.grace_period)
        logger.info("%r dropped from %s", player, self._title)
        self._release_keys(player)
        if player in self.present:  # unless a release has sent it away
            self._inputs.run_hook(self._world.on_drop, player)

    def leave(self, player: Player[Any], why: Refusal | None = None) -> None:
        """With a reason, the game is sending it away."""
        if player not in self.present:
            return
        self._unseat(player, why)
        logger.info("%r left %s", player, self._title)
        self._release_keys(player)
        self._inputs.run_hook(self._world.on_leave, player)
        if not self._world.keep_players:
            self._registry.despawn(player)
        if not self.seats_taken and self._closes_when_empty(in_time=False):
            self._world.close("everyone has left")
        elif not self.seats_taken and self._closes_when_empty(in_time=True):
            self._vacancy.set_next_think(self._world.time + SPARE_SECONDS)

    def forget(self, entity: Entity[Any]) -> None:
        """An entity is despawning."""
        if isinstance(entity, Player):
            self._unseat(entity, None)
            del self.by_identity[entity.identity]
            for watched in list(seat_of(entity).viewer.watches):
                entity.unwatch(watched)

    def _closes_when_empty(self, *, in_time: bool) -> bool:
        declared = self._world.close_when_empty
        if declared is None:
            return in_time and self.is_spare and not self._world.keep_players
        return declared

    def _check_client(self, lacks: Lacking, player: Player[Any] | None) -> None:
        """Raises Refusal if it is too old for this world's classes, or this player's trees."""
        if lacks:
            self._registry.catalog.schema(0, lacks)
            if player is not None:
                seat_of(player).screens.check_client(lacks)

    def _join(self, identity: str, options: Any, hello: Hello, stamp: Stamp) -> Session:
        registry = self._registry
        first_id = registry.last_id + 1
        try:
            player = self._world._player_class(connected=True)
            session = self._new_session(self.add_seat(player, identity, options), hello, stamp)
            self.by_identity[identity], self.present[player] = player, None
            registry.spawn(player, None, None, None)
            self._world.on_join(player)
        except game_faults() as error:
            for entity_id in range(registry.last_id, first_id - 1, -1):
                if entity := registry.entities.get(entity_id):
                    registry.despawn(entity)
            if isinstance(error, RpcError):
                raise Refusal(CloseCode.REFUSED, error.message) from None
            logger.exception("a join to %s failed", self._title)
            raise Refusal(CloseCode.JOIN_FAILED, "the join failed on the server") from error
        logger.info("%r joined %s", player, self._title)
        return session

    def _resume(self, player: Player[Any], options: Any, hello: Hello, stamp: Stamp) -> Session:
        seat = seat_of(player)
        if seat.session is not None:
            if seat.stamp is not None and seat.stamp.since == stamp.since:
                # The same client. If this is an attempt that it has given up, it will be back.
                seat.session.disconnect(Refusal(CloseCode.LOST, ""))
            else:
                seat.session.disconnect(replaced())
                self.endings.note_replacement(stamp)
            self._calls.run_latest(seat.session)  # before a new session's calls
        session = seat.session
        if session is None or not session.rewind(hello.resume):
            session = self._new_session(seat, hello, stamp)
            seat.greet_new_client()
        self._end_grace(seat)
        self.present[player] = None
        seat.options, player.connected = options, True
        touch(player)
        logger.info("%r resumed in %s", player, self._title)
        self._release_keys(player)
        self._inputs.run_hook(self._world.on_resume, player)
        return session

    def _new_session(self, seat: Seat, hello: Hello, stamp: Stamp) -> Session:
        seat.screens.lacks, seat.stamp = lacking(hello.features), stamp
        seat.session = Session(self._sessions, seat.viewer, seat.screens, str(stamp))
        return seat.session

    def _release_keys(self, player: Player[Any]) -> None:
        seat = seat_of(player)
        releases = seat.screens.holds.let_go()
        if releases and seat.session is not None:
            self._calls.run_latest(seat.session)  # a press may still be waiting for the tick
        for release in releases:
            self._inputs.run_hook(release.run, caller=player)

    def _unseat(self, player: Player[Any], why: Refusal | None) -> None:
        seat = seat_of(player)
        self.present.pop(player, None)
        if why is not None:
            why = self.endings.note(seat.identity, seat.stamp, why, online=player.connected)
        if seat.session is not None:
            seat.session.disconnect(why or Refusal(CloseCode.LEFT, ""))
            seat.session.latest_calls.clear()
        seat.session, seat.stamp, player.connected = None, None, False
        self._end_grace(seat)
        seat.requests.abandon()
        touch(player)
        self._on_change()

    def _end_grace(self, seat: Seat) -> None:
        if seat.grace is not None:
            retire(seat.grace)
            seat.grace = None
