"""Sending a large HTTP body at the pace that the client takes it."""

import asyncio
from collections.abc import Callable

PIECE_BYTES = 32 * 1024
STALL_SECONDS = 60.0
"""A client that takes nothing for this long is cut. It is long, as the kernel tells of a reader's
progress only in steps of about 200 kB."""


class Download(asyncio.Protocol):
    """It takes over a transport whose response's head is written, and reports to its owner.

    Written whole, a body would be copied for each client, and under TLS would show no progress.
    """

    def __init__(
        self,
        transport: asyncio.Transport,
        body: memoryview,
        *,
        on_progress: Callable[[], None],
        on_written: Callable[[], None],
        on_lost: Callable[[Exception | None], None],
    ) -> None:
        self._transport, self._rest = transport, body
        self._on_progress, self._on_written, self._on_lost = on_progress, on_written, on_lost
        self._is_paused = self._has_peer_finished = False

    def start(self) -> None:
        self._transport.set_protocol(self)
        self._transport.set_write_buffer_limits(PIECE_BYTES)
        self._write()

    def pause_writing(self) -> None:
        self._is_paused = True

    def resume_writing(self) -> None:
        self._is_paused = False
        asyncio.get_running_loop().call_soon(self._write)  # the transport is in mid-write now

    def eof_received(self) -> bool:
        """A client may close its own half once it has asked. True keeps ours open."""
        self._has_peer_finished = True
        return bool(self._rest) and self._transport.can_write_eof()

    def connection_lost(self, exc: Exception | None) -> None:
        self._rest = memoryview(b"")
        self._on_lost(exc)

    def _write(self) -> None:
        while self._rest and not (self._is_paused or self._transport.is_closing()):
            piece, self._rest = self._rest[:PIECE_BYTES], self._rest[PIECE_BYTES:]
            self._on_progress()
            self._transport.write(piece)
            if not self._rest:
                self._on_written()
                if self._has_peer_finished and not self._transport.is_closing():
                    self._transport.close()
