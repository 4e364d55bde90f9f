"""The compiled hot path, which is optional. `speedups.h` has the rule that keeps it true."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar, cast

C = TypeVar("C", bound=type)
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

PLAIN_VARIABLE = "THINKWHEEL_PLAIN_PYTHON"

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
    """It touches its items in one tight loop, where their cache misses overlap."""
    return items[start:stop]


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
