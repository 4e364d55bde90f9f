"""From a Python annotation to the type that checks, loads and describes its values."""

from collections.abc import Collection, MutableMapping
from dataclasses import dataclass, replace
from enum import Flag
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from msgspec import inspect

from . import composites, scalars
from .composites import ValueType
from .plain import Layer, PerMemberBase, Referent

_Type = TypeVar("_Type", bound=scalars.BaseType)


def field_type(annotation: object, *, finite: bool = False) -> ValueType:
    """The type of a field. Raises TypeError for one that cannot replicate."""
    array = _layer_type(annotation) or _column_type(annotation, finite)
    return array or _Reader(finite=finite, stored=True).read(inspect.type_info(annotation))


def cell_type(annotation: object) -> composites.CellType:
    """The type of a layer's cells."""
    match item := field_type(annotation):
        case scalars.BoolType() | scalars.IntType(format=str()) | scalars.FloatType(step=None):
            return item
    raise TypeError("a TileLayer holds bool, float, F32, or a sized int such as U8 or I32")


def call_type(annotation: object, *, finite: bool) -> ValueType:
    """The type of a parameter or result, which may also be Any or a Struct that is not frozen."""
    return _Reader(finite=finite, stored=False).read(inspect.type_info(annotation))


def _layer_type(annotation: object) -> ValueType | None:
    """msgspec would lose the type of the cells."""
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if isinstance(origin, type) and issubclass(origin, Layer):
        if not parts:
            raise TypeError("say what the layer holds, as in TileLayer[U8]")
        return composites.LayerType(cell_type(parts[0]))
    if origin in (Union, UnionType) and len(parts) == 2 and NoneType in parts:
        inner = _layer_type(parts[parts[0] is NoneType])
        return inner and composites.OptionalType(inner)
    if origin in (dict, MutableMapping) and len(parts) == 2 and parts[0] is str:
        inner = _layer_type(parts[1])
        if isinstance(inner, composites.LayerType) and not inner.by_name:
            return composites.LayerType(inner.item, by_name=True)
    return None


def _column_type(annotation: object, finite: bool) -> ValueType | None:
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if not (isinstance(origin, type) and issubclass(origin, PerMemberBase)):
        return None
    match item := field_type(parts[0], finite=finite) if parts else None:
        case scalars.FloatType(step=float()):
            extras = [getattr(meta, "extra", None) for meta in get_args(parts[0])]
            return composites.ColumnType(item, "f32" if {"format": "f32"} in extras else "f64")
        case scalars.BoolType() | scalars.IntType(format=str()) | scalars.FloatType():
            return composites.ColumnType(item, getattr(item, "format", "bool"))
    raise TypeError("a PerMember holds bool, float, F32, or a sized int, as in PerMember[I32]")


def _int_range(format: str) -> tuple[int, int]:
    bits = int(format[1:])
    return (0, 2**bits - 1) if format[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def _declared_by(python_class: type, value_type: _Type) -> _Type:
    vars(value_type)["python_class"] = python_class
    return value_type


def _lengths(info: Any) -> dict[str, Any]:
    return {"min_length": info.min_length or 0, "max_length": info.max_length}


def _in_place_of(cls: type) -> str:
    if cls.__module__ != "numpy":
        return "a list, set or dict" if issubclass(cls, Collection) else "a frozen Struct"
    if issubclass(cls, Collection):
        return "a list, a TileLayer, or in a Swarm a PerMember"
    return "bool, float, F32, or a sized int such as U8"


def _is_mutable(value_type: scalars.BaseType) -> bool:
    if isinstance(value_type, composites.ListType | composites.SetType) and not value_type.frozen:
        return True
    if isinstance(value_type, composites.StructType):
        return value_type.python_class.__hash__ is None or any(map(_is_mutable, value_type.parts))
    return isinstance(value_type, composites.DictType | scalars.AnyType) or any(
        map(_is_mutable, value_type.parts)
    )


@dataclass(frozen=True)
class _Reader:
    finite: bool
    stored: bool
    enclosing: tuple[type, ...] = ()

    def read(self, info: inspect.Type) -> ValueType:
        extra: dict[str, Any] = {}
        if isinstance(info, inspect.Metadata):
            extra = info.extra or {}
            info = info.type
        if "visibility" in extra or "smooth" in extra:
            raise TypeError(
                "OwnerOnly, ServerOnly, Transient and Smooth go around a field's whole type, "
                "as in OwnerOnly[int | None]"
            )
        match info:
            case inspect.CustomType() if issubclass(
                get_origin(info.cls) or info.cls, PerMemberBase
            ):
                raise TypeError(
                    "a PerMember can only be a whole field, with its limits inside, as in "
                    "PerMember[Annotated[float, fixed_point(0.1)]]"
                )
            case inspect.FloatType():
                return self._read_float(info, extra)
            case inspect.IntType() if "step" not in extra:
                return self._read_int(info, extra.get("format"))
            case _ if "step" in extra:
                raise TypeError("fixed_point() goes with float")
            case inspect.AnyType():
                if self.stored:
                    raise TypeError("say what it holds, as in list[int]; Any cannot replicate")
                return scalars.AnyType()
            case inspect.NoneType():
                return scalars.NoneType()
            case inspect.BoolType():
                return scalars.BoolType()
            case inspect.StrType():
                return scalars.StrType(pattern=info.pattern, **_lengths(info))
            case inspect.BytesType():
                return scalars.BytesType(**_lengths(info))
            case inspect.EnumType():
                members = {name: member.value for name, member in info.cls.__members__.items()}
                if any(type(value) not in (int, str) for value in members.values()):
                    raise TypeError(f"the values of {info.cls.__name__} must be ints or strs")
                flags = issubclass(info.cls, Flag)
                return _declared_by(info.cls, scalars.EnumType(info.cls.__name__, members, flags))
            case inspect.LiteralType():
                if any(type(value) not in (int, str) for value in info.values):
                    raise TypeError("the values of a Literal must be ints or strs")
                values: Any = info.values
                return scalars.EnumType("Literal", {repr(value): value for value in values})
            case inspect.CustomType():
                cls = get_origin(info.cls) or info.cls
                if issubclass(cls, Referent):
                    return _declared_by(cls, scalars.EntityType(cls.__name__))
                if issubclass(cls, Layer):
                    raise TypeError(
                        "a TileLayer can only be a whole field: TileLayer[T], TileLayer[T] | None "
                        "or dict[str, TileLayer[T]]"
                    )
                raise TypeError(f"{cls.__name__} is not a supported type; use {_in_place_of(cls)}")
        return self._read_composite(info)

    def _read_composite(self, info: inspect.Type) -> ValueType:
        match info:
            case inspect.UnionType():
                options = [t for t in info.types if not isinstance(t, inspect.NoneType)]
                if len(options) != 1:
                    raise TypeError("the only supported union is `T | None`")
                return composites.OptionalType(self.read(options[0]))
            case inspect.ListType() | inspect.VarTupleType():
                frozen = isinstance(info, inspect.VarTupleType)
                return composites.ListType(self.read(info.item_type), frozen, **_lengths(info))
            case inspect.SetType() | inspect.FrozenSetType():
                frozen = isinstance(info, inspect.FrozenSetType)
                return composites.SetType(self._read_key(info.item_type), frozen, **_lengths(info))
            case inspect.DictType():
                key, item = self._read_key(info.key_type), self.read(info.value_type)
                return composites.DictType(key, item, **_lengths(info))
            case inspect.TupleType():
                return composites.TupleType(tuple(map(self.read, info.item_types)))
            case inspect.StructType() | inspect.NamedTupleType():
                return self._read_struct(get_origin(info.cls) or info.cls, info.fields)
        name = type(info).__name__.removesuffix("Type").lower()
        is_record = isinstance(info, inspect.DataclassType | inspect.TypedDictType)
        advice = "; use a frozen msgspec.Struct or a NamedTuple" if is_record else ""
        raise TypeError(f"{name} is not a supported type{advice}")

    def _read_key(self, info: inspect.Type) -> ValueType:
        if isinstance(info, inspect.AnyType) and not self.stored:
            return scalars.StrType()
        key = replace(self, finite=True).read(info)  # a NaN key could never be found again
        if _is_mutable(key):
            raise TypeError("set members and dict keys must be immutable")
        return key

    def _read_struct(self, cls: Any, fields: tuple[inspect.Field, ...]) -> ValueType:
        if issubclass(cls, composites.HandlerType.handler_class):
            return composites.HandlerType()
        if cls in self.enclosing:
            raise TypeError(f"{cls.__name__} contains itself")
        if self.stored and not issubclass(cls, tuple) and not cls.__struct_config__.frozen:
            raise TypeError(f"{cls.__name__} must be frozen=True, or edits to it would be missed")
        inner = replace(self, enclosing=(*self.enclosing, cls))
        members = tuple(composites.Member(f.name, inner.read(f.type), f.required) for f in fields)
        return _declared_by(cls, composites.StructType(cls.__name__, members))

    def _read_int(self, info: inspect.IntType, format: str | None) -> ValueType:
        low, high = _int_range(format or "i64")
        lows = [low, info.ge, None if info.gt is None else info.gt + 1]
        highs = [high, info.le, None if info.lt is None else info.lt - 1]
        return scalars.IntType(
            int(max(bound for bound in lows if bound is not None)),
            int(min(bound for bound in highs if bound is not None)),
            format,
            info.multiple_of,
        )

    def _read_float(self, info: inspect.FloatType, extra: dict[str, Any]) -> ValueType:
        if info.multiple_of is not None:
            raise TypeError("use fixed_point(step) instead of multiple_of on a float")
        format, step, ge, le = extra.get("format", "f64"), extra.get("step"), info.ge, info.le
        if step:
            low, high = (count * step for count in _int_range(format))
            ge, le = low if ge is None else max(low, ge), high if le is None else min(high, le)
        return scalars.FloatType(format, step, self.finite, ge, info.gt, le, info.lt)
