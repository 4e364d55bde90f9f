"""A window that plays any game."""

import math
import os

import pygame

from thinkwheel_protocol import ErrorCode, RpcError, ui

from ..client import Client, session_of
from ..connecting import Connecting
from ..polling import Polled
from ..session import Status
from ..ui import Event
from ..ui.internal import lift_clear
from .frontend import Frontend

FRAME_RATE = 60
NOTICE_SECONDS = 3
NEWS_SECONDS = 10
_NOTICE = "thinkwheel:notice"
_SOUND = "thinkwheel:sound"
_ABOVE_ALL = 1_000_000
_PLACING_SECONDS = 0.5
_SWITCH_ROOM = (120, 56)  # with its margins


def play(connecting: Connecting, *, size: tuple[int, int] = (1024, 720)) -> None:
    """Play a game in a window until that is closed. Raises ConnectionClosed if the game ends."""
    with Polled(connecting) as link:
        try:
            pygame.display.init()
            # SDL would carry on with a window that nobody can see.
            if pygame.display.get_driver() == "offscreen" != os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("there is no display")
            pygame.display.set_mode(size, pygame.RESIZABLE)
            pygame.key.set_repeat(400, 35)
            _run(link)
        finally:
            pygame.display.quit()


def _run(link: Polled) -> None:
    client, pace = link.client, pygame.Clock()
    frontend, notices = Frontend(client), Notices(client)
    _set_caption(client)
    client.on_status(lambda _: _set_caption(client))
    on_screen, is_typing = None, True
    sound_switch = SoundSwitch(client, frontend)
    while client.closed is None or frontend.is_offering:
        events = frontend.handle(pygame.event.get())
        if any(event.type == pygame.QUIT for event in events):
            return
        notices.expire()
        # An input method keeps the keys to itself for as long as text is asked for.
        if is_typing != (is_typing := client.ui.editing is not None):
            (pygame.key.start_text_input if is_typing else pygame.key.stop_text_input)()
        if field := client.ui.editing:  # for the input method's list of candidates
            left, top, right, bottom = field.screen_box
            pygame.key.set_text_input_rect(pygame.Rect(left, top, right - left, bottom - top))
        sound_switch.offer()
        surface = pygame.display.get_surface()
        assert surface is not None
        commands = frontend.update(surface.size)
        if commands is not on_screen or any(e.type == pygame.WINDOWEXPOSED for e in events):
            on_screen = commands
            surface.fill(client.ui.background)
            frontend.renderer.draw(surface, commands)
            pygame.display.flip()
        link.poll(max(0, 1 / FRAME_RATE - pace.tick() / 1000))
        pace.tick()
    raise client.closed


def _set_caption(client: Client) -> None:
    """With the name that a friend needs in order to join."""
    pygame.display.set_caption(f"{client.world.class_name}: {client.world_name}")


class Notices:
    """Says in words that the connection is down, or why the game refused a click."""

    def __init__(self, client: Client) -> None:
        self._client, self._now = client, session_of(client).sync.local_time
        self._until: float | None = None
        client.on_status(self._follow_status)
        client.on_stall(self._follow_stall)
        client.on_session_lost(self._follow_loss)
        client.on_refusal(self._follow_refusal)

    def expire(self) -> None:
        if self._until is not None and self._now() >= self._until:
            self._hide()

    def _follow_status(self, status: Status) -> None:
        if status == "reconnecting":
            self._show("Connection lost. Reconnecting…", "warning", None)
        else:
            self._hide()

    def _follow_stall(self, is_stalled: bool) -> None:
        if is_stalled:
            self._show("Waiting for the server…", "warning", None)
        else:
            self._hide()

    def _follow_loss(self, is_new_player: bool) -> None:
        if is_new_player:
            text = "You were away too long, so you have joined as a new player."
            self._show(text, "warning", self._now() + NEWS_SECONDS)

    def _follow_refusal(self, error: RpcError) -> None:
        if error.code == ErrorCode.REFUSED:
            self._show(error.message, "danger", self._now() + NOTICE_SECONDS)

    def _show(self, text: str, color: str, until: float | None) -> None:
        self._until = until
        panel = ui.Panel(text, anchor="top", margin=16, border_color=color, max_width=480)
        self._client.ui.show(_NOTICE, ui.Canvas(panel, order=_ABOVE_ALL, blocks_raycasts=False))

    def _hide(self) -> None:
        self._until = None
        self._client.ui.hide(_NOTICE)


class SoundSwitch:
    """The player's mute, which a game with no sound never shows."""

    def __init__(self, client: Client, frontend: Frontend) -> None:
        self._client, self._frontend = client, frontend
        self._lift: float | None = None
        self._now, self._placed_at = session_of(client).sync.local_time, -math.inf

    def offer(self) -> None:
        """Show it above whatever control the game has in the corner, such as a Stick."""
        if not self._frontend.has_sound or self._now() - self._placed_at < _PLACING_SECONDS:
            return
        self._placed_at = self._now()
        tree = self._client.ui
        (right, bottom), (width, height) = tree.screen, _SWITCH_ROOM
        corner = right - width * tree.density, bottom - height * tree.density, right, bottom
        lift = lift_clear(tree, corner, _SOUND) / tree.density
        if lift != self._lift:
            self._lift = lift
            switch = ui.Toggle("Sound", name=_SOUND, value=True, on_change=self._switch)
            panel = ui.Panel(switch, anchor="bottom-right", x=-16, y=-16 - lift, padding=(10, 2))
            tree.show(_SOUND, ui.Canvas(panel, order=_ABOVE_ALL))

    def _switch(self, event: Event) -> None:
        self._frontend.muted = not event.value
