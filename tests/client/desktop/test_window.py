"""`thinkwheel play` and the embedding example, each in a thread beside a real server."""

import asyncio
import subprocess
import sys

import pygame
import pytest
from pygame.event import Event

from tests.support.screens import click, seated, texts
from tests.support.workers import PATIENCE
from thinkwheel import FunctionHandler, Spatial, World, serve, ui
from thinkwheel.cli import main
from thinkwheel.examples.gallery import Gallery
from thinkwheel_client.desktop import example
from thinkwheel_client.desktop.window import Notices


class Dot(Spatial):
    look = ui.Image(color="#f00", size=(40, 40))


class Room(World):
    def on_create(self) -> None:
        self.labels.update(pressed=asyncio.Event(), left=asyncio.Event())

    def on_join(self, player) -> None:
        self.spawn(Dot(), owner=player)
        player.show("keys", ui.Key("ArrowUp", on_press=FunctionHandler.of(self.press)))

    def press(self) -> None:
        self.labels["pressed"].set()

    def on_leave(self, player) -> None:
        self.labels["left"].set()


@pytest.fixture
async def shown(monkeypatch):
    """The color in the middle of each frame that reaches the window."""
    loop, colors, flip = asyncio.get_running_loop(), asyncio.Queue(), pygame.display.flip

    def record_and_flip():
        surface = pygame.display.get_surface()
        loop.call_soon_threadsafe(colors.put_nowait, surface.get_at(surface.get_rect().center))
        flip()

    monkeypatch.setattr(pygame.display, "flip", record_and_flip)
    return colors


@pytest.mark.parametrize(
    ("run", "result"), [(lambda url: main(["play", url]), 0), (example.main, None)]
)
async def test_it_draws_takes_input_and_leaves(run, result, shown):
    async with serve(Room, port=0) as server, asyncio.timeout(PATIENCE):
        events = (await server.open(Room)).labels
        playing = asyncio.create_task(asyncio.to_thread(run, server.url))
        assert await shown.get() == pygame.Color("red")
        pygame.event.post(Event(pygame.KEYDOWN, key=pygame.K_UP, mod=0))
        await events["pressed"].wait()
        pygame.event.post(Event(pygame.QUIT))
        assert await playing == result
        await events["left"].wait()


async def test_the_end_of_the_connection_is_one_line(shown, capsys):
    async with serve(Room, port=0) as server, asyncio.timeout(PATIENCE):
        assert await asyncio.to_thread(main, ["play", server.url, "--world", "Rom"]) == 1
        playing = asyncio.create_task(asyncio.to_thread(main, ["play", server.url]))
        await shown.get()
        server.worlds[0].close("time is up")
        assert await playing == 1
    assert capsys.readouterr().err.splitlines() == [
        "thinkwheel: unknown_world: there is no world 'Rom'; did you mean 'Room'?",
        "thinkwheel: world_closed: time is up",
    ]


async def test_with_no_display_it_says_so(monkeypatch, capsys):
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    async with serve(Room, port=0) as server, asyncio.timeout(PATIENCE):
        assert await asyncio.to_thread(main, ["play", server.url]) == 1
    assert capsys.readouterr().err == "thinkwheel: cannot open a window: there is no display\n"


@pytest.mark.parametrize(
    "code",
    [
        "from thinkwheel.cli import main; sys.exit(main(['play', 'ws://127.0.0.1:1']))",
        "import thinkwheel_client.desktop",
    ],
)
def test_a_missing_extra_gives_its_install_line(code):
    command = [sys.executable, "-c", f"import sys; sys.modules['pygame'] = None; {code}"]
    outcome = subprocess.run(command, capture_output=True, text=True)
    assert outcome.returncode == 1
    assert outcome.stderr.endswith("needs the desktop extra: pip install 'thinkwheel[desktop]'\n")


def test_refusals_and_drops_are_said_in_words():
    sim, client, _ = seated(Gallery)
    notices = Notices(client)

    def after(seconds):
        sim.advance(seconds)
        notices.expire()
        return texts(client)[-1]

    usual = after(0)
    click(client, "refused")
    assert [after(1), after(3)] == ["The server said no.", usual]
    sim.network(client).drop(5)
    assert [after(4), after(10)] == ["Connection lost. Reconnecting…", usual]
    sim.network(client).drop(Gallery.grace_period + 15, silently=True)
    assert after(4.5) == "Waiting for the server…"
    after(Gallery.grace_period + 15)
    assert " ".join(texts(client)).endswith("so you have joined as a new player.")
