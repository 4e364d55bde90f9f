"""One socket's protocol state: messages in, messages out, and no I/O."""

from __future__ import annotations

import logging
from collections import deque
from typing import TYPE_CHECKING, Protocol

from msgspec import msgpack

from thinkwheel_protocol import CloseCode, ErrorCode
from thinkwheel_protocol.wire.messages import (
    MISSED_PINGS,
    Ack,
    Answer,
    Call,
    ClientMessage,
    Goodbye,
    Message,
    Ping,
)

from .handshake import Handshake

if TYPE_CHECKING:
    from .host import Host
    from .session import Session

logger = logging.getLogger("thinkwheel")

_decode = msgpack.Decoder(ClientMessage).decode

INBOX_PAUSE = 64
"""With this many messages waiting, we stop reading, and TCP holds the client back."""
FLOOD_SECONDS = 10
"""A client that is this many seconds' worth of messages past its rate is closed."""


class Link(Protocol):
    """A transport. None of these may call back into the connection before returning."""

    def send(self, message: bytes) -> None: ...
    def close(self) -> None: ...
    def set_reading(self, reading: bool) -> None: ...


class Connection:
    def __init__(self, host: Host, link: Link) -> None:
        self.host, self.link = host, link
        self.session: Session | None = None
        self.is_open = True
        self._handshake: Handshake | None = Handshake(self)
        self._inbox: deque[bytes] = deque()
        self._is_paused = self._is_resuming = self._is_leaving = False
        self._silent_pings = 0
        self._allowance = host.limits.calls_per_second  # a token bucket
        self._allowance_at = host.clock.now()
        self._deadline = host.clock.call_later(host.limits.handshake_seconds, self._time_out)

    def receive(self, messages: list[bytes]) -> None:
        """Take the messages of one read. Their replies leave together."""
        if not self.is_open:
            return
        self._silent_pings = 0
        self._inbox += messages
        if self._handshake is not None and not self._handshake.has_begun:
            self._handshake.begin(self._inbox.popleft())
        self._take_turn()

    def lost(self, *, on_purpose: bool = False) -> None:
        """The link is gone. A client that closed it on purpose leaves; any other drops."""
        if not self.is_open:
            return
        if on_purpose and self.session is not None:
            self._is_leaving = True  # once what it sent before has run
            self._take_turn()
        else:
            self._end(CloseCode.LOST, "", retry=True)

    def reject(self, code: CloseCode, reason: str) -> None:
        """The client broke the protocol or a limit, and has lost its seat."""
        self._end(code, reason, retry=False)

    def send(self, message: Message) -> None:
        self.link.send(msgpack.encode(message))

    def close(self, code: CloseCode, reason: str, *, retry: bool = False) -> None:
        if not self.is_open:
            return
        self.is_open = False
        self._inbox.clear()
        self._deadline.cancel()
        if code not in (CloseCode.LEFT, CloseCode.LOST):
            reason = reason.encode(errors="replace").decode()
            logger.debug("closing a connection: %s %r", code, reason)
            self.send(Goodbye(code, reason, retry))
        self.link.close()
        if self._handshake is not None:
            self._handshake.abandon()
        self.host.disconnected(self)

    def seated(self) -> None:
        self._handshake = None
        self._deadline.cancel()
        self.host.seated(self)

    def ping(self) -> None:
        if self.session is None:
            return
        self._silent_pings += not self._is_paused
        if self._silent_pings > MISSED_PINGS:
            self.lost()
        else:
            runtime = self.session.runtime
            self.send(Ping(runtime.current_tick() / runtime.world.tick_rate))

    def resume_soon(self) -> None:
        """Go on with the inbox, after everyone else has had a turn."""
        if (self._inbox or self._is_leaving) and not self._is_resuming:
            self._is_resuming = True
            self.host.clock.call_later(0, self._resume)

    def _resume(self) -> None:
        self._is_resuming = False
        self._take_turn()

    def _take_turn(self) -> None:
        session, inbox = self.session, self._inbox
        if session is not None and not self._is_resuming:
            runtime = session.runtime
            if runtime.mid_tick:
                self._is_resuming = True
                runtime.between_ticks(self._resume)
            else:
                if session.is_joined:
                    self._handle_inbox(session)
                if self._is_leaving and self.session and not inbox:
                    runtime.seating.leave(session.player)
                if runtime.talking or runtime.closing:
                    runtime.settle()
        if (len(inbox) >= INBOX_PAUSE) != self._is_paused and self.is_open:
            self._is_paused = not self._is_paused
            self.link.set_reading(not self._is_paused)

    def _handle_inbox(self, session: Session) -> None:
        inbox, runtime, limits = self._inbox, session.runtime, session.limits
        clock, rate = runtime.clock.now, limits.calls_per_second
        began = clock()
        self._allowance = min(rate, self._allowance + (began - self._allowance_at) * rate)
        self._allowance_at = began
        while inbox and not session.holds and not runtime.closing:
            try:
                message = _decode(inbox.popleft())
            except (ValueError, TypeError, RecursionError) as error:
                self.reject(CloseCode.MALFORMED, str(error)[:200])
                return
            self._allowance -= 1
            if (
                type(message) is Call
                and self._allowance >= 0
                and message.serial > session.last_call
            ):
                session.last_call = message.serial
                if not runtime.world._time:
                    runtime.wake()
                session.calls.receive(message)
            else:
                self._handle_other(session, message)
            if inbox and clock() - began > limits.turn_seconds:
                self.resume_soon()
                return

    def _handle_other(self, session: Session, message: ClientMessage) -> None:
        rate = session.limits.calls_per_second
        if self._allowance < -FLOOD_SECONDS * rate:
            self.reject(CloseCode.OVER_LIMIT, f"far more than {rate:g} messages a second")
        elif isinstance(message, Ack):  # what the server asked for does not count
            self._allowance += session.acknowledge(message.events_heard)
        elif isinstance(message, Answer):
            self._allowance += session.player._seat.requests.receive(message, session)
        elif message.serial <= session.last_call:
            self.reject(CloseCode.MALFORMED, "call serials must rise")
        else:
            session.last_call = message.serial
            serial = message.serial if message.wants_reply else 0
            session.calls.refuse(serial, ErrorCode.OVER_LIMIT, f"more than {rate:g} calls a second")

    def _time_out(self) -> None:
        seconds = self.host.limits.handshake_seconds
        self.close(CloseCode.OVER_LIMIT, f"the handshake took over {seconds:g} s", retry=True)

    def _end(self, code: CloseCode, reason: str, *, retry: bool) -> None:
        session = self.session
        self.close(code, reason, retry=retry)
        if session is None:
            return

        def unseat() -> None:
            if session.connection is self:  # else the client is back already
                seating = session.runtime.seating
                (seating.drop if retry else seating.leave)(session.player)

        session.runtime.between_ticks(unseat)
