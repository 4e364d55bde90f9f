"""Flow control: how much may be on its way to one client.

Kernels and proxies hide megabytes of backlog, so only the client can say what has arrived. It
answers each Ping with an Ack. A Ping thus marks a place in the stream, and the time until its Ack
gives the link's speed. The window is what the link carries in a round trip and QUEUE_SECONDS.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from math import inf

from msgspec import Struct, msgpack

from thinkwheel_protocol.wire.messages import ACK_EVERY, Piece, Ping

from ..speedups import shared_with_c
from .counters import Counters

QUEUE_SECONDS = 0.5
FIRST_WINDOW = 128 * 1024
LEAST_WINDOW = 32 * 1024
MARK_BYTES, MARK_SECONDS = 8 * 1024, 0.25
"""A mark follows this much of both, or else a quarter of the window."""
OVERDUE_SECONDS = 0.125
"""A mark that is this much later than the window allows for shows that the link has slowed."""


class Mark(Struct, gc=False):
    bytes_sent: int
    events_sent: int
    time: float
    in_flight: int
    in_flight_since: float


@shared_with_c
class Sender:
    """It never refuses a message. While it has no room, the session makes none."""

    __slots__ = (
        "_arrived", "_arrived_at", "_check_at", "_counters", "_events_heard", "_events_sent",
        "_is_split", "_last_mark", "_marks", "_most", "_now", "_queue", "_review_at",
        "_review_time", "_round_trip", "_sent", "_takes_pieces", "_window", "_world_time", "_write",
        "has_room",
    )  # fmt: skip

    def __init__(
        self, write: Callable[[bytes], None], now: Callable[[], float], counters: Counters
    ) -> None:
        self.has_room = True
        self._write, self._now, self._counters = write, now, counters
        self._sent = self._arrived = self._events_sent = self._events_heard = 0
        self._window = self._most = self._round_trip = inf
        # Sending needs no review short of `_check_at` bytes, nor short of both of the others.
        self._check_at, self._review_at, self._review_time = inf, 0.0, 0.0
        self._marks: deque[Mark] = deque()  # with no Ack yet
        self._last_mark = Mark(0, 0, now(), 0, 0)
        self._arrived_at = 0.0
        self._queue: deque[tuple[bytes | memoryview, int]] = deque()  # behind a long message
        self._takes_pieces = self._is_split = False

    @property
    def room(self) -> float:
        return self._window - (self._sent - self._arrived)

    @property
    def round_trip(self) -> float:
        """Seconds, or inf until a Ping has been answered."""
        return self._round_trip

    def start_pacing(
        self, most: float, events_sent: int, world_time: Callable[[], float], *, takes_pieces: bool
    ) -> None:
        """After the Welcome, which no Ping may come before."""
        self._events_sent = self._events_heard = events_sent
        self._world_time = world_time
        self._most, self._window = most, min(most, FIRST_WINDOW)
        self._takes_pieces = takes_pieces
        self._check_at = min(most, MARK_BYTES)

    def stop_pacing(self) -> None:
        """The connection is ending, so there is no later time to wait for."""
        self._window = self._most = inf
        self._send_queue()

    def send(self, message: bytes, events: int = 0) -> None:
        """`events` is the number that the client will count in it."""
        size = len(message)
        sent = self._sent + size
        if sent < self._check_at or (sent < self._review_at and self._now() < self._review_time):
            self._sent = sent
            self._events_sent += events
            self._counters.bytes_sent += size
            write = self._write  # Python is quick to read a slot, but not to call one as a method
            write(message)
        elif size <= self._window and self._last_mark.bytes_sent and not self._queue:
            self._put(message)
            self._events_sent += events
            self._review()
        else:
            if not self._last_mark.bytes_sent:
                self.ping([])  # to time the round trip, while the link is empty
            self._queue.append((message, events))
            self._send_queue()

    def ping(self, peers: list[str]) -> None:
        self._put(msgpack.encode(Ping(self._world_time(), peers)))
        now = self._now()
        since = max(self._arrived_at, self._marks[0].time) if self._marks else now
        self._last_mark = Mark(
            self._sent, self._events_sent, now, self._sent - self._arrived, since
        )
        self._marks.append(self._last_mark)

    def acknowledge(self, events_heard: int) -> bool:
        """False if the Ack shows no mark to have arrived."""
        answers_ping = events_heard - self._events_heard < ACK_EVERY  # else a frame prompted it
        mark, marks, self._events_heard = None, self._marks, events_heard
        while marks and marks[0].events_sent < events_heard:
            mark = marks.popleft()
        if answers_ping and marks and marks[0].events_sent == events_heard:
            mark = marks.popleft()
        if mark is not None:
            self._arrived, self._arrived_at = mark.bytes_sent, self._now()
            if self._window < inf:
                self._resize_window(mark, self._arrived_at)
                self._send_queue()
        return mark is not None

    def _resize_window(self, mark: Mark, now: float) -> None:
        delay, was_empty = now - mark.time, mark.in_flight < MARK_BYTES
        if was_empty or delay < self._round_trip:
            self._round_trip = delay
        allowed = self._round_trip + QUEUE_SECONDS
        fits = allowed * mark.in_flight / max(1e-3, now - mark.in_flight_since)
        if delay <= allowed:  # the link may be faster than it was asked to be
            if self._window >= fits or self._window >= 4 * mark.in_flight:
                return
            fits = min(fits, 4 * mark.in_flight)
        self._window = min(self._most, max(LEAST_WINDOW, fits))

    def _send_queue(self) -> None:
        queue = self._queue
        while queue:
            message, events = queue[0]
            if self._is_split or (self._takes_pieces and len(message) > self._window):
                if self.room <= 0:
                    break
                size = max(1, int(min(len(message), self._window / 4)))
                piece, rest = bytes(message[:size]), memoryview(message)[size:]
                self._is_split = bool(rest)
                message = msgpack.encode(Piece(piece, is_last=not rest))
                queue[0] = rest, events
            self._put(bytes(message))
            if not self._is_split:
                queue.popleft()
                self._events_sent += events
            self._review()
        self._review()  # the window may have shrunk

    def _review(self) -> None:
        """Mark the stream and see if there is room. Then say when either could next change."""
        now = self._now()
        least_at, time, most_at = self._next_mark()
        if self._window < inf and (
            self._sent >= most_at or (self._sent >= least_at and now >= time)
        ):
            self.ping([])
            least_at, time, most_at = self._next_mark()
        full_at, overdue_time = self._arrived + self._window, inf
        if self._marks and self._window < inf:
            overdue_time = self._marks[0].time + self._round_trip + QUEUE_SECONDS + OVERDUE_SECONDS
        self.has_room = not self._queue and self._sent < full_at and now <= overdue_time
        # Each is the lesser of two, without `min`, which is slow.
        self._check_at = 0 if self._queue else least_at if least_at < most_at else most_at
        self._review_at = (most_at if most_at < full_at else full_at) if self.has_room else 0
        self._review_time = time if time < overdue_time else overdue_time

    def _next_mark(self) -> tuple[float, float, float]:
        """It is due once both the first place and the time have come, or else the second place.

        An Ack costs as much as a few frames, so a link that has answered every mark gets fewer.
        """
        last, spacing = self._last_mark, 1 if self._marks else 2
        return (
            last.bytes_sent + spacing * MARK_BYTES,
            last.time + spacing * MARK_SECONDS,
            last.bytes_sent + self._window / 4,
        )

    def _put(self, message: bytes) -> None:
        self._sent += len(message)
        self._counters.bytes_sent += len(message)
        self._write(message)
