"""Checking, when a tree is written, that a client will be able to fill in a handler."""

from collections.abc import Mapping
from typing import Any

from thinkwheel_protocol import FunctionHandler, HandlerError
from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.ui.keys import MOUSE
from thinkwheel_protocol.ui.node import CHART, CONTROLLER, OURS, POINTS, STICK, TILES, Node, Trail
from thinkwheel_protocol.ui.values import Aim, Axis, Cell, Held, Item, Member, Point, Value
from thinkwheel_protocol.values.composites import ListType, TupleType, not_optional
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.values.scalars import (
    AnyType,
    BoolType,
    EnumType,
    FloatType,
    IntType,
    StrType,
)

from .structure import Fault, enclosing_list, shared_depth

CONTROLS = ("Toggle", "ToggleGroup", "Slider", "Scrollbar", "Dropdown", "InputField", STICK)
_VALUELESS = (
    "Box", "Button", "Camera", "Canvas", "Column", "Grid", "Image", "Key", "List", "Modal",
    "Panel", "ProgressBar", "Row", "ScrollView", "Spacer", "Text", CHART, CONTROLLER, TILES, POINTS,
)  # fmt: skip

Named = Mapping[str, list[Trail]]
"""The nodes of one tree that have each name."""


def check_parameters(
    handler: FunctionHandler[Any], signature: Signature, trail: Trail, named: Named
) -> None:
    check_given(handler, signature)
    for name, placeholder in placeholders_of(handler).items():
        what, fitting = _value_for(placeholder, trail, named)
        if fitting and not isinstance(not_optional(signature.types[name]), (AnyType, *fitting)):
            raise Fault(f"{signature.title}: parameter {name!r} cannot take {what}")


def check_given(handler: FunctionHandler[Any], signature: Signature) -> None:
    """Its constants fit, and no parameter is unknown or left out."""
    placeholders = placeholders_of(handler)
    given = {name: value for name, value in handler.parameters.items() if name not in placeholders}
    try:
        signature.load(given, NO_WORLD, partial=True)
        if unknown := [name for name in placeholders if name not in signature.types]:
            raise signature.unknown(unknown[0])
        for parameter in signature.parameters:
            if parameter.required and parameter.name not in handler.parameters:
                raise signature.missing(parameter.name)
    except HandlerError as error:
        raise Fault(str(error)) from None


def control_for(placeholder: Value, trail: Trail, named: Named) -> Trail:
    """The trail to the control whose value fills a placeholder."""
    if placeholder.control is None:
        found = trail
    elif placeholder.control in named:  # the nearest, so that each row of a list has its own
        found = max(named[placeholder.control], key=lambda other: shared_depth(trail, other))
    else:
        raise Fault(
            f"no node is named {placeholder.control!r}{nearest(placeholder.control, named)}"
        )
    if found[-1].type in _VALUELESS:
        kind = found[-1].type.removeprefix(OURS)
        raise Fault(f"a {kind} has no value; name a control, as in ui.value('amount')")
    return found


def _value_for(placeholder: object, trail: Trail, named: Named) -> tuple[str, tuple[type, ...]]:
    """What a placeholder is filled with, and the types that can take it. None listed: any might."""
    match placeholder:
        case Axis() | Held() | Aim():
            name = type(placeholder).__name__.lower()
            raise Fault(
                f"ui.{name} works only in a ui.Controller; here, use a ui.Key or a ui.Stick"
            )
        case Item():
            enclosing_list(trail)
        case Point() | Cell() if trail[-1].type == "Key" and not _is_mouse(trail[-1]):
            raise Fault("a key is pressed at no point; only a pointer or a mouse button has one")
        case Point(axis=None):
            return "ui.point, a pair of floats", (TupleType, ListType)
        case Point():
            return "a coordinate, which is a float", (FloatType,)
        case Cell(axis=None):
            return "ui.cell, a pair of ints", (TupleType, ListType)
        case Cell():
            return "a column or a row, which is an int", (IntType, FloatType)
        case Member() if trail[-1].type != POINTS:
            raise Fault("ui.member means nothing outside a handler of ui.Points")
        case Member():
            return "ui.member, an id, which is an int", (IntType,)
        case Value():
            return _value_of(control_for(placeholder, trail, named)[-1])
    return "", ()


def _is_mouse(key: Node) -> bool:
    return {name.lower() for name in key.props["keys"]} <= {name.lower() for name in MOUSE}


def _value_of(control: Node) -> tuple[str, tuple[type, ...]]:
    if control.type == STICK:
        return "a Stick's pair of floats", (TupleType, ListType)
    content = control.props.get("content", "text")
    match control.type:
        case "Toggle":
            return "a Toggle's bool", (BoolType,)
        case "Slider" | "Scrollbar" if not control.props.get("whole"):
            return f"a {control.type}'s float (a Slider with whole=True gives ints)", (FloatType,)
        case "Slider":
            return "a Slider's number", (IntType, FloatType, EnumType)
        case "Dropdown":
            return "a Dropdown's option, which is a str", (StrType, EnumType)
        case "InputField" if content in ("text", "password"):
            return "an InputField's str (content='integer' gives ints)", (StrType, EnumType)
        case "InputField" if content == "decimal":
            return "an InputField's float", (FloatType,)
    return "", ()
