"""A predicted entity in Chromium, against a real server."""

import pytest

from tests.browser.support import cut_connections, until
from tests.support.steps import Runner, Yard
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
    await page.evaluate("game.ready.then(() => {})")
    await page.evaluate(STEER)
    [real] = [entity for entity in server.worlds[0].entities.values() if isinstance(entity, Runner)]

    real.stunned = True  # on the server alone, so whatever moves is the page's own prediction
    real._dirty = 0
    drawn, reloading = await page.evaluate(AHEAD)
    assert drawn > 64 == real.x and reloading > 0

    real.stunned = False
    await eventually(lambda: real.y > 200)  # round the corner of a wall, and down to the floor
    cut_connections(server)
    await until(page, "client.status === 'reconnecting'")
    await page.evaluate("held = { dx: -1, dy: -1 }")
    await eventually(lambda: real.x < 45)
    await page.evaluate("held = {}")

    async def agree():
        drawn = await page.evaluate("['x', 'y'].map((axis) => mine.interpolated(axis))")
        return drawn == [real.x, real.y]

    await eventually(agree)
    assert real.shots > 0
