"""One client's conversation with a world. It outlives a dropped connection.

Each direction is a numbered stream, which is what makes a resume exact. Calls have serials, and
the client sends again those after `last_call`. Events are counted, and we send again those after
the count that the client reports.
"""

from __future__ import annotations

from collections import deque
from typing import Any, Protocol

from msgspec import msgpack

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.wire.messages import (
    FEATURES,
    PROTOCOL_VERSION,
    Event,
    Frame,
    Joined,
    Resume,
    Welcome,
)

from ..classes.rpc import Rpc
from ..model.actor import Actor
from ..model.registry import Registry
from ..replication.replicator import Replicator
from ..replication.viewer import Viewer
from ..scheduling.lifecycle import Refusal
from ..scheduling.ticker import ASLEEP, Ticker
from ..screens.screens import Screens
from .limits import Limits
from .rate_limit import RateLimit

EncodedFrames = dict[tuple[object, ...], bytes]
"""One tick's frames that have no events, by all that they hold."""


class Channel(Protocol):
    """A session's side of a Connection."""

    is_open: bool
    session: Session | None

    def send(self, message: bytes) -> None: ...
    def close(self, why: Refusal) -> None: ...
    def reject(self, code: CloseCode, reason: str) -> None: ...
    def resume_soon(self) -> None: ...


class Sessions:
    """Those of one world, and what they share."""

    def __init__(
        self,
        uid: str,
        registry: Registry,
        replicator: Replicator,
        ticker: Ticker,
        limits: Limits,
    ) -> None:
        self.online: dict[Session, None] = {}
        self.with_events: dict[Session, None] = {}  # that have not been sent
        self._uid, self._world, self._catalog = uid, registry.world, registry.catalog
        self._replicator, self._ticker, self._limits = replicator, ticker, limits
        self.clock = ticker.clock

    def send_frames(self) -> None:
        encoded: EncodedFrames = {}
        for session in self.online:
            session.send_frame(encoded)

    def send_events(self) -> None:
        """Between ticks, when there is no change that they must follow."""
        for session in list(self.with_events):
            if not session.latest_calls:  # else its frame would claim a call yet to run
                session.send_frame({})


class Session:
    __slots__ = (
        "_catalog_sent", "_events_sent", "_has_gap", "_last_call_sent", "_sessions",
        "_unacknowledged", "_unsent", "calls_in_flight", "connection", "holds", "id", "is_joined",
        "last_call", "latest_calls", "player", "rate_limit", "screens", "viewer",
    )  # fmt: skip

    def __init__(self, sessions: Sessions, viewer: Viewer, screens: Screens, id: str) -> None:
        self.player, self.viewer, self.screens = viewer.player, viewer, screens
        self.id = id
        self.connection: Channel | None = None
        self.is_joined = False  # the connection has its whole snapshot

        self.rate_limit = RateLimit(sessions._limits.calls_per_second, sessions.clock.now())
        self.last_call = 0
        self.holds = 0  # while above 0, the client's next message waits
        self.calls_in_flight = 0  # async and durable calls that have not ended
        self.latest_calls: dict[tuple[Actor, str], tuple[int, Rpc, dict[str, Any]]] = {}

        self._sessions = sessions
        self._unsent: list[Event] = []
        self._unacknowledged: deque[Event] = deque(maxlen=sessions._limits.replayed_events)
        self._events_sent = 0
        self._has_gap = False  # it has missed too much to be resumed
        self._last_call_sent = 0
        self._catalog_sent = 0

    def rewind(self, resume: Resume | None) -> bool:
        """Get ready to repeat what a returning client missed. False if we cannot."""
        if resume is None or resume.session != self.id or self._has_gap:
            return False
        if not 0 <= self._events_sent - resume.events_heard <= len(self._unacknowledged):
            return False
        self.acknowledge(resume.events_heard)
        self._unsent[:0] = self._unacknowledged
        self._unacknowledged.clear()
        self._events_sent = resume.events_heard
        return True

    def attach(self, connection: Channel, peers: list[str]) -> None:
        sessions, world = self._sessions, self._sessions._world
        self.connection, connection.session = connection, self
        sessions._replicator.open_view(self.viewer)
        sessions.online[self] = None
        self.rate_limit.credit_time_away(sessions.clock.now())
        self._catalog_sent = len(sessions._catalog.entries)
        welcome = Welcome(
            PROTOCOL_VERSION,
            world.name,
            float(world.tick_rate),
            world.id,
            self.player.id,
            sessions._catalog.schema(0, self.screens.lacks),
            sessions._uid,
            self.id,
            self.last_call,
            peers,
            FEATURES,
        )
        connection.send(msgpack.encode(welcome))

    def disconnect(self, why: Refusal) -> None:
        """Part from the connection, if there is one, and tell it why."""
        sessions = self._sessions
        is_sent_away = why.code in (CloseCode.KICKED, CloseCode.MOVED) and self.is_joined
        if is_sent_away:
            self.send_frame({})  # what the game sent just before
        connection, self.connection = self.connection, None
        if connection is not None:
            self.is_joined = False
            sessions._replicator.close_view(self.viewer)
            del sessions.online[self]
            sessions.with_events.pop(self, None)
            connection.session = None
            if is_sent_away and sessions._world.caller is self.player:
                self.hold()  # its own call did this, and has yet to return; no later one runs
                sessions.clock.call_later(0, lambda: self._reply_and_close(connection, why))
            else:
                connection.close(why)

    def turn_away(self, why: Refusal) -> None:
        """End the connection once the running game code has. A client that is away is checked
        when it returns."""
        if connection := self.connection:
            self._sessions.clock.call_later(0, lambda: connection.reject(why.code, why.reason))

    def emit(self, event: Event) -> None:
        sessions = self._sessions
        self._unsent.append(event)
        if self.is_joined:
            sessions.with_events[self] = None
            if sessions._ticker.state is ASLEEP:
                sessions._ticker.wake()
        elif self.connection is None and len(self._unsent) > sessions._limits.replayed_events:
            self._unsent.clear()
            self._has_gap = True

    def acknowledge(self, events_heard: int) -> bool:
        """Forget the events that the client has. False if that is no news."""
        heard = len(self._unacknowledged) - max(0, self._events_sent - events_heard)
        for _ in range(heard):
            self._unacknowledged.popleft()
        return heard > 0

    def send_frame(self, encoded: EncodedFrames) -> None:
        sessions, view, connection = self._sessions, self.viewer.view, self.connection
        assert view is not None and connection is not None
        parts, events = view.parts, self._unsent
        if not self.is_joined:
            if sessions._replicator.streamed < view.complete_at:
                events = []
            else:
                self.is_joined = True
                events = [Joined(), *self._take_events()]
                connection.resume_soon()
        elif events:
            self._take_events()
        if not (parts or events or self.last_call != self._last_call_sent):
            return
        if self._catalog_sent != len(sessions._catalog.entries):
            try:
                schema = sessions._catalog.schema(self._catalog_sent, self.screens.lacks)
            except Refusal as why:
                self.turn_away(why)
                return
            connection.send(msgpack.encode(schema))
            self._catalog_sent = len(sessions._catalog.entries)
        self._last_call_sent = self.last_call
        if events:
            frame = self._encode(parts, events)
        elif not (frame := encoded.get(key := (self.last_call, *parts), b"")):
            frame = encoded[key] = self._encode(parts, events)
        parts.clear()
        connection.send(frame)

    def hold(self) -> None:
        self.holds += 1

    def release(self) -> None:
        self.holds -= 1
        if self.connection is not None:
            self.connection.resume_soon()

    def _encode(self, parts: list[bytes], events: list[Event]) -> bytes:
        tick = self._sessions._ticker.schedule.now
        return msgpack.encode(Frame(tick, self.last_call, b"".join(parts), events))

    def _reply_and_close(self, connection: Channel, why: Refusal) -> None:
        if connection.is_open and (events := self._take_events()):
            connection.send(self._encode([], events))
        connection.close(why)

    def _take_events(self) -> list[Event]:
        events, self._unsent = self._unsent, []
        self._unacknowledged += events
        self._events_sent += len(events)
        self._sessions.with_events.pop(self, None)
        return events
