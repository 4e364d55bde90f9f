"""Buttons and toggles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from thinkwheel_client.ui import dirty, theme
from thinkwheel_client.ui.controls.groups import Column, Row
from thinkwheel_client.ui.controls.selectable import Control, Selectable
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.props import truthy
from thinkwheel_client.ui.widget import lineage
from thinkwheel_protocol.ui.node import Node


class Button(Selectable, Row):
    defaults = {
        **Row.defaults,
        "color": "accent",
        "radius": theme.RADIUS,
        "padding": (16, 8),
        "align": "center",
    }
    role = "button"

    def compose(self) -> Sequence[Node]:
        return [
            Node("Text", {"wrap": False, **child.props}) if child.type == "Text" else child
            for child in self.node.children
        ]

    def on_click(self, event: Event) -> None:
        """A click stops here even if the node has no handler."""

    def on_submit(self, event: Event) -> None:
        execute(self, Event("click", *self.screen_center))


class Toggle(Control, Row):
    defaults = {**Row.defaults, "padding": (0, 4), "radius": 5}

    @property
    def role(self) -> str:  # type: ignore[override]
        return "radio" if self.group else "checkbox"

    @property
    def group(self) -> ToggleGroup | None:
        return next((each for each in lineage(self) if isinstance(each, ToggleGroup)), None)

    def normalize(self, value: Any) -> bool:
        return truthy(value)

    def changed(self, before: Mapping[str, Any]) -> None:
        super().changed(before)
        if (not before or before.get("value") != self.props.get("value")) and (group := self.group):
            group.review(self if before and self.value else None)

    def compose(self) -> Sequence[Node]:
        on, is_radio = self.value, self.group is not None
        marks: list[dict[str, float]]
        if is_radio:
            marks = [{"width": 8, "height": 8, "radius": 4}]
        else:
            stroke = {"height": 2.5, "radius": 1}
            marks = [
                {**stroke, "width": 6.5, "x": -3.2, "y": 1.9, "rotation": 45},
                {**stroke, "width": 12, "x": 1.6, "y": 0, "rotation": -48},
            ]
        box = {
            "key": "box",
            "width": 20,
            "height": 20,
            "radius": 10 if is_radio else 5,
            "color": "accent" if on else "field",
            "border": 0 if on else 1.5,
            "border_color": "muted",
        }
        mark = tuple(Node("Image", {**each, "opacity": 1 if on else 0}) for each in marks)
        return [Node("Image", box, mark), *self.node.children]

    def on_click(self, event: Event) -> None:
        if group := self.group:
            group.flip(self)
        else:
            self.edit(not self.value)

    def on_submit(self, event: Event) -> None:
        execute(self, Event("click", *self.screen_center))


class ToggleGroup(Column):
    defaults = {"spacing": (16, 4)}
    role = "radiogroup"

    _winner: Toggle | None = None

    @property
    def toggles(self) -> list[Toggle]:
        return [each for each in self.walk() if isinstance(each, Toggle) and each.group is self]

    @property
    def value(self) -> Any:
        for index, toggle in enumerate(self.toggles):
            if toggle.value:
                return index if toggle.name is None else toggle.name
        return None

    @property
    def _blocks_pointer(self) -> bool:
        return "color" in self.props

    def flip(self, toggle: Toggle) -> None:
        if toggle.value and not self.props.get("allow_off"):
            execute(toggle, Event("change"))
            return
        for peer in self.toggles:
            if peer is not toggle:
                peer.edit(False)
        toggle.edit(not toggle.value)
        execute(self, Event("change"))

    def review(self, winner: Toggle | None) -> None:
        """Have the toggles checked once all of them have their new values."""
        self._winner = winner or self._winner
        dirty.layout(self)

    def _laid_out(self) -> None:
        toggles = self.toggles
        on = [toggle for toggle in toggles if toggle.value]
        if not on and not self.props.get("allow_off"):
            on = toggles[:1]
        winner = self._winner if self._winner in on else next(iter(on), None)
        self._winner = None
        for toggle in toggles:
            if toggle.value != (toggle is winner):
                toggle.assign(toggle is winner)
