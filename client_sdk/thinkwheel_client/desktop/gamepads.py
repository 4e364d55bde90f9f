"""SDL's game controllers as a UI tree's keys and sticks. Any of them can play."""

import logging
import math

import pygame
from pygame._sdl2 import controller
from pygame.event import Event

from thinkwheel_protocol.ui.keys import GAMEPAD

from ..ui import UiTree

logger = logging.getLogger("thinkwheel_client")

_BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: "GamepadA",
    pygame.CONTROLLER_BUTTON_B: "GamepadB",
    pygame.CONTROLLER_BUTTON_X: "GamepadX",
    pygame.CONTROLLER_BUTTON_Y: "GamepadY",
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: "GamepadLeftBumper",
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: "GamepadRightBumper",
    pygame.CONTROLLER_BUTTON_BACK: "GamepadBack",
    pygame.CONTROLLER_BUTTON_START: "GamepadStart",
    pygame.CONTROLLER_BUTTON_LEFTSTICK: "GamepadLeftStick",
    pygame.CONTROLLER_BUTTON_RIGHTSTICK: "GamepadRightStick",
    pygame.CONTROLLER_BUTTON_DPAD_UP: "GamepadUp",
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: "GamepadDown",
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: "GamepadLeft",
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: "GamepadRight",
}
_TRIGGERS = {
    pygame.CONTROLLER_AXIS_TRIGGERLEFT: "left",
    pygame.CONTROLLER_AXIS_TRIGGERRIGHT: "right",
}
_STICKS = {
    "left": (pygame.CONTROLLER_AXIS_LEFTX, pygame.CONTROLLER_AXIS_LEFTY),
    "right": (pygame.CONTROLLER_AXIS_RIGHTX, pygame.CONTROLLER_AXIS_RIGHTY),
}
_FULL = 32767


class Gamepads:
    def __init__(self, ui: UiTree) -> None:
        self._ui = ui
        self._open: list[controller.Controller] = []  # SDL reports only those that are open
        self._axes: dict[tuple[int, int], float] = {}  # by gamepad and axis
        self._has_focus = True
        self._open_all()

    def handle(self, event: Event) -> bool:
        """Return whether a Key or a control used it."""
        if event.type == pygame.CONTROLLERDEVICEADDED:
            self._open_all()
        elif event.type in (pygame.CONTROLLERDEVICEREMOVED, pygame.WINDOWFOCUSLOST):
            self._let_go()
        if event.type in (pygame.WINDOWFOCUSGAINED, pygame.WINDOWFOCUSLOST):
            self._has_focus = event.type == pygame.WINDOWFOCUSGAINED
        elif not self._has_focus:
            return False
        elif event.type == pygame.CONTROLLERBUTTONDOWN and event.button in _BUTTONS:
            return self._ui.key_down(_BUTTONS[event.button])
        elif event.type == pygame.CONTROLLERBUTTONUP and event.button in _BUTTONS:
            self._ui.key_up(_BUTTONS[event.button])
        elif event.type == pygame.CONTROLLERAXISMOTION:
            self._move(event.instance_id, event.axis, event.value / _FULL)
        return False

    def _open_all(self) -> None:
        try:
            controller.init()
            indexes = filter(controller.is_controller, range(controller.get_count()))
            self._open = [controller.Controller(index) for index in indexes]
        except RuntimeError as error:  # as pygame's errors are
            logger.warning("cannot open the gamepads: %s", error)

    def _move(self, gamepad: int, axis: int, value: float) -> None:
        self._axes[gamepad, axis] = value
        if axis in _TRIGGERS:
            pulls = (pull for (_, its), pull in self._axes.items() if its == axis)
            self._ui.move_trigger(_TRIGGERS[axis], max(pulls))
        for side, (x, y) in _STICKS.items():
            if axis in (x, y):
                get = self._axes.get
                tilts = [(get((pad, x), 0), get((pad, y), 0)) for pad, _ in self._axes]
                self._ui.move_stick(side, *max(tilts, key=lambda tilt: math.hypot(*tilt)))

    def _let_go(self) -> None:
        self._axes.clear()
        for name in GAMEPAD:
            self._ui.key_up(name)
        for side in _STICKS:
            self._ui.move_stick(side, 0, 0)
            self._ui.move_trigger(side, 0)
