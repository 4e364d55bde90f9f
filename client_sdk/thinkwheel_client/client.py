"""The client: a replica, calls both ways, and callbacks. It does no I/O itself."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit, urlunsplit

from thinkwheel_protocol import FunctionHandler, RpcError

from .errors import ConnectionClosed
from .motion.clock import WorldClock
from .network.line import Line
from .replica.entities import E, Entities
from .replica.entity import Entity, name_of, require_step
from .replica.replica import Departure
from .session import Session, Status

if TYPE_CHECKING:
    from .ui import UiTree

R = TypeVar("R")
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
        self._session = session = Session(loop, line, call_timeout, ssl)
        self._replica, self._providers = session.replica, session.providers
        self._line = line
        self._ui: UiTree | None = None
        for provider in provide:
            self._providers.provide(provider)
        self._task = loop.create_task(line.run(session))

    @property
    def status(self) -> Status:
        """What the connection is doing."""
        return self._session.status

    @property
    def closed(self) -> ConnectionClosed | None:
        """Why the connection ended, once it has."""
        return self._session.closed

    @property
    def tick(self) -> int:
        """The tick of the last frame."""
        return self._session.tick

    @property
    def clock(self) -> WorldClock:
        """The world's time."""
        return self._session.clock

    @property
    def entities(self) -> Entities:
        """The entities in view."""
        return self._replica.entities

    @property
    def world(self) -> Entity:
        """The world's own fields and rpcs."""
        return self._replica.world

    @property
    def world_name(self) -> str:
        """The name of the world's instance, by which a friend can join it."""
        return self._session.current.world_name

    @property
    def tick_rate(self) -> float:
        """The world's ticks a second."""
        return self._session.current.tick_rate

    @property
    def is_spectator(self) -> bool:
        """Whether it only watches, and so has no `player`."""
        return self._line.hello.spectate

    @property
    def player_id(self) -> int:
        """The id of our own Player, or 0 for a spectator."""
        return self._session.current.player_id

    @property
    def player(self) -> Entity:
        """Our own Player. A spectator has no such attribute."""
        if self.is_spectator:
            raise AttributeError("a spectator has no player")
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
    def corrections(self) -> int:
        """How many frames have shown that a step of this client's was predicted wrongly."""
        predictions = self._session.predictions
        return predictions.corrections if predictions else 0

    @property
    def ui(self) -> UiTree:
        """What the server shows, with the looks of the entities in view."""
        if self._ui is None:  # a client that draws nothing does not even import the UI
            from .presenter import UiPresenter

            self._ui = UiPresenter(self._session).tree
        return self._ui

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
        return self._session.call(handler, timeout)

    def submit(
        self, handler: FunctionHandler[R], *, timeout: float | None = None
    ) -> asyncio.Future[R]:
        """`call` for code that cannot await: the Future has `done()` and `add_done_callback()`."""
        return self._session.submit(handler, timeout)

    def send(self, handler: FunctionHandler[Any]) -> None:
        """Send a call that wants no reply."""
        self._session.send(handler)

    def steer(self, entity: Entity, sample: Callable[[], Mapping[str, Any]]) -> Unsubscribe:
        """Step a predicted entity on every tick while it is ours, with what `sample` returns.

        Unlike `entity.predict`, it keeps to the pace that the server asks for.
        """
        require_step(entity)
        if not entity.alive:
            return lambda: None

        def stop() -> None:
            stop_steering()
            stop_listening()

        def stop_if_ours(gone: Entity, departure: Departure) -> None:
            if gone is entity:
                stop()

        stop_steering = self._session.start_predicting().steer(entity.id, sample)
        stop_listening = self._session.on_despawn.add(stop_if_ours)
        return stop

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
        seen = {entity for entity in present if entity in self._session.spawning}
        return self._session.on_spawn.add(
            _only(kind, lambda entity: entity in seen or callback(entity))
        )

    def on_change(
        self, callback: Callable[[E, dict[str, Any]], object], kind: type[E] | str | None = None
    ) -> Unsubscribe:
        """Call back with an entity, or the world, and the old values of the fields that changed."""
        return self._session.on_change.add(callback if kind is None else _only(kind, callback))

    def on_despawn(
        self, callback: Callable[[E, Departure], object], kind: type[E] | str = "Entity"
    ) -> Unsubscribe:
        """Call back with an entity, and whether it "died" or only "left" the view."""
        return self._session.on_despawn.add(_only(kind, callback))

    def on_reply(
        self, callback: Callable[[FunctionHandler[Any], float, RpcError | None], object]
    ) -> Unsubscribe:
        """Call back as each later call ends, with the seconds that it took and any error."""
        return self._session.on_reply.add(callback)

    def on_frame(self, callback: Callable[[], object]) -> Unsubscribe:
        """Call back after each frame, and after its other callbacks."""
        return self._session.on_frame.add(callback)

    def on_sound(
        self, callback: Callable[[str, float, tuple[float, float] | None, float | None], object]
    ) -> Unsubscribe:
        """Call back with the name, volume, place and reach of each sound that the server plays."""
        return self._session.on_sound.add(callback)

    def on_download(self, callback: Callable[[str, bytes], object]) -> Unsubscribe:
        """Call back with the plain name and the bytes of each file that the server offers.

        The last 16 that came while there was no callback are given to it at once.
        """
        return self._session.downloads.listen(callback)

    def on_emit(self, callback: Callable[[Any, str], object]) -> Unsubscribe:
        """Call back with an entity and a name that it emitted, as it is drawn at that moment."""
        return self._session.emissions.listeners.add(callback)

    def on_status(self, callback: Callable[[Status], object]) -> Unsubscribe:
        """Call back with each new status."""
        return self._session.on_status.add(callback)

    def on_stall(self, callback: Callable[[bool], object]) -> Unsubscribe:
        """Call back with True when the connection stops delivering, and False when that ends."""
        return self._session.stalls.listen(callback)

    def on_session_lost(self, callback: Callable[[bool], object]) -> Unsubscribe:
        """Call back after a reconnection that could not resume, with whether the player is new."""
        return self._session.on_session_lost.add(callback)

    def on_refusal(self, callback: Callable[[RpcError], object]) -> Unsubscribe:
        """Call back when a handler that the UI fired fails, as by `raise RpcError("No gold")`."""
        return self._session.on_refusal.add(callback)

    async def close(self) -> None:
        """Leave the world."""
        if self.closed is None and not self._task.cancelling():
            self._task.cancel()
        await self.wait_closed()

    async def wait_closed(self) -> ConnectionClosed:
        """Wait until the connection has ended for good, and return why."""
        await asyncio.wait([self._task])
        return self.closed or ConnectionClosed("left", "")


def session_of(client: Client) -> Session:
    """For Thinkwheel's own frontends and tools."""
    return client._session


def _only(kind: str | type, callback: Callable[..., object]) -> Callable[..., object]:
    name = name_of(kind)
    return lambda entity, *rest: entity.is_a(name) and callback(entity, *rest)
