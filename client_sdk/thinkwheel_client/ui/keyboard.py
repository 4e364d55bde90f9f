"""Decides who gets a key: the focused control, a key binding, or navigation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from thinkwheel_client.ui.events import Event, execute, run
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.scene import Scene, tree_order
from thinkwheel_client.ui.widget import Context, Widget
from thinkwheel_protocol.ui.values import Grant

_ARROWS = {"arrowleft": (-1, 0), "arrowright": (1, 0), "arrowup": (0, -1), "arrowdown": (0, 1)}
_DEAD_ZONE = 0.6
_FIRST_REPEAT, _NEXT_REPEAT = 0.5, 0.1  # seconds


def key_name(key: str) -> str:
    """Case is ignored, so that a key pressed before Shift is still released."""
    return "space" if key == " " else key.lower()


class Key(Widget):
    defaults = {"ignore_layout": True, "raycast": False}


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


class Keyboard:
    def __init__(self, context: Context, scene: Scene, focus: Focus) -> None:
        self._context, self._scene, self._focus = context, scene, focus
        self._held: dict[str, list[Press]] = {}  # each key that is down, with what it pressed
        self._direction: tuple[int, int] | None = None
        self._repeat_at = 0.0

    def down(self, key: str, shift: bool, ctrl: bool) -> bool:
        focus, trap = self._focus, self._scene.trap
        selected = focus.selected
        if key == "enter" and key in self._held:  # a repeat would submit a field over and over
            return True
        if selected and selected.take_key(key, shift, ctrl):
            self._held.setdefault(key, [])
            return True
        if key in self._held and key != "tab":  # the system's repeat
            return bool(self._held[key]) or key in _ARROWS
        self._held[key] = []
        # A game keeps its keys after a click on a button, but not once the player tabs to one.
        navigating = selected is not None and focus.visible
        navigates = key in _ARROWS or key in ("tab", "enter", "space", "escape")
        if not (navigating and navigates) and not ctrl and self._press(key):
            return True
        if ctrl:
            return False
        if key == "tab":
            focus.tab(-1 if shift else 1)
            return focus.selected is not None
        if key in _ARROWS:
            self.navigate(*_ARROWS[key])
            return focus.selected is not None
        if key in ("enter", "space") and selected:
            execute(selected, Event("submit"))
        elif key == "escape" and selected and selected._hears("cancel"):
            execute(selected, Event("cancel"))
        elif key == "escape" and trap:
            execute(trap, Event("close"))
        elif key == "escape" and selected:
            focus.select(None)
        else:
            return False
        return True

    def up(self, key: str) -> None:
        for press in self._held.pop(key, ()):
            if press not in self._presses():
                run(press.binding, press.props.get("on_release"), Event("release", key=key))
        if _ARROWS.get(key) == self._direction:
            self._direction = None

    def release_all(self) -> None:
        for key in list(self._held):
            self.up(key)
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
        keys = [key for key, presses in self._held.items() if any(p.is_granted for p in presses)]
        for key in keys:
            self._held[key] = [press for press in self._held[key] if not press.is_granted]
        for key in keys:
            self._press(key, only_granted=True)

    def _press(self, key: str, only_granted: bool = False) -> bool:
        for binding in sorted(self._scene.keys, key=tree_order):
            press = Press(binding, binding.props)
            if key not in press.keys or not self._focus.reachable(binding):
                continue
            if press.is_granted or not only_granted:
                earlier = next((each for each in self._presses() if each.is_like(press)), None)
                self._held.setdefault(key, []).append(earlier or press)
                if earlier is None:
                    execute(binding, Event("press", key=key))
        return bool(self._held.get(key))

    def _presses(self) -> list[Press]:
        return [press for presses in self._held.values() for press in presses]
