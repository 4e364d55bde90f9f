"""The files on their way to one client.

They go as events, so a resume goes on from the very byte. One batch of parts is in flight at a
time, sized so that a frame behind it waits about QUEUE_SECONDS, whatever the link's speed.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from math import inf
from typing import Protocol

from thinkwheel_protocol import RpcError
from thinkwheel_protocol.values.plain import unboxed
from thinkwheel_protocol.wire.file_names import plain_file_name
from thinkwheel_protocol.wire.messages import Event, FilePart

from .events import Events
from .sender import Sender

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_WAITING_BYTES = 2 * MAX_FILE_BYTES
QUEUE_SECONDS = 0.15
FIRST_BATCH, LEAST_BATCH, LARGEST_BATCH = 2 * 1024, 1024, 1024 * 1024
FILE_OVERHEAD = 256
"""A file counts as this many bytes more, so that empty ones are limited too."""


class Stream(Protocol):
    """A session."""

    events: Events

    def emit(self, event: Event) -> None: ...


def checked_file(name: str, data: bytes | str) -> tuple[str, bytes]:
    if not isinstance(name, str):
        raise TypeError(f"download() takes a file's name as a str, not {type(name).__name__}")
    name = plain_file_name(unboxed(name))
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise TypeError(f"download({name!r}) takes bytes or text, not {type(data).__name__}")
    if len(data) <= MAX_FILE_BYTES:
        data = data.encode() if isinstance(data, str) else bytes(data)
    if isinstance(data, str) or len(data) > MAX_FILE_BYTES:
        raise ValueError(f"download({name!r}): a file can have at most {MAX_FILE_BYTES:,} bytes")
    return name, data


class Downloads:
    def __init__(self, stream: Stream, now: Callable[[], float]) -> None:
        self._stream, self._now = stream, now
        self._files: deque[tuple[str, bytes]] = deque()
        self._offset = 0  # in the first file
        self.waiting_bytes = 0
        self._batch = FIRST_BATCH
        self._in_flight = 0  # bytes of the batch
        self._last_event = 0  # the count of events, up to the batch's last
        self._sent_at: float | None = None
        self._round_trip = inf

    def add(self, name: str, data: bytes) -> None:
        if self.waiting_bytes + len(data) > MAX_WAITING_BYTES:
            raise RpcError(f"{name} must wait: too many earlier downloads are still on their way")
        self._files.append((name, data))
        self.waiting_bytes += len(data) + FILE_OVERHEAD
        self._fill(self._batch)

    def note_frame(self, sender: Sender, *, is_first: bool) -> None:
        """A frame with events has left. If it has the batch, ask to hear of its arrival."""
        is_news = self._sent_at is None or is_first  # on a new connection, it may be a repeat
        if self._in_flight and is_news and self._stream.events.sent >= self._last_event:
            self._sent_at = self._now()
            sender.ping([])

    def acknowledge(self, events_heard: int, sender: Sender) -> None:
        if self._sent_at is None or events_heard < self._last_event:
            return
        delay = self._now() - self._sent_at
        if self._batch == LEAST_BATCH:  # so little cannot be the cause: the link is just longer now
            self._round_trip = delay
        self._round_trip = min(self._round_trip, delay)
        fits = self._in_flight * QUEUE_SECONDS / max(1e-3, delay - self._round_trip)
        if 2 * self._in_flight > self._batch:  # a short one says little of the link's speed
            most = min(fits, 2 * self._batch, sender.room / 2, LARGEST_BATCH)
            self._batch = int(max(LEAST_BATCH, most))
        self._in_flight, self._sent_at = 0, None
        self._fill(self._batch)

    def send_all(self) -> None:
        self._fill(self._in_flight + self.waiting_bytes)

    def _fill(self, batch: int) -> None:
        files, stream = self._files, self._stream
        while files and self._in_flight < batch:
            name, data = files[0]
            part = data[self._offset : self._offset + batch - self._in_flight]
            self._offset += len(part)
            self.waiting_bytes -= len(part)
            self._in_flight += len(part)
            if self._offset == len(data):
                files.popleft()
                self._offset = 0
                self.waiting_bytes -= FILE_OVERHEAD
                self._in_flight += FILE_OVERHEAD
            stream.emit(FilePart(name, len(data), part))
            self._last_event, self._sent_at = stream.events.sent + len(stream.events.unsent), None
