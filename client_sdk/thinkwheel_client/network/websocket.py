"""A Wire over a real websocket: the only part of the SDK that does I/O."""

import asyncio
import logging
from contextlib import suppress
from ipaddress import ip_address
from ssl import SSLCertVerificationError, SSLContext

import websockets
from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import CloseCode as SocketCode
from websockets.uri import parse_uri

from thinkwheel_protocol import CloseCode

from ..errors import ConnectionClosed

logger = logging.getLogger("thinkwheel_client.websocket")
logger.setLevel(logging.WARNING)  # at DEBUG the library would log frames, and so tokens

DIAL_SECONDS = 4.0
CLOSE_SECONDS = 2.0


def is_this_machine(host: str) -> bool:
    """To a proxy, such a host would mean the proxy's own machine."""
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return f".{host}".removesuffix(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


class WebSocketWire:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    @classmethod
    async def dial(cls, url: str, ssl: SSLContext | None) -> "WebSocketWire":
        if ssl and not url.startswith("wss:"):
            raise ConnectionClosed(CloseCode.MALFORMED, "`ssl` needs a wss:// URL")
        try:
            socket = await connect(
                url,
                proxy=None if is_this_machine(parse_uri(url).host) else True,
                compression=None,
                max_size=None,
                ping_interval=None,
                open_timeout=DIAL_SECONDS,
                close_timeout=CLOSE_SECONDS,
                logger=logger,
                ssl=ssl or (True if url.startswith("wss:") else None),
            )
        except websockets.InvalidURI as error:
            problem = f"{error}; give one such as ws://127.0.0.1:8765"
            raise ConnectionClosed(CloseCode.MALFORMED, problem) from None
        except websockets.InvalidProxy as error:  # its own text would quote the proxy's password
            problem = f"the proxy that the environment names is not valid: {error.msg}"
            raise ConnectionClosed(CloseCode.MALFORMED, problem) from None
        except SSLCertVerificationError as error:
            raise ConnectionClosed(CloseCode.REFUSED, str(error)) from None
        except (OSError, websockets.InvalidHandshake) as error:
            raise OSError(f"cannot connect to {url}: {str(error) or 'no answer'}") from None
        return cls(socket)

    def send(self, message: bytes) -> None:
        websockets.broadcast([self._socket], message)  # the library's one send that never waits

    async def receive(self) -> bytes:
        try:
            return await self._socket.recv(decode=False)
        except websockets.ConnectionClosed as closed:
            if closed.rcvd and closed.rcvd.code == SocketCode.MESSAGE_TOO_BIG:
                raise ConnectionClosed(CloseCode.OVER_LIMIT, closed.rcvd.reason) from None
            raise OSError("the connection was lost") from None

    async def close(self, *, leaving: bool) -> None:
        try:
            if leaving:
                with suppress(TimeoutError):
                    async with asyncio.timeout(CLOSE_SECONDS):
                        await self._socket.close()
        finally:
            self._socket.transport.abort()
