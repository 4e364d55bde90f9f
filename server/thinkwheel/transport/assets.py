"""Each world's `assets` folder, at /assets/<World class>/<path>."""

import logging
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from websockets.http11 import Request, Response

from ..model.assets import MAX_BYTES, MEDIA_TYPES, assets_of, served_file
from ..model.world import World
from .site import reply

logger = logging.getLogger("thinkwheel")

PREFIX = "/assets/"
_HEADERS = (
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
        self._folders = {cls.__name__: folder for cls in worlds if (folder := assets_of(cls))}

    def __call__(self, path: str, request: Request) -> Response | None:
        world, _, name = path.removeprefix(PREFIX).partition("/")
        if not path.startswith(PREFIX) or world not in self._folders:
            return None
        any_page = ("Access-Control-Allow-Origin", "*")
        return asset_reply(self._folders[world], name, request, any_page)


def asset_reply(
    folder: Path, name: str, request: Request, readers: tuple[str, str]
) -> Response | None:
    """`readers` is the header that says which pages may have it."""
    try:
        file = served_file(folder, name)
        return _respond(file, request, readers) if file else None
    except (OSError, ValueError, RuntimeError):  # no such file, a NUL, a loop of links
        return None


def _respond(file: Path, request: Request, readers: tuple[str, str]) -> Response:
    facts = file.stat()
    if facts.st_size > MAX_BYTES:
        logger.warning("%s is not served: it is over %d bytes", file, MAX_BYTES)
        return reply(f"An asset may have {MAX_BYTES:,} bytes.\n", status=HTTPStatus.FORBIDDEN)
    tag = f'"{facts.st_mtime_ns:x}-{facts.st_size:x}"'
    content_type, headers = MEDIA_TYPES[file.suffix.lower()], [("ETag", tag), readers, *_HEADERS]
    if tag in request.headers.get_all("If-None-Match"):
        response = reply(b"", content_type, HTTPStatus.NOT_MODIFIED, headers)
        del response.headers["Content-Length"]
        return response
    if (contents := _being_sent.get((file, tag))) is None:
        contents = _being_sent[file, tag] = _Contents(file.read_bytes())
    return reply(contents, content_type, headers=headers)
