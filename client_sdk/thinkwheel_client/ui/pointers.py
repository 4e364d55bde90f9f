"""Turns presses and moves into hovers, clicks and drags. A mouse and a finger share one path."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from thinkwheel_client.ui.events import Event, execute, execute_hierarchy, find_handler, route
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.keyboard import Keyboard
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.widget import Tree, Widget
from thinkwheel_protocol.ui.keys import MOUSE, key_name

_DRAG_THRESHOLD = 10  # density-independent units
_DOUBLE_CLICK = 0.3  # seconds
_SLOW_DOUBLE_CLICK = 0.5
_CLICKS = ("click", "middle_click", "right_click")
_DRAGS = ("drag_start", "drag", "drag_end")
_MOUSE_KEYS = {button: name.lower() for button, name in enumerate(MOUSE)}


@dataclass(slots=True)
class Press:
    button: int
    start: Point
    clicks: int = 1
    target: Widget | None = None  # it is owed an up
    click_target: Widget | None = None
    drag_target: Widget | None = None
    immediate: bool = False
    dragging: bool = False
    is_on_ground: bool = False
    member: int | None = None


@dataclass(slots=True)
class Pointer:
    id: int
    touch: bool
    at: Point
    hovered: list[Widget] = field(default_factory=list)  # the hit, then its route
    presses: dict[int, Press] = field(default_factory=dict)

    @property
    def hit(self) -> Widget | None:
        return self.hovered[0] if self.hovered else None

    def event(self, kind: str, press: Press | None = None, delta: Point = (0, 0)) -> Event:
        event = Event(kind, *self.at, pointer=self.id, touch=self.touch, delta=delta)
        if press:
            event.button, event.start, event.clicks = press.button, press.start, press.clicks
            event.member = press.member
            if press.dragging and press.drag_target and "drag_data" in press.drag_target.props:
                event.dragged = press.drag_target
        return event


class Pointers:
    def __init__(
        self,
        tree: Tree,
        scene: Scene,
        focus: Focus,
        keyboard: Keyboard,
        hit: Callable[[float, float], Widget | None],
    ) -> None:
        self._keyboard = keyboard
        self._tree, self._scene, self._focus, self._hit = tree, scene, focus, hit
        self._pointers: dict[int, Pointer] = {}
        self._last_press: dict[int, tuple[Widget | None, float, int]] = {}  # by button
        self._last_aim: tuple[Widget | None, Point, float] = None, (0, 0), -math.inf

    def __iter__(self) -> Iterator[Pointer]:
        return iter(self._pointers.values())

    def position(self, pointer: int) -> Point | None:
        return self._pointers[pointer].at if pointer in self._pointers else None

    def pressed(self) -> list[Widget]:
        """The Buttons that a finger or the left button is holding down."""
        targets = (pointer.presses[0].target for pointer in self if 0 in pointer.presses)
        return [each for each in targets if each and each.node.type == "Button"]

    def aiming(self) -> Point | None:
        """Where a finger that landed on the ground is, or else the mouse."""
        fingers = (p for p in self if p.touch and 0 in p.presses and p.presses[0].is_on_ground)
        pointer = next(fingers, None) or next((p for p in self if not p.touch), None)
        return None if pointer is None else pointer.at

    def move(self, identity: int, touch: bool, at: Point) -> Pointer:
        pointer = self._pointers.setdefault(identity, Pointer(identity, touch, at))
        delta = at[0] - pointer.at[0], at[1] - pointer.at[1]
        arrived = not pointer.hovered
        pointer.at, pointer.touch = at, touch
        self._hover(pointer, self._hit(*at))
        if delta != (0, 0) or (arrived and not touch):
            for widget in pointer.hovered:
                execute(widget, pointer.event("pointer_move", None, delta))
            for press in list(pointer.presses.values()):
                self._drag(pointer, press, delta)
            self._roll(pointer)
        return pointer

    def down(self, identity: int, touch: bool, at: Point, button: int) -> None:
        pointer = self.move(identity, touch, at)
        if button in pointer.presses:  # its release happened where the frontend could not see it
            self._release(pointer, button, None)
        if button == 0 and self._is_stray(at):
            return
        is_on_ground = _is_on_ground(pointer, button)
        if is_on_ground and not touch and self._keyboard.binds(_MOUSE_KEYS[button]):
            self._focus.pressed(None, button)
            self._keyboard.press_mouse(_MOUSE_KEYS[button], at)
            return
        if not 0 <= button < len(_CLICKS):
            return
        hit = pointer.hit
        press = pointer.presses[button] = Press(button, at, is_on_ground=is_on_ground)
        press.member = hit._member_at(at) if hit else None
        self._focus.pressed(hit, button)
        receiver = _if_live(find_handler(hit, "down", "up"))
        press.click_target = _if_live(find_handler(hit, _CLICKS[button]))
        press.target = receiver or press.click_target

        now, clicked = self._tree._context.host.local_time(), press.click_target or receiver
        before, then, clicks = self._last_press.get(button, (None, -math.inf, 0))
        if clicked is before and now - then < _DOUBLE_CLICK:
            press.clicks = clicks + 1
        self._last_press[button] = clicked, now, press.clicks
        execute(receiver, pointer.event("down", press))

        press.drag_target = _draggable(hit)
        ready = pointer.event("drag_ready", press)
        execute(press.drag_target, ready)
        press.immediate = ready.immediate

    def up(self, identity: int, touch: bool, at: Point, button: int) -> None:
        pointer = self.move(identity, touch, at)
        self._release(pointer, button, pointer.hit)
        if touch:
            self.cancel(identity)
        elif button in _MOUSE_KEYS:
            self._keyboard.release_mouse(_MOUSE_KEYS[button], at)

    def cancel(self, identity: int) -> None:
        """Release a pointer over nothing, and forget it."""
        if pointer := self._pointers.pop(identity, None):
            for button in list(pointer.presses):
                self._release(pointer, button, None)
            for name in () if pointer.touch else _MOUSE_KEYS.values():
                self._keyboard.release_mouse(name, pointer.at)
            self._hover(pointer, None)

    def cancel_all(self) -> None:
        for identity in list(self._pointers):
            self.cancel(identity)

    def wheel(self, at: Point, delta: Point) -> bool:
        return execute_hierarchy(self._hit(*at), Event("scroll", *at, delta=delta)) is not None

    def rehover(self) -> None:
        """Follow what has moved under pointers that have not."""
        for pointer in list(self._pointers.values()):
            self._hover(pointer, self._hit(*pointer.at))

    def forget_aim(self) -> None:
        self._last_aim = None, (0, 0), -math.inf

    def _is_stray(self, at: Point) -> bool:
        """Is this the second half of a double click, whose first opened or closed a dialog?"""
        trap, start, then = self._last_aim
        now = self._tree._context.host.local_time()
        is_near = math.dist(at, start) < _DRAG_THRESHOLD * self._tree.density
        if trap is not self._scene.trap and is_near and now - then < _SLOW_DOUBLE_CLICK:
            return True
        self._last_aim = self._scene.trap, at, now
        return False

    def _hover(self, pointer: Pointer, hit: Widget | None) -> None:
        before, pointer.hovered = pointer.hovered, list(route(hit))
        for widget in before:
            if widget not in pointer.hovered:
                execute(widget, pointer.event("exit"))
        for widget in pointer.hovered:
            if widget not in before:
                execute(widget, pointer.event("enter"))

    def _roll(self, pointer: Pointer) -> None:
        """A thumb goes from one of a Controller's Buttons to the next without lifting."""
        press = pointer.presses.get(0)
        if press and self._steers(press.target):
            button = next(filter(self._steers, pointer.hovered), press.target)
            if button is not press.target:
                execute(press.target, pointer.event("up", press))
                press.target, press.click_target = button, None
                execute(button, pointer.event("down", press))

    def _steers(self, widget: Widget | None) -> bool:
        if not (widget and widget._live and widget.name and widget.node.type == "Button"):
            return False
        return any(key_name(widget.name) in each.props["keys"] for each in self._scene.controllers)

    def _drag(self, pointer: Pointer, press: Press, delta: Point) -> None:
        moved = pointer.at[0] - press.start[0], pointer.at[1] - press.start[1]
        is_far = math.hypot(*moved) >= _DRAG_THRESHOLD * self._tree.density
        if is_far and pointer.touch and press.target and press.target.node.type == "Camera":
            self._forget_clicks_in_pinch(press.target)
        if press.drag_target and not press.dragging and (is_far or press.immediate):
            self._start_drag(pointer, press, moved)
        if press.dragging:
            event = pointer.event("drag", press, delta)
            if event.dragged:
                self._scene.drag_offsets[event.dragged] = moved
                self._scene.dirty = True
            execute(press.drag_target, event)

    def _forget_clicks_in_pinch(self, camera: Widget) -> None:
        """The world moves with the fingers, so each is still on what it pressed."""
        presses = [p for each in self if each.touch for p in each.presses.values()]
        fingers = [press for press in presses if press.target is camera]
        if len(fingers) > 1 and (camera.props.get("pan") or "zoom_range" in camera.props):
            for press in fingers:
                press.click_target = None

    def _start_drag(self, pointer: Pointer, press: Press, moved: Point) -> None:
        press.dragging = True
        while press.drag_target:
            event, was_live = pointer.event("drag_start", press, moved), press.drag_target._live
            execute(press.drag_target, event)
            if was_live and not event._declined:
                break
            above = list(route(press.drag_target))[1:]
            press.drag_target = _draggable(above[0] if above else None)
        else:
            press.dragging = False
            return
        press.click_target = None
        if press.target is not press.drag_target:
            execute(press.target, pointer.event("up", press))
            press.target = None

    def _release(self, pointer: Pointer, button: int, hit: Widget | None) -> None:
        press = pointer.presses.pop(button, None)
        if press is None:
            return
        execute(press.target, pointer.event("up", press))
        if press.click_target and hit and self._is_click(pointer, press, hit):
            execute(press.click_target, pointer.event(_CLICKS[button], press))
        if press.dragging and press.drag_target:
            if self._scene.drag_offsets.pop(press.drag_target, None):
                self._scene.dirty = True
            execute_hierarchy(hit, pointer.event("drop", press))
            execute(press.drag_target, pointer.event("drag_end", press))

    def _is_click(self, pointer: Pointer, press: Press, hit: Widget) -> bool:
        """A member that walks away from a press, or into it, does not change what was clicked."""
        if press.member is not None or hit in self._scene.swarms:
            return math.dist(pointer.at, press.start) < _DRAG_THRESHOLD * self._tree.density
        return press.click_target is find_handler(hit, _CLICKS[press.button])


def _is_on_ground(pointer: Pointer, button: int) -> bool:
    """Or on whatever in the world has no use for the button. There, a Key has the mouse."""
    if button not in _MOUSE_KEYS:
        return False
    if button >= len(_CLICKS):
        return True
    uses = ("down", "up", _CLICKS[button], *_DRAGS)
    return not any(
        not each._space.in_world or "drag_data" in each.props or any(map(each._hears, uses))
        for each in pointer.hovered
        if each.node.type != "Camera"
    )


def _if_live(widget: Widget | None) -> Widget | None:
    return widget if widget and widget._live else None


def _draggable(hit: Widget | None) -> Widget | None:
    for widget in route(hit):
        if widget._live and ("drag_data" in widget.props or any(map(widget._hears, _DRAGS))):
            return widget
    return None
