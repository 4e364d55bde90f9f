"""Sticks on the screen, the gamepad's sticks that move them, and its triggers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui.events import Event, execute, run
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.keyboard import Keyboard
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.ui.formatting import is_number
from thinkwheel_protocol.ui.keys import key_name
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.values import Grant

REST: Point = (0, 0)
_INTERVAL = 0.05  # seconds between changes, other than the one to rest
_DEAD_ZONE = 0.15
_KNOB = 0.4  # of the stick's size
_DRIFT = 0.3  # a gamepad's stick that is within this does not disturb the arrow keys
_PULLED, _LET_GO = 0.5, 0.3  # apart, so that a trigger held half way does not chatter


class Stick(Widget):
    defaults = {
        "width": 120,
        "height": 120,
        "radius": 1e6,
        "color": "#ffffff18",
        "border": 2,
        "border_color": "#ffffff40",
        "gamepad": "left",
    }

    _value = _pull = _pad = REST  # as last told; the holder's; the gamepad's
    _tilt = REST  # what `_value` will be, when it is next told
    _holder: int | None = None  # a pointer
    _told: Any = None  # the handler that is owed the return to rest
    _told_at = -math.inf

    @property
    def value(self) -> Point:
        return self._value

    def compose(self) -> Sequence[Node]:
        low, high = (1 - _KNOB) / 2, (1 + _KNOB) / 2
        place = {"anchor_min": (low, low), "anchor_max": (high, high), "width": 0, "height": 0}
        return [Node("Image", {**place, "radius": 1e6, "color": "#ffffffb0", "raycast": False})]

    def on_down(self, event: Event) -> None:
        if event.button == 0 and self._holder is None:
            self._holder = event.pointer
            self.on_drag(event)

    def on_drag_ready(self, event: Event) -> None:
        event.immediate = True

    def on_drag(self, event: Event) -> None:
        if event.pointer == self._holder and event.button == 0 and min(self.size) > 0:
            x, y = self.to_local(event.x, event.y)
            self._pull = 2 * x / self.size[0] - 1, 2 * y / self.size[1] - 1
            self._update()

    def on_up(self, event: Event) -> None:
        if event.pointer == self._holder and event.button == 0:
            self._holder = None
            self._update()

    def _follow(self, pad: Point, is_reachable: bool) -> None:
        self._pad = pad if is_reachable else REST
        if not is_reachable:
            self._holder = None
        self._update()

    def _update(self) -> None:
        raw = self._pad if self._holder is None else self._pull
        dead_zone = self.props.get("dead_zone")
        if not (is_number(dead_zone) and 0 <= dead_zone < 1):
            dead_zone = _DEAD_ZONE
        x, y = wanted = self._tilt = _shape(raw, dead_zone)
        travel = (1 - _KNOB) / 2
        dirty.set_shift(self.children[0], (x * travel * self.size[0], y * travel * self.size[1]))

        handler = self.props.get("on_change")
        is_replaced = isinstance(self._told, Grant) and handler != self._told
        if self._value != REST and (wanted == REST or is_replaced):
            self._value = REST
            run(self, self._told, Event("change"))
        now = self.tree._context.host.local_time()
        if wanted != self._value and now - self._told_at >= _INTERVAL - 1e-9:
            self._value, self._told, self._told_at = wanted, handler, now
            execute(self, Event("change"))


def _shape(raw: Point, dead_zone: float) -> Point:
    """Grow from 0 at the edge of the dead zone to 1 at the rim. Rounding never lengthens it."""
    length = math.hypot(*raw)
    if length <= dead_zone:
        return REST
    scale = (min(length, 1) - dead_zone) / (1 - dead_zone) / length
    x, y = (math.trunc(each * scale * 1000.000001) / 1000 for each in raw)
    return x, y


class Sticks:
    """A gamepad's stick goes to the Sticks and Controllers that ask for it, or else navigates."""

    def __init__(self, scene: Scene, focus: Focus, keyboard: Keyboard) -> None:
        self.pulls: dict[str, float] = {}  # of the triggers that are past their dead zone
        self._scene, self._focus, self._keyboard = scene, focus, keyboard
        self._axes = {"left": REST, "right": REST}
        self._known: list[Stick] = []  # with any that has gone since the last update
        self._navigated = REST

    def move(self, side: str, x: float, y: float) -> None:
        if side not in self._axes or not math.isfinite(x + y):
            raise ValueError(f'a stick is "left" or "right", at finite x and y: {(side, x, y)}')
        self._axes[side] = x, y
        self.update()

    def pull(self, side: str, amount: float) -> None:
        if side not in self._axes or not math.isfinite(amount):
            raise ValueError(f'a trigger is "left" or "right", from 0 to 1: {(side, amount)}')
        name = f"gamepad{side}trigger"
        self.pulls[name], _ = _shape((max(0, amount), 0), _DEAD_ZONE)
        if not self.pulls[name]:
            del self.pulls[name]
        if amount >= _PULLED and not self._keyboard.is_held(name):
            self._keyboard.down(name, None, False, False, False)
        elif amount <= _LET_GO:
            self._keyboard.up(name, None)

    def tilts(self, counts: Callable[[Widget], bool]) -> dict[str, Point]:
        """The sticks that are pushed, by name: the gamepad's, and those shown that count."""
        tilts = [(f"{side}stick", _shape(raw, _DEAD_ZONE)) for side, raw in self._axes.items()]
        shown = (each for each in self._scene.sticks if isinstance(each, Stick) and counts(each))
        tilts += [(key_name(each.name or ""), each._tilt) for each in shown]
        return {name: tilt for name, tilt in tilts if tilt != REST}

    def release_all(self) -> None:
        self.pulls.clear()
        self._axes = dict.fromkeys(self._axes, REST)
        self.update()

    def update(self) -> None:
        shown = [each for each in self._scene.sticks if isinstance(each, Stick)]
        sticks, self._known = dict.fromkeys([*self._known, *shown]), shown
        free = self._axes["left"] if math.hypot(*self._axes["left"]) > _DRIFT else REST
        for stick in sticks:
            side, is_reachable = str(stick.props["gamepad"]), self._focus.reachable(stick)
            stick._follow(self._axes.get(side, REST), is_reachable)
            if side == "left" and is_reachable:
                free = REST
        if free != REST and self._keyboard.binds("leftstick"):
            free = REST
        if free != self._navigated:
            self._navigated = free
            self._keyboard.navigate(*free)

    def press_again(self) -> None:
        """The server brought this player's sticks to rest when the connection dropped."""
        for stick in self._known:
            handler = stick.props.get("on_change")
            if stick.value != REST and stick._live and isinstance(handler, Grant):
                stick._told = handler  # after a restart, its token is new
                run(stick, handler, Event("change"))
