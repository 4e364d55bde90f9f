"""Reading one field's declaration."""

import re
import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, get_origin, get_type_hints

import msgspec

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.values.annotations import field_type
from thinkwheel_protocol.values.composites import (
    ColumnType,
    LayerType,
    ValueType,
    not_optional,
)
from thinkwheel_protocol.values.plain import NO_WORLD, PerMemberBase, Scope
from thinkwheel_protocol.values.scalars import AnyType, FloatType, IntType

Visibility = Literal["public", "owner", "server", "transient"]

NO_DEFAULT: Any = msgspec.NODEFAULT
_FieldSpecifier: Any = type(msgspec.field())


@dataclass(frozen=True, slots=True)
class Declaration:
    """A field as it was written. Its annotation may name a class that does not exist yet."""

    annotation: Any
    default: Any
    module: str
    local_names: Mapping[str, Any]


@dataclass(slots=True)
class Field:
    name: str
    type: ValueType
    visibility: Visibility = "public"
    smooth: bool = False
    default: Any = NO_DEFAULT
    factory: Callable[[], Any] | None = None
    wraps_at: float = 0
    bit: int = 0
    """Its bit in an entity's dirty mask: SLOW_PATH if it is ServerOnly, 0 if Transient."""

    @property
    def slot(self) -> str:
        return slot_of(self.name)

    @property
    def layer(self) -> LayerType | None:
        """If it holds a TileLayer, or several."""
        inner = not_optional(self.type)
        return inner if isinstance(inner, LayerType) else None

    @property
    def column(self) -> ColumnType | None:
        """If it is a swarm's, with a value for each member."""
        return self.type if isinstance(self.type, ColumnType) else None

    def initial(self) -> Any:
        return self.factory() if self.factory else self.default

    @property
    def required(self) -> bool:
        return self.default is NO_DEFAULT and self.factory is None


def slot_of(name: str) -> str:
    """The attribute that reaches a field's storage without passing its write barrier."""
    return f"_field_{name}"


def scope_of(entity: Any) -> Scope:
    """What the values in an entity's fields may refer to."""
    return entity.world._thinkwheel_engine.scope if entity.id else NO_WORLD


def set_once(field: Field) -> Callable[[Any, Any], None]:
    def set_field(actor: Any, value: Any) -> None:
        if getattr(actor, field.slot) is not None:
            raise AttributeError(f"{actor!r}.{field.name} cannot change; make a new one")
        try:
            setattr(actor, field.slot, field.type.check(value, NO_WORLD))
        except BadValue as error:
            raise located(error, f"{actor!r}.{field.name}") from None

    return set_field


def is_class_variable(annotation: Any) -> bool:
    return ClassVar in (annotation, get_origin(annotation)) or _spelled("ClassVar", annotation)


def read_field(name: str, declaration: Declaration, *, finite: bool) -> Field:
    """Raises NameError if it is too early, and TypeError if the declaration is wrong."""
    annotation, marks = _split_marks(name, declaration)
    visibilities = {mark["visibility"] for mark in marks if "visibility" in mark}
    if len(visibilities) > 1:
        raise TypeError("choose one of OwnerOnly, ServerOnly and Transient")
    field = Field(name, AnyType(), visibilities.pop() if visibilities else "public")
    if name.startswith("_") and field.visibility in ("public", "owner"):
        raise TypeError("a private name would be sent to clients; mark it ServerOnly or Transient")
    if field.visibility != "transient":
        field.type = field_type(annotation, finite=finite)
    field.smooth = any("smooth" in mark for mark in marks)
    field.wraps_at = max((mark.get("wraps_at", 0) for mark in marks), default=0)
    if field.smooth and not isinstance(field.type, IntType | FloatType):
        raise TypeError("only a number can be Smooth")
    _read_default(field, declaration.default)
    return field


def _spelled(marker: str, annotation: Any) -> bool:
    text = getattr(annotation, "__forward_arg__", annotation)
    return isinstance(text, str) and re.match(rf"(\w+\.)?{marker}\b", text) is not None


def _split_marks(name: str, declaration: Declaration) -> tuple[Any, list[dict[str, Any]]]:
    """Part the markers that speak of the whole field from the type of its values."""
    written = declaration.annotation
    if _spelled("Transient", written) or any(
        _is_mark(meta) and meta.extra.get("visibility") == "transient"
        for meta in getattr(written, "__metadata__", ())
    ):  # never checked, so its type may be one that only a type checker can import
        return Any, [{"visibility": "transient"}]
    holder = SimpleNamespace(__annotations__={name: written})
    module_names = getattr(sys.modules.get(declaration.module), "__dict__", {})
    hint = get_type_hints(holder, module_names, declaration.local_names, include_extras=True)[name]
    metadata = getattr(hint, "__metadata__", ())
    marks = [meta.extra for meta in metadata if _is_mark(meta)]
    if not marks:
        return hint, []
    others = [meta for meta in metadata if not _is_mark(meta)]
    return get_origin(hint)[(hint.__origin__, *others)] if others else hint.__origin__, marks


def _is_mark(meta: Any) -> bool:
    return isinstance(meta, msgspec.Meta) and bool({"visibility", "smooth"} & set(meta.extra or ()))


def _read_default(field: Field, default: Any) -> None:
    if isinstance(default, _FieldSpecifier):
        if default.default_factory is not NO_DEFAULT:
            field.factory = default.default_factory
        default = default.default
    if field.column and isinstance(default, PerMemberBase):
        default = NO_DEFAULT if default.default is None else default.default
    if default is NO_DEFAULT:
        return
    if field.layer:  # each instance gets a copy, which its setter checks
        field.default = default
    elif field.visibility != "transient":
        try:
            checked = (field.column.item if field.column else field.type).check(default, NO_WORLD)
            field.default = default if field.column else checked
        except BadValue as error:
            raise TypeError(f"bad default: {error}") from None
    elif deepcopy(default) is default:
        field.default = default
    else:
        field.factory = lambda: deepcopy(default)
