"""The parts of a game that run once for each thing. An edit to them seems to do nothing."""

import ast
import inspect
from collections.abc import Iterable
from types import FunctionType

from ...classes.layout import layout_of
from ..game import Game

RUN_ONCE = ("on_create", "on_join", "on_spawn")
RUN_AGAIN = ("think", "on_restore", "on_resume")

Setup = dict[str, str]
"""Text that changes when a part does, by the part's name. Comments and layout do not count."""

_CONSTANT = (bool, int, float, str, type(None))


def setup_of(game: Game) -> Setup:
    setup: Setup = {}
    for cls in game.actors:
        again = _code_reached(cls, RUN_AGAIN, ())
        for hook in (hook for hook in RUN_ONCE if hasattr(cls, hook)):
            setup[f"{cls.__name__}.{hook}"] = "".join(_code_reached(cls, [hook], again).values())
        for name, field in layout_of(cls).fields.items():
            if field.visibility != "transient" and _is_constant(field.default):
                setup[f"the default of {cls.__name__}.{name}"] = repr(field.default)
    return setup


def changed_parts(old: Setup, new: Setup) -> list[str]:
    """A new class or field has nothing old to be out of step with."""
    return [part for part, text in new.items() if old.get(part, text) != text]


def _code_reached(
    cls: type, methods: Iterable[str], but_for: Iterable[object]
) -> dict[object, str]:
    """Some methods, with the functions that they call by name and the constants that they read."""
    reached: dict[object, str] = {}
    waiting = [vars(base).get(name) for name in methods for base in cls.__mro__]
    for function in waiting:
        if not _is_the_games(function) or function in reached or function in but_for:
            continue
        assert function is not None
        try:
            source = inspect.getsource(function)
            tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
        except (OSError, SyntaxError):  # it was generated, or its file has changed again
            continue
        reached[function] = ast.dump(tree)
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Attribute(ast.Name("self"), name)):
                    waiting.append(inspect.getattr_static(cls, name, None))
                case ast.Call(ast.Name(name)):
                    waiting.append(function.__globals__.get(name))
                case ast.Name(name) if _is_constant(value := function.__globals__.get(name)):
                    reached[function] += repr(value)
    return reached


def _is_the_games(function: object) -> bool:
    ours = ("thinkwheel.model.", "thinkwheel.scheduling.", "thinkwheel_protocol.")
    return type(function) is FunctionType and not str(function.__module__).startswith(ours)


def _is_constant(value: object) -> bool:
    """Whether it is spelled the same in every process."""
    if type(value) in (list, tuple):
        assert isinstance(value, list | tuple)
        return all(type(item) in _CONSTANT for item in value)
    return type(value) in _CONSTANT
