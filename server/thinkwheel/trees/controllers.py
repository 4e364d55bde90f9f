"""Checking that a Controller will give a predicted method only values that it can take."""

from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue, nearest
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.ui.keys import STICKS, TRIGGERS, advice_on, is_key
from thinkwheel_protocol.ui.node import STICK
from thinkwheel_protocol.ui.values import Aim, Axis, Held, Point
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.values.scalars import BoolType, FloatType, IntType

from .placeholders import Named, check_given
from .structure import Fault

_FAR = 1e15  # the camera may show any part of the world
_AXIS = "Annotated[float, Meta(ge=-1, le=1)]"


def check_controller(handler: FunctionHandler[Any], signature: Signature, named: Named) -> None:
    check_given(handler, signature)
    for name, placeholder in placeholders_of(handler).items():
        try:
            _check_names(placeholder, named)
            _check_type(placeholder, signature.types[name])
        except Fault as fault:
            raise Fault(f"{signature.title}: parameter {name!r}: {fault}") from None


def _check_names(placeholder: object, named: Named) -> None:
    sticks, buttons = [*STICKS, *_names_of(STICK, named)], _names_of("Button", named)
    match placeholder:
        case Axis():
            for name in (*placeholder.negative, *placeholder.positive):
                if _is_among(name, sticks):
                    raise Fault(f"{name!r} is a stick, so give '{name}.x' or '{name}.y' on its own")
                _check_pressable(name, buttons)
            for name in placeholder.sticks:
                _check_stick(name[:-2], sticks)
        case Held():
            for name in placeholder.controls:
                _check_pressable(name, [*buttons, *sticks])
        case Aim():
            for name in placeholder.sticks:
                _check_stick(name, sticks)


def _names_of(kind: str, named: Named) -> list[str]:
    return [name for name, trails in named.items() if any(t[-1].type == kind for t in trails)]


def _is_among(name: str, names: list[str]) -> bool:
    return name.lower() in map(str.lower, names)


def _check_pressable(name: str, others: list[str]) -> None:
    if not (is_key(name) or _is_among(name, others)):
        problem = "is neither a key nor the name of a Button or a Stick of this tree"
        raise Fault(f"{name!r} {problem}{advice_on(name, others)}")


def _check_stick(name: str, sticks: list[str]) -> None:
    if not _is_among(name, sticks):
        problem = "is not 'LeftStick', 'RightStick' or the name of a Stick of this tree"
        raise Fault(f"{name!r} {problem}{nearest(name, sticks)}")


def _check_type(placeholder: object, wanted: Any) -> None:
    match placeholder:
        case Axis():
            _check_axis(placeholder, wanted)
        case Held():
            if not isinstance(wanted, BoolType):
                raise Fault("ui.held gives a bool; for a number, use ui.axis")
        case Aim():
            if not (isinstance(wanted, FloatType) and _takes(wanted, -180, 180)):
                raise Fault("ui.aim gives a float from -180 to 180, which it cannot take")
        case Point(axis=0 | 1):
            if not (isinstance(wanted, FloatType) and _takes(wanted, -_FAR, _FAR)):
                raise Fault("ui.point may be anywhere, so it needs a float with no bounds")
        case _:
            known = "ui.axis, ui.held, ui.aim, ui.point.x, ui.point.y and constants"
            raise Fault(f"a Controller takes only {known}")


def _check_axis(axis: Axis, wanted: Any) -> None:
    low, high = -bool(axis.negative or axis.sticks), +bool(axis.positive or axis.sticks)
    if not (isinstance(wanted, FloatType | IntType) and _takes(wanted, low, high)):
        raise Fault(f"ui.axis gives a number from {low} to {high}; annotate it as {_AXIS}")
    least, most = wanted.bounds if isinstance(wanted, FloatType) else (wanted.low, wanted.high)
    if least < -1 or most > 1:
        reason = "or a client could send any number, and it would not rest at 0"
        raise Fault(f"an axis needs bounds, as in {_AXIS}, {reason}")
    has_trigger = any(_is_among(name, [*TRIGGERS]) for name in (*axis.negative, *axis.positive))
    if isinstance(wanted, IntType) and (axis.sticks or has_trigger):
        raise Fault(f"a stick or a trigger gives fractions; annotate it as {_AXIS}")


def _takes(wanted: FloatType | IntType, *values: float) -> bool:
    try:
        for value in values:
            wanted.load(value, NO_WORLD)
    except BadValue:
        return False
    return True
