"""The write barrier: a generated property for each field.

This is the hottest code in a game, so each setter is compiled with its checks and its dirty bit as
constants. For `health: U8` it reads:

    def set_field(self, value):
        if type(value) is int and value >= 0 and value <= 255:
            pass
        else:
            value = accept(self, value)
        if value != self._field_health:
            self._field_health = value
            if dirty := self._dirty:
                self._dirty = dirty | 8
            else:
                self.world._thinkwheel_written.append(self)
                self._dirty = 8

Whatever fails the quick test goes to `accept`, which has the last word and writes the error.

The compiled build puts `speedups/fields.c` in front of the property.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.values.composites import OptionalType, ValueType, not_optional
from thinkwheel_protocol.values.scalars import BoolType, EntityType, FloatType, IntType, StrType

from .. import speedups
from .changes import SLOW_PATH, mark_dirty
from .encoding import pack
from .fields import Field, scope_of
from .tracked import EditLog, Tracked, has_collections, track

# Veltkamp's split: for a float32's normal range it is exactly a round trip through one.
_ROUND_TO_F32 = "scaled = value * 536870913.0; value = scaled - (scaled - value)"
# Adding 1.5 * 2**52 leaves no bits for a fraction, so this is `round`, without the call.
_ROUND_TO_STEP = "value = (value / {step!r} + 6755399441055744.0 - 6755399441055744.0) * {step!r}"

_LARGEST_C_INT = 2**63 - 1
_LARGEST_SHORT_INT = 2**30 - 1  # the interpreter is far quicker at comparing these

_SETTER = """\
def set_field(self, value):
    if {test}:
        {rounding}
    else:
        value = accept(self, value)
        if value != value and self.{slot} != self.{slot}:
            return  # NaN over NaN is no change
    if value != self.{slot}:
        self.{slot} = value
"""
_MARK_DIRTY = """\
        if dirty := self._dirty:
            self._dirty = dirty | {bits}
        else:
            self.world._thinkwheel_written.append(self)
            self._dirty = {bits}
"""
_KEEP_INDEXED = """\
        zone = self._zone
        if value < zone.min_{axis} or value > zone.max_{axis}:
            self.world._thinkwheel_engine.relocate(self)
"""
_KEEP_SHAPE_INDEXED = """\
        if self.id:
            self.world._thinkwheel_engine.space.note_shape(self)
"""


class Quick(NamedTuple):
    """The values that are good with no more checking."""

    type: type
    low: float = 0
    high: float = 0
    is_f32: bool = False
    step: float = 0

    @property
    def is_rounded(self) -> bool:
        return self.is_f32 or self.step > 0


def build_barrier(cls: Any, field: Field, *, is_coordinate: bool) -> object:
    def accept(actor: Any, value: Any) -> Any:
        try:
            return field.type.check(value, scope_of(actor))
        except BadValue as error:
            raise located(error, f"{actor!r}.{field.name}") from None

    if has_collections(field.type):
        return property(attrgetter(field.slot), _collection_setter(field, accept))
    quick, slow = quick_values(field.type), SLOW_PATH if field.visibility == "owner" else 0
    source = _SETTER.format(test=quick_test(quick), rounding=_rounding(quick), slot=field.slot)
    if field.bit:
        source += _MARK_DIRTY.format(bits=field.bit | slow)
    if is_coordinate:
        source += _KEEP_INDEXED.format(axis=field.name)
    if _is_the_shape(cls, field):
        cls._thinkwheel_shape = getattr(cls, field.slot)
        source += _KEEP_SHAPE_INDEXED
    namespace: dict[str, Any] = {"__name__": __name__, "accept": accept}
    exec(compile(source, f"<setter of {field.name}>", "exec"), namespace)
    plain = property(_getter(field), namespace["set_field"])
    if not speedups.IS_COMPILED or quick is None or field.bit > _LARGEST_C_INT:
        return plain
    slot, axis = getattr(cls, field.slot), field.name if is_coordinate else "-"
    return speedups.native.Field(plain, cls, slot, field.bit | slow, axis, quick)


def _is_the_shape(cls: Any, field: Field) -> bool:
    """A game's own `shape`, of another type, is a field like any other."""
    held = not_optional(field.type)
    return field.name == "shape" and held.python_class is Shape and bool(cls._axes)


def quick_values(value_type: ValueType) -> Quick | None:
    match value_type:
        case BoolType():
            return Quick(bool)
        case IntType(multiple_of=None):
            return Quick(int, value_type.low, min(value_type.high, _LARGEST_C_INT))
        case StrType(pattern=None, min_length=0, max_length=None):
            return Quick(str)
        case FloatType(gt=None, lt=None):
            low, high = max(value_type.bounds[0], -3e38), min(value_type.bounds[1], 3e38)
            if float(low) == low and float(high) == high:  # an int bound may be no float's value
                is_f32 = value_type.format == "f32"
                return Quick(float, float(low), float(high), is_f32, value_type.step or 0)
    return None


def quick_test(quick: Quick | None, first_use: str = "value") -> str:
    """Source of a test of `value` that only those values pass."""
    if quick is None:
        return "False"
    test, low, high = f"type({first_use}) is {quick.type.__name__}", quick.low, quick.high
    if quick.type is bool:
        return test
    if quick.type is str:
        return f"{test} and value.isascii()"
    if quick.is_f32:
        normal = f"{_within(max(low, 2e-38), high)} or {_within(low, min(high, -2e-38))}"
        zero = " or not value" if low <= 0 <= high else ""
        return f"{test} and ({normal}{zero})"
    if quick.type is int and high > _LARGEST_SHORT_INT:
        short = _within(max(low, -_LARGEST_SHORT_INT), _LARGEST_SHORT_INT)
        return f"{test} and ({short} or {_within(low, high)})"
    return f"{test} and {_within(low, high)}"


def _rounding(quick: Quick | None) -> str:
    if quick is None or not quick.is_rounded:
        return "pass"
    return _ROUND_TO_F32 if quick.is_f32 else _ROUND_TO_STEP.format(step=quick.step)


def _within(low: float, high: float) -> str:
    return f"value >= {low!r} and value <= {high!r}"  # the interpreter is slower at a chain


def _getter(field: Field) -> Callable[[Any], Any]:
    read = attrgetter(field.slot)
    if not (isinstance(field.type, OptionalType) and isinstance(field.type.item, EntityType)):
        return read

    def read_if_alive(actor: Any) -> Any:
        entity = read(actor)
        return entity if entity is not None and entity.alive else None

    return read_if_alive


def _collection_setter(
    field: Field, accept: Callable[[Any, Any], Any]
) -> Callable[[Any, Any], None]:
    def set_field(actor: Any, value: Any) -> None:
        old = getattr(actor, field.slot)
        if value is old and value is not None:  # the second half of `self.items += more`
            return
        log = old._log if isinstance(old, Tracked) else EditLog(actor, field)
        value = track(accept(actor, value), field.type, log)
        setattr(actor, field.slot, value)
        if field.bit and (value != old or pack(value) != pack(old)):  # == ignores a dict's order
            log.edits = None
            mark_dirty(actor, field.bit)

    return set_field
