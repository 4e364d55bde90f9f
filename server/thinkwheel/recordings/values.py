"""What is recorded of a live world, in the form that it is recorded in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from inspect import ismemberdescriptor
from itertools import groupby
from operator import attrgetter
from struct import pack
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from msgspec import msgpack

from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.ui import wire
from thinkwheel_protocol.values.composites import DictType, ListType, ValueType, not_optional
from thinkwheel_protocol.values.plain import to_canonical, to_wire
from thinkwheel_protocol.values.scalars import (
    BoolType,
    BytesType,
    EntityType,
    EnumType,
    FloatType,
    IntType,
    StrType,
)
from thinkwheel_protocol.wire.schema import ClassSchema

from .. import speedups
from ..classes.changes import SLOW_PATH
from ..classes.fields import Field
from ..classes.layout import layout_of
from ..classes.tracked import has_collections
from ..hosting.runtime import Runtime
from ..hosting.seats import seat_of
from ..model.assets import home_of
from ..model.bodies import carrier_of
from ..model.player import Player
from ..model.world import World
from ..saves.format import Ties
from ..saves.records import ties_of
from ..screens.screen import Screen
from .state_entries import RecordedClass, RecordedField, Role, Settings

_trees: WeakKeyDictionary[Screen, list[Any]] = WeakKeyDictionary()
_NO_TIES = Ties()
_COUNT = IntType(0, 2**53 - 1)
_ALREADY_PLAIN = BoolType, IntType, FloatType, StrType, BytesType
_OF_A_SWARM = ("count", "max_shown")
_alike = attrgetter("__class__", "_dirty")


class Plan(NamedTuple):
    """How to record the fields of a class that one dirty mask names."""

    numbers: tuple[int, ...]
    read: Callable[[list[Any]], list[Any]]
    """From many entities, a column of their ids and then one for each of those fields."""
    bulky: list[tuple[int, Field]]
    """The rest, which may be big and may not have changed. They are looked at one by one."""


@lru_cache(maxsize=4096)
def plan_for(cls: Any, mask: int) -> Plan:
    written = [(number, field) for number, field in enumerate(fields_of(cls)) if _bit(field) & mask]
    small = {number: field for number, field in written if not _is_bulky(field)}
    bulky = [(number, field) for number, field in written if number not in small]
    terms = _term(cls, "id", _COUNT), *(_term(cls, f.slot, f.type) for f in small.values())
    return Plan(tuple(small), partial(read_columns, cls, terms), bulky)


def fields_of(cls: Any) -> list[Field]:
    layout = layout_of(cls)
    fields = [field for field in layout.fields.values() if field.visibility != "transient"]
    if layout.columns:
        fields += [_Setting(name, _COUNT, "server") for name in _OF_A_SWARM]
    return fields


def describe(cls: Any, schema: ClassSchema) -> RecordedClass:
    fields = tuple(RecordedField(f.name, f.type, f.visibility) for f in fields_of(cls))
    roles: dict[Role, object] = {
        "world": issubclass(cls, World),
        "player": issubclass(cls, Player),
        "team": cls._thinkwheel_is_team,
        "spatial": cls._axes,
        "swarm": layout_of(cls).columns,
    }
    shape = getattr(cls, "_thinkwheel_shape", None)
    return RecordedClass(
        schema,
        cls.__module__,
        fields,
        tuple(role for role, has_it in roles.items() if has_it),
        shape if shape is None or isinstance(shape, Shape) else "field",
    )


def settings_of(runtime: Runtime) -> Settings:
    world, tempo = runtime.world, runtime.ticker.tempo
    return Settings(
        float(world.cell_size) if world.cell_size else None,
        _assets_of(type(world)),
        to_canonical(world.options),
        {str(key): str(value) for key, value in world.labels.items()},
        bool(world.locked),
        tempo is not None and tempo.paused,
        1.0 if tempo is None else tempo.scale,
    )


def pack_value(value: Any, value_type: ValueType) -> bytes:
    """Its plain form. The commonest big collections take no Python for an item."""
    match value_type:
        case ListType(item=item) | DictType(key=StrType(), item=item) if isinstance(
            item, _ALREADY_PLAIN
        ):
            return msgpack.encode(value)
        case ListType(item=EntityType()):
            return msgpack.encode([entity.id for entity in value])
    return msgpack.encode(to_wire(value))


def plain_ties(actor: Any, runtime: Runtime) -> Ties | None:
    if not (actor._access or carrier_of(actor)):
        return None
    ties = ties_of(actor, runtime.seating.present)
    if ties.seat is not None:
        ties.seat.screens = [[key, _tree_of(each)] for key, each in seat_of(actor).screens.items()]
    return None if ties == _NO_TIES else ties


def _tree_of(screen: Screen) -> list[Any]:
    """Once for each: a seat is looked at again whenever its player presses a key."""
    if screen not in _trees:
        _trees[screen] = wire.to_wire(screen.written)
    return _trees[screen]


class _Setting(Field):
    """An attribute of ours that is recorded as if it were a field."""

    __slots__ = ()

    @property
    def slot(self) -> str:
        return self.name


@lru_cache(maxsize=256)
def _assets_of(cls: Any) -> str | None:
    return None if cls.assets is None else str((home_of(cls, "assets") / cls.assets).resolve())


def _bit(field: Field) -> int:
    """As for a ServerOnly field, only SLOW_PATH tells of an edit to an array or a setting."""
    return field.bit | SLOW_PATH if field.layer else field.bit or SLOW_PATH


def _is_bulky(field: Field) -> bool:
    if field.layer or field.column or has_collections(field.type):
        return True
    kind = not_optional(field.type)
    is_short = isinstance(kind, BoolType | IntType | FloatType | EnumType | EntityType)
    return field.visibility == "server" and not is_short


class Term(NamedTuple):
    """How to read one column. As in speedups/tables.c."""

    read: Callable[[list[Any]], bytes | list[Any]]
    slot: object = None
    """Where the values are, if they need no conversion."""
    is_packed: bool = False


def _term(cls: Any, name: str, value_type: ValueType) -> Term:
    get, slot = attrgetter(name), getattr(cls, name)
    if isinstance(value_type, FloatType) and value_type.format == "f32":
        return Term(lambda actors: pack(f"<{len(actors)}f", *map(get, actors)), slot, True)
    if isinstance(value_type, _ALREADY_PLAIN):
        return Term(lambda actors: [*map(get, actors)], slot if ismemberdescriptor(slot) else None)
    return Term(lambda actors: [*map(to_wire, map(get, actors))])


def _read_columns(cls: type, terms: tuple[Term, ...], actors: list[Any]) -> list[Any]:
    return [term.read(actors) for term in terms]


def _group_written(written: list[Any], groups: Mapping[tuple[type, int], list[Any]]) -> None:
    """Add each to the list for its class and dirty mask."""
    for alike, actors in groupby(written, _alike):
        groups[alike].extend(actors)


read_columns = speedups.native.read_columns if speedups.IS_COMPILED else _read_columns
group_written = speedups.native.group_written if speedups.IS_COMPILED else _group_written
