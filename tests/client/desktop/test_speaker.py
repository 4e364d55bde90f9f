"""The pond's sounds over real sockets, on SDL's mixer with no loudspeaker behind it."""

import asyncio

import pygame
import pytest
from pygame import mixer

from tests.support.workers import PATIENCE
from thinkwheel import serve, ui
from thinkwheel.examples.pond import Dragonfly, Pond
from thinkwheel_client import connect
from thinkwheel_client.desktop import Frontend
from thinkwheel_client.desktop.window import SoundSwitch

BUZZ, CROAK = 0.2, 0.4  # their lengths


class StillPond(Pond):
    def on_create(self) -> None: ...


def playing():
    channels = map(mixer.Channel, range(mixer.get_num_channels() if mixer.get_init() else 0))
    return [round(sound.get_length(), 1) for each in channels if (sound := each.get_sound())]


@pytest.fixture
async def game(monkeypatch):
    async def until(condition):
        async with asyncio.timeout(PATIENCE):
            while True:
                frontend.update((800, 600))
                if condition():
                    return
                await asyncio.sleep(0)

    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    async with serve(StillPond, port=0) as server, connect(server.url) as client:
        frontend = Frontend(client)
        await until(lambda: not frontend.is_loading)
        yield await server.open(StillPond), client, frontend, until
    mixer.quit()


async def test_a_sound_is_fetched_and_played_once(game):
    world, _, frontend, until = game
    assert (mixer.get_init(), frontend.has_sound) == (None, False)
    await until(lambda: world.play_sound("croak.wav") or CROAK in playing())
    await until(lambda: not playing())


async def test_a_loop_plays_until_its_entity_goes_and_not_while_muted(game):
    world, client, frontend, until = game
    switch = SoundSwitch(client, frontend)
    switch.offer()
    assert client.ui.find_all("thinkwheel:sound") == []
    dragonfly = world.spawn(Dragonfly(x=client.entities.of("Frog")[0].x))
    dragonfly.clear_think()
    await until(lambda: playing() == [BUZZ])
    switch.offer()
    for expected in ([], [BUZZ]):
        client.ui.activate(client.ui.find("thinkwheel:sound"))
        frontend.update((800, 600))
        assert playing() == expected
    dragonfly.despawn()
    await until(lambda: not playing())


async def test_the_switch_keeps_clear_of_the_controls_in_its_corner(game):
    _, client, frontend, until = game
    client.ui.show(
        "pad", ui.Canvas(ui.Sound("buzz.wav"), ui.Stick(name="stick", anchor="bottom-right"))
    )
    await until(lambda: frontend.has_sound)
    SoundSwitch(client, frontend).offer()
    gap = client.ui.find("stick").screen_box[1] - client.ui.find("thinkwheel:sound").screen_box[3]
    assert 0 < gap < 30


async def test_a_missing_file_or_device_is_one_line_and_the_game_goes_on(game, caplog, monkeypatch):
    _, client, _, until = game
    client.ui.show("music", ui.Sound("missing.ogg"))
    await until(lambda: caplog.messages)
    mixer.quit()
    monkeypatch.setenv("SDL_AUDIODRIVER", "none such")
    deaf = Frontend(client)
    for _ in range(3):
        deaf.draw(pygame.Surface((80, 60)))
    missing, no_device = caplog.messages
    assert "cannot load the sound 'missing.ogg': HTTP Error 404" in missing
    assert "there will be no sound" in no_device
