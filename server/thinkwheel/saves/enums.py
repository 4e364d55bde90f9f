"""An enum is saved as its value, which `auto()` gives to another member once one is put before it.

So a save also lists the names and values of its enums, and loading goes by the names.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce
from operator import or_
from typing import Any

from msgspec import Struct, structs

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.handler import resolve_function
from thinkwheel_protocol.signature import signature_of
from thinkwheel_protocol.values.composites import HandlerType
from thinkwheel_protocol.values.scalars import BaseType, EnumType

from ..model.registry import Registry
from .format import SavedEnum
from .names import Dropped, Names

logger = logging.getLogger("thinkwheel")

Table = dict[type, SavedEnum]


def _enum_types(kind: BaseType) -> Iterator[EnumType]:
    if isinstance(kind, EnumType) and kind.python_class is not None:  # a Literal has no names
        yield kind
    for part in kind.parts:
        yield from _enum_types(part)


def enums_in(*kinds: BaseType) -> Table:
    return {
        cls: SavedEnum(cls.__qualname__, cls.__module__, enum.members, enum.flags)
        for kind in kinds
        for enum in _enum_types(kind)
        for cls in [enum.python_class]
    }


class HandlerEnums:
    """A handler's type does not say what it calls, so its enums are found from its value."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._by_function: dict[tuple[str, str], Table] = {}

    def find(self, plain: Any, table: Table) -> Table:
        """Add those of every handler, at any depth of a plain value or a part of a record."""
        if isinstance(plain, dict):
            cls, function = plain.get("target_class", plain.get("class")), plain.get("function")
            if type(cls) is str and type(function) is str:
                table |= self._of_function(cls, function)
            plain = list(plain.values())
        elif isinstance(plain, Struct):
            plain = structs.astuple(plain)
        for item in plain if isinstance(plain, list | tuple) else ():
            if item and not isinstance(item, int | float | str):
                self.find(item, table)
        return table

    def _of_function(self, class_name: str, function: str) -> Table:
        key = class_name, function
        if key not in self._by_function:
            with suppress(Exception):  # it may be one that a client made up
                cls = self._registry.find_class(class_name) or self._names.find(class_name)
                method = resolve_function(FunctionHandler(class_name, function), cls or object)
                signature = signature_of(method)
                self._by_function[key] = enums_in(*signature.types.values(), signature.result)
        return self._by_function.get(key, {})

    @cached_property
    def _names(self) -> Names:
        return Names(type(self._registry.world), {})


class EnumChanges:
    """From the values of enums as they were saved, to today's."""

    def __init__(self, saved: list[SavedEnum], names: Names, *, is_mail: bool = False) -> None:
        """Mail does not say which migrations it is past, so there a known name comes first."""
        self.saved, self._names, self._is_mail = saved, names, is_mail
        self._former: dict[type, SavedEnum | None] = {}
        self._guessed: set[tuple[str, str]] = set()
        self._affected: dict[int, tuple[bool, BaseType]] = {}  # holding a type keeps its id its own

    def may_affect(self, kind: BaseType) -> bool:
        if not self.saved:
            return False
        if id(kind) not in self._affected:
            has_changed = any(
                (former := self._former_of(enum)) and former.members != enum.members
                for enum in _enum_types(kind)
            )
            self._affected[id(kind)] = has_changed or kind.holds(HandlerType), kind
        return self._affected[id(kind)][0]

    def value(self, kind: EnumType, plain: int | str) -> int | str:
        """Raises Dropped, or BadValue."""
        former = kind.python_class and self._former_of(kind)
        if not former:
            return plain
        if not (former.flags and isinstance(plain, int)):
            return self._member(kind, former, plain)
        # Bit by bit, so that a name for several bits may gain more. Some bits have only such names.
        today: list[Any] = []
        unnamed = plain
        for bits in sorted(map(int, former.members.values()), key=int.bit_count):
            if bits & unnamed and bits & plain == bits:
                unnamed &= ~bits
                with suppress(Dropped):
                    today.append(self._member(kind, former, bits))
        combined: int = reduce(or_, today, unnamed)
        return combined

    def _member(self, kind: EnumType, former: SavedEnum, value: int | str) -> int | str:
        aliases = [name for name, its_value in former.members.items() if its_value == value]
        if not aliases:
            return value
        renamed = [self._name_today(kind, name) for name in aliases]
        for name in renamed:
            if name in kind.members:
                return kind.members[name]
        if None in renamed:
            raise Dropped
        heirs = {name for name, its_value in kind.members.items() if its_value == value}
        taken = {self._name_today(kind, name) for name in former.members}
        if renamed == aliases and heirs and not heirs & taken:
            self._note_guess(kind.name, aliases[0], min(heirs))
            return value
        raise BadValue(
            f"{kind.name} no longer has {renamed[0]}; declare it in the world's `migrations`"
        )

    def _note_guess(self, enum: str, old: str, new: str) -> None:
        """A rename that keeps its value looks just like a new member in the place of an old one."""
        if (enum, old) not in self._guessed:
            self._guessed.add((enum, old))
            logger.warning(
                "the saved %s.%s is gone, and loads as %s, which has its value. If that is no "
                "rename, declare %r in the world's `migrations`",
                *(enum, old, new, f"{enum}.{old}"),
            )

    def _name_today(self, kind: EnumType, name: str) -> str | None:
        if self._is_mail and name in kind.members:
            return name
        return self._names.member_name(kind.python_class, name)

    def _former_of(self, kind: EnumType) -> SavedEnum | None:
        """The saved enum of that name or, if it has been renamed, with most of those members."""
        cls = kind.python_class
        if cls in self._former:
            return self._former[cls]

        def shared(saved: SavedEnum) -> float:
            return len(saved.members.keys() & kind.members) / (len(saved.members) or 1)

        def is_namesake(saved: SavedEnum) -> bool:
            name = saved.name.rpartition(".")[2]
            return kind.name in (name, self._names.class_name(name))

        def likeness(saved: SavedEnum) -> tuple[float, ...]:
            same_place = saved.name == cls.__qualname__, saved.module == cls.__module__
            return is_namesake(saved), *same_place, saved.members == kind.members, shared(saved)

        candidates = (saved for saved in self.saved if is_namesake(saved) or shared(saved) > 0.5)
        former = self._former[cls] = max(candidates, key=likeness, default=None)
        return former
