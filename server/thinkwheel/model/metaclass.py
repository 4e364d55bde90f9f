"""Turning a class body into slots and field declarations."""

import sys
from contextlib import suppress
from dataclasses import replace
from inspect import get_annotations
from types import FunctionType
from typing import Any

from thinkwheel_protocol.signature import lend_names
from thinkwheel_protocol.space.shapes import Shape

from ..classes.fields import NO_DEFAULT, Declaration, is_class_variable, slot_of
from ..classes.layout import layout_of
from ..trees.looks import check_look
from .mistakes import Draft
from .names import TAKEN, is_ours


class ActorMeta(type):
    def __new__(
        mcs, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> Any:
        caller = sys._getframe(1)
        body = {"__module__": caller.f_globals.get("__name__", "")} | body  # `type()` gives none
        own_slots = tuple(body.get("__slots__", ()))
        local_names = _classes_in(caller, body)
        inherited, stored = _inherited_fields(name, bases)
        declared = {
            field: Declaration(hint, body.pop(field, NO_DEFAULT), body["__module__"], local_names)
            for field, hint in _annotations(body).items()
            if field not in own_slots and not is_class_variable(hint)
        }
        for field in inherited.keys() & body.keys():  # `health = 200`: only the default is new
            declared[field] = replace(inherited[field], default=body.pop(field))
        declarations = inherited | declared
        new_fields = [field for field in declarations if field not in stored]
        draft = Draft(name, bases, body)
        if not body["__module__"].startswith(f"{__package__}."):
            draft.check(new_fields, _annotations(body))
        if draft.member("__len__"):  # or an empty deck would pass for no entity at all
            body["__bool__"] = lambda self: True

        body |= {"__slots__": (*own_slots, *new_fields), "_declarations": declarations}
        cls: Any = super().__new__(mcs, name, bases, body, **options)
        local_names[name] = cls
        cls._kinds = frozenset(kind.__name__ for kind in cls.__mro__ if _is_a_kind(kind))
        shape = getattr(cls, "shape", None)  # if it is a field, its barrier will see to this
        cls._thinkwheel_shape = shape if isinstance(shape, Shape) else None
        _yield_to_mixins(cls)
        for field in new_fields:
            setattr(cls, slot_of(field), vars(cls)[field])
        for member in body.values():
            if isinstance(member, FunctionType):
                lend_names(member, local_names)
        with suppress(NameError):
            layout = layout_of(cls)
            check_look(cls)
            if layout.step:
                from ..prediction.step import PredictedMethod

                PredictedMethod(cls, None)
        return cls

    def __setattr__(cls, name: str, value: Any) -> None:
        if name == "__dataclass_fields__":
            raise TypeError(f"{cls.__name__} takes its fields by keyword already; drop @dataclass")
        if name == "shape" and isinstance(value, Shape):
            advice = "to change it, declare it as a field: `shape: Shape = ...`"
            raise TypeError(f"{cls.__name__}.shape is set in the class's body; {advice}")
        super().__setattr__(name, value)


def _yield_to_mixins(cls: type) -> None:
    """A game's own member wins over a later name of ours, even from a base that comes after."""
    for index, base in enumerate(cls.__mro__):
        if not is_ours(base):
            for name in vars(base).keys() - TAKEN:
                earlier = [other for other in cls.__mro__[:index] if name in vars(other)]
                if earlier and not name.startswith("_") and all(map(is_ours, earlier)):
                    setattr(cls, name, vars(base)[name])


def _is_a_kind(cls: type) -> bool:
    """Our Actor is not, so a game may have a class of that name."""
    return isinstance(cls, ActorMeta) and not (cls.__name__ == "Actor" and is_ours(cls))


def _annotations(body: dict[str, Any]) -> dict[str, Any]:
    if sys.version_info >= (3, 14):  # annotations are lazy
        import annotationlib

        if annotate := annotationlib.get_annotate_from_class_namespace(body):
            return annotationlib.call_annotate_function(annotate, annotationlib.Format.FORWARDREF)
    return dict(body.get("__annotations__", {}))


def _classes_in(frame: Any, body: dict[str, Any]) -> dict[str, Any]:
    """Classes that a string annotation may name, and that the module does not hold."""
    around = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
    return {name: value for name, value in (around | body).items() if isinstance(value, type)}


def _inherited_fields(name: str, bases: tuple[Any, ...]) -> tuple[dict[str, Declaration], set[str]]:
    """The fields that the bases declare, and the names of those that have a slot already."""
    fields: dict[str, Declaration] = {}
    stored: set[str] = set()
    if not any(isinstance(base, ActorMeta) for base in bases):
        return fields, stored  # Actor itself
    for base in reversed(bases):
        if isinstance(base, ActorMeta):
            theirs: dict[str, Declaration] = vars(base)["_declarations"]
            if not (stored <= theirs.keys() or theirs.keys() <= stored):
                advice = (
                    "to put a Player on the map, spawn a Spatial that it owns"
                    if all(is_ours(each) for each in bases)
                    else "make one a plain mixin class with `__slots__ = ()`"
                )
                raise TypeError(f"{name} has two entity bases with fields of their own; {advice}")
            fields |= theirs
            stored |= theirs.keys()
            continue
        if base.__dictoffset__:
            raise TypeError(
                f"{name}: give the mixin {base.__name__} `__slots__ = ()`, "
                "or a mistyped field name would go unnoticed"
            )
        for mixin in reversed(base.__mro__):
            for field, hint in get_annotations(mixin).items():
                if not is_class_variable(hint):
                    default = vars(mixin).get(field, NO_DEFAULT)
                    fields[field] = Declaration(hint, default, mixin.__module__, {})
    return fields, stored
