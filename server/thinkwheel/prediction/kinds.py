"""What a value in a predicted method may be.

A kind is a Python type or one of the classes below, and each expression has a set of them. Clients
hold an enum's member as its value, so the kinds decide what means the same to them as to Python.
They also show where an integer may arise, and so where the server must check one.
"""

from dataclasses import dataclass
from enum import Enum, Flag
from types import NoneType
from typing import Any

from thinkwheel_protocol.prediction.arithmetic import LARGEST_INT
from thinkwheel_protocol.values.composites import LayerType, OptionalType
from thinkwheel_protocol.values.scalars import BoolType, EntityType, EnumType, FloatType, IntType

Kinds = frozenset[Any]

UNKNOWN: Kinds = frozenset()
"""Nothing is known yet, so anything is allowed."""
BOOL, INT, FLOAT, NONE = (frozenset({kind}) for kind in (bool, int, float, NoneType))


class TheWorld:
    pass


@dataclass(frozen=True)
class TupleOf:
    items: tuple[Kinds, ...]


@dataclass(frozen=True)
class MapOf:
    cls: type | None
    """None for `world.tile_map`, which may be of any class."""


@dataclass(frozen=True)
class LayerOf:
    cell: Kinds
    is_wide: bool


@dataclass(frozen=True)
class LayersOf:
    layer: LayerOf


WORLD: Kinds = frozenset({TheWorld})
ANY_MAP: Kinds = frozenset({MapOf(None)})


def tuple_of(*items: Kinds) -> Kinds:
    return frozenset({TupleOf(items)})


def items_of(tuples: Kinds) -> Kinds:
    return UNKNOWN.union(*(item for kind in tuples for item in kind.items))


def kinds_of(value_type: Any) -> Kinds | None:
    """Of a field or a parameter, or None if a predicted method cannot use it."""
    match value_type:
        case BoolType():
            return BOOL
        case IntType():
            return INT
        case FloatType():
            return FLOAT
        case EnumType() if not is_wide(value_type):
            literals = frozenset(map(type, value_type.members.values()))
            if value_type.python_class:
                return frozenset({value_type.python_class}) if len(literals) == 1 else None
            return literals if len(literals) == 1 else None
        case LayerType():
            layer = LayerOf(kinds_of(value_type.item) or UNKNOWN, is_wide(value_type.item))
            return frozenset({LayersOf(layer) if value_type.by_name else layer})
        case EntityType() if is_map(value_type.python_class):
            return frozenset({MapOf(value_type.python_class)})
        case OptionalType(item=LayerType() | EntityType() as item):
            inner = kinds_of(item)
            return inner and inner | NONE
    return None


def is_wide(value_type: Any) -> bool:
    """Whether it can hold an integer past 2**53."""
    if isinstance(value_type, EnumType):
        return any(type(n) is int and abs(n) > LARGEST_INT for n in value_type.members.values())
    return isinstance(value_type, IntType) and max(-value_type.low, value_type.high) > LARGEST_INT


def is_map(cls: Any) -> bool:
    return getattr(cls, "_thinkwheel_is_map", False)


def is_tuple(kind: Any) -> bool:
    return isinstance(kind, TupleOf)


def is_number(kind: Any) -> bool:
    return _is(kind, int | float)


def is_text(kind: Any) -> bool:
    return _is(kind, str)


def is_enum(kind: Any) -> bool:
    return _is(kind, Enum)


def is_flag(kind: Any) -> bool:
    return _is(kind, Flag)


def is_scalar(kind: Any) -> bool:
    return _is(kind, int | float | str | Enum)


def is_whole(kind: Any) -> bool:
    """Whether clients hold it as an integer."""
    return kind is int or (
        is_enum(kind) and all(type(each.value) is int for each in kind.__members__.values())
    )


def has_truth(kind: Any) -> bool:
    """A plain Enum's members are all true, even one whose value is 0."""
    if is_enum(kind):
        return _is(kind, int | str | Flag)
    return not isinstance(kind, TupleOf | LayersOf)


def are_comparable(kinds: Kinds) -> bool:
    """Whether these are equal just when their values are."""
    is_one_enum = len(kinds) == 1 and all(map(is_enum, kinds))
    return is_one_enum or all(map(is_number, kinds)) or all(map(is_text, kinds))


def arithmetic_on(*operands: Kinds) -> Kinds:
    """An int if every operand may be one, and a float if any may be."""
    may_be_int = all(kinds - FLOAT for kinds in operands)
    may_be_float = any(float in kinds for kinds in operands)
    return (INT if may_be_int else UNKNOWN) | (FLOAT if may_be_float else UNKNOWN)


def name_of(kind: Any) -> str:
    names = {TupleOf: "tuple", MapOf: "TileMap", LayerOf: "TileLayer", LayersOf: "dict of layers"}
    special = {NoneType: "None", TheWorld: "World"}
    return names.get(type(kind)) or special.get(kind) or str(kind.__name__)


def _is(kind: Any, bases: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, bases)
