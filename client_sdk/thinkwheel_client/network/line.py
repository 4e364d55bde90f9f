"""Staying connected: the handshake, redirects, silence, and reconnecting. It does no I/O itself."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

from msgspec import msgpack, structs

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.errors import shown
from thinkwheel_protocol.wire.messages import (
    FEATURES,
    MISSED_PINGS,
    PING_SECONDS,
    Browse,
    Destination,
    Goodbye,
    Hello,
    Listing,
    Message,
    Piece,
    Ping,
    Redirect,
    Resume,
    ServerMessage,
    Welcome,
)

from ..errors import ConnectionClosed
from .address import offered_url

logger = logging.getLogger("thinkwheel_client")

Token = str | Callable[[], str | Awaitable[str | None] | None] | None
"""A token, or a function that gives a fresh one for each attempt to connect."""

FIRST_DELAY = 0.25
LONGEST_DELAY = 4.0
MAX_REDIRECTS = 8
_LAST_WORDS = (Goodbye, Redirect, Listing)

decode: Callable[[bytes], ServerMessage] = msgpack.Decoder(ServerMessage).decode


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
    def moved(self) -> None: ...
    def ended(self, why: ConnectionClosed) -> None: ...


@dataclass
class Line:
    dial: Callable[..., Awaitable[Wire]]
    """Takes the URL, unless it is empty: a make-believe network may have only one server."""
    hello: Hello
    token: Token
    reconnect_seconds: float
    random: Random
    url: str = ""

    def __post_init__(self) -> None:
        self.joined_url = self._dialled_url = self.url
        self.bytes_sent = self.bytes_received = 0
        self._peers: list[str] = []
        self._wire: Wire | None = None
        self._pieces: list[bytes] = []
        self._was_joined = False  # on any connection so far
        self._is_joined = False
        self._was_answered = False  # by any server, in the last attempt

    def send(self, message: Message) -> None:
        if self._wire is not None:
            data = msgpack.encode(message)
            self.bytes_sent += len(data)
            self._wire.send(data)

    def joined(self, welcome: Welcome) -> None:
        self._was_joined = self._is_joined = True
        self.hello = structs.replace(
            self.hello, name=welcome.world_name, create=None, transfer=None
        )
        self.joined_url = self._dialled_url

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
        give_up_at, delay, urls, attempts = 0.0, FIRST_DELAY, [self.url], 0
        while True:
            why = await self._attempt(urls[attempts % len(urls)], listener)
            attempts += 1
            was_playing, self._is_joined = self._is_joined, False
            if was_playing or isinstance(why, Destination):
                give_up_at, delay = loop.time() + self.reconnect_seconds, FIRST_DELAY
            if was_playing:
                urls, attempts = list(dict.fromkeys([self.url, *self._peers, self.joined_url])), 0
            if isinstance(why, Destination):
                place: dict[str, Any] = structs.asdict(why)
                self.hello = structs.replace(self.hello, labels={}, create=None, **place)
                listener.moved()
                continue
            if was_playing and self.reconnect_seconds:
                listener.dropped()
            if not self._was_joined or loop.time() >= give_up_at:
                raise why
            if not self._was_answered and attempts % len(urls):
                continue  # a dead address must not hold up the ones after it
            # With jitter, or every client of a server that restarts would come back at once.
            await asyncio.sleep(delay * self.random.uniform(0.5, 1))
            delay = min(2 * delay, LONGEST_DELAY)

    async def _attempt(self, url: str, listener: Listener) -> ConnectionClosed | Destination:
        """Returns why it ended if trying again could help, and raises it otherwise."""
        self._was_answered = False
        try:
            token = self.token() if callable(self.token) else self.token
            token = await token if inspect.isawaitable(token) else token
            resume = listener.resume_point()
            hello = structs.replace(self.hello, token=token, resume=resume, features=FEATURES)
            if hello.spectate:  # or a server that knows nothing of spectators would seat us
                hello.browse = Browse(limit=1)
            for _ in range(MAX_REDIRECTS + 1):
                last = await self._converse(url, hello, listener)
                if isinstance(last, Goodbye):
                    return last.moved_to or ConnectionClosed(last.code, last.reason)
                if (elsewhere := offered_url(url, last.url)) is None:
                    problem = f"redirected to {shown(last.url)}, which is not as secure"
                    raise ConnectionClosed(CloseCode.REFUSED, problem)
                url = elsewhere
                hello = structs.replace(hello, name=last.name, ticket=last.ticket, create=None)
        except ConnectionClosed:
            raise
        except OSError as error:
            return ConnectionClosed(CloseCode.LOST, str(error) or "the server went silent")
        return ConnectionClosed(CloseCode.UNAVAILABLE, f"more than {MAX_REDIRECTS} redirects")

    async def _converse(self, url: str, hello: Hello, listener: Listener) -> Goodbye | Redirect:
        """One socket, from dialling to the server's last word. Raises if that is final."""
        wire = self._wire = await (self.dial(url) if url else self.dial())
        self._dialled_url, self._pieces, leaving = url, [], True
        try:
            self.send(hello)
            while not isinstance(message := await self._receive(wire), _LAST_WORDS):
                listener.receive(message)
            if isinstance(message, Listing):
                problem = "the server is too old to admit spectators"
                raise ConnectionClosed(CloseCode.VERSION_MISMATCH, problem)
            if isinstance(message, Goodbye) and not (message.retry or message.moved_to):
                raise ConnectionClosed(message.code, message.reason)
            leaving = False
            return message
        except OSError as error:
            leaving = isinstance(error, ConnectionClosed)
            raise
        finally:
            self._wire = None
            await wire.close(leaving=leaving)

    async def _receive(self, wire: Wire) -> ServerMessage:
        while True:
            data = await receive(wire)
            self.bytes_received += len(data)
            self._was_answered, message = True, decode(data)
            if not isinstance(message, Piece):
                break
            self._pieces.append(message.data)
            if message.is_last:
                message, self._pieces = decode(b"".join(self._pieces)), []
                break
        if isinstance(message, (Welcome, Ping)) and message.peers:
            base = self._dialled_url
            self._peers = [url for peer in message.peers if (url := offered_url(base, peer))]
        return message


async def receive(wire: Wire) -> bytes:
    """Raises OSError if the socket is lost or the server is silent."""
    async with asyncio.timeout(PING_SECONDS * MISSED_PINGS):
        return await wire.receive()
