"""Checks a constructor's arguments, and puts them in the form that a Node holds."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.handler import FunctionHandler
from thinkwheel_protocol.ui.actions import Action
from thinkwheel_protocol.ui.node import ACTIONS, OURS, POINTS, Node
from thinkwheel_protocol.ui.props import THEME_COLORS, Color, ModifierData
from thinkwheel_protocol.ui.values import Binding, Grant, Item, This, bind, plain
from thinkwheel_protocol.values.plain import unboxed

Child = Node | str | Literal[False] | Iterable["Child"] | None
"""A string or a binding becomes a Text, a list is spliced in, and None and False are skipped."""

_PAIRS = {"size": ("width", "height"), "position": ("x", "y")}
_STORED_APART = ("cursor", "tooltip", "start_hidden", "touch_only")  # from a Custom node's data
_COLORS = f"a color is #rgb, #rgba, #rrggbb, #rrggbbaa or one of {', '.join(THEME_COLORS)}"
_ADVICE = {  # where the nearest spelling would mislead
    "disabled": "; use enabled=False",
    "hidden": "; use visible=False",
    "background": "; use color",
    "background_color": "; use color",
    "order": "; wrap it in ui.Canvas(..., order=1)",
    "layer": "; wrap it in ui.Canvas(..., layer=1)",
}
_ADVICE_FOR = {
    ("Slider", "step"): "; use whole=True, and scale the value in the handler",
    **{(title, "colors"): "; use palette" for title in ("Chart", "Tiles", "Points")},
}


def build(
    kind: str, allowed: type, props: Mapping[str, Any], children: Child = None, /, **fixed: object
) -> Node:
    """Make a node from `props`, as `allowed` types them, and from `fixed`, which are any data."""
    hints, title = _hints(allowed), kind.removeprefix(OURS)
    given: dict[str, Any] = {}
    for name, value in props.items():
        if name not in hints:
            advice = _ADVICE_FOR.get((title, name)) or _ADVICE.get(name) or nearest(name, hints)
            raise TypeError(f"ui.{title} has no property {name!r}{advice}")
        if name.startswith("on_") and isinstance(value, Action | list | tuple):
            given[name], actions = _split(f"ui.{title}: {name}", value)
            if actions:
                given.setdefault(ACTIONS, {})[name.removeprefix("on_")] = actions
        elif (kind, name) == (POINTS, "size"):  # of a dot, not of the node
            given["diameter"] = value
        elif name not in _PAIRS or value is None:
            given[OURS + name if name in _STORED_APART else name] = value
        elif name == "size" and isinstance(unboxed(value), int | float):
            given.update(width=value, height=value)
        elif isinstance(value, tuple | list) and len(value) == 2:
            given.update(zip(_PAIRS[name], value, strict=True))
        else:
            problem = "must be a pair, though each half may be a binding"
            raise TypeError(f"ui.{title}: {name} {problem}")
    checked = {}
    for stored, value in (fixed | given).items():
        name = "size" if (kind, stored) == (POINTS, "diameter") else stored.removeprefix(OURS)
        hint = Any if stored in _STORED_APART else hints.get(name, Any)
        try:
            if value is not None:
                checked[stored] = _check(name, value, hint)
        except TypeError as error:
            shown = "binding" if isinstance(value, Binding) else repr(value)
            raise TypeError(f"ui.{title}: bad {name} {shown}: {error}") from None
    return Node(kind, checked, tuple(_flatten(title, children)))


def _split(title: str, handler: Any) -> tuple[Any, list[Action]]:
    """A handler's one function, if it has any, and its actions."""
    steps = [handler] if isinstance(handler, Action) else handler
    functions = [step for step in steps if not isinstance(step, Action)]
    if len(functions) > 1:
        raise TypeError(f"{title} takes actions, such as ui.hide, and at most one other handler")
    return next(iter(functions), None), [step for step in steps if isinstance(step, Action)]


@cache
def _hints(allowed: type) -> dict[str, Any]:
    return get_type_hints(allowed, include_extras=True)


def _check(name: str, value: Any, hint: Any) -> Any:
    if name.startswith("on_"):
        if isinstance(value, FunctionHandler | Grant):
            return value
        if not callable(value):
            raise TypeError("expected a FunctionHandler, or a callable in a client's own tree")
        return value
    if isinstance(value, This | Item):
        value = Binding("this" if isinstance(value, This) else "item")
    if isinstance(value, Binding):
        if name in ("name", "key", "start_hidden", "touch_only") and hint is not Any:
            raise TypeError("it cannot be bound")
        _check_literals(name, value, hint)
        return Binding(*msgspec.structs.astuple(value))
    if name == "follow":
        return bind(value).source
    if name == "raycast_filter" and callable(value):
        return value
    if name == "modifiers":
        return [modifier if callable(modifier) else _modifier(modifier) for modifier in value]
    if hint is Color:
        return check_color(value)
    if hint is not Any:
        _check_type(value, hint)
    return plain(value)


def _check_literals(name: str, binding: Binding, hint: Any) -> None:
    """A client would put the property's default in place of a wrong one, with no word."""
    picks = [] if binding.format else [pick for _, pick in binding.table or ()]
    for literal in (*picks, binding.default):
        if literal is not None and name != "follow":  # an entity is by now its id
            try:
                _check(name, literal, hint)
            except TypeError as error:
                raise TypeError(f"{literal!r} in its table or default: {error}") from None


def _modifier(data: object) -> Any:
    try:
        _check_type(data, ModifierData)
    except TypeError:
        raise TypeError("expected a list of ui.Tint, ui.Fade, ui.Outline or ui.Shadow") from None
    return plain(data)


def _check_type(value: object, hint: Any) -> None:
    # One arm at a time: msgspec 0.23 crashes on a union of a bounded number and a tuple.
    problems = []
    value = [*map(unboxed, value)] if isinstance(value, list | tuple) else unboxed(value)
    for arm in get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,):
        try:
            msgspec.convert(value, arm)
        except msgspec.ValidationError as error:
            problems.append(_worded(error, arm))
        else:
            return
    raise TypeError("; or: ".join(problems))


def _worded(error: msgspec.ValidationError, hint: Any) -> str:
    """msgspec would quote the pattern of a color, and name none of a Literal's choices."""
    if get_origin(hint) is Literal:
        return f"expected {' or '.join(map(repr, get_args(hint)))}"
    return _COLORS if get_args(Color)[1].pattern in str(error) else str(error)


def check_color(color: str) -> str:
    try:
        return msgspec.convert(unboxed(color), Color)
    except msgspec.ValidationError:
        raise TypeError(_COLORS) from None


def _flatten(kind: str, child: object) -> Iterator[Node]:
    if isinstance(child, Node):
        yield child
    elif isinstance(child, str | Binding | Item):
        yield Node("Text", {"text": _check("text", child, Any)})
    elif isinstance(child, Iterable):
        for each in child:
            yield from _flatten(kind, each)
    elif child is not None and unboxed(child) is not False:
        raise TypeError(f"ui.{kind}: a child must be a node, a string or a binding, not {child!r}")
