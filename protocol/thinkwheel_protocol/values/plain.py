"""The plain form of a value: null, bool, number, text, list, and object with text keys."""

import sys
from base64 import b64encode
from collections.abc import Mapping, Set
from enum import Enum
from math import isfinite
from types import FunctionType
from typing import Any

from msgspec import UNSET, Struct

from ..errors import BadValue, shown

MAX_DEPTH = 32
_NUMPY_KINDS = {"b": bool, "i": int, "u": int, "f": float, "U": str, "S": bytes}


class Referent:
    """Something that values refer to by id: an entity, on the server or in a replica."""

    __slots__ = ()
    id: int

    def is_a(self, kind: str) -> bool:
        """Whether its class, or a base class, has this name."""
        raise NotImplementedError

    def _scope(self) -> "Scope":
        """Where ids given to its methods are looked up. Raises BadValue if it is gone."""
        raise NotImplementedError


class Layer:
    """A grid of cells. In a row only its size is a value: its chunks have rows of their own."""

    __slots__ = ()

    def __field_path__(self) -> tuple[Any, tuple[str, ...]] | None:
        """The entity that has it in a field, and a binding's path from there."""
        raise NotImplementedError

    @property
    def columns(self) -> int:
        raise NotImplementedError

    @property
    def rows(self) -> int:
        raise NotImplementedError


class PerMemberBase:
    """The annotation of a swarm's column. As a default, it stands for its own."""

    default: Any


class Scope:
    """What ids and class names mean to one reader. With no world at hand, they stay as they are."""

    __slots__ = ()

    def find(self, entity_id: int) -> Any:
        return entity_id

    def admit(self, entity: Referent) -> None:
        """Raise BadValue if a value here may not refer to this entity."""

    def find_class(self, name: str) -> type | None:
        return None


NO_WORLD = Scope()


class Placeholder(Struct, frozen=True):
    """A parameter that is filled in later. Handlers carry it unconverted."""


def to_canonical(value: object) -> Any:
    """The plain form that survives JSON, TOML and MessagePack alike."""
    return _flatten(value, True, MAX_DEPTH)


def to_wire(value: object) -> Any:
    """The plain form for MessagePack alone, which can hold bytes, NaN and infinity."""
    return _flatten(value, False, 2 * MAX_DEPTH + 2)  # a field may hold a handler


def unboxed(value: Any) -> Any:
    """One of NumPy's scalars as its Python kin, or any other value as it is."""
    numpy = sys.modules.get("numpy")  # if nobody has imported it, there are none
    if numpy is not None and isinstance(value, numpy.generic) and value.dtype.kind in _NUMPY_KINDS:
        return _NUMPY_KINDS[value.dtype.kind](value)
    return value


def check_text(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise BadValue(f"{shown(text)} holds a lone surrogate") from None
    return text


def _flatten(value: Any, for_json: bool, depth_left: int) -> Any:
    if value is None or value is True or value is False:
        return value
    if isinstance(value, Enum):
        return _flatten(value.value, for_json, depth_left)
    if isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise BadValue(f"{shown(value)} does not fit in 64 bits")
        return int(value)
    if isinstance(value, float):
        if for_json and not isfinite(value):
            raise BadValue(f"expected a finite number, got {value}")
        return float(value)
    if isinstance(value, str):
        return check_text(str.__str__(value))
    if isinstance(value, bytes | bytearray):
        return b64encode(value).decode() if for_json else bytes(value)
    if isinstance(value, Referent):
        if not value.id:
            raise BadValue(f"{value!r} is not spawned")
        return value.id
    if isinstance(value, Placeholder):
        return value
    if not depth_left:
        raise BadValue(f"nested more than {MAX_DEPTH} deep")
    return _flatten_container(value, for_json, depth_left - 1)


def _flatten_container(value: Any, for_json: bool, depth_left: int) -> Any:
    if names := getattr(value, "__struct_fields__", None) or getattr(value, "_fields", None):
        return {
            name: _flatten(item, for_json, depth_left)
            for name in names
            if (item := getattr(value, name)) is not UNSET  # left to the reader's default
        }
    if isinstance(value, list | tuple):
        return [_flatten(item, for_json, depth_left) for item in value]
    if isinstance(value, Set):
        return sorted((_flatten(item, for_json, depth_left) for item in value), key=repr)
    if isinstance(value, Mapping):
        pairs = [
            [_flatten(key, for_json, depth_left), _flatten(item, for_json, depth_left)]
            for key, item in value.items()
        ]
        return dict(pairs) if all(type(key) is str for key, _ in pairs) else pairs
    if isinstance(value, Struct):
        return {}
    if isinstance(value, Layer) and not for_json:
        return [value.columns, value.rows]
    if (scalar := unboxed(value)) is not value:
        return _flatten(scalar, for_json, depth_left)
    is_uncalled = isinstance(value, FunctionType) and value.__name__.isidentifier()
    advice = f"; did you mean {value.__name__}()?" if is_uncalled else ""
    raise BadValue(f"{shown(value)} cannot be serialized{advice}")
