"""The example games, played on the stock page."""

import pytest

from tests.browser.support import click, drawn_text, for_a_moment, joined, until
from thinkwheel.examples.blob import Dish
from thinkwheel.examples.meadow import Meadow
from thinkwheel.examples.pasture import Bush, Pasture, Walker

pytestmark = pytest.mark.asyncio(loop_scope="session")

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}


def mine(kind):
    return f"client.entities.of('{kind}').find((each) => each.owner === client.player)"


async def test_a_round_of_blob_on_a_phone(start_server, open_page):
    server = await start_server(Dish, seed=1)
    page = await open_page(server, **PHONE)
    await joined(page)
    await click(page, "Eat faster")
    await until(page, f"{mine('Core')}.levels.get('Eat faster') === 1")
    async with for_a_moment(page, f"{mine('Core')}.gaze.some(Boolean)"):
        await page.touchscreen.tap(195, 380)

    await click(page, "chat")
    await page.keyboard.type("hi 🦠")
    await page.keyboard.press("Enter")
    await until(page, "client.world.chat.some(({ text }) => text === '“hi 🦠”')")
    assert "“hi 🦠”" in await drawn_text(page)

    [dish] = server.worlds
    dish.set_next_think_ctx("finish", dish.time)
    await page.get_by_role("button", name="Feast").tap()
    await until(page, "client.world.round === 2")
    assert sum(cell.food for cell in dish.cells) == 64


async def test_taps_and_keys_carry_berries_across_the_pasture(start_server, open_page):
    server = await start_server(Pasture, seed=1)
    page = await open_page(server, **PHONE)
    await joined(page)
    assert "Red 0/5" in await drawn_text(page)
    [pasture] = server.worlds
    [walker] = pasture.entities.of(Walker)
    bush = pasture.near(walker.x, walker.y, 100, Bush)[0]
    async with for_a_moment(page, f"{mine('Walker')}.y > {walker.y + 30}"):
        await page.touchscreen.tap(195, 650)
    walker.stop()
    walker.teleport(bush.x, bush.y)
    await page.get_by_role("button", name="Take berries").wait_for()
    await click(page, "use")
    await until(page, "client.entities.of('Basket').length === 1")
    await page.keyboard.down("d")
    await until(page, f"client.entities.of('Basket')[0].x > {bush.x + 30}")


async def test_keys_walk_the_meadow_into_new_ground(start_server, open_page):
    page = await open_page(await start_server(Meadow, seed=1))
    await joined(page)
    assert "Berries: 0" in await drawn_text(page)
    await page.evaluate("() => { window.first = new Set(game.client.entities.of('Tree')); }")
    await page.keyboard.down("d")
    await until(page, "client.entities.of('Tree').some((tree) => !first.has(tree))")
    await page.keyboard.up("d")
    assert await page.evaluate("game.client.entities.of('Spatial').length") < 400
