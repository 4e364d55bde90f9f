"""One Controller in a real browser, from the player's hands to the server's step."""

import pytest

from tests.browser.support import center, click, drawn_text, joined, until
from tests.browser.test_controls import GAMEPAD
from tests.support.controllers import Stage

pytestmark = pytest.mark.asyncio(loop_scope="session")

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
TALL_PAGE = """
    document.documentElement.style.height = "300vh";
    document.getElementById("game").style.touchAction = "auto"; // as on someone's own page
"""


async def server_has(page, **fields):
    checks = (f"client.world.puppet.{name} === {str(to).lower()}" for name, to in fields.items())
    await until(page, " && ".join(checks))


async def test_keys_and_the_mouse(start_server, open_page):
    page = await open_page(await start_server(Stage))
    await joined(page)
    await page.evaluate(TALL_PAGE)
    assert "Jump" not in await drawn_text(page)
    await page.mouse.move(500, 400)
    for key in ("d", "ArrowDown", "Space", "Tab"):
        await page.keyboard.down(key)
    await server_has(page, dx=1, dy=1, jump=True, aim=45)
    assert "Scores" in await drawn_text(page)
    assert await page.evaluate("[scrollY, game.ui.selected]") == [0, None]
    for key in ("ArrowDown", "Space", "Tab"):
        await page.keyboard.up(key)

    await page.keyboard.press("Enter")
    await page.keyboard.down("d")  # the system's repeat
    await server_has(page, dx=0)
    await page.keyboard.type("a a")
    await page.keyboard.press("Enter")
    await server_has(page, dx=1, jump=False)
    assert await page.evaluate("game.client.world.said") == ["a a"]
    assert not await page.evaluate("game.ui.find('chat').visible")

    await click(page, "shop")
    await page.mouse.dblclick(400, 100)
    await server_has(page, shots=2, fire=False, aim=-90)
    await page.evaluate("addEventListener('contextmenu', (event) => (window.menu = event))")
    await page.mouse.down(button="right")
    await server_has(page, jump=True, shots=2)
    assert await page.evaluate("menu.defaultPrevented")
    await page.mouse.move(900, 700)
    await page.mouse.up(button="right")
    await server_has(page, jump=False, dx=1)

    await page.evaluate("""
        Object.defineProperty(document, "hidden", { value: true });
        document.dispatchEvent(new Event("visibilitychange"));
    """)
    await server_has(page, dx=0)
    await page.keyboard.down("a")
    await server_has(page, dx=-1)
    await page.evaluate("document.activeElement.blur()")
    await server_has(page, dx=0)


async def test_two_thumbs_on_a_phone(start_server, open_page):
    page = await open_page(await start_server(Stage), device_scale_factor=2, **PHONE)
    await joined(page)
    await page.evaluate(TALL_PAGE)
    assert "Jump" in await drawn_text(page)
    move, aim, jump = [await center(page, name) for name in ("move", "aim", "jump")]
    session = await page.context.new_cdp_session(page)

    async def touch(kind, *fingers):
        points = [{"id": id, "x": x, "y": y} for id, x, y in fingers]
        await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    left, right = (0, move[0] + 100, move[1]), (1, aim[0], aim[1] - 200)
    await touch("touchStart", (0, *move), (1, *aim))
    await touch("touchMove", left, right)
    await server_has(page, dx=1, dy=0, aim=-90, fire=True)
    await touch("touchEnd", right)
    await server_has(page, dx=1, aim=-90, fire=False)
    await touch("touchEnd")
    await server_has(page, dx=0)

    await touch("touchStart", (1, *jump))
    await server_has(page, dx=0, jump=True)
    for slid in (30, 60, 90):  # the page must not take it for a swipe
        await touch("touchMove", (1, jump[0], jump[1] - slid))
    await touch("touchStart", (1, jump[0], jump[1] - 90), (0, move[0] - 59, move[1]))
    await touch("touchMove", (1, jump[0], jump[1] - 90), (0, move[0] - 65, move[1]))
    await server_has(page, dx=-1, jump=True, aim=-90)
    assert await page.evaluate("scrollY") == 0
    await touch("touchEnd")
    await server_has(page, dx=0, jump=False)


async def test_a_gamepad(start_server, open_page):
    page = await open_page(await start_server(Stage), init_script=GAMEPAD)
    await joined(page)
    await page.evaluate("""
        pad.axes = [-0.575, 0, 0, 1];
        pad.buttons[0] = { value: 1 };
        pad.buttons[6] = { value: 0.32 };
    """)
    await server_has(page, dx=-0.5, dy=0.2, aim=90, fire=True, jump=True)
    assert await page.evaluate("game.ui.selected") is None
    await page.evaluate("pad = null")  # it is unplugged
    await server_has(page, dx=0, dy=0, aim=90, fire=False, jump=False)


async def test_a_page_builds_its_own(start_server, open_page):
    page = await open_page(await start_server(Stage))
    await joined(page)
    await page.evaluate("""async () => {
        const { ui } = await import("/thinkwheel/browser.js");
        const { puppet } = game.client.world;
        game.ui.hide("hud");
        const [dx, fire] = [ui.axis(["j", "h"], "l"), ui.held("k", "Spcae")];
        const parameters = { dx, dy: 1, aim: ui.point.y, fire };
        game.ui.show("mine", ui.Controller(puppet, parameters, { name: "keys" }));
    }""")
    await page.mouse.move(400, 350)
    await page.keyboard.down("h")
    await page.keyboard.press("k")
    await server_has(page, dx=-1, dy=1, aim=50, shots=1)
    assert page.errors.pop() == "ui.Controller: no key, button or stick is named spcae"
