"""The embedding examples, served from another origin as their comments say."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from tests.browser.games import Square
from tests.browser.support import WEB, frame_where
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")


class Files(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def open_example(start_server, open_page):
    async def open_example(name):
        server = await start_server(Square, origins=[f"http://127.0.0.1:{site.port}"])
        return server, await open_page(site, f"/examples/{name}?server={server.url}")

    with Files(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=WEB)) as files:
        site = SimpleNamespace(port=files.server_port)
        Thread(target=files.serve_forever, args=[0.05]).start()
        yield open_example
        files.shutdown()


async def test_a_game_in_one_element(open_example):
    server, page = await open_example("mount.html")
    await expect(page.locator("#players")).to_have_text("1")
    async with connect(server.url) as client:
        await expect(page.locator("#players")).to_have_text("2")
        box = await page.locator("#game").bounding_box()
        assert await page.locator("canvas").bounding_box() == box

        await page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        await frame_where(client, lambda: client.entities.of("Tower")[0].rings == 1)

        await page.get_by_role("button", name="Leave").click()
        await frame_where(client, lambda: "leave" in client.world.story)
        await expect(page.locator("#game")).to_be_empty()


async def test_a_page_that_draws_the_replica_itself(open_example):
    server, page = await open_example("replica.html")
    status = page.get_by_role("status")
    await expect(status).to_have_text("connected, with 2 entities in view")
    (tower,) = server.worlds[0].near(0, 0, 1)
    tower.x = 100
    await page.wait_for_function(
        "document.querySelector('canvas').getContext('2d').getImageData(340, 240, 1, 1).data[3]"
    )
    loaded = await page.evaluate("performance.getEntriesByType('resource').map((r) => r.name)")
    assert not [url for url in loaded if "/ui/" in url or "/render/" in url]
