"""Each world's `assets` folder, at /assets/<World class>/<path>."""

import logging
import sys
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from websockets.http11 import Request, Response

from ..model.world import World
from .site import reply

logger = logging.getLogger("thinkwheel")

PREFIX = "/assets/"
MAX_BYTES = 16 * 1024 * 1024
"""Of one file. It is read on the loop that also runs the ticks."""

# Media only, so that `assets = "."` gives away neither the game's source nor its saves.
_TYPES = {
    ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif",
    ".webp": "image/webp", ".bmp": "image/bmp", ".svg": "image/svg+xml",
    ".ogg": "audio/ogg", ".mp3": "audio/mpeg", ".wav": "audio/wav",
    ".ttf": "font/ttf", ".otf": "font/otf", ".woff2": "font/woff2",
}  # fmt: skip
_HEADERS = (
    ("Access-Control-Allow-Origin", "*"),
    ("Cache-Control", "no-cache"),
    ("Content-Security-Policy", "sandbox"),  # an SVG can hold a script
)


class _Contents(bytearray):
    """Unlike `bytes`, it can be referred to weakly."""


_being_sent: WeakValueDictionary[tuple[Path, str], _Contents] = WeakValueDictionary()
"""By file and ETag. However many slow clients download a file, it is in memory once."""


class Assets:
    """A Route."""

    def __init__(self, worlds: Iterable[type[World[Any]]]) -> None:
        self._folders = {cls.__name__: folder for cls in worlds if (folder := _folder_of(cls))}

    def __call__(self, path: str, request: Request) -> Response | None:
        world, _, name = path.removeprefix(PREFIX).partition("/")
        if not path.startswith(PREFIX) or world not in self._folders:
            return None
        try:
            file = _inside(self._folders[world], name)
            return _respond(file, request) if file else None
        except (OSError, ValueError, RuntimeError):  # no such file, a NUL, a loop of links
            return None


def home_of(world: type[World[Any]], setting: str) -> Path:
    """The folder of the file that gives a world this setting."""
    declarer = next(base for base in world.__mro__ if setting in vars(base))
    source = getattr(sys.modules.get(declarer.__module__), "__file__", None)
    return Path(source).parent if source else Path()


def _folder_of(world: type[World[Any]]) -> Path | None:
    if world.assets is None:
        return None
    folder = (home_of(world, "assets") / world.assets).resolve()
    if not folder.is_dir():
        raise ValueError(f"{world.__name__}.assets: there is no folder {folder}")
    return folder


def _inside(folder: Path, name: str) -> Path | None:
    steps = name.split("/")
    # Refused before any look at the disk: on Windows, `\\host\share` would be dialled.
    if any(not step or step.startswith(".") or "\\" in step or ":" in step for step in steps):
        return None
    file = folder.joinpath(*steps).resolve(strict=True)
    is_served = file.is_relative_to(folder) and file.suffix.lower() in _TYPES and file.is_file()
    return file if is_served else None


def _respond(file: Path, request: Request) -> Response:
    facts = file.stat()
    if facts.st_size > MAX_BYTES:
        logger.warning("%s is not served: it is over %d bytes", file, MAX_BYTES)
        return reply(f"An asset may have {MAX_BYTES:,} bytes.\n", status=HTTPStatus.FORBIDDEN)
    tag = f'"{facts.st_mtime_ns:x}-{facts.st_size:x}"'
    content_type, headers = _TYPES[file.suffix.lower()], [("ETag", tag), *_HEADERS]
    if tag in request.headers.get_all("If-None-Match"):
        response = reply(b"", content_type, HTTPStatus.NOT_MODIFIED, headers)
        del response.headers["Content-Length"]
        return response
    if (contents := _being_sent.get((file, tag))) is None:
        contents = _being_sent[file, tag] = _Contents(file.read_bytes())
    return reply(contents, content_type, headers=headers)
