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
            if self._dirty:
                self._dirty |= 8
            else:
                changes = self.world._thinkwheel_engine.changes
                if not changes.written:
                    changes.wake()
                changes.written.append(self)
                self._dirty = 8

Whatever fails the quick test goes to `accept`, which has the last word and writes the error.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.values.composites import OptionalType, ValueType
from thinkwheel_protocol.values.scalars import BoolType, EntityType, FloatType, IntType, StrType

from .changes import SLOW_PATH, mark_dirty
from .encoding import pack
from .fields import Field, scope_of
from .tracked import EditLog, Tracked, has_collections, track

# Veltkamp's split: for a float32's normal range it is exactly a round trip through one.
_ROUND_TO_F32 = "scaled = value * 536870913.0; value = scaled - (scaled - value)"
# Adding 1.5 * 2**52 leaves no bits for a fraction, so this is `round`, without the call.
_ROUND_TO_STEP = "value = (value / {step!r} + 6755399441055744.0 - 6755399441055744.0) * {step!r}"

_SETTER = """\
def set_field(self, value):
    if {quick_test}:
        {rounding}
    else:
        value = accept(self, value)
        if value != value and self.{slot} != self.{slot}:
            return  # NaN over NaN is no change
    if value != self.{slot}:
        self.{slot} = value
"""
_MARK_DIRTY = """\
        if self._dirty:
            self._dirty |= {bits}
        else:
            changes = self.world._thinkwheel_engine.changes
            if not changes.written:
                changes.wake()
            changes.written.append(self)
            self._dirty = {bits}
"""
_KEEP_INDEXED = """\
        zone = self._zone
        if value < zone.min_{axis} or value > zone.max_{axis}:
            self.world._thinkwheel_engine.relocate(self)
"""


def build_property(field: Field, *, is_coordinate: bool) -> property:
    def accept(actor: Any, value: Any) -> Any:
        try:
            return field.type.check(value, scope_of(actor))
        except BadValue as error:
            raise located(error, f"{actor!r}.{field.name}") from None

    if has_collections(field.type):
        return property(attrgetter(field.slot), _collection_setter(field, accept))
    quick_test, rounding = _quick_path(field.type)
    source = _SETTER.format(quick_test=quick_test, rounding=rounding, slot=field.slot)
    if field.bit:
        slow = SLOW_PATH if field.visibility == "owner" else 0
        source += _MARK_DIRTY.format(bits=field.bit | slow)
    if is_coordinate:
        source += _KEEP_INDEXED.format(axis=field.name)
    namespace: dict[str, Any] = {"__name__": __name__, "accept": accept}
    exec(compile(source, f"<setter of {field.name}>", "exec"), namespace)
    return property(_getter(field), namespace["set_field"])


def _quick_path(value_type: ValueType) -> tuple[str, str]:
    """Source of a test that only good values pass, and of the rounding that they then need."""
    match value_type:
        case BoolType():
            return "type(value) is bool", "pass"
        case IntType(multiple_of=None):
            return f"type(value) is int and {_within(value_type.low, value_type.high)}", "pass"
        case StrType(pattern=None, min_length=0, max_length=None):
            return "type(value) is str and value.isascii()", "pass"
        case FloatType(gt=None, lt=None):
            low, high = max(value_type.bounds[0], -3e38), min(value_type.bounds[1], 3e38)
            if value_type.format == "f32":
                normal = f"{_within(max(low, 2e-38), high)} or {_within(low, min(high, -2e-38))}"
                zero = " or not value" if low <= 0 <= high else ""
                return f"type(value) is float and ({normal}{zero})", _ROUND_TO_F32
            test, step = f"type(value) is float and {_within(low, high)}", value_type.step
            return test, _ROUND_TO_STEP.format(step=step) if step else "pass"
    return "False", "pass"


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
