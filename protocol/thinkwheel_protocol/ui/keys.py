"""The names that `ui.Key` takes, in any case, and which of them a press goes by."""

from collections.abc import Iterable
from string import ascii_lowercase

from thinkwheel_protocol.errors import nearest

NAMES = (
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Enter", "Tab", "Space", "Escape"),
    *("Backspace", "Delete", "Insert", "Home", "End", "PageUp", "PageDown", "Shift", "Control"),
    *("Alt", "AltGraph", "Meta", "CapsLock", "NumLock", "ScrollLock", "Pause", "PrintScreen"),
    *("ContextMenu", "Clear", *(f"F{number}" for number in range(1, 25))),
)
"""The keys that type nothing, by `KeyboardEvent.key`."""
US_LAYOUT = {
    **{f"Key{letter.upper()}": letter * 2 for letter in ascii_lowercase},
    **{f"Digit{digit}": f"{digit}{shifted}" for digit, shifted in enumerate(")!@#$%^&*(")},
    "Backquote": "`~", "Minus": "-_", "Equal": "=+", "BracketLeft": "[{", "BracketRight": "]}",
    "Backslash": "\\|", "Semicolon": ";:", "Quote": "'\"", "Comma": ",<", "Period": ".>",
    "Slash": "/?",
    **{f"Numpad{digit}": str(digit) * 2 for digit in range(10)},
    "NumpadAdd": "++", "NumpadSubtract": "--", "NumpadMultiply": "**", "NumpadDivide": "//",
    "NumpadDecimal": "..",
}  # fmt: skip
"""By `KeyboardEvent.code`, what a key types without Shift and with it, in lower case."""
PLACES = (
    *US_LAYOUT,
    *(key + side for key in ("Shift", "Control", "Alt", "Meta") for side in ("Left", "Right")),
    *("NumpadEnter", "IntlBackslash", "IntlRo", "IntlYen"),
)
"""Keys by where they are: `KeyboardEvent.code`."""
MOUSE = ("MouseLeft", "MouseMiddle", "MouseRight", "MouseBack", "MouseForward")
"""In the order of `MouseEvent.button`."""
GAMEPAD = tuple(f"Gamepad{name}" for name in (
    "A", "B", "X", "Y", "LeftBumper", "RightBumper", "LeftTrigger", "RightTrigger", "Back", "Start",
    "LeftStick", "RightStick", "Up", "Down", "Left", "Right",
))  # fmt: skip
"""In the order of a browser's standard gamepad."""
BUTTONS = (*MOUSE, *GAMEPAD)
TRIGGERS = ("GamepadLeftTrigger", "GamepadRightTrigger")
STICKS = ("LeftStick", "RightStick")
"""A gamepad's, for a Controller. "GamepadLeftStick" is the button under one."""
MODIFIERS = ("shift", "control", "alt", "altgraph", "meta")

_NAMED = frozenset(name.lower() for name in NAMES)
_TYPED = {code.lower(): tuple(typed) for code, typed in US_LAYOUT.items()}
_CODES = {
    **{character: code for code, typed in reversed(_TYPED.items()) for character in typed},
    **{name: f"{name}left" for name in MODIFIERS},
    "altgraph": "altright",
}
_BY_LOWER = {name.lower(): name for name in (*NAMES, *PLACES, *BUTTONS)}
_ALIASES = {"esc": "Escape", "ctrl": "Control", "return": "Enter", "del": "Delete"}


def key_name(key: str) -> str:
    """Case is ignored, so that neither Shift nor Caps Lock changes a letter's name."""
    return {" ": "space", "İ": "i"}.get(key) or key.lower()


def code_of(key: str, code: str | None) -> str:
    """Where a key is, in lower case. If the frontend cannot tell, where a US keyboard has it."""
    return _CODES.get(key, key) if code in (None, "", "Unidentified") else str(code).lower()


def names_of(key: str, code: str, shift: bool) -> list[str]:
    """What a binding may call a press, best first: its place, its own name, its US name."""
    # With Caps Lock and Escape swapped, the code "Escape" is not the key that "Escape" means.
    names = [key] if code in _NAMED else [code, key]
    if key in _NAMED or (len(key) == 1 and key in ascii_lowercase):
        return names
    plain, shifted = _TYPED.get(code, (code, code))
    return [*names, shifted, plain] if shift else [*names, plain]


def check_key(key: object) -> None:
    """A name that no key has would never fire, and nothing else would say so."""
    if not isinstance(key, str):
        raise TypeError(f'ui.Key takes each name on its own, as in ui.Key("w", "a"), not {key!r}')
    if not is_key(key):
        problem = "is neither one character nor the name of a key"
        raise ValueError(f"ui.Key: {key!r} {problem}{advice_on(key)}")


def is_key(name: str) -> bool:
    return len(name) == 1 or name.lower() in _BY_LOWER


def advice_on(name: str, others: Iterable[str] = ()) -> str:
    """The key, or the one of `others`, that a wrong name may have meant."""
    meant = _ALIASES.get(name.lower()) or _BY_LOWER.get(f"arrow{name.lower()}")
    return f"; did you mean {meant!r}?" if meant else nearest(name, [*others, *_BY_LOWER.values()])
