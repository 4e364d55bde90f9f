"""Keeping a folder of recordings within its limits, by deleting the oldest parts.

Workers that share a folder need no lock. Each looks at all that is there, and they agree on which
part is the oldest.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..scheduling.turns import Work
from ..sessions.limits import Limits
from .format import FOLDER_NAME, MAGIC, PART_NAME

logger = logging.getLogger("thinkwheel")

KEPT_SHARE = 0.9
"""Of the limit on bytes. The rest is room for what is written before the next sweep."""
SWEEP_SHARE = 0.02
"""A sweep is due once this process has written so much of that limit."""
SWEEP_SECONDS = 3600
FILE_BYTES = 4096
"""What a file is taken to cost besides its length, so that a mass of tiny ones is bounded too."""


class Found(NamedTuple):
    modified: float
    path: str
    size: int


class Pruner:
    def __init__(self, root: Path, limits: Limits) -> None:
        self.most_bytes, self.most_seconds = limits.recorded_bytes, limits.recorded_days * 86400
        self._root = root
        self._written = 0  # since the last sweep began
        self._due = self._next_log = 0.0
        self._sweep: Work[None] | None = None

    @property
    def seconds_until_due(self) -> float:
        is_due = self._sweep is not None or self._written > SWEEP_SHARE * self.most_bytes
        return 0 if is_due else max(0, self._due - time.monotonic())

    def note_file(self) -> None:
        self._written += FILE_BYTES

    def note_bytes(self, count: int) -> None:
        self._written += count

    def go_on(self, seconds: float) -> None:
        """With a sweep, if one is due. In a big folder it takes many calls, between writes."""
        if self.seconds_until_due:
            return
        began = time.monotonic()
        if self._sweep is None:
            self._sweep, self._written = self._sweeping(), 0
            self._due = began + min(SWEEP_SECONDS, SWEEP_SHARE * self.most_seconds)
        for _ in self._sweep:
            if time.monotonic() - began > seconds:
                return
        self._sweep = None

    def _sweeping(self) -> Work[None]:
        parts: list[Found] = []
        for folder in _listed(self._root):
            with suppress(OSError):  # another worker has just removed it
                if FOLDER_NAME.fullmatch(folder.name) and folder.is_dir(follow_symlinks=False):
                    parts += _parts_in(folder.path)
            yield
        excess = sum(part.size for part in parts) - KEPT_SHARE * self.most_bytes
        oldest_kept, stubborn, deleted = time.time() - self.most_seconds, None, 0
        for part in sorted(parts):
            if excess <= 0 and part.modified >= oldest_kept:
                break
            excess -= part.size
            try:
                deleted += _delete(part.path)
            except FileNotFoundError:
                pass
            except OSError as error:
                stubborn = error
            yield
        if deleted and time.monotonic() >= self._next_log:
            self._next_log = time.monotonic() + SWEEP_SECONDS
            logger.info("deleting the oldest recordings in %s, to keep its limits", self._root)
        if stubborn is not None:
            logger.warning("an old recording cannot be deleted: %s", stubborn)


def _listed(folder: str | Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _parts_in(folder: str) -> Iterator[Found]:
    for entry in _listed(folder):
        with suppress(OSError):
            if PART_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                status = entry.stat()
                yield Found(status.st_mtime, entry.path, status.st_size + FILE_BYTES)


def _delete(path: str) -> bool:
    """Only what starts as a part does, and then its folder, if that is empty."""
    with open(path, "rb") as file:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            return False
    os.unlink(path)
    with suppress(OSError):
        os.rmdir(os.path.dirname(path))
    return True
