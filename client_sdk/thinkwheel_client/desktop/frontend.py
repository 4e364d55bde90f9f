"""A client's UI in a pygame program: events in, pixels out."""

from collections.abc import Iterable
from os import PathLike

import pygame
from pygame.event import Event

from ..client import Client, session_of
from ..session import Status
from ..ui.draw import Command
from .input import Input
from .prompts import Dialogs
from .renderer import Renderer
from .sprites import Sprites


class Frontend:
    """A client's UI in a pygame program: events in, pixels out. `font` is a font file."""

    density: float
    """The number of pixels to a unit of layout."""
    renderer: Renderer
    """What draws the list that `update` returns."""

    def __init__(
        self, client: Client, *, font: str | PathLike[str] | None = None, density: float = 1
    ) -> None:
        self.density = density
        self._ui = client.ui
        self._sprites = Sprites(client.asset_url, session_of(client).ssl)
        self._input = Input(self._ui)
        self._ui.metrics = self.renderer = Renderer(self._sprites.get, font)
        session_of(client).providers.provide(Dialogs(client), is_fallback=True)
        client.on_status(self._follow_status)

    @property
    def is_loading(self) -> bool:
        """Whether sprites are still on their way."""
        return self._sprites.are_loading

    def handle(self, events: Iterable[Event]) -> list[Event]:
        """Feed a frame's events to the UI. Returns those that it had no use for."""
        events = list(events)
        unused = []
        for event, following in zip(events, [*events[1:], None], strict=False):
            # A gaming mouse reports 1,000 times a second, and each might become a call.
            is_outdated = following and event.type == following.type == pygame.MOUSEMOTION
            if is_outdated or not self._input.handle(event):
                unused.append(event)
        return unused

    def update(self, size: tuple[int, int]) -> list[Command]:
        """Run one frame of the UI. Returns the same list as last time if nothing has changed."""
        if self._sprites.collect():
            self._ui.invalidate()
        self._ui.resize(*size, self.density)
        return self._ui.update()

    def draw(self, surface: pygame.Surface) -> None:
        """Run one frame of the UI, and draw it over what is on the surface."""
        self.renderer.draw(surface, self.update(surface.size))

    def _follow_status(self, status: Status) -> None:
        if status == "connected":
            self._sprites.retry()
            self._ui.invalidate()
        elif status == "closed":
            self._sprites.close()
