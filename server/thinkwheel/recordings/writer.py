"""Compressing and appending what a process's recorders have queued."""

import os
import re
from collections import deque
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec import msgpack

from ..scheduling.clock import Clock
from .format import FORMAT_VERSION, MAGIC, PART_NAME, PREAMBLE, Header, pack_block, part_name
from .recorder import Recorder, WholeBegins

ROUND_SECONDS = 0.8
QUEUED_BYTES = 256 * 2**20
BLOCK_BYTES = 2**20
PART_BYTES = 4 * 2**20
PART_BLOCKS = 200
NOT_WHOLE = WholeBegins(0, 0)


class Writer:
    def __init__(self, folder: Path, clock: Clock) -> None:
        self.room = QUEUED_BYTES
        self._folder, self._clock = folder, clock
        self._noticed: deque[Recorder] = deque()
        self._files: WeakKeyDictionary[Recorder, RunFiles] = WeakKeyDictionary()

    def notice(self, recorder: Recorder) -> None:
        recorder.is_noticed = True
        if not self._noticed:
            self._clock.call_later(ROUND_SECONDS, self.write)
        self._noticed.append(recorder)

    def write(self) -> None:
        while self._noticed:
            recorder = self._noticed.popleft()
            recorder.is_noticed = False
            if recorder not in self._files:
                self._files[recorder] = RunFiles(self._folder, recorder.header, recorder.epoch)
            files, begins, size = self._files[recorder], NOT_WHOLE, 0
            entries: list[bytes] = []
            for _ in range(len(recorder.queue)):
                item = recorder.queue.popleft()
                if entries and (type(item) is WholeBegins or size >= BLOCK_BYTES):
                    files.append(entries, begins)
                    entries, begins, size = [], NOT_WHOLE, 0
                if isinstance(item, WholeBegins):
                    begins = item
                else:
                    entries.append(item)
                    size += len(item)
                    self.room += len(item)
            if entries:
                files.append(entries, begins)


class RunFiles:
    def __init__(self, root: Path, header: Header, epoch: int) -> None:
        self._start = PREAMBLE.pack(MAGIC, FORMAT_VERSION) + pack_block([msgpack.encode(header)])
        known = root.glob(f"*-{header.uid}") if header.is_restored else ()
        name = re.sub(r"[^A-Za-z0-9_]+", "_", header.name)
        self._folder = next(iter(known), root / f"{header.world}-{name}-{header.uid}")
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        runs = {int(m[1]) for m in map(PART_NAME.fullmatch, os.listdir(self._folder)) if m}
        self._run = max(runs) + 1 if epoch in runs else epoch
        self._part = self._bytes = self._blocks = 0

    def append(self, entries: list[bytes], begins: WholeBegins) -> None:
        data = pack_block(entries, *begins)
        is_full = self._bytes >= PART_BYTES or self._blocks >= PART_BLOCKS
        if not self._part or (begins.frame and is_full):
            self._part, self._bytes, self._blocks = self._part + 1, 0, 0
            data = self._start + data
        with open(self._folder / part_name(self._run, self._part), "ab") as file:
            file.write(data)
        self._bytes, self._blocks = self._bytes + len(data), self._blocks + 1
