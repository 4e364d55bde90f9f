"""One running world's dealings with the store: what it has yet to write, and who waits for that."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from msgspec import structs

from ..saves.capture import Recorder
from ..saves.letters import execute_letter
from ..storage.rows import Lease, Letter, Notice, Report, Write, pack_labels

if TYPE_CHECKING:
    from ..hosting.runtime import Runtime

logger = logging.getLogger("thinkwheel")

EAGER_BACKLOG = 12_000
"""Entities. With this many unsaved, a save comes early, so that capturing one stays short."""
MAX_LETTERS = 10_000

Outcome = Callable[[bool], None]


class Journal:
    """At most one Write is under way. While it fails, changes gather in the world, not here."""

    lease: Lease

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.recorder: Recorder | None = None
        self.is_failing = False
        self.has_ended = False
        self._cannot_capture = False  # the fault is in the world, not the store
        self._hurry: Callable[[Journal], None] = lambda journal: None
        self._sequence = self._acknowledged = 0  # of the last write made, and the last committed
        self._notice: Notice | None = None  # as the store has it
        self._labels: tuple[dict[str, str], str] = ({}, pack_labels({}))
        self._tickets: list[str] = []
        self._letters: list[Letter] = []
        self._letters_seen: set[int] = set()  # run, or about to be, and not yet deleted
        self._letters_read: list[int] = []
        self._waiting: list[Outcome] = []
        # The write that is under way, and what goes with it:
        self._write: Write | None = None
        self._tick = self._id_ceiling = 0
        self._covered: list[Outcome] = []

    def begin(
        self, lease: Lease, sequence: int, tick: int, hurry: Callable[[Journal], None]
    ) -> None:
        """The world has been built. What it posted meanwhile goes with its first write."""
        self.lease, self._sequence, self._hurry = lease, sequence, hurry
        self._tick, self._acknowledged = tick, sequence
        self.recorder = Recorder(self.runtime) if lease.is_saved else None

    def end(self) -> None:
        self.has_ended = True
        self.hurry()

    @property
    def is_writing(self) -> bool:
        return self._write is not None

    @property
    def is_committed(self) -> bool:
        """Whether the store has every write that has been made."""
        return self._acknowledged == self._sequence

    @property
    def has_urgent_news(self) -> bool:
        if self._cannot_capture and not self.has_ended:
            return False  # the next full round tries again
        unwritten = self._waiting or self._letters or self._letters_read or self._tickets
        return bool(unwritten or self._write or self.has_ended)

    def hurry(self) -> None:
        self._hurry(self)

    def after_tick(self) -> None:
        if self.recorder is not None and self.recorder.backlog >= EAGER_BACKLOG:
            self.hurry()

    def after_commit(self, outcome: Outcome) -> None:
        """Learn whether everything up to now has been committed, or may not have been."""
        if self.is_failing:
            outcome(False)
            return
        self._waiting.append(outcome)
        self.hurry()

    def use_ticket(self, ticket: str) -> None:
        self._tickets.append(ticket)
        self.hurry()

    def post(self, letter: Letter) -> None:
        if len(self._letters) >= MAX_LETTERS:
            raise RuntimeError(f"{MAX_LETTERS} handlers are waiting for the store already")
        self._letters.append(letter)
        self.hurry()

    def deliver(self, letter_id: int, handler: bytes) -> None:
        """A letter is deleted by the write that holds its effects, so it takes effect once."""
        if letter_id not in self._letters_seen:
            self._letters_seen.add(letter_id)
            self.runtime.between_ticks(lambda: self._read(letter_id, handler))

    def prepare(self, *, is_last: bool = False) -> None:
        """Take the next Write. The world must be between ticks. Only the last can raise."""
        if self._write is not None:
            return
        segment, oldest_needed = None, 0
        if self.recorder is not None and not self.has_ended:
            sequence = self._sequence + 1
            try:
                captured = self.recorder.capture(sequence, is_last=is_last)
            except Exception:  # the other worlds are still saved
                if not self._cannot_capture:
                    logger.exception("%s could not be saved", self.runtime)
                self._cannot_capture = True
                self.recorder.start_over()
                self.failed()
                if is_last:
                    raise
                return
            self._cannot_capture = False
            segment, oldest_needed, self._id_ceiling = captured
            self._tick = self.runtime.current_tick()
        self._covered += self._waiting
        self._waiting.clear()
        if segment or self._letters or self._letters_read:
            self._start_write(segment, oldest_needed)

    def forget_save(self) -> None:
        """For a world that is not saved, and was loaded from a save all the same."""
        self._start_write(None, self._sequence + 1)

    def report(self) -> Report:
        notice = self._current_notice()
        return Report(
            self.lease,
            notice,
            notice != self._notice,
            tuple(self._tickets),
            self._tick,
            self._write,
            self.has_ended and not (self._letters or self._letters_read),
            self._acknowledged if self.recorder is not None else 0,
        )

    def committed(self, report: Report) -> None:
        if self.is_failing and not self._cannot_capture:
            self.hurry()  # that was an old write, and changes have gathered since
        self._notice, self.is_failing = report.notice, self._cannot_capture
        del self._tickets[: len(report.tickets_used)]
        if report.write is not self._write:
            return  # it was prepared after this report was made
        if self._write is not None:
            self._letters_seen.difference_update(self._write.letters_read)
            self._acknowledged = self._write.sequence
        self._write = None
        if self.recorder is not None:
            self.runtime.registry.id_ceiling = self._id_ceiling
        self._conclude(self._covered, True)

    def failed(self) -> None:
        self.is_failing = True
        self._conclude(self._covered, False)
        self._conclude(self._waiting, False)

    def relisted(self) -> None:
        """The store had lost this world, and its mail, whose ids it may now give out again."""
        self._letters_seen.clear()
        self._letters_read.clear()
        if self._write is not None:
            self._write = structs.replace(self._write, letters_read=())
        self.start_over()

    def start_over(self) -> None:
        """The store did not take the last report, and the next write must hold the whole world."""
        if self._write is not None:
            self._letters[:0] = self._write.letters
            self._letters_read[:0] = self._write.letters_read
        self._waiting[:0] = self._covered
        self._covered.clear()
        self._write, self._notice, self._acknowledged = None, None, 0
        if self.recorder is not None:
            self.recorder.start_over()
        self.hurry()

    def _start_write(self, segment: bytes | None, oldest_needed: int) -> None:
        self._sequence += 1
        letters, read = tuple(self._letters), tuple(self._letters_read)
        self._write = Write(self._sequence, segment, oldest_needed, letters, read)
        self._letters.clear()
        self._letters_read.clear()

    def _conclude(self, waiting: list[Outcome], is_committed: bool) -> None:
        if waiting:
            for outcome in waiting:
                outcome(is_committed)
            waiting.clear()
            self.runtime.settle()

    def _read(self, letter_id: int, handler: bytes) -> None:
        if self.runtime.is_running:
            self.runtime.run_hook(execute_letter, self.runtime.world, handler)
            self._letters_read.append(letter_id)
            self.hurry()

    def _current_notice(self) -> Notice:
        world = self.runtime.world
        # Labels that are no dict fail this world's save. They must not fail the whole round.
        if world.labels != self._labels[0] and isinstance(world.labels, Mapping):
            self._labels = dict(world.labels), pack_labels(world.labels)
        taken = self.runtime.seating.seats_taken
        return Notice(self._labels[1], taken, world.max_players, bool(world.locked))
