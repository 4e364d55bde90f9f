"""`connect`: a Client over a websocket, in an asyncio program."""

import asyncio
import secrets
from collections.abc import Callable, Generator, Iterable, Mapping
from functools import partial
from random import Random
from ssl import SSLContext
from typing import Any

from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.values.plain import to_canonical
from thinkwheel_protocol.wire.messages import Hello

from .client import Client
from .network.address import websocket_url
from .network.line import Line, Token
from .network.websocket import WebSocketWire


class Connecting:
    """What `connect` gives. Await it for the Client, or use `async with` to leave at the end."""

    _client: Client

    def __init__(self, start: Callable[[], Client]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, Client]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Client:
        self._client = self._start()
        try:
            await self._client._session.joined
        except BaseException:
            await self._client.close()
            raise
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


def connect(
    url: str,
    world: str | None = None,
    *,
    name: str | None = None,
    labels: Mapping[str, str] | None = None,
    create: object = None,
    token: Token = None,
    options: object = None,
    provide: Iterable[object] = (),
    guest_key: str | None = None,
    call_timeout: float = 10,
    reconnect_seconds: float = 60,
    ssl: SSLContext | None = None,
    spectate: bool = False,
) -> Connecting:
    """Join a world, and get its whole snapshot. Raises ConnectionClosed if that fails.

    `world` is a World class's name, and `name` one instance of it. With no name, it is any that
    has a free seat and these `labels`, or a new one. `create` opens a private world with those
    Options instead; friends join it by `client.world_name`. `options` are the JoinOptions.
    `guest_key`, a secret of 16 characters or more, lets a guest return as itself on a later run.
    After a drop the client tries to resume for `reconnect_seconds`.
    With `spectate` it only watches, and with no name it gets the world with the most people.
    """
    if name is not None and create is not None:
        raise ValueError("give name or create, not both: the server names a private world")
    if spectate and create is not None:
        raise ValueError("give spectate or create, not both: a spectator cannot create a world")
    for label, value in (labels or {}).items():
        if not isinstance(value, str):
            raise TypeError(f"the label {label!r} must be text, not {value!r}")
    plain_options = {} if options is None else to_canonical(options)
    key = guest_key or secrets.token_urlsafe(24)
    hello = Hello(PROTOCOL_VERSION, world, name, None, plain_options, key)
    hello.labels, hello.create = dict(labels or {}), to_canonical(create)
    hello.spectate = bool(spectate)
    dial = partial(WebSocketWire.dial, ssl=ssl)

    def start() -> Client:
        line = Line(dial, hello, token, reconnect_seconds, Random(), websocket_url(url))
        return Client(asyncio.get_running_loop(), line, provide, call_timeout, ssl)

    return Connecting(start)
