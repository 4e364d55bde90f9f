"""Something to run later, in a form that a save can name."""

from __future__ import annotations

from inspect import CO_VARARGS, iscoroutinefunction
from itertools import islice
from types import MethodType
from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import resolve_function, title_of
from thinkwheel_protocol.signature import signature_of
from thinkwheel_protocol.values.plain import NO_WORLD

from ..scheduling.timers import IDLE, OwnedTimer, Timer
from .engine import engine_of

ONCE = "<once> "
"""Starts the name of a context that is removed when it runs. Saves hold such names."""


class Callback:
    """A method of an entity or world, or a handler. It does nothing once its target is gone."""

    __slots__ = ("action", "answer_as", "target")

    def __init__(
        self, action: Any, holder: Any, *, takes_answer: bool = False, is_restored: bool = False
    ) -> None:
        """An unbound handler runs on `holder`. Whatever can be refused is refused now.

        A restored one may refer to entities that have died since it was made.
        """
        self.action = action
        self.answer_as: str | None = None
        if isinstance(action, FunctionHandler):
            self.target = engine_of(holder).target_of(action, holder)
            function = resolve_function(action, type(self.target))
            signature = signature_of(function)
            scope = NO_WORLD if is_restored else self.target._scope()
            signature.load(action.parameters, scope, partial=takes_answer)
            if takes_answer:
                unset = [name for name in signature.types if name not in action.parameters]
                if not unset:
                    raise TypeError(f"{title_of(action)} has no parameter left for the answer")
                self.answer_as = unset[0]
        elif _is_named_method(action):
            self.target, function = action.__self__, action.__func__
            if not (self.target.alive or is_restored) or self.target.world is not holder.world:
                raise ValueError(f"{self.target!r} is not in the world of {holder!r}")
            if not _takes(function, int(takes_answer)):
                wanted = "one argument, the answer" if takes_answer else "no arguments"
                advice = "to give it others, use FunctionHandler.of"
                raise TypeError(f"{function.__qualname__} will be called with {wanted}; {advice}")
        else:
            raise TypeError(
                "a callback must be a method of an entity or world, or a FunctionHandler, "
                f"so that it can be saved; got {action!r}"
            )
        if iscoroutinefunction(function):
            raise TypeError(f"{function.__qualname__} is async; call self.start_task() instead")

    @property
    def function_name(self) -> str:
        action = self.action
        return action.function if isinstance(action, FunctionHandler) else str(action.__name__)

    def run(self, *answer: Any) -> None:
        if not self.target.alive:
            return
        if not isinstance(self.action, FunctionHandler):
            self.action(*answer)
            return
        function = resolve_function(self.action, type(self.target))
        scope = self.target._scope()
        arguments = signature_of(function).load(self.action.parameters, scope, partial=bool(answer))
        if self.answer_as is not None:
            arguments[self.answer_as] = answer[0]
        function(self.target, **arguments)


class ThinkContext(OwnedTimer):
    __slots__ = ("callback", "name")

    def __init__(self, owner: Any, name: str, callback: Callback) -> None:
        super().__init__(owner)
        self.name, self.callback = name, callback

    def __repr__(self) -> str:
        if self.name.startswith(ONCE):
            return f"{self.owner!r} ({self.callback.function_name}, once)"
        return f"{self.owner!r} (context {self.name!r})"

    def think(self) -> None:
        if not self.name.startswith(ONCE):
            self.callback.run()
            return
        self.owner.remove_think_ctx(self.name)
        older = len(self.owner._contexts)
        try:
            self.callback.run()
        except BaseException:
            newer = islice((self.owner._contexts or {}).values(), older, None)
            if all(other.runs() != self.runs() for other in newer):  # it has left no successor
                self._due = IDLE
            raise

    def runs(self) -> tuple[Any, str]:
        return self.callback.target, self.callback.function_name

    def has_stopped(self) -> bool:
        return self._due == IDLE and self.owner.alive and self.callback.target.alive

    def retry(self, time: float) -> None:
        if self.name.startswith(ONCE):
            contexts = self.owner._contexts or {}
            if any(c._due and c.callback.action == self.callback.action for c in contexts.values()):
                return
            self.owner._contexts = contexts | {self.name: self}
        self.set_next_think(time)


def _takes(function: Any, count: int) -> bool:
    """`inspect.signature` would cost more than the rest of a spawn."""
    code = function.__code__
    most = code.co_argcount - 1
    least = most - len(function.__defaults__ or ())
    needs_keywords = code.co_kwonlyargcount > len(function.__kwdefaults__ or ())
    has_room = count <= most or bool(code.co_flags & CO_VARARGS)
    return least <= count and has_room and not needs_keywords


def _is_named_method(action: object) -> bool:
    return (
        isinstance(action, MethodType)
        and isinstance(action.__self__, Timer)
        and getattr(action.__self__, action.__name__, None) == action
    )
