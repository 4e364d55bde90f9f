"""Writing down what has changed in a world. It runs between ticks, and takes no time of theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from thinkwheel_protocol.values.plain import to_canonical

from ..classes.changes import Changes
from ..hosting.seating import Seating
from ..model.registry import Registry
from ..scheduling.ticker import TICKING, Ticker
from ..scheduling.timers import OwnedTimer, Timer
from ..scheduling.turns import Work, at_once, batches
from ..sessions.requests import PendingAsk
from .format import Header, Leaver, SavedTempo
from .records import Records, asks_of

SPARE_IDS = 2**22
"""How many ids a world may use before a save that allows more is committed. A crash skips them."""
SWEEP_STEP = 2000
"""Unchanged entities that one capture may take on, to make older segments needless."""
SWEEP_AFTER = 3
"""A sweep begins once the segments since the last began hold this many times its bytes."""
SMALLEST_SWEEP = 8192
SEGMENT_RECORDS = 10_000
"""A segment is encoded, stored and read in one go, so a big capture makes several."""
MOST_UNPUBLISHED = 2000
"""Entities changed since the last tick. Any more are published, and not left for the last turn."""


class Capture(NamedTuple):
    segments: list[bytes]
    oldest_needed: int
    """The sequence number of the oldest segment that is still needed, or 0."""
    id_ceiling: int


class SegmentWriter:
    """Saves only append, so now and then a sweep writes every entity again, a few in each capture.
    Once it is through, all that came before it can go. That keeps a save within a few times the
    size of its world, and nothing ever has to read it back or stop for all of it."""

    def __init__(
        self,
        registry: Registry,
        seating: Seating,
        ticker: Ticker,
        changes: Changes,
        publish: Callable[[], None],
    ) -> None:
        self._world, self._registry, self._seating = registry.world, registry, seating
        self._ticker, self._changes, self._publish = ticker, changes, publish
        self._unsaved = ticker.schedule.track()  # it adds the timers whose deadlines change
        self._unnumbered = ticker.schedule.number_earlier()
        changes.readers.append(self._read)
        self._may_use_edits = False
        self._records = Records(registry, seating.present)
        self._last_header: Header | None = None
        self._last_random: object = None
        self._last_classes = 0
        self._unswept: list[int] = []
        self._sweep_began = 0  # the sequence number of its first segment
        self._bytes = self._bytes_of_sweep = 0  # since the last sweep began, and until it ended
        self.start_over()

    @property
    def backlog(self) -> int:
        return len(self._unsaved)

    def start_over(self) -> None:
        """Make the next capture, or the one under way, hold everything."""
        self._is_whole = True

    def capture(
        self, sequence: int, *, is_last: bool = False, may_use_edits: bool = False
    ) -> Work[Capture]:
        """The world as it is when this ends. It is to occupy the world's ticker until then.

        That holds back ticks and inputs, but not code from outside, such as the program that runs
        the server. What such code changes meanwhile is written again, and the later record counts.

        Without `may_use_edits`, it leaves a save that release 0.1 can read.
        """
        for timers in batches(self._unnumbered):
            self._records.departed |= {t.owner: None for t in timers if type(t) is PendingAsk}
            yield
        self._publish_if_many()
        self._read(self._changes)
        self._may_use_edits = may_use_edits
        if not may_use_edits:
            self._unsaved.update(self._records.with_edits)
        header = self._header(is_last)
        if not (self._unsaved or self._is_whole or self._is_news(header)):
            return Capture([], 0, header.id_ceiling)

        self._records.clear()
        changed = yield from self._take_changed()
        swept = self._sweep_on(sequence, len(changed))
        segments: list[bytes] = []
        for ids in batches(swept):
            actors = [actor for actor in map(self._registry.get, ids) if actor is not None]
            changed.difference_update(actors)
            yield from self._add(actors, segments, header, whole=True)
        for actors in batches(changed):
            yield from self._add(actors, segments, header, whole=not may_use_edits)
        if self._is_whole:  # the store has since lost what this builds on
            return (yield from self.capture(sequence, is_last=is_last, may_use_edits=may_use_edits))
        if self._ticker.state is TICKING:  # it has paused
            self._read(self._changes)
            self._add_latest()
            header = self._header(is_last)
        segments.append(self._records.take_segment(self._completed(header)))

        self._bytes += sum(map(len, segments))
        if swept and not self._unswept:
            self._bytes_of_sweep = self._bytes
            return Capture(segments, self._sweep_began, header.id_ceiling)
        return Capture(segments, 0, header.id_ceiling)

    def _read(self, changes: Changes) -> None:
        self._unsaved.update(changes.written, changes.visibility, changes.touched)

    def _publish_if_many(self) -> None:
        changes = self._changes
        if len(changes.written) + len(changes.visibility) + len(changes.touched) > MOST_UNPUBLISHED:
            self._publish()

    def _take_changed(self) -> Work[set[Any]]:
        unsaved, changed = list(self._unsaved), set()
        self._unsaved.clear()
        for timers in batches(unsaved):
            changed |= _owners(timers)
            yield
        return changed

    def _add(
        self, actors: list[Any], segments: list[bytes], header: Header, *, whole: bool
    ) -> Work[None]:
        if len(self._records) >= SEGMENT_RECORDS:
            segments.append(self._records.take_segment(header))
        yield from self._records.add(actors, whole=whole)
        yield
        self._publish_if_many()
        self._add_latest()

    def _add_latest(self) -> None:
        """With no pause, so that the capture ends however busy the code outside is."""
        at_once(self._records.add(_owners(self._unsaved), whole=not self._may_use_edits))
        self._unsaved.clear()

    def _sweep_on(self, sequence: int, changed: int) -> list[int]:
        """The ids of this capture's part of the sweep, if one is under way or due."""
        if self._is_whole or (not self._unswept and self._is_bloated()):
            self._unswept, self._sweep_began = [self._world.id, *self._registry.entities], sequence
            self._bytes, self._last_random, self._last_classes = 0, None, 0
            self._records.repeat_enums()
        step = len(self._unswept) if self._is_whole else max(SWEEP_STEP, changed)
        swept, self._is_whole = self._unswept[-step:], False
        del self._unswept[-step:]
        return swept

    def _is_bloated(self) -> bool:
        """A big collection that came after the last sweep is no waste: one would write it again."""
        part = self._bytes / SWEEP_AFTER
        return part > max(self._bytes_of_sweep, SMALLEST_SWEEP) and part > self._records.big_bytes()

    def _header(self, is_last: bool) -> Header:
        world, saved_tempo = self._world, None
        if (tempo := self._ticker.tempo) is not None:
            beat = self._ticker.current_beat()
            saved_tempo = SavedTempo(
                beat, tempo.paused, tempo.scale, tempo.runs_until, tempo.fraction_at(beat)
            )
        return Header(
            float(world.tick_rate),
            self._ticker.current_tick(),
            self._registry.last_id + (0 if is_last else SPARE_IDS),
            to_canonical(world.options),
            {str(key): str(value) for key, value in world.labels.items()},
            bool(world.locked),
            sorted(self._seating.reserved),
            self._seating.awaits_first_player,
            tempo=saved_tempo,
        )

    def _is_news(self, header: Header) -> bool:
        last = self._last_header
        if last is None or _settings(header) != _settings(last):
            return True
        return self._world.random.getstate() != self._last_random

    def _completed(self, header: Header) -> Header:
        self._last_header = header
        if (state := self._world.random.getstate()) != self._last_random:
            header.random = self._last_random = state
        classes = self._registry.catalog.by_name
        if len(classes) != self._last_classes:
            header.classes, self._last_classes = sorted(classes), len(classes)
            header.migrations = dict(self._world.migrations) or None
        leavers = {p: asks for p in self._records.departed if not p.alive and (asks := asks_of(p))}
        self._records.departed = dict.fromkeys(leavers)
        header.leavers = [Leaver(p.id, p.identity, asks) for p, asks in leavers.items()]
        return header


def _owners(timers: Iterable[Timer]) -> set[Any]:
    return {timer.owner if isinstance(timer, OwnedTimer) else timer for timer in timers}


_settings = attrgetter(
    "id_ceiling", "options", "labels", "locked", "reserved", "awaits_first_player"
)
