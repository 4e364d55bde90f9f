"""Staying connected: the handshake, silence, and reconnecting. It does no I/O itself."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random
from typing import Protocol

from msgspec import msgpack, structs

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.wire.messages import (
    MISSED_PINGS,
    PING_SECONDS,
    Goodbye,
    Hello,
    Message,
    Resume,
    ServerMessage,
)

logger = logging.getLogger("thinkwheel_client")

Token = str | Callable[[], str | Awaitable[str | None] | None] | None
"""A token, or a function that gives a fresh one for each attempt to connect."""

FIRST_DELAY = 0.25
LONGEST_DELAY = 4.0

_decode = msgpack.Decoder(ServerMessage).decode


class ConnectionClosed(ConnectionError):
    """The connection could not be made, or has ended for good. `code` is a CloseCode."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"{code}: {reason}" if reason else str(code))
        self.code, self.reason = str(code), reason


class Wire(Protocol):
    """One open socket."""

    def send(self, message: bytes) -> None: ...
    async def receive(self) -> bytes:
        """Raises OSError when the socket is lost, and ConnectionClosed if it was refused."""

    async def close(self, *, leaving: bool) -> None: ...


class Listener(Protocol):
    def resume_point(self) -> Resume | None: ...
    def receive(self, message: ServerMessage) -> None: ...
    def dropped(self) -> None: ...
    def ended(self, why: ConnectionClosed) -> None: ...


@dataclass
class Line:
    dial: Callable[[], Awaitable[Wire]]
    hello: Hello
    token: Token
    reconnect_seconds: float
    random: Random

    def __post_init__(self) -> None:
        self._wire: Wire | None = None
        self._was_joined = False  # on any connection so far
        self._is_joined = False

    def send(self, message: Message) -> None:
        if self._wire is not None:
            self._wire.send(msgpack.encode(message))

    def joined(self, world_name: str) -> None:
        self._was_joined = self._is_joined = True
        self.hello = structs.replace(self.hello, name=world_name)

    async def run(self, listener: Listener) -> None:
        """Until the connection ends for good. Cancel it to leave."""
        why = ConnectionClosed(CloseCode.LEFT, "")
        try:
            await self._stay_connected(listener)
        except ConnectionClosed as closed:
            why = closed
        except Exception as error:
            logger.exception("the client failed")
            why = ConnectionClosed(CloseCode.MALFORMED, f"the client failed: {error!r}")
        finally:
            listener.ended(why)

    async def _stay_connected(self, listener: Listener) -> None:
        loop = asyncio.get_running_loop()
        give_up_at, delay = 0.0, FIRST_DELAY
        while True:
            why = await self._attempt(listener)
            if self._is_joined:
                self._is_joined = False
                give_up_at, delay = loop.time() + self.reconnect_seconds, FIRST_DELAY
                if self.reconnect_seconds:
                    listener.dropped()
            if not self._was_joined or loop.time() >= give_up_at:
                raise why
            # With jitter, or every client of a server that restarts would come back at once.
            await asyncio.sleep(delay * self.random.uniform(0.5, 1))
            delay = min(2 * delay, LONGEST_DELAY)

    async def _attempt(self, listener: Listener) -> ConnectionClosed:
        """Returns why it ended if trying again could help, and raises it otherwise."""
        try:
            token = self.token() if callable(self.token) else self.token
            token = await token if inspect.isawaitable(token) else token
            wire = self._wire = await self.dial()
        except ConnectionClosed:
            raise
        except OSError as error:
            return ConnectionClosed(CloseCode.LOST, str(error) or type(error).__name__)
        leaving = True
        try:
            self.send(structs.replace(self.hello, token=token, resume=listener.resume_point()))
            why = await self._listen(wire, listener)
            leaving = False
            return why
        finally:
            self._wire = None
            await wire.close(leaving=leaving)

    async def _listen(self, wire: Wire, listener: Listener) -> ConnectionClosed:
        try:
            while True:
                async with asyncio.timeout(PING_SECONDS * MISSED_PINGS):
                    message = _decode(await wire.receive())
                if not isinstance(message, Goodbye):
                    listener.receive(message)
                elif message.retry:
                    return ConnectionClosed(message.code, message.reason)
                else:
                    raise ConnectionClosed(message.code, message.reason)
        except ConnectionClosed:
            raise
        except OSError as error:
            return ConnectionClosed(CloseCode.LOST, str(error) or "the server went silent")
