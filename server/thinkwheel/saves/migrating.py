"""Applying a world's `migrations`, and the changes to its enums, to the plain values in a save."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.signature import signature_of
from thinkwheel_protocol.values.composites import (
    DictType,
    HandlerType,
    ListType,
    OptionalType,
    SetType,
    StructType,
    TupleType,
)
from thinkwheel_protocol.values.scalars import BaseType, EnumType

from ..model.address import WorldAddress
from .enums import EnumChanges
from .names import Dropped, Names


class Migrator:
    """A value of the wrong shape passes through, for loading to refuse in its own words."""

    def __init__(self, names: Names, enums: EnumChanges, class_of: Callable[[int], type]) -> None:
        self._names, self._enums, self._class_of = names, enums, class_of
        self.may_change_handlers = bool(names.pending or enums.saved)

    def value(self, kind: BaseType, plain: Any) -> Any:
        if not (self._names.pending or self._enums.may_affect(kind)):
            return plain
        match kind, plain:
            case EnumType(), int() | str() if type(plain) is not bool:
                return self._enums.value(kind, plain)
            case OptionalType(), _:
                return next(self._each(kind.item, [plain]), None)
            case ListType() | SetType(), list():
                return list(self._each(kind.item, plain))
            case DictType(), dict():
                return dict(self._pairs(kind, [list(pair) for pair in plain.items()]))
            case DictType(), list():
                return self._pairs(kind, plain)
            case TupleType(), list() if len(plain) == len(kind.items):
                return list(map(self.value, kind.items, plain))
            case StructType(), {"world": str(world)} if kind.python_class is WorldAddress:
                return plain | {"world": self._names.class_name(world) or world}
            case StructType(), dict() if kind.python_class is not None:
                types = {member.name: member.type for member in kind.members}
                return self._members(kind.python_class, "", types, plain)
            case HandlerType(), dict():
                return self.handler(plain)
        return plain

    def handler(self, plain: dict[str, Any], class_key: str = "target_class") -> dict[str, Any]:
        if not self.may_change_handlers:
            return plain
        name = self._names.class_name(plain[class_key])
        if name is None:
            raise Dropped
        migrated = plain | {class_key: name}
        if (cls := self._names.find(name)) is None:
            return migrated
        function = migrated["function"] = self._names.member_name(cls, plain["function"])
        if function is None:
            raise Dropped
        types: dict[str, Any] = {}
        with suppress(AttributeError, TypeError, ValueError):  # loading names an unknown function
            types = signature_of(getattr(cls, function)).types
        for key in plain.keys() & {"parameters", "fill"}:
            known = types if key == "parameters" else {}
            migrated[key] = self._members(cls, f"{function}.", known, plain[key])
        return migrated

    def tree(self, node: list[Any], *, by_name_alone: bool) -> list[Any]:
        """A binding's path can pass through references and rows, whose class no save records.
        `by_name_alone` takes any step that is spelled like a migrated field to be that field."""
        props = dict(node[1]) if len(node) > 1 else {}
        for name, value in props.items():
            tag = value.get("$") if isinstance(value, dict) else None
            if tag == "call":
                props[name] = self.handler(value, "class")
            elif tag == "bind" and value.get("path"):
                props[name] = value | {"path": self._path(value, by_name_alone)}
            elif name in ("sort_by", "key_by") and isinstance(value, str) and by_name_alone:
                props[name] = ".".join(self._steps(None, value.split(".")))
        children = node[2] if len(node) > 2 else ()
        return [node[0], props, [self.tree(c, by_name_alone=by_name_alone) for c in children]]

    def _path(self, binding: dict[str, Any], by_name_alone: bool) -> list[str]:
        path, source = binding["path"], binding["source"]
        known = self._steps(self._class_of(source), path[:1]) if type(source) is int else []
        rest = path[len(known) :]
        return known + (self._steps(None, rest) if by_name_alone else rest)

    def _steps(self, cls: type | None, steps: list[str]) -> list[str]:
        try:
            renamed: list[Any] = [self._names.member_name(cls, step) for step in steps]
        except ValueError:  # by name alone, two classes' renames may seem to undo each other
            raise Dropped from None
        if None in renamed:
            raise Dropped
        return renamed

    def _pairs(self, kind: DictType, plain: list[Any]) -> list[Any]:
        pairs = []
        for pair in plain:
            if not (isinstance(pair, list) and len(pair) == 2):
                return plain
            with suppress(Dropped):
                pairs.append([self.value(kind.key, pair[0]), self.value(kind.item, pair[1])])
        if kind.key.holds(EnumType) and len({repr(key) for key, _ in pairs}) < len(pairs):
            raise BadValue("two of its keys have become one, and an item would be lost")
        return pairs

    def _members(
        self, cls: type, within: str, types: dict[str, Any], plain: dict[str, Any]
    ) -> dict[str, Any]:
        return {
            name: self.value(types[name], plain[saved]) if name in types else plain[saved]
            for name, saved in self._names.members(cls, plain, within).items()
        }

    def _each(self, kind: BaseType, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            with suppress(Dropped):
                yield self.value(kind, item)
