"""The socket on which a page's SDK is sent the world, as any client is.

After a seek it gets another Welcome on the same socket. It then does as after a drop that lost its
session: it takes a snapshot, keeps what is still shown, and lets go of the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from msgspec import msgpack

from thinkwheel_protocol import PROTOCOL_VERSION, CloseCode
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.wire import diff, to_wire
from thinkwheel_protocol.wire.messages import (
    PING_SECONDS,
    Ack,
    Amend,
    ClientMessage,
    Goodbye,
    Hello,
    Hide,
    Ping,
    Show,
)

from ..hosting.connection import Link
from ..hosting.runtime import Runtime
from ..hosting.seats import Seat
from ..scheduling.clock import Clock
from ..scheduling.lifecycle import Refusal
from ..sessions.counters import Counters
from ..sessions.limits import Limits
from ..sessions.sender import Sender
from ..sessions.session import Session

_decode = msgpack.Decoder(ClientMessage).decode
_sessions = count(1)


class Feed:
    """A Listener to its socket, and a Channel to one session after another."""

    def __init__(self, clock: Clock, link: Link, on_hello: Callable[[Feed, str], bool]) -> None:
        """`on_hello` takes the client's token, and says whether that names a visit."""
        self.is_open, self._has_hello = True, False
        self.session: Session | None = None
        self.sender = Sender(link.send, clock.now, Counters())
        self._clock, self._link, self._on_hello = clock, link, on_hello
        self._runtime: Runtime | None = None
        self._trees: dict[str, Node] = {}
        self._next_ping = clock.call_later(PING_SECONDS, self._ping)

    def begin(self, runtime: Runtime, seat: Seat) -> None:
        """Show a world through this seat's eyes, in place of any other."""
        self._runtime, self._trees = runtime, {}
        self.sender = Sender(self._link.send, self._clock.now, Counters())
        seat.session = Session(runtime.sessions, seat.viewer, seat.screens, str(next(_sessions)))
        seat.session.attach(self, [])
        self.sender.start_pacing(
            Limits().queued_bytes / 2,
            0,
            lambda: runtime.ticker.current_beat() / runtime.world.tick_rate,
            takes_pieces=False,  # the next Welcome must not come between two
        )

    def end(self) -> None:
        """Send nothing more of that world."""
        self.session = self._runtime = None

    def show(self, trees: dict[str, Node]) -> None:
        """All that should be on the screen now."""
        assert self.session is not None
        before, self._trees = self._trees, trees
        for key in before.keys() - trees.keys():
            self.session.emit(Hide(key))
        for key, tree in trees.items():
            if key not in before:
                self.session.emit(Show(key, to_wire(tree)))
            elif changes := diff(before[key], tree):
                self.session.emit(Amend(key, changes))

    def send_frames(self) -> None:
        """One, or as much of a snapshot as there is room for."""
        if self._runtime is not None and (session := self.session) is not None:
            self._runtime.publish()
            while not session.is_joined and self.sender.has_room and self.session is session:
                self._runtime.publish()

    def receive(self, messages: list[bytes], /) -> None:
        for data in messages:
            try:
                message = _decode(data) if self._has_hello else msgpack.decode(data, type=Hello)
            except (ValueError, RecursionError) as error:
                self.reject(CloseCode.MALFORMED, str(error)[:200])
                return
            if isinstance(message, Hello):
                self._greet(message)
            elif isinstance(message, Ack) and self.session is not None:  # the rest would be inputs
                self.session.events.acknowledge(message.events_heard)
                self.sender.acknowledge(message.events_heard)

    def lost(self, *, on_purpose: bool = False) -> None:
        self.is_open = False
        self._next_ping.cancel()
        self._link.close()
        self.end()

    def reject(self, code: CloseCode, reason: str) -> None:
        self._link.send(msgpack.encode(Goodbye(code, reason)))
        self.lost()

    def close(self, why: Refusal) -> None:
        """The player has left. The page may yet be shown another moment."""

    def end_soon(self, why: Refusal) -> None:
        """The page is far behind. It will be back, for a snapshot."""
        self.lost()

    def resume_soon(self) -> None:
        """No message ever waits."""

    def _greet(self, hello: Hello) -> None:
        self._has_hello = True
        if hello.version != PROTOCOL_VERSION or not self._on_hello(self, hello.token or ""):
            self.reject(CloseCode.REFUSED, "open the replay's page again")

    def _ping(self) -> None:
        self._next_ping = self._clock.call_later(PING_SECONDS, self._ping)
        if self.session is not None:
            self.sender.ping([])
        elif self._has_hello:
            self._link.send(msgpack.encode(Ping(0)))
        else:
            self.lost()
