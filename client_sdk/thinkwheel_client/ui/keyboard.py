"""Decides who gets a key: the focused control, a key binding, or navigation."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from typing import Any

from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.events import Event, act, execute, run
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.scene import Scene, tree_order
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.ui.keys import MODIFIERS, code_of, key_name, names_of
from thinkwheel_protocol.ui.values import Grant

_ARROWS = {"arrowleft": (-1, 0), "arrowright": (1, 0), "arrowup": (0, -1), "arrowdown": (0, 1)}
_GAMEPAD = {
    "gamepada": "enter", "gamepadb": "escape",
    **{arrow.replace("arrow", "gamepad"): arrow for arrow in _ARROWS},
}  # fmt: skip
"""The keys that a gamepad's buttons work controls as."""
_DEAD_ZONE = 0.6
_FIRST_REPEAT, _NEXT_REPEAT = 0.5, 0.1  # seconds


class Key(Widget):
    defaults = {"ignore_layout": True, "raycast": False}

    def to_local(self, x: float, y: float) -> Point:
        return self.tree.screen_to_world(x, y)


@dataclass(eq=False)
class Press:
    """A Key as it was when pressed. Its release is owed, however the tree changes meanwhile."""

    binding: Widget
    props: dict[str, Any]

    @property
    def keys(self) -> list[str]:
        return [key_name(key) for key in self.props.get("keys", ())]

    @property
    def is_granted(self) -> bool:
        return all(isinstance(self.props.get(name), Grant) for name in ("on_press", "on_release"))

    def is_like(self, other: Press) -> bool:
        return self.binding is other.binding and self.keys == other.keys


@dataclass(slots=True)
class Held:
    """A key that is down. It stays what it was then, though "1" may repeat or come up as "!"."""

    key: str
    names: list[str]
    at: Point = (0, 0)  # the pointer, for a mouse button
    bound_as: str = ""  # the one of `names` that it pressed its Keys by
    presses: list[Press] = field(default_factory=list)
    is_for_game: bool = False  # no control took it, so a Controller that comes later has it too


class Keyboard:
    def __init__(self, context: Context, scene: Scene, focus: Focus) -> None:
        self._context, self._scene, self._focus = context, scene, focus
        self._held: dict[str, Held] = {}  # by code
        self._after_dead_key = False
        self._direction: tuple[int, int] | None = None
        self._repeat_at = 0.0

    def down(self, key: str, code: str | None, shift: bool, ctrl: bool, alt: bool) -> bool:
        key = key_name(key)
        code, focus = code_of(key, code), self._focus
        selected, repeated = focus.selected, self._held.get(code)
        # A repeat would submit a field over and over, or type into the one that its Key opened.
        if repeated and (repeated.presses or key == "enter" or self._steers(repeated)):
            return True
        held = repeated or Held(key, names_of(self._unaccented(key), code, shift))
        key = _GAMEPAD.get(key, key)
        if selected and selected.take_key(key, shift, ctrl):
            self._held[code] = held
            return True
        if self._is_shortcut(key, ctrl, alt):
            return False
        if repeated and key != "tab":
            return key in _ARROWS or focus.page(key)
        self._held[code] = held
        # A game keeps its keys after a click on a button, but not once the player tabs to one.
        navigating = selected is not None and focus.visible
        if navigating and not ctrl and focus.page(key):
            return True
        navigates = key in _ARROWS or key in ("tab", "enter", "space", "escape")
        if not (repeated or (navigating and navigates)) and self._press(held):
            return True
        is_used = not (ctrl or alt) and self._navigate_by(key, shift)
        held.is_for_game &= not is_used
        return is_used

    def _steers(self, held: Held) -> bool:
        """Does a Controller have this key, though it was down before that was shown?"""
        keys = {k for p in self._offered() if p.binding in self._scene.controllers for k in p.keys}
        return held.is_for_game and not keys.isdisjoint(held.names)

    def _unaccented(self, key: str) -> str:
        """A dead key that was pressed by the way puts its accent on the next letter."""
        if key in MODIFIERS:
            return key
        is_accented, self._after_dead_key = self._after_dead_key, key == "dead"
        letter = unicodedata.normalize("NFD", key)[:1]
        return letter if is_accented and len(key) == 1 else key

    def _is_shortcut(self, key: str, ctrl: bool, alt: bool) -> bool:
        """Ctrl+R is the system's, unless Ctrl is down as one of the game's own keys."""
        bound = {held.key for held in self._held.values() if held.presses}
        unbound = (ctrl and not bound & {"control", "meta"}) or (alt and "alt" not in bound)
        return unbound and key not in MODIFIERS

    def _navigate_by(self, key: str, shift: bool) -> bool:
        focus, trap = self._focus, self._scene.trap
        selected = focus.selected
        if key == "tab":
            focus.tab(-1 if shift else 1)
            return focus.selected is not None
        if key in _ARROWS:
            self.navigate(*_ARROWS[key])
            return focus.selected is not None
        if key in ("enter", "space") and selected:
            focus.submit(key)
        elif key == "escape" and focus.carried:
            focus.drop(None)
        elif key == "escape" and selected and selected._hears("cancel"):
            execute(selected, Event("cancel"))
        elif key == "escape" and trap:
            execute(trap, Event("close"))
        elif key == "escape" and selected:
            focus.select(None)
        else:
            return focus.page(key)
        return True

    def up(self, key: str, code: str | None) -> None:
        key = key_name(key)
        named = (at for at, held in self._held.items() if held.key == key)
        self._release(code_of(key, code or next(named, None)))

    def binds(self, name: str) -> bool:
        return any(name in press.keys for press in self._offered())

    def press_mouse(self, name: str, at: Point) -> None:
        self._release(name)
        held = self._held[name] = Held(name, [name], at)
        self._press(held)

    def release_mouse(self, name: str, at: Point) -> None:
        if name in self._held:
            self._held[name].at = at
            self._release(name)

    def is_bound(self, key: str, code: str | None) -> bool:
        """Is this key holding a Key down?"""
        held = self._held.get(code_of(key_name(key), code))
        return bool(held and held.presses)

    def for_game(self) -> list[str]:
        """The names of the keys and buttons that are down, but for those that a control took."""
        held = (each for each in self._held.values() if each.is_for_game)
        return [
            name for each in held for name in ([each.bound_as] if each.bound_as else each.names)
        ]

    def is_held(self, key: str) -> bool:
        return any(held.key == key for held in self._held.values())

    def release_all(self) -> None:
        for code in list(self._held):
            self._release(code)
        self._direction = None

    def _release(self, code: str) -> None:
        held = self._held.pop(code, None)
        if held is None:
            return
        for press in held.presses:
            if press not in self._presses():
                event = Event("release", *held.at, key=held.bound_as)
                run(press.binding, press.props.get("on_release"), event)
                act(press.binding, press.props, event)
        if _ARROWS.get(_GAMEPAD.get(held.key, held.key)) == self._direction:
            self._direction = None

    def navigate(self, x: float, y: float) -> None:
        direction = None
        if x * x + y * y >= _DEAD_ZONE**2:
            direction = (1 if x > 0 else -1, 0) if abs(x) > abs(y) else (0, 1 if y > 0 else -1)
        if direction != self._direction:
            self._direction = direction
            self._move(_FIRST_REPEAT)

    def tick(self) -> None:
        if self._direction and self._context.host.local_time() >= self._repeat_at - 1e-9:
            self._move(_NEXT_REPEAT)

    def _move(self, wait: float) -> None:
        if self._direction:
            self._repeat_at = self._context.host.local_time() + wait
            self._focus.move(*self._direction)

    def press_again(self) -> None:
        """The server let go of this player's keys when the connection dropped."""
        stale = [held for held in self._held.values() if any(p.is_granted for p in held.presses)]
        for press in dict.fromkeys(self._presses()):
            # This counts only if the press itself arrived after the drop.
            if press.is_granted and press.binding._live:
                run(press.binding, press.binding.props.get("on_release"), Event("release"))
        for held in stale:
            held.presses = [press for press in held.presses if not press.is_granted]
        for held in stale:
            self._press(held, only_granted=True)

    def _press(self, held: Held, only_granted: bool = False) -> bool:
        """Press the Keys that have the best of its names, and none that has only another."""
        presses = self._offered()
        name = next((name for name in held.names if any(name in p.keys for p in presses)), "")
        held.bound_as, held.is_for_game = held.bound_as or name, True
        for press in presses:
            if held.bound_as in press.keys and (press.is_granted or not only_granted):
                earlier = next((each for each in self._presses() if each.is_like(press)), None)
                held.presses.append(earlier or press)
                event = Event("press", *held.at, key=held.bound_as)
                if earlier is None and only_granted:  # its actions have run already
                    run(press.binding, press.props["on_press"], event)
                elif earlier is None:
                    execute(press.binding, event)
        return bool(held.presses)

    def _offered(self) -> list[Press]:
        bindings = sorted(filter(self._focus.reachable, self._scene.keys), key=tree_order)
        return [Press(binding, binding.props) for binding in bindings]

    def _presses(self) -> list[Press]:
        return [press for held in self._held.values() for press in held.presses]
