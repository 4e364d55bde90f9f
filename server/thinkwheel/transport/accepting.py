"""Where a server's connections come from: its own port, or a supervisor.

We accept them ourselves, for two reasons. uvloop takes one in each turn of the loop, and a busy
server has few turns a second, just when a crowd is most likely to be at the door. And a loop's own
server, as it closes, leaves open those that it has accepted and not yet given to a protocol.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from ssl import SSLContext
from typing import Any

from ..sessions.limits import Limits
from ..sessions.throttle import Throttle
from .download import STALL_SECONDS
from .handoff import READY
from .settings import BACKLOG

ACCEPTS_A_TURN = 100
RETRY_SECONDS = 0.1
"""With no file left for a socket, the port stays readable, and watching it would spin."""

NewProtocol = Callable[[], asyncio.Protocol]


class Acceptor:
    def __init__(self, protocol: NewProtocol, **tls: Any) -> None:
        self._protocol, self._tls = protocol, tls
        self._loop = asyncio.get_running_loop()
        self._arriving: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        """From here on, every connection has either reached its protocol or been cut."""
        self._stop()
        if self._tls.get("ssl"):  # a handshake may take seconds, and the others only a turn or two
            for task in self._arriving:
                self._loop.call_soon(task.cancel)  # after its first step gives the socket an owner
        if self._arriving:
            await asyncio.wait(self._arriving)

    def _stop(self) -> None:
        raise NotImplementedError

    def _adopt(self, client: socket.socket) -> None:
        task = self._loop.create_task(self._connect(client))
        self._arriving.add(task)
        task.add_done_callback(self._arriving.discard)

    async def _connect(self, client: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(self._protocol, client, **self._tls)
        except OSError:
            client.close()


class Port(Acceptor):
    _server: asyncio.Server

    def __init__(self, protocol: NewProtocol, limits: Limits, ssl: SSLContext | None) -> None:
        super().__init__(
            protocol,
            ssl=ssl,
            ssl_handshake_timeout=limits.handshake_seconds if ssl else None,
            ssl_shutdown_timeout=STALL_SECONDS if ssl else None,  # a download's last bytes
        )
        self.sockets: list[socket.socket] = []
        self._failures = Throttle()

    async def bind(self, host: str, port: int) -> int:
        """Returns the port's number."""
        self._server = await self._loop.create_server(
            self._protocol, host, port, backlog=BACKLOG, start_serving=False, **self._tls
        )
        return int(self._server.sockets[0].getsockname()[1])

    async def start_serving(self) -> None:
        for bound in self._server.sockets:
            listening = socket.fromfd(bound.fileno(), bound.family, bound.type, bound.proto)
            try:
                self._watch(listening)
            except NotImplementedError:  # Windows's loop has no readers, and accepts for us
                listening.close()
                await self._server.start_serving()
                return
            self.sockets.append(listening)
            listening.setblocking(False)
            listening.listen(BACKLOG)

    def _stop(self) -> None:
        self._server.close()
        while self.sockets:
            with self.sockets.pop() as listening:
                self._loop.remove_reader(listening.fileno())

    def _watch(self, listening: socket.socket) -> None:
        if listening.fileno() >= 0:
            self._loop.add_reader(listening.fileno(), self._accept, listening)

    def _accept(self, listening: socket.socket) -> None:
        try:
            for _ in range(ACCEPTS_A_TURN):
                self._adopt(listening.accept()[0])
        except (BlockingIOError, ConnectionAbortedError):
            pass
        except OSError as error:
            self._failures.warn(f"clients must wait to be accepted: {error.strerror}")
            self._loop.remove_reader(listening.fileno())
            self._loop.call_later(RETRY_SECONDS, self._watch, listening)


class Receiver(Acceptor):
    """A worker's end of the channel to its supervisor."""

    def __init__(
        self,
        channel: socket.socket,
        protocol: NewProtocol,
        on_orphaned: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        super().__init__(protocol)
        self._channel, self._on_orphaned = channel, on_orphaned

    async def start_serving(self) -> None:
        self._channel.setblocking(False)
        self._loop.add_reader(self._channel.fileno(), self._receive)
        with suppress(OSError):
            self._channel.send(READY)

    def _stop(self) -> None:
        if self._channel.fileno() >= 0:
            self._loop.remove_reader(self._channel.fileno())
            self._channel.close()

    def _receive(self) -> None:
        for _ in range(ACCEPTS_A_TURN):
            try:
                data, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
            except BlockingIOError:
                return
            except OSError:
                data, descriptors = b"", []
            if not data:  # the supervisor has died, and with it the port
                self._stop()
                self._leaving = self._loop.create_task(self._on_orphaned())
                return
            for descriptor in descriptors:
                self._adopt(socket.socket(fileno=descriptor))
