"""Describes what is on screen, for a frontend that mirrors it to a screen reader."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from thinkwheel_client.ui.controls.graphics import Text
from thinkwheel_client.ui.controls.input_field import InputField
from thinkwheel_client.ui.geometry import Box
from thinkwheel_client.ui.widget import Widget


@dataclass(frozen=True, slots=True)
class Accessible:
    widget: Widget  # the same from frame to frame; pass it to `select` or `activate`
    role: str
    label: str
    value: Any
    enabled: bool
    focused: bool
    box: Box  # on the screen


def describe(widget: Widget) -> Iterator[Accessible]:
    """Yield a subtree's controls and texts in reading order. A control speaks for its parts."""
    if not widget.active:
        return
    role = widget.role
    if widget.node.type == "Scrollbar" and widget.props.get("navigation") == "none":
        return
    if role is None and widget.hears("click") and "label" in widget.props:
        role = "button"
    label = _label(widget) if role else ""
    if role and (label or role not in ("text", "img")):
        secret = isinstance(widget, InputField) and widget.props["content"] == "password"
        value = None if secret else widget.value
        focused = widget.tree.focus.selected is widget
        yield Accessible(
            widget, role, label, value, widget.interactable, focused, widget.screen_box
        )
    if not widget.selectable:
        for child in widget.children:
            yield from describe(child)


def _label(widget: Widget) -> str:
    for name in ("label", "title", "placeholder"):
        if name in widget.props:
            return str(widget.props[name])
    if widget.role in ("text", "button", "checkbox", "radio"):
        return " ".join(w.text for w in widget.walk() if isinstance(w, Text) and w.active)
    return ""
