"""What players and spectators share: a place that clients join, drop from, resume and leave."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar, cast

from thinkwheel_protocol import CloseCode, RpcError
from thinkwheel_protocol.wire.messages import Event, Feature, Hello

from ..classes.changes import touch
from ..model.player import Player
from ..model.registry import Registry
from ..model.spectator import Spectator
from ..replication.replicator import Replicator
from ..replication.viewer import Viewer
from ..scheduling.faults import game_faults
from ..scheduling.inputs import Input, Inputs, Kind, about, run_as
from ..scheduling.lifecycle import Refusal
from ..scheduling.timers import Timeout
from ..screens.screens import Screens
from ..sessions.calls import Calls
from ..sessions.downloads import checked_file
from ..sessions.requests import Requests
from ..sessions.session import Session, Sessions
from ..trees.features import Lacking, lacking, require
from .endings import Claimant, Endings, Stamp, replaced

logger = logging.getLogger("thinkwheel")

M = TypeVar("M", bound=Player[Any] | Spectator)


class Wait(Timeout):
    __slots__ = ("_action",)

    def __init__(self, owner: Any, action: Callable[[], None]) -> None:
        super().__init__(owner)
        self._action = action

    def expire(self) -> None:
        self._action()


class Seat:
    """One member's place in a world. It outlasts sessions, as a session outlasts connections."""

    screens: Screens
    requests: Requests

    def __init__(self, identity: str, options: Any, viewer: Viewer, is_bot: bool) -> None:
        self.identity, self.options, self.viewer, self.is_bot = identity, options, viewer, is_bot
        self.owned: dict[Any, None] = {}
        self.session: Session | None = None
        self.stamp: Stamp | None = None  # the session's
        self.grace: Timeout | None = None

    def emit(self, event: Event) -> None:
        if self.session is not None:
            self.session.emit(event)

    def download(self, name: str, data: bytes | str) -> None:
        file = checked_file(name, data)
        if self.session is not None:
            self.session.download(*file)

    def turn_away(self, why: Refusal) -> None:
        if self.session is not None:
            self.session.turn_away(why)

    def greet_new_client(self) -> None:
        """A client that has heard nothing so far has taken the seat."""
        self.screens.repeat()
        self.requests.repeat()


def seat_of(member: Player[Any] | Spectator) -> Seat:
    """All of it, where the model knows only a part."""
    return cast("Seat", member._seat)


class Seats(ABC, Generic[M]):
    """A world's seats of one kind. A subclass says who gets one, and what the game hears of it."""

    def __init__(
        self,
        registry: Registry,
        inputs: Inputs,
        replicator: Replicator,
        sessions: Sessions,
        calls: Calls,
        endings: Endings,
    ) -> None:
        self._world, self._registry, self._inputs = registry.world, registry, inputs
        self._replicator, self._sessions, self._calls = replicator, sessions, calls
        self.endings = endings
        self._title = f"{type(self._world).__name__} {self._world.name!r}"
        self.by_identity: dict[str, M] = {}
        """Those that a client can come back to."""
        self.present: dict[M, None] = {}
        """Those with a seat, which one that has dropped keeps for the grace period."""

    def admit(self, identity: str, hello: Hello) -> Stamp:
        """The checks that need no game code. Raises Refusal."""
        member = self.by_identity.get(identity)
        holder = None if member is None else seat_of(member).stamp
        stamp = self.endings.admit(self._claimant(identity), Stamp.of(hello), holder)
        self._check_client(lacking(hello.features), member)
        self._require_room(identity, member)
        return stamp

    def seat(self, identity: str, options: Any, hello: Hello, stamp: Stamp) -> Session:
        """Straight after `admit`, so that a seat is counted exactly once. Raises Refusal."""
        if (member := self.by_identity.get(identity)) is None:
            session = self._join(identity, options, hello, stamp)
        else:
            session = self._resume(member, options, hello, stamp)
        self._confirm(session)
        return session

    def drop(self, member: M) -> None:
        """The connection is gone, but the client may be back."""
        if session := seat_of(member).session:
            session.disconnect(Refusal(CloseCode.LOST, ""))
        member.connected = False
        self.add_grace(member).start(self._world.grace_period)
        logger.info("%r dropped from %s", member, self._title)
        self._release_keys(member)

    def leave(self, member: M, why: Refusal | None = None) -> None:
        """With a reason, the game is sending it away."""
        if member in self.present:
            if (witness := self._inputs.witness) is not None:
                witness.note(Input(member, Kind.LEAVE, member, arguments=why))
            self._unseat(member, why)
            logger.info("%r left %s", member, self._title)
            self._release_keys(member)
            self._see_off(member)

    def add_seat(self, member: M, identity: str, options: Any, *, is_bot: bool = False) -> Seat:
        viewer = self._replicator.new_viewer(cast("Any", member))
        seat = member._seat = Seat(identity, options, viewer, is_bot)
        seat.screens = Screens(viewer, self._registry, seat.emit, seat.turn_away)
        seat.requests = Requests(
            viewer.player, self._registry, self._inputs, seat.emit,
            lambda: member in self.present, lambda: Feature.WITHDRAW not in seat.screens.lacks,
            self._sessions.clock.loop.create_future,
        )  # fmt: skip
        return seat

    def add_grace(self, member: M) -> Timeout:
        """The end of a dropped member's wait. The caller sets its time."""
        owner = member if isinstance(member, Player) else self._world
        grace = seat_of(member).grace = Wait(owner, lambda: self.leave(member))
        return grace

    @abstractmethod
    def _claimant(self, identity: str) -> Claimant: ...

    @abstractmethod
    def _require_room(self, identity: str, member: M | None) -> None:
        """Raises Refusal."""

    @abstractmethod
    def _new_member(self) -> M: ...

    @abstractmethod
    def _welcome(self, member: M) -> None:
        """Tell the game of a newcomer, who has a seat. If that raises, it must not keep it."""

    @abstractmethod
    def _see_off(self, member: M) -> None:
        """It has just lost its seat."""

    def _check_client(self, lacks: Lacking, member: M | None) -> None:
        """Raises Refusal if it is too old for this world's classes, or this member's trees."""
        if lacks:
            self._sessions.check_client(lacks)
            self._registry.catalog.schema(0, lacks)
            if member is not None:
                seat = seat_of(member)
                seat.screens.check_client(lacks)
                was_offered_a_file = seat.session is not None and seat.session.downloads
                if was_offered_a_file and Feature.DOWNLOADS in seat.screens.lacks:
                    require(lacks, Feature.DOWNLOADS)

    def _confirm(self, session: Session) -> None:
        """After game code has run: raises Refusal if that has shut the arriving client out."""
        member = cast("M", session.player)
        if seat_of(member).session is not session:
            stamp = Stamp.parse(session.id)
            raise self.endings.refusal_for(stamp.seat, stamp) or Refusal(CloseCode.KICKED, "")
        try:
            self._check_client(session.screens.lacks, member)
        except Refusal as why:
            self.leave(member, why)
            raise

    def _join(self, identity: str, options: Any, hello: Hello, stamp: Stamp) -> Session:
        member = None
        try:
            with self._spawns_undone_on_failure():
                member = self._new_member()
                session = self._new_session(self.add_seat(member, identity, options), hello, stamp)
                self.by_identity[identity], self.present[member] = member, None
                run_as(None, self._welcome, member)
        except RpcError as error:
            raise Refusal(CloseCode.REFUSED, error.message) from None
        except game_faults() as error:
            with about(member):
                logger.exception("a join to %s failed", self._title)
            raise Refusal(CloseCode.JOIN_FAILED, "the join failed on the server") from error
        logger.info("%r joined %s", member, self._title)
        return session

    @contextmanager
    def _spawns_undone_on_failure(self) -> Iterator[None]:
        registry, last_kept = self._registry, self._registry.last_id
        try:
            yield
        except game_faults():
            for entity_id in range(registry.last_id, last_kept, -1):
                if entity := registry.entities.get(entity_id):
                    registry.despawn(entity)
            raise

    def _resume(self, member: M, options: Any, hello: Hello, stamp: Stamp) -> Session:
        seat = seat_of(member)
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
        self.present[member] = None
        seat.options, member.connected = options, True
        touch(member)
        logger.info("%r resumed in %s", member, self._title)
        self._release_keys(member)
        return session

    def _new_session(self, seat: Seat, hello: Hello, stamp: Stamp) -> Session:
        seat.screens.lacks, seat.stamp = lacking(hello.features), stamp
        seat.session = Session(self._sessions, seat.viewer, seat.screens, str(stamp))
        return seat.session

    def _release_keys(self, member: M) -> None:
        seat = seat_of(member)
        releases = seat.screens.holds.let_go()
        if (witness := self._inputs.witness) is not None:
            releases = witness.releases(member, releases)
        if releases and seat.session is not None:
            self._calls.run_latest(seat.session)  # a press may still be waiting for the tick
        for release in releases:
            self._inputs.run_hook(release.run, caller=member)

    def _unseat(self, member: M, why: Refusal | None) -> None:
        seat = seat_of(member)
        self.present.pop(member, None)
        if why is not None:
            claimant = self._claimant(seat.identity)
            why = self.endings.note(claimant, seat.stamp, why, online=member.connected)
        if seat.session is not None:
            seat.session.disconnect(why or Refusal(CloseCode.LEFT, ""))
            seat.session.latest_calls.clear()
        seat.session, seat.stamp, member.connected = None, None, False
        self._end_grace(seat)
        seat.requests.abandon()
        touch(member)

    def _end_grace(self, seat: Seat) -> None:
        if seat.grace is not None:
            seat.grace.stop()
            seat.grace = None
