"""One client's make-believe path to the server, and the ways in which it can go wrong."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from math import inf
from random import Random

from ..fleet.host import Host
from .loop import VirtualLoop


class Network:
    """Like TCP, it may delay or cut a connection, but never reorders it."""

    def __init__(
        self, loop: VirtualLoop, host: Callable[[], Host | None], random: Random, latency: float
    ) -> None:
        self.latency = latency
        """Seconds, each way."""
        self.jitter = 0.0
        """Up to this many seconds more for each message."""
        self.bandwidth = inf
        """Bytes a second, toward the client. What is sent faster queues, without limit."""
        self.received: list[bytes] | None = None
        """Set it to a list, and every message that reaches the client is appended."""
        self._loop, self._host, self._random = loop, host, random
        self._down_until = self._stalled_until = 0.0
        self._socket: Socket | None = None

    def drop(self, seconds: float = 0, *, silently: bool = False) -> None:
        """Cut the connection, lose what is in flight, and refuse a new one for a while.

        If `silently`, neither end is told, and each has to notice the silence.
        """
        self._down_until = self._loop.now + seconds
        if self._socket is not None:
            self._socket.cut(silently)

    def stall(self, seconds: float) -> None:
        """Deliver nothing for a while, either way, and then all at once, as after a lost packet."""
        self._stalled_until = max(self._stalled_until, self._loop.now + seconds)

    async def _dial(self) -> Socket:
        await asyncio.sleep(2 * self.latency)
        host = self._host()
        if host is None or self._loop.now < self._down_until:
            raise OSError("the server cannot be reached")
        self._socket = Socket(self, host)
        return self._socket

    def _delay(self) -> float:
        return self.latency + (self.jitter and self._random.uniform(0, self.jitter))


class Pipe:
    """One direction of a socket."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._last_arrival = self._busy_until = 0.0
        self.is_cut = False

    def carry(self, arrive: Callable[[], object], size: int = 0) -> None:
        loop, network = self._network._loop, self._network
        self._busy_until = max(self._busy_until, loop.now) + size / network.bandwidth
        soonest = max(self._busy_until + network._delay(), network._stalled_until)
        self._last_arrival = max(self._last_arrival, soonest)
        loop.call_at(self._last_arrival, lambda: self.is_cut or arrive())


class Socket:
    """The client's end, a Wire."""

    def __init__(self, network: Network, host: Host) -> None:
        self._network = network
        self._up, self._down = Pipe(network), Pipe(network)
        self._arrived: deque[bytes | None] = deque()  # None: the end
        self._waiter: asyncio.Future[None] | None = None
        self._connection = host.connect(ServerEnd(self))

    def send(self, message: bytes) -> None:
        self._up.carry(lambda: self._connection.receive([message]))

    async def receive(self) -> bytes:
        while not self._arrived:
            self._waiter = self._network._loop.create_future()
            await self._waiter
        message = self._arrived.popleft()
        if message is None:
            raise OSError("the connection was lost")
        if self._network.received is not None:
            self._network.received.append(message)
        return message

    async def close(self, *, leaving: bool) -> None:
        self._up.carry(lambda: self._connection.lost(on_purpose=leaving))

    def cut(self, silently: bool) -> None:
        was_cut = self._up.is_cut
        self._up.is_cut = self._down.is_cut = True
        if not (silently or was_cut):
            self._arrive(None)
            self._network._loop.call_soon(self._connection.lost)

    def _arrive(self, message: bytes | None) -> None:
        self._arrived.append(message)
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)


class ServerEnd:
    """The server's end, a Link."""

    def __init__(self, socket: Socket) -> None:
        self._socket = socket

    def send(self, message: bytes) -> None:
        self._socket._down.carry(lambda: self._socket._arrive(message), len(message))

    def close(self) -> None:
        self._socket._down.carry(lambda: self._socket._arrive(None))

    def set_reading(self, reading: bool) -> None:
        """There is no buffer to fill: the connection's inbox holds everything."""
