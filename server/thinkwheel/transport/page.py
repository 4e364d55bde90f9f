"""The page that plays any game, and the browser SDK's files."""

from collections.abc import Iterable
from functools import partial
from hashlib import sha256
from html import escape
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from websockets.http11 import Request, Response

from ..fleet.host import Host
from .site import Route, reply

SDK_PATH = "/thinkwheel/"

_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}
_POLICY = "script-src 'self'; object-src 'none'; base-uri 'none'"

# Links are relative, so that a proxy may put the server under any path.
_DOCUMENT = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href=".{sdk}page/page.css">
{body}
</html>
"""
_GAME = """<main id="game" data-world="{world}"></main>
<noscript>This game needs JavaScript.</noscript>
{preloads}
<script type="module" src=".{sdk}page/main.js"></script>"""
_LIST = """<nav><h1>{heading}</h1><ul>{links}</ul></nav>
<script type="module" src=".{sdk}page/lobby.js"></script>"""


def sdk_directory() -> Path:
    """The wheel has the SDK inside this package. A checkout has it beside the Python SDK."""
    package = Path(__file__).resolve().parent.parent
    shipped = package / "web"
    return shipped if shipped.is_dir() else package.parent.parent / "client_sdk" / "web" / "src"


def page_routes(host: Host) -> list[Route]:
    # A request chooses among these. No part of it ever becomes a path on disk.
    root = sdk_directory()
    files = {
        SDK_PATH + file.relative_to(root).as_posix(): file
        for file in sorted(root.rglob("*"))
        if file.suffix in _TYPES
    }
    return [partial(_page, host, files), partial(_sdk_file, files)]


def _sdk_file(files: dict[str, Path], path: str, request: Request) -> Response | None:
    if path not in files:
        return None
    body = files[path].read_bytes()
    tag = f'"{sha256(body).hexdigest()[:20]}"'
    headers = [("ETag", tag), ("Cache-Control", "no-cache"), ("Access-Control-Allow-Origin", "*")]
    response = reply(body, _TYPES[files[path].suffix], headers=headers)
    if tag in request.headers.get_all("If-None-Match"):
        status = HTTPStatus.NOT_MODIFIED
        return Response(status.value, status.phrase, response.headers)
    return response


def _page(host: Host, files: Iterable[str], path: str, request: Request) -> Response | None:
    if path != "/":
        return None
    world = dict(parse_qsl(request.path.partition("?")[2])).get("world")
    if world is None and len(host.classes) == 1:
        (world,) = host.classes
    if world is None:
        return _document("Choose a world", _world_list(host))
    if world not in host.classes:
        return _document("No such world", _world_list(host, "No such world"), HTTPStatus.NOT_FOUND)
    # Or the browser would find the modules one round trip at a time, import by import.
    modules = (file for file in files if file.endswith(".js"))
    preloads = "\n".join(f'<link rel="modulepreload" href=".{file}">' for file in modules)
    return _document(world, _GAME.format(world=escape(world), preloads=preloads, sdk=SDK_PATH))


def _world_list(host: Host, heading: str = "Choose a world") -> str:
    links = (
        f'<li><a href="?{escape(urlencode({"world": name}))}">{escape(name)}</a></li>'
        for name in host.classes
    )
    return _LIST.format(heading=heading, links="".join(links), sdk=SDK_PATH)


def _document(title: str, body: str, status: HTTPStatus = HTTPStatus.OK) -> Response:
    text = _DOCUMENT.format(title=escape(title), body=body, sdk=SDK_PATH)
    headers = [("Content-Security-Policy", _POLICY), ("Cache-Control", "no-cache")]
    return reply(text, "text/html; charset=utf-8", status, headers)
