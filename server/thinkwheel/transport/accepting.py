"""Where a server's connections come from: its own port, or a supervisor.

Each takes all that are waiting, and not one in each turn of the loop. A busy server has few turns
a second, and that is when a crowd is most likely to be at the door.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from .download import STALL_SECONDS
from .handoff import READY
from .settings import BACKLOG, Settings

ACCEPTS_A_TURN = 100

NewProtocol = Callable[[], asyncio.Protocol]


class Acceptor:
    def __init__(self, protocol: NewProtocol, **tls: Any) -> None:
        self._protocol, self._tls = protocol, tls
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()

    async def _adopt(self, client: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(self._protocol, client, **self._tls)
        except OSError:
            client.close()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


class Port(Acceptor):
    """The loop listens. uvloop accepts one connection a turn, so we take those behind it."""

    _server: asyncio.Server

    def __init__(self, settings: Settings, protocol: NewProtocol) -> None:
        super().__init__(
            protocol,
            ssl=settings.ssl,
            ssl_handshake_timeout=settings.limits.handshake_seconds if settings.ssl else None,
            ssl_shutdown_timeout=STALL_SECONDS if settings.ssl else None,  # a download's last bytes
        )
        self._address = settings.host, settings.port
        self._listening: list[socket.socket] = []

    async def bind(self) -> int:
        """Returns the port's number."""
        self._server = await self._loop.create_server(
            self._accept, *self._address, backlog=BACKLOG, start_serving=False, **self._tls
        )
        port: int = self._server.sockets[0].getsockname()[1]
        return port

    async def start_serving(self) -> None:
        await self._server.start_serving()
        if not isinstance(self._loop, asyncio.BaseEventLoop):
            for each in self._server.sockets:
                self._listening.append(socket.fromfd(each.fileno(), each.family, each.type))
                self._listening[-1].setblocking(False)

    def close(self) -> None:
        self._server.close()
        while self._listening:
            self._listening.pop().close()

    def _accept(self) -> asyncio.Protocol:
        for listening in self._listening:
            with suppress(OSError):  # none is left, or no file is: the loop deals with that
                for _ in range(ACCEPTS_A_TURN):
                    self._start(self._adopt(listening.accept()[0]))
        return self._protocol()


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

    def close(self) -> None:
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
                self.close()
                self._start(self._on_orphaned())
                return
            for descriptor in descriptors:
                self._start(self._adopt(socket.socket(fileno=descriptor)))
