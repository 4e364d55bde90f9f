"""Where a world's `assets` are, and which files there a client may have."""

import sys
from pathlib import Path
from typing import Any

from .world import World

MAX_BYTES = 16 * 1024 * 1024
"""Of one file. It is read on the loop that also runs the ticks."""

# Media only, so that `assets = "."` gives away neither the game's source nor its saves.
MEDIA_TYPES = {
    ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif",
    ".webp": "image/webp", ".bmp": "image/bmp", ".svg": "image/svg+xml",
    ".ogg": "audio/ogg", ".mp3": "audio/mpeg", ".wav": "audio/wav",
    ".ttf": "font/ttf", ".otf": "font/otf", ".woff2": "font/woff2",
}  # fmt: skip


def home_of(world: type[World[Any]], setting: str) -> Path:
    """The folder of the file that gives a world this setting."""
    declarer = next(base for base in world.__mro__ if setting in vars(base))
    source = getattr(sys.modules.get(declarer.__module__), "__file__", None)
    return Path(source).parent if source else Path()


def assets_of(world: type[World[Any]]) -> Path | None:
    if world.assets is None:
        return None
    folder = (home_of(world, "assets") / world.assets).resolve()
    if not folder.is_dir():
        raise ValueError(f"{world.__name__}.assets: there is no folder {folder}")
    return folder


def served_file(folder: Path, name: str) -> Path | None:
    steps = name.split("/")
    # Refused before any look at the disk: on Windows, `\\host\share` would be dialled.
    if any(not step or step.startswith(".") or "\\" in step or ":" in step for step in steps):
        return None
    file = folder.joinpath(*steps).resolve(strict=True)
    is_served = (
        file.is_relative_to(folder) and file.suffix.lower() in MEDIA_TYPES and file.is_file()
    )
    return file if is_served else None
