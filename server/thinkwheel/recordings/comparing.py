"""Holding a live world against a recorded state, to the bit."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import msgpack, structs

from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.wire.rows import STRUCT_CODES

from ..classes.changes import Changes
from ..classes.fields import Field
from ..hosting.runtime import Runtime
from ..saves.format import WORLD_ID, Ties
from .state import Cells, EntityState, State, Step
from .values import fields_of, pack_value, plain_ties, settings_of

_encode = msgpack.Encoder().encode
_SETTINGS = ("options", "labels", "locked", "paused", "time_scale")
"""The rest say nothing of what the game did."""


class Absent:
    def __repr__(self) -> str:
        return "<absent>"


ABSENT = Absent()


class Difference(NamedTuple):
    entity: int
    class_name: str
    field: str
    """Or a part of one, as in `ground[3, 4]`, or else "class", a tie or a setting of the world."""
    recorded: Any
    live: Any
    """Both are plain, or ABSENT."""


class Comparer:
    """Make it before the world has anything in it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed: set[int] = set()
        runtime.changes.readers.append(self._read)

    def difference(self, state: State, step: Step | None = None) -> Difference | None:
        """The first, by id and then by field. Call it when the world has just made a frame.

        With the step that led to the state, it looks only at what either side has changed since
        the last call.
        """
        registry = self._runtime.registry
        self._read(self._runtime.changes)
        ids, self._changed = self._changed, set()
        if step is None or step.is_jump:
            ids.update(state.entities, registry.entities, [WORLD_ID])
        else:
            ids.update(step.spawned, step.gone, step.written, step.retied)
        for entity_id in sorted(ids):
            entity, actor = state.entities.get(entity_id), registry.get(entity_id)
            if entity is None and actor is None:
                continue
            names = entity.class_name if entity else ABSENT, _class_name(actor)
            if entity is None or names[0] != names[1]:
                return Difference(entity_id, str(names[entity is None]), "class", *names)
            if found := self._in_entity(entity, actor, entity_id in state.lagging):
                return Difference(entity_id, entity.class_name, *found)
        live = settings_of(self._runtime)
        found = _first((n, getattr(state.settings, n), getattr(live, n)) for n in _SETTINGS)
        return found and Difference(WORLD_ID, state.world.class_name, *found)

    def _read(self, changes: Changes) -> None:
        for actors in (changes.written, changes.visibility, changes.touched):
            self._changed.update(map(_id, actors))

    def _in_entity(self, entity: EntityState, actor: Any, is_lagging: bool) -> Found | None:
        recorded, readers = entity.fields, _readers(actor.__class__)
        for name, (field, read) in readers.items():
            was, value = recorded.get(name, ABSENT), read(actor)
            if field.column or field.layer:
                if not (is_lagging and field.column) and (found := _in_array(field, was, value)):
                    return found
            elif was is ABSENT or _encode(was) != pack_value(value, field.type):
                return name, was, to_wire(value)
        if lost := recorded.keys() - readers.keys():
            return min(lost), recorded[min(lost)], ABSENT
        ties = plain_ties(actor, self._runtime)
        if _is_same(entity.ties, ties):
            return None
        return _in_struct(entity.ties or Ties(), ties or Ties(), "")


Found = tuple[str, Any, Any]
_id = attrgetter("id")


@lru_cache(maxsize=1024)
def _readers(cls: type) -> dict[str, tuple[Field, Callable[[Any], Any]]]:
    return {field.name: (field, attrgetter(field.slot)) for field in fields_of(cls)}


def _class_name(actor: Any) -> object:
    return ABSENT if actor is None else type(actor).__name__


def _is_same(recorded: Any, live: Any) -> bool:
    """As bytes, so that NaN is NaN, and the order of a dict counts."""
    try:
        return _encode(recorded) == _encode(live)
    except TypeError:  # ABSENT
        return False


def _first(candidates: Iterable[Found]) -> Found | None:
    return next((found for found in candidates if not _is_same(*found[1:])), None)


def _read_back(value: Any) -> Any:
    return msgpack.decode(_encode(value))


def _in_struct(recorded: Any, live: Any, prefix: str) -> Found | None:
    """Here 1 is 1.0: to show a tree that equals the last is no change, and is not recorded."""
    names = recorded.__struct_fields__
    pairs = zip(names, structs.astuple(recorded), structs.astuple(live), strict=True)
    found = _first(pair for pair in pairs if _read_back(pair[1]) != _read_back(pair[2]))
    if found and found[0] == "seat" and all(found[1:]):
        return _in_struct(found[1], found[2], "seat.")
    return found and (prefix + found[0], found[1], found[2])


def _in_array(field: Field, recorded: Any, live: Any) -> Found | None:
    if field.column:
        values = live.values
        code, data = STRUCT_CODES[field.column.format], bytearray(values.data)
        return _in_cells(field.name, recorded, Cells(code, 1, len(values), data, is_layer=False))
    if live is None or field.layer is None or not field.layer.by_name:
        return _in_cells(field.name, recorded, None if live is None else _cells_of(live))
    if not isinstance(recorded, dict) or list(recorded) != list(live):
        return field.name, list(recorded) if isinstance(recorded, dict) else recorded, list(live)
    each = (
        _in_cells(f"{field.name}[{name!r}]", recorded[name], _cells_of(layer))
        for name, layer in live.items()
    )
    return next(filter(None, each), None)


def _cells_of(layer: Any) -> Cells:
    return Cells(layer.cells.format, layer.columns, layer.rows, layer.cells.obj, is_layer=True)


def _in_cells(name: str, recorded: Any, live: Cells | None) -> Found | None:
    if not (isinstance(recorded, Cells) and live):
        return None if recorded is live else (name, recorded, live)
    sizes = [(cells.columns, cells.rows, len(cells.data)) for cells in (recorded, live)]
    if sizes[0] != sizes[1]:
        return name, recorded, live
    if recorded.data == live.data:
        return None
    byte = next(n for n, (a, b) in enumerate(zip(recorded.data, live.data, strict=True)) if a != b)
    index = byte * live.columns * live.rows // len(live.data)
    row, column = divmod(index, live.columns)
    place = f"{column}, {row}" if live.is_layer else row
    return f"{name}[{place}]", recorded.tolist()[index], live.tolist()[index]
