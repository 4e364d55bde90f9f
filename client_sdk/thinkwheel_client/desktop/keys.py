"""pygame's keys, as a browser names them."""

from string import ascii_uppercase

import pygame
from pygame.event import Event

_NAMES = {
    "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
    "return": "Enter", "ctrl": "Control", "alt gr": "AltGraph", "super": "Meta", "break": "Pause",
    "menu": "ContextMenu", "compose": "ContextMenu",
}  # fmt: skip
# SDL's scancodes are the usage ids of USB keyboards. Each run of codes starts at its number.
_RUNS = {
    4: [f"Key{letter}" for letter in ascii_uppercase],
    30: [f"Digit{digit}" for digit in "1234567890"],
    40: ["Enter", "Escape", "Backspace", "Tab", "Space", "Minus", "Equal", "BracketLeft"],
    48: ["BracketRight", "Backslash", "Backslash", "Semicolon", "Quote", "Backquote", "Comma"],
    55: ["Period", "Slash", "CapsLock"],
    84: ["NumpadDivide", "NumpadMultiply", "NumpadSubtract", "NumpadAdd", "NumpadEnter"],
    89: [*(f"Numpad{digit}" for digit in "1234567890"), "NumpadDecimal", "IntlBackslash"],
    135: ["IntlRo", "KanaMode", "IntlYen"],
    224: [key + side for side in ("Left", "Right") for key in ("Control", "Shift", "Alt", "Meta")],
}
_CODES = {at: code for first, run in _RUNS.items() for at, code in enumerate(run, first)}


def code_of(event: Event) -> str | None:
    """None for the keys, such as the arrows, whose name says where they are."""
    return _CODES.get(getattr(event, "scancode", 0))


def name_of(event: Event) -> str:
    typed: str = getattr(event, "unicode", "")
    if len(typed) == 1 and typed.isprintable():
        return typed
    if 0x7F < event.key < 0x110000:  # pygame has no name for "ц"
        return chr(event.key)
    name = pygame.key.name(event.key)
    if len(name) == 3 and name[0] == "[":  # the number pad
        return name[1]
    name = name.removeprefix("left ").removeprefix("right ")
    return _NAMES.get(name, name.replace(" ", "")) or "Unidentified"
