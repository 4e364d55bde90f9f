"""A world and its clients in virtual time."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from random import Random
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from thinkwheel_client import Client, ConnectionClosed
from thinkwheel_client.client import session_of
from thinkwheel_client.network.line import Line, Token
from thinkwheel_client.ui.internal import click_at
from thinkwheel_protocol import PROTOCOL_VERSION, CloseCode, FunctionHandler
from thinkwheel_protocol.values.plain import to_canonical, unboxed
from thinkwheel_protocol.wire.messages import Hello

from ..fleet.host import Host
from ..model.world import World
from ..scheduling.clock import Clock
from ..scheduling.lifecycle import Refusal
from ..sessions.limits import Limits
from ..storage.directory import FIRST_NAME
from ..transport.settings import check_recording
from .loop import VirtualLoop
from .network import Network
from .store import SimulatedStore

if TYPE_CHECKING:
    from ..recordings.recorders import Recorders

W = TypeVar("W", bound=World[Any])
R = TypeVar("R")

COMMIT_SECONDS = 0.01
TOP_SPEED = 100
"""What it takes a `time_scale` of `math.inf` for."""


class Simulation(Generic[W]):
    """The real server core, codec and client, with no sockets and no waiting.

    Time passes only inside its methods. `asyncio.sleep` in game code takes virtual time too.
    """

    world: W
    """The world that it opened. After `crash` or `restart`, it is a new object."""
    store: SimulatedStore
    """The controls for the store."""
    _recorders: Recorders | None

    def __init__(
        self,
        world: type[W],
        *,
        seed: int = 0,
        options: object = None,
        latency: float = 0,
        limits: Limits | None = None,
        saves: bool = False,
        other_worlds: Iterable[type[World[Any]]] = (),
        record: str | os.PathLike[str] | None = None,
        record_rate: float | None = None,
    ) -> None:
        """With `saves`, it has a store, and the world survives `crash` and `restart`.

        With `record`, each world is recorded to that folder, which is up to date whenever one of
        these methods has returned.
        """
        self._set_up(VirtualLoop(), world, seed, latency, limits, saves, other_worlds)
        self._options = options
        check_recording(record, record_rate)
        if record is not None:
            from ..recordings import recorders
            from ..recordings.writer import Writer

            writer = Writer(record, self._limits, self._clock)
            self._recorders = recorders.Recorders(writer, record_rate)
        self.run(self._start(self._new_host()))

    @classmethod
    def from_recording(
        cls,
        world: type[W],
        path: str | os.PathLike[str],
        *,
        tick: int | None = None,
        latency: float = 0,
        limits: Limits | None = None,
        saves: bool = False,
        other_worlds: Iterable[type[World[Any]]] = (),
    ) -> Simulation[W]:
        """Run a recording again up to a tick, by default its last, and go on from there.

        Its players are in their seats, with no clients. Raises RecordingError if the game does not
        give the recorded states.
        """
        from ..recordings.recording import Recording
        from .rerun import rerun_until
        from .rerun.tasks import HeldLoop

        self = cls.__new__(cls)
        self._set_up(HeldLoop(), world, 0, latency, limits, saves, other_worlds)
        again = rerun_until(host := self._new_host(), world, Recording.open(path), tick)
        self._name, self._options = again.runtime.world.name, again.runtime.world.options
        self.run(self._start(host))
        again.go_live()
        return self

    def _set_up(
        self,
        loop: VirtualLoop,
        world: type[W],
        seed: int,
        latency: float,
        limits: Limits | None,
        saves: bool,
        other_worlds: Iterable[type[World[Any]]],
    ) -> None:
        self._class, self._name, self._others = world, FIRST_NAME, tuple(other_worlds)
        self._latency, self._seed, self._saves = latency, seed, saves
        self._limits = limits or Limits()
        self._random = Random(unboxed(seed))
        self._loop, self._clock = loop, Clock(loop, loop.time, loop.time, TOP_SPEED)
        self._recorders = None
        self._networks: dict[Client, Network] = {}
        self._downloads: dict[Client, list[tuple[str, bytes]]] = {}
        self._is_up = False
        self.store = SimulatedStore(self._loop.time, COMMIT_SECONDS if saves else 0)

    @property
    def worlds(self) -> list[World[Any]]:
        """Every world that is running."""
        return [runtime.world for runtime in self._host.runtimes.values()]

    @property
    def now(self) -> float:
        """Virtual seconds since the start. Unlike `world.time`, it never slows."""
        return self._loop.now

    def advance(self, seconds: float) -> None:
        """Let virtual time pass. Idle time costs next to nothing."""
        if not 0 <= seconds < float("inf"):
            raise ValueError(f"cannot advance by {seconds} seconds")
        self._run_for(float(seconds))

    def step(self, ticks: int = 1) -> None:
        """Advance by so many ticks."""
        self.advance(ticks / self._class.tick_rate)

    def stall(self, seconds: float) -> None:
        """Let time pass with nothing running. Call it in a think or an rpc to make that slow."""
        self._loop.now += float(seconds)

    def run(self, awaitable: Awaitable[R], *, timeout: float = 3600) -> R:
        """Advance until something has finished, and return its result or raise its exception."""

        async def finish() -> R:
            return await awaitable

        task: asyncio.Task[R] = self._loop.create_task(finish())
        self._run_for(timeout, task.done)
        if not task.done():
            task.cancel()
            raise TimeoutError(f"it did not finish in {timeout:g} virtual seconds")
        return task.result()

    def join(
        self,
        world: type[World[Any]] | None = None,
        *,
        name: str | None = FIRST_NAME,
        labels: Mapping[str, str] | None = None,
        create: object = None,
        token: Token = None,
        options: object = None,
        provide: Iterable[object] = (),
        guest_key: str | None = None,
        reconnect_seconds: float = 60,
        spectate: bool = False,
    ) -> Client:
        """Advance until a new client has its snapshot. Raises ConnectionClosed if it is refused.

        It joins `self.world` by default. With `name=None` it asks for any world, as `connect` does.
        """
        if name == FIRST_NAME and world in (None, self._class):
            name = self._name
        network = self._new_network()
        plain_options = {} if options is None else to_canonical(options)
        key = guest_key or f"{self._random.getrandbits(128):032x}"
        hello = Hello(
            PROTOCOL_VERSION, (world or self._class).__name__, name, None, plain_options, key
        )
        hello.labels, hello.create = dict(labels or {}), to_canonical(create)
        hello.spectate = bool(spectate)
        line = Line(network._dial, hello, token, reconnect_seconds, self._random)
        client = Client(self._loop, line, provide)
        self._networks[client] = network
        files = self._downloads[client] = []
        client.on_download(lambda *file: files.append(file))
        causes: list[BaseException] = []
        self._host.on_join_failed = causes.append
        try:
            self.run(session_of(client).joined)
        except ConnectionClosed as refusal:  # a real client is never told why
            raise refusal.with_traceback(None) from next(iter(causes), None)
        return client

    def call(self, client: Client, handler: FunctionHandler[R]) -> R:
        """Advance until a call returns or raises."""
        return self.run(self._ours(client).submit(handler))

    def click(self, client: Client, name: str, index: int = 0) -> None:
        """Click a UI node through the raycast, and advance until the client sees the effects.

        `index` picks among nodes of one name, such as a List's rows. A node that is disabled or
        covered gets no click, as it would get none from a player.
        """
        tree = self._ours(client).ui
        tree.update()
        found = tree.find_all(name) or [tree.find(name)]  # which says what is missing
        if not -len(found) <= index < len(found):
            raise LookupError(f"there are {len(found)} nodes named {name!r}, so no index {index}")
        click_at(tree, *found[index].screen_center)
        network = self._networks[client]
        self.advance(2 * (network.latency + network.jitter + self.store.commit_seconds))
        self.step()

    def downloads(self, client: Client) -> list[tuple[str, bytes]]:
        """The name and the bytes of each file that has reached a client so far, oldest first."""
        return list(self._downloads[self._ours(client)])

    def leave(self, client: Client) -> None:
        """Close a client, and advance until the server has heard."""
        self.run(self._ours(client).close())
        network = self._networks[client]
        self.advance(network.latency + network.jitter)

    def network(self, client: Client) -> Network:
        """The controls for one client's latency, jitter and drops."""
        return self._networks[self._ours(client)]

    def crash(self, downtime: float = 0, *, world: type[W] | None = None) -> None:
        """Kill the server and start it again, perhaps with new code. `self.world` is then new."""
        self._is_up = False
        if self._recorders is not None:
            self._recorders.abandon()
        for network in self._networks.values():
            network.drop(max(0, network._down_until - self.now))
        self._host.worker.halt()
        for runtime in list(self._host.runtimes.values()):
            runtime.stop(Refusal(CloseCode.LOST, ""))
        self._come_back(downtime, world)

    def restart(self, downtime: float = 0, *, world: type[W] | None = None) -> None:
        """As `crash`, but the server shuts down as it does on SIGTERM."""
        self._is_up = False
        self.run(self._host.shut_down())
        self._come_back(downtime, world)

    def _run_for(self, seconds: float, done: Callable[[], bool] = lambda: False) -> None:
        try:
            self._loop.run(self._loop.now + seconds, done)
        finally:  # a test that fails here is one whose recording is wanted
            if self._recorders is not None:
                self._recorders.write()

    def _new_network(self) -> Network:
        return Network(
            self._loop, lambda: self._host if self._is_up else None, self._random, self._latency
        )

    def _ours(self, client: Client) -> Client:
        if client not in self._networks:
            raise TypeError(f"expected a client from this simulation's join(), not {client!r}")
        return client

    def _come_back(self, downtime: float, world: type[W] | None) -> None:
        self._class = world or self._class
        self.advance(downtime)
        self.run(self._start(self._new_host()))

    def _new_host(self) -> Host:
        classes: list[type[World[Any]]] = [self._class, *self._others]
        database = self.store._database
        host = Host(
            classes, self._clock, self._limits, database, saves=self._saves, seed=self._seed
        )
        host.recorders = self._recorders
        return host

    async def _start(self, host: Host) -> None:
        self._host = host
        await host.start("")
        runtime = await host.worker.placement.open_here(self._class, self._name, self._options)
        assert isinstance(runtime.world, self._class)
        self.world, self._is_up = runtime.world, True
