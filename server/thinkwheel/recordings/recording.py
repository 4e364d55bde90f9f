"""A recording, as its user sees it."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from .format import PART_NAME, RecordingError
from .runs import Part, Run

logger = logging.getLogger("thinkwheel")


class Recording:
    """What happened in one world. Reading it needs none of the game's code."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[str] = []
        """What has been found cut off or damaged so far. Each is logged, too."""
        self.runs: list[Run] = []
        """The world's lives, each in one process, oldest first."""
        parts: defaultdict[int, list[Part]] = defaultdict(list)
        for match in filter(None, map(PART_NAME.fullmatch, os.listdir(path))):
            parts[int(match[1])].append(Part(path, match[0], int(match[2])))
        for number in sorted(parts):
            with suppress(LookupError):
                in_order = sorted(parts[number], key=lambda part: part.number)
                self.runs.append(Run(number, in_order, self.report))
        if not self.runs:
            raise RecordingError(f"{path} is not a recording")

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Recording:
        """Open a world's folder, or the folder that was recorded to if it has only one world's."""
        path = Path(path)
        found = sorted({part.parent for part in path.glob("*/*.twr")})
        if len(found) > 1:
            raise RecordingError(f"{path} holds {len(found)} recordings")
        return cls(found[0] if found else path)

    def run_at(self, tick: int) -> Run:
        """The run that has a tick in the history that survived."""
        return next((run for run in reversed(self.runs) if run.header.tick <= tick), self.runs[0])

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            logger.warning("%s: %s", self.path, problem)
