"""`list_worlds`: what is open on a server, without joining it."""

from collections.abc import Mapping
from ssl import SSLContext

from msgspec import msgpack

from thinkwheel_protocol import PROTOCOL_VERSION, CloseCode
from thinkwheel_protocol.wire.messages import Browse, Goodbye, Hello, Listing

from .errors import ConnectionClosed
from .network.address import websocket_url
from .network.line import decode, receive
from .network.websocket import WebSocketWire


async def list_worlds(
    url: str,
    world: str | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    after: str | None = None,
    limit: int = 50,
    ssl: SSLContext | None = None,
) -> Listing:
    """One page of a class's public worlds that have these labels. Raises ConnectionClosed.

    For the next page, pass the result's `next` as `after`.
    """
    hello = Hello(PROTOCOL_VERSION, world, labels=dict(labels or {}), browse=Browse(after, limit))
    try:
        wire = await WebSocketWire.dial(websocket_url(url), ssl)
        try:
            wire.send(msgpack.encode(hello))
            answer = decode(await receive(wire))
        finally:
            await wire.close(leaving=True)
    except ConnectionClosed:
        raise
    except OSError as error:
        raise ConnectionClosed(CloseCode.LOST, str(error) or "the server went silent") from None
    if isinstance(answer, Goodbye):
        raise ConnectionClosed(answer.code, answer.reason)
    if not isinstance(answer, Listing):
        raise ConnectionClosed(CloseCode.MALFORMED, "the server did not answer with a listing")
    return answer
