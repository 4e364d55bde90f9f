"""What has been released of the Python API is still there, and takes the same arguments."""

import ast
import inspect
import re
from inspect import Parameter

import pytest

from tests.released.surface import REFERENCE, pinned, reference, surface

VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def parameters_in(line):
    namespace = {"inf": float("inf")}
    exec(compile(ast.parse(f"def f{line[line.index('(') :]}: pass"), "", "exec"), namespace)
    return inspect.signature(namespace["f"]).parameters


def still_works(then, now):
    """Whether every use of one line is also a use of the other."""
    if "(" not in then or "(" not in now:
        return then == now
    old, new = parameters_in(then), parameters_in(now)
    positions = [[n for n, p in each.items() if p.kind in BY_POSITION] for each in (old, new)]
    return (
        positions[0] == positions[1][: len(positions[0])]
        and all(n in new and new[n].kind == p.kind for n, p in old.items())
        and all(p.default in (Parameter.empty, new[n].default) for n, p in old.items())
        and all(n in old or p.default is not p.empty or p.kind in VARIADIC for n, p in new.items())
    )


def test_nothing_that_was_released_has_gone_or_changed():
    today = {f"{name.module}.{name.path}": name.pin for name in surface()}
    now = {then: today.get(re.match(r"[\w.]+", then)[0], "") for then in sorted(pinned())}
    assert [then for then in now if not still_works(then, now[then])] == []


def test_every_public_name_is_pinned_and_in_the_reference():
    advice = "run: python -m tests.released.surface"
    assert {name.pin for name in surface()} <= pinned(), advice
    assert REFERENCE.read_text() == reference(), advice


@pytest.mark.parametrize(
    ("now", "works"),
    [
        ("f(a, b=1, d=0, *, c=None, e=2)", True),
        ("", False),
        ("f(a, b=1)", False),
        ("f(b, a=1, *, c=None)", False),
        ("f(a, b=2, *, c=None)", False),
        ("f(a, b=1, *, c)", False),
        ("f(a, *, b=1, c=None)", False),
        ("f(a, b=1, *, c=None, d)", False),
    ],
)
def test_only_an_optional_addition_is_no_break(now, works):
    assert still_works("f(a, b=1, *, c=None)", now) is works
