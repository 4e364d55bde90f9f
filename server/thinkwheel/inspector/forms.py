"""Classes, functions and types, as the handler editor needs them to build its forms.

Bounds, defaults and the values of enums are JSON text, so that 64-bit ints stay exact.
"""

from __future__ import annotations

import inspect
import json
import re
import reprlib
import sys
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any, get_args

import msgspec

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.signature import signature_of
from thinkwheel_protocol.ui.props import Color
from thinkwheel_protocol.values import composites, scalars
from thinkwheel_protocol.values.composites import Member, ValueType
from thinkwheel_protocol.values.plain import to_canonical

from ..classes.layout import layout_of
from ..hosting.runtime import Runtime
from ..model.actor import Actor
from ..model.entity import Entity

_FRAMEWORK = ("thinkwheel.model.", "thinkwheel.scheduling.", "thinkwheel_protocol.values.")
_USEFUL_BUILT_INS = frozenset(
    {"despawn", "teleport", "kick", "close", "set_next_think", "set_next_think_ctx",
     "remove_think_ctx", "clear_think", "watch", "unwatch", "reveal", "unreveal", "hide"}
)  # fmt: skip
_COLOR_PATTERN = get_args(Color)[1].pattern
_COLOR_NAME = re.compile(r"(^|_)(colou?r|tint)s?$")


def named_classes(runtime: Runtime) -> dict[str, type]:
    """The world's classes, and those that it has yet to use in modules that its own imports."""
    home = getattr(sys.modules.get(type(runtime.world).__module__), "__dict__", {})
    unused = {
        member.__name__: member
        for module in list(home.values())
        if type(module) is ModuleType
        for member in list(vars(module).values())
        if issubclass(type(member), type) and issubclass(member, Entity)
    }
    return unused | runtime.registry.catalog.by_name


def classes_of(runtime: Runtime) -> dict[str, type]:
    """All that a handler may name: those, and their bases and mixins."""
    declared = named_classes(runtime)
    return {base.__name__: base for cls in declared.values() for base in cls.__mro__} | declared


def describe_classes(runtime: Runtime) -> list[dict[str, Any]]:
    declared = named_classes(runtime)
    return [
        {
            "name": name,
            "listed": name in declared,
            "runsOnClient": name in declared and not issubclass(cls, Actor),
            "functions": functions,
        }
        for name, cls in sorted(classes_of(runtime).items())
        if (functions := _describe_functions(cls))
    ]


def _describe_functions(cls: type) -> list[dict[str, Any]]:
    members = {
        name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()
    }
    rpcs = layout_of(cls).rpcs if issubclass(cls, Actor) else {}
    described = [
        _describe_function(name, member, is_rpc=name in rpcs, is_hook=_is_hook(cls, name))
        for name, member in members.items()
        if isinstance(member, FunctionType) and not name.startswith("_")
    ]
    return sorted(described, key=lambda f: ("problem" in f, "built-in" in f["tags"], f["name"]))


def _is_hook(cls: type, name: str) -> bool:
    ours = (base for base in cls.__mro__ if base.__module__.startswith(_FRAMEWORK))
    return name.startswith(("on_", "authenticate")) and any(name in vars(base) for base in ours)


def _describe_function(
    name: str, function: FunctionType, *, is_rpc: bool, is_hook: bool
) -> dict[str, Any]:
    is_built_in = function.__module__.startswith(_FRAMEWORK)
    tags = {"rpc": is_rpc, "async": inspect.iscoroutinefunction(function), "built-in": is_built_in}
    described: dict[str, Any] = {
        "name": name,
        "doc": " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()),
        "tags": [tag for tag, applies in tags.items() if applies],
        "listed": name in _USEFUL_BUILT_INS if is_built_in else not is_hook,
    }
    try:
        signature = signature_of(function)
    except (TypeError, NameError) as error:
        return described | {"problem": str(error), "parameters": [], "result": ""}
    declared = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in declared if p.default is not p.empty}
    parameters = _describe_members(signature.parameters, defaults)
    return described | {"parameters": parameters, "result": type_name(signature.result)}


def _describe_members(members: Iterable[Member], defaults: Mapping[str, Any]) -> list[Any]:
    described = []
    for member in members:
        entry: dict[str, Any] = {"name": member.name, "required": member.required}
        entry["type"] = describe_type(member.type, member.name)
        if member.name in defaults:
            try:
                entry["default"] = json.dumps(to_canonical(defaults[member.name]))
            except BadValue:  # such as infinity, which no handler can hold
                entry["defaultText"] = reprlib.repr(defaults[member.name])
        described.append(entry)
    return described


def _struct_defaults(cls: Any) -> Mapping[str, Any]:
    if issubclass(cls, tuple):
        return dict(cls._field_defaults)
    return {
        field.name: field.default_factory() if field.default is msgspec.NODEFAULT else field.default
        for field in msgspec.structs.fields(cls)
        if not field.required
    }


def describe_type(of: ValueType, name: str) -> dict[str, Any]:
    """`name` is the parameter's, which may say that its text is a colour."""
    described: dict[str, Any] = {"kind": of.__struct_config__.tag, "label": type_name(of)}
    if isinstance(of, scalars.SizedType):
        described |= {"minLength": of.min_length, "maxLength": of.max_length}
    match of:
        case scalars.IntType():
            described |= {
                "low": str(of.low),
                "high": str(of.high),
                "step": str(of.multiple_of or 1),
            }
        case scalars.FloatType():
            described |= {"ge": of.ge, "gt": of.gt, "le": of.le, "lt": of.lt, "grain": of.step}
        case scalars.StrType() if of.pattern == _COLOR_PATTERN or _COLOR_NAME.search(name):
            described["kind"] = "color"
        case scalars.EnumType():
            described["kind"] = "flags" if of.flags else "enum"
            described["options"] = [[n, json.dumps(value)] for n, value in of.members.items()]
        case composites.StructType():
            described["members"] = _describe_members(of.members, _struct_defaults(of.python_class))
        case composites.DictType():
            described["parts"] = [describe_type(of.key, ""), describe_type(of.item, name)]
        case composites.TupleType():
            described["parts"] = [describe_type(item, "") for item in of.items]
        case composites.OptionalType() | composites.ListType() | composites.SetType():
            described["parts"] = [describe_type(of.item, name)]
    return described


def type_name(of: scalars.BaseType) -> str:
    """Much as it was annotated."""
    parts = ", ".join(map(type_name, of.parts))
    match of:
        case scalars.EnumType() | scalars.EntityType() | composites.StructType():
            return of.name
        case scalars.IntType(format=str(sized)):
            return sized.upper()
        case scalars.FloatType(format="f32"):
            return "F32"
        case scalars.StrType() if of.pattern == _COLOR_PATTERN:
            return "Color"
        case composites.OptionalType():
            return f"{parts} | None"
        case composites.ListType(frozen=True):
            return f"tuple[{parts}, ...]"
        case composites.HandlerType():
            return "FunctionHandler"
        case composites.ColumnType():
            return f"PerMember[{type_name(of.item)}]"
        case composites.LayerType():
            layer = f"TileLayer[{type_name(of.item)}]"
            return f"dict[str, {layer}]" if of.by_name else layer
    tag = str(of.__struct_config__.tag)
    return f"{tag}[{parts}]" if parts else {"none": "None", "any": "Any"}.get(tag, tag)
