"""Who plays in a world: people, the bots that keep their seats warm, and when it is empty."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from typing import Any

from thinkwheel_protocol import CloseCode, FunctionHandler
from thinkwheel_protocol.wire.messages import Hello

from ..model.engine import engine_of
from ..model.entity import Entity
from ..model.player import Player
from ..model.registry import Registry
from ..replication.replicator import Replicator
from ..scheduling.inputs import Inputs, run_as
from ..scheduling.lifecycle import Refusal
from ..screens.screens import BotScreens
from ..sessions.calls import Calls
from ..sessions.requests import BotRequests, request_for
from ..sessions.session import Session, Sessions
from .endings import Claimant, Endings, Stamp
from .options import load_options
from .seats import Seat, Seats, Wait, seat_of

logger = logging.getLogger("thinkwheel")


VACANT_SECONDS = 60
"""How long a world waits for its first player, and holds reserved seats."""
SPARE_SECONDS = 300
"""How long a spare world stays empty before it closes."""


class Seating(Seats[Player[Any]]):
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
        super().__init__(registry, inputs, replicator, sessions, calls, endings)
        self._on_change = on_change
        self.bots: dict[Player[Any], None] = {}
        """Those of `present` that are no people, oldest first."""
        self.reserved: set[str] = set()
        self.awaits_first_player = False
        """A client's join created the world, and it closes again unless someone gets in."""
        self.is_spare = False
        """A client's join created it, it is not saved, and it is not its class's main world."""
        self.handshakes: set[object] = set()  # under way
        self.vacancy = Wait(self._world, self._stop_waiting)

    @property
    def seats_taken(self) -> int:
        """By people, or for them."""
        return len(self.present) - len(self.bots) + len(self.reserved)

    def expect(self, reserved: Iterable[str], awaits_first_player: bool) -> None:
        self.reserved, self.awaits_first_player = set(reserved), awaits_first_player
        if self.reserved or awaits_first_player:
            self.vacancy.start(VACANT_SECONDS)

    def mark_spare(self) -> None:
        self.is_spare = True
        if not (self.seats_taken or self.awaits_first_player):  # it has moved here, empty
            self.vacancy.start(SPARE_SECONDS)

    def gave_up(self, handshake: object) -> None:
        self.handshakes.discard(handshake)
        if self.awaits_first_player and not self.handshakes:
            self._world.close("nobody got in")  # or those who cannot could use up `limits.worlds`

    def broadcast(self, handler: FunctionHandler[Any]) -> None:
        request, _ = request_for(handler, self._registry)
        for member in (*self.present, *engine_of(self._world).spectators):
            seat_of(member).emit(request)

    def seat(self, identity: str, options: Any, hello: Hello, stamp: Stamp) -> Session:
        session = super().seat(identity, options, hello, stamp)
        # Only now that the person is in, and only if its hook has not chosen a bot to kick.
        while self.bots and self._is_over(len(self.present)):
            self.leave(next(reversed(self.bots)))
            self._confirm(session)
        self.reserved.discard(identity)
        self.awaits_first_player = False
        if not self.reserved:
            self.vacancy.stop()
        self._on_change()
        return session

    def add_bot(self, options: object) -> Player[Any] | None:
        """It may sit in a reserved seat, since it would give that up like any other."""
        world = self._world
        checked = load_options(world.JoinOptions, options)
        if self._is_over(len(self.present) + 1):
            return None
        identity = f"<bot> {self._registry.last_id + 1}"
        while identity in self.by_identity or identity in self.reserved:
            identity += "'"
        with self._spawns_undone_on_failure():
            bot = world._player_class()
            self.add_seat(bot, identity, checked, is_bot=True)
            self.present[bot] = self.bots[bot] = None
            run_as(None, self._welcome, bot)
        logger.info("%r joined %s as a bot", bot, self._title)
        return bot

    def add_seat(
        self, member: Player[Any], identity: str, options: Any, *, is_bot: bool = False
    ) -> Seat:
        seat = super().add_seat(member, identity, options, is_bot=is_bot)
        if is_bot:
            seat.screens = BotScreens(seat.viewer, self._registry, seat.emit, seat.turn_away)
            create_future = self._sessions.clock.loop.create_future
            seat.requests = BotRequests(member, self._registry, self._inputs, create_future)
        return seat

    def drop(self, member: Player[Any]) -> None:
        super().drop(member)
        if member in self.present:  # unless a release has sent it away
            self._inputs.run_hook(self._world.on_drop, member)

    def forget(self, entity: Entity[Any]) -> None:
        """An entity is despawning."""
        if isinstance(entity, Player):
            seat = seat_of(entity)
            self._unseat(entity, None)
            if not seat.is_bot:
                del self.by_identity[seat.identity]
            for watched in list(seat.viewer.watches):
                entity.unwatch(watched)

    def _claimant(self, identity: str) -> Claimant:
        return identity

    def _require_room(self, identity: str, member: Player[Any] | None) -> None:
        if any(seat_of(bot).identity == identity for bot in self.bots):
            raise Refusal(CloseCode.REFUSED, "a bot has that identity")
        if identity in self.reserved:
            return
        if member is None and self._world.locked:
            raise Refusal(CloseCode.LOCKED, "the world is locked")
        if member not in self.present and self._is_over(self.seats_taken + 1):
            raise Refusal(CloseCode.FULL, f"all {self._world.max_players} seats are taken")

    def _is_over(self, players: int) -> bool:
        limit = self._world.max_players
        return limit is not None and players > limit

    def _new_member(self) -> Player[Any]:
        return self._world._player_class(connected=True)

    def _welcome(self, member: Player[Any]) -> None:
        try:
            self._registry.spawn(member, None, None, None)
        finally:
            if not member.id:  # so no despawn will do it
                self.forget(member)
        self._world.on_join(member)

    def _resume(self, member: Player[Any], options: Any, hello: Hello, stamp: Stamp) -> Session:
        session = super()._resume(member, options, hello, stamp)
        self._inputs.run_hook(self._world.on_resume, member)
        return session

    def _unseat(self, member: Player[Any], why: Refusal | None) -> None:
        if seat_of(member).is_bot:  # no client can come back to hear why
            self.bots.pop(member, None)
            super()._unseat(member, None)
        else:
            super()._unseat(member, why)
            self._on_change()

    def _see_off(self, member: Player[Any]) -> None:
        world, is_bot = self._world, seat_of(member).is_bot
        self._inputs.run_hook(world.on_leave, member)
        if is_bot or not world.keep_players:
            self._registry.despawn(member)
        if is_bot or self.seats_taken:
            return
        if self._closes_when_empty(in_time=False):
            world.close("everyone has left")
        elif self._closes_when_empty(in_time=True):
            self.vacancy.start(SPARE_SECONDS)

    def _stop_waiting(self) -> None:
        self.reserved.clear()
        self._on_change()
        is_needless = self.awaits_first_player or self._closes_when_empty(in_time=True)
        if is_needless and not self.seats_taken:
            self._world.close("nobody is in it")

    def _closes_when_empty(self, *, in_time: bool) -> bool:
        declared = self._world.close_when_empty
        if declared is None:
            return in_time and self.is_spare and not self._world.keep_players
        return declared
