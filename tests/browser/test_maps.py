"""The pixels of maps, on the served page."""

import base64
import io

import pygame
import pytest

from tests.browser.support import joined, until
from tests.support import pictures
from tests.support.pictures import SIZE, difference
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")

SET_UP = """async () => {
  window.ui = (await import("/thinkwheel/browser.js")).ui;
  window.frames = async (count = 2) => {
    while (count--) await new Promise(requestAnimationFrame);
  };
  game.ui.setColors({ background: "#000" });
}"""
LOADED = """async (names) => {
  while (!names.every((name) => game.ui.metrics.spriteSize(name))) await frames(1);
}"""


async def opened(open_page, server, images=(), density=1):
    viewport = {"width": round(SIZE[0] / density), "height": round(SIZE[1] / density)}
    page = await open_page(server, viewport=viewport, device_scale_factor=density)
    await joined(page)
    await page.evaluate(SET_UP)
    await page.evaluate(LOADED, list(images))
    return page


async def picture(page):
    url = await page.evaluate("frames().then(() => document.querySelector('canvas').toDataURL())")
    image = pygame.image.load(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return pygame.surfarray.array3d(image)


@pytest.mark.parametrize("name", ["village.tmx", "overlaps.tmx"])
async def test_a_map_is_drawn_as_its_art_says_and_so_is_an_edit(start_server, open_page, name):
    server = await start_server(pictures.sample(name))
    page = await opened(open_page, server)
    level = next(iter(server.worlds)).tile_map
    await page.evaluate(LOADED, level.art.images)
    assert difference(await picture(page), pictures.picture_of(level)) <= 3
    assert await page.evaluate(
        "(async (a) => (await frames(), game.ui.update() === a))(game.ui.update())"
    )
    layer = level.art.layers[0].name
    level.layers[layer][9, 7] = 20  # it is wider than its cell
    await until(page, f"client.world.tileMap.layers.get('{layer}').get(9, 7) === 20")
    assert difference(await picture(page), pictures.picture_of(level)) <= 3


@pytest.mark.parametrize("density", [1, 2.625])
async def test_no_zoom_or_place_shows_a_seam(start_server, open_page, tmp_path, density):
    server = await start_server(pictures.lawn(tmp_path))
    page = await opened(open_page, server, ["lawn.png"], density)
    for zoom, x, y in pictures.VIEWS:
        view = {"zoom": zoom / density if zoom < 0.1 else zoom, "x": x, "y": y}
        await page.evaluate("(view) => game.ui.show('view', ui.Camera(view))", view)
        assert difference(await picture(page), pictures.HALF_GREEN) <= 3, zoom


async def test_fog_shades_what_is_out_of_sight(start_server, open_page):
    page = await opened(open_page, await start_server(pictures.Cellar))
    pictures.assert_is_the_cellar(await picture(page))


async def test_a_missing_sheet_is_reported(start_server, open_page, tmp_path):
    server = await start_server(pictures.lawn(tmp_path))
    async with connect(server.url):  # the world has started, and has checked its images
        (tmp_path / "lawn.png").unlink()
    page = await open_page(server, "/blank")
    async with page.expect_console_message(lambda line: "lawn.png did not load" in line.text):
        await page.goto(f"http://127.0.0.1:{server.port}/")
    assert all("404" in error for error in page.errors)
    page.errors.clear()
