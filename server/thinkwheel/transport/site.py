"""Plain HTTP on the websocket's port, and which pages may open a websocket."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from http import HTTPStatus
from typing import Protocol
from urllib.parse import unquote, urlsplit

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.errors import shown

from ..hosting.connection import Link
from ..sessions.throttle import Throttle

Route = Callable[[str, Request], Response | None]
"""Takes the decoded path. Returns None to pass."""


class Listener(Protocol):
    """What a websocket reports to: a player's Connection, or a visit to the inspector."""

    def receive(self, messages: list[bytes], /) -> None: ...
    def lost(self, *, on_purpose: bool = False) -> None: ...
    def reject(self, code: CloseCode, reason: str) -> None: ...


def reply(
    body: bytes | bytearray | str,
    content_type: str = "text/plain; charset=utf-8",
    status: HTTPStatus = HTTPStatus.OK,
    headers: Iterable[tuple[str, str]] = (),
) -> Response:
    body = body.encode() if isinstance(body, str) else body
    every_reply = [
        ("Connection", "close"),
        ("Content-Length", str(len(body))),
        ("Content-Type", content_type),
        ("X-Content-Type-Options", "nosniff"),
    ]
    return Response(status.value, status.phrase, Headers([*every_reply, *headers]), body)


def _as_browsers_send_it(origin: str) -> str:
    spelled = origin.rstrip("/").lower()
    if not re.fullmatch(r"\*|null|[a-z][a-z0-9+.-]*://[^/?#*\s]+", spelled):
        raise ValueError(f"an origin looks like https://example.com, not {origin!r}")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", spelled)


class Site:
    connect: Callable[[Link], Listener]
    """Takes a websocket to any path that is not among the `endpoints`."""

    def __init__(self, origins: Iterable[str]) -> None:
        if isinstance(origins, str):
            raise TypeError(f"origins is a list, as in [{origins!r}]")
        self.routes: list[Route] = []
        self.endpoints: dict[str, Callable[[Link], Listener]] = {}
        self._origins = {_as_browsers_send_it(origin) for origin in origins}
        self._refusals = Throttle()

    def respond(self, request: Request) -> Response | None:
        """The response to a request, or None if it may become a websocket."""
        # An offer of any other protocol, such as curl's of HTTP/2, is ours to ignore.
        if any("websocket" in offer.lower() for offer in request.headers.get_all("Upgrade")):
            return self._check_origin(request)
        if request.method not in ("GET", "HEAD"):
            allow = [("Allow", "GET, HEAD")]
            return reply(
                "Only GET and HEAD.\n", status=HTTPStatus.METHOD_NOT_ALLOWED, headers=allow
            )
        path = unquote(request.path.partition("?")[0])
        found = (response for route in self.routes if (response := route(path, request)))
        response = next(found, None) or reply("Not found.\n", status=HTTPStatus.NOT_FOUND)
        return replace(response, body=b"") if request.method == "HEAD" else response

    def _allows(self, origin: str, hosts: list[str]) -> bool:
        try:
            return bool({"*", origin} & self._origins) or [urlsplit(origin).netloc] == hosts
        except ValueError:
            return False

    def _check_origin(self, request: Request) -> Response | None:
        """Only browsers send an Origin, and only they need the check: a page acts for its user."""
        hosts = [host.lower() for host in request.headers.get_all("Host")]
        for origin in map(str.lower, request.headers.get_all("Origin")):
            if not self._allows(origin, hosts):
                self._refusals.warn(_why_refused(origin, ", ".join(hosts)))
                return reply("This origin may not connect.\n", status=HTTPStatus.FORBIDDEN)
        return None


def _why_refused(origin: str, host: str) -> str:
    """A stranger wrote both, so only a plain origin is offered for pasting into a shell."""
    if not re.fullmatch(r"null|[a-z][a-z0-9+.-]{0,30}://[a-z0-9_.:\[\]-]{1,260}", origin):
        return f"refused a websocket with the malformed origin {shown(origin)}"
    return (
        f"refused a websocket from a page at {origin}, since its Host header is {shown(host)}: "
        f"allow that page with --origin {shlex.quote(origin)} (`origins=` in a program) or, if it "
        "is this server's behind a proxy, pass Host on with its port (`$http_host` in nginx)"
    )
