"""One running world's dealings with the store: what it has yet to write, and who waits for that."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Sequence

from msgspec import msgpack, structs

from thinkwheel_protocol import CloseCode

from ..hosting.endings import STORED_SECONDS
from ..hosting.runtime import Runtime
from ..saves.capture import SegmentWriter
from ..saves.enums import HandlerEnums
from ..saves.mail import execute_mail, with_enums
from ..scheduling.inputs import Input, Kind
from ..scheduling.lifecycle import CLOSED, Refusal
from ..scheduling.ticker import TICKING
from ..scheduling.turns import Work
from ..storage.ledger import Claim
from ..storage.rows import Lease, Mail, Report, Status, Write, pack_labels

logger = logging.getLogger("thinkwheel")

EAGER_BACKLOG = 12_000
"""Entities. With this many unsaved, a save comes early, so that capturing one stays short."""
MAX_OUTBOX = 10_000
UNLOADED = Refusal(CloseCode.UNAVAILABLE, "the world is being unloaded", retry=True)
UNPLAYED = Refusal(CloseCode.WORLD_CLOSED, "nobody is playing, and the server needs the room")

Outcome = Callable[[bool], None]


class Journal:
    """At most one Write is under way. While it fails, changes gather in the world, not here."""

    runtime: Runtime
    lease: Lease
    _enums: HandlerEnums

    def __init__(self) -> None:
        self._segments: SegmentWriter | None = None
        self.is_leaving = False
        self.is_pinned = False
        """The host program holds the world, so it is never unloaded."""
        self.used_at = 0.0
        """When it last had news that could not wait, such as a join, a leave or mail."""
        self.is_failing = False
        self.saved_at = 0.0
        """When the store last took all that the world had, on the host's clock."""
        self.has_ended = False
        self.is_capturing = False
        self._cannot_capture = False  # the fault is in the world, not the store
        self._hurry: Callable[[Journal], None] = lambda journal: None
        self._sequence = self._acknowledged = 0  # of the last write made, and the last committed
        self._status: Status | None = None  # as the store has it
        self._labels: tuple[dict[str, str], str] = ({}, pack_labels({}))
        self._tickets: list[str] = []
        self._outbox: list[Mail] = []
        self._endings: dict[str, bytes] = {}
        self._mail_seen: set[int] = set()  # run, or about to be, and not yet deleted
        self._mail_read: list[int] = []
        self._has_asked_for_mail = False  # that came before the world was running
        self._waiting: list[Outcome] = []
        # The write that is under way, and what goes with it:
        self._write: Write | None = None
        self._has_last_write = False  # of a world that is leaving
        self._tick = self._id_ceiling = 0
        self._covered: list[Outcome] = []

    def begin(self, runtime: Runtime, claim: Claim, hurry: Callable[[Journal], None]) -> None:
        """The world has been built. What it posted meanwhile goes with its first write."""
        self.runtime, self.lease, self._hurry = runtime, claim.lease, hurry
        self._tick, self.saved_at = claim.tick, runtime.ticker.clock.now()
        self._sequence = self._acknowledged = claim.sequence
        self._enums = HandlerEnums(runtime.registry)
        if claim.lease.is_saved:
            self.start_saving()

    def start_saving(self) -> None:
        if self._segments is None:
            runtime = self.runtime
            parts = runtime.registry, runtime.seating, runtime.ticker, runtime.changes
            self._segments = SegmentWriter(*parts, runtime.publish)
            runtime.ticker.observers.append(self._after_tick)

    def stop_saving(self) -> None:
        """The world has stopped. Let go of all that is kept of its entities."""
        self._segments = None
        self.runtime.changes.readers.clear()

    def end(self) -> None:
        self.has_ended = True
        self.hurry()

    def unload(self) -> None:
        """Between ticks. If its last capture fails, it goes all the same, with its last save."""
        self.runtime.spectating.dismiss_all(UNPLAYED)  # or they would have it loaded again at once
        self.runtime.suspend(UNLOADED)
        self.is_leaving = True
        self.hurry()

    @property
    def is_saving(self) -> bool:
        return self._segments is not None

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
        if self.is_capturing:
            return False  # it hurries when it is through
        unwritten = self._waiting or self._has_enclosures or self._tickets
        return bool(unwritten or self._write or self.has_ended or self.is_leaving)

    @property
    def _has_enclosures(self) -> bool:
        """What must be committed along with the save that holds its cause."""
        return bool(self._outbox or self._mail_read or self._endings)

    def hurry(self) -> None:
        self._hurry(self)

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

    def send_mail(self, world: str, name: str, handler: bytes, creates: bool) -> None:
        if len(self._outbox) >= MAX_OUTBOX:
            raise RuntimeError(f"{MAX_OUTBOX} handlers are waiting for the store already")
        self._outbox.append(Mail(world, name, handler, creates))
        self.hurry()

    def keep_ending(self, key: str, ending: bytes) -> None:
        self._endings[key] = ending
        self.hurry()

    def deliver(self, mail_id: int, handler: bytes) -> None:
        """Mail is deleted by the write that holds its effects, so it takes effect once."""
        if mail_id not in self._mail_seen:
            self._mail_seen.add(mail_id)
            self.runtime.ticker.between_ticks(lambda: self._read(mail_id, handler))

    def prepare(
        self, *, is_last: bool = False, may_use_edits: bool = False
    ) -> asyncio.Future[None]:
        """Take the next Write, which for a small world is done on return. Only the last can fail.

        The world must be between ticks, and stays so until then.
        """
        return self.runtime.ticker.occupy(self._prepare(is_last, may_use_edits))

    def forget_save(self) -> None:
        """For a world that is not saved, and was loaded from a save all the same."""
        self._start_write((), self._sequence + 1)

    def report(self) -> Report:
        status = self._current_status()
        return Report(
            self.lease,
            status,
            status != self._status,
            tuple(self._tickets),
            self._tick,
            self._write,
            self.has_ended and not self._has_enclosures,
            self._acknowledged if self._segments is not None else 0,
            self.runtime.is_running and not self._has_asked_for_mail,
            self._has_last_write,
        )

    def committed(self, report: Report) -> None:
        if self.is_failing and not self._cannot_capture:
            self.hurry()  # that was an old write, and changes have gathered since
        self._status, self.is_failing = report.status, self._cannot_capture
        if not self.is_failing:
            self.saved_at = self.runtime.ticker.clock.now()
        self._has_asked_for_mail |= report.asks_for_mail
        del self._tickets[: len(report.tickets_used)]
        if report.write is not self._write:
            return  # it was prepared after this report was made
        if self._write is not None:
            self._mail_seen.difference_update(self._write.mail_read)
            self._acknowledged = self._write.sequence
        self._write = None
        if self._segments is not None:
            self.runtime.registry.id_ceiling = self._id_ceiling
        self._conclude(self._covered, True)

    def failed(self) -> None:
        self.is_failing = True
        self._conclude(self._covered, False)
        self._conclude(self._waiting, False)

    def relisted(self) -> None:
        """The store had lost this world, and its mail, whose ids it may now give out again."""
        self._mail_seen.clear()
        self._mail_read.clear()
        if self._write is not None:
            self._write = structs.replace(self._write, mail_read=())
        self.start_over()

    def start_over(self) -> None:
        """The store did not take the last report, and the next write must hold the whole world."""
        if self._write is not None:
            self._outbox[:0] = self._write.mail_sent
            self._mail_read[:0] = self._write.mail_read
            self._endings = self._write.endings | self._endings
        self._waiting[:0] = self._covered
        self._covered.clear()
        self._write, self._status, self._acknowledged = None, None, 0
        self._has_last_write = False
        if self._segments is not None:
            self._segments.start_over()
        self.hurry()

    def _after_tick(self, *_: float) -> None:
        if self._segments is not None and self._segments.backlog >= EAGER_BACKLOG:
            self.hurry()

    def _prepare(self, is_last: bool, may_use_edits: bool) -> Work[None]:
        if self._write is not None:
            return
        if self.runtime.lifecycle.stage is CLOSED and not self.has_ended:
            return  # stopping has retired its entities, and a capture would save them all as gone
        segments: list[bytes] = []
        oldest_needed = 0
        if self._segments is not None and not self.has_ended:
            self.is_capturing = True
            try:
                captured = yield from self._segments.capture(
                    self._sequence + 1,
                    is_last=is_last or self.is_leaving,
                    may_use_edits=may_use_edits and not self.is_leaving,
                )
            except Exception:  # the other worlds are still saved
                if not self._cannot_capture:
                    logger.exception("%s could not be saved", self.runtime)
                self._cannot_capture = True
                self._segments.start_over()
                self.failed()
                if is_last:
                    raise
                return
            finally:
                self.is_capturing, self._has_last_write = False, self.is_leaving
            self._cannot_capture = False
            segments, oldest_needed, self._id_ceiling = captured
            self._tick = self.runtime.ticker.current_beat()
        self._covered += self._waiting
        self._waiting.clear()
        if segments or self._has_enclosures:
            self._start_write(segments, oldest_needed)
        if self.runtime.ticker.state is TICKING:  # it took turns, so its round has gone without it
            self.hurry()

    def _start_write(self, segments: Sequence[bytes], oldest_needed: int) -> None:
        self._sequence += len(segments) or 1
        sent, read = tuple(map(self._with_enums, self._outbox)), tuple(self._mail_read)
        endings, self._endings = self._endings, {}
        seconds = max(STORED_SECONDS, self.runtime.world.grace_period)
        self._write = Write(self._sequence, segments, oldest_needed, sent, read, endings, seconds)
        self._outbox.clear()
        self._mail_read.clear()

    def _with_enums(self, mail: Mail) -> Mail:
        enums = self._enums.find(msgpack.decode(mail.handler), {})
        return structs.replace(mail, handler=with_enums(mail.handler, list(enums.values())))

    def _conclude(self, waiting: list[Outcome], is_committed: bool) -> None:
        if waiting:
            for outcome in waiting:
                outcome(is_committed)
            waiting.clear()
            self.runtime.flush()

    def _read(self, mail_id: int, handler: bytes) -> None:
        if self.runtime.is_running:
            inputs, input = self.runtime.inputs, Input(None, Kind.MAIL, arguments=handler)
            inputs.run(input, inputs.run_hook, execute_mail, self.runtime.world, handler)
            self._mail_read.append(mail_id)
            self.hurry()

    def _current_status(self) -> Status:
        world = self.runtime.world
        if world.labels != self._labels[0]:
            self._labels = dict(world.labels), pack_labels(world.labels)
        taken = self.runtime.seating.seats_taken
        return Status(self._labels[1], taken, world.max_players, bool(world.locked))
