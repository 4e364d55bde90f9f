"""pygame's events as a UI tree's input."""

import pygame
from pygame.event import Event

from thinkwheel_protocol.ui.keys import MOUSE

from ..ui import EditedField, UiTree
from ..ui.internal import is_bound
from .gamepads import Gamepads
from .keys import code_of, name_of

WHEEL_PIXELS = 60
"""For one notch."""
_BUTTONS = {
    pygame.BUTTON_LEFT: 0, pygame.BUTTON_MIDDLE: 1, pygame.BUTTON_RIGHT: 2,
    pygame.BUTTON_X1: 3, pygame.BUTTON_X2: 4,
}  # fmt: skip
_MOUSE = (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP, pygame.MOUSEWHEEL)
_FINGER = (pygame.FINGERMOTION, pygame.FINGERDOWN, pygame.FINGERUP)


class Input:
    def __init__(self, ui: UiTree) -> None:
        self._ui = ui
        self._gamepads = Gamepads(ui)
        self._mouse = (0, 0)
        self._fingers: dict[tuple[int, int], int] = {}
        self._is_spent = False  # the last key opened the field or holds a Key, so it types nothing
        self._composing: EditedField | None = None

    def handle(self, event: Event) -> bool:
        if event.type in (pygame.MOUSEBUTTONDOWN, pygame.FINGERDOWN, pygame.WINDOWFOCUSLOST):
            self._composing = None  # an input method may drop its draft without a word
        if event.type in _MOUSE:
            # SDL repeats the first finger as a mouse.
            return not getattr(event, "touch", False) and self._handle_mouse(event)
        if event.type in _FINGER:
            return self._handle_finger(event)
        if event.type == pygame.KEYDOWN:
            return self._press(event)
        if event.type == pygame.TEXTINPUT and self._ui.editing and not self._is_spent:
            self._composing = None
            self._ui.type_text(event.text)
            return True
        if event.type == pygame.TEXTEDITING and self._ui.editing and not self._is_spent:
            self._compose(self._ui.editing, event.text)
            return True
        if event.type == pygame.KEYUP:
            self._is_spent = False
            self._ui.key_up(name_of(event), code_of(event))
        elif event.type == pygame.WINDOWLEAVE and not any(pygame.mouse.get_pressed()):
            self._ui.pointer_cancel()
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._fingers.clear()
            self._ui.blur()
        return self._gamepads.handle(event)

    def _handle_mouse(self, event: Event) -> bool:
        x, y = self._mouse = getattr(event, "pos", self._mouse)
        is_ours = bool(self._ui.raycast(x, y))
        if event.type == pygame.MOUSEMOTION:
            self._ui.pointer_move(x, y)
        elif event.type == pygame.MOUSEWHEEL:
            self._ui.wheel(x, y, event.precise_x * WHEEL_PIXELS, -event.precise_y * WHEEL_PIXELS)
        elif event.button in _BUTTONS:
            is_down, button = event.type == pygame.MOUSEBUTTONDOWN, _BUTTONS[event.button]
            was_bound = is_bound(self._ui, MOUSE[button], None)
            (self._ui.pointer_down if is_down else self._ui.pointer_up)(x, y, button)
            return is_ours or was_bound or is_bound(self._ui, MOUSE[button], None)
        return is_ours

    def _handle_finger(self, event: Event) -> bool:
        x, y = event.x * self._ui.screen[0], event.y * self._ui.screen[1]
        finger = (event.touch_id, event.finger_id)
        pointer = self._fingers.setdefault(finger, max(self._fingers.values(), default=0) + 1)
        is_ours = bool(self._ui.raycast(x, y))
        if event.type == pygame.FINGERMOTION:
            self._ui.pointer_move(x, y, pointer, touch=True)
        elif event.type == pygame.FINGERDOWN:
            self._ui.pointer_down(x, y, 0, pointer, touch=True)
        else:
            del self._fingers[finger]
            self._ui.pointer_up(x, y, 0, pointer, touch=True)
        return is_ours

    def _compose(self, field: EditedField, draft: str) -> None:
        """Show an input method's draft as the selection, for the next one to replace."""
        if draft or self._composing is field:
            start = field.selection[0]
            self._ui.type_text(draft)
            self._ui.set_text(field.text, start, field.selection[1])
        self._composing = field if draft else None

    def _press(self, event: Event) -> bool:
        name, code, field = name_of(event), code_of(event), self._ui.editing
        if field and field is self._composing:
            return True  # Enter, Backspace and the arrows are the input method's
        shift = bool(event.mod & pygame.KMOD_SHIFT)
        # Windows reports AltGr, which types characters, as Ctrl and Alt.
        ctrl = bool(event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI))
        ctrl = ctrl and not event.mod & pygame.KMOD_ALT
        alt = bool(event.mod & pygame.KMOD_LALT) and not event.mod & pygame.KMOD_CTRL
        if ctrl and not name.isascii() and code and code.startswith("Key"):
            name = code[-1].lower()  # Ctrl+V pastes on a Russian keyboard too
        if field and ctrl and name == "v":
            self._ui.type_text(pygame.scrap.get_text())
        elif field and ctrl and name in ("c", "x") and field.selected_text:
            pygame.scrap.put_text(field.selected_text)
            if name == "x":
                self._ui.type_text("")
        is_used = self._ui.key_down(name, shift, ctrl, code, alt)
        began_editing = field is None and self._ui.editing is not None
        self._is_spent = began_editing or is_bound(self._ui, name, code)
        return is_used
