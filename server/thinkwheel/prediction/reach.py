"""What a predicted method can reach: its own fields, the world's, the map's, and constants."""

import ast
import inspect
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.prediction.program import Code
from thinkwheel_protocol.space.shapes import Contact
from thinkwheel_protocol.values.composites import TupleType
from thinkwheel_protocol.values.scalars import EnumType, StrType

from ..classes.fields import Field
from ..classes.layout import descendants, layout_of
from . import kinds as k
from .kinds import INT, NONE, UNKNOWN, Kinds
from .operations import ON_THE_SERVER, Fault, Missing, Value, codes, require, stored

_MARKERS = {"owner": "OwnerOnly", "server": "ServerOnly", "transient": "Transient"}
_INSTEAD_OF = {
    StrType: 'list its values, as in `Literal["stand", "run"]`',
    TupleType: "keep each of its parts in a field of its own",
}
_ABSENT: Any = object()


class Outer(NamedTuple):
    """What a name from outside the method means. It may be a constant, or only lead to one."""

    thing: Any


class Reach:
    """For one class in one class of world. With no world, what depends on it is let through."""

    def __init__(self, cls: Any, world: Any) -> None:
        self.cls, self._world, self._fields = cls, world, layout_of(cls).fields
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.world_reads: set[str] = set()
        self.slides = self.reads_map = False

    def own(self, node: ast.AST, name: str) -> Value | Outer:
        if name == "world":
            return Value(["world"], k.WORLD)
        if name not in self._fields:
            return _class_constant(node, self.cls, name)
        self.reads.add(name)
        return self._read(node, ["own", name], [self._fields[name]], is_own=True)

    def write(self, node: ast.AST, name: str, value: Value) -> Code:
        if name not in self._fields:
            problem = f"is not a field{nearest(name, self._fields)}"
            raise Missing(node, problem, f"declare it, or {ON_THE_SERVER}")
        kinds = _kinds_of(node, self._fields[name], is_own=True)
        if not all(map(k.is_scalar, kinds)):
            raise Fault(node, "can only be read", f"to change it, {ON_THE_SERVER}")
        if isinstance(self._fields[name].type, EnumType):
            require(node, value.kinds, kinds.__contains__, f"a {k.name_of(*kinds)}")
        else:
            require(node, value.kinds, k.is_number, "a number or a bool")
        self.writes.add(name)
        return ["write", name, value.code]

    def attribute(self, node: ast.AST, holder: Value | Outer, name: str) -> Value | Outer:
        if isinstance(holder, Outer):
            return _part_of_constant(node, holder.thing, name)
        kinds = holder.kinds - NONE
        if not kinds:
            return Value(["field", holder.code, name], UNKNOWN)
        if holder.kinds == k.WORLD and holder.code[0] in ("world", "local"):
            return self._of_world(node, name)
        if kinds == {Contact} and name in ("x", "y"):
            return Value(["side", holder.code, name], INT)
        if all(isinstance(kind, k.MapOf) for kind in kinds):
            if not (fields := self._map_fields(kinds, name)):
                raise Fault(
                    node, "is not a field of any TileMap", f"declare it, or {ON_THE_SERVER}"
                )
            return self._read(node, ["field", holder.code, name], fields)
        if name == "value" and all(map(k.is_enum, holder.kinds)):
            plain = frozenset(int if k.is_whole(kind) else str for kind in kinds)
            return Value(holder.code, plain, holder.constant)
        raise Fault(node, "is not known to clients", f"{ON_THE_SERVER}, or pass it to one")

    def slide(self, node: ast.AST, move: list[Value]) -> Value:
        if self.cls._thinkwheel_shape is None:
            way_out = f"give {self.cls.__name__} one, as in `shape = Circle(12)`"
            raise Missing(node, "needs a shape", way_out)
        if "shape" in self._fields:
            _require_sent(node, self._fields["shape"], "needs `shape`, which is", is_own=True)
            self.reads.add("shape")
        for name in ("solid", "one_way") if self._world else ():
            for field in self._map_fields(k.ANY_MAP, name):
                _require_sent(node, field, f"needs the map's `{name}`, which is", is_own=False)
        self.slides = True
        self.reads |= {"x", "y"}
        self.writes |= {"x", "y"}
        return Value(["slide", *codes(move)], frozenset({Contact}))

    def teleport(self, place: list[Value]) -> Value:
        self.writes |= {"x", "y"}
        return Value(["teleport", *codes(place)], NONE)

    def require_map_method(self, node: ast.AST, holder: Value, name: str) -> None:
        kinds = holder.kinds - NONE
        if name not in ("cell_at", "center_of") or not all(isinstance(m, k.MapOf) for m in kinds):
            raise Fault(node, "is not a function that clients have")
        for cls in self._maps(kinds, "tile_size"):
            if is_the_games(getattr(cls, name)):
                raise Fault(node, f"is overridden by {cls.__name__}", "rename that method")

    def _of_world(self, node: ast.AST, name: str) -> Value | Outer:
        if self._world is None:
            return Value(None, UNKNOWN)
        if field := layout_of(self._world).fields.get(name):
            self.world_reads.add(name)
            return self._read(node, ["field", ["world"], name], [field])
        if name == "tile_map":
            self.reads_map = True
            return Value(["map"], k.ANY_MAP | NONE)
        return _class_constant(node, self._world, name)

    def _read(self, node: ast.AST, code: Code, fields: list[Field], is_own: bool = False) -> Value:
        kinds = UNKNOWN.union(*(_kinds_of(node, field, is_own) for field in fields))
        if any(isinstance(kind, k.MapOf) for kind in kinds):  # a world has only one
            self.reads_map = True
            return Value(["if", code, ["map"], None], kinds)
        return stored(node, code, kinds, any(k.is_wide(field.type) for field in fields))

    def _map_fields(self, kinds: Kinds, name: str) -> list[Field]:
        return [layout_of(cls).fields[name] for cls in self._maps(kinds, name)]

    def _maps(self, kinds: Kinds, field: str) -> list[Any]:
        """The classes with a field that a map may be of: those that the game names, or else all."""
        if not kinds & k.ANY_MAP:
            return [kind.cls for kind in kinds if field in kind.cls._declarations]
        root = [base for base in self.cls.__mro__ if hasattr(base, "_declarations")][-1]
        maps = [cls for cls in descendants(root) if k.is_map(cls) and field in cls._declarations]
        types = [field.type for field in layout_of(self._world).references]
        named = [getattr(each, "item", each).python_class for each in types]
        for module in filter(None, map(inspect.getmodule, (self.cls, self._world))):
            named += vars(module).values()
        return [cls for cls in maps if any(cls is each for each in named)] or maps


def is_the_games(member: Any) -> bool:
    """Whether it is a plain function, and not one of ours."""
    ours = ("thinkwheel.model.", "thinkwheel.maps.", "thinkwheel.scheduling.")
    return isinstance(member, FunctionType) and not str(member.__module__).startswith(ours)


def _class_constant(node: ast.AST, cls: Any, name: str) -> Outer:
    member = inspect.getattr_static(cls, name, _ABSENT)
    if member is _ABSENT:
        problem = f"is not in {cls.__name__}{nearest(name, dir(cls))}"
        raise Missing(node, problem, "declare it as a field or a constant")
    if hasattr(type(member), "__get__"):
        way_out = "count ticks in a field" if name in ("time", "tick") else ON_THE_SERVER
        raise Fault(node, "is neither a field nor a constant", way_out)
    return Outer(member)


def _part_of_constant(node: ast.AST, holder: Any, name: str) -> Outer:
    config = getattr(holder, "__struct_config__", getattr(holder, "__dataclass_params__", None))
    is_frozen = getattr(config, "frozen", False)
    if not (is_frozen or isinstance(holder, ModuleType | type | Enum | tuple)):
        problem = f"is part of a {type(holder).__name__}, which could change"
        raise Fault(node, problem, f"use a constant or a field, or {ON_THE_SERVER}")
    if not hasattr(holder, name):
        raise Missing(node, f"is not defined{nearest(name, dir(holder))}", "define it")
    return Outer(getattr(holder, name))


def _kinds_of(node: ast.AST, field: Field, is_own: bool) -> Kinds:
    _require_sent(node, field, "is", is_own)
    if (kinds := k.kinds_of(field.type)) is None:
        problem = "is not a number, a bool, an enum, a Literal or a layer"
        way_out = _INSTEAD_OF.get(type(field.type), "make it one")
        raise Fault(node, problem, f"{way_out}, or {ON_THE_SERVER}")
    return kinds


def _require_sent(node: ast.AST, field: Field, subject: str, is_own: bool) -> None:
    if field.visibility not in (("public", "owner") if is_own else ("public",)):
        problem = f"{subject} {_MARKERS[field.visibility]}, so the owner's client does not have it"
        raise Fault(node, problem, f"let the owner receive it, or {ON_THE_SERVER}")
