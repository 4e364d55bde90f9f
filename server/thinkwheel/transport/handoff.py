"""Passing accepted connections from a supervisor to its workers.

The supervisor peeks at the request line, and sends the socket itself to the worker that it names.
After that it has no part in the connection, so several workers behind one port cost no relaying.
"""

from __future__ import annotations

import asyncio
import re
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

PARAMETER = "process"
READY = b"!"

_NAMED = re.compile(rb"[^\r\n]*[?&]%s=(\d{1,4})\b" % PARAMETER.encode())
_LONGEST_LINE = 8192


def url_for(base: str, process: int) -> str:
    return f"{base}{'&' if '?' in base else '?'}{PARAMETER}={process}"


async def named_process(client: socket.socket) -> int | None:
    """Wait for the request line, and leave it unread. Raises OSError if the client gives up."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    while True:
        readable.clear()
        loop.add_reader(client.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(client.fileno())
        start = client.recv(_LONGEST_LINE, socket.MSG_PEEK)
        if not start:
            raise ConnectionResetError
        if b"\n" in start or len(start) == _LONGEST_LINE:
            named = _NAMED.match(start)
            return int(named[1]) if named else None
        await asyncio.sleep(0.05)  # what we peeked at keeps it readable


def hand_over(channel: socket.socket, client: socket.socket) -> bool:
    """False if that worker is gone, or has stopped taking connections."""
    try:
        socket.send_fds(channel, [b"."], [client.fileno()])
    except OSError:
        return False
    return True


class Receiver:
    """A worker's end of the channel. It stands where a listening server would."""

    def __init__(
        self,
        channel: socket.socket,
        protocol: Callable[[], asyncio.Protocol],
        on_orphaned: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self._channel, self._protocol, self._on_orphaned = channel, protocol, on_orphaned
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()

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
        try:
            data, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        except BlockingIOError:
            return
        except OSError:
            data, descriptors = b"", []
        if not data:  # the supervisor has died, and with it the port
            self.close()
            self._start(self._on_orphaned())
        for descriptor in descriptors:
            self._start(self._adopt(socket.socket(fileno=descriptor)))

    async def _adopt(self, client: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(self._protocol, client)
        except OSError:
            client.close()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
