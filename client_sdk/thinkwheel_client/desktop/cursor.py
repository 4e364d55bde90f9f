"""A UI tree's cursor as the window's."""

from contextlib import suppress

import pygame

_SYSTEM = {
    **dict.fromkeys(("pointer", "grab", "grabbing"), pygame.SYSTEM_CURSOR_HAND),
    "text": pygame.SYSTEM_CURSOR_IBEAM,
    "crosshair": pygame.SYSTEM_CURSOR_CROSSHAIR,
    "move": pygame.SYSTEM_CURSOR_SIZEALL,
    "not-allowed": pygame.SYSTEM_CURSOR_NO,
    "wait": pygame.SYSTEM_CURSOR_WAIT,
    "progress": pygame.SYSTEM_CURSOR_WAITARROW,
    "help": pygame.SYSTEM_CURSOR_ARROW,
    "ew-resize": pygame.SYSTEM_CURSOR_SIZEWE,
    "ns-resize": pygame.SYSTEM_CURSOR_SIZENS,
    "nwse-resize": pygame.SYSTEM_CURSOR_SIZENWSE,
    "nesw-resize": pygame.SYSTEM_CURSOR_SIZENESW,
}


class Cursor:
    """The "default" cursor is whichever the program had."""

    def __init__(self) -> None:
        self._name = "default"
        self._own: pygame.Cursor | None = None

    def show(self, name: str) -> None:
        if name == self._name:
            return
        before, self._name = self._name, name
        with suppress(pygame.error):  # there is no window, or the driver has no such cursor
            if before == "default":
                self._own = pygame.mouse.get_cursor()
            if name == "none":
                pygame.mouse.set_cursor((8, 8), (0, 0), (0,) * 8, (0,) * 8)
            elif name in _SYSTEM:
                pygame.mouse.set_cursor(_SYSTEM[name])
            elif self._own is not None:
                pygame.mouse.set_cursor(self._own)
