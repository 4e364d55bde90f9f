"""The worlds of one process, and the connections to them."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.errors import nearest, shown
from thinkwheel_protocol.values.plain import unboxed
from thinkwheel_protocol.wire.messages import PING_SECONDS

from ..hosting.connection import Connection, Link
from ..hosting.runtime import Runtime
from ..hosting.world_classes import check_worlds
from ..model.address import WorldAddress
from ..model.world import World
from ..saves.names import former_names
from ..scheduling.clock import Clock
from ..scheduling.lifecycle import Refusal
from ..sessions.counters import Counters
from ..sessions.limits import Limits
from ..storage.database import Database
from .draining import REASON, drain
from .handshake import Handshake
from .worker import Worker

if TYPE_CHECKING:
    from ..recordings.recorders import Recorders

logger = logging.getLogger("thinkwheel")

W = TypeVar("W", bound=World[Any])

SLOW_WARNING_SECONDS = 10
TASK_SECONDS = 2
"""How long a shutdown waits for cancelled tasks to end."""


class Host:
    """A transport calls `start`, then `connect` for each socket, then `shut_down`."""

    def __init__(
        self,
        world_classes: Iterable[type[World[Any]]],
        clock: Clock,
        limits: Limits,
        database: Database,
        *,
        saves: bool,
        seed: int | None = None,
        is_dev: bool = False,
    ) -> None:
        self.clock, self.limits, self.seed = clock, limits, unboxed(seed)
        self.is_dev = is_dev
        self.recorders: Recorders | None = None
        self.secret = b""
        """The store's, once the worker has started."""
        self.classes = check_worlds(world_classes)
        self.runtimes: dict[tuple[str, str], Runtime] = {}
        self.connections: dict[Connection, None] = {}
        self.bytes_loading = 0
        """Of the saves that are being restored."""
        self.counters = Counters()
        self.worker = Worker(self, database, saves=saves)
        self.on_started: Callable[[Runtime], None] = lambda runtime: None
        self.on_stopped: Callable[[Runtime], None] = lambda runtime: None
        self.on_shut_down: list[Callable[[], object]] = []
        self.on_join_failed: Callable[[BaseException], None] = lambda error: None
        self._pinger: asyncio.Handle | None = None
        self._slow_warned_at = -float("inf")

    @property
    def is_ready(self) -> bool:
        """Whether it can place and load worlds."""
        return not self.worker.is_draining and self.worker.failure is None

    async def start(self, url: str) -> None:
        """`url` is where other workers send clients to reach this one. Raises StoreError."""
        await self.worker.start(url)

    async def open(self, world: type[W], name: str, options: object) -> W:
        opened = (await self.worker.placement.open_here(world, name, options)).world
        assert isinstance(opened, world)
        return opened

    def connect(self, link: Link) -> Connection:
        connection = Connection(self, link, lambda new: Handshake(self, new), self.connections.pop)
        self.connections[connection] = None
        if self.worker.is_draining:
            connection.close(Refusal(CloseCode.SHUTDOWN, REASON, retry=True))
        elif self._pinger is None:
            self._pinger = self.clock.call_later(PING_SECONDS, self._ping)
        return connection

    async def shut_down(self) -> list[str]:
        """Save, move or close every world, and tell every client. Returns the worlds not saved."""
        runtimes = list(self.runtimes.values())
        unsaved = await drain(self.worker, self.limits.shutdown_seconds)
        if self._pinger is not None:
            self._pinger.cancel()
        for connection in list(self.connections):
            connection.close(Refusal(CloseCode.SHUTDOWN, REASON, retry=True))
        if cancelled := [task for runtime in runtimes for task in runtime.tasks.running()]:
            await asyncio.wait(cancelled, timeout=TASK_SECONDS)
        for notify in self.on_shut_down:
            notify()
        return unsaved

    def world_class(self, name: str | None) -> type[World[Any]]:
        if name is None and len(self.classes) == 1:
            return next(iter(self.classes.values()))
        if name is None:
            raise Refusal(CloseCode.UNKNOWN_WORLD, f"choose a world: {', '.join(self.classes)}")
        if name in self.classes:
            return self.classes[name]
        for cls in self.classes.values():
            if name in former_names(cls):  # the client has been open since before a rename
                return cls
        problem = f"there is no world {shown(name)}{nearest(name, self.classes)}"
        raise Refusal(CloseCode.UNKNOWN_WORLD, problem)

    def run(self, runtime: Runtime) -> None:
        self.runtimes[type(runtime.world).__name__, runtime.world.name] = runtime
        runtime.ticker.observers.append(self._observe_tick)
        if self.is_dev:
            runtime.ticker.schedule.stopped = {}
        if self.recorders is not None:
            self.recorders.start(runtime)
        runtime.start()
        self.on_started(runtime)

    def forget(self, runtime: Runtime) -> None:
        key = (type(runtime.world).__name__, runtime.world.name)
        if self.runtimes.get(key) is runtime:
            del self.runtimes[key]
        if self.recorders is not None:
            self.recorders.end(runtime)
        self.on_stopped(runtime)

    def create_world(self, *arguments: Any) -> Awaitable[WorldAddress]:
        return self.worker.placement.create(*arguments)

    def check_lease(self) -> None:
        if self.clock.now() >= self.worker.lease_ends:
            self.worker.lose_lease()

    def note_slow(self, world: str, lost_seconds: float) -> None:
        if self.clock.now() - self._slow_warned_at > SLOW_WARNING_SECONDS:
            self._slow_warned_at = self.clock.now()
            logger.warning("%s cannot keep up: its time fell %.2f s behind", world, lost_seconds)

    def _observe_tick(self, seconds: float, seconds_late: float) -> None:
        if self.counters.on_tick is not None:
            self.counters.on_tick(seconds, seconds_late)

    def _ping(self) -> None:
        for connection in list(self.connections):
            connection.ping()
        self._pinger = self.clock.call_later(PING_SECONDS, self._ping) if self.connections else None
