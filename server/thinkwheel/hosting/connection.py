"""One socket's protocol state: messages in, messages out, and no I/O."""

from __future__ import annotations

import logging
from collections import deque
from typing import TYPE_CHECKING, Protocol

from msgspec import msgpack

from thinkwheel_protocol import CloseCode, ErrorCode
from thinkwheel_protocol.values.plain import MAX_DEPTH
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
from .refusal import Refusal

if TYPE_CHECKING:
    from ..fleet.host import Host
    from .session import Session

logger = logging.getLogger("thinkwheel")

_decode = msgpack.Decoder(ClientMessage).decode

INBOX_PAUSE = 64
"""With this many messages waiting, we stop reading, and TCP holds the client back."""


class Link(Protocol):
    """A transport. None of these may call back into the connection before returning."""

    def send(self, message: bytes) -> None: ...
    def close(self) -> None: ...
    def set_reading(self, reading: bool) -> None: ...


class Connection:
    __slots__ = (
        "_deadline", "_handshake", "_inbox", "_is_leaving", "_is_paused", "_is_resuming",
        "_silent_pings", "host", "is_open", "link", "session",
    )  # fmt: skip

    def __init__(self, host: Host, link: Link) -> None:
        self.host, self.link = host, link
        self.session: Session | None = None
        self.is_open = True
        self._handshake: Handshake | None = Handshake(self)
        self._inbox: deque[bytes] = deque()
        self._is_paused = self._is_resuming = self._is_leaving = False
        self._silent_pings = 0
        self._deadline = host.clock.call_later(host.limits.handshake_seconds, self._time_out)

    def receive(self, messages: list[bytes]) -> None:
        """Take the messages of one read. Their replies leave together."""
        if not self.is_open:
            return
        self._silent_pings = 0
        self._inbox += messages
        self.host.counters.bytes_received += sum(map(len, messages))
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
            self._end(Refusal(CloseCode.LOST, "", retry=True))

    def reject(self, code: CloseCode, reason: str) -> None:
        """The client broke the protocol or a limit, and has lost its seat."""
        self._end(Refusal(code, reason))

    def send(self, message: Message) -> None:
        data = msgpack.encode(message)
        self.host.counters.bytes_sent += len(data)
        self.link.send(data)

    def close(self, why: Refusal | None) -> None:
        """With None, the client needs no more word."""
        if not self.is_open:
            return
        self.is_open = False
        self._inbox.clear()
        self._deadline.cancel()
        if why is not None and why.code not in (CloseCode.LEFT, CloseCode.LOST):
            reason = why.reason.encode(errors="replace").decode()
            logger.debug("closing a connection: %s %r", why.code, reason)
            self.send(Goodbye(why.code, reason, why.retry, why.moved_to))
        self.link.close()
        del self.host.connections[self]
        if self._handshake is not None:
            self._handshake.abandon()

    def seated(self) -> None:
        self._handshake = None
        self._deadline.cancel()

    def ping(self) -> None:
        if self.session is None:
            return
        self._silent_pings += not self._is_paused
        if self._silent_pings > MISSED_PINGS:
            self.lost()
        else:
            self.tell_of([])

    def tell_of(self, peers: list[str]) -> None:
        if self.session is not None:
            runtime = self.session.runtime
            self.send(Ping(runtime.current_tick() / runtime.world.tick_rate, peers))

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
                if self._is_leaving and self.session and not inbox and not runtime.closing:
                    runtime.seating.leave(session.player)
                if runtime.talking or runtime.closing:
                    runtime.settle()
        if (len(inbox) >= INBOX_PAUSE) != self._is_paused and self.is_open:
            self._is_paused = not self._is_paused
            self.link.set_reading(not self._is_paused)

    def _handle_inbox(self, session: Session) -> None:
        inbox, runtime, limits = self._inbox, session.runtime, session.limits
        clock, allowance, any_depth = (
            runtime.clock.now,
            session.allowance,
            limits.nesting == MAX_DEPTH,
        )
        began = clock()
        self.host.worker.check_lease(began)
        allowance.fill(began)
        while inbox and not session.holds and not runtime.closing:
            try:
                message = _decode(inbox.popleft())
            except (ValueError, TypeError, RecursionError) as error:
                self.reject(CloseCode.MALFORMED, str(error)[:200])
                return
            if type(message) is not Call:
                self._handle_other(session, message)
            elif message.serial <= session.last_call:
                self.reject(CloseCode.MALFORMED, "call serials must rise")
            else:
                session.last_call = message.serial
                if not runtime.world._time:
                    runtime.wake()
                if allowance.tokens < 1:
                    self._refuse(session, message, f"more than {allowance.rate:g} calls a second")
                elif any_depth or not limits._is_too_deep(message.parameters, -1):
                    allowance.tokens -= 1
                    self.host.counters.calls += 1
                    session.calls.receive(message)
                else:
                    self._refuse(session, message, f"nested more than {limits.nesting} deep")
            if inbox and clock() - began > limits.turn_seconds:
                self.resume_soon()
                return

    def _handle_other(self, session: Session, message: ClientMessage) -> None:
        """What the server asked for does not count against the client's rate."""
        if isinstance(message, Answer):
            if session.limits._is_too_deep(message.result):
                message = Answer(message.serial, None, ErrorCode.INVALID_RESULT, "nested too deep")
            was_wanted = session.player._seat.requests.receive(message, session)
        else:
            was_wanted = isinstance(message, Ack) and session.acknowledge(message.events_heard)
        if not was_wanted:
            self._note_waste(session)

    def _refuse(self, session: Session, call: Call, problem: str) -> None:
        session.calls.refuse(call.serial * call.wants_reply, ErrorCode.OVER_LIMIT, problem)
        self._note_waste(session)

    def _note_waste(self, session: Session) -> None:
        if session.allowance.note_waste():
            rate = session.allowance.rate
            self.reject(CloseCode.OVER_LIMIT, f"far more than {rate:g} messages a second")

    def _time_out(self) -> None:
        seconds = self.host.limits.handshake_seconds
        self.close(
            Refusal(CloseCode.OVER_LIMIT, f"the handshake took over {seconds:g} s", retry=True)
        )

    def _end(self, why: Refusal) -> None:
        session = self.session
        self.close(why)
        if session is None:
            return

        def unseat() -> None:
            if session.connection is not self:
                return  # the client is back already
            if session.runtime.closing:
                session.disconnect(why)
            elif why.retry:
                session.runtime.seating.drop(session.player)
            else:
                session.runtime.seating.leave(session.player)

        session.runtime.between_ticks(unseat)
