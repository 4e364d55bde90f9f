"""Types that hold one value.

A type is a Struct, so it is its own entry in the schema, and a client that decodes the schema can
read values with no server code. `check` takes a Python value and `load` a plain one. Both return
the value as it is stored, sharing nothing mutable with their input, or raise BadValue.
"""

import re
import struct
from base64 import b64decode
from collections.abc import Sized
from contextlib import suppress
from enum import Enum
from functools import cached_property, reduce
from math import copysign, inf, isfinite, isnan, nextafter
from numbers import Integral, Real
from operator import or_
from typing import Any, ClassVar

from msgspec import Struct

from ..errors import BadValue, shown
from .plain import Referent, Scope, check_text, to_canonical, unboxed


class BaseType(Struct, tag_field="kind", omit_defaults=True, dict=True, kw_only=True):
    python_class: ClassVar[Any] = None
    """The enum, Struct or entity class that was declared. A client has none."""

    def check(self, value: Any, scope: Scope, /) -> Any:
        raise NotImplementedError

    def load(self, plain: Any, scope: Scope, /) -> Any:
        return self.check(plain, scope)

    @property
    def parts(self) -> tuple["BaseType", ...]:
        return ()

    def holds(self, *kinds: type["BaseType"]) -> bool:
        """Whether this type is one of the kinds, or has one inside."""
        return isinstance(self, kinds) or any(part.holds(*kinds) for part in self.parts)


def expected(what: str, value: object) -> BadValue:
    return BadValue(f"expected {what}, got {shown(value)}")


def _without_negative_zero(plain: Any) -> Any:
    """JavaScript has one type of number, and `Math.round(-0.2)` is -0, which travels as a float."""
    return 0 if type(plain) is float and not plain and copysign(1, plain) < 0 else plain


class SizedType(BaseType, kw_only=True):
    min_length: int = 0
    max_length: int | None = None

    def check_length(self, length: int) -> None:
        if length < self.min_length:
            raise BadValue(f"expected a length of at least {self.min_length}, got {length}")
        if self.max_length is not None and length > self.max_length:
            raise BadValue(f"expected a length of at most {self.max_length}, got {length}")

    def sized(self, value: Sized) -> Any:
        self.check_length(len(value))
        return value


class AnyType(BaseType, tag="any"):
    """Any plain value. Functions may use it; fields may not."""

    def check(self, value: Any, scope: Scope, /) -> Any:
        return to_canonical(value)


class NoneType(BaseType, tag="none"):
    def check(self, value: Any, scope: Scope, /) -> None:
        if value is not None:
            raise expected("None", value)


class BoolType(BaseType, tag="bool"):
    def check(self, value: Any, scope: Scope, /) -> bool:
        if type(value) is not bool and type(value := unboxed(value)) is not bool:
            raise expected("a bool", value)
        return value


class IntType(BaseType, tag="int"):
    low: int
    high: int
    format: str | None = None
    """A sized int's name, such as "u8". A plain `int` has none."""
    multiple_of: int | None = None

    def check(self, value: Any, scope: Scope, /) -> int:
        if type(value) is not int:
            if isinstance(value, bool) or not isinstance(value, Integral):
                raise expected("an int", value)
            value = int(value)
        if not self.low <= value <= self.high:
            raise expected(f"an int from {self.low} to {self.high}", value)
        if self.multiple_of and value % self.multiple_of:
            raise expected(f"a multiple of {self.multiple_of}", value)
        number: int = value
        return number

    def load(self, plain: Any, scope: Scope, /) -> int:
        if type(plain) is int and self.low <= plain <= self.high and not self.multiple_of:
            return plain
        return self.check(_without_negative_zero(plain), scope)


class FloatType(BaseType, tag="float"):
    format: str = "f64"
    """Either "f32", "f64", or for fixed point the sized int that counts its steps."""
    step: float | None = None
    finite: bool = False
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None

    def check(self, value: Any, scope: Scope, /) -> float:
        low, high = self.bounds
        if type(value) is float and value >= low and value <= high and self.format == "f64":
            return value
        if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
            raise expected("a number", value)
        try:
            number = float(value) if self.format == "f64" else self.rounded(float(value))
        except OverflowError:
            raise BadValue(f"{shown(value)} is too large for {self.format}") from None
        if low <= number <= high or (isnan(number) and (low, high) == (-inf, inf)):
            return number
        if not isfinite(number):
            raise expected("a finite number", number)
        limits = {">=": self.ge, ">": self.gt, "<=": self.le, "<": self.lt}
        wanted = " and ".join(f"{sign} {at}" for sign, at in limits.items() if at is not None)
        raise expected(f"a number {wanted}", value)

    load = check

    def rounded(self, number: float) -> float:
        if self.format == "f32":
            single: float = struct.unpack("<f", struct.pack("<f", number))[0]
            return single
        if self.step and isfinite(number):
            return round(number / self.step) * self.step
        return number

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest stored value. A bound itself must pass, so it is rounded too."""
        low, high = -inf, inf
        if self.finite or {self.ge, self.gt, self.le, self.lt} != {None}:
            low, high = nextafter(-inf, 0), nextafter(inf, 0)
        if self.ge is not None:
            low = self.rounded(self.ge)
        if self.gt is not None:
            low = max(low, nextafter(self.gt, inf))
        if self.le is not None:
            high = self.rounded(self.le)
        if self.lt is not None:
            high = min(high, nextafter(self.lt, -inf))
        return low, high


class StrType(SizedType, tag="str"):
    pattern: str | None = None

    def check(self, value: Any, scope: Scope, /) -> str:
        if not isinstance(value, str):
            raise expected("a str", value)
        self.check_length(len(value))
        if self.pattern is not None and not re.search(self.pattern, value):
            raise expected(f"a str matching {self.pattern!r}", value)
        return check_text(str.__str__(value))


class BytesType(SizedType, tag="bytes"):
    def check(self, value: Any, scope: Scope, /) -> Any:
        if not isinstance(value, bytes | bytearray):
            raise expected("bytes", value)
        return self.sized(bytes(value))

    def load(self, plain: Any, scope: Scope, /) -> Any:
        if isinstance(plain, str):
            try:
                plain = b64decode(plain, validate=True)
            except ValueError:
                raise expected("bytes in base64", plain) from None
        return self.check(plain, scope)


class EnumType(BaseType, tag="enum"):
    """An enum, or a Literal. It travels as its value, which is what a client reads."""

    name: str
    members: dict[str, int | str]
    flags: bool = False

    def check(self, value: Any, scope: Scope, /) -> Any:
        if self.python_class is None:
            return self.load(value, scope)
        if not isinstance(value, self.python_class):
            raise expected(f"a {self.name}", value)
        return value

    def load(self, plain: Any, scope: Scope, /) -> Any:
        plain = plain.value if isinstance(plain, Enum) else _without_negative_zero(unboxed(plain))
        if self.flags:
            known = reduce(or_, map(int, self.members.values()), 0)
            fits = type(plain) is int and not plain & ~known
        else:
            fits = type(plain) in (int, str) and plain in self.members.values()
        if fits:
            with suppress(ValueError):  # a Flag has the last word on which bits go together
                return plain if self.python_class is None else self.python_class(plain)
        raise expected("one of " + ", ".join(map(repr, self.members.values())), plain)


class EntityType(BaseType, tag="entity"):
    """A reference. It travels as an id."""

    name: str

    def check(self, value: Any, scope: Scope, /) -> Referent:
        if not isinstance(value, Referent) or not value.is_a(self.name):
            raise expected(f"a {self.name}", value)
        if not value.id:
            raise BadValue(f"{value!r} is not spawned")
        scope.admit(value)
        return value

    def load(self, plain: Any, scope: Scope, /) -> Any:
        if type(plain) is not int and type(plain := unboxed(plain)) is not int:
            raise expected(f"the id of a {self.name}", plain)
        entity = scope.find(plain)
        return self.check(entity, scope) if isinstance(entity, Referent) else entity
