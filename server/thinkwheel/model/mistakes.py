"""Catching, when a game's class is defined, what would go wrong later or in silence."""

import warnings
from collections.abc import Iterable, Mapping
from inspect import (
    iscoroutinefunction,
    isdatadescriptor,
    isfunction,
    isgeneratorfunction,
    signature,
    unwrap,
)
from types import NoneType
from typing import Any

from thinkwheel_protocol.space.shapes import Circle, Rectangle, Shape
from thinkwheel_protocol.wire.schema import REPLICA_NAMES

from .names import HOOKS, SETTINGS, TAKEN, is_ours

ABSENT: Any = object()
HABITS = {
    "on_connect": "on_join",
    "on_disconnect": "on_drop",
    "on_reconnect": "on_resume",
    "on_player_join": "on_join",
    "on_tick": "think",
}
"""What other servers call our hooks."""


class Draft:
    """A class that is about to be made."""

    def __init__(self, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> None:
        self.name, self.bases, self.body = name, bases, body
        self._ancestors = [cls for base in bases for cls in base.__mro__]

    def member(self, name: str) -> Any:
        """What it will have under a name, or None."""
        inherited = (getattr(base, name) for base in self.bases if hasattr(base, name))
        return self.body.get(name, next(inherited, None))

    def check(self, fields: Iterable[str], annotated: Mapping[str, Any]) -> None:
        """`fields` are those that no entity among its bases has."""
        self._check_field_names(fields)
        self._check_member_names()
        self._check_hooks()
        self._check_shared_state(set(annotated))
        self._check_special_methods()
        self._check_shape(annotated.get("shape"))
        self._warn_of_misspellings()
        self._warn_of_misplaced_hooks()

    def _ours(self, name: str) -> Any:
        """What our own classes among its ancestors have under a taken name, or ABSENT."""
        holders = (cls for cls in self._ancestors if is_ours(cls) and name in vars(cls))
        return next((vars(cls)[name] for cls in holders), ABSENT) if name in TAKEN else ABSENT

    def _check_field_names(self, fields: Iterable[str]) -> None:
        games = [cls for cls in self._ancestors if hasattr(cls, "_kinds") and not is_ours(cls)]
        for field in fields:
            ours = self._ours(field)
            if field in REPLICA_NAMES or ours is not ABSENT or any(field in vars(c) for c in games):
                is_setting = isinstance(ours, int | float | type | NoneType)
                advice = "set it without an annotation" if is_setting else "give the field another"
                if field == "shape" and any(isinstance(vars(c).get(field), Shape) for c in games):
                    advice = "drop the annotation, or make it a field in the base class too"
                raise TypeError(f"{self.name}.{field}: that name is taken; {advice}")

    def _check_member_names(self) -> None:
        mixins = (cls for cls in self._ancestors if not (hasattr(cls, "_kinds") or is_ours(cls)))
        for member in (*self.body, *(name for mixin in mixins for name in vars(mixin))):
            ours = self._ours(member)
            if member.startswith("_") and ours is not ABSENT:
                raise TypeError(f"{self.name}.{member}: that name is taken; choose another")
            if member in self.body and isdatadescriptor(ours):
                problem = "that name is taken; each instance has its own"
                raise TypeError(f"{self.name}.{member}: {problem}")

    def _check_hooks(self) -> None:
        for hook in HOOKS:
            title = f"{self.name}.{hook}"
            if iscoroutinefunction(self.member(hook)) and hook != "authenticate":
                raise TypeError(f"{title} cannot be async; call self.start_task() from it")
            if isgeneratorfunction(self.member(hook)):
                raise TypeError(f"{title} cannot yield; call self.set_next_think() to go on later")
            ours, theirs = self._ours(hook), self.body.get(hook)
            if isfunction(ours) and isfunction(theirs):
                parameters = signature(ours).parameters
                try:
                    signature(theirs, follow_wrapped=False).bind(*parameters)
                except TypeError:
                    raise TypeError(f"{title} must take ({', '.join(parameters)})") from None

    def _check_shared_state(self, annotated: set[str]) -> None:
        for member, value in self.body.items():
            is_empty = type(value) in (list, set, dict) and not value
            is_known = member.startswith("__") or any(hasattr(b, member) for b in self.bases)
            if is_empty and not is_known and member not in annotated:
                raise TypeError(
                    f"{self.name}.{member} would be shared by every instance, and never sent or "
                    "saved; annotate it as a field, or as a ClassVar"
                )

    def _check_special_methods(self) -> None:
        name, body = self.name, self.body
        if "__init__" in body and "__init__" not in unwrap(body["__init__"]).__code__.co_names:
            raise TypeError(
                f"{name}.__init__ must call super().__init__() first. Fields need none: declare "
                "them as in `hand: list[int] = []`, and set things up in on_spawn or on_create"
            )
        if "__eq__" in body or "__hash__" in body:
            raise TypeError(f"{name} must keep comparing by identity")
        if "__bool__" in body:
            raise TypeError(f"{name} must always be true; use `alive`, or a method of your own")

    def _check_shape(self, hint: object) -> None:
        if hint is Circle or hint is Rectangle:
            raise TypeError(f"{self.name}.shape: annotate it as Shape, which {hint.__name__} makes")
        if isinstance(self.body.get("shape"), Shape) and not self.member("_axes"):
            raise TypeError(f"{self.name} has a shape but no place; make it a Spatial")

    def _warn_of_misspellings(self) -> None:
        """Only a warning, since `on_joined` may be a method of the game's own."""
        ours = [n for n in (*HOOKS, *SETTINGS) if "_" in n and self._ours(n) is not ABSENT]
        variants = {v: n for n in ours for v in (n.removesuffix("s"), f"{n.removesuffix('e')}ed")}
        variants |= {
            habit: name for habit, name in HABITS.items() if self._ours(name) is not ABSENT
        }
        by_spelling = {_spelling(name): name for name in ours}
        for member in self.body:
            if member.startswith("_") or member.isupper() or member in TAKEN:
                continue
            meant = variants.get(member) or by_spelling.get(_spelling(member))
            if meant and self.member(meant) is self._ours(meant):
                problem = f"means nothing to Thinkwheel; did you mean {meant!r}?"
                warnings.warn(f"{self.name}.{member} {problem}", stacklevel=4)

    def _warn_of_misplaced_hooks(self) -> None:
        if self._ours("identity") is not ABSENT:  # it is a Player
            for hook in sorted(self.body.keys() & {"on_join", "on_resume", "on_leave"}):
                warnings.warn(f"{self.name}.{hook} runs only on a World", stacklevel=4)


def _spelling(name: str) -> str:
    """The same for `on_join`, `onJoin` and `on_jion`. Mere likeness would flag `on_respawn`."""
    return "".join(sorted(name.replace("_", "").casefold()))
