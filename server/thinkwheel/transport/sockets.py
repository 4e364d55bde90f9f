"""The open sockets of one server."""

import asyncio

from ..sessions.limits import Limits
from ..sessions.throttle import Throttle
from ..speedups import shared_with_c, with_shortcut
from .websocket import CLOSE_SECONDS, WebSocket


@shared_with_c
class Sockets:
    """Every accepted socket, whether or not it has become a websocket."""

    __slots__ = (
        "_framed", "_message", "_none_open", "_open", "_refusals", "_to_write", "capacity",
        "limits",
    )  # fmt: skip

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.capacity = limits.connections
        """Less, if the process would run out of files first."""
        self._refusals = Throttle()
        self._open: set[WebSocket] = set()
        self._to_write: list[WebSocket] = []
        self._message = self._framed = b""  # this turn's latest long one, and that with its header
        self._none_open = asyncio.Event()

    def admit(self, socket: WebSocket) -> bool:
        self._open.add(socket)
        self._none_open.clear()
        if len(self._open) <= self.capacity:
            return True
        limit = "`connections`" if self.capacity == self.limits.connections else "on open files"
        self._refusals.warn(f"turning clients away: the limit {limit} allows {self.capacity:,}")
        return False

    @with_shortcut
    def write_soon(self, socket: WebSocket) -> None:
        """A run of system calls, after a run of Python, is cheaper than the two taking turns."""
        if not self._to_write:
            asyncio.get_running_loop().call_soon(self._write)
        self._to_write.append(socket)

    def share(self, header: bytes, message: bytes) -> tuple[bytes, ...]:
        """What to write for a long message. One part is quicker, and worth a copy if it repeats."""
        if message is not self._message:
            self._message, self._framed = message, b""
            return header, message
        self._framed = self._framed or header + message
        return (self._framed,)

    def _write(self) -> None:
        self._message = self._framed = b""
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
