"""The names that `ui.Key` takes: a character, or a browser's `KeyboardEvent.key`, in any case."""

from thinkwheel_protocol.errors import nearest

NAMES = (
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Enter", "Tab", "Space", "Escape"),
    *("Backspace", "Delete", "Insert", "Home", "End", "PageUp", "PageDown", "Shift", "Control"),
    *("Alt", "AltGraph", "Meta", "CapsLock", "NumLock", "ScrollLock", "Pause", "PrintScreen"),
    *("ContextMenu", "Clear", *(f"F{number}" for number in range(1, 25))),
)
_BY_LOWER = {name.lower(): name for name in NAMES}
_ALIASES = {"esc": "Escape", "ctrl": "Control", "return": "Enter", "del": "Delete"}


def check_key(key: object) -> None:
    """A name that no key has would never fire, and nothing else would say so."""
    if not isinstance(key, str):
        raise TypeError(f'ui.Key takes each name on its own, as in ui.Key("w", "a"), not {key!r}')
    name = key.lower()
    if len(key) == 1 or name in _BY_LOWER:
        return
    bare = name.removeprefix("key").removeprefix("digit")
    meant = bare if len(bare) == 1 else _ALIASES.get(name) or _BY_LOWER.get(f"arrow{name}")
    advice = f"; did you mean {meant!r}?" if meant else nearest(key, NAMES)
    raise ValueError(f"ui.Key: {key!r} is neither one character nor the name of a key{advice}")
