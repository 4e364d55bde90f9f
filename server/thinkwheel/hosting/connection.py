"""One socket's protocol state: messages in, messages out, and no I/O."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from msgspec import msgpack

from thinkwheel_protocol import CloseCode, ErrorCode
from thinkwheel_protocol.values.plain import MAX_DEPTH
from thinkwheel_protocol.wire.messages import (
    MISSED_PINGS,
    Ack,
    Answer,
    Call,
    ClientMessage,
    Feature,
    Goodbye,
    Step,
)

from ..scheduling.inputs import Input, Kind, about
from ..scheduling.lifecycle import RUNNING, Refusal
from ..scheduling.ticker import ASLEEP, TICKING
from ..sessions.calls import Calls
from ..sessions.events import OVERHEAD
from ..sessions.limits import has_too_deep, is_too_deep
from ..sessions.sender import Sender
from ..sessions.session import Session
from ..speedups import shared_with_c, with_shortcut
from .runtime import Process, Runtime
from .seats import Seats, seat_of
from .spectating import Spectating

logger = logging.getLogger("thinkwheel")

_decode = msgpack.Decoder(ClientMessage).decode
_decode_ack = msgpack.Decoder(Ack).decode

INBOX_PAUSE = 64
"""With this many messages waiting, we stop reading, and TCP holds the client back."""
WASTED_STEPS = 2
"""For each tick and each entity that it owns, a client may go on sending so many useless inputs."""


class Link(Protocol):
    """A transport. None of these may call back into the connection before returning."""

    def send(self, message: bytes) -> None: ...
    def close(self) -> None: ...
    def set_reading(self, reading: bool) -> None: ...


class Greeter(Protocol):
    """Takes a connection from its first message to its seat."""

    has_begun: bool

    def begin(self, data: bytes) -> None: ...
    def abandon(self) -> None: ...


@shared_with_c
class Connection:
    __slots__ = (
        "_any_depth", "_calls", "_counters", "_deadline", "_greeter", "_inbox", "_is_leaving",
        "_is_paused", "_is_resuming", "_nesting", "_now", "_on_closed", "_player", "_process",
        "_runtime", "_set_aside", "_set_aside_bytes", "_silent_pings", "_turn_seconds", "is_open",
        "link", "sender", "session",
    )  # fmt: skip

    _runtime: Runtime  # once it is seated
    _calls: Calls | Spectating  # which passes on only what a spectator may call

    def __init__(
        self,
        process: Process,
        link: Link,
        greeter: Callable[[Connection], Greeter],
        on_closed: Callable[[Connection], object],
    ) -> None:
        self._process, self.link, self._on_closed = process, link, on_closed
        self._now, self._counters = process.clock.now, process.counters
        self._turn_seconds = process.limits.turn_seconds
        self._nesting = process.limits.nesting
        self._any_depth = self._nesting == MAX_DEPTH  # loading a value checks that much
        self.session: Session | None = None
        self._player: object = None  # for the log, once the session has parted from it
        self.is_open = True
        self._greeter: Greeter | None = greeter(self)
        self._inbox: deque[bytes] = deque()
        self._set_aside: deque[bytes] = deque()  # from the inbox, while the session takes no calls
        self._set_aside_bytes = 0
        self.sender = Sender(link.send, self._now, self._counters)
        self._is_paused = self._is_resuming = self._is_leaving = False
        self._silent_pings = 0
        self._deadline = process.clock.call_later(process.limits.handshake_seconds, self._time_out)

    @with_shortcut
    def receive(self, messages: list[bytes]) -> None:
        """Take the messages of one read. Their replies leave together."""
        if not self.is_open:
            return
        if self.sender.has_room:  # else only an Ack shows that the client is still there
            self._silent_pings = 0
        self._inbox += messages
        self._counters.bytes_received += len(b"".join(messages))  # far quicker than `sum`
        if self._greeter is not None and not self._greeter.has_begun:
            self._greeter.begin(self._inbox.popleft())
        self._take_turn()

    def lost(self, *, on_purpose: bool = False) -> None:
        """The link is gone. A client that closed it on purpose leaves; any other drops."""
        if not self.is_open:
            return
        if on_purpose and self.session is not None:
            self._is_leaving = True  # once what it sent before has run
            self.sender.stop_pacing()
            self.session.note_room()
            self._take_turn()
        else:
            self._end(Refusal(CloseCode.LOST, "", retry=True))

    def reject(self, code: CloseCode, reason: str) -> None:
        """The client broke the protocol or a limit, and has lost its seat."""
        self._end(Refusal(code, reason))

    def end_soon(self, why: Refusal) -> None:
        """For use under game code: the player is unseated only once that has returned."""
        self.close(why)
        self._process.clock.call_later(0, lambda: self._end(why))

    def close(self, why: Refusal | None) -> None:
        """With None, the client needs no more word."""
        if not self.is_open:
            return
        self.is_open = False
        self._inbox.clear()
        self._set_aside.clear()
        self.sender.stop_pacing()
        self._deadline.cancel()
        if why is not None and why.code not in (CloseCode.LEFT, CloseCode.LOST):
            reason = why.reason.encode(errors="replace").decode()
            with about(self._player):
                logger.debug("closing a connection: %s %r", why.code, reason)
            self.sender.send(msgpack.encode(Goodbye(why.code, reason, why.retry, why.moved_to)))
        self._player = None
        self.link.close()
        self._on_closed(self)
        if self._greeter is not None:
            self._greeter.abandon()

    def seated(self, runtime: Runtime, features: list[str]) -> None:
        assert self.session is not None
        self._runtime, self._greeter, self._player = runtime, None, self.session.player
        self._calls = runtime.calls if self.session.player.id else runtime.spectating
        self._deadline.cancel()
        self.sender.start_pacing(
            self._process.limits.queued_bytes / 2,
            self.session.events.sent,
            lambda: runtime.ticker.current_beat() / runtime.world.tick_rate,
            takes_pieces=Feature.PIECES in features,
        )

    def ping(self) -> None:
        if self.session is None:
            return
        self._silent_pings += not (self._is_paused or self._is_resuming)  # else we are not reading
        if self._silent_pings > MISSED_PINGS:
            self.lost()
        else:
            self.tell_of([])

    def tell_of(self, peers: list[str]) -> None:
        if self.session is not None:
            self.sender.ping(peers)

    def resume_soon(self) -> None:
        """Go on with the inbox, after everyone else has had a turn."""
        if (self._inbox or self._set_aside or self._is_leaving) and not self._is_resuming:
            self._is_resuming = True
            self._process.clock.call_later(0, self._resume)

    def _resume(self) -> None:
        self._is_resuming = False
        self._take_turn()

    def _take_turn(self) -> None:
        session, inbox = self.session, self._inbox
        if session is not None and not self._is_resuming:
            runtime = self._runtime
            if runtime.ticker.state is TICKING:
                self._is_resuming = True
                runtime.ticker.between_ticks(self._resume)
            else:
                if session.takes_calls:
                    began = self._now()
                    self._process.check_lease()
                    session.rate_limit.fill(began)
                    self._handle_inbox(session, began)
                if inbox and not session.takes_calls:
                    self._handle_acks(session)
                is_done = self._is_leaving and not (inbox or self._set_aside)
                if is_done and self.session and runtime.is_running:
                    self._unseat(Kind.LEAVE, session)
                runtime.flush()
        if (len(inbox) >= INBOX_PAUSE) != self._is_paused and self.is_open:
            self._is_paused = not self._is_paused
            self.link.set_reading(not self._is_paused)

    @with_shortcut
    def _handle_inbox(self, session: Session, began: float) -> None:
        inbox, set_aside, clock = self._inbox, self._set_aside, self._now
        runtime, rate_limit, until = self._runtime, session.rate_limit, began + self._turn_seconds
        ticker, lifecycle = runtime.ticker, runtime.lifecycle
        while session.takes_calls and not session.holds and lifecycle.stage is RUNNING:
            if set_aside:
                data = set_aside.popleft()
                self._set_aside_bytes -= len(data) + OVERHEAD
            elif inbox:
                data = inbox.popleft()
            else:
                return
            try:
                message = _decode(data)
            except (ValueError, TypeError, RecursionError) as error:
                self.reject(CloseCode.MALFORMED, str(error)[:200])
                return
            if type(message) is not Call:
                if type(message) is Step:
                    self._take_step(session, message, began)
                else:
                    self._handle_other(session, message)
            elif message.serial <= session.last_call:
                self.reject(CloseCode.MALFORMED, "call serials must rise")
            elif session.steering and runtime.steps and runtime.steps.delays_calls(session):
                set_aside.appendleft(data)
                self._set_aside_bytes += len(data) + OVERHEAD
            else:
                session.last_call = message.serial
                if ticker.state is ASLEEP:  # even a refused call is owed a frame
                    ticker.wake()
                if rate_limit.tokens < 1.0:
                    self._refuse(session, message, f"more than {rate_limit.rate:g} calls a second")
                elif self._any_depth or not has_too_deep(message.parameters, self._nesting):
                    rate_limit.tokens -= 1.0
                    self._counters.calls += 1
                    self._calls.receive(session, message)
                else:
                    self._refuse(session, message, f"nested more than {self._nesting} deep")
            if not (inbox or set_aside):
                return
            if clock() > until:
                self.resume_soon()
                return

    def _handle_acks(self, session: Session) -> None:
        """Calls wait for the client to take what it is owed, so its Acks must overtake them."""
        session.rate_limit.save_up(self._now())
        while self._inbox:
            data = self._inbox.popleft()
            try:
                ack = _decode_ack(data)
            except (ValueError, RecursionError):
                self._set_aside.append(data)
                self._set_aside_bytes += len(data) + OVERHEAD
            else:
                self._handle_other(session, ack)
        if self._set_aside_bytes > (limit := self._process.limits.queued_bytes) and self.is_open:
            self.reject(CloseCode.OVER_LIMIT, f"more than queued_bytes ({limit}) of calls wait")

    def _take_step(self, session: Session, step: Step, now: float) -> None:
        """An input needs no token, since only one runs in a tick. Only waste is limited."""
        runtime = self._runtime
        if wasted := runtime.steps.receive(session, step, now) if runtime.steps else 1:
            owned = max(1, len(seat_of(session.player).owned))
            allowed = WASTED_STEPS * owned * runtime.world.tick_rate
            if session.rate_limit.note_waste(wasted * session.rate_limit.rate / allowed):
                self.reject(CloseCode.OVER_LIMIT, "far more than one input for each tick")

    def _handle_other(self, session: Session, message: ClientMessage) -> None:
        """What the server asked for does not count against the client's rate."""
        if isinstance(message, Answer):
            if is_too_deep(message.result, self._nesting):
                message = Answer(message.serial, None, ErrorCode.INVALID_RESULT, "nested too deep")
            input = Input(None, Kind.ANSWER, session.player, arguments=message)
            receive = seat_of(session.player).requests.receive
            was_wanted = self._runtime.inputs.run(input, receive, message, session.viewer)
        else:
            was_wanted = isinstance(message, Ack) and self._acknowledge(session, message)
        if not was_wanted:
            self._note_waste(session)

    def _acknowledge(self, session: Session, ack: Ack) -> bool:
        is_news = session.events.acknowledge(ack.events_heard)
        is_marked = self.sender.acknowledge(ack.events_heard)
        if session.downloads is not None:
            session.downloads.acknowledge(ack.events_heard, self.sender)
        if not is_marked:
            return is_news
        self._silent_pings = 0
        if self.sender.has_room:
            session.note_room()
        return True

    def _refuse(self, session: Session, call: Call, problem: str) -> None:
        self._runtime.calls.turn_down(session, call, ErrorCode.OVER_LIMIT, problem)
        self._note_waste(session)

    def _note_waste(self, session: Session) -> None:
        if session.rate_limit.note_waste():
            rate = session.rate_limit.rate
            self.reject(CloseCode.OVER_LIMIT, f"far more than {rate:g} messages a second")

    def _time_out(self) -> None:
        seconds = self._process.limits.handshake_seconds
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
            if self._runtime.is_running:
                self._unseat(Kind.DROP if why.retry else Kind.LEAVE, session)
            else:
                session.disconnect(why)

        self._runtime.ticker.between_ticks(unseat)

    def _unseat(self, kind: Kind, session: Session) -> None:
        runtime, player = self._runtime, session.player
        seats: Seats[Any] = runtime.seating if player.id else runtime.spectating
        action = seats.drop if kind is Kind.DROP else seats.leave
        runtime.inputs.run(Input(None, kind, player), action, player)
