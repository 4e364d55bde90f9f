"""A client's state, and what each message from the server does to it. `Client` is its front."""

import asyncio
from collections import deque
from collections.abc import Container, Coroutine, Mapping
from functools import partial
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from thinkwheel_protocol import ErrorCode, FunctionHandler, RpcError
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.wire.messages import (
    ACK_EVERY,
    GRANT,
    LATEST_MARK,
    STALE_SOUND_SECONDS,
    Ack,
    Amend,
    Answer,
    Call,
    Event,
    Failure,
    FilePart,
    Hide,
    Joined,
    Ping,
    Play,
    Reply,
    Request,
    Resume,
    Schema,
    ServerMessage,
    Show,
    Step,
    TimedFrame,
    Watching,
    Welcome,
    Withdraw,
)

from .errors import ConnectionClosed
from .listeners import Listeners
from .motion.clock import ClockSync, WorldClock, follow_frame
from .motion.emissions import Emissions
from .motion.tracks import Tracks
from .network.downloads import Downloads
from .network.line import Line
from .network.outbox import Outbox, Outgoing
from .network.providers import Providers
from .network.stalls import Stalls
from .replica.entity import Entity, schema_of, stored_values
from .replica.replica import Changes, Replica
from .screens import Screens

if TYPE_CHECKING:
    from .prediction.predictions import Predictions

R = TypeVar("R")
Status = Literal["connecting", "connected", "reconnecting", "closed"]
"""What a client's connection is doing."""

ANSWERS_REMEMBERED = 32


class Presenter(Protocol):
    """The UI half, where there is one."""

    def follow(self, changes: Changes, *, is_snapshot: bool) -> None: ...


class Session:
    """It outlasts a connection. It is the line's Listener, and host to replica and predictions."""

    current: Welcome
    """Of the connection that the replica came from."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        line: Line,
        call_timeout: float,
        ssl: SSLContext | None,
    ) -> None:
        self.status: Status = "connecting"
        self.closed: ConnectionClosed | None = None
        self.joined: asyncio.Future[None] = loop.create_future()
        self.tick, self.beat, self.ssl = 0, 0, ssl
        self.sync = ClockSync(loop.time)
        self.clock = WorldClock(self.sync)
        self.emissions = Emissions(loop, self.clock)
        self.replica = Replica(self)
        self.screens, self.downloads = Screens(), Downloads()
        self.watches: list[tuple[int, float, bool]] | None = None
        """As the last Watching had them. With None, there is no fog."""
        self.providers = Providers(loop, self.replica, self._answer, self.sync.now)
        self.presenter: Presenter | None = None
        self.predictions: Predictions | None = None
        self.on_spawn, self.on_change, self.on_despawn = Listeners(), Listeners(), Listeners()
        self.on_frame, self.on_status, self.on_refusal = Listeners(), Listeners(), Listeners()
        self.on_reply, self.on_session_lost, self.on_sound = Listeners(), Listeners(), Listeners()
        self.spawning: Container[Entity] = ()  # in this frame, and perhaps not yet announced
        self._loop, self._line, self._call_timeout = loop, line, call_timeout
        self._outbox = Outbox(loop)
        self.stalls = Stalls(loop, line, self._outbox)
        self._tracks: Tracks | None = None
        self._welcome: Welcome | None = None
        self._snapshot: list[bytes] | None = None  # its rows so far, while it streams in
        self._is_moving = False
        self._events_heard = self._events_acknowledged = 0
        # Sent again on a resume, in case they were lost. The server ignores those that it has.
        self._answers: deque[Answer] = deque(maxlen=ANSWERS_REMEMBERED)

    @property
    def tracks(self) -> Tracks:
        """Made on first use, so that a client that draws nothing records nothing."""
        if self._tracks is None:
            self._tracks = Tracks(self.clock)
        return self._tracks

    def interpolate(self, entity: Entity, name: str) -> Any:
        tracks = self.tracks
        return (self.predictions or tracks).read(entity, name, tracks.shown_tick())

    def interpolate_members(self, swarm: Entity, name: str) -> Any:
        return self.tracks.read_members(swarm, name)

    # Predicted steps

    def start_predicting(self) -> "Predictions":
        if self.predictions is None:
            from .prediction.predictions import Predictions

            self.predictions = Predictions(self, self._loop)
        return self.predictions

    def predict(self, entity: Entity, parameters: Mapping[str, Any]) -> bool:
        return self.start_predicting().predict(entity, parameters)

    @property
    def is_online(self) -> bool:
        return self.status == "connected"

    def owns(self, entity: Entity) -> bool:
        return entity.alive and stored_values(entity).get("owner") == self.current.player_id

    def send_step(self, step: Step) -> None:
        self._line.send(step)

    def play_emit(self, entity: Entity, name: str) -> None:
        self.emissions.play(entity, name)

    # Calls to the server

    def call(self, handler: FunctionHandler[R], timeout: float | None) -> Coroutine[Any, Any, R]:
        future = self.submit(handler, timeout)

        async def result() -> R:
            return await future

        return result()

    def submit(self, handler: FunctionHandler[R], timeout: float | None) -> asyncio.Future[R]:
        future: asyncio.Future[R] = self._loop.create_future()
        self._post(handler, future, self._call_timeout if timeout is None else timeout)
        if self.on_reply:
            future.add_done_callback(partial(self._report_reply, handler, self._loop.time()))
        return future

    def send(self, handler: FunctionHandler[Any]) -> None:
        self._post(handler, None, 0)

    def _post(
        self, handler: FunctionHandler[Any], future: asyncio.Future[Any] | None, timeout: float
    ) -> None:
        if self.closed is not None:
            raise RpcError(f"the connection has ended ({self.closed})", ErrorCode.DISCONNECTED)
        if not isinstance(handler, FunctionHandler) or placeholders_of(handler):
            raise TypeError(f"expected a FunctionHandler with no placeholders, not {handler!r}")
        name, wants_reply = handler.function, future is not None
        call = Call(0, handler.target_class, name, handler.parameters, handler.target, wants_reply)
        outgoing = Outgoing(call, False, future)
        if handler.target_class == GRANT:
            outgoing.is_latest = name.startswith(LATEST_MARK)
        elif target := self.replica.find(handler.target or self.replica.world_id):
            outgoing.is_latest = name in schema_of(target).latest
            if signature := schema_of(target).rpcs.get(name):
                outgoing.convert = lambda result: signature.result.load(result, self.replica)
        self._outbox.post(outgoing, timeout)

    def _report_reply(
        self, handler: FunctionHandler[Any], sent_at: float, outcome: asyncio.Future[Any]
    ) -> None:
        if not outcome.cancelled():
            self.on_reply(handler, self._loop.time() - sent_at, outcome.exception())

    # Messages from the server

    def resume_point(self) -> Resume | None:
        if self._welcome is None:
            return None
        return Resume(self._welcome.world_uid, self._welcome.session, self._events_heard)

    def receive(self, message: ServerMessage) -> None:
        match message:
            case TimedFrame():
                self._receive_frame(message)
            case Welcome():
                self._receive_welcome(message)
            case Schema():
                self.replica.declare(message.classes)
                self.providers.declare(message.interfaces)
            case Ping():
                self.sync.observe(message.world_time, is_exact=False)
                self._acknowledge()

    def _answer(self, answer: Answer) -> None:
        self._answers.append(answer)
        if self.status == "connected":
            self._line.send(answer)

    def dropped(self) -> None:
        self._outbox.go_offline()
        self._set_status("reconnecting")

    def moved(self) -> None:
        """The player has been sent to another world, where nothing from this one means anything."""
        self._outbox.go_offline()
        self._outbox.close("the player moved to another world")
        self._forget_session()
        self._welcome, self._is_moving = None, True
        self._set_status("reconnecting")

    def ended(self, why: ConnectionClosed) -> None:
        self.closed = why
        self._outbox.close(str(why))
        self.downloads.abandon()
        self.providers.forget_requests()
        if self.predictions is not None:
            self.predictions.close()
        if not self.joined.done():
            self.joined.set_exception(why)
        self._set_status("closed")

    def _receive_welcome(self, welcome: Welcome) -> None:
        if self._welcome is not None and welcome.session != self._welcome.session:
            self._outbox.lose_session()
            self._forget_session()
        self._welcome, self._snapshot = welcome, []
        self._outbox.confirm(welcome.last_call)
        self.replica.restart(welcome.world_id, welcome.world_uid)
        self.receive(welcome.schema)

    def _forget_session(self) -> None:
        self.providers.forget_requests()
        self.screens.lose_session()
        self.downloads.abandon()
        self.watches = None
        if self.predictions is not None:
            self.predictions.is_on = True
        self._answers.clear()
        self._events_heard = self._events_acknowledged = 0

    def _receive_frame(self, frame: TimedFrame) -> None:
        rows, is_snapshot = frame.rows, self._snapshot is not None
        if self._snapshot is not None:
            self._snapshot.append(rows)
            if not frame.events:  # the first is Joined
                return
            rows, self._snapshot = b"".join(self._snapshot), None
        changes = self.replica.apply(rows, is_snapshot=is_snapshot)
        self.tick, self.spawning = frame.tick, changes.spawned
        self._outbox.confirm(frame.last_call)
        before = None  # the Welcome of the last connection to this world
        if is_snapshot:
            assert self._welcome is not None
            before = self.current if self.joined.done() and not self._is_moving else None
            self.current = self._welcome
            self.sync.restart(self.current.tick_rate)
            if self._is_moving:  # calls made on the way were meant for the old world's ids
                self._is_moving = False
                self._outbox.close("the player moved to another world")
                self.screens.drop_unconfirmed()
        self._present(frame, changes, is_snapshot)
        if is_snapshot:
            self._join(before)
        self._announce(changes)
        for event in frame.events:
            self._events_heard += not isinstance(event, Joined)
            self._handle(event)
        if self._events_heard - self._events_acknowledged >= ACK_EVERY:
            self._acknowledge()
        self.on_frame()

    def _present(self, frame: TimedFrame, changes: Changes, is_snapshot: bool) -> None:
        """Bring what is drawn up to date, before any callback can look at it."""
        self.beat = frame.tick if frame.timing is None else frame.timing.beat
        time = self.beat / self.current.tick_rate
        self.sync.observe(time, is_exact=bool(frame.rows))
        follow_frame(self.clock, frame.tick, frame.timing, is_snapshot=is_snapshot)
        if self._tracks is not None:
            self._tracks.record(frame.tick, changes, is_snapshot=is_snapshot)
        if self.predictions is not None:
            self.predictions.follow(frame, changes, is_snapshot=is_snapshot)
        for event in frame.events:
            if isinstance(event, Watching):
                self.watches = event.watches
        self.emissions.record(time, changes, self.current.player_id, is_snapshot=is_snapshot)
        if self.presenter is not None:
            self.presenter.follow(changes, is_snapshot=is_snapshot)
        for event in frame.events:
            if isinstance(event, (Show, Amend, Hide)):
                self.screens.handle(event)
        if is_snapshot:
            self.screens.drop_unconfirmed()

    def _join(self, before: Welcome | None) -> None:
        self._line.joined(self.current)
        for answer in self._answers:
            self._line.send(answer)
        self._outbox.go_online(self._line.send)
        if not self.joined.done():
            self.joined.set_result(None)
        self._set_status("connected")
        if before is not None and before.session != self.current.session:
            self.on_session_lost(before.player_id != self.current.player_id)

    def _announce(self, changes: Changes) -> None:
        for entity, departure in changes.despawned.items():
            self.on_despawn(entity, departure)
        if self.on_spawn:
            for entity in changes.spawned:
                self.on_spawn(entity)
        self.spawning = ()
        if self.on_change:
            for entity, before in changes.changed.items():
                self.on_change(entity, before)

    def _handle(self, event: Event) -> None:
        match event:
            case Reply() | Failure():
                self._outbox.resolve(event)
            case Request():
                self.providers.handle(event)
            case FilePart():
                self.downloads.receive(event)
            case Withdraw():
                self.providers.forget_request(event.serial)
            case Play() if self.beat - event.beat <= STALE_SOUND_SECONDS * self.current.tick_rate:
                self.on_sound(event.sound, event.volume, event.at, event.reach)

    def _acknowledge(self) -> None:
        self._events_acknowledged = self._events_heard
        self._line.send(Ack(self._events_heard))

    def _set_status(self, status: Status) -> None:
        self.status = status
        if status == "connected":
            self.stalls.start(self.current.tick_rate)
        else:
            self.stalls.stop()
        self.on_status(status)
