"""The inspector shows how each player's link is doing."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.inspecting import DESK
from tests.support.steps import Plain
from thinkwheel.serving.server import Server
from thinkwheel.transport.settings import Settings
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_round_trip_buffer_and_corrections(open_page):
    async with Server([Plain], Settings(port=0, dev=True, lag=0.15)) as server:
        world = await server.open(Plain)
        page = await open_page(server, "/inspector/", **DESK)
        figures = page.locator(".players .figures")
        async with connect(server.url) as client:
            await expect(figures).to_contain_text("round trip")
            await expect(figures).not_to_contain_text("buffer")
            [runner] = client.entities.of("Runner")
            client.steer(runner, lambda: {"dx": 1})
            world.entities[runner.id].owner._seat.session.connection.tell_of([])
            await expect(figures).to_contain_text(re.compile(r"trip (1[4-9]\d|[2-9]\d\d) ms"))
            await expect(figures).to_contain_text(re.compile(r"input buffer [1-9]\d* ms"))
            world.entities[runner.id].y += 5
            await expect(figures).to_contain_text(re.compile(r"corrections [1-9]"))
        await expect(figures).to_have_count(0)
        await page.close()
