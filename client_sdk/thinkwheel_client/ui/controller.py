"""Controllers: they turn keys, buttons, sticks and the pointer into one input for each tick."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.controls.input_field import InputField
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.keyboard import Key, Keyboard
from thinkwheel_client.ui.pointers import Pointers
from thinkwheel_client.ui.scene import Scene, tree_order
from thinkwheel_client.ui.sticks import REST, Sticks
from thinkwheel_client.ui.widget import Widget, lineage
from thinkwheel_protocol.ui import values
from thinkwheel_protocol.ui.keys import STICKS, is_key, key_name
from thinkwheel_protocol.ui.node import walk

logger = logging.getLogger("thinkwheel_client")

_MOST_WAITING = 4  # presses, for one parameter
_STALE = 0.5  # seconds; no step has taken the press, so the entity was gone or the link down


class Devices(NamedTuple):
    """What the player's hands are doing now. Names are in lower case."""

    now: float
    down: set[str]  # keys and buttons, and the sticks that are pushed
    pulls: dict[str, float]  # of the triggers, from 0 to 1
    tilts: dict[str, Point]
    pointer: Point | None  # on the screen

    def strength(self, names: tuple[str, ...]) -> float:
        each = (self.pulls.get(name, int(name in self.down)) for name in map(key_name, names))
        return max(each, default=0)


class Latch:
    """Gives every press a tick of its own, in order, however short it was.

    Side 0 is the positive one, and 1 is an axis's negative one.
    """

    def __init__(self) -> None:
        self._now: list[float] = [0, 0]
        self._last: list[float] = [0, 0]  # as last taken
        self._waiting: list[tuple[int, float, float]] = []  # a side, its strength and a time

    @property
    def has_press(self) -> bool:
        return bool(self._waiting)

    def note(self, strengths: list[float], now: float) -> None:
        self._waiting = [press for press in self._waiting if now - press[2] <= _STALE]
        for side, strength in enumerate(strengths):
            if strength and not self._now[side] and len(self._waiting) < _MOST_WAITING:
                self._waiting.append((side, strength, now))
        self._now = strengths

    def take(self) -> float:
        taken = self._now.copy()
        for side, _, _ in self._waiting:  # it is not down before its turn
            taken[side] = 0
        # A second press waits for the tick that shows the first one's release.
        if self._waiting and not self._last[self._waiting[0][0]]:
            side, strength, _ = self._waiting.pop(0)
            taken[side] = self._now[side] or strength
        self._last = taken
        return taken[0] - taken[1]


class Controller(Key):
    """To the keyboard it is a Key with no handlers, so its keys and buttons do nothing else."""

    def changed(self, before: Mapping[str, Any]) -> None:
        self._entity: int = self.props["on_tick"].target
        self._parameters: dict[str, Any] = self.props["on_tick"].parameters
        if before.get("keys") != self.props["keys"]:
            self._report_unknown()
        if not before:
            self._latches: dict[str, Latch] = defaultdict(Latch)
            self._kept: dict[str, float] = {}  # the last of each aim and point
            self._aimed_away: dict[str, Point | None] = {}  # the pointer, as a stick left it

    def _report_unknown(self) -> None:
        """No server has checked a client's own tree."""
        names = (trail[-1].props.get("name", "") for trail in walk(_root(self).node))
        known = {*map(key_name, (*STICKS, *names))}
        if unknown := [key for key in self.props["keys"] if not (is_key(key) or key in known)]:
            logger.error("ui.Controller: no key, button or stick is named %s", ", ".join(unknown))

    def _note(self, devices: Devices, scene: Scene) -> None:
        for name, source in self._parameters.items():
            if isinstance(source, values.Axis):
                sides = [devices.strength(source.positive), devices.strength(source.negative)]
                self._latches[name].note(sides, devices.now)
            elif isinstance(source, values.Held):
                is_down = not devices.down.isdisjoint(map(key_name, source.controls))
                self._latches[name].note([is_down, 0], devices.now)
            elif isinstance(source, values.Aim):
                x, y = self._heading(name, source, devices, scene)
                if x or y:  # rounded, or noise in the last bit would keep the client from resting
                    self._kept[name] = math.floor(math.degrees(math.atan2(y, x)) * 100 + 0.5) / 100
            elif isinstance(source, values.Point) and devices.pointer:
                self._kept[name] = scene.camera.to_local(*devices.pointer)[source.axis or 0]

    def _heading(self, name: str, aim: values.Aim, devices: Devices, scene: Scene) -> Point:
        pointer, at = devices.pointer, scene.positions.get(aim.entity)
        for stick in map(key_name, aim.sticks):
            if stick in devices.tilts:
                self._aimed_away[name] = pointer
                return devices.tilts[stick]
        if pointer is None or at is None or pointer == self._aimed_away.get(name):
            return REST
        self._aimed_away[name] = None
        left, top, scale = scene.camera.view
        x, y = scene.in_pixels(at, scale, aim.entity)
        across, down = pointer[0] - left - x, pointer[1] - top - y
        return (across, down) if math.hypot(across, down) >= 0.5 else REST

    def _take(self, devices: Devices) -> dict[str, Any]:
        taken: dict[str, Any] = {}
        for name, source in self._parameters.items():
            if isinstance(source, values.Axis):
                tilts = (
                    devices.tilts.get(key_name(stick[:-2]), REST)["xy".index(stick[-1])]
                    for stick in source.sticks
                )
                taken[name] = max([self._latches[name].take(), *tilts], key=abs)
            elif isinstance(source, values.Held):
                taken[name] = self._latches[name].take() > 0
            elif not isinstance(source, values.Aim | values.Point):
                taken[name] = source
            elif name in self._kept:
                taken[name] = self._kept[name]
        return taken


class Controllers:
    """Steers each entity that has a Controller. While none of its own works, it gets no input."""

    def __init__(
        self,
        context: Context,
        scene: Scene,
        focus: Focus,
        keyboard: Keyboard,
        pointers: Pointers,
        sticks: Sticks,
    ) -> None:
        self._context, self._scene, self._focus = context, scene, focus
        self._keyboard, self._pointers, self._sticks = keyboard, pointers, sticks
        self._stops: dict[int, Callable[[], None]] = {}  # by entity

    def follow(self) -> list[Controller]:
        """Start and stop steering as Controllers come and go. Returns them in tree order."""
        shown = sorted(self._scene.controllers, key=tree_order)
        controllers = [each for each in shown if isinstance(each, Controller)]
        entities = dict.fromkeys(each._entity for each in controllers)
        for entity in self._stops.keys() - entities:
            self._stops.pop(entity)()
        for entity in entities:
            if entity not in self._stops:
                self._stops[entity] = self._context.host.steer(entity, partial(self._take, entity))
        return controllers

    def update(self) -> list[tuple[Controller, Devices]]:
        """Call it after every input, so that none is missed. Returns those that work."""
        if not (self._scene.controllers or self._stops):
            return []
        self._context.rebuild()
        working, selected = [], self._focus.selected
        is_typing = isinstance(selected, InputField) and selected.editing
        for controller in self.follow():
            if self._focus.reachable(controller) and not is_typing:
                working.append((controller, devices := self._devices(controller)))
                controller._note(devices, self._scene)
                if any(latch.has_press for latch in controller._latches.values()):
                    self._context.host.hurry(controller._entity)
            else:
                controller._latches.clear()
        return working

    def _take(self, entity: int) -> dict[str, Any]:
        taken: dict[str, Any] = {}
        for controller, devices in self.update():
            if controller._entity == entity:
                taken |= controller._take(devices)
        return taken

    def _devices(self, controller: Controller) -> Devices:
        def is_near(widget: Widget) -> bool:
            return self._focus.reachable(widget) and _root(widget) is _root(controller)

        tilts = self._sticks.tilts(is_near)
        buttons = [key_name(w.name) for w in self._pointers.pressed() if w.name and is_near(w)]
        down = {*self._keyboard.for_game(), *buttons, *tilts}
        now, pointer = self._context.host.local_time(), self._pointers.aiming()
        return Devices(now, down, self._sticks.pulls, tilts, pointer)


def _root(widget: Widget) -> Widget:
    return [*lineage(widget)][-1]
