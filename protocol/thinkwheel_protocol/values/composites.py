"""Types that hold other values. `scalars` explains `check` and `load`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from functools import cached_property
from typing import Any, ClassVar, cast

from msgspec import Struct, defstruct

from ..errors import BadValue, HandlerError, located, nearest, shown
from .plain import Placeholder, Scope, to_canonical
from .records import Record
from .scalars import (
    AnyType,
    BaseType,
    BoolType,
    BytesType,
    EntityType,
    EnumType,
    FloatType,
    IntType,
    NoneType,
    SizedType,
    StrType,
    expected,
)

Convert = Callable[[Any, Scope], Any]


def _convert_at(place: object, convert: Convert, value: Any, scope: Scope) -> Any:
    try:
        return convert(value, scope)
    except BadValue as error:
        raise located(error, f"[{shown(place)}]") from None


def _convert_each(convert: Convert, values: Iterable[Any], scope: Scope) -> list[Any]:
    return [_convert_at(index, convert, value, scope) for index, value in enumerate(values)]


def _listed(plain: Any) -> list[Any] | tuple[Any, ...]:
    if not isinstance(plain, list | tuple):
        raise expected("a list", plain)
    return plain


def _is_pair(plain: Any) -> bool:
    return isinstance(plain, list) and len(plain) == 2


class OptionalType(BaseType, tag="optional"):
    item: ValueType

    @property
    def parts(self) -> tuple[BaseType, ...]:
        return (self.item,)

    def check(self, value: Any, scope: Scope) -> Any:
        return None if value is None else self.item.check(value, scope)

    def load(self, plain: Any, scope: Scope) -> Any:
        return None if plain is None else self.item.load(plain, scope)


class ListType(SizedType, tag="list"):
    item: ValueType
    frozen: bool = False
    """True for `tuple[T, ...]`."""

    @property
    def parts(self) -> tuple[BaseType, ...]:
        return (self.item,)

    def check(self, value: Any, scope: Scope) -> Any:
        return self._build(self.item.check, value, scope)

    def load(self, plain: Any, scope: Scope) -> Any:
        return self._build(self.item.load, plain, scope)

    def _build(self, convert: Convert, values: Any, scope: Scope) -> Any:
        items = _convert_each(convert, self.sized(_listed(values)), scope)
        return tuple(items) if self.frozen else items


class SetType(SizedType, tag="set"):
    item: ValueType
    frozen: bool = False

    @property
    def parts(self) -> tuple[BaseType, ...]:
        return (self.item,)

    def check(self, value: Any, scope: Scope) -> Any:
        if not isinstance(value, Set):
            raise expected("a set", value)
        return self._build(self.item.check, value, scope)

    def load(self, plain: Any, scope: Scope) -> Any:
        return self._build(self.item.load, _listed(plain), scope)

    def _build(self, convert: Convert, values: Iterable[Any], scope: Scope) -> Any:
        members = {convert(value, scope) for value in values}
        if isinstance(self.item, EntityType) and None in members:
            members.remove(None)  # a replica leaves out what it cannot see, however short that is
        else:
            self.check_length(len(members))
        return frozenset(members) if self.frozen else members


class DictType(SizedType, tag="dict"):
    """Its plain form is an object if every key is text, else a list of pairs."""

    key: ValueType
    item: ValueType

    @property
    def parts(self) -> tuple[BaseType, ...]:
        return (self.key, self.item)

    def check(self, value: Any, scope: Scope) -> Any:
        if not isinstance(value, Mapping):
            raise expected("a dict", value)
        return self._build(self.key.check, self.item.check, value.items(), scope)

    def load(self, plain: Any, scope: Scope) -> Any:
        if isinstance(plain, dict):
            return self._build(self._load_object_key, self.item.load, plain.items(), scope)
        if not (isinstance(plain, list) and all(map(_is_pair, plain))):
            raise expected("an object or a list of pairs", plain)
        return self._build(self.key.load, self.item.load, plain, scope)

    def _load_object_key(self, key: Any, scope: Scope) -> Any:
        # JSON and TOML can only spell an int key as text.
        if isinstance(self.key, IntType) and isinstance(key, str):
            try:
                key = int(key)
            except ValueError:
                raise expected("an int", key) from None
        return self.key.load(key, scope)

    def _build(self, as_key: Convert, as_item: Convert, pairs: Iterable[Any], scope: Scope) -> Any:
        built = {
            _convert_at(key, as_key, key, scope): _convert_at(key, as_item, item, scope)
            for key, item in pairs
        }
        if isinstance(self.key, EntityType) and None in built:
            del built[None]  # as in a set
            return built
        return self.sized(built)


class TupleType(BaseType, tag="tuple"):
    items: tuple[ValueType, ...]

    @property
    def parts(self) -> tuple[BaseType, ...]:
        return self.items

    def check(self, value: Any, scope: Scope) -> Any:
        return self._build([item.check for item in self.items], value, scope)

    def load(self, plain: Any, scope: Scope) -> Any:
        return self._build([item.load for item in self.items], plain, scope)

    def _build(self, converts: list[Convert], values: Any, scope: Scope) -> tuple[Any, ...]:
        if len(_listed(values)) != len(converts):
            raise BadValue(f"expected {len(converts)} items, got {len(values)}")
        return tuple(
            _convert_at(i, convert, values[i], scope) for i, convert in enumerate(converts)
        )


class Member(Struct, omit_defaults=True):
    """A field of a Struct, or a parameter of a function."""

    name: str
    type: ValueType
    required: bool = True


class StructType(BaseType, tag="struct"):
    """A Struct or a NamedTuple. A client reads either as a frozen Struct with the same names."""

    name: str
    members: tuple[Member, ...]

    @property
    def parts(self) -> tuple[BaseType, ...]:
        return tuple(member.type for member in self.members)

    @cached_property
    def build(self) -> Callable[..., Any]:
        names = [member.name for member in self.members]
        return self.python_class or defstruct(self.name, names, bases=(Record,))

    def check(self, value: Any, scope: Scope) -> Any:
        # A subclass's extra fields would be lost without a word.
        if type(value) is not self.build:
            raise expected(f"a {self.name}", value)
        fields = {member.name: getattr(value, member.name) for member in self.members}
        return self._build("check", fields, scope)

    def load(self, plain: Any, scope: Scope) -> Any:
        if not isinstance(plain, dict):
            raise expected(f"an object with the fields of {self.name}", plain)
        names = [member.name for member in self.members]
        for name in plain:
            if name not in names:
                raise BadValue(f"{self.name} has no field {shown(name)}{nearest(str(name), names)}")
        return self._build("load", plain, scope)

    def _build(self, conversion: str, given: dict[str, Any], scope: Scope) -> Any:
        fields = {}
        for member in self.members:
            if member.name in given:
                try:
                    fields[member.name] = getattr(member.type, conversion)(
                        given[member.name], scope
                    )
                except BadValue as error:
                    raise located(error, f".{member.name}") from None
            elif member.required:
                raise BadValue(f"{self.name} needs a value for {member.name!r}")
        try:
            return self.build(**fields)
        except (ValueError, TypeError) as error:  # from the Struct's own __post_init__
            raise BadValue(str(error)) from error
        except Exception as error:  # not written as a refusal, so its text may be private
            raise BadValue(f"{self.name} cannot be built from these values") from error


class HandlerType(BaseType, tag="handler"):
    """A handler is a value that is made of values, so `handler`, above, supplies these two."""

    handler_class: ClassVar[type[Any]]
    from_plain: ClassVar[Callable[[object, Scope], object]]

    def check(self, value: Any, scope: Scope) -> Any:
        if not isinstance(value, self.handler_class):
            raise expected("a FunctionHandler", value)
        if any(isinstance(each, Placeholder) for each in value.parameters.values()):
            raise BadValue("only a handler on a UI node may hold placeholders")
        return value

    def load(self, plain: Any, scope: Scope) -> Any:
        try:
            return HandlerType.from_plain(to_canonical(plain), scope)
        except HandlerError as error:
            raise BadValue(str(error)) from None


CellType = BoolType | IntType | FloatType


class LayerType(BaseType, tag="layer"):
    """A TileLayer, or several `by_name`. Only a whole field has this type, optional or not."""

    item: CellType
    by_name: bool = False


class ColumnType(BaseType, tag="column"):
    """A value for each member of a swarm. Only a whole field has this type."""

    item: CellType
    format: str
    """Of its array. That of a fixed-point number is "f32" or "f64": only what is sent is steps."""


ValueType = (
    AnyType
    | NoneType
    | BoolType
    | IntType
    | FloatType
    | StrType
    | BytesType
    | EnumType
    | EntityType
    | OptionalType
    | ListType
    | SetType
    | DictType
    | TupleType
    | StructType
    | HandlerType
    | LayerType
    | ColumnType
)


def not_optional(value_type: BaseType) -> ValueType:
    """What it holds when it is not None."""
    inner = value_type.item if isinstance(value_type, OptionalType) else value_type
    return cast("ValueType", inner)
