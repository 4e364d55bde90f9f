"""The values that each kind of control lets a player choose."""

import re
from collections.abc import Iterator
from math import floor, hypot, inf, isclose
from typing import Any

from thinkwheel_protocol.ui.bindings import same
from thinkwheel_protocol.ui.formatting import is_number, to_text
from thinkwheel_protocol.ui.node import STICK, Node

from .bindings import Bindings

DEFAULT_MAX_LENGTH = 1000
_UNTYPEABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f]")


def could_hold(control: Node, value: Any, row: Any, shown: Bindings, is_frozen: bool) -> bool:
    """A control that `is_frozen` has never been enabled, so it holds what the server put there."""
    if control.type == STICK:
        is_pair = isinstance(value, list) and len(value) == 2 and all(map(is_number, value))
        return is_pair and hypot(*value) <= (0 if is_frozen else 1 + 1e-6)
    given = shown.prop(control, "value", row)
    match control.type:
        case "Toggle":
            return value is bool(given) if is_frozen else isinstance(value, bool)
        case "ToggleGroup":
            return any(same(value, choice) for choice in _choices(control, row, shown, is_frozen))
        case "Slider" | "Scrollbar":
            return is_number(value) and _is_on_track(control, value, row, shown, is_frozen)
        case "Dropdown":
            options = shown.prop(control, "options", row)
            texts = [to_text(each) for each in options] if isinstance(options, list | tuple) else []
            if not texts:
                return value is None
            return value == _option(texts, given) if is_frozen else value in texts
        case "InputField" if is_frozen:
            return same(value, given) or to_text(value) == to_text(given)
        case "InputField":
            return _is_typeable(control, value, row, shown)
    return True  # a client's own kind of node: only the parameter's type limits it


def _is_on_track(control: Node, value: float, row: Any, shown: Bindings, is_frozen: bool) -> bool:
    low, high = shown.number(control, "min", row, 0), shown.number(control, "max", row, 1)
    high = max(low, high)
    if is_frozen:
        low = high = min(high, max(low, shown.number(control, "value", row, low)))
    if shown.prop(control, "whole", row):
        return value == floor(value) and floor(low + 0.5) <= value <= floor(high + 0.5)
    gaps = shown.number(control, "steps", row, 0) - 1
    if gaps > 0:
        step = floor(value * gaps + 0.5)
        in_reach = floor(low * gaps + 0.5) <= step <= floor(high * gaps + 0.5)
        return in_reach and isclose(value * gaps, step)
    return low <= value <= high


def _option(texts: list[str], given: Any) -> str:
    if is_number(given):
        return texts[int(min(len(texts) - 1, max(0, given)))]
    return to_text(given) if to_text(given) in texts else texts[0]


def _is_typeable(control: Node, value: Any, row: Any, shown: Bindings) -> bool:
    longest = shown.number(control, "max_length", row, DEFAULT_MAX_LENGTH) or inf
    content = shown.prop(control, "content", row)
    if content in ("integer", "decimal"):
        if not is_number(value) or (content == "integer" and type(value) is not int):
            return value is None
        return len(str(int(value)).removeprefix("0")) <= longest
    if not isinstance(value, str) or len(value) > longest or _UNTYPEABLE.search(value):
        return False
    return "\n" not in value or bool(shown.prop(control, "multiline", row))


def _choices(group: Node, row: Any, shown: Bindings, is_frozen: bool) -> list[Any]:
    toggles = list(_toggles(group, row, shown, True))
    names = [node.props.get("name", index) for index, (node, _, _) in enumerate(toggles)]
    nothing = [None] if shown.prop(group, "allow_off", row) or not toggles else []
    pairs = list(zip(names, toggles, strict=True))
    if is_frozen:
        chosen = [name for name, (node, at, _) in pairs if shown.prop(node, "value", at)]
        return [*chosen, *nothing, *names][:1]
    return [name for name, (_, _, is_on) in pairs if is_on] + nothing


def _toggles(
    holder: Node, row: Any, shown: Bindings, is_on: bool
) -> Iterator[tuple[Node, Any, bool]]:
    """Each Toggle of a group, with its row and whether it is visible and enabled."""
    for at in shown.elements_of(holder, row) if holder.type == "List" else [row]:
        for node in holder.children:
            set_here = [name for name in ("visible", "enabled") if name in node.props]
            stays_on = is_on and all(shown.prop(node, name, at) for name in set_here)
            if node.type == "Toggle":
                yield node, at, stays_on
            if node.type != "ToggleGroup":
                yield from _toggles(node, at, shown, stays_on)
