"""One TCP connection: an HTTP request, and then most likely a websocket.

The `websockets` library does the handshake, and every frame that is not plain: control, fragmented,
text, unmasked, too big. A whole binary message, which is nearly all traffic, skips its parser; that
is several microseconds of each call.
"""

from __future__ import annotations

import asyncio
import logging
import socket
from dataclasses import replace
from http import HTTPStatus
from struct import Struct
from time import monotonic
from typing import TYPE_CHECKING, Any

from websockets import frames
from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from thinkwheel_protocol import CloseCode

from ..sessions.rate_limit import RateLimit
from ..speedups import shared_with_c, with_shortcut
from .download import PIECE_BYTES, STALL_SECONDS, Download
from .masking import unmask
from .site import Listener, Site, reply

if TYPE_CHECKING:
    from .sockets import Sockets

logger = logging.getLogger("thinkwheel.websocket")
logger.setLevel(logging.WARNING)  # at DEBUG the library would log frames, and so tokens

CLOSE_SECONDS = 2.0
"""A closed connection gets this long to take its last bytes. Then it is cut."""
SEND_BUFFER_BYTES = 256 * 1024
"""Left to itself, the kernel hides megabytes of a slow client's backlog from us."""

COPIED_BYTES = 4096
"""A longer message may be for many sockets, so `Sockets.share` says whether to copy it."""

SHORT_READ = 1024
"""Too few frames fit in it to be worth timing. A fragment this small is waste, like a ping."""
LONG_READ = 64 * 1024
"""After one, others get their turn. uvloop would go on reading a full socket, 32 times."""

WHOLE_BINARY = 0x82
MASKED = 0x80
_SHORT_HEADERS = tuple(bytes([WHOLE_BINARY, length]) for length in range(126))
_MEDIUM_HEADER, _LONG_HEADER = Struct("!BBH").pack, Struct("!BBQ").pack
_SHORT_FRAMES = [
    (6 + length if 0 <= length < 126 else SHORT_READ + 1, Struct(f"2x4s{abs(length)}s").unpack_from)
    for length in range(-MASKED, MASKED)
]
"""By a frame's second byte: its size, and what takes its mask and payload. Others never fit."""


@shared_with_c
class WebSocket(asyncio.Protocol):
    _transport: asyncio.Transport

    __slots__ = (
        "_awaits_turn", "_connection", "_deadline", "_fragments", "_is_admitted", "_is_writable",
        "_library", "_limits", "_longest", "_max_length", "_rate_limit", "_site", "_sockets",
        "_takes_parts", "_transport", "_unread", "_unwritten", "_wants_reading",
    )  # fmt: skip

    def __init__(self, sockets: Sockets, site: Site) -> None:
        self._sockets, self._site, self._limits = sockets, site, sockets.limits
        self._max_length = self._limits.message_bytes
        self._library = ServerProtocol(max_size=self._max_length, logger=logger)
        self._connection: Listener | None = None
        self._unread = b""
        self._unwritten: list[bytes] = []
        self._fragments: list[bytes] = []
        self._is_writable = self._awaits_turn = False
        self._wants_reading = True
        self._longest = 0  # of the messages sent
        self._rate_limit = RateLimit(self._limits.calls_per_second, monotonic())
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        # Only uvloop's bare socket gains by `writelines`. TLS makes a record of each part, and
        # asyncio's own did not call `pause_writing` in early 3.12 and 3.13 (CPython's gh-127655).
        is_asyncios = isinstance(transport, asyncio.BaseTransport)
        self._takes_parts = not is_asyncios and transport.get_extra_info("sslcontext") is None
        transport.set_write_buffer_limits(self._limits.queued_bytes)
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES
        )
        self._is_admitted = self._sockets.admit(self)
        self._cut_after(self._limits.handshake_seconds if self._is_admitted else CLOSE_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_writable = False
        self._cut_after(None)
        self._sockets.remove(self)
        if self._connection is not None:
            self._connection.lost(on_purpose=self._closed_on_purpose())

    def pause_writing(self) -> None:
        """Past `queued_bytes`, so it has acknowledged what it never read. A close frame would only
        queue behind the rest."""
        if self._connection is not None:
            logger.warning(
                "dropped a client that is over %d bytes behind", self._limits.queued_bytes
            )
            self._is_writable = False
            asyncio.get_running_loop().call_soon(self._transport.abort)

    @with_shortcut
    def data_received(self, data: bytes) -> None:
        if not self._is_writable or self._connection is None:
            if self._connection is None:
                self._read_request(data)
            return
        if self._unread:
            data = self._unread + data
        if self._awaits_turn:  # TLS may still hand over what it has decrypted
            self._unread = data
            return
        messages, at, size = [], 0, len(data)
        if size <= SHORT_READ and size <= self._max_length and not self._fragments:
            while at + 1 < size and data[at] == WHOLE_BINARY:
                length, unpack = _SHORT_FRAMES[data[at + 1]]
                if at + length > size:
                    break
                mask, masked = unpack(data, at)
                messages.append(unmask(masked, mask))
                at += length
        self._unread = b"" if at == size else self._read_frames(data, at, messages)
        if messages:
            self._connection.receive(messages)
        if not self._is_writable:
            self._end_connection(self._connection)

    def _read_frames(self, data: bytes, at: int, messages: list[bytes]) -> bytes:
        """Of any kind and length. Returns what is left for later."""
        size, max_length, until = len(data), self._max_length, 0.0
        if size > SHORT_READ:
            until = monotonic() + self._limits.turn_seconds
            self._awaits_turn = size - len(self._unread) > LONG_READ
        while at + 1 < size:
            if until and at and monotonic() > until:
                self._awaits_turn = True
                break
            kind, length, start = data[at], data[at + 1] ^ MASKED, at + 6
            if length >= 126:
                extra = 2 if length == 126 else 8 if length == 127 else 0
                if start - 4 + extra > size:
                    break
                length = int.from_bytes(data[at + 2 : at + 2 + extra]) if extra else max_length + 1
                start += extra
            end = start + length
            if length > max_length:  # or not masked: either way the library will refuse it
                end = size
            elif end > size:
                break
            elif kind == WHOLE_BINARY and not self._fragments:
                messages.append(unmask(data[start:end], data[start - 4 : start]))
                at = end
                continue
            self._read_with_library(data[at:end], messages)
            at = end if self._is_writable else size
        if self._awaits_turn:
            self.set_reading(self._wants_reading)
            asyncio.get_running_loop().call_soon(self._read_on)
        return data[at:]

    @with_shortcut
    def send(self, message: bytes) -> None:
        if self._is_writable:
            length = len(message)
            if length < 126:
                header = _SHORT_HEADERS[length]
            elif length < 2**16:
                header = _MEDIUM_HEADER(WHOLE_BINARY, 126, length)
            else:
                header = _LONG_HEADER(WHOLE_BINARY, 127, length)
                if length > self._longest:  # one message may be of any size
                    self._longest = length
                    self._transport.set_write_buffer_limits(self._limits.queued_bytes + length)
            if not self._unwritten:
                self._sockets.write_soon(self)
            if length > COPIED_BYTES:
                self._unwritten += self._sockets.share(header, message)
            else:
                self._unwritten.append(header + message)

    @with_shortcut
    def write(self) -> None:
        parts, self._unwritten = self._unwritten, []
        if parts and not self._transport.is_closing():
            if len(parts) == 1:
                self._transport.write(parts[0])
            elif self._takes_parts:
                self._transport.writelines(parts)
            else:
                self._transport.write(b"".join(parts))

    def close(self) -> None:
        if self._is_writable:
            self._library.send_close(frames.CloseCode.NORMAL_CLOSURE)
            self._flush()
        self._finish()

    def set_reading(self, reading: bool) -> None:
        self._wants_reading = reading
        if self._transport.is_closing():
            return
        if reading and not self._awaits_turn:
            self._transport.resume_reading()
        else:
            self._transport.pause_reading()

    def abort(self) -> None:
        self._transport.abort()

    def _read_on(self) -> None:
        self._awaits_turn = False
        if self._is_writable:
            self.set_reading(self._wants_reading)
            self.data_received(b"")

    def _read_request(self, data: bytes) -> None:
        if self._library.eof_sent:
            return
        # Frames may follow in the same read, and the library must not start on them.
        head, blank_line, rest = (self._unread + data).partition(b"\r\n\r\n")
        self._library.receive_data((head + blank_line)[len(self._unread) :])
        self._unread = head[-3:]
        path, large_body = "", None
        for request in self._library.events_received():
            assert isinstance(request, Request)
            self._unread, path = b"", request.path.partition("?")[0]
            if self._is_admitted:
                response = self._site.respond(request) or self._library.accept(request)
            else:
                response = reply("Too many connections.\n", status=HTTPStatus.SERVICE_UNAVAILABLE)
            if len(response.body) > PIECE_BYTES:
                large_body, response = memoryview(response.body), replace(response, body=b"")
            self._library.send_response(response)
        self._flush()
        if large_body is not None:
            Download(
                self._transport,
                large_body,
                on_progress=lambda: self._cut_after(STALL_SECONDS),
                on_written=lambda: self._finish(STALL_SECONDS),
                on_lost=self.connection_lost,
            ).start()
        elif self._library.eof_sent:
            self._finish(self._limits.handshake_seconds)
        elif self._library.state is State.OPEN:
            self._is_writable = True
            self._cut_after(None)
            self._connection = self._site.endpoints.get(path, self._site.connect)(self)
            self.data_received(rest)

    def _read_with_library(self, data: bytes, messages: list[bytes]) -> None:
        self._library.receive_data(data)
        for frame in self._library.events_received():
            assert isinstance(frame, Frame)
            if self._is_flood(frame):
                self._library.fail(frames.CloseCode.POLICY_VIOLATION, "too many idle frames")
            elif frame.opcode is Opcode.TEXT:
                self._library.fail(frames.CloseCode.UNSUPPORTED_DATA, "messages must be binary")
            elif frame.opcode in (Opcode.BINARY, Opcode.CONT):
                if frame.data or not self._fragments:
                    self._fragments.append(bytes(frame.data))
                if frame.fin:
                    messages.append(b"".join(self._fragments))
                    self._fragments.clear()
        self._flush()
        if self._library.state is not State.OPEN:
            self._is_writable = False

    def _is_flood(self, frame: Frame) -> bool:
        """The connection limits messages. This limits the frames that make none."""
        is_scrap = frame.opcode is Opcode.CONT and not frame.fin and len(frame.data) < SHORT_READ
        if not (is_scrap or frame.opcode in (Opcode.PING, Opcode.PONG)):
            return False
        self._rate_limit.fill(monotonic())
        return self._rate_limit.note_waste()

    def _end_connection(self, connection: Listener) -> None:
        """The client sent a close frame, or the library refused one of its frames."""
        refusal = self._library.close_sent
        self._finish()
        if self._library.close_rcvd is not None or refusal is None:
            connection.lost(on_purpose=self._closed_on_purpose())
        else:
            connection.reject(CloseCode.MALFORMED, refusal.reason)

    def _closed_on_purpose(self) -> bool:
        received = self._library.close_rcvd  # a page that unloads sends GOING_AWAY, and may be back
        return received is not None and received.code == frames.CloseCode.NORMAL_CLOSURE

    def _flush(self) -> None:
        self._unwritten += filter(None, self._library.data_to_send())
        self.write()

    def _finish(self, seconds: float = CLOSE_SECONDS) -> None:
        """Stop writing, but read on: closing on unread input would reset the peer, and could
        destroy our last words before it reads them."""
        self._is_writable = False
        self.write()  # after the EOF it would raise, and hold up the other sockets of this turn
        if self._transport.is_closing():
            return
        self._cut_after(seconds)
        self._transport.resume_reading()
        if not self._transport.can_write_eof():
            self._transport.close()
            return
        try:
            self._transport.write_eof()
        except OSError:  # the peer has gone, and asyncio's own loop has yet to notice
            self.abort()

    def _cut_after(self, seconds: float | None) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
        loop = asyncio.get_running_loop()
        self._deadline = None if seconds is None else loop.call_later(seconds, self.abort)
