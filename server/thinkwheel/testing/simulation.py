"""A world and its clients in virtual time."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterable
from random import Random
from typing import Any, Generic, TypeVar

from thinkwheel_client import Client
from thinkwheel_client.network.line import Line, Token
from thinkwheel_protocol import PROTOCOL_VERSION, FunctionHandler
from thinkwheel_protocol.values.plain import to_canonical
from thinkwheel_protocol.wire.messages import Hello

from ..hosting.host import DEFAULT_NAME, Host
from ..hosting.limits import Limits
from ..model.world import World
from ..scheduling.clock import Clock
from .loop import VirtualLoop
from .network import Network

W = TypeVar("W", bound=World[Any])
R = TypeVar("R")


class Simulation(Generic[W]):
    """The real server core, codec and client, with no sockets and no waiting.

    Time passes only inside its methods. `asyncio.sleep` in game code takes virtual time too.
    """

    world: W

    def __init__(
        self,
        world: type[W],
        *,
        seed: int = 0,
        options: object = None,
        latency: float = 0,
        limits: Limits | None = None,
    ) -> None:
        self._class, self._latency = world, latency
        self._random = Random(seed)
        self._loop = VirtualLoop()
        self._networks: dict[Client, Network] = {}
        self._host = Host([world], Clock(self._loop, self._loop.time), limits or Limits(), seed)
        self.world = self.run(self._open(options))

    @property
    def now(self) -> float:
        """Virtual seconds since the start. Unlike `world.time`, it never slows."""
        return self._loop.now

    def advance(self, seconds: float) -> None:
        if not 0 <= seconds < float("inf"):
            raise ValueError(f"cannot advance by {seconds} seconds")
        self._loop.run(self._loop.now + seconds)

    def step(self, ticks: int = 1) -> None:
        self.advance(ticks / self._class.tick_rate)

    def stall(self, seconds: float) -> None:
        """Let time pass with nothing running. Call it in a think or an rpc to make that slow."""
        self._loop.now += seconds

    def run(self, awaitable: Awaitable[R], *, timeout: float = 3600) -> R:
        """Advance until something has finished, and return its result or raise its exception."""

        async def finish() -> R:
            return await awaitable

        task: asyncio.Task[R] = self._loop.create_task(finish())
        self._loop.run(self._loop.now + timeout, task.done)
        if not task.done():
            task.cancel()
            raise TimeoutError(f"it did not finish in {timeout:g} virtual seconds")
        return task.result()

    def join(
        self,
        *,
        token: Token = None,
        options: object = None,
        provide: Iterable[object] = (),
        guest_key: str | None = None,
        reconnect_seconds: float = 60,
    ) -> Client:
        """Advance until a new client has its snapshot. Raises ConnectionClosed if it is refused."""
        network = Network(self._loop, lambda: self._host, self._random, self._latency)
        plain_options = {} if options is None else to_canonical(options)
        key = guest_key or f"{self._random.getrandbits(128):032x}"
        hello = Hello(PROTOCOL_VERSION, self._class.__name__, None, None, plain_options, key)
        line = Line(network.dial, hello, token, reconnect_seconds, self._random)
        client = Client(self._loop, line, provide)
        self._networks[client] = network
        self.run(client._joined)
        return client

    def call(self, client: Client, handler: FunctionHandler[R]) -> R:
        """Advance until a call returns or raises."""
        return self.run(client.submit(handler))

    def leave(self, client: Client) -> None:
        """Close a client, and advance until the server has heard."""
        self.run(client.close())
        network = self._networks[client]
        self.advance(network.latency + network.jitter)

    def network(self, client: Client) -> Network:
        """The controls for one client's latency, jitter and drops."""
        return self._networks[client]

    async def _open(self, options: object) -> W:
        world = self._host.open(self._class, DEFAULT_NAME, options).world
        assert isinstance(world, self._class)
        return world
