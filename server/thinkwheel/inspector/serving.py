"""Adding the inspector's page and socket to a server."""

from __future__ import annotations

import json
from http import HTTPStatus
from pathlib import Path

from websockets.http11 import Request, Response

from ..fleet.host import Host
from ..hosting.connection import Link
from ..transport.accepting import Port
from ..transport.settings import Settings
from ..transport.site import Site, reply
from ..transport.sockets import Sockets
from ..transport.websocket import WebSocket
from .access import (
    SOCKET_PATH,
    PrivateSite,
    Token,
    forbidden,
    is_direct,
    is_loopback,
    local_authorities,
)
from .visit import Visit
from .watching import Watches

PAGE_PATH = "/inspector/"

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def page_files(folder: Path, prefix: str) -> dict[str, Path]:
    """By their URLs. A request chooses among these, so no part of it becomes a path on disk."""
    return {
        prefix + file.relative_to(folder).as_posix().removesuffix("index.html"): file
        for file in folder.rglob("*")
        if file.suffix in _TYPES
    }


def page_reply(file: Path, images: str = "data:") -> Response:
    content_type = f"{_TYPES[file.suffix]}; charset=utf-8"
    return reply(file.read_bytes(), content_type, headers=_headers(images))


def _headers(images: str = "data:") -> list[tuple[str, str]]:
    policy = (
        f"default-src 'self'; connect-src 'self' ws: wss:; img-src {images}; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
    return [
        ("Cache-Control", "no-store"),
        ("Cross-Origin-Opener-Policy", "same-origin"),
        ("Cross-Origin-Resource-Policy", "same-origin"),
        ("Content-Security-Policy", policy),
    ]


class Inspector:
    """With a token, it is open to whoever has that. With none, the server must be on loopback."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._site: Site | None = None
        self._token = None if settings.admin_token is None else Token(settings.admin_token)
        self._visits: set[Visit] = set()
        self._listener: Port | None = None
        self._private_port: int | None = None
        self._files = page_files(Path(__file__).with_name("page"), PAGE_PATH)

    @staticmethod
    def is_wanted(settings: Settings) -> bool:
        return settings.admin_token is not None or (settings.dev and is_loopback(settings.host))

    async def start(self, host: Host, sockets: Sockets, game_site: Site, game_port: int) -> None:
        settings = self._settings
        self._host, self._site = host, game_site
        self._watches = Watches(host, settings.paused)
        self._pages = local_authorities(settings.host, game_port)
        game_site.routes.append(self._route)
        if self._token is not None:
            game_site.endpoints[SOCKET_PATH] = self._connect
            return
        scheme = "https" if settings.ssl else "http"
        site = PrivateSite({f"{scheme}://{authority}" for authority in self._pages})
        site.connect = self._connect
        # One address: for a name that has two, each would get a different port.
        address = "127.0.0.1" if settings.host == "localhost" else settings.host
        listener = Port(lambda: WebSocket(sockets, site), settings.limits, settings.ssl)
        self._private_port = port = await listener.bind(address, 0)
        self._listener = listener
        site.authorities = local_authorities(address, port)
        await listener.start_serving()

    async def close(self) -> None:
        if self._listener is not None:
            await self._listener.close()
        if self._site is not None:
            self._watches.close()
            self._site.endpoints.pop(SOCKET_PATH, None)
        for visit in list(self._visits):
            visit.close()

    def _connect(self, link: Link) -> Visit:
        visit = Visit(self._host, link, self._token, self._watches, self._visits.discard)
        self._visits.add(visit)
        return visit

    def _route(self, path: str, request: Request) -> Response | None:
        if not f"{path}/".startswith(PAGE_PATH):
            return None
        if self._token is None and not is_direct(request, self._pages):
            return forbidden()
        if f"{path}/" == PAGE_PATH:  # relative, so that a proxy may put the server under any path
            location = f".{PAGE_PATH}{''.join(request.path.partition('?')[1:])}"
            return reply("", status=HTTPStatus.FOUND, headers=[("Location", location)])
        if path == f"{PAGE_PATH}access":
            return reply(
                json.dumps({"port": self._private_port}), "application/json", headers=_headers()
            )
        return page_reply(self._files[path]) if path in self._files else None
