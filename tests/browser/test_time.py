"""Pause, steps and speed in Chromium, against a real server."""

from math import inf

import pytest

from tests.browser.support import click, joined, text_of, until
from tests.support.workers import Workers
from thinkwheel import FunctionHandler, Spatial, World, rpc, ui

pytestmark = pytest.mark.asyncio(loop_scope="session")

AT_REST = """(x) => new Promise((resolve) => {
    const { clock, entities } = game.client;
    const look = () => Math.abs(entities.of("Cart")[0].interpolated("x") - x) < 1e-6
        && Math.abs(clock.now() - x / 20) < 1e-6 ? resolve() : requestAnimationFrame(look);
    look();
})"""


class Cart(Spatial):
    look = ui.Panel(width=20, height=20)

    def think(self):
        self.x += 1
        self.set_next_think(self.world.time)


class Track(World):
    ends_at: float = 1e6

    def on_create(self):
        self.spawn(Cart(x=self.tick)).set_next_think(self.time)

    def on_join(self, player):
        left = ui.bind(self, "ends_at", countdown=True, format="{:.2f}")
        step = ui.Button("Step", on_click=FunctionHandler.of(self.step), name="step")
        player.show("hud", ui.Column(ui.Text(left, name="left"), step))

    @rpc(who="anyone")
    def step(self) -> None:
        self.paused = True
        self.run_ticks()

    @rpc(who="anyone")
    def hurry(self) -> None:
        self.time_scale = inf

    @rpc(who="anyone")
    def moment(self) -> tuple[int, float]:
        return self.tick, self.time


async def test_a_page_follows_full_speed_a_pause_and_a_step(open_page):
    # Playwright waits for its loop to rest after each message, which one at full speed never does.
    async with Workers("tests.browser.test_time") as workers:
        page = await open_page(await workers.start_one())
        await joined(page)
        await page.evaluate("game.client.world.call('hurry')")
        await until(page, "client.clock.timeScale === Infinity && client.clock.now() > 60")
        await click(page, "step")
        await until(page, "client.clock.paused")
        tick = await page.evaluate("game.client.world.call('step').then(() => game.client.tick)")
        await click(page, "step")
        await until(page, f"client.tick === {tick + 1}")
        tick, time = await page.evaluate("game.client.world.call('moment')")
        await page.evaluate(AT_REST, tick)
        await page.evaluate("game.ui.update()")
        assert await text_of(page, "left") == f"{1e6 - time:.2f}"
        await page.goto("about:blank")
