"""The files on their way to one client.

They go as events, so a resume goes on from the very byte. Each frame takes one batch of parts, and
a Ping after it times its arrival. The window, which is what may be in flight, follows those times,
so that a frame behind a file waits about QUEUE_SECONDS, whatever the link's speed and length.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from math import inf
from typing import Protocol

from msgspec import Struct

from thinkwheel_protocol import RpcError
from thinkwheel_protocol.values.plain import unboxed
from thinkwheel_protocol.wire.file_names import plain_file_name
from thinkwheel_protocol.wire.messages import Event, FilePart

from .events import Events
from .sender import Sender

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_WAITING_BYTES = 2 * MAX_FILE_BYTES
QUEUE_SECONDS = 0.15
FIRST_WINDOW, LEAST_WINDOW, LARGEST_WINDOW = 2 * 1024, 1024, 1024 * 1024
FILE_OVERHEAD = 256
"""A file counts as this many bytes more, so that empty ones are limited too."""


class Stream(Protocol):
    """A session."""

    events: Events

    def emit(self, event: Event) -> None: ...


class Batch(Struct, gc=False):
    size: int
    last_event: int
    """The count of events, up to its last."""
    in_flight: int
    """Its bytes, and those that were ahead of it when it left."""
    sent_at: float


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
        self._window: float = FIRST_WINDOW
        self._batch_size: float = FIRST_WINDOW
        self._round_trip = inf
        self._batches: deque[Batch] = deque()  # in flight
        self.in_flight = 0  # their bytes
        self._unsent = 0  # bytes of the next batch, which waits for a frame
        self._last_event = 0

    def add(self, name: str, data: bytes) -> None:
        if self.waiting_bytes + len(data) > MAX_WAITING_BYTES:
            raise RpcError(f"{name} must wait: too many earlier downloads are still on their way")
        self._files.append((name, data))
        self.waiting_bytes += len(data) + FILE_OVERHEAD
        self._prepare_batch()

    def note_frame(self, sender: Sender, *, is_first: bool) -> None:
        """A frame with events has left. If it has a batch, ask to hear of its arrival."""
        now, size = self._now(), self._unsent
        has_batch = size > 0 and self._stream.events.sent >= self._last_event
        for batch in self._batches if is_first else ():  # a new connection repeats them
            batch.sent_at = now
        if has_batch:
            self.in_flight, self._unsent = self.in_flight + size, 0
            self._batches.append(Batch(size, self._last_event, self.in_flight, now))
        if has_batch or (is_first and self._batches):
            sender.ping([])
            self._prepare_batch()

    def acknowledge(self, events_heard: int, sender: Sender) -> None:
        batch = None
        while self._batches and self._batches[0].last_event <= events_heard:
            batch = self._batches.popleft()
            self.in_flight -= batch.size
        if batch is not None:
            most = 0.75 * (self.in_flight + sender.room)  # play has the rest
            self._resize(batch, min(most, LARGEST_WINDOW))
            self._prepare_batch()

    def send_all(self) -> None:
        self._fill(self._unsent + self.waiting_bytes)

    def _resize(self, batch: Batch, most: float) -> None:
        delay = self._now() - batch.sent_at
        if batch.in_flight <= self._window == LEAST_WINDOW:
            self._round_trip = delay  # so little cannot be the cause: the link is just longer now
        self._round_trip = min(self._round_trip, delay)
        queued, allowed = max(1e-3, delay - self._round_trip), self._round_trip + QUEUE_SECONDS
        # The link carries this in QUEUE_SECONDS. The round trip includes the time of a least batch.
        fits = (batch.size - LEAST_WINDOW) * QUEUE_SECONDS / queued
        window = batch.in_flight * allowed / max(1e-3, delay)
        if delay <= allowed:  # the link may be faster than it was asked to be
            wanted = max(window, batch.in_flight - batch.size + fits)
            window = max(self._window, min(wanted, 2 * batch.in_flight))
        self._window = max(LEAST_WINDOW, min(window, most))
        # Sent at once, a batch is itself a queue. It may take half of the time that is allowed.
        share = self._window * QUEUE_SECONDS / allowed
        self._batch_size = max(LEAST_WINDOW, min(self._window, max(fits, share) / 2))

    def _prepare_batch(self) -> None:
        room = self._window - self.in_flight
        if room >= self._batch_size / 8:  # a tiny one would only cost a Ping
            self._fill(int(min(self._batch_size, room)))

    def _fill(self, size: int) -> None:
        files, stream = self._files, self._stream
        while files and self._unsent < size:
            name, data = files[0]
            part = data[self._offset : self._offset + size - self._unsent]
            self._offset += len(part)
            self.waiting_bytes -= len(part)
            self._unsent += len(part)
            if self._offset == len(data):
                files.popleft()
                self._offset = 0
                self.waiting_bytes -= FILE_OVERHEAD
                self._unsent += FILE_OVERHEAD
            stream.emit(FilePart(name, len(data), part))
            self._last_event = stream.events.sent + len(stream.events.unsent)
