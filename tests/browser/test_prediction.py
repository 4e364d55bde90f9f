"""A predicted entity in Chromium, against a real server."""

import inspect
from pathlib import Path

import pytest

from tests.browser.support import cut_connections, for_a_moment, joined, until
from tests.support import controllers
from tests.support.dev import dev_server, edit
from tests.support.steps import RATE, STRIDE, Plain, Runner, Yard
from tests.support.workers import eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")

STEER = """() => {
    const client = game.client;
    window.mine = client.entities.of("Runner")[0];
    window.held = {};
    client.steer(mine, () => held);
}"""
AHEAD = """() => new Promise((resolve) => {
    const start = mine.x;
    held = { dx: 1, dy: 1, aim: 30, fire: true };
    const look = () => {
        const drawn = mine.interpolated("x");
        if (drawn > start) resolve([drawn, mine.interpolated("reloading")]);
        else requestAnimationFrame(look);
    };
    look();
})"""


async def test_it_is_drawn_ahead_is_corrected_and_resumes(start_server, open_page):
    server = await start_server(Yard)
    page = await open_page(server)
    await joined(page)
    await page.evaluate(STEER)
    [real] = [entity for entity in server.worlds[0].entities.values() if isinstance(entity, Runner)]

    assert "step is predicted" in await page.evaluate("mine.call('step').catch(String)")
    refusal = await page.evaluate("(async () => mine.predict({ dx: '1' }))().catch(String)")
    assert refusal.endswith('parameter dx: expected float >= -1 and <= 1, got "1"')

    facing = real.world.spawn(Runner(x=400, y=64, angle=45), owner=real.owner)
    await until(page, f"window.facing = client.entities.get({facing.id})")
    assert await page.evaluate("facing.predict({}), facing.interpolated('angle')") == 45

    real.stunned = True  # on the server alone, so whatever moves is the page's own prediction
    real._dirty = 0
    drawn, reloading = await page.evaluate(AHEAD)
    assert drawn > 64 == real.x and reloading > 0

    real.stunned = False
    await eventually(lambda: real.y > 200)  # round the corner of a wall, and down to the floor
    async with for_a_moment(page, "client.status === 'reconnecting'"):
        cut_connections(server)
    await page.evaluate("held = { dx: -1, dy: -1 }")
    await eventually(lambda: real.x < 45)
    await page.evaluate("held = {}")

    async def agree():
        drawn = await page.evaluate("['x', 'y'].map((axis) => mine.interpolated(axis))")
        return drawn == [real.x, real.y]

    await eventually(agree)
    assert real.shots > 0


async def test_a_reload_changes_the_method_and_adds_a_parameter(open_page, tmp_path):
    game = tmp_path / "stage.py"
    source = inspect.getsource(controllers)
    game.write_text(source.replace("from .steps", "from tests.support.steps"))
    async with dev_server(game, "--lag", 60, PYTHONPATH=Path(__file__).parents[2]) as dev:
        page = await open_page(dev)
        await joined(page)
        await until(page, "game.ui?.update() && game.ui.find('shop')")
        await page.keyboard.down("d")
        await until(page, "client.world.puppet.x > 5")

        edit(game, "jump: bool) -> None:", "jump: bool, dash: bool) -> None:\n        dx *= -2")
        await dev.said("Serving")
        await until(page, "client.world.puppet.x < -5 && client.world.puppet.dx === -2")
        await page.keyboard.up("d")
        await until(page, "client.world.puppet.dx === 0")
        agree = "(({ puppet }) => puppet.interpolated('x') === puppet.x)(game.client.world)"
        await eventually(lambda: page.evaluate(agree))
        page.errors[:] = [error for error in page.errors if "WebSocket connection" not in error]
        await page.goto("about:blank")


@pytest.mark.parametrize("engine", ["firefox"], indirect=True)  # Playwright's tabs never hide
async def test_a_hidden_tab_rests_and_makes_nothing_up(start_server, tab):
    server = await start_server(Plain)
    await tab.open(server)
    await joined(tab)
    await tab.evaluate(f"({STEER})(), held.dx = 1")
    [world] = server.worlds
    [real], began = world.entities.of(Runner), world.tick
    await eventually(lambda: real.x > 100)

    await tab.do(lambda driver: driver.switch_to.new_window("tab"))
    hidden_at = world.tick
    await eventually(lambda: world.tick > hidden_at + 1.5 * RATE)
    await tab.do(lambda driver: (driver.close(), driver.switch_to.window(driver.window_handles[0])))
    back_at = real.x
    await eventually(lambda: real.x > back_at + 10 * STRIDE)
    assert real.x < 64 + STRIDE * (world.tick - began - RATE / 2)
    await tab.evaluate("held.dx = 0")
    await tab.wait_for("mine.interpolated('x') === mine.x")
