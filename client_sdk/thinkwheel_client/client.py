"""The client: a replica, calls both ways, and callbacks. It does no I/O itself."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Container, Coroutine, Iterable
from functools import partial
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import quote, urlsplit, urlunsplit

from thinkwheel_protocol import ErrorCode, FunctionHandler, RpcError
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.wire.messages import GRANT, STEERING_MARK, Call

from .conversation import Conversation
from .errors import ConnectionClosed
from .listeners import Listeners
from .motion.clock import WorldClock
from .motion.tracks import Tracks
from .network.line import Line
from .network.outbox import Outbox, Outgoing
from .network.providers import Providers
from .replica.entities import E, Entities
from .replica.entity import Entity, name_of
from .replica.replica import Changes, Departure, Replica
from .screens import Screens

if TYPE_CHECKING:
    from .stage import Stage
    from .ui import UiTree

R = TypeVar("R")
Status = Literal["connecting", "connected", "reconnecting", "closed"]
"""What a client's connection is doing."""
Unsubscribe = Callable[[], None]


class Client:
    """One player's replica of a world, with calls both ways and callbacks. Made by `connect`."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        line: Line,
        provide: Iterable[object] = (),
        call_timeout: float = 10,
        ssl: SSLContext | None = None,
    ) -> None:
        self._status: Status = "connecting"
        self._closed: ConnectionClosed | None = None
        self._tick = 0
        self._call_timeout = call_timeout
        self._clock = WorldClock(loop.time)
        self._loop, self._line, self._ssl = loop, line, ssl
        self._replica = Replica(self)
        self._screens = Screens()
        # Made on first use, so that a client that draws nothing pays for neither.
        self._stage: Stage | None = None
        self._motion: Tracks | None = None
        self._outbox = Outbox(loop)
        self._conversation = Conversation(self)
        self._providers = Providers(loop, self._replica, self._conversation.answer)
        for provider in provide:
            self._providers.provide(provider)
        self._on_spawn, self._on_change, self._on_despawn = Listeners(), Listeners(), Listeners()
        self._on_frame, self._on_status, self._on_refusal = Listeners(), Listeners(), Listeners()
        self._on_reply = Listeners()
        self._spawning: Container[Entity] = ()
        self._joined: asyncio.Future[None] = loop.create_future()
        self._task = loop.create_task(line.run(self._conversation))

    @property
    def status(self) -> Status:
        """What the connection is doing."""
        return self._status

    @property
    def closed(self) -> ConnectionClosed | None:
        """Why the connection ended, once it has."""
        return self._closed

    @property
    def tick(self) -> int:
        """The tick of the last frame."""
        return self._tick

    @property
    def clock(self) -> WorldClock:
        """The world's time."""
        return self._clock

    @property
    def entities(self) -> Entities:
        """The entities in view."""
        return self._replica.entities

    @property
    def world(self) -> Entity:
        """The world's own fields and rpcs."""
        world = self._replica.find(self._replica.world_id)
        assert world is not None
        return world

    @property
    def world_name(self) -> str:
        """The name of the world's instance, by which a friend can join it."""
        return self._conversation.current.world_name

    @property
    def tick_rate(self) -> float:
        """The world's ticks a second."""
        return self._conversation.current.tick_rate

    @property
    def player_id(self) -> int:
        """The id of our own Player."""
        return self._conversation.current.player_id

    @property
    def player(self) -> Entity:
        """Our own Player."""
        return self.entities[self.player_id]

    @property
    def bytes_sent(self) -> int:
        """The bytes of the messages sent, over all connections, without websocket framing."""
        return self._line.bytes_sent

    @property
    def bytes_received(self) -> int:
        """The bytes of the messages received, counted in the same way."""
        return self._line.bytes_received

    @property
    def ui(self) -> UiTree:
        """What the server shows, with the looks of the entities in view."""
        if self._stage is None:
            from .stage import Stage

            self._stage = Stage(self)
            self._screens.attach(self._stage.tree)
        return self._stage.tree

    def asset_url(self, name: str) -> str:
        """Where the server offers a file of the world's `assets` folder."""
        parts = urlsplit(self._line.joined_url)
        path = f"{parts.path.rstrip('/')}/assets/{quote(self.world.class_name)}/{quote(name)}"
        return urlunsplit((parts.scheme.replace("ws", "http"), parts.netloc, path, "", ""))

    def call(
        self, handler: FunctionHandler[R], *, timeout: float | None = None
    ) -> Coroutine[Any, Any, R]:
        """Send a call now, and await its result. Raises RpcError.

        With no target, it is for the world. When it returns, the replica shows what the call did.
        """
        future = self.submit(handler, timeout=timeout)

        async def result() -> R:
            return await future

        return result()

    def submit(
        self, handler: FunctionHandler[R], *, timeout: float | None = None
    ) -> asyncio.Future[R]:
        """`call` for code that cannot await: the Future has `done()` and `add_done_callback()`."""
        future: asyncio.Future[R] = self._loop.create_future()
        self._post(handler, future, self._call_timeout if timeout is None else timeout)
        if self._on_reply:
            future.add_done_callback(partial(self._report_reply, handler, self._loop.time()))
        return future

    def send(self, handler: FunctionHandler[Any]) -> None:
        """Send a call that wants no reply."""
        self._post(handler, None, 0)

    def provide(self, provider: object) -> Unsubscribe:
        """Let the server call this object's methods, as far as a ClientInterface declares them."""
        return self._providers.provide(provider)

    def on_spawn(
        self, callback: Callable[[E], object], kind: type[E] | str = "Entity"
    ) -> Unsubscribe:
        """Call back with each entity that is in view now, and each that comes into view."""
        present = self.entities.of(kind)
        for entity in present:
            callback(entity)  # type: ignore[arg-type]
        # If this runs inside a frame's callbacks, that frame may have yet to announce these.
        seen = {entity for entity in present if entity in self._spawning}
        return self._on_spawn.add(_only(kind, lambda entity: entity in seen or callback(entity)))

    def on_change(
        self, callback: Callable[[E, dict[str, Any]], object], kind: type[E] | str | None = None
    ) -> Unsubscribe:
        """Call back with an entity, or the world, and the old values of the fields that changed."""
        return self._on_change.add(callback if kind is None else _only(kind, callback))

    def on_despawn(
        self, callback: Callable[[E, Departure], object], kind: type[E] | str = "Entity"
    ) -> Unsubscribe:
        """Call back with an entity, and whether it "died" or only "left" the view."""
        return self._on_despawn.add(_only(kind, callback))

    def on_reply(
        self, callback: Callable[[FunctionHandler[Any], float, RpcError | None], object]
    ) -> Unsubscribe:
        """Call back as each later call ends, with the seconds that it took and any error."""
        return self._on_reply.add(callback)

    def on_frame(self, callback: Callable[[], object]) -> Unsubscribe:
        """Call back after each frame, and after its other callbacks."""
        return self._on_frame.add(callback)

    def on_status(self, callback: Callable[[Status], object]) -> Unsubscribe:
        """Call back with each new status."""
        return self._on_status.add(callback)

    def on_refusal(self, callback: Callable[[RpcError], object]) -> Unsubscribe:
        """Call back when a handler that the UI fired fails, as by `raise RpcError("No gold")`."""
        return self._on_refusal.add(callback)

    async def close(self) -> None:
        """Leave the world."""
        if self.closed is None and not self._task.cancelling():
            self._task.cancel()
        await self.wait_closed()

    async def wait_closed(self) -> ConnectionClosed:
        """Wait until the connection has ended for good, and return why."""
        await asyncio.wait([self._task])
        return self.closed or ConnectionClosed("left", "")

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
            outgoing.is_steering = name.startswith(STEERING_MARK)
        elif target := self._replica.find(handler.target or self._replica.world_id):
            outgoing.is_steering = name in target._schema.latest
            if signature := target._schema.rpcs.get(name):
                outgoing.convert = lambda result: signature.result.load(result, self._replica)
        self._outbox.post(outgoing, timeout)

    def _report_reply(
        self, handler: FunctionHandler[Any], sent_at: float, outcome: asyncio.Future[Any]
    ) -> None:
        if not outcome.cancelled():
            self._on_reply(handler, self._loop.time() - sent_at, outcome.exception())

    def _post_for_ui(self, handler: FunctionHandler[Any]) -> None:
        """Asks for a reply only if someone would hear of a refusal."""

        def report(outcome: asyncio.Future[Any]) -> None:
            error = outcome.exception()
            if isinstance(error, RpcError) and error.code != ErrorCode.SUPERSEDED:
                self._on_refusal(error)

        try:
            if self._on_refusal:
                self.submit(handler).add_done_callback(report)
            else:
                self.send(handler)
        except RpcError as error:
            self._on_refusal(error)

    def _tracks(self) -> Tracks:
        if self._motion is None:
            self._motion = Tracks(self.clock)
        return self._motion

    def _set_status(self, status: Status) -> None:
        self._status = status
        self._on_status(status)

    def _announce(self, changes: Changes) -> None:
        for entity, departure in changes.despawned.items():
            self._on_despawn(entity, departure)
        if self._on_spawn:
            for entity in changes.spawned:
                self._on_spawn(entity)
        self._spawning = ()
        if self._on_change:
            for entity, before in changes.changed.items():
                self._on_change(entity, before)


def _only(kind: str | type, callback: Callable[..., object]) -> Callable[..., object]:
    name = name_of(kind)
    return lambda entity, *rest: entity.is_a(name) and callback(entity, *rest)
