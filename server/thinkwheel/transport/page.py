"""The page that plays any game, the browser SDK's files, and each game's own script."""

import json
import logging
import posixpath
import re
from base64 import b64encode
from functools import cache, partial
from hashlib import sha256
from html import escape
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from websockets.http11 import Request, Response

from ..fleet.host import Host
from ..model.assets import home_of
from ..model.script import Script
from ..model.world import World
from .site import Route, reply

logger = logging.getLogger("thinkwheel")

SDK_PATH = "/thinkwheel/"

_JAVASCRIPT = "text/javascript; charset=utf-8"
_TYPES = {".js": _JAVASCRIPT, ".mjs": _JAVASCRIPT, ".css": "text/css; charset=utf-8"}
# So that a game's script imports the SDK by the names that a bundler knows.
_IMPORTS = {"thinkwheel": f".{SDK_PATH}index.js", "thinkwheel/browser": f".{SDK_PATH}browser.js"}
_STATIC_IMPORT = re.compile(r"""^(?:import|export)\b[^;"']*["']([^"']+)["']""", re.MULTILINE)
_IMPORT_MAP = json.dumps({"imports": _IMPORTS})
_MAP_HASH = b64encode(sha256(_IMPORT_MAP.encode()).digest()).decode()
_POLICY = f"script-src 'self' 'sha256-{_MAP_HASH}'; object-src 'none'; base-uri 'none'"

# Links are relative, so that a proxy may put the server under any path.
_DOCUMENT = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1,
  interactive-widget=resizes-content">
<title>{title}</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href=".{sdk}page/page.css">
{body}
</html>
"""
_GAME = """<main id="game" data-world="{world}" data-script="{script}"></main>
<noscript>This game needs JavaScript.</noscript>
<script type="importmap">{import_map}</script>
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
    sdk = {
        SDK_PATH + file.relative_to(root).as_posix(): file
        for file in sorted(root.rglob("*"))
        if file.suffix in _TYPES
    }
    files, bodies = dict(sdk), {}
    for name, world in host.classes.items():
        own = {f"{SDK_PATH}game/{name}/{path}": file for path, file in script_files(world).items()}
        files |= own
        bodies[name] = _game_body(name, [*_sdk_modules(sdk, own), *own], next(iter(own), None))
    return [partial(_page, host, bodies), partial(_file, files)]


def script_files(world: type[World[Any]]) -> dict[str, Path]:
    """By their paths from the script's folder, with the script first."""
    script, title = getattr(world, "script", None), f"{world.__name__}.script"
    if not isinstance(script, Script):  # the name may be the game's own
        if isinstance(script, str | Path) and Path(script).suffix in _TYPES:
            logger.warning("%s is not served; did you mean Script(%r)?", title, str(script))
        return {}
    main = home_of(world, "script") / script.path
    if not main.is_file() or _TYPES.get(main.suffix) != _JAVASCRIPT:
        raise ValueError(f"{title}: there is no JavaScript file {main}")
    files = {main.name: main}
    for pattern in script.imports:
        if not pattern or Path(pattern).anchor or ".." in Path(pattern).parts:
            raise ValueError(f"{title}: {pattern!r} is not inside the script's folder")
        found = [f for f in sorted(main.parent.glob(pattern)) if f.suffix in _TYPES and f.is_file()]
        if not found:
            raise ValueError(f"{title}: no script or style sheet matches {main.parent / pattern}")
        files |= {file.relative_to(main.parent).as_posix(): file for file in found}
    return files


def _sdk_modules(sdk: dict[str, Path], own: dict[str, Path]) -> list[str]:
    """Those that the page and the game's script import outright. The rest load when needed."""
    named = {name for file in own.values() for name in _imports_of(file)}
    found = [f"{SDK_PATH}page/main.js", *(_IMPORTS[name][1:] for name in _IMPORTS if name in named)]
    for path in found:  # it grows
        for name in _imports_of(sdk[path]):
            module = posixpath.normpath(posixpath.join(path, "..", name))
            if module in sdk and module not in found:
                found.append(module)
    return found


@cache
def _imports_of(file: Path) -> list[str]:
    """Only for hints to the browser, so it may miss some, or find too many."""
    return _STATIC_IMPORT.findall(file.read_text(encoding="utf-8", errors="replace"))


def _game_body(world: str, files: list[str], script: str | None) -> str:
    # Or the browser would find the modules one round trip at a time, import by import.
    modules = (quote(file) for file in files if not file.endswith(".css"))
    return _GAME.format(
        world=escape(world),
        script=f".{quote(script)}" if script else "",
        import_map=_IMPORT_MAP,
        preloads="\n".join(f'<link rel="modulepreload" href=".{file}">' for file in modules),
        sdk=SDK_PATH,
    )


def _file(files: dict[str, Path], path: str, request: Request) -> Response | None:
    if path not in files or not files[path].is_file():
        return None
    body = files[path].read_bytes()
    tag = f'"{sha256(body).hexdigest()[:20]}"'
    headers = [("ETag", tag), ("Cache-Control", "no-cache"), ("Access-Control-Allow-Origin", "*")]
    response = reply(body, _TYPES[files[path].suffix], headers=headers)
    if tag in request.headers.get_all("If-None-Match"):
        status = HTTPStatus.NOT_MODIFIED
        return Response(status.value, status.phrase, response.headers)
    return response


def _page(host: Host, bodies: dict[str, str], path: str, request: Request) -> Response | None:
    if path != "/":
        return None
    world = dict(parse_qsl(request.path.partition("?")[2])).get("world")
    if world is None and len(host.classes) == 1:
        (world,) = host.classes
    if world is None:
        return _document("Choose a world", _world_list(host))
    if world not in host.classes:
        return _document("No such world", _world_list(host, "No such world"), HTTPStatus.NOT_FOUND)
    return _document(world, bodies[world])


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
