"""A world's state as it is read back, with no game code, and a cursor that moves through it."""

from __future__ import annotations

import logging
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.values.composites import ColumnType, LayerType, not_optional
from thinkwheel_protocol.wire.rows import STRUCT_CODES, struct_code
from thinkwheel_protocol.wire.schema import InterfaceSchema

from ..saves.edits import Edited
from ..saves.format import WORLD_ID, Ties
from ..scheduling.turns import at_once
from .format import Entry, Frame, Gap, Moment, RecordingError
from .runs import Run
from .state_entries import (
    MAX_UNWRITTEN,
    STATE_ENTRIES,
    Asked,
    Declared,
    Edits,
    Happened,
    Lagging,
    Patched,
    Played,
    Question,
    RecordedClass,
    RecordedField,
    Settings,
    Sound,
    Spawned,
    Table,
    Thinned,
    Tied,
    WholeEnd,
    WholePiece,
    Written,
    xor_bytes,
)

if TYPE_CHECKING:
    from .recording import Recording

logger = logging.getLogger("thinkwheel")

LAST = 2**53
"""No frame has a higher number."""


class Cells(Struct):
    """A layer of tiles, or a swarm's column. `numpy.asarray` gives it the live one's shape."""

    format: str
    """Of a cell, as `struct` and NumPy spell it."""
    columns: int
    """1 for a swarm's column, which has a row for each member."""
    rows: int
    data: bytearray
    """Little-endian, row by row."""
    is_layer: bool

    def __repr__(self) -> str:
        return f"Cells({self.format!r}, {self.columns} x {self.rows})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Always a copy, since the cells change in place."""
        import numpy

        flat = numpy.frombuffer(self.data, "<" + self.format).astype(dtype or self.format)
        return flat.reshape(self.rows, self.columns).T if self.is_layer else flat

    @property
    def cell_bytes(self) -> int:
        return struct.calcsize("<" + self.format)

    def tolist(self) -> list[Any]:
        """All in one list, row by row. It needs no NumPy."""
        return list(struct.unpack(f"<{self.columns * self.rows}{self.format}", self.data))


class EntityState(Struct):
    """An entity, a player or the world, as it was at one moment."""

    id: int
    cls: RecordedClass
    fields: dict[str, Any]
    """In their plain form: an enum is its value, and an entity its id. Arrays are `Cells`."""
    ties: Ties | None = None
    """As in a save, but with no deadlines: no think contexts, asks or grace period."""

    def __repr__(self) -> str:
        return f"{self.class_name}#{self.id}({self.fields})"

    @property
    def class_name(self) -> str:
        return self.cls.name

    @property
    def owner(self) -> int | None:
        """The id of the player who owns it."""
        return self.ties.owner if self.ties else None

    @property
    def parent(self) -> int | None:
        """The id of the entity that it despawns with."""
        return self.ties.parent if self.ties else None

    @property
    def identity(self) -> str | None:
        """A player's. None for any other entity."""
        return self.ties.seat.identity if self.ties and self.ties.seat else None


class Step:
    """What one frame changed."""

    def __init__(self) -> None:
        self.is_jump = False
        """If so, the state is a new one, and all of it may differ: a run began, or a gap ended."""
        self.spawned: list[int] = []
        self.gone: dict[int, EntityState] = {}
        """Each as it last was."""
        self.retied: list[int] = []
        self.emitted: list[tuple[int, str]] = []
        self.teleported: list[int] = []
        self.sounds: list[Sound] = []
        self._writes: list[tuple[Sequence[int], Sequence[str]]] = []

    @cached_property
    def written(self) -> dict[int, set[str]]:
        """The fields that may have changed, of entities that were there before and still are."""
        written = defaultdict[int, set[str]](set)
        for ids, names in self._writes:
            for entity_id in ids:
                written[entity_id].update(names)
        for entity_id in (*self.spawned, *self.gone):
            written.pop(entity_id, None)
        return dict(written)


class State:
    """A world at one moment of its recording.

    It is what the entries that it has been given add up to. It changes in place, as do its values.
    """

    settings: Settings

    def __init__(self) -> None:
        self.entities: dict[int, EntityState] = {}
        """By id. The world itself is the first."""
        self.classes: list[RecordedClass] = []
        self.interfaces: list[InterfaceSchema] = []
        self.lagging: set[int] = set()
        """Swarms whose columns are from an earlier frame, as their `send_rate` allows no more."""
        self.questions: dict[int, list[Question]] = {}
        """By player, those that wait for an answer."""
        self.is_whole = False
        self._has_begun = self._is_repeat = False
        self._unwritten = 0
        self._step = Step()
        self._step.is_jump = True
        self._edited: dict[tuple[int, str], dict[str, Any]] = {}
        self._patched: list[Cells] = []
        self._names_checked: set[str] = set()

    def __repr__(self) -> str:
        counts = Counter(entity.class_name for entity in self.entities.values())
        return f"State({', '.join(f'{name}: {count:,}' for name, count in counts.items())})"

    @property
    def world(self) -> EntityState:
        return self.entities[WORLD_ID]

    def of(self, kind: str) -> list[EntityState]:
        """The entities of the class that has this name, and of its subclasses, by rising id."""
        found = (e for e in self.entities.values() if kind in (e.cls.name, *e.cls.schema.bases))
        entities = sorted(found, key=lambda entity: entity.id)
        if not entities and kind not in self._names_checked:
            self._names_checked.add(kind)
            known = {name for cls in self.classes for name in (cls.name, *cls.schema.bases)}
            # No error, since a class of another module is known only from its first use.
            if kind not in known and (hint := nearest(str(kind), known)):
                logger.warning("the recording has no class %r so far%s", kind, hint)
        return entities

    def apply(self, entry: Entry, *, is_passing: bool = False) -> Step | None:
        """Take the next of a run's entries. A Frame gives what it changed, once the state is whole.

        If it `is_passing` a frame on the way to another, it leaves some work for that one.
        """
        try:
            if type(entry) is Frame:
                return self._end_frame(is_passing)
            if type(entry) is WholePiece:
                self._has_begun |= entry.is_first
                self._is_repeat = self.is_whole
            elif self._has_begun and not self._is_repeat:
                self._change(entry)
        except (LookupError, TypeError, ValueError, RecursionError, struct.error) as error:
            raise RecordingError(f"its state is damaged: {error!r}") from None
        return None

    def _change(self, entry: Entry) -> None:
        step = self._step
        match entry:
            case Written():
                for table in entry.tables:
                    self._write(table)
            case Spawned():
                cls, ids = self.classes[entry.table.cls], entry.table.ids
                self._unwritten += len(ids) * len(cls.fields)
                if self._unwritten > MAX_UNWRITTEN:
                    raise ValueError(f"over {MAX_UNWRITTEN:,} fields are spawned with no values")
                blank = dict.fromkeys(field.name for field in cls.fields)
                self.entities |= {id: EntityState(id, cls, blank.copy()) for id in ids}
                step.spawned += ids
                self._write(entry.table)
            case Edits() if entity := self.entities.get(entry.id):
                name, fields = entity.cls.fields[entry.field].name, entity.fields
                fields[name] = Edited.after(fields[name], (entry.kinds, entry.edits))
                self._edited[entry.id, name] = fields
                step._writes.append(([entry.id], [name]))
            case Patched() if entity := self.entities.get(entry.id):
                self._patch(entity, entity.cls.fields[entry.field], entry)
            case Thinned() if entity := self.entities.get(entry.id):
                self._thin(entity, entry.stretches)
            case Tied():
                for entity_id in filter(self.entities.__contains__, entry.ties):
                    _tie(self.entities[entity_id], entry.ties[entity_id])
                    step.retied.append(entity_id)
            case Happened():
                for entity_id in filter(self.entities.__contains__, entry.gone):
                    step.gone[entity_id] = self.entities.pop(entity_id)
                    self.questions.pop(entity_id, None)
                step.emitted += entry.emitted
                step.teleported += entry.teleported
            case Asked():
                self.questions = {k: v for k, v in (self.questions | entry.questions).items() if v}
            case Played():
                step.sounds += entry.sounds
            case Lagging():
                self.lagging = set(entry.ids)
            case Settings():
                self.settings = entry
            case Declared():
                self.classes += entry.classes
                self.interfaces += entry.interfaces
            case WholeEnd():
                self.entities = dict(sorted(self.entities.items()))
                self.is_whole = True

    def _write(self, table: Table) -> None:
        cls, entities, ids = self.classes[table.cls], self.entities, table.ids
        names = [cls.fields[number].name for number in table.fields]
        nowhere: dict[str, Any] = {}  # for one that has gone, or that a later piece will bring
        rows = [e.fields if (e := entities.get(id)) and e.cls is cls else nowhere for id in ids]
        for name, column in zip(names, table.columns[1:], strict=True):
            values = struct.unpack(f"<{len(ids)}f", column) if type(column) is bytes else column
            for fields, value in zip(rows, values, strict=True):
                fields[name] = value
        self._unwritten = max(0, self._unwritten - len(ids) * len(names))
        self._step._writes.append(
            ([*filter(entities.__contains__, ids)] if nowhere else ids, names)
        )

    def _patch(self, entity: EntityState, field: RecordedField, entry: Patched) -> None:
        holder, key = entity.fields, field.name
        if entry.name is not None:
            holder, key = holder[key], entry.name
        if key not in holder or type(holder[key]) is not Cells:
            holder[key] = _no_cells(field)
        cells = holder[key]
        cells.columns, cells.rows, size = entry.columns, entry.rows, cells.cell_bytes
        del cells.data[entry.columns * entry.rows * size :]
        for offset, patch in entry.patches:
            if offset > len(cells.data):
                raise ValueError(f"a patch to {field.name} is past its end")
            run, count = bytearray(len(patch)), len(patch) // size
            for plane in range(size):
                run[plane::size] = patch[plane * count : (plane + 1) * count]
            old = cells.data[offset : offset + len(run)]
            cells.data[offset : offset + len(run)] = xor_bytes(run, old) if old else run
        self._patched.append(cells)
        self._step._writes.append(([entity.id], [field.name]))

    def _thin(self, swarm: EntityState, stretches: list[int]) -> None:
        ends = [0, *accumulate(stretches)]
        kept = list(zip(ends[::2], ends[1::2], strict=False))
        names = [field.name for field in swarm.cls.fields if isinstance(field.type, ColumnType)]
        for name in names:
            cells = swarm.fields[name]
            if type(cells) is not Cells or cells.rows != ends[-1]:
                raise ValueError(f"{name} does not have the rows that are to be thinned")
            data, size = cells.data, cells.cell_bytes
            cells.data = bytearray().join([data[start * size : end * size] for start, end in kept])
            cells.rows = sum(stretches[::2])
            self._patched.append(cells)
        self._step._writes.append(([swarm.id], names))

    def _end_frame(self, is_passing: bool) -> Step | None:
        for cells in self._patched:
            if len(cells.data) != cells.columns * cells.rows * cells.cell_bytes:
                raise ValueError(f"{cells} has {len(cells.data):,} bytes")
        self._patched, self._is_repeat = [], False
        if not self.is_whole:
            return None
        if WORLD_ID not in self.entities or not hasattr(self, "settings"):
            raise ValueError("it has no world")
        if not is_passing:
            self.settle()
        step, self._step = self._step, Step()
        return step

    def settle(self) -> None:
        """Do what passing frames has left. Editing a set or dict costs as much for many as one."""
        edited, self._edited = self._edited, {}
        try:
            for (_, name), fields in edited.items():
                if isinstance(fields[name], Edited):
                    fields[name] = at_once(fields[name].replay())
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise RecordingError(f"its state is damaged: {error!r}") from None


def _no_cells(field: RecordedField) -> Cells:
    kind = not_optional(field.type)
    if isinstance(kind, ColumnType):
        return Cells(STRUCT_CODES[kind.format], 0, 0, bytearray(), is_layer=False)
    if isinstance(kind, LayerType) and (code := struct_code(kind.item)):
        return Cells(code, 0, 0, bytearray(), is_layer=True)
    raise TypeError(f"{field.name} has no cells")


def _tie(entity: EntityState, ties: Ties | None) -> None:
    if ties is not None and ties.seat is not None:
        shown = dict(entity.ties.seat.screens if entity.ties and entity.ties.seat else ())
        ties.seat.screens = [[key, tree or shown[key]] for key, tree in ties.seat.screens]
    entity.ties = ties


class Cursor:
    """A place in a recording, and the state there. It starts at the first frame that can be read.

    Any of its methods may raise RecordingError.
    """

    run: Run
    frame: Frame
    state: State
    """A seek or a jump replaces it. A step changes it in place."""

    def __init__(self, recording: Recording, at: Moment | int | None = None) -> None:
        self._runs, self._run_at = recording.runs, recording.run_at
        self._rest: Iterator[tuple[Run, list[Entry]]] = iter(())
        self._next: tuple[Run, list[Entry]] | None = None
        self._ahead = State()  # what those entries build on: `state`, unless a gap has come since
        self.seek(Moment(0, 0) if at is None else at)

    @property
    def moment(self) -> Moment:
        return Moment(self.run.number, self.frame.number)

    def seek(self, to: Moment | int) -> None:
        """Go to the last frame that is no later than a moment, or a tick that survived.

        If that has been deleted or is damaged, go to the last before it that can be read, or else
        to the first after it.
        """
        if isinstance(to, Moment):
            run = next((r for r in reversed(self._runs) if r.number <= to.run), self._runs[0])
            target = "frame", to.frame if run.number == to.run else LAST * (run.number < to.run)
        else:
            run, target = self._run_at(to), ("tick", to)
        index = self._runs.index(run)
        others = [(each, ("frame", LAST)) for each in reversed(self._runs[:index])]
        others += [(each, ("frame", 0)) for each in self._runs[index + 1 :]]
        if not any(self._seek_in(run, *target) for run, target in [(run, target), *others]):
            raise RecordingError("it holds no whole state")

    def peek(self) -> tuple[Run, Frame] | None:
        """The frame that comes next. After a gap, a step may have to go further."""
        self._next = self._next or next(self._rest, None)
        return self._next and (self._next[0], _frame_of(self._next[1]))

    def step(self) -> Step | None:
        """Go on to the next frame, in this run or a later one. None at the end."""
        run, state = self.run, self._ahead
        while self.peek():
            assert self._next is not None
            (next_run, entries), self._next = self._next, None
            if next_run is not run or type(entries[0]) is Gap:
                run, state = next_run, State()
            if step := [state.apply(entry) for entry in entries][-1]:
                self.run, self.frame = run, _frame_of(entries)
                self.state = self._ahead = state
                return step
        return None

    def _seek_in(self, run: Run, unit: str, target: int) -> bool:
        """The whole state before the target may end after it, or be damaged. Then it backs off."""
        start, back = {unit: target}, 1
        while not self._read_to(run, start, unit, target):
            if start.get("frame") == 0:
                return False
            frames = (each for each in run.entries(Frame, **start) if type(each) is Frame)
            first = next(frames, None) or run.last
            frame = min(start.get("frame", LAST), first.number if first else 0)
            start, back = {"frame": max(0, frame - back)}, 2 * back
        return True

    def _read_to(self, run: Run, start: dict[str, int], unit: str, target: int) -> bool:
        """From the run's very start, it goes past the target if that is the first it can show."""
        frames, state, found, ahead = self._frames(run, start), State(), None, None
        for pair in frames:
            frame = _frame_of(entries := pair[1])
            is_past = (frame.number if unit == "frame" else frame.tick) > target
            if pair[0] is not run or (is_past and (found or start.get("frame") != 0)):
                ahead = pair
                break
            state = State() if type(entries[0]) is Gap else state
            if [state.apply(entry, is_passing=True) for entry in entries][-1]:
                found = frame, state
        if found:
            self.run, (self.frame, self.state) = run, found
            self._next, self._rest, self._ahead = ahead, frames, state
            self.state.settle()
        return found is not None

    def _frames(self, first: Run, start: dict[str, int]) -> Iterator[tuple[Run, list[Entry]]]:
        """The entries of each, to the recording's end. They begin with a Gap if they follow one."""
        for run in self._runs[self._runs.index(first) :]:
            entries: list[Entry] = []
            for entry in run.entries(*STATE_ENTRIES, Frame, **(start if run is first else {})):
                if type(entry) is Gap:
                    entries = []
                entries.append(entry)
                if type(entry) is Frame:
                    yield run, entries
                    entries = []


def _frame_of(entries: list[Entry]) -> Frame:
    assert type(entries[-1]) is Frame
    return entries[-1]
