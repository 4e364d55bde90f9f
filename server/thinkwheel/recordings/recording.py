"""A recording, as its user sees it."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise, zip_longest
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from thinkwheel_protocol.errors import nearest

from ..saves.restore import scaled
from .format import PART_NAME, RecordingError
from .inputs import KINDS, RecordedInput, inputs_of
from .runs import FOREIGN, Part, Run
from .state import Cursor, State

logger = logging.getLogger("thinkwheel")

MOST_LISTED = 20


class Rollback(NamedTuple):
    """A run ended with ticks that had not been saved, and the next began from before them."""

    run: int
    """The number of the run that lost them."""
    from_tick: int
    to_tick: int


class Recording:
    """What happened in one world. Reading it needs none of the game's code, and runs none."""

    def __init__(self, path: Path) -> None:
        """Made by `open`."""
        self.path = path
        self.problems: list[str] = []
        """What has been found cut off or damaged so far. Each is logged as a warning, too."""
        self.runs: list[Run] = []
        """The world's lives, each in one process, oldest first."""
        self._is_open = False
        for number, parts in sorted(_parts_by_run(path).items()):
            with suppress(LookupError):
                self.runs.append(Run(number, sorted(parts, key=attrgetter("number")), self._report))
        if not self.runs:
            why = self.problems[0] if self.problems else "it has no files that end with .twr"
            why = FOREIGN if path.is_file() and why.endswith(FOREIGN) else why
            raise RecordingError(f"{path} is not a recording: {why}")
        self.world = self.runs[-1].header.world
        """The name of the world's class."""
        self.name = self.runs[-1].header.name
        """The world's own name."""
        self.rollbacks = [
            Rollback(run.number, run.last_tick, tick)
            for run, after in pairwise(self.runs)
            if (tick := _first_tick(after, run)) < run.last_tick
        ]
        """Where a crash took the world back."""
        self._last_tick, self._is_open = self.runs[-1].last_tick, True
        for problem in self.problems:
            logger.warning("%s: %s", path, problem)

    def __repr__(self) -> str:
        lines = [f"Recording of {self.world} {self.name!r} in {self.path}"]
        lost = {rollback.run: rollback for rollback in self.rollbacks}
        runs = self.runs[-MOST_LISTED:]
        for run, after in zip_longest(runs, runs[1:]):
            lines.append(repr(run).strip("<>"))
            if after and not run.end and (tick := _first_tick(after, run)) > run.last_tick:
                lines.append(f"its save reached tick {tick}, so its last second may be missing")
            if rollback := lost.get(run.number):
                lines.append(f"taken back from tick {rollback.from_tick} to {rollback.to_tick}")
        return "\n  ".join(lines + self.problems[:MOST_LISTED])

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Recording:
        """Open a world's folder, or one file of it. Raises RecordingError.

        The folder that was recorded to will do, if it holds only one world's.
        """
        path = Path(path)
        try:
            found = _folders_in(path) if path.is_dir() and not _parts_by_run(path) else []
            if len(found) <= 1:
                return cls(found[0] if found else path)
        except OSError as error:
            raise RecordingError(f"cannot read {path}: {error.strerror}") from None
        newest = "".join(f"\n  {folder}" for folder in found[-MOST_LISTED:])
        which = "" if len(found) <= MOST_LISTED else f" The newest {MOST_LISTED}:"
        raise RecordingError(f"{path} holds {len(found):,} recordings. Choose one.{which}{newest}")

    @classmethod
    def all_in(cls, folder: str | os.PathLike[str]) -> Iterator[Recording]:
        """Each in a folder that was recorded to, oldest first. An unreadable one is logged."""
        for path in _folders_in(Path(folder)):
            try:
                yield cls.open(path)
            except RecordingError as error:
                logger.warning("%s", error)

    @cached_property
    def ticks(self) -> range:
        """From the first whose state is there to the last, in the history that survived."""
        first = Cursor(self)
        later = [run.header.tick for run in self.runs if run.number > first.run.number]
        return range(min(first.frame.tick, self._last_tick, *later), self._last_tick + 1)

    def inputs(self, *kinds: str) -> Iterator[RecordedInput]:
        """All, or those of some kinds, in order. They include those that a crash undid."""
        for kind in kinds:
            if kind not in KINDS:
                hint = nearest(str(kind), KINDS) or f"; there are {', '.join(KINDS)}"
                raise ValueError(f"no input is of the kind {kind!r}{hint}")
        every = (each for run in self.runs for each in inputs_of(run))
        return (each for each in every if not kinds or each.kind in kinds)

    def was_undone(self, input: RecordedInput) -> bool:
        """Whether a crash took the world back to a tick before an input's."""
        return input.tick > self._kept_until.get(input.moment.run, input.tick)

    def state_at(self, tick: int) -> State:
        """The world at the end of a tick, in the history that survived. Raises RecordingError.

        An idle world writes nothing. So if the last run has no end, a tick after all of `ticks`
        gives the last state that is known.
        """
        run, cursor = self.run_at(tick), Cursor(self, tick)
        is_past_end = tick > run.last_tick and not run.may_go_on
        frame, (next_run, following) = cursor.frame, cursor.peek() or (None, None)
        is_in_gap = frame.tick < tick and (
            following.number != frame.number + 1
            if following is not None and next_run is run
            else frame != run.last
        )
        if not (is_past_end or is_in_gap or cursor.run is not run or frame.tick > tick):
            return cursor.state
        if self.ticks.start <= tick < self.ticks.stop:
            raise RecordingError(f"tick {tick} is in a part of {self.path} that is lost or damaged")
        held = f"ticks {self.ticks.start} to {self._last_tick}"
        raise RecordingError(f"{self.path} has {held}, and not {tick}")

    def states(self, every: int = 1) -> Iterator[tuple[int, State]]:
        """Each tick that survived and changed something, or at most one in `every`, and its state.

        It is much quicker than `state_at` for each, since the one state changes in place.
        """
        if every < 1:
            raise ValueError(f"every is a number of ticks, from 1 up, not {every}")
        cursor, next_tick = Cursor(self), 0
        while True:
            tick, (next_run, following) = cursor.frame.tick, cursor.peek() or (None, None)
            is_last = following is None or next_run is not cursor.run or following.tick != tick
            if is_last and tick >= next_tick and self.run_at(tick) is cursor.run:
                yield tick, cursor.state
                next_tick = (tick // every + 1) * every
            if cursor.step() is None:
                return

    def check(self) -> list[str]:
        """Read every block, and return `problems`. Opening reads only the two ends of each run."""
        for run in self.runs:
            for _ in run.entries():
                pass
        return self.problems

    def run_at(self, tick: int) -> Run:
        """The run that has a tick in the history that survived."""
        return next((run for run in reversed(self.runs) if run.header.tick <= tick), self.runs[0])

    @cached_property
    def _kept_until(self) -> dict[int, int]:
        """For each run but the last. A store that is put back from a backup can undo several."""
        kept, earliest = {}, self.runs[-1]
        for run in reversed(self.runs[:-1]):
            kept[run.number] = _first_tick(earliest, run)
            earliest = run if run.header.tick <= kept[run.number] else earliest
        return kept

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            if self._is_open:
                logger.warning("%s: %s", self.path, problem)


def _first_tick(run: Run, counted_as: Run) -> int:
    """The game's tick rate may have changed between the two."""
    return scaled(run.header.tick, run.header.tick_rate, counted_as.header.tick_rate)


def _parts_by_run(path: Path) -> dict[int, list[Part]]:
    if path.is_file():
        if match := PART_NAME.fullmatch(path.name):
            return {int(match[1]): [Part(path.parent, path.name, int(match[2]))]}
        part = Part(path.parent, path.name, 2)  # it has been renamed
        if any(block.head.frame == 1 for block in part.blocks):
            part.number = 1
        return {1: [part]}
    parts = defaultdict[int, list[Part]](list)
    with os.scandir(path) as entries:
        for entry in entries:
            if (match := PART_NAME.fullmatch(entry.name)) and entry.is_file():
                parts[int(match[1])].append(Part(path, entry.name, int(match[2])))
    return parts


def _folders_in(root: Path) -> list[Path]:
    found = []
    for folder in root.iterdir():
        with suppress(OSError):  # it is another's, or a server has just deleted it
            if folder.is_dir() and _parts_by_run(folder):
                found.append((folder.stat().st_mtime, folder))
    return [folder for _, folder in sorted(found)]
