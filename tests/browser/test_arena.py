"""The arena, played on the stock page."""

import pytest

from tests.browser.support import center, drawn_text, for_a_moment, joined, until
from tests.browser.test_controls import GAMEPAD
from thinkwheel.examples.arena import HEALTH, Arena, Bot, Soldier

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def duel(start_server, open_page, **options):
    """The bots stand still, and one of the other team is to the right of the player."""
    server = await start_server(Arena, seed=1)
    arena = await server.open(Arena)
    for bot in arena.entities.of(Bot):
        bot.set_next_think(None)
    page = await open_page(server, **options)
    [soldier] = arena.players[await joined(page)].owned(Soldier)
    foe = next(bot for bot in arena.entities.of(Bot) if bot.squad is not soldier.squad)
    soldier.teleport(300, 208)
    foe.teleport(360, 208)
    await until(page, f"client.entities.get({foe.id})?.x === 360")
    return page, f"client.entities.get({soldier.id})", f"client.entities.get({foe.id})"


async def test_keys_and_the_mouse(start_server, open_page):
    page, me, foe = await duel(start_server, open_page)
    await page.mouse.move(700, 300)
    await page.mouse.down()
    await until(page, f"{foe}.health === 0")
    await page.mouse.up()
    await page.keyboard.press("Enter")
    await page.keyboard.type("gg <b>")
    await page.keyboard.press("Enter")
    await until(page, "client.world.log.length === 3")
    await page.keyboard.down("Tab")
    assert {"“gg <b>”", "Kills"} <= {*await drawn_text(page)}
    await page.keyboard.down("a")
    await until(page, f"{me}.x < 280")


async def test_a_gamepad(start_server, open_page):
    page, me, foe = await duel(start_server, open_page, init_script=GAMEPAD)
    await page.evaluate("pad.axes = [-0.3, 0, 1, 0]")
    await until(page, f"{me}.x < 295 && {foe}.health < {HEALTH}")
    async with for_a_moment(page, f"{me}.pose === 'dash'"):
        await page.evaluate("pad.buttons = [{ pressed: true, value: 1 }]")


async def test_two_thumbs(start_server, open_page):
    phone = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
    page, me, foe = await duel(start_server, open_page, **phone)
    session = await page.context.new_cdp_session(page)
    sticks = [await center(page, name) for name in ("move", "aim")]
    for kind, pushes in (("touchStart", (0, 0)), ("touchMove", (-20, 50))):
        thumbs = [{"id": n, "x": x + pushes[n], "y": y} for n, (x, y) in enumerate(sticks)]
        await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": thumbs})
    await until(page, f"{me}.x < 295 && {foe}.health < {HEALTH}")
    await session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    await page.touchscreen.tap(195, 40)
    assert "Kills" in await drawn_text(page)
    await page.touchscreen.tap(340, 34)
    await page.keyboard.type("hi\n")
    await until(page, "client.world.log.some(({ text }) => text === '“hi”')")
