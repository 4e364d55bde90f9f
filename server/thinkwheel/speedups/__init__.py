"""The compiled hot path, which is optional. `speedups.h` has the rule that keeps it true."""

import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar, cast

C = TypeVar("C", bound=type)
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

__all__ = ["BUILD", "IS_COMPILED", "PLAIN_VARIABLE", "native", "shared_with_c", "with_shortcut"]


def shared_with_c(cls: C) -> C:
    """The C reads those of this class's slots that `speedups.h` lists."""
    if IS_COMPILED:
        native.learn(cls)
    return cls


def with_shortcut(method: F) -> F:
    """The C takes this method's common case. Whoever changes the one must look at the other."""
    return cast("F", native.Method(method)) if IS_COMPILED else method
