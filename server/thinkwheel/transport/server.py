"""Listening on a port, for as long as a program wants."""

from __future__ import annotations

import asyncio
from collections.abc import Generator, Iterable
from ssl import SSLContext
from typing import Any, Self, TypeVar

from ..hosting.host import DEFAULT_NAME, Host
from ..hosting.limits import Limits
from ..model.world import World
from ..scheduling.clock import Clock
from .collector import Freezer
from .routes import routes_for
from .site import Site
from .websocket import CLOSE_SECONDS, WebSocket

W = TypeVar("W", bound=World[Any])

BACKLOG = 1024


class Sockets:
    """Every accepted socket, whether or not it has become a websocket."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._open: set[WebSocket] = set()
        self._to_write: list[WebSocket] = []
        self._none_open = asyncio.Event()

    def admit(self, socket: WebSocket) -> bool:
        self._open.add(socket)
        self._none_open.clear()
        return len(self._open) <= self._limit

    def write_soon(self, socket: WebSocket) -> None:
        """A run of system calls, after a run of Python, is cheaper than the two taking turns."""
        if not self._to_write:
            asyncio.get_running_loop().call_soon(self._write)
        self._to_write.append(socket)

    def _write(self) -> None:
        sockets, self._to_write = self._to_write, []
        for socket in sockets:
            socket.write()

    def remove(self, socket: WebSocket) -> None:
        self._open.discard(socket)
        if not self._open:
            self._none_open.set()

    async def close(self) -> None:
        """Give each a moment to finish closing, then cut it."""
        if self._open:
            cut = asyncio.get_running_loop().call_later(CLOSE_SECONDS, self._abort)
            await self._none_open.wait()
            cut.cancel()

    def _abort(self) -> None:
        for socket in list(self._open):
            socket.abort()


class Server:
    """Made by `serve`. Await it, or use it with `async with`."""

    host: Host
    _listener: asyncio.Server

    def __init__(
        self,
        worlds: tuple[type[World[Any]], ...],
        address: tuple[str, int],
        limits: Limits,
        site: Site,
        ssl: SSLContext | None,
        seed: int | None,
    ) -> None:
        self.limits, self.site = limits, site
        self.sockets = Sockets(limits.connections)
        self._classes, self._address, self._ssl, self._seed = worlds, address, ssl, seed
        self._closing: asyncio.Task[None] | None = None
        self._closed = asyncio.Event()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if hasattr(self, "_listener"):
            return self
        loop = asyncio.get_running_loop()
        self.host = Host(self._classes, Clock(loop), self.limits, self._seed)
        self.site.routes += routes_for(self.host)
        freezer = Freezer()
        self.host.on_loaded, self.host.on_closed = freezer.world_loaded, freezer.world_closed
        self._listener = await loop.create_server(
            lambda: WebSocket(self),
            *self._address,
            backlog=BACKLOG,
            ssl=self._ssl,
            ssl_handshake_timeout=self.limits.handshake_seconds if self._ssl else None,
        )
        self._address = (self._address[0], self._listener.sockets[0].getsockname()[1])
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def port(self) -> int:
        """The port that it listens on, which `port=0` leaves to the system."""
        return self._address[1]

    @property
    def url(self) -> str:
        """What a client on this machine passes to `connect`."""
        host = self._address[0]
        host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"ws{'s' if self._ssl else ''}://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def worlds(self) -> list[World[Any]]:
        return [runtime.world for runtime in self.host.runtimes.values()]

    def open(self, world: type[W], name: str = DEFAULT_NAME, options: object = None) -> W:
        """Open a world now. Otherwise the first client to ask for it does, with default options."""
        opened = self.host.open(world, name, options).world
        assert isinstance(opened, world)
        return opened

    async def serve_forever(self) -> None:
        """Wait until the server is closed. Cancelling the wait closes it."""
        try:
            await self._closed.wait()
        finally:
            await self.close()

    async def close(self) -> None:
        """Stop listening, close every world, and tell every client."""
        self._closing = self._closing or asyncio.create_task(self._shut_down())
        await asyncio.shield(self._closing)

    async def _shut_down(self) -> None:
        self._listener.close()
        if cancelled := await self.host.shut_down():
            await asyncio.wait(cancelled, timeout=CLOSE_SECONDS)
        await self.sockets.close()
        self._closed.set()


def serve(
    *worlds: type[World[Any]],
    host: str = "127.0.0.1",
    port: int = 8765,
    limits: Limits | None = None,
    origins: Iterable[str] = (),
    ssl: SSLContext | None = None,
    seed: int | None = None,
) -> Server:
    """Serve World classes in the running event loop: `async with serve(Arena) as server: ...`

    `origins` are the other sites whose pages may connect. `seed` makes `world.random` repeatable.
    """
    return Server(worlds, (host, port), limits or Limits(), Site(origins), ssl, seed)
