"""Compressing and appending what a process's recorders have queued."""

import errno
import logging
import os
import threading
import time
import zlib
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, groupby, repeat, starmap
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from msgspec import msgpack

from ..scheduling.clock import Clock
from ..sessions.limits import Limits
from .format import FORMAT_VERSION, MAGIC, PART_NAME, PREAMBLE, folder_name, pack_block, part_name
from .pruning import KEPT_SHARE, Pruner
from .recorder import FAULT, Recorder, WholeBegins
from .state_entries import Patched

logger = logging.getLogger("thinkwheel")

ROUND_SECONDS = 0.8
"""It leaves the write a fifth of a second, within the promise of losing at most one."""
CLOSE_SECONDS = 2
BLOCK_BYTES = 2**20
PART_BYTES = 4 * 2**20
PART_BLOCKS = 200
"""A seek reads the head of each block in its part."""
FEWEST_PARTS = 16
"""Within either limit, so that what is deleted at once is a small share of what is kept."""
NOISE_BYTES, NOISE_SHARE, NOISE_BLOCKS = 16 * 1024, 0.8, 30
"""After a block this big that shrinks no further than this, so many are stored as they are.
Moving floats hardly compress, and trying costs several times all the rest of recording them."""
PACE_SECONDS, FEWEST_HOURS = 30, 8
"""A run that has lasted so long is warned of, if the folder can hold less than this of it."""
NOT_WHOLE = WholeBegins(0, 0)
_FOR_WRITING = os.O_WRONLY | getattr(os, "O_BINARY", 0)


class Batch(NamedTuple):
    """The entries of one block, as they were queued."""

    arrays: list[bytes]
    size: int


def _take_batches(queue: deque[Any]) -> Iterator[Batch | WholeBegins]:
    """What the world adds meanwhile waits for the next round."""
    for kind, alike in groupby(starmap(queue.popleft, repeat((), len(queue))), type):
        if kind is WholeBegins:
            yield from alike
            continue
        arrays = list(alike)
        ends, first = [0, *accumulate(map(len, arrays))], 0
        while first < len(arrays):
            last = bisect_left(ends, ends[first] + BLOCK_BYTES, hi=len(arrays))
            yield Batch(arrays[first:last], ends[last] - ends[first])
            first = last


def _is_of_patches(arrays: list[bytes]) -> bool:
    longest = max(arrays, key=len)
    is_alone = longest[0] == 0x91  # an array of one, whose tag is then the third byte
    return len(longest) > NOISE_BYTES and is_alone and longest[2] == Patched.__struct_config__.tag


class Writer:
    """This one writes in the loop, which suits virtual time."""

    def __init__(self, folder: str | os.PathLike[str], limits: Limits, clock: Clock) -> None:
        """Raises OSError."""
        self.folder, self.clock = Path(folder).absolute(), clock
        if self.folder.is_file():
            raise NotADirectoryError(errno.ENOTDIR, "it is not a folder", str(folder))
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        if not os.access(self.folder, os.R_OK | os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
        self.pruner = Pruner(self.folder, limits)
        self.queued = self.taken = 0
        self._noticed: deque[Recorder] = deque()
        self._files: WeakKeyDictionary[Recorder, RunFiles] = WeakKeyDictionary()
        self._is_due = False

    def notice(self, recorder: Recorder) -> None:
        recorder.is_noticed = True
        self._noticed.append(recorder)
        self._rouse()

    def write(self, pruning_seconds: float = float("inf")) -> None:
        """All that is queued by now."""
        for _ in range(len(self._noticed)):
            recorder = self._noticed.popleft()
            recorder.is_noticed = False
            if (files := self._files.get(recorder)) is None:
                files = self._files[recorder] = RunFiles(self)
            batches = list(_take_batches(recorder.queue))
            files.write(recorder, batches)
            self.taken += sum(batch.size for batch in batches if type(batch) is Batch)
        self.pruner.go_on(pruning_seconds)

    def _rouse(self) -> None:
        if not self._is_due:
            self._is_due = True
            self.clock.call_later(ROUND_SECONDS, self._on_alarm)

    def _on_alarm(self) -> None:
        self._is_due = False
        self.write()


class ThreadedWriter(Writer):
    """A server's. No disk can hold up a tick, or the process's exit."""

    def __init__(self, folder: str | os.PathLike[str], limits: Limits, clock: Clock) -> None:
        super().__init__(folder, limits, clock)
        self._roused, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="thinkwheel-recorder", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._roused.set()
        self._thread.join(CLOSE_SECONDS)
        if self._thread.is_alive():
            logger.error("the recordings in %s lack their ends: the disk is too slow", self.folder)

    def _rouse(self) -> None:
        if not self._roused.is_set():
            self._roused.set()

    def _run(self) -> None:
        while not self._closing.is_set():
            self._roused.clear()
            next_round = time.monotonic() + ROUND_SECONDS
            self.write(pruning_seconds=ROUND_SECONDS / 2)
            if not self._closing.wait(next_round - time.monotonic()):
                self._roused.wait(self.pruner.seconds_until_due)
        self.write(pruning_seconds=ROUND_SECONDS / 4)


class RunFiles:
    """The parts of one run. None is held open: there may be thousands of worlds, and any worker
    may delete any part."""

    def __init__(self, writer: Writer) -> None:
        self._root, self._pruner, self._now = writer.folder, writer.pruner, writer.clock.now
        self._folder, self._path = self._root, ""
        self._run = self._part = self._bytes = self._blocks = 0
        self._began, self._part_began = self._now(), 0.0
        self._earlier_bytes = 0  # in the parts before this one
        self._has_told_pace = self._has_told_loss = False
        self._begins = NOT_WHOLE  # of the next block
        self._blocks_to_store = 0
        self._has_whole = self._is_broken = False

    def write(self, recorder: Recorder, batches: list[Batch | WholeBegins]) -> None:
        if self._is_broken:
            return
        try:
            for batch in batches:
                if isinstance(batch, WholeBegins):
                    self._begins = batch
                else:
                    self._append(recorder, *batch)
            is_written = batches and self._begins is NOT_WHOLE
            if is_written and (self._is_old() or not self._has_whole):
                recorder.must_be_whole = True
        except OSError as error:
            self._is_broken = True
            recorder.stop_writing(f"{self._folder} cannot be written: {error.strerror}")
        except Exception as error:
            self._is_broken = True
            recorder.stop_writing(FAULT, error)

    def _append(self, recorder: Recorder, arrays: list[bytes], size: int) -> None:
        begins, self._begins = self._begins, NOT_WHOLE
        block = self._pack(arrays, size, begins)
        self._has_whole |= begins.frame > 0
        if self._part and not (begins.frame and self._is_full()):
            with suppress(FileNotFoundError):
                self._add_to_part(block, os.O_APPEND)
                return
        self._has_whole = begins.frame > 0 or not self._part  # if not, the last has been deleted
        self._begin_part(recorder, block)

    def _pack(self, arrays: list[bytes], size: int, begins: WholeBegins) -> bytes:
        if size > NOISE_BYTES and _is_of_patches(arrays):
            # Their changes have runs and no other repeats. Not to look for any halves the time.
            return pack_block(arrays, *begins, strategy=zlib.Z_RLE)
        if self._blocks_to_store:
            self._blocks_to_store -= 1
            return pack_block(arrays, *begins, level=0)
        block = pack_block(arrays, *begins)
        if size > NOISE_BYTES and len(block) > NOISE_SHARE * size:
            self._blocks_to_store = NOISE_BLOCKS
        return block

    def _is_full(self) -> bool:
        most_bytes = min(PART_BYTES, self._pruner.most_bytes / FEWEST_PARTS)
        return self._bytes >= most_bytes or self._blocks >= PART_BLOCKS or self._is_old()

    def _is_old(self) -> bool:
        return self._now() - self._part_began > self._pruner.most_seconds / FEWEST_PARTS

    def _begin_part(self, recorder: Recorder, block: bytes) -> None:
        if self._part:
            self._earlier_bytes += self._bytes
            self._warn_of_limits(recorder)
        else:
            self._find_place(recorder)
        self._part, self._part_began = self._part + 1, self._now()
        self._path = os.path.join(self._folder, part_name(self._run, self._part))
        self._bytes = self._blocks = 0
        header = pack_block([msgpack.encode([recorder.header])])
        data = PREAMBLE.pack(MAGIC, FORMAT_VERSION) + header + block
        self._pruner.note_file()
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            self._add_to_part(data, os.O_CREAT | os.O_EXCL)
        except FileNotFoundError:  # a sweep took the empty folder, or an operator took them all
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
            self._add_to_part(data, os.O_CREAT | os.O_EXCL)

    def _warn_of_limits(self, recorder: Recorder) -> None:
        """Once while there is time to act, and once when it is too late. Any worker may prune."""
        seconds, most = self._now() - self._began, self._pruner.most_bytes
        hours_held = KEPT_SHARE * most / self._earlier_bytes * seconds / 3600
        if not self._has_told_pace and seconds >= PACE_SECONDS and hours_held < FEWEST_HOURS:
            self._has_told_pace = True
            logger.warning(
                "%s grows by %s MB an hour, so its folder can hold only its last %s minutes. To "
                "keep more, set a lower --record-rate, or raise the limit recorded_bytes",
                recorder, f"{self._earlier_bytes / seconds * 0.0036:,.0f}", int(60 * hours_held),
            )  # fmt: skip
        if not (self._has_told_loss or (self._folder / part_name(self._run, 1)).exists()):
            self._has_told_loss = True
            logger.warning(
                "%s has lost its beginning, so it can no longer be run again. The limits "
                "recorded_bytes and recorded_days delete the oldest files", recorder,
            )  # fmt: skip

    def _find_place(self, recorder: Recorder) -> None:
        header, self._run = recorder.header, recorder.epoch
        self._folder = self._root / folder_name(header)
        if header.is_restored and not self._folder.exists():  # its class may have been renamed
            self._folder = next(self._root.glob(f"*-{header.uid}"), self._folder)
        with suppress(FileNotFoundError):
            runs = {int(m[1]) for m in map(PART_NAME.fullmatch, os.listdir(self._folder)) if m}
            if self._run in runs:  # the store is a backup, and gives out its epochs again
                self._run = max(runs) + 1

    def _add_to_part(self, data: bytes, flags: int) -> None:
        descriptor = os.open(self._path, flags | _FOR_WRITING, 0o600)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        finally:
            os.close(descriptor)
        self._bytes, self._blocks = self._bytes + len(data), self._blocks + 1
        self._pruner.note_bytes(len(data))
