"""Who may use the inspector: whoever has the admin token or, with none, this machine's browser."""

import hmac
from hashlib import sha256
from http import HTTPStatus
from ipaddress import ip_address

from websockets.http11 import Request, Response

from ..transport.site import Site, reply

SOCKET_PATH = "/inspector/socket"
SHORTEST_TOKEN = 16

_LEFT_BY_PROXIES = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")


class Token:
    """Holds only a digest, so no log or traceback can show the token, nor timing its length."""

    def __init__(self, secret: str) -> None:
        if not isinstance(secret, str) or len(secret.strip()) < SHORTEST_TOKEN:
            raise ValueError(f"an admin token needs at least {SHORTEST_TOKEN} characters")
        self._digest = _digest(secret)

    def matches(self, offered: str) -> bool:
        return hmac.compare_digest(self._digest, _digest(offered))


def _digest(text: str) -> bytes:
    return sha256(text.strip().encode(errors="surrogatepass")).digest()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def local_authorities(host: str, port: int) -> set[str]:
    """How a browser on this machine spells the server. No DNS answer can make these point away."""
    names = {"localhost", "127.0.0.1", "[::1]", f"[{host}]" if ":" in host else host}
    return {f"{name}:{port}" for name in names} | (names if port in (80, 443) else set())


def is_direct(request: Request, authorities: set[str]) -> bool:
    hosts = request.headers.get_all("Host")
    is_forwarded = any(name.lower().startswith(_LEFT_BY_PROXIES) for name in request.headers)
    return len(hosts) == 1 and hosts[0].lower() in authorities and not is_forwarded


def forbidden() -> Response:
    problem = "Without an admin token, the inspector answers only its own page, on localhost.\n"
    return reply(problem, status=HTTPStatus.FORBIDDEN)


class PrivateSite(Site):
    """A port of its own, for the socket that needs no token.

    A proxy or tunnel in front of the game may leave no trace in a request, so no header can tell
    its clients from ours. But it forwards the game's port, and not this one.
    """

    def __init__(self, page_origins: set[str]) -> None:
        super().__init__(())
        self.authorities: set[str] = set()
        self._page_origins = page_origins

    def respond(self, request: Request) -> Response | None:
        origins = request.headers.get_all("Origin")
        is_our_page = len(origins) == 1 and origins[0] in self._page_origins
        is_socket = request.path.partition("?")[0] == SOCKET_PATH
        is_allowed = is_socket and is_our_page and is_direct(request, self.authorities)
        return None if is_allowed else forbidden()
