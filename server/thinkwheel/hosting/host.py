"""The worlds of one process, and the connections to them."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable
from typing import Any

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.errors import nearest, shown
from thinkwheel_protocol.wire.messages import PING_SECONDS, Hello

from ..model.catalog import Catalog
from ..model.layout import layout_of
from ..model.world import World
from ..scheduling.clock import Clock
from .connection import Connection, Link
from .limits import Limits
from .options import load_options
from .runtime import Runtime
from .seating import Refusal

logger = logging.getLogger("thinkwheel")

DEFAULT_NAME = "main"
MAX_NAME_LENGTH = 64
SLOW_WARNING_SECONDS = 10


class Host:
    def __init__(
        self,
        world_classes: Iterable[type[World[Any]]],
        clock: Clock,
        limits: Limits,
        seed: int | None = None,
    ) -> None:
        self.clock, self.limits, self.seed = clock, limits, seed
        self.classes = _by_name(world_classes)
        self.runtimes: dict[tuple[str, str], Runtime] = {}
        self.connections: dict[Connection, None] = {}
        self.on_loaded: Callable[[World[Any]], None] = lambda world: None
        self.on_closed: Callable[[World[Any]], None] = lambda world: None
        self._is_open = True
        # Worlds that a join opened and nobody has got into yet, with those who are trying:
        self._unvisited: dict[Runtime, set[Connection]] = {}
        self._pinger: asyncio.Handle | None = None
        self._slow_warned_at = -float("inf")

    def open(self, world_class: type[World[Any]], name: str, options: object = None) -> Runtime:
        key = (world_class.__name__, name)
        if self.classes.get(key[0]) is not world_class:
            raise ValueError(f"{world_class.__name__} is not one of this server's worlds")
        _check_name(name)
        if key in self.runtimes:
            raise ValueError(f"{key[0]} {name!r} is open already")
        runtime = Runtime(self, world_class(), name, load_options(world_class.Options, options))
        self.runtimes[key] = runtime
        try:
            runtime.world.on_create()
        except BaseException:
            self.forget(runtime)
            runtime.stop()
            raise
        self.on_loaded(runtime.world)
        runtime.start()
        logger.info("opened %s %r", *key)
        return runtime

    def connect(self, link: Link) -> Connection:
        connection = Connection(self, link)
        self.connections[connection] = None
        if not self._is_open:
            connection.close(CloseCode.SHUTDOWN, "the server is shutting down", retry=True)
        elif self._pinger is None:
            self._pinger = self.clock.call_later(PING_SECONDS, self._ping)
        return connection

    def world_class(self, name: str | None) -> type[World[Any]]:
        if name is None and len(self.classes) == 1:
            return next(iter(self.classes.values()))
        if name is None:
            raise Refusal(CloseCode.UNKNOWN_WORLD, f"choose a world: {', '.join(self.classes)}")
        if name not in self.classes:
            problem = f"there is no world {shown(name)}{nearest(name, self.classes)}"
            raise Refusal(CloseCode.UNKNOWN_WORLD, problem)
        return self.classes[name]

    def runtime_for(
        self, world_class: type[World[Any]], hello: Hello, connection: Connection
    ) -> Runtime:
        name = DEFAULT_NAME if hello.name is None else hello.name
        runtime = self.runtimes.get((world_class.__name__, name))
        if hello.resume and (runtime is None or runtime.uid != hello.resume.world_uid):
            raise Refusal(CloseCode.WORLD_CLOSED, "the world ended while you were away")
        if runtime is None:
            runtime = self._open_for_client(world_class, name)
            self._unvisited[runtime] = set()
        if runtime in self._unvisited:
            self._unvisited[runtime].add(connection)
        return runtime

    def seated(self, connection: Connection) -> None:
        if connection.session is not None:
            self._unvisited.pop(connection.session.runtime, None)

    def disconnected(self, connection: Connection) -> None:
        del self.connections[connection]
        for runtime, trying in list(self._unvisited.items()):
            trying.discard(connection)
            if not trying:  # or clients who cannot get in could use up the limit on worlds
                runtime.request_close("nobody got in")

    def forget(self, runtime: Runtime) -> None:
        """A world has begun to close. From now on, a join by its name opens a new one."""
        self.runtimes.pop((type(runtime.world).__name__, runtime.world.name), None)
        self._unvisited.pop(runtime, None)

    def closed(self, runtime: Runtime) -> None:
        logger.info("closed %s %r", type(runtime.world).__name__, runtime.world.name)
        self.on_closed(runtime.world)

    def note_slow(self, runtime: Runtime, lost_seconds: float) -> None:
        if self.clock.now() - self._slow_warned_at > SLOW_WARNING_SECONDS:
            self._slow_warned_at = self.clock.now()
            world = runtime.world
            logger.warning(
                "%s %r cannot keep up: its time fell %.2f s behind",
                *(type(world).__name__, world.name, lost_seconds),
            )

    async def shut_down(self) -> list[asyncio.Task[Any]]:
        """Close every world and connection. Returns the tasks that are being cancelled."""
        self._is_open = False
        if self._pinger is not None:
            self._pinger.cancel()
        runtimes = list(self.runtimes.values())
        for runtime in runtimes:
            runtime.request_close("the server is shutting down", CloseCode.SHUTDOWN)
            await self.tick_ended(runtime)
        for connection in list(self.connections):
            connection.close(CloseCode.SHUTDOWN, "the server is shutting down")
        return [task for runtime in runtimes for task in runtime.tasks.running()]

    def tick_ended(self, runtime: Runtime) -> asyncio.Future[None]:
        ended: asyncio.Future[None] = self.clock.loop.create_future()
        runtime.between_ticks(lambda: None if ended.done() else ended.set_result(None))
        return ended

    def _open_for_client(self, world_class: type[World[Any]], name: str) -> Runtime:
        if len(self.runtimes) >= self.limits.worlds:
            raise Refusal(CloseCode.OVER_LIMIT, "the server has too many worlds to open another")
        try:
            _check_name(name)
            load_options(world_class.Options, None)
        except ValueError as error:
            problem = f"{world_class.__name__} {shown(name)} is not open, and cannot be: {error}"
            raise Refusal(CloseCode.UNKNOWN_WORLD, problem) from None
        try:
            return self.open(world_class, name)
        except Exception:
            logger.exception("opening %s %r failed", world_class.__name__, name)
            raise Refusal(CloseCode.JOIN_FAILED, "the world failed to open") from None

    def _ping(self) -> None:
        for connection in list(self.connections):
            connection.ping()
        self._pinger = self.clock.call_later(PING_SECONDS, self._ping) if self.connections else None


def _check_name(name: str) -> None:
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise ValueError(f"a world's name is 1 to {MAX_NAME_LENGTH} printable characters")


def _by_name(world_classes: Iterable[type[World[Any]]]) -> dict[str, type[World[Any]]]:
    """Also finds, before any client does, what would stop a world from opening."""
    classes: dict[str, type[World[Any]]] = {}
    for cls in world_classes:
        if not (isinstance(cls, type) and issubclass(cls, World)):
            raise TypeError(f"expected a subclass of World, not {cls!r}")
        if classes.setdefault(cls.__name__, cls) is not cls:
            raise ValueError(f"two worlds are named {cls.__name__}")
        Catalog(cls, cls._player_class)
        for made_by_server in (cls, cls._player_class):
            for field in layout_of(made_by_server).fields.values():
                if field.required:
                    raise TypeError(f"{made_by_server.__name__}.{field.name} needs a default")
    if not classes:
        raise ValueError("a server needs at least one World class")
    return classes
