"""One client's conversation with a world. It outlives a dropped connection.

Each direction is a numbered stream, which is what makes a resume exact. Calls have serials, and
the client sends again those after `last_call`. Events are counted, and we send again those after
the count that the client reports.

While the client's link is full, the session sends no frame. Its view falls behind and its events
wait. Once there is room, one frame has the current values and then the events.
"""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Raw, msgpack

from thinkwheel_protocol import CloseCode, ErrorCode
from thinkwheel_protocol.wire.messages import (
    FEATURES,
    PROTOCOL_VERSION,
    Event,
    Failure,
    Feature,
    Frame,
    Joined,
    Reply,
    Resume,
    TimedFrame,
    Welcome,
)

from ..classes.changes import Changes
from ..classes.rpc import Rpc
from ..model.actor import Actor
from ..model.registry import Registry
from ..model.views import View
from ..replication.replicator import Replicator
from ..replication.viewer import Viewer
from ..scheduling.lifecycle import Refusal
from ..scheduling.ticker import ASLEEP, Ticker
from ..screens.screens import Screens
from ..speedups import shared_with_c, with_shortcut
from ..trees.features import Lacking, require
from .downloads import Downloads
from .events import OVERHEAD, Events
from .limits import Limits
from .rate_limit import RateLimit
from .sender import FIRST_WINDOW, Sender

if TYPE_CHECKING:
    from .steering import Steering

logger = logging.getLogger("thinkwheel")

_encode = msgpack.Encoder().encode
_JOINED = Raw(_encode(Joined()))

EncodedFrames = dict[tuple[int, tuple[bytes, ...]], bytes]
"""One tick's long frames that have no events, by all that they hold."""
LONG_FRAME = 4000
"""Bytes of rows. A shorter one is quicker made than looked for."""


class Channel(Protocol):
    """A session's side of a Connection."""

    is_open: bool
    sender: Sender
    session: Session | None

    def close(self, why: Refusal) -> None: ...
    def end_soon(self, why: Refusal) -> None: ...
    def resume_soon(self) -> None: ...


@shared_with_c
class Sessions:
    """Those of one world, and what they share."""

    __slots__ = (
        "_catalog", "_limits", "_many_bytes", "_replicator", "_ticker", "_times_round_trips",
        "_world", "clock", "due", "online", "uid",
    )  # fmt: skip

    def __init__(
        self,
        uid: str,
        registry: Registry,
        replicator: Replicator,
        ticker: Ticker,
        limits: Limits,
    ) -> None:
        self.online: dict[Session, None] = {}
        self.due: dict[Session, None] = {}  # with events to send, or with room to catch up
        self.uid, self._world, self._catalog = uid, registry.world, registry.catalog
        self._replicator, self._ticker, self._limits = replicator, ticker, limits
        self._many_bytes = limits.queued_bytes // 4  # of events that wait for one client
        self._times_round_trips = False
        self.clock = ticker.clock

    def send_frames(self) -> None:
        encoded: EncodedFrames = {}
        for session in self.online:
            session.send_frame(encoded)

    def send_due(self) -> None:
        """Between ticks, when there is no change that they must follow."""
        for session in list(self.due):
            if not session.latest_calls:  # else its frame would claim a call yet to run
                session.send_frame({})

    def tell_time(self, changes: Changes) -> None:
        """Before each frame of a world that has a Tempo."""
        tempo = self._ticker.tempo
        assert tempo is not None
        if not tempo.is_normal:  # the same thing may have happened on each of a thousand ticks
            changes.emitted[:] = dict.fromkeys(changes.emitted)
        if tempo.take_news():
            for session in self.online:
                session.owe_frame()

    def check_client(self, lacks: Lacking) -> None:
        """Raises Refusal if a client without these features would get the time wrong."""
        if self._ticker.tempo is not None:
            require(lacks, Feature.TIME)

    def turn_away_outdated(self) -> None:
        for session in list(self.online):
            try:
                self.check_client(session.screens.lacks)
            except Refusal as why:
                session.turn_away(why)

    def time_round_trips(self) -> None:
        """From now on, learn a client's as soon as it has joined, and not at the next Ping."""
        self._times_round_trips = True

    def stop_pacing(self) -> None:
        """The world is ending, so a client that is behind gets its last frames regardless."""
        self._replicator.stop_pacing()
        for session in self.online:
            if session.is_joined and session.connection is not None:
                session.connection.sender.stop_pacing()
                session.finish_downloads()


@shared_with_c
class Session:
    __slots__ = (
        "_allowance", "_catalog_sent", "_has_gap", "_is_arriving", "_last_call_sent", "_sessions",
        "calls_in_flight", "connection", "downloads", "events", "holds", "id", "is_joined",
        "last_call", "latest_calls", "player", "rate_limit", "screens", "steering", "takes_calls",
        "viewer",
    )  # fmt: skip

    def __init__(self, sessions: Sessions, viewer: Viewer, screens: Screens, id: str) -> None:
        self.player, self.viewer, self.screens = viewer.player, viewer, screens
        self.id = id
        self.connection: Channel | None = None
        self.is_joined = False  # the connection has its whole snapshot
        self.takes_calls = False  # it has joined, and not too many replies are waiting

        self.rate_limit = RateLimit(sessions._limits.calls_per_second, sessions.clock.now())
        self.last_call = 0
        self.holds = 0  # while above 0, the client's next message waits
        self.calls_in_flight = 0  # async and durable calls that have not ended
        self.latest_calls: dict[tuple[Actor, str], tuple[int, Rpc, dict[str, Any]]] = {}
        self.steering: Steering | None = None  # until its first input for a predicted entity
        self.downloads: Downloads | None = None  # until it is offered a file

        self._sessions = sessions
        self.events = Events(sessions._limits.replayed_events)
        # Bytes that may wait beyond the limit: what it was greeted with, or its longest event.
        self._allowance = 0
        self._is_arriving = True  # the game's hooks are greeting it, and a connection follows
        self._has_gap = False  # it has missed too much to be resumed
        self._last_call_sent = 0
        self._catalog_sent = 0

    def rewind(self, resume: Resume | None) -> bool:
        """Get ready to repeat what a returning client missed. False if we cannot."""
        if resume is None or resume.session != self.id or self._has_gap:
            return False
        events = self.events
        of_files = self.downloads.in_flight if self.downloads else 0  # sized to the link already
        if not events.rewind(resume.events_heard, FIRST_WINDOW + of_files):
            return False
        self._is_arriving, self._allowance = True, max(map(len, events.unsent), default=0)
        return events.unsent_bytes <= self._sessions._limits.queued_bytes + self._allowance

    def attach(self, connection: Channel, peers: list[str]) -> None:
        sessions, world = self._sessions, self._sessions._world
        self.connection, connection.session, self._is_arriving = connection, self, False
        sessions._replicator.open_view(self.viewer)
        sessions.online[self] = None
        self.rate_limit.save_up(sessions.clock.now())
        self._catalog_sent = len(sessions._catalog.entries)
        welcome = Welcome(
            PROTOCOL_VERSION,
            world.name,
            float(world.tick_rate),
            world.id,
            self.player.id,
            sessions._catalog.schema(0, self.screens.lacks),
            sessions.uid,
            self.id,
            self.last_call,
            peers,
            FEATURES,
        )
        connection.sender.send(_encode(welcome))

    def disconnect(self, why: Refusal) -> None:
        """Part from the connection, if there is one, and tell it why."""
        sessions = self._sessions
        is_sent_away = why.code in (CloseCode.KICKED, CloseCode.MOVED) and self.is_joined
        if is_sent_away:  # it still hears what the game sent just before
            self.finish_downloads()
            if (view := self.viewer.view) is not None and not view.is_current:
                sessions._replicator.catch_up_to_last_frame(view)
            self._send(self._take_events(), {})
        connection, self.connection = self.connection, None
        if connection is not None:
            self.is_joined = self.takes_calls = False
            sessions._replicator.close_view(self.viewer)
            del sessions.online[self]
            sessions.due.pop(self, None)
            connection.session = None
            if is_sent_away and sessions._world.caller is self.player:
                self.hold()  # its own call did this, and has yet to return; no later one runs
                sessions.clock.call_later(0, lambda: self._reply_and_close(connection, why))
            else:
                connection.close(why)

    def turn_away(self, why: Refusal) -> None:
        """Safe under game code. A client that is away is checked when it returns."""
        if self.connection is not None and self.connection.is_open:
            logger.warning("turned %r away: %s", self.player, why.reason)
            self.connection.end_soon(why)

    @with_shortcut
    def emit(self, event: Event) -> None:
        sessions, events, encoded = self._sessions, self.events, Raw(_encode(event))
        events.unsent.append(encoded)
        waiting = events.unsent_bytes = events.unsent_bytes + len(encoded) + OVERHEAD
        if self.is_joined:
            sessions.due[self] = None
            if sessions._ticker.state is ASLEEP:
                sessions._ticker.wake()
        elif self._is_arriving:
            self._allowance += len(encoded) + OVERHEAD
            return
        elif self.connection is None and len(events.unsent) > sessions._limits.replayed_events:
            self._lose_events()
            return
        if waiting > sessions._many_bytes:
            self._limit_events(event)

    def download(self, name: str, data: bytes) -> None:
        if self.downloads is None:
            self.downloads = Downloads(self, self._sessions.clock.now)
        try:
            require(self.screens.lacks, Feature.DOWNLOADS)
        except Refusal as why:
            self.turn_away(why)
        else:
            self.downloads.add(name, data)

    def finish_downloads(self) -> None:
        """The connection is ending. Files have their own limit, apart from `queued_bytes`."""
        if self.downloads is not None:
            self._allowance += self.downloads.waiting_bytes
            self.downloads.send_all()

    def note_room(self) -> None:
        """The client has acknowledged enough for more to be sent."""
        if (view := self.viewer.view) is not None and not view.is_current:
            self._sessions.due[self] = None
            self._sessions._ticker.wake()

    @with_shortcut
    def send_frame(self, encoded: EncodedFrames) -> None:
        view, connection = self.viewer.view, self.connection
        assert view is not None and connection is not None
        if view.is_current:
            events = self._take_events() if self.events.unsent else []
            knows_classes = self._catalog_sent == len(self._sessions._catalog.entries)
            if not (knows_classes and self.takes_calls and self.downloads is None):
                self._send(events, encoded)
            elif view.parts or events or self.last_call != self._last_call_sent:
                connection.sender.send(self._frame(view.parts, events, encoded), len(events))
        else:
            self._catch_up(view, connection.sender, encoded)
        if not connection.sender.has_room and view.is_current:
            self._sessions._replicator.hold_back(view)

    def owe_frame(self) -> None:
        """Send the next frame even if it is empty: that nothing has changed is news."""
        self._last_call_sent = -1

    def hold(self) -> None:
        self.holds += 1

    def release(self) -> None:
        self.holds -= 1
        if self.connection is not None:
            self.connection.resume_soon()

    def _catch_up(self, view: View, sender: Sender, encoded: EncodedFrames) -> None:
        sessions = self._sessions
        sessions.due.pop(self, None)
        if sender.has_room and not sessions._replicator.has_rows:
            sessions._replicator.catch_up(view, sender.room)
            self._send(self._take_events() if view.is_current else [], encoded)
        if sender.has_room and not view.is_current:  # no Ack need come, to ask for the rest
            sessions._ticker.stay_awake()

    def _send(self, events: list[Raw], encoded: EncodedFrames) -> None:
        """A frame, with all that may go before or after one."""
        sessions, view, connection = self._sessions, self.viewer.view, self.connection
        assert view is not None and connection is not None
        parts, count = view.parts, len(events)
        if not self.is_joined and view.is_current:
            self.is_joined, events = True, [_JOINED, *events]
        if not (parts or events or self.last_call != self._last_call_sent):
            return
        if self._catalog_sent != len(sessions._catalog.entries):
            try:
                schema = sessions._catalog.schema(self._catalog_sent, self.screens.lacks)
            except Refusal as why:
                self.turn_away(why)
                return
            connection.sender.send(_encode(schema))
            self._catalog_sent = len(sessions._catalog.entries)
        connection.sender.send(self._frame(parts, events, encoded), count)
        if events and self.downloads is not None:
            self.downloads.note_frame(connection.sender, is_first=len(events) > count)
        if not self.takes_calls and self.is_joined:
            self.takes_calls, self._allowance = True, 0
            connection.resume_soon()
            if sessions._times_round_trips:
                connection.sender.ping([])

    def _frame(self, parts: list[bytes], events: list[Any], encoded: EncodedFrames) -> bytes:
        """It empties `parts`."""
        ticker, rows = self._sessions._ticker, b"".join(parts)
        last_call = self._last_call_sent = self.last_call
        key = None if len(rows) < LONG_FRAME or events else (last_call, tuple(parts))
        parts.clear()
        if key and (message := encoded.get(key)):
            return message
        if ticker.tempo is None:
            message = _encode(Frame(ticker.schedule.now, last_call, rows, events))
        else:
            timing = ticker.tempo.timing
            message = _encode(TimedFrame(ticker.schedule.now, last_call, rows, events, timing))
        if key:
            encoded[key] = message
        return message

    def _reply_and_close(self, connection: Channel, why: Refusal) -> None:
        if connection.is_open and (events := self._take_events()):
            connection.sender.send(self._frame([], events, {}))
        connection.close(why)

    def _take_events(self) -> list[Raw]:
        self._sessions.due.pop(self, None)
        return self.events.take()

    def _limit_events(self, newest: Event) -> None:
        """Its calls wait until it has taken their replies. What the game sends cannot wait."""
        events, view, limit = self.events, self.viewer.view, self._sessions._limits.queued_bytes
        size = len(events.unsent[-1])
        self.takes_calls, self._allowance = False, max(self._allowance, size)
        if events.unsent_bytes <= limit + self._allowance or (view and view.is_current):
            return
        problem = f"more than queued_bytes ({limit}) is waiting for this client"
        if isinstance(newest, Reply):
            failure = Failure(newest.serial, ErrorCode.OUTCOME_UNKNOWN, f"it ran, but {problem}")
            events.unsent[-1] = Raw(_encode(failure))
            events.unsent_bytes += len(events.unsent[-1]) - size
            return
        self._lose_events()
        self.turn_away(Refusal(CloseCode.OVER_LIMIT, problem, retry=True))

    def _lose_events(self) -> None:
        self._has_gap, self.events = True, Events(0)
