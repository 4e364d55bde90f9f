"""A recording laid out in time, from one pass over it: its frames, players, restarts and inputs.

A *position* is the seconds that it takes to play up to a place. Runs follow one another with no
downtime, and a long stretch in which nothing changes is cut short.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from ..recordings.format import Frame, Moment, RecordingError
from ..recordings.inputs import OK, WAITS, InputEntry
from ..recordings.recording import Recording
from ..recordings.runs import Run
from ..recordings.state_entries import (
    Declared,
    Happened,
    RecordedClass,
    Settings,
    Spawned,
    Table,
    Tied,
    WholePiece,
)

IDLE_SECONDS = 2
"""The longest that anyone waits for the next frame."""
BETWEEN_RUNS = 0.5
SLACK = 1e-6
NAME_FIELDS = ("name", "nick", "nickname")
LONGEST_NAME = 40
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


class Page(NamedTuple):
    """The inputs from one whole state to the next. They are read again when they are wanted."""

    first: int
    run: Run
    frame: int | None


class Timeline:
    def __init__(self, recording: Recording) -> None:
        """Raises RecordingError."""
        self.recording = recording
        self.players: dict[int, Participant] = {}
        self.restarts: list[Restart] = []
        self.cuts: list[float] = []
        """The positions at which idle time is left out."""
        self.assets: str | None = None
        self.has_looks = self.has_swarms = False
        # For each frame:
        self.positions, self._moments, self._ticks = array("d"), array("Q"), array("Q")
        self._runs = array("Q")
        # For each input that is listed:
        self.input_positions, self.is_refused = array("d"), bytearray()
        self.is_call = bytearray()
        self._pages: list[Page] = []
        self._read_page = lru_cache(4)(self._inputs_of)
        before = None
        for run in recording.runs:
            first = len(self.positions)
            self._scan(run)
            if len(self.positions) > first:
                if before is not None:
                    self._note_restart(before, run, first)
                before = run
        if not self.positions:
            raise RecordingError(f"{recording.path} holds no frame that can be read")

    @property
    def end(self) -> float:
        return self.positions[-1]

    def moment_at(self, position: float) -> Moment:
        """Of the last frame that is no later."""
        index = max(0, bisect_right(self.positions, position + SLACK) - 1)
        return self.moment_of(index)

    def moment_of(self, index: int) -> Moment:
        return Moment(self._runs[index], self._moments[index])

    def index_of(self, moment: Moment) -> int:
        return max(0, bisect_right(range(len(self._runs)), moment, key=self.moment_of) - 1)

    def inputs(self, start: int, stop: int) -> list[tuple[Run, InputEntry]]:
        """Some of those that are listed, by their numbers."""
        found: list[tuple[Run, InputEntry]] = []
        while start < stop:
            index = bisect_right(self._pages, start, key=lambda page: page.first) - 1
            first, run, _ = self._pages[index]
            entries = self._read_page(index)[start - first : stop - first]
            found += [(run, entry) for entry in entries]
            start = self._page_end(index)
        return found

    def _page_end(self, index: int) -> int:
        is_last = index + 1 == len(self._pages)
        return len(self.input_positions) if is_last else self._pages[index + 1].first

    def _inputs_of(self, index: int) -> list[InputEntry]:
        first, run, frame = self._pages[index]
        entries = (e for e in run.entries(InputEntry, frame=frame) if isinstance(e, InputEntry))
        return list(islice(filter(_is_listed, entries), self._page_end(index) - first))

    def _scan(self, run: Run) -> None:
        classes: list[RecordedClass] = []
        seats: dict[int, bool] = {}  # who has been seated or unseated since the last frame
        waiting: list[int] = []  # the times of the inputs since then
        named: dict[int, str] = {}  # the Spatials with a name that have come since then
        last, page_from, keeps_pace, kept_pace = None, None, True, True
        self._pages.append(Page(len(self.is_call), run, None))
        for entry in run.entries(*_KINDS):
            match entry:
                case InputEntry() if _is_listed(entry):
                    waiting.append(entry.milliseconds)
                    self.is_call.append(entry.kind in ("call", "grant"))
                    self.is_refused.append(entry.outcome not in (OK, WAITS))
                case Frame():
                    position = self._position_of(entry, last, run, keeps_pace and kept_pace)
                    self._place_inputs(waiting, last, entry, position)
                    self.positions.append(position)
                    self._runs.append(run.number)
                    self._moments.append(entry.number)
                    self._ticks.append(entry.tick)
                    if page_from is not None and last is not None:
                        self._pages.append(Page(page_from, run, entry.number))
                    if last is None:  # a crash unseats some with no word
                        seats = dict.fromkeys(self.players, False) | seats
                    self._seat(seats, position)
                    last, page_from, kept_pace, seats, named = entry, None, keeps_pace, {}, {}
                case WholePiece(is_first=True):
                    classes, page_from = [], len(self.is_call)
                case Declared():
                    classes += entry.classes
                    self.has_looks |= any(c.schema.look or c.schema.is_map for c in entry.classes)
                case Settings():
                    keeps_pace = not entry.paused and entry.time_scale == 1
                    self.assets = entry.assets
                case Spawned(table) if table.cls < len(classes):
                    named |= self._note_spawned(classes[table.cls], table)
                case Tied():
                    seats |= self._note_ties(entry, named)
                case Happened():
                    seats |= {gone: False for gone in entry.gone if gone in self.players}
        self._place_inputs(waiting, last, None, self.end if self.positions else 0)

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
        self, times: list[int], last: Frame | None, frame: Frame | None, position: float
    ) -> None:
        """At the frame that shows their effects, or if that is long after, as they came."""
        for time in times:
            at = position
            if last and frame and frame.milliseconds - time > 250:
                share = (time - last.milliseconds) / max(1, frame.milliseconds - last.milliseconds)
                at = self.end + (position - self.end) * max(0, share)
            self.input_positions.append(max([at, *self.input_positions[-1:]]))
        times.clear()

    def _player(self, player_id: int) -> Participant:
        return self.players.setdefault(player_id, Participant(player_id))

    def _seat(self, seats: dict[int, bool], position: float) -> None:
        for player_id, is_seated in seats.items():
            player = self.players[player_id]
            if is_seated != (len(player.joins) > len(player.leaves)):
                (player.joins if is_seated else player.leaves).append(position)

    def _note_spawned(self, cls: RecordedClass, table: Table) -> dict[int, str]:
        """Returns the names of the Spatials among them. One may be a player's character."""
        self.has_swarms |= "swarm" in cls.roles
        numbers = [number for number, field in enumerate(cls.fields) if field.name in NAME_FIELDS]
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


def _is_listed(entry: InputEntry) -> bool:
    """Steps come on every tick, and are plain to see. Tasks wake as often as they like."""
    return entry.kind not in ("step", "rewind", "task") or entry.outcome not in (OK, WAITS)
