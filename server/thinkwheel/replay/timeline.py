"""A recording laid out in time, from one pass over it: its frames, players, restarts and inputs.

A *position* is the seconds that it takes to play up to a place. Runs follow one another with no
downtime, and a long stretch in which nothing changes is cut short.
"""

from __future__ import annotations

import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from msgspec import Struct, msgpack

from thinkwheel_protocol.values.composites import not_optional
from thinkwheel_protocol.values.scalars import EntityType

from ..recordings.format import Frame, Moment, RecordingError
from ..recordings.inputs import NO_DETAILS, OK, WAITS, InputEntry
from ..recordings.recording import Recording
from ..recordings.runs import Run
from ..recordings.state import LAST, Cursor
from ..recordings.state_entries import (
    Declared,
    Happened,
    RecordedClass,
    Settings,
    Spawned,
    Table,
    Tied,
    WholePiece,
    Written,
)
from ..scheduling.turns import Work

IDLE_SECONDS = 2
"""The longest that anyone waits for the next frame."""
BETWEEN_RUNS = 0.5
SLACK = 1e-6
NAME_FIELDS = ("name", "nick", "nickname")
LONGEST_NAME = 40
PAGE = 256
"""Inputs that are compressed together."""
_KINDS = (Frame, InputEntry, WholePiece, Declared, Settings, Spawned, Tied, Happened)


class Participant(Struct, rename="camel"):
    """A player who was ever there."""

    id: int
    identity: str = ""
    name: str = ""
    is_bot: bool = False
    joins: list[float] = []
    leaves: list[float] = []


class Restart(NamedTuple):
    position: float
    kind: Literal["restart", "crash"]
    tick: int
    """That the world went on from."""
    undone_from: float
    """What lies between here and the restart was lost."""


class Listed(NamedTuple):
    time: float
    """In seconds since 1970."""
    entry: InputEntry
    entities: dict[str, str]
    """By parameter, the arguments that are entities, as `Sheep#3`."""


class Inputs:
    """Those that are listed. An hour may have millions, so they are kept compressed."""

    def __init__(self) -> None:
        self.positions = array("d")
        # The numbers of some of them:
        self.calls, self.refusals = array("Q"), array("Q")
        self.by_player = defaultdict[int, "array[int]"](partial(array, "Q"))
        self._pages: list[bytes] = []
        self._newest: list[Listed] = []
        self._unpacked = lru_cache(64)(self._unpack)

    def __getitem__(self, number: int) -> Listed:
        page, index = divmod(number, PAGE)
        return (self._newest if page == len(self._pages) else self._unpacked(page))[index]

    def add(self, listed: Listed, position: float) -> None:
        number = len(self.positions)
        self.positions.append(max(position, *self.positions[-1:], 0))
        self.by_player[listed.entry.player].append(number)
        if listed.entry.kind in ("call", "grant"):
            self.calls.append(number)
        if listed.entry.outcome not in (OK, WAITS):
            self.refusals.append(number)
        self._newest.append(listed)
        if len(self._newest) == PAGE:
            self._pages.append(zlib.compress(msgpack.encode(self._newest), 1))
            self._newest = []

    def _unpack(self, page: int) -> list[Listed]:
        return msgpack.decode(zlib.decompress(self._pages[page]), type=list[Listed])


class ClassNames:
    """Which class each id in a call stands for, as one run is read."""

    def __init__(self) -> None:
        self._by_id: dict[int, str] = {}
        self._gone: list[int] = []
        self._parameters: dict[tuple[str, str], list[str]] = {}

    def note_classes(self, classes: list[RecordedClass]) -> None:
        for cls in classes:
            for rpc, signature in cls.schema.rpcs.items():
                self._parameters[cls.name, rpc] = [
                    name
                    for name, of in signature.types.items()
                    if isinstance(not_optional(of), EntityType)
                ]

    def note_spawned(self, cls: RecordedClass, table: Table) -> None:
        for ids in table.columns[:1]:
            self._by_id |= {each: cls.name for each in ids if type(each) is int}

    def note_gone(self, ids: list[int]) -> None:
        """They keep their names to the frame's end, since a call may have despawned them."""
        self._gone += ids

    def end_frame(self) -> None:
        while self._gone:
            self._by_id.pop(self._gone.pop(), None)

    def entities_in(self, entry: InputEntry) -> dict[str, str]:
        """A refused call's arguments may be anything."""
        return {
            name: f"{self._by_id[value]}#{value}"
            for name in self._parameters.get((entry.target_class, entry.name), ())
            if type(value := entry.arguments.get(name)) is int and value in self._by_id
        }


class Timeline:
    """It starts with the first frame, and grows as `reading` goes on."""

    def __init__(self, recording: Recording) -> None:
        """Raises RecordingError."""
        self.recording, self._files = recording, _files_of(recording)
        try:
            last = Cursor(recording, Moment(LAST, LAST)).state
        except RecordingError as error:
            raise RecordingError(f"{recording.path} cannot be played: {error}") from None
        self.assets = last.settings.assets
        self.has_swarms = any("swarm" in cls.roles for cls in last.classes)
        self.has_looks = any(cls.schema.look or cls.schema.is_map for cls in last.classes)
        can_rename = any("player" in cls.roles and _name_fields(cls) for cls in last.classes)
        self._kinds = (*_KINDS, Written) if can_rename else _KINDS  # most of a recording is those
        self.players: dict[int, Participant] = {}
        self.restarts: list[Restart] = []
        self.cuts: list[float] = []
        """The positions at which idle time is left out."""
        self.inputs = Inputs()
        self.is_read = False
        # For each frame:
        self.positions, self._moments, self._ticks = array("d"), array("Q"), array("Q")
        self._runs = array("Q")
        self.reading = self._read()
        self.read_to(Moment(0, 0))
        if not self.positions:
            raise RecordingError(f"{recording.path} cannot be played: it has no frame")

    @property
    def end(self) -> float:
        """Of what has been read."""
        return self.positions[-1]

    @property
    def share_read(self) -> float:
        """Of the frames, from 0 to 1."""
        if self.is_read:
            return 1
        ends = ((run.first, run.last) for run in self.recording.runs)
        frames = sum(last.number - first.number + 1 for first, last in ends if first and last)
        return min(0.99, len(self.positions) / max(1, frames))

    @property
    def is_outdated(self) -> bool:
        """Whether a server has added to the recording since, or pruned it."""
        return _files_of(self.recording) != self._files

    def has_read(self, moment: Moment) -> bool:
        return self.is_read or (len(self._runs) > 0 and moment <= self.moment_of(-1))

    def read_to(self, moment: Moment) -> None:
        while not self.has_read(moment):
            next(self.reading, None)

    def moment_at(self, position: float) -> Moment:
        """Of the last frame that is no later."""
        index = max(0, bisect_right(self.positions, position + SLACK) - 1)
        return self.moment_of(index)

    def moment_of(self, index: int) -> Moment:
        return Moment(self._runs[index], self._moments[index])

    def index_of(self, moment: Moment) -> int:
        return max(0, bisect_right(range(len(self._runs)), moment, key=self.moment_of) - 1)

    def _read(self) -> Work[None]:
        """It pauses after each frame."""
        try:
            before = None
            for run in self.recording.runs:
                first = len(self.positions)
                for _ in self._scan(run):
                    if before is not None and len(self.positions) == first + 1:
                        self._note_restart(before, run, first)
                    yield
                before = run if len(self.positions) > first else before
        except RecordingError as error:  # a file of a newer format
            self.recording.problems.append(str(error))
        finally:
            self.is_read = True

    def _scan(self, run: Run) -> Work[None]:
        classes: list[RecordedClass] = []
        seats: dict[int, bool] = {}  # who has been seated or unseated since the last frame
        waiting: list[InputEntry] = []  # the inputs since then
        named: dict[int, str] = {}  # the Spatials that have a name
        class_names = ClassNames()
        last, keeps_pace, kept_pace = None, True, True
        for entry in run.entries(*self._kinds):
            match entry:
                case InputEntry() if _is_listed(entry):
                    waiting.append(entry)
                case Frame():
                    position = self._position_of(entry, last, run, keeps_pace and kept_pace)
                    self._place_inputs(run, waiting, class_names, last, entry, position)
                    class_names.end_frame()
                    self.positions.append(position)
                    self._runs.append(run.number)
                    self._moments.append(entry.number)
                    self._ticks.append(entry.tick)
                    if last is None:  # a crash unseats some with no word
                        seats = dict.fromkeys(self.players, False) | seats
                    self._seat(seats, position)
                    last, kept_pace, seats = entry, keeps_pace, {}
                    yield
                case WholePiece(is_first=True):
                    classes = []
                case Declared():
                    classes += entry.classes
                    class_names.note_classes(entry.classes)
                case Settings():
                    keeps_pace = not entry.paused and entry.time_scale == 1
                case Spawned(table) if table.cls < len(classes):
                    named |= self._note_names(classes[table.cls], table)
                    class_names.note_spawned(classes[table.cls], table)
                case Written():
                    for table in entry.tables:
                        if table.cls < len(classes) and "player" in classes[table.cls].roles:
                            self._note_names(classes[table.cls], table)
                case Tied():
                    seats |= self._note_ties(entry, named)
                case Happened():
                    class_names.note_gone(entry.gone)
                    seats |= {gone: False for gone in entry.gone if gone in self.players}
                    for gone in entry.gone if named else ():
                        named.pop(gone, None)
        self._place_inputs(run, waiting, class_names, last, None, self.end if self.positions else 0)

    def _position_of(self, frame: Frame, last: Frame | None, run: Run, keeps_pace: bool) -> float:
        if last is None:
            return self.end + BETWEEN_RUNS if self.positions else 0
        seconds = max(frame.milliseconds - last.milliseconds, 1) / 1000
        if keeps_pace and frame.tick > last.tick:  # so that a late tick does not stutter again
            seconds = (frame.tick - last.tick) / run.header.tick_rate
        if seconds > IDLE_SECONDS:
            self.cuts.append(self.end + IDLE_SECONDS)
        return self.end + min(seconds, IDLE_SECONDS)

    def _place_inputs(
        self,
        run: Run,
        entries: list[InputEntry],
        class_names: ClassNames,
        last: Frame | None,
        frame: Frame | None,
        position: float,
    ) -> None:
        """At the frame that shows their effects, or if that is long after, as they came."""
        # An effect, such as a pause, is written ahead of the call that it was part of.
        entries.sort(key=lambda e: (e.milliseconds, (e.details or NO_DETAILS).is_effect))
        for entry in entries:
            at, time = position, entry.milliseconds
            if last and frame and frame.milliseconds - time > 250:
                share = (time - last.milliseconds) / max(1, frame.milliseconds - last.milliseconds)
                at = self.end + (position - self.end) * max(0, share)
            listed = Listed(run.header.began + time / 1000, entry, class_names.entities_in(entry))
            self.inputs.add(listed, at)
        entries.clear()

    def _player(self, player_id: int) -> Participant:
        return self.players.setdefault(player_id, Participant(player_id))

    def _seat(self, seats: dict[int, bool], position: float) -> None:
        for player_id, is_seated in seats.items():
            player = self.players[player_id]
            if is_seated != (len(player.joins) > len(player.leaves)):
                (player.joins if is_seated else player.leaves).append(position)

    def _note_names(self, cls: RecordedClass, table: Table) -> dict[int, str]:
        """Returns the names of the Spatials among them. One may be a player's character."""
        numbers = _name_fields(cls)
        names = {
            entity_id: name[:LONGEST_NAME]
            for number, column in zip(table.fields, table.columns[1:], strict=False)
            if number in numbers
            for entity_id, name in zip(table.columns[0], column, strict=False)
            if name and isinstance(name, str) and isinstance(entity_id, int)
        }
        for player_id in names if "player" in cls.roles else ():
            self._player(player_id).name = names[player_id]
        return names if "spatial" in cls.roles else {}

    def _note_ties(self, entry: Tied, named: dict[int, str]) -> dict[int, bool]:
        """Returns whether each player among them is seated."""
        seats = {}
        for entity_id, ties in entry.ties.items():
            if ties is not None and (seat := ties.seat) is not None:
                player = self._player(entity_id)
                player.identity, player.is_bot = seat.identity, seat.is_bot
                chosen = (seat.options.get(name) for name in NAME_FIELDS)
                name = next((each for each in chosen if isinstance(each, str)), "")
                player.name = player.name or name[:LONGEST_NAME]
                seats[entity_id] = seat.is_present or seat.is_bot
            elif ties is not None and ties.owner and entity_id in named:
                owner = self._player(ties.owner)
                owner.name = owner.name or named[entity_id]
        return seats

    def _note_restart(self, before: Run, run: Run, first: int) -> None:
        start, tick = bisect_left(self._runs, before.number), run.header.tick
        undone = min(bisect_right(self._ticks, tick, start, first), first)
        kind: Any = "crash" if before.end is None else "restart"
        self.restarts.append(Restart(self.positions[first], kind, tick, self.positions[undone]))


def _name_fields(cls: RecordedClass) -> list[int]:
    return [number for number, field in enumerate(cls.fields) if field.name in NAME_FIELDS]


def _files_of(recording: Recording) -> set[tuple[str, int]]:
    """Their names and sizes."""
    path = recording.path
    try:
        return {(f.name, f.stat().st_size) for f in (path.iterdir() if path.is_dir() else [path])}
    except OSError:
        return set()


def _is_listed(entry: InputEntry) -> bool:
    """Steps come on every tick, and are plain to see. Tasks wake as often as they like."""
    return entry.kind not in ("step", "rewind", "task") or entry.outcome not in (OK, WAITS)
