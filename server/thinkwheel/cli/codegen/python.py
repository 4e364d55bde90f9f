"""Writing a game's types for the Python SDK. `thinkwheel_client.typed` is their base."""

import json
from collections.abc import Iterable
from keyword import iskeyword

from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.values import composites, scalars
from thinkwheel_protocol.values.composites import Member, ValueType

from ..failure import Failure
from .surface import MARK, ClassSurface, Declarations, Surface, WorldSurface

# Everything is imported under a private name, so that a game may have a class called Sequence.
_HEADER = f"""\
# {MARK}
# fmt: off
# ruff: noqa
# mypy: disable-error-code="override"
# pyright: reportIncompatibleMethodOverride=false, reportUnusedImport=false

from __future__ import annotations

import abc as _abc
import builtins as _builtins
import typing as _t

from thinkwheel_client import typed as _sdk"""

_BUILTINS = {
    scalars.BoolType: "bool",
    scalars.IntType: "int",
    scalars.FloatType: "float",
    scalars.StrType: "str",
    scalars.BytesType: "bytes",
}


class PythonWriter:
    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._game_names = {*surface.classes, *surface.interfaces, *surface.member_names}
        self._declared = Declarations(self._game_names)

    def write(self) -> str:
        surface = self._surface
        clients = [self._client(world) for world in surface.worlds]
        classes = [self._class(cls) for cls in surface.classes.values()]
        interfaces = [self._interface(*item) for item in surface.interfaces.items()]
        text = "\n\n\n".join([_HEADER, *self._declared.texts, *classes, *interfaces, *clients])
        try:
            compile(text, "output", "exec")
        except SyntaxError as error:
            line = text.splitlines()[(error.lineno or 1) - 1].strip()
            raise Failure(f"a name cannot be used in Python ({error.msg}): {line}") from None
        return f"{text}\n"

    def _client(self, world: WorldSurface) -> str:
        name = self._declared.claim(f"{world.name}Client")
        for options_name, options in world.options.items():
            self._struct(options, options_name)
        head = f"class {name}(_sdk.TypedClient[{world.name}, {world.player}])"
        return _block(head, [f"world_class = {_literal(world.name)}"])

    def _class(self, cls: ClassSurface) -> str:
        members = self._members(cls)
        inherited = [self._members(self._surface.classes[base]) for base in cls.bases]
        for name in sorted({name for theirs in inherited for name in theirs} - members.keys()):
            # This class keeps it on the server. Never would turn off checking of the lines below.
            members[name] = self._property(name, self._builtin("object"))
        lines = [
            line
            for name, own in members.items()
            if len(inherited) != 1 or inherited[0].get(name) != own
            for line in own
        ]
        is_first_map = cls.is_map and not any(self._surface.classes[b].is_map for b in cls.bases)
        bases = [*cls.bases, *["_sdk.TileMap"] * is_first_map]
        head = f"class {cls.name}({', '.join(bases) or '_sdk.TypedEntity'})"
        return _block(head, _block("if _t.TYPE_CHECKING", lines).splitlines() if lines else [])

    def _members(self, cls: ClassSurface) -> dict[str, list[str]]:
        members = {
            name: self._property(name, self._type(field)) for name, field in cls.fields.items()
        }
        if cls.has_map:
            members.setdefault("tile_map", self._property("tile_map", "TileMap | None"))
        if cls.rpcs:
            members |= {method: self._overloads(method, cls.rpcs) for method in ("call", "send")}
        if cls.step:
            parameters = self._parameters(cls.step, is_sent=True)
            parameters = ["self", "/", *["*"] * bool(parameters), *parameters]
            members["predict"] = [f"{_def('predict', parameters, self._builtin('bool'))}: ..."]
        return members

    def _property(self, name: str, annotation: str) -> list[str]:
        return [f"@{self._builtin('property')}", f"def {name}(self) -> {annotation}: ..."]

    def _overloads(self, method: str, rpcs: dict[str, Signature]) -> list[str]:
        lines = []
        for name, signature in rpcs.items():
            parameters, result = self._parameters(signature, is_sent=True), "None"
            if method == "call":
                result = f"_sdk.Reply[{self._type(signature.result)}]"
                if "timeout" not in signature.types:
                    parameters.append(f"timeout: {self._builtin('float')} | None = ...")
            first = ["self", f"_rpc: _t.Literal[{_literal(name)}]", "/", *["*"] * bool(parameters)]
            lines += ["@_t.overload", f"{_def(method, first + parameters, result)}: ..."]
        if len(rpcs) == 1:
            return lines[1:]
        return [*lines, f"def {method}(self, _rpc: _t.Any, /, **parameters: _t.Any) -> _t.Any: ..."]

    def _interface(self, name: str, functions: dict[str, Signature]) -> str:
        lines = []
        for function, signature in functions.items():
            result = self._type(signature.result, is_sent=True)
            parameters = self._parameters(signature, is_sent=False)
            if not _defaults_come_last(signature.parameters):
                parameters.insert(0, "*")
            head = _def(function, ["self", *parameters], f"{result} | _t.Awaitable[{result}]")
            lines += ["@_abc.abstractmethod", f"{head}: ..."]
        return _block(f"class {name}(_sdk.ClientInterface, _abc.ABC)", lines)

    def _parameters(self, signature: Signature, *, is_sent: bool) -> list[str]:
        return [
            f"{p.name}: {self._type(p.type, is_sent=is_sent)}{'' if p.required else ' = ...'}"
            for p in signature.parameters
        ]

    def _type(self, value_type: ValueType, *, is_sent: bool = False) -> str:
        """As a client reads it, or as it may send it. An entity out of view reads as None."""

        def inner(part: ValueType) -> str:
            return self._type(part, is_sent=is_sent)

        def key(part: ValueType) -> str:  # one that is out of view is left out
            return part.name if isinstance(part, scalars.EntityType) else inner(part)

        match value_type:
            case scalars.AnyType():
                return "_t.Any"
            case scalars.NoneType():
                return "None"
            case scalars.EnumType():
                return self._enum(value_type)
            case scalars.EntityType(name=name):
                return name if is_sent else f"{name} | None"
            case composites.OptionalType(item=item):
                return f"{key(item)} | None"
            case composites.ListType(item=item):
                return f"_t.Sequence[{inner(item)}]"
            case composites.SetType(item=item):
                return f"_t.AbstractSet[{key(item)}]"
            case composites.DictType():
                return f"_t.Mapping[{key(value_type.key)}, {inner(value_type.item)}]"
            case composites.TupleType(items=items):
                return f"{self._builtin('tuple')}[{', '.join(map(inner, items)) or '()'}]"
            case composites.StructType():
                return self._struct(value_type, value_type.name)
            case composites.LayerType(item=item, by_name=by_name):
                layer = f"_sdk.TileLayer[{inner(item)}]"
                return f"_t.Mapping[{self._builtin('str')}, {layer}]" if by_name else layer
            case composites.ColumnType(item=item):
                number = "float" if isinstance(item, scalars.FloatType) else "int"
                return f"_sdk.Column[{self._builtin(number)}]"
            case composites.HandlerType():
                return "_sdk.FunctionHandler[_t.Any]"
        return self._builtin(_BUILTINS[type(value_type)])

    def _struct(self, struct: composites.StructType, wanted: str) -> str:
        lines = [
            f"{m.name}: {self._type(m.type)}{'' if m.required else ' = _sdk.DEFAULT'}"
            for m in struct.members
        ]
        keywords = "" if _defaults_come_last(struct.members) else ", kw_only=True"

        def text_for(name: str) -> str:
            return _block(f"class {name}(_sdk.Record, frozen=True{keywords})", lines)

        return self._declared.declare(struct.python_class, wanted, text_for)

    def _enum(self, enum: scalars.EnumType) -> str:
        """A client reads an enum as its plain value, so the names are constants and no Enum."""
        values = ", ".join(map(_literal, dict.fromkeys(enum.members.values())))
        annotation = f"_t.Literal[{values}]" if values else "_t.Never"
        if enum.python_class is None:
            return annotation
        constants = [
            f"{name}: _t.Final = {_literal(value)}"
            for name, value in enum.members.items()
            if name.isidentifier() and not iskeyword(name)
        ]

        def text_for(name: str) -> str:
            alias = f"{name}Value: _t.TypeAlias = {'_builtins.int' if enum.flags else annotation}"
            return f"{_block(f'class {name}', constants)}\n\n\n{alias}"

        return f"{self._declared.declare(enum.python_class, enum.name, text_for, 'Value')}Value"

    def _builtin(self, name: str) -> str:
        return f"_builtins.{name}" if name in self._game_names else name


def _literal(value: int | str) -> str:
    # JSON's double quotes where it spells the text as Python does.
    return json.dumps(value) if str(value).isascii() else ascii(value)


def _defaults_come_last(members: Iterable[Member]) -> bool:
    required = [member.required for member in members]
    return required == sorted(required, reverse=True)


def _def(name: str, parameters: list[str], result: str) -> str:
    return f"def {name}({', '.join(parameters)}) -> {result}"


def _block(head: str, lines: Iterable[str]) -> str:
    return f"{head}:\n" + "\n".join(f"    {line}" for line in list(lines) or ["pass"])
