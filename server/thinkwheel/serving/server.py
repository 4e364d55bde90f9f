"""Listening on a port, for as long as a program wants."""

from __future__ import annotations

import asyncio
import logging
import socket
from collections.abc import Generator, Iterable, Mapping
from functools import partial
from os import PathLike
from ssl import SSLContext
from typing import Any, Self, TypeVar

from ..fleet.host import Host
from ..inspector.serving import Inspector
from ..model.address import WorldAddress
from ..model.world import World
from ..scheduling.clock import Clock
from ..sessions.limits import Limits
from ..storage.directory import FIRST_NAME
from ..storage.opening import LEASE_SECONDS, database_for
from ..transport.accepting import Port, Receiver
from ..transport.lag import Lagged
from ..transport.open_files import allow_sockets, shortage
from ..transport.settings import Settings, url_of
from ..transport.site import Site
from ..transport.sockets import Sockets
from ..transport.websocket import WebSocket
from .collector import COLLECTOR
from .routes import routes_for
from .watchdog import Watchdog

logger = logging.getLogger("thinkwheel")

W = TypeVar("W", bound=World[Any])


def make_room_for(connections: int) -> int:
    """How many the process can hold, for any transport."""
    if (fitting := allow_sockets(connections)) < connections:
        advice = shortage(connections, fitting, "connections")
        logger.warning("%s, or lower the limit `connections`", advice)
    return fitting


async def start_host(worlds: Iterable[type[World[Any]]], settings: Settings, url: str) -> Host:
    """A started Host in the running loop, for any transport. Raises StoreError or OSError."""
    clock = Clock(asyncio.get_running_loop())
    database = database_for(settings.store, settings.lease_seconds)
    saves = settings.saves and settings.store is not None
    host = Host(
        worlds, clock, settings.limits, database,
        saves=saves, seed=settings.seed, is_dev=settings.dev,
    )  # fmt: skip
    host.worker.sets_aside &= not settings.dev  # there, each save of the code is a new try
    try:
        if settings.record is not None:
            _record(host, settings.record, settings.record_rate)
        await host.start(settings.public_url or url)
    except BaseException:
        host.worker.halt()
        for notify in host.on_shut_down:
            notify()
        await database.close()
        raise
    COLLECTOR.watch(host)
    host.on_shut_down.append(Watchdog(host, settings).stop)
    return host


def _record(host: Host, folder: str | PathLike[str], rate: float | None) -> None:
    from ..recordings.recorders import Recorders
    from ..recordings.writer import ThreadedWriter

    writer = ThreadedWriter(folder, host.limits, host.clock)
    host.on_shut_down.append(writer.close)
    host.recorders = Recorders(writer, rate)


class Server:
    """Made by `serve`. Await it, or use it with `async with`."""

    _host: Host
    _listener: Port | Receiver

    def __init__(self, worlds: Iterable[type[World[Any]]], settings: Settings) -> None:
        self._site, self._sockets = Site(settings.origins), Sockets(settings.limits)
        self.port = settings.port
        """The port that it listens on, which `port=0` leaves to the system."""
        self.unsaved: list[str] = []
        """Once it has closed, the worlds whose last save failed."""
        self._classes, self._settings = tuple(worlds), settings
        self._inspector = Inspector(settings) if Inspector.is_wanted(settings) else None
        self._closing: asyncio.Task[None] | None = None
        self._closed = asyncio.Event()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if hasattr(self, "_host"):
            return self
        self._listener = await self._bind()
        try:
            own_url = url_of(self._settings, self.port, socket.gethostname())
            self._host = await start_host(self._classes, self._settings, own_url)
        except BaseException:
            await self._listener.close()
            raise
        try:
            self._sockets.capacity = make_room_for(self._settings.limits.connections)
            self._site.connect = connect = self._host.connect
            if lag := self._settings.lag:
                self._site.connect = partial(Lagged, connect, self._host.clock, lag)
            self._site.routes += routes_for(self._host, metrics=self._settings.metrics)
            if self._inspector is not None:
                await self._inspector.start(self._host, self._sockets, self._site, self.port)
            await self._listener.start_serving()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def url(self) -> str:
        """What a client on this machine passes to `connect`."""
        return url_of(self._settings, self.port)

    @property
    def worlds(self) -> list[World[Any]]:
        """Those that run in this process."""
        return [runtime.world for runtime in self._host.runtimes.values()]

    async def open(self, world: type[W], name: str = FIRST_NAME, options: object = None) -> W:
        """Get a world in this process: the running one, else the saved one, else a new one."""
        return await self._host.open(world, name, options)

    async def create_world(
        self,
        world: type[World[Any]],
        *,
        name: str | None = None,
        options: object = None,
        labels: Mapping[str, str] | None = None,
        seats: Iterable[str] = (),
    ) -> WorldAddress:
        """As `World.create_world`."""
        return await self._host.worker.placement.create(world, name, options, labels or {}, seats)

    async def serve_forever(self) -> None:
        """Wait until the server is closed. Cancelling the wait closes it."""
        try:
            await self._closed.wait()
        finally:
            await self.close()

    async def close(self) -> None:
        """Stop listening, save or close every world, and tell every client."""
        self._closing = self._closing or asyncio.create_task(self._shut_down())
        await asyncio.shield(self._closing)

    async def _bind(self) -> Port | Receiver:
        if self._settings.supervisor is not None:
            return Receiver(self._settings.supervisor, self._accept, self.close)
        listener = Port(self._accept, self._settings.limits, self._settings.ssl)
        self.port = await listener.bind(self._settings.host, self._settings.port)
        return listener

    def _accept(self) -> WebSocket:
        return WebSocket(self._sockets, self._site)

    async def _shut_down(self) -> None:
        await self._listener.close()
        if self._inspector is not None:
            await self._inspector.close()
        self.unsaved = await self._host.shut_down()
        await self._sockets.close()
        self._closed.set()


def serve(
    *worlds: type[World[Any]],
    host: str = "127.0.0.1",
    port: int = 8765,
    limits: Limits | None = None,
    origins: Iterable[str] = (),
    ssl: SSLContext | None = None,
    seed: int | None = None,
    store: str | PathLike[str] | None = None,
    lease_seconds: float = LEASE_SECONDS,
    public_url: str | None = None,
    metrics: bool = False,
    admin_token: str | None = None,
    dev: bool = False,
    record: str | PathLike[str] | None = None,
    record_rate: float | None = None,
) -> Server:
    """Serve World classes in the running event loop: `async with serve(Arena) as server: ...`

    `origins` are the other sites whose pages may connect. `seed` makes `world.random` repeatable.
    `store` is an SQLite file or a PostgreSQL URL. Servers that share one share their worlds, and
    send a client to the owner's `public_url`. `metrics` serves /metrics. The inspector is at
    /inspector/ for whoever has `admin_token` or, with `dev` on loopback, for this machine.
    `record` is a folder to record every world to, with at most `record_rate` states a second.
    """
    settings = Settings(
        *(host, port, limits or Limits(), origins, ssl, seed),
        *(store, lease_seconds, public_url, metrics, admin_token, dev),
        record=record,
        record_rate=record_rate,
    )
    return Server(worlds, settings)
