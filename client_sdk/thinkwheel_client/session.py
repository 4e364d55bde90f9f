"""What a client does with each message from the server, on its first connection or a later one."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from thinkwheel_protocol.wire.messages import (
    ACK_EVERY,
    Ack,
    Amend,
    Answer,
    Event,
    Failure,
    Frame,
    Hide,
    Joined,
    Ping,
    Reply,
    Request,
    Resume,
    Schema,
    ServerMessage,
    Show,
    Welcome,
)

from .errors import ConnectionClosed

if TYPE_CHECKING:
    from .client import Client
    from .replica.replica import Changes

ANSWERS_REMEMBERED = 32


class Conversation:
    current: Welcome
    """Of the connection that the replica came from."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._welcome: Welcome | None = None
        self._snapshot: list[bytes] | None = None  # its rows so far, while it streams in
        self._is_moving = False
        self._events_heard = self._events_acknowledged = 0
        # Sent again on a resume, in case they were lost. The server ignores those that it has.
        self._answers: deque[Answer] = deque(maxlen=ANSWERS_REMEMBERED)

    def resume_point(self) -> Resume | None:
        if self._welcome is None:
            return None
        return Resume(self._welcome.world_uid, self._welcome.session, self._events_heard)

    def receive(self, message: ServerMessage) -> None:
        match message:
            case Frame():
                self._receive_frame(message)
            case Welcome():
                self._receive_welcome(message)
            case Schema():
                self._client._replica.declare(message.classes)
                self._client._providers.declare(message.interfaces)
            case Ping():
                self._client._clock._observe(message.world_time, is_exact=False)
                self._acknowledge()

    def answer(self, answer: Answer) -> None:
        self._answers.append(answer)
        if self._client.status == "connected":
            self._client._line.send(answer)

    def dropped(self) -> None:
        self._client._outbox.go_offline()
        self._client._set_status("reconnecting")

    def moved(self) -> None:
        """The player has been sent to another world, where nothing from this one means anything."""
        self._client._outbox.go_offline()
        self._client._outbox.close("the player moved to another world")
        self._forget_session()
        self._welcome, self._is_moving = None, True
        self._client._set_status("reconnecting")

    def ended(self, why: ConnectionClosed) -> None:
        client = self._client
        client._closed = why
        client._outbox.close(str(why))
        client._providers.forget_requests()
        if not client._joined.done():
            client._joined.set_exception(why)
        client._set_status("closed")

    def _receive_welcome(self, welcome: Welcome) -> None:
        client = self._client
        if self._welcome is not None and welcome.session != self._welcome.session:
            client._outbox.lose_session()
            self._forget_session()
        self._welcome, self._snapshot = welcome, []
        client._outbox.confirm(welcome.last_call)
        client._replica.restart(welcome.world_id, welcome.world_uid)
        self.receive(welcome.schema)

    def _forget_session(self) -> None:
        self._client._providers.forget_requests()
        self._client._screens.lose_session()
        self._answers.clear()
        self._events_heard = self._events_acknowledged = 0

    def _receive_frame(self, frame: Frame) -> None:
        client, rows, is_snapshot = self._client, frame.rows, self._snapshot is not None
        if self._snapshot is not None:
            self._snapshot.append(rows)
            if not frame.events:  # the first is Joined
                return
            rows, self._snapshot = b"".join(self._snapshot), None
        changes = client._replica.apply(rows, is_snapshot=is_snapshot)
        client._tick, client._spawning = frame.tick, changes.spawned
        client._outbox.confirm(frame.last_call)
        if is_snapshot:
            assert self._welcome is not None
            self.current = self._welcome
            client._clock._restart(client.tick_rate)
            if self._is_moving:  # calls made on the way were meant for the old world's ids
                self._is_moving = False
                client._outbox.close("the player moved to another world")
                client._screens.drop_unconfirmed()
        self._present(frame, changes, is_snapshot)
        if is_snapshot:
            self._join()
        client._announce(changes)
        for event in frame.events:
            self._events_heard += not isinstance(event, Joined)
            self._handle(event)
        if self._events_heard - self._events_acknowledged >= ACK_EVERY:
            self._acknowledge()
        client._on_frame()

    def _present(self, frame: Frame, changes: Changes, is_snapshot: bool) -> None:
        """Bring what is drawn up to date, before any callback can look at it."""
        client = self._client
        client._clock._observe(frame.tick / self.current.tick_rate, is_exact=bool(frame.rows))
        if client._motion is not None:
            client._motion.record(frame.tick, changes, is_snapshot=is_snapshot)
        if client._stage is not None:
            client._stage.follow(changes, is_snapshot=is_snapshot)
        for event in frame.events:
            if isinstance(event, (Show, Amend, Hide)):
                client._screens.handle(event)
        if is_snapshot:
            client._screens.drop_unconfirmed()

    def _join(self) -> None:
        client = self._client
        client._line.joined(self.current)
        for answer in self._answers:
            client._line.send(answer)
        client._outbox.go_online(client._line.send)
        if not client._joined.done():
            client._joined.set_result(None)
        client._set_status("connected")

    def _handle(self, event: Event) -> None:
        match event:
            case Reply() | Failure():
                self._client._outbox.resolve(event)
            case Request():
                self._client._providers.handle(event)

    def _acknowledge(self) -> None:
        self._events_acknowledged = self._events_heard
        self._client._line.send(Ack(self._events_heard))
