"""The pixels of maps, in pygame."""

import asyncio
import gc
from functools import cache

import pygame
import pytest

from tests.support import pictures
from tests.support.pictures import SIZE, difference
from tests.support.workers import PATIENCE
from thinkwheel import TileMap, World, serve, ui
from thinkwheel.testing import Simulation
from thinkwheel_client import connect
from thinkwheel_client.desktop import Frontend, Renderer
from thinkwheel_client.desktop.assets import decode_image
from thinkwheel_client.ui import draw


class Window:
    def __init__(self, world, commands=("Tiles", "Shade")):
        self.sim = Simulation(world)
        self.tree = self.sim.join().ui
        sprite = cache(lambda name: decode_image((world.assets / name).read_bytes(), name))
        self.renderer = self.tree.metrics = Renderer(sprite)
        self.tree.accept_commands(*commands)
        self.tree.resize(*SIZE)

    def picture(self):
        surface = pygame.Surface(SIZE)
        self.renderer.draw(surface, self.tree.update())
        return pygame.surfarray.array3d(surface)


@pytest.mark.parametrize("name", ["village.tmx", "overlaps.tmx"])
def test_a_map_is_drawn_as_its_art_says_and_so_is_an_edit(name):
    window = Window(pictures.sample(name))
    level = window.sim.world.tile_map
    assert difference(window.picture(), pictures.picture_of(level)) <= 3
    level.layers[level.art.layers[0].name][9, 7] = 20  # it is wider than its cell
    assert difference(window.picture(), pictures.picture_of(level)) > 50
    window.sim.step()
    assert difference(window.picture(), pictures.picture_of(level)) <= 3


def test_a_frontend_that_knows_only_sprites_draws_the_same_map():
    window = Window(pictures.sample("overlaps.tmx"), commands=())
    assert {type(each) for each in window.tree.update()} == {draw.Origin, draw.Sprite}
    assert difference(window.picture(), pictures.picture_of(window.sim.world.tile_map)) <= 3


@pytest.mark.parametrize("commands", [("Tiles",), ()])
def test_no_zoom_or_place_shows_a_seam(tmp_path, commands):
    window = Window(pictures.lawn(tmp_path), commands)
    for zoom, x, y in pictures.VIEWS if commands else pictures.VIEWS[:-2]:
        window.tree.show("view", ui.Camera(zoom=zoom, x=x, y=y))
        # pygame's smoothscale rounds down, by up to 2 for a tile and 2 more for its texture.
        assert difference(window.picture(), pictures.HALF_GREEN) <= 4, zoom


def test_only_the_textures_on_the_screen_are_kept(tmp_path):
    window = Window(pictures.lawn(tmp_path))
    for step in range(12):
        window.tree.show("view", ui.Camera(x=400 * step, y=300, zoom=1 + step % 3))
        window.picture()
    gc.collect()
    shown = {each.texture for each in window.tree.update() if isinstance(each, draw.Tiles)}
    assert set(window.renderer._maps._painted) == shown


@pytest.mark.parametrize("size", [0.001, 1e6])
def test_cells_can_be_of_any_size_and_the_window_of_none(size):
    class Board(World):
        def on_create(self):
            colors = {"#": "#0000ff", ".": "#ffffff"}
            self.spawn(TileMap.from_text("#.", tile_size=size, colors=colors))

    window = Window(Board)
    for zoom in (1, 100 / size):
        window.tree.show("view", ui.Camera(x=size, y=size / 2, zoom=zoom))
        picture = window.picture()
        if size * zoom > 1:
            assert difference(picture[[145, 155], 70], [(0, 0, 255), (255, 255, 255)]) <= 4
    window.tree.resize(0, 0)
    assert window.tree.update() == []


def test_fog_shades_what_is_out_of_sight():
    pictures.assert_is_the_cellar(Window(pictures.Cellar).picture())


async def test_a_frontend_fetches_the_sheets_and_reports_one_that_is_missing(tmp_path, caplog):
    async def picture(server):
        async with connect(server.url) as client, asyncio.timeout(PATIENCE):
            frontend, surface = Frontend(client), pygame.Surface(SIZE)
            frontend.draw(surface)
            while frontend.is_loading:
                await asyncio.sleep(0)
                surface.fill("black")
                frontend.draw(surface)
            assert any(isinstance(each, draw.Tiles) for each in client.ui.update())
            return pygame.surfarray.array3d(surface)[1:, :-1]

    async with serve(pictures.lawn(tmp_path), port=0) as server:
        assert difference(await picture(server), pictures.HALF_GREEN) <= 3
        (tmp_path / "lawn.png").unlink()
        assert difference(await picture(server), (0, 0, 0)) == 0
    assert "cannot load the sprite 'lawn.png'" in caplog.text
