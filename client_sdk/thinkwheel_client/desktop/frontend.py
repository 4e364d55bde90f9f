"""A client's UI in a pygame program: events in, pixels out."""

from collections.abc import Iterable
from os import PathLike

import pygame
from pygame.event import Event

from ..client import Client, session_of
from ..session import Status
from ..ui.draw import OPTIONAL, Command
from .assets import Assets, decode_image
from .cursor import Cursor
from .downloads import Offers
from .input import Input
from .prompts import Dialogs
from .renderer import Renderer
from .speaker import Speaker, decode_sound


class Frontend:
    """A client's UI in a pygame program: events in, pixels out. `font` is a font file."""

    density: float
    """The number of pixels to a unit of layout."""
    muted: bool
    """Set it to silence the game."""
    has_sound: bool
    """Whether the game has had anything to play yet, and so needs a way to mute it."""
    renderer: Renderer
    """What draws the list that `update` returns."""

    def __init__(
        self, client: Client, *, font: str | PathLike[str] | None = None, density: float = 1
    ) -> None:
        self.density = density
        self._client, self._ui = client, client.ui
        self.muted, self.has_sound = False, False
        session = session_of(client)
        self._sprites = Assets("sprite", decode_image, client.asset_url, session.ssl)
        self._sounds = Assets("sound", decode_sound, client.asset_url, session.ssl)
        self._speaker = Speaker(self._sounds.get, session.sync.local_time)
        self._input, self._cursor = Input(self._ui), Cursor()
        self._ui.metrics = self.renderer = Renderer(self._sprites.get, font)
        self._ui.accept_commands(*OPTIONAL)
        session.providers.provide(Dialogs(client), is_fallback=True)
        self._offers = Offers(client)
        client.on_status(self._follow_status)

    @property
    def is_loading(self) -> bool:
        """Whether sprites are still on their way."""
        return self._sprites.are_loading

    @property
    def is_offering(self) -> bool:
        """Whether the player has yet to save or discard a file. One can outlast the game."""
        return self._offers.are_waiting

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
        commands = self._ui.update()
        self._play_sounds()
        self._cursor.show(self._ui.cursor)
        return commands

    def draw(self, surface: pygame.Surface) -> None:
        """Run one frame of the UI, and draw it over what is on the surface."""
        self.renderer.draw(surface, self.update(surface.size))

    def _play_sounds(self) -> None:
        voices = self._ui.take_voices()
        self.has_sound |= bool(voices)
        self._sounds.collect()
        if self.muted or self._client.closed:
            self._speaker.stop()
        else:
            self._speaker.play(voices)

    def _follow_status(self, status: Status) -> None:
        if status == "connected":
            self._sprites.retry()
            self._sounds.retry()
            self._ui.invalidate()
        elif status == "closed":
            self._sprites.close()
            self._sounds.close()
            self._speaker.stop()
