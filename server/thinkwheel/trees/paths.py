"""Checking that a binding's path leads somewhere, by the types along it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.ui.figures import SERIES
from thinkwheel_protocol.ui.node import CHART, TILES, Trail
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.values.composites import (
    DictType,
    LayerType,
    ListType,
    Member,
    SetType,
    StructType,
    TupleType,
    ValueType,
    not_optional,
)
from thinkwheel_protocol.values.scalars import (
    AnyType,
    BoolType,
    EntityType,
    EnumType,
    FloatType,
    IntType,
    StrType,
)

from ..classes.layout import layout_of
from .structure import Fault, enclosing_list

ActorClass = Any
"""A class of entity or world. Its metaclass checks its look with this module."""


class Paths:
    def __init__(
        self,
        relative: ActorClass,
        class_of: Callable[[Binding], ActorClass | None],
        *,
        is_early: bool = False,
    ) -> None:
        """`relative` is any entity class. `class_of` checks a source, and is None if it is gone.

        While it `is_early`, a field may belong to a class that has yet to be defined.
        """
        self.is_early = is_early
        self._relative, self._class_of = relative, class_of

    def check(self, trail: Trail, name: str, binding: Binding) -> None:
        if trail[-1].type == "List" and name == "items":
            self._row_type(trail)
            return
        found = self._type_of(trail, binding)
        is_number = isinstance(found, IntType | FloatType | AnyType)
        if (binding.countdown or binding.scale is not None) and not is_number:
            raise Fault(f"countdown and scale need a number, and {_spelled(binding)} is none")
        if binding.table is not None:
            _check_table(binding, found)
        elif name == "text" and isinstance(found, StructType | EntityType):
            raise Fault(f"{_spelled(binding)} is a {found.name}; bind to one of its fields")
        elif (trail[-1].type, name) == (TILES, "cells"):
            _check_layer(binding, found)
        elif trail[-1].type == CHART and name in ("series", "x_values", *SERIES):
            _check_series(binding, name, found)

    def classes_of(self, kind: str) -> Iterator[ActorClass]:
        """Every class that is a `kind`, since a reference may hold an instance of any of them."""
        lineage: Any = self._relative.__mro__
        family = [next(base for base in reversed(lineage) if hasattr(base, "_kinds"))]
        for cls in family:
            family += cls.__subclasses__()
            if kind in cls._kinds:
                yield cls

    def _type_of(self, trail: Trail, binding: Binding) -> ValueType:
        if binding.source == "item":
            return self._follow(self._row_type(enclosing_list(trail)), binding.path)
        cls = self._class_of(binding)
        if cls is None:
            return AnyType()
        if not binding.path:
            return EntityType(cls.__name__)
        return self._follow(self._field(cls, binding.path[0]), binding.path[1:])

    def _row_type(self, trail: Trail) -> ValueType:
        items = trail[-1].props.get("items")
        if not isinstance(items, Binding) or items.table is not None:
            return AnyType()
        found = self._type_of(trail, items)
        match found:
            case ListType() | SetType():
                row = found.item
            case DictType():
                row = StructType("a row", (Member("key", found.key), Member("value", found.item)))
            case TupleType() | AnyType():
                row = AnyType()
            case _:
                raise Fault(f"{_spelled(items)} is not a list, set or dict")
        for order in ("key_by", "sort_by"):
            if isinstance(path := trail[-1].props.get(order), str) and path:
                self._follow(row, path.split("."))
        return row

    def _follow(self, found: ValueType, path: Sequence[str]) -> ValueType:
        for step in path:
            found = self._step(not_optional(found), step)
        return not_optional(found)

    def _step(self, holder: ValueType, step: str) -> ValueType:
        match holder:
            case AnyType():
                return holder
            case EntityType():
                return self._through_reference(holder.name, step)
            case StructType():
                members = {member.name: member.type for member in holder.members}
                if step not in members:
                    raise Fault(f"{holder.name} has no field {step!r}{nearest(step, members)}")
                return members[step]
            case DictType():
                return holder.item
            case LayerType(by_name=True):
                return LayerType(holder.item)
            case ListType() if step.isdecimal():
                return holder.item
            case TupleType() if step.isdecimal() and int(step) < len(holder.items):
                return holder.items[int(step)]
            case ListType() | SetType() if step in ("length", "len", "count", "size"):
                raise Fault("a binding cannot count; keep the number in a field of its own")
        raise Fault(f"a value of type {holder.__struct_config__.tag} has no part {step!r}")

    def _through_reference(self, kind: str, name: str) -> ValueType:
        fault = None
        for cls in self.classes_of(kind):
            if name in cls._declarations or name in ("id", "owner", "parent"):
                try:
                    return self._field(cls, name)
                except Fault as error:
                    fault = error
        if self.is_early:
            return AnyType()
        known = {field for cls in self.classes_of(kind) for field in cls._declarations}
        raise fault or Fault(f"no {kind} has a field {name!r}{nearest(name, known)}")

    def _field(self, cls: ActorClass, name: str) -> ValueType:
        if name == "id":
            return IntType(1, 2**53)
        layout = layout_of(cls)
        for field in layout.sent:
            if field.name == name:
                return field.type
        if any(column.name == name for column in layout.columns):
            raise Fault(f"{cls.__name__}.{name} is a column; bind to `count`, or use ui.Points")
        if name in layout.fields:
            raise Fault(f"{cls.__name__}.{name} is never sent to clients")
        if hasattr(cls, name):
            advice = "copy it to one of another name"
            raise Fault(f"{cls.__name__}.{name} is not a field, so no client has it; {advice}")
        raise Fault(f"{cls.__name__} has no field {name!r}{nearest(name, layout.bits)}")


def _check_table(binding: Binding, found: ValueType) -> None:
    if isinstance(found, EnumType) and not found.flags:
        for key, _ in binding.table or ():
            if key is not None and key not in found.members.values():
                advice = nearest(str(key), map(str, found.members.values()))
                raise Fault(f"{_spelled(binding)} is never {key!r}{advice}")


def _check_layer(binding: Binding, found: ValueType) -> None:
    if not isinstance(found, LayerType | AnyType):
        raise Fault(f"{_spelled(binding)} is not a TileLayer")
    if isinstance(found, LayerType) and found.by_name:
        raise Fault(f"{_spelled(binding)} has layers by name; add one's name to the path")


def _check_series(binding: Binding, name: str, found: ValueType) -> None:
    if name == "series" and isinstance(found, DictType):
        found = not_optional(found.item)
    plotted = (IntType, FloatType, BoolType, AnyType, *([StrType] if name == "x_values" else []))
    items: Any = found.parts if isinstance(found, ListType | TupleType) else [found]
    is_list = isinstance(found, ListType | TupleType | AnyType)
    if not (is_list and all(isinstance(not_optional(item), plotted) for item in items)):
        raise Fault(f"{_spelled(binding)} is not a list of numbers")


def _spelled(binding: Binding) -> str:
    return repr(".".join(binding.path) or binding.source)
