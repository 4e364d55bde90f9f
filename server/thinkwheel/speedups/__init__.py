"""The compiled hot path, which is optional. `speedups.h` has the rule that keeps it true."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, cast

C = TypeVar("C", bound=type)
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

PLAIN_VARIABLE = "THINKWHEEL_PLAIN_PYTHON"
FEW_ITEMS, BIG_WORLD = 16, 30_000

IS_COMPILED = False
if TYPE_CHECKING:
    from . import native
elif os.environ.get(PLAIN_VARIABLE, "").lower() in ("", "0", "false", "no", "off"):
    with suppress(ModuleNotFoundError):  # it was installed with no compiler
        native = import_module(".native", __name__)
        IS_COMPILED = native.claim()  # a second import, after a purge of sys.modules, is plain

BUILD = "compiled" if IS_COMPILED else "plain"

__all__ = [
    "BUILD",
    "IS_COMPILED",
    "PLAIN_VARIABLE",
    "ahead",
    "native",
    "shared_with_c",
    "with_shortcut",
]


def _slice(items: list[T], start: int, stop: int, /) -> Iterable[T]:
    """It touches its items, and in a big world their places, in loops so tight that their cache
    misses overlap. In a smaller one, the second loop would cost more than it saves."""
    part: list[Any] = items[start:stop]
    if len(part) <= FEW_ITEMS:
        return part
    first, cls = part[0], type(part[0])
    if getattr(cls, "_axes", ()) and first.id and len(first.world.entities) > BIG_WORLD:
        for item in part:
            if type(item) is cls:
                _ = item._field_x
                _ = item._field_y
    return part


ahead = _slice
"""For one pass over a part of a list of entities or timers, which may have left the cache."""
if IS_COMPILED and not TYPE_CHECKING:
    ahead = native.Ahead


def shared_with_c(cls: C) -> C:
    """The C reads those of this class's slots that `speedups.h` lists."""
    if IS_COMPILED:
        native.learn(cls)
    return cls


def with_shortcut(method: F) -> F:
    """The C takes this method's common case. Whoever changes the one must look at the other."""
    return cast("F", native.Method(method)) if IS_COMPILED else method
