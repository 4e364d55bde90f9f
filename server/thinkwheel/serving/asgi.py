"""The server and its page as an ASGI application: another transport for the same Host."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, MutableMapping
from contextlib import asynccontextmanager, suppress
from os import PathLike
from typing import Any, TypeVar
from urllib.parse import quote

from websockets.datastructures import Headers
from websockets.frames import CloseCode as SocketCode
from websockets.http11 import Request

from thinkwheel_protocol import CloseCode

from ..fleet.host import Host
from ..hosting.connection import Connection
from ..hosting.world_classes import check_worlds
from ..model.world import World
from ..sessions.limits import Limits
from ..storage.directory import FIRST_NAME
from ..storage.opening import LEASE_SECONDS
from ..transport.settings import Settings
from ..transport.site import Site
from ..transport.websocket import CLOSE_SECONDS
from .routes import routes_for
from .server import make_room_for, start_host

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
W = TypeVar("W", bound=World[Any])


class AsgiApp:
    """Made by `asgi`. A mounted app hears of no lifespan, so it starts on its first request.

    Give `lifespan` to the outer app, and it also saves and tells its clients at shutdown.
    """

    def __init__(self, worlds: Iterable[type[World[Any]]], settings: Settings) -> None:
        self._classes, self._settings = tuple(check_worlds(worlds).values()), settings
        self._site = Site(settings.origins)
        self._host: Host | None = None
        self._capacity = 0
        self._starting = asyncio.Lock()

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._follow_lifespan(receive, send)
            return
        host = await self._started()
        response = self._site.respond(_request(scope))
        if scope["type"] == "websocket":
            await receive()
            if response is not None or len(host.connections) >= self._capacity:
                await send({"type": "websocket.close"})  # before accepting, this is a 403
                return
            await send({"type": "websocket.accept"})
            await AsgiLink(host, send).serve(receive)
        elif response is not None:
            headers = [
                (name.lower().encode(), value.encode())
                for name, value in response.headers.raw_items()
                if name != "Connection"
            ]
            status = response.status_code
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": bytes(response.body)})

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """As in `FastAPI(lifespan=game.lifespan)`, or `async with` in a lifespan of your own."""
        host = await self._started()
        try:
            yield
        finally:
            await host.shut_down()
            self._host, self._starting = None, asyncio.Lock()

    async def open(self, world: type[W], name: str = FIRST_NAME, options: object = None) -> W:
        """As `Server.open`."""
        return await (await self._started()).open(world, name, options)

    async def _started(self) -> Host:
        async with self._starting:
            if self._host is None:
                self._capacity = make_room_for(self._settings.limits.connections)
                self._host = await start_host(self._classes, self._settings, "")
                self._site.routes[:] = routes_for(self._host, metrics=self._settings.metrics)
            return self._host

    async def _follow_lifespan(self, receive: Receive, send: Send) -> None:
        phase = "startup"
        try:
            await receive()
            async with self.lifespan():
                await send({"type": "lifespan.startup.complete"})
                await receive()
                phase = "shutdown"
            await send({"type": "lifespan.shutdown.complete"})
        except Exception as error:
            await send({"type": f"lifespan.{phase}.failed", "message": str(error)})


class AsgiLink:
    """ASGI's `send` may wait and the core's may not, so messages queue here, up to the limit."""

    def __init__(self, host: Host, send: Send) -> None:
        self._host, self._send = host, send
        self._queue: deque[bytes | None] = deque()  # None: close
        self._queued_bytes = self._longest = 0
        self._has_queued, self._may_read = asyncio.Event(), asyncio.Event()
        self._may_read.set()
        self._patience = asyncio.timeout(None)
        self._is_open = True

    async def serve(self, receive: Receive) -> None:
        with suppress(TimeoutError):
            async with self._patience:
                connection = self._host.connect(self)
                writer = asyncio.create_task(self._write())
                try:
                    await self._read(connection, receive)
                finally:
                    self._is_open = False
                    writer.cancel()
                    connection.lost()

    def send(self, message: bytes) -> None:
        if self._is_open:
            self._queued_bytes += len(message)
            self._longest = max(self._longest, len(message))  # one may be of any size
            self._enqueue(message)
            if self._queued_bytes > self._host.limits.queued_bytes + self._longest:
                self._queue.clear()
                self._give_up_after(0)

    def close(self) -> None:
        if self._is_open:
            self._enqueue(None)
            self._give_up_after(CLOSE_SECONDS)

    def set_reading(self, reading: bool) -> None:
        (self._may_read.set if reading else self._may_read.clear)()

    async def _read(self, connection: Connection, receive: Receive) -> None:
        limit = self._host.limits.message_bytes
        while (event := await receive())["type"] == "websocket.receive":
            if (message := event.get("bytes")) is None:
                connection.reject(CloseCode.MALFORMED, "messages must be binary")
            elif len(message) > limit:
                connection.reject(CloseCode.OVER_LIMIT, f"a message may have {limit} bytes")
            else:
                connection.receive([message])
            await self._may_read.wait()
            await asyncio.sleep(0)  # `receive` does not yield while it has messages
        self._is_open = False
        connection.lost(on_purpose=event.get("code") == SocketCode.NORMAL_CLOSURE)

    async def _write(self) -> None:
        with suppress(OSError, RuntimeError):  # how servers say that the socket has closed
            while await self._has_queued.wait():
                self._has_queued.clear()
                while self._queue:
                    if (message := self._queue.popleft()) is None:
                        await self._send({"type": "websocket.close"})
                        return
                    await self._send({"type": "websocket.send", "bytes": message})
                    self._queued_bytes -= len(message)

    def _enqueue(self, message: bytes | None) -> None:
        self._queue.append(message)
        self._has_queued.set()

    def _give_up_after(self, seconds: float) -> None:
        self._is_open = False
        if not self._patience.expired():
            self._patience.reschedule(asyncio.get_running_loop().time() + seconds)


def _request(scope: Event) -> Request:
    """As our own transport would have read it, had the app been at the root."""
    path = quote(scope["path"].removeprefix(scope.get("root_path", "")) or "/")
    headers = Headers()
    for name, value in scope["headers"]:
        if name in (b"host", b"origin", b"if-none-match"):
            headers[name.decode()] = value.decode("latin-1")
    if scope["type"] == "websocket":
        headers["Upgrade"] = "websocket"
    query = (scope.get("query_string") or b"").decode("latin-1")
    return Request(f"{path}?{query}", headers, method=scope.get("method", "GET"))


def asgi(
    *worlds: type[World[Any]],
    limits: Limits | None = None,
    origins: Iterable[str] = (),
    seed: int | None = None,
    store: str | PathLike[str] | None = None,
    lease_seconds: float = LEASE_SECONDS,
    public_url: str | None = None,
    metrics: bool = False,
    record: str | PathLike[str] | None = None,
    record_rate: float | None = None,
) -> AsgiApp:
    """An ASGI app to mount under any prefix: `app.mount("/game", asgi(Arena))`. See `serve`."""
    settings = Settings(
        limits=limits or Limits(),
        origins=origins,
        seed=seed,
        store=store,
        lease_seconds=lease_seconds,
        public_url=public_url,
        metrics=metrics,
        record=record,
        record_rate=record_rate,
    )
    return AsgiApp(worlds, settings)
