"""Describes what is on screen, for a frontend that mirrors it to a screen reader."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from thinkwheel_client.ui.controls.chart import Chart
from thinkwheel_client.ui.controls.input_field import InputField
from thinkwheel_client.ui.geometry import Box
from thinkwheel_client.ui.widget import Widget


@dataclass(frozen=True, slots=True)
class Accessible:
    """A control or a text, as a screen reader needs it."""

    widget: Widget
    """The same from frame to frame. Pass it to `select` or `activate`."""
    role: str
    """An ARIA role, or "text"."""
    label: str
    """What to call it."""
    value: Any
    """The widget's value. A password gives None."""
    enabled: bool
    """Whether it can be used."""
    selected: bool
    """Whether it has the focus."""
    screen_box: Box
    """Where it is on the screen."""


def describe(widget: Widget) -> Iterator[Accessible]:
    """Yield a subtree's controls and texts in reading order. A control speaks for its parts."""
    if not widget.visible:
        return
    if widget.node.type == "Scrollbar" and widget.props.get("navigation") == "none":
        return
    selected = widget.tree._context.focus.selected is widget
    role = _role(widget, selected)
    label = _label(widget, role) if role else ""
    if role and (label or role not in ("text", "img")):
        secret = isinstance(widget, InputField) and widget.props["content"] == "password"
        value = None if secret else widget.value
        yield Accessible(widget, role, label, value, widget.enabled, selected, widget.screen_box)
    if not widget.selectable:
        for child in widget.children:
            yield from describe(child)


def _role(widget: Widget, selected: bool) -> str | None:
    if widget.role not in (None, "img"):
        return widget.role
    acts = widget._hears("click") or widget._hears("drop") or "drag_data" in widget.props
    if acts and "label" in widget.props:
        return "button"
    return "group" if selected else widget.role


def _label(widget: Widget, role: str) -> str:
    if isinstance(widget, Chart):
        return widget.text
    for name in ("label", "title", "placeholder"):
        if name in widget.props:
            return str(widget.props[name])
    if role in ("text", "button", "checkbox", "radio", "group"):
        return widget.text
    return ""
