"""One client's conversation with a world. It outlives a dropped connection.

Each direction is a numbered stream, which is what makes a resume exact. Calls have serials, and
the client sends again those after `last_call`. Events are counted, and we send again those after
the count that the client reports.
"""

from __future__ import annotations

import secrets
from collections import deque
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import Scope
from thinkwheel_protocol.wire.messages import (
    PROTOCOL_VERSION,
    Event,
    Frame,
    Joined,
    Resume,
    Welcome,
)

from ..replication.groups import View
from .allowance import Allowance
from .refusal import Refusal

if TYPE_CHECKING:
    from ..model.actor import Actor
    from ..model.player import Player
    from .connection import Connection
    from .runtime import Runtime


class Session(Scope):
    """As a Scope, it lets the client's values refer only to what the client can see."""

    __slots__ = (
        "_catalog", "_catalog_sent", "_events_sent", "_has_gap", "_last_call_sent",
        "_unacknowledged", "_unsent", "allowance", "calls", "connection", "holds", "id",
        "is_joined", "last_call", "limits", "player", "runtime", "view",
    )  # fmt: skip

    def __init__(self, runtime: Runtime, player: Player[Any]) -> None:
        self.runtime, self.player, self.limits = runtime, player, runtime.host.limits
        self.id = secrets.token_hex(8)
        self.calls = runtime.calls_class(self)
        self.allowance = Allowance(self.limits.calls_per_second, runtime.clock.now())
        self.connection: Connection | None = None
        self.view = View()
        self.last_call = 0
        self.is_joined = False  # the connection has its whole snapshot
        self.holds = 0  # while above 0, the client's next message waits

        self._unsent: list[Event] = []
        self._unacknowledged: deque[Event] = deque(maxlen=self.limits.replayed_events)
        self._events_sent = 0
        self._has_gap = False  # it has missed too much to be resumed
        self._last_call_sent = 0
        self._catalog = runtime.registry.catalog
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

    def attach(self, connection: Connection) -> None:
        runtime, world = self.runtime, self.runtime.world
        self.connection, connection.session = connection, self
        self.view = runtime.replicator.open_view(self.player)
        runtime.online[self] = None
        self.allowance.credit_time_away(runtime.clock.now())
        self._catalog_sent = len(self._catalog.entries)
        connection.send(
            Welcome(
                PROTOCOL_VERSION,
                world.name,
                float(world.tick_rate),
                world.id,
                self.player.id,
                self._catalog.schema(0),
                runtime.uid,
                self.id,
                self.last_call,
                runtime.host.worker.peers,
            )
        )

    def disconnect(self, why: Refusal) -> None:
        """Part from the connection, if there is one, and tell it why."""
        is_sent_away = why.code in (CloseCode.KICKED, CloseCode.MOVED) and self.is_joined
        if is_sent_away:
            self.send_frame()  # what the game sent just before
        connection, self.connection = self.connection, None
        if connection is not None:
            self.is_joined = False
            self.runtime.replicator.close_view(self.player)
            del self.runtime.online[self]
            self.runtime.talking.pop(self, None)
            connection.session = None
            if is_sent_away and self.runtime.world.caller is self.player:
                self.hold()  # its own call did this, and has yet to return; no later one runs
                self.runtime.clock.call_later(0, lambda: self._reply_and_close(connection, why))
            else:
                connection.close(why)

    def emit(self, event: Event) -> None:
        self._unsent.append(event)
        if self.is_joined:
            self.runtime.talking[self] = None
            if not self.runtime.world._time:
                self.runtime.wake()
        elif self.connection is None and len(self._unsent) > self.limits.replayed_events:
            self._unsent.clear()
            self._has_gap = True

    def acknowledge(self, events_heard: int) -> bool:
        """Forget the events that the client has. False if that is no news."""
        heard = len(self._unacknowledged) - max(0, self._events_sent - events_heard)
        for _ in range(heard):
            self._unacknowledged.popleft()
        return heard > 0

    def send_frame(self) -> None:
        parts, events, connection = self.view.parts, self._unsent, self.connection
        assert connection is not None
        if not self.is_joined:
            if self.runtime.replicator.streamed < self.view.complete_at:
                events = []
            else:
                self.is_joined = True
                events = [Joined(), *self._take_events()]
                connection.resume_soon()
        elif events:
            self._take_events()
        if not (parts or events or self.last_call != self._last_call_sent):
            return
        if self._catalog_sent != len(self._catalog.entries):
            connection.send(self._catalog.schema(self._catalog_sent))
            self._catalog_sent = len(self._catalog.entries)
        self._last_call_sent = self.last_call
        frame = Frame(self.runtime.schedule.now, self.last_call, b"".join(parts), events)
        parts.clear()
        connection.send(frame)

    def hold(self) -> None:
        self.holds += 1

    def release(self) -> None:
        self.holds -= 1
        if self.connection is not None:
            self.connection.resume_soon()

    def seen(self, entity_id: int) -> Actor | None:
        runtime = self.runtime
        if entity_id == runtime.world.id:
            return runtime.world
        entity = runtime.registry.entities.get(entity_id)
        return entity if entity and runtime.replicator.may_see(self.view, entity) else None

    def find(self, entity_id: int) -> Actor:
        entity = self.seen(entity_id)
        if entity is None:
            raise BadValue(f"no entity {entity_id} in view")
        return entity

    def _reply_and_close(self, connection: Connection, why: Refusal) -> None:
        if connection.is_open and (events := self._take_events()):
            connection.send(Frame(self.runtime.schedule.now, self.last_call, b"", events))
        connection.close(why)

    def _take_events(self) -> list[Event]:
        events, self._unsent = self._unsent, []
        self._unacknowledged += events
        self._events_sent += len(events)
        self.runtime.talking.pop(self, None)
        return events
