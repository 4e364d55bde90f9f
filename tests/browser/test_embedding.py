"""A game in someone else's page: its size, its pointer, and what it leaves to that page."""

import pytest
from playwright.async_api import expect

from tests.browser.games import Square
from tests.browser.support import joined, until
from tests.support.controllers import Puppet
from thinkwheel import FunctionHandler, TileMap, World, ui
from thinkwheel.transport.site import reply

pytestmark = pytest.mark.asyncio(loop_scope="session")

PAGE = """<!doctype html><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width, initial-scale=1"><body style="margin: 0">{}
<script type="module">
  import * as sdk from "/thinkwheel/browser.js";
  window.mount = (options) => (window.game = sdk.mount(document.querySelector("#box"), options));
</script>"""


@pytest.fixture
def host(start_server, open_page):
    async def host(world, html, *more_worlds, **options):
        server = await start_server(world, *more_worlds)
        document = reply(PAGE.format(html), "text/html; charset=utf-8")
        server._site.routes.append(lambda path, _: document if path == "/host" else None)
        return await open_page(server, "/host", **options)

    return host


async def mount(page, **options):
    await page.evaluate("(options) => void mount(options)", options)
    await joined(page)
    await frames(page)


async def frames(page, count=3):
    for _ in range(count):
        await page.evaluate("new Promise(requestAnimationFrame)")


async def center_of(page, name):
    """In the window, as the browser itself places a mark there."""
    return await page.evaluate(
        """(name) => {
            const [x, y] = game.ui.find(name).screenCenter.map((at) => at / devicePixelRatio);
            const mark = document.createElement("span");
            mark.style.cssText = `position: absolute; left: ${x}px; top: ${y}px`;
            document.querySelector("[role=application]").after(mark);
            const box = mark.getBoundingClientRect();
            mark.remove();
            return [box.x, box.y];
        }""",
        name,
    )


AROUND_A_SIZED_BOX = [
    "body { text-align: center }",
    "body { direction: rtl; writing-mode: vertical-rl; letter-spacing: 9px }",
    "#box { padding: 20px; border: 5px solid; display: grid; place-items: center }",
    "#box { display: flex; align-items: center; justify-content: center }",
    "#box * { margin: 30px; padding: 9px; translate: 7px; display: flex }",
    "canvas { max-width: 50% !important; border: 20px solid !important }",
    "canvas { transform: scale(0.5) !important; translate: 40px !important }",
    "#box { padding: 3.125%; place-items: center }",
    "#box { display: inline }",
    "#box { display: contents }",
    "#box { zoom: 1.5 }",
    "#box { margin: 99px; transform: rotate(70deg) scale(-0.8, 1) skewX(9deg) }",
]
HOSTS = {"#box { width: 400px; height: 300px }" + css: (400, 300) for css in AROUND_A_SIZED_BOX} | {
    "#box { min-height: 250px }": (800, 250),
    "body { display: flex; flex-flow: column; min-height: 100vh } #box { flex: 1 }": (800, 600),
    "#box { width: 320px }": (320, 180),
    "#box { float: left }": (640, 360),
    "#box { height: 0; padding-bottom: 50% }": (800, 400),
}


async def test_the_canvas_and_its_pointer_are_right_under_any_css(host):
    page = await host(Square, '<style></style><div id="box">Loading <p>the game</p></div>')
    for number, (css, size) in enumerate(HOSTS.items(), 1):
        await page.evaluate("(css) => document.querySelector('style').textContent = css", css)
        await mount(page)
        assert await page.evaluate("game.ui.screen") == list(size), css
        box, canvas = [await page.locator(each).bounding_box() for each in ("#box", "canvas")]
        inset = 25 * ("place-items" in css)
        assert [canvas[side] - inset for side in "xy"] == pytest.approx([box["x"], box["y"]]), css
        assert "Loading" not in (text := await page.inner_text("#box")) and "game" not in text

        await page.mouse.click(*await center_of(page, "click"))
        await until(page, f"client.world.clicks === {number}")
        await page.evaluate("game.destroy()")
        assert await page.inner_html("#box") == 'Loading <p style="">the game</p>'


async def test_a_custom_element_and_a_positioned_body_hold_the_game(host):
    page = await host(Square, '<my-game id="box" style="width: 400px; height: 300px"></my-game>')
    await mount(page)
    assert await page.evaluate("game.ui.screen") == [400, 300]
    await page.add_style_tag(content="my-game { display: none } body { position: relative }")
    await expect(page.locator("canvas")).to_be_hidden()

    await page.evaluate("game.destroy(), box.remove(), document.body.id = 'box'")
    await mount(page)
    assert await page.evaluate("game.ui.screen") == [800, 600]


class Shop(World):
    story: list[str] = []

    def note(self, what: str) -> None:
        self.story.append(what)

    def on_join(self, player):
        down, up, click = (FunctionHandler.of(self.note, each) for each in ("down", "up", "click"))
        wares = ui.ScrollView([f"Ware {n}" for n in range(30)], name="wares", size=(120, 150))
        button = ui.Button("Buy", name="buy", on_click=click)
        pad = ui.Image(name="pad", size=60, color="accent", on_down=down)
        player.show("shop", ui.Row(wares, button, pad, anchor="bottom"))
        player.show("keys", ui.Key("w", on_press=down, on_release=up))


class Atlas(World):
    def on_join(self, player):
        player.show("map", ui.Camera(name="map", pan=True, zoom_range=(1, 4)))


LONG_PAGE = '<div id="box" style="height: 500px"></div><div style="height: 3000px"></div>'


async def check_scroll(page, at, by, *, moves_page):
    """With a swipe or a wheel that would scroll down."""
    await page.evaluate("scrollTo(0, 0)")
    await frames(page)
    devtools = await page.context.new_cdp_session(page)
    if by == "wheel":
        await page.wait_for_function("performance.now() > (window.turnedAt ?? 0) + 300")
        await page.mouse.move(*at)
        await page.mouse.wheel(0, 100)
    else:
        for step, kind in enumerate(["touchStart", *["touchMove"] * 3, "touchCancel"]):
            points = [{"x": at[0], "y": at[1] - 25 * step}] * (step < 4)
            await devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    if moves_page:
        await page.wait_for_function("scrollY > 0")
    await frames(page, 6)
    moved = await page.evaluate("window.turnedAt = performance.now(), scrollY > 0")
    assert moved is moves_page, (at, by)


async def test_what_the_game_does_not_use_scrolls_the_page(host):
    page = await host(Shop, LONG_PAGE, Atlas, has_touch=True)
    await mount(page, world="Shop")
    wares, buy, pad = [await center_of(page, name) for name in ("wares", "buy", "pad")]
    for by in ("wheel", "swipe"):
        await page.evaluate("game.ui.find('wares').scrollTo(1, 0)")
        await check_scroll(page, wares, by, moves_page=False)
        await page.wait_for_function("game.ui.find('wares').value[1] > 0")
        await check_scroll(page, pad, by, moves_page=by == "wheel")
        await page.evaluate("game.ui.find('wares').scrollTo(1, 1e6)")
        for place in (wares, buy, (50, 200)):
            await check_scroll(page, place, by, moves_page=True)
    assert "click" not in await page.evaluate("game.client.world.story")

    await page.evaluate("game.destroy()")
    await mount(page, world="Atlas")
    for by in ("wheel", "swipe"):
        await check_scroll(page, (400, 300), by, moves_page=False)


SCENE = """<canvas id="scene" style="width: 800px; height: 500px; background: #0f0"></canvas>"""
OVERLAYS = {
    "within": f'<div id="box">{SCENE}</div>',
    "beside": f'{SCENE}<div id="box" style="position: absolute; inset: 0 0 100px"></div>',
}
RECORD = """() => {
    window.heard = [];
    for (const type of ["pointerdown", "mousedown", "touchstart", "click", "pointerup", "wheel"]) {
        scene.addEventListener(type, ({ isTrusted, defaultPrevented }) => {
            if (!defaultPrevented) heard.push(isTrusted ? type : "handed over");
        });
    }
}"""


@pytest.mark.parametrize("html", OVERLAYS.values(), ids=OVERLAYS)
async def test_a_transparent_game_lets_through_what_hits_nothing(host, html):
    page = await host(Shop, html, has_touch=True)
    await page.evaluate(RECORD)
    await mount(page, transparent=True)
    await expect(page.locator("#scene")).to_be_visible()
    corner = "(canvas) => canvas.getContext('2d').getImageData(5, 5, 1, 1).data[3]"
    assert await page.get_by_role("application").evaluate(corner) == 0

    async def hears(*events):
        await page.wait_for_function(f"heard.length >= {len(events)}")
        await frames(page)
        assert await page.evaluate("heard.splice(0)") == list(events)

    buy = await center_of(page, "buy")
    await page.touchscreen.tap(*buy)
    await page.mouse.click(*buy)
    await until(page, "client.world.story.length === 2")
    await hears()

    await page.keyboard.down("w")
    await page.mouse.move(100, 100)
    await page.mouse.down()
    await page.mouse.move(*buy)
    await page.mouse.up()
    await hears("pointerdown", "mousedown", "pointerup", "click")
    await page.mouse.move(buy[0] + 1, buy[1])
    await page.touchscreen.tap(100, 100)  # with the mouse resting on the game
    await hears("handed over", "pointerup", "mousedown", "click")
    await page.touchscreen.tap(100, 100)
    await hears("pointerdown", "touchstart", "pointerup", "mousedown", "click")
    await page.mouse.move(100, 100)
    await page.mouse.wheel(0, 50)
    await hears("wheel")
    assert await page.evaluate("game.client.world.story") == ["click", "click", "down"]
    await page.keyboard.up("w")

    await page.evaluate("""document.body.insertAdjacentHTML(
        "beforeend", "<div id=cover style='position: fixed; inset: 0; z-index: 9'></div>")""")
    await page.touchscreen.tap(*buy)
    await page.evaluate("cover.remove()")
    await page.touchscreen.tap(*buy)
    await until(page, "client.world.story.length >= 5")
    assert await page.evaluate("game.client.world.story.slice(3)") == ["up", "click"]


class Paved(World):
    def on_create(self):
        self.spawn(TileMap.from_text("###\n###\n###"))


async def test_a_transparent_game_leaves_the_map_to_the_scene_unless_it_is_asked_for(host):
    page = await host(Paved, '<div id="box" style="width: 90px; height: 90px"></div>')
    await mount(page, transparent=True)
    pen = "document.querySelector('canvas').getContext('2d')"
    assert await page.evaluate(f"{pen}.getImageData(45, 45, 1, 1).data[3]") == 0
    await page.evaluate("game.ui.showsMap = true")
    await frames(page)
    assert await page.evaluate(f"{pen}.getImageData(45, 45, 1, 1).data[3]") == 255


class Gunnery(World):
    def on_join(self, player):
        puppet = self.spawn(Puppet(), owner=player)
        hands = {"dx": ui.axis("KeyA", "KeyD"), "dy": 0, "aim": ui.aim(puppet)}
        step = FunctionHandler.of(puppet.step, **hands, fire=False, jump=False)
        player.show("view", ui.Canvas(ui.Controller(step), ui.Camera(follow=puppet)))


async def test_a_controller_aims_and_takes_keys_over_a_scene_of_svg(host):
    scene = '<svg width="200" height="200" style="position: absolute" onclick="hit = true"></svg>'
    page = await host(Gunnery, f'<div id="box" style="width: 200px; height: 200px">{scene}</div>')
    await mount(page, transparent=True)
    puppet = "client.entities.of('Puppet')[0]"
    await page.mouse.move(100, 180)
    await until(page, f"{puppet}.aim === 90")
    await page.mouse.click(100, 20)
    await until(page, f"{puppet}.aim === -90 && hit")
    await page.mouse.move(500, 100)  # outside the game, it is no longer followed
    await page.keyboard.press("d")
    await until(page, f"{puppet}.x === 1")
    assert await page.evaluate(f"game.{puppet}.aim") == -90


async def test_the_first_finger_on_a_scene_aims_and_the_scene_keeps_it(host):
    style = "position: absolute; width: 200px; height: 200px; touch-action: none"
    scene = f'<div style="{style}" onpointerup="lifted = true"></div>'
    html = f'<div id="box" style="width: 200px; height: 200px">{scene}</div>'
    page = await host(Gunnery, html, has_touch=True)
    await mount(page, transparent=True)
    devtools = await page.context.new_cdp_session(page)

    async def touch(kind, *places, aim):
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
        await devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        await frames(page)
        await until(page, f"client.entities.of('Puppet')[0].interpolated('aim') === {aim}")

    await touch("touchStart", (100, 180), aim=90)
    await touch("touchStart", (100, 180), (20, 100), aim=90)
    await touch("touchMove", (100, 20), (30, 100), aim=-90)
    await touch("touchEnd", aim=-90)
    assert await page.evaluate("lifted")
    await touch("touchStart", (180, 180), aim=45)
