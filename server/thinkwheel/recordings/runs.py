"""Reading a recording's files: its runs, and their entries from any whole state on."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from msgspec import Raw, msgpack

from .format import (
    FORMAT_VERSION,
    HEAD_BYTES,
    MAGIC,
    PREAMBLE,
    End,
    Entry,
    Frame,
    Gap,
    Head,
    Header,
    RecordingError,
    unpack_block,
    unpack_head,
)

E = TypeVar("E", bound=Entry)
Decoders = dict[int, Callable[[Raw], Any]]

FOREIGN = "it does not start as a recording does"

_split = msgpack.Decoder(list[Raw]).decode


class Block(NamedTuple):
    offset: int
    """Of its head, in its part."""
    head: Head


class Part:
    """One file. Nothing is read before it is needed, and no file is held open."""

    def __init__(self, folder: Path, name: str, number: int) -> None:
        self.folder, self.name, self.number = folder, name, number
        self.problem = ""
        """Why `blocks` ends before the file does."""

    @cached_property
    def blocks(self) -> list[Block]:
        """The first is the header's."""
        return list(self.walk())

    def walk(self) -> Iterator[Block]:
        """From head to head. Raises RecordingError for a newer format."""
        offset = 0
        try:
            with self._open() as file:
                size = os.fstat(file.fileno()).st_size
                self._check(file.read(PREAMBLE.size))
                offset = PREAMBLE.size
                while offset < size or offset == PREAMBLE.size:
                    file.seek(offset)
                    if offset + HEAD_BYTES > size:
                        raise EOFError
                    head = unpack_head(file.read(HEAD_BYTES))
                    if offset + HEAD_BYTES + head.size > size:
                        raise EOFError
                    yield Block(offset, head)
                    offset += HEAD_BYTES + head.size
        except (OSError, ValueError, EOFError) as error:
            self.problem = self._describe(error, offset)

    def read(self, block: Block, decoders: Decoders) -> list[Any]:
        """Raises RecordingError."""
        try:
            with self._open() as file:
                file.seek(block.offset + HEAD_BYTES)
                array = unpack_block(block.head, file.read(block.head.size))
            entries = []
            for raw in _split(array):
                data = memoryview(raw)
                if decode := decoders.get(data[3 if data[0] == 0xDC else 1]):
                    entries.append(decode(raw))
        except (OSError, ValueError, TypeError, IndexError, RecursionError) as error:
            raise RecordingError(self._describe(error, block.offset)) from None
        return entries

    def _describe(self, error: Exception, offset: int) -> str:
        if isinstance(error, OSError):
            return f"{self.name} cannot be read: {error.strerror}"
        if isinstance(error, EOFError):
            return f"{self.name} is cut off after byte {offset:,}"
        return f"{self.name} is damaged at byte {offset:,}: {error}"

    def _open(self) -> BinaryIO:
        return open(self.folder / self.name, "rb")

    def _check(self, preamble: bytes) -> None:
        if not MAGIC.startswith(preamble[: len(MAGIC)]):
            raise ValueError(FOREIGN)
        if len(preamble) < PREAMBLE.size:
            raise EOFError
        if (version := PREAMBLE.unpack(preamble)[1]) > FORMAT_VERSION:
            raise RecordingError(
                f"{self.folder / self.name} has format {version}, and this Thinkwheel reads up to "
                f"{FORMAT_VERSION}. Upgrade it to open the recording"
            )


class Run:
    """A world's life in one process, from its creation or restore to its end or crash."""

    def __init__(self, number: int, parts: list[Part], report: Callable[[str], object]) -> None:
        """Raises LookupError if no part has a header."""
        self.number = number
        """Later runs have higher ones, though not always the next."""
        self.parts, self.report = parts, report
        self.header: Header = self._header()

    def __repr__(self) -> str:
        how = "restored" if self.header.is_restored else "created"
        ending = "with no end" if self.end is None else f"when it ended: {self.end.reason!r}"
        return (
            f"<run {self.number}: {how} at tick {self.header.tick}, to {self.last_tick}, {ending}>"
        )

    @property
    def first_tick(self) -> int:
        """At which the world was created or restored."""
        return self.header.tick

    @property
    def end_reason(self) -> str | None:
        """Why it ended. None if it is still going on, or its process died."""
        return None if self.end is None else self.end.reason

    @property
    def last_tick(self) -> int:
        """The latest that it is known to have reached."""
        return (self.end or self.last or self.header).tick

    @property
    def may_go_on(self) -> bool:
        """Whether it may have reached later ticks, in which nothing happened."""
        return self.end is None and not self.parts[-1].problem

    @property
    def has_start(self) -> bool:
        """False once its first part has been deleted."""
        return self.parts[0].number == 1

    @cached_property
    def first(self) -> Frame | None:
        """Its first frame that can be read. A run may have died before it had any."""
        return next((e for e in self.entries(Frame) if isinstance(e, Frame)), None)

    @property
    def last(self) -> Frame | None:
        return self._tail[0]

    @property
    def end(self) -> End | None:
        """None if it is still going on, or its process died."""
        return self._tail[1]

    def entries(
        self, *kinds: type[E], frame: int | None = None, tick: int | None = None
    ) -> Iterator[E | Gap]:
        """Those of some kinds, in order, with a Gap where any are lost.

        With `frame` or `tick`, it starts at the last whole state that is no later, if there is one.
        """
        decoders = _decoders(kinds)
        index, skipped = (0, 1) if frame is None and tick is None else self._seek(frame, tick)
        expected = self.parts[index].number
        for part in self.parts[index:]:
            if part.number != expected:
                yield self._gap(f"run {self.number} lacks what came before {part.name}")
            for block in part.blocks[skipped:]:
                try:
                    entries = part.read(block, decoders)
                except RecordingError as error:
                    entries = [self._gap(str(error))]
                yield from entries
            if part.problem:
                yield self._gap(part.problem)
            expected, skipped = part.number + 1, 1

    def _seek(self, frame: int | None, tick: int | None) -> tuple[int, int]:
        """The index of a part, and of a block in it."""

        def is_later(head: Head) -> bool:
            return head.frame > frame if frame is not None else head.tick > (tick or 0)

        def begins_later(index: int) -> bool:
            heads = (block.head for part in self.parts[index:] for block in part.walk())
            return next((is_later(head) for head in heads if head.frame), True)

        index = max(0, bisect_right(range(len(self.parts)), False, key=begins_later) - 1)
        blocks = enumerate(self.parts[index].blocks)
        wholes = [n for n, block in blocks if block.head.frame and not is_later(block.head)]
        return index, max(wholes, default=1)

    @cached_property
    def _tail(self) -> tuple[Frame | None, End | None]:
        end = None
        for part in reversed(self.parts):
            blocks = part.blocks[1:]
            if part.problem:
                self.report(part.problem)
            for block in reversed(blocks):
                try:
                    entries = part.read(block, _decoders((Frame, End)))
                except RecordingError as error:
                    self.report(str(error))
                    continue
                for entry in reversed(entries):
                    if isinstance(entry, Frame):
                        return entry, end
                    end = entry
        return None, end

    def _header(self) -> Header:
        problem = ""
        for part in self.parts:
            block = next(part.walk(), None)
            try:
                for header in part.read(block, _decoders((Header,))) if block else ():
                    assert isinstance(header, Header)
                    return header
                problem = part.problem or f"{part.name} has no header"
            except RecordingError as error:
                problem = str(error)
            self.report(problem)
        raise LookupError(problem)

    def _gap(self, problem: str) -> Gap:
        self.report(problem)
        return Gap(problem)


@cache
def _decoders(kinds: tuple[type[Entry], ...]) -> Decoders:
    tags: dict[Any, type[Entry]] = {kind.__struct_config__.tag: kind for kind in kinds}
    return {tag: msgpack.Decoder(kind).decode for tag, kind in tags.items()}
