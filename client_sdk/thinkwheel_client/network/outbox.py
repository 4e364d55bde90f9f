"""A client's calls, from sending to result. Each runs at most once, across resumes too."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thinkwheel_protocol import ErrorCode, RpcError
from thinkwheel_protocol.wire.messages import Call, Failure, Message, Reply

MAX_QUEUED = 1024
"""Calls that may pile up while there is no connection."""


@dataclass(slots=True)
class Outgoing:
    call: Call
    is_latest: bool
    future: asyncio.Future[Any] | None = None
    convert: Callable[[Any], Any] = lambda result: result
    was_sent: bool = False


class Outbox:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.last_serial = 0
        self._loop = loop
        self._send: Callable[[Message], None] | None = None
        self._unconfirmed: deque[Outgoing] = deque()
        self._awaited: dict[int, Outgoing] = {}

    @property
    def oldest_unconfirmed(self) -> int:
        """The serial of the first call that the server has yet to take up, or 0."""
        return self._unconfirmed[0].call.serial if self._unconfirmed else 0

    def post(self, outgoing: Outgoing, timeout: float) -> None:
        if self._send is None and len(self._unconfirmed) >= MAX_QUEUED:
            raise RpcError("too many calls await a connection", ErrorCode.OVER_LIMIT)
        self.last_serial = serial = outgoing.call.serial = self.last_serial + 1
        if outgoing.future is not None:
            self._awaited[serial] = outgoing
            problem = f"no reply in {timeout:g} s"
            timer = self._loop.call_later(timeout, self._fail, outgoing, ErrorCode.TIMEOUT, problem)
            outgoing.future.add_done_callback(lambda _: self._forget(serial, timer))
        if self._send is None and outgoing.is_latest:
            self._fail(outgoing, ErrorCode.DISCONNECTED, "there is no connection")
            return
        self._unconfirmed.append(outgoing)
        self._transmit(outgoing)

    def confirm(self, last_call: int) -> None:
        while self._unconfirmed and self._unconfirmed[0].call.serial <= last_call:
            self._unconfirmed.popleft()

    def resolve(self, event: Reply | Failure) -> None:
        outgoing = self._awaited.get(event.serial)
        if outgoing is None or outgoing.future is None or outgoing.future.done():
            return
        if isinstance(event, Failure):
            outgoing.future.set_exception(RpcError(event.message, event.code))
        else:
            outgoing.future.set_result(outgoing.convert(event.result))

    def lose_session(self) -> None:
        """The server no longer knows what it did with the calls that it was sent."""
        for outgoing in list(self._awaited.values()):
            if outgoing.was_sent:
                self._fail(outgoing, ErrorCode.OUTCOME_UNKNOWN, "it may or may not have run")
        self._unconfirmed = deque(o for o in self._unconfirmed if not o.was_sent)

    def go_online(self, send: Callable[[Message], None]) -> None:
        """Send what the server has not had, except what has gone stale or been given up."""
        self._send = send
        unconfirmed, self._unconfirmed = self._unconfirmed, deque()
        for outgoing in unconfirmed:
            if outgoing.is_latest:
                self._fail(outgoing, ErrorCode.DISCONNECTED, "it was lost with the connection")
            elif outgoing.future is None or not outgoing.future.done():
                self._unconfirmed.append(outgoing)
                self._transmit(outgoing)

    def go_offline(self) -> None:
        self._send = None

    def close(self, reason: str) -> None:
        for outgoing in list(self._awaited.values()):
            code = ErrorCode.OUTCOME_UNKNOWN if outgoing.was_sent else ErrorCode.DISCONNECTED
            self._fail(outgoing, code, f"the connection ended ({reason})")
        self._unconfirmed.clear()

    def _transmit(self, outgoing: Outgoing) -> None:
        if self._send is not None:
            outgoing.was_sent = True
            self._send(outgoing.call)

    def _fail(self, outgoing: Outgoing, code: ErrorCode, problem: str) -> None:
        if outgoing.future is not None and not outgoing.future.done():
            call = outgoing.call
            error = RpcError(f"{call.target_class}.{call.function}: {problem}", code)
            outgoing.future.set_exception(error)

    def _forget(self, serial: int, timer: asyncio.TimerHandle) -> None:
        timer.cancel()
        del self._awaited[serial]
