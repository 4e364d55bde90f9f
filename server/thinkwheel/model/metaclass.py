"""Turning a class body into slots and field declarations, and refusing what cannot work."""

import sys
from contextlib import suppress
from dataclasses import replace
from inspect import (
    get_annotations,
    iscoroutinefunction,
    isdatadescriptor,
    isgeneratorfunction,
    unwrap,
)
from types import FunctionType, NoneType
from typing import Any

from thinkwheel_protocol.signature import lend_names
from thinkwheel_protocol.wire.schema import REPLICA_NAMES

from .fields import NO_DEFAULT, Declaration, is_class_variable, slot_of
from .layout import layout_of

_OURS = f"{__package__}."
_SYNC_HOOKS = (
    "think", "on_spawn", "on_despawn", "on_restore",
    "on_create", "on_join", "on_drop", "on_resume", "on_leave", "on_close",
)  # fmt: skip


class ActorMeta(type):
    def __new__(
        mcs, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> Any:
        own_slots = tuple(body.get("__slots__", ()))
        local_names = _classes_in(sys._getframe(1), body)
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
        _check_body(name, bases, body, [f for f in declared if f not in inherited], new_fields)

        if _defines("__len__", bases, body):  # or an empty deck would pass for no entity at all
            body["__bool__"] = lambda self: True

        body |= {"__slots__": (*own_slots, *new_fields), "_declarations": declarations}
        cls: Any = super().__new__(mcs, name, bases, body, **options)
        local_names[name] = cls
        cls._kinds = frozenset(b.__name__ for b in cls.__mro__ if isinstance(b, ActorMeta))
        for field in new_fields:
            setattr(cls, slot_of(field), vars(cls)[field])
        for member in body.values():
            if isinstance(member, FunctionType):
                lend_names(member, local_names)
        with suppress(NameError):
            layout_of(cls)
        return cls

    def __setattr__(cls, name: str, value: Any) -> None:
        if name == "__dataclass_fields__":
            raise TypeError(f"{cls.__name__} takes its fields by keyword already; drop @dataclass")
        super().__setattr__(name, value)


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
                raise TypeError(
                    f"{name} has two entity bases with fields of their own; "
                    "make one a plain mixin class with `__slots__ = ()`"
                )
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


def _check_body(
    name: str, bases: tuple[type, ...], body: dict[str, Any], own: list[str], new: list[str]
) -> None:
    actors = [base for base in bases if isinstance(base, ActorMeta)]
    for field in {*own, *new}:
        if field in REPLICA_NAMES or any(hasattr(base, field) for base in actors):
            is_setting = isinstance(_frameworks(field, bases), int | float | type | NoneType)
            advice = "set it without an annotation" if is_setting else "give the field another"
            raise TypeError(f"{name}.{field}: that name is taken; {advice}")
    for member in body:
        if not member.startswith("_") and isdatadescriptor(_frameworks(member, bases)):
            raise TypeError(f"{name}.{member}: that name is taken; each instance has its own")
    for hook in _SYNC_HOOKS:
        if iscoroutinefunction(_defines(hook, bases, body)):
            raise TypeError(f"{name}.{hook} cannot be async; call self.start_task() from it")
        if isgeneratorfunction(_defines(hook, bases, body)):
            raise TypeError(
                f"{name}.{hook} cannot yield; call self.set_next_think() to go on later"
            )
    if actors and "__init__" in body and "__init__" not in _names_in(body["__init__"]):
        raise TypeError(
            f"{name}.__init__ must call super().__init__() first. Fields need none: declare them "
            "as in `hand: list[int] = []`, and set things up in on_spawn or on_create"
        )
    for member, value in body.items():
        is_empty = type(value) in (list, set, dict) and not value
        is_ours = member.startswith("__") or any(hasattr(base, member) for base in actors)
        if is_empty and not is_ours and member not in _annotations(body):
            raise TypeError(
                f"{name}.{member} would be shared by every instance, and never sent or saved; "
                "annotate it as a field, or as a ClassVar"
            )
    if "__eq__" in body or "__hash__" in body:
        raise TypeError(f"{name} must keep comparing by identity")
    if "__bool__" in body:
        raise TypeError(f"{name} must always be true; use `alive`, or a method of your own")


def _names_in(function: Any) -> tuple[str, ...]:
    names: tuple[str, ...] = unwrap(function).__code__.co_names
    return names


def _defines(member: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
    """What a class that is about to be made will have under a name, or None."""
    inherited = (getattr(base, member) for base in bases if hasattr(base, member))
    return body.get(member, next(inherited, None))


def _frameworks(member: str, bases: tuple[type, ...]) -> Any:
    """What our own classes among the ancestors have under a name, or NO_DEFAULT."""
    ours = (cls for base in bases for cls in base.__mro__ if cls.__module__.startswith(_OURS))
    return next((vars(cls)[member] for cls in ours if member in vars(cls)), NO_DEFAULT)
