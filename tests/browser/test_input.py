"""The real mouse, fingers and keys, from the page through the tree to the server's handlers."""

import pytest

from tests.browser.support import center, click, drag, drawn_text, swipe, text_of, until
from thinkwheel import FunctionHandler, World, ui
from thinkwheel.examples.gallery import Gallery

pytestmark = pytest.mark.asyncio(loop_scope="session")

PHONE = {"viewport": {"width": 390, "height": 400}, "device_scale_factor": 2, "has_touch": True}
ALT, META, SHIFT = 1, 4, 8  # as the DevTools protocol has them


class Yard(World):
    """It notes each handler that runs, so a last known one shows that no other ran before it."""

    heard: list[str] = []

    def note(self, text: str) -> None:
        self.heard.append(text)

    def on_join(self, player):
        def says(text):
            return FunctionHandler.of(self.note, text)

        def cut_off(name, y, **how):
            button = ui.Button(size=(200, 40), anchor="left", on_click=says(name))
            return ui.Image(button, size=(100, 40), x=0, y=y, **how)

        player.show(
            "yard",
            ui.Canvas(
                cut_off("masked", 0, mask=True),
                cut_off("clipped", 50, clip=True),
                ui.InputField(name="field", x=0, y=100),
                ui.Button("End", name="end", x=0, y=150, on_click=says("end")),
                ui.Key("1", on_press=says("1 down"), on_release=says("1 up")),
                ui.Camera(pan=True, zoom_range=(0.25, 4), on_right_click=says("right")),
            ),
        )


async def heard(page):
    await click(page, "end")
    await until(page, "client.world.heard.includes('end')")
    return (await page.evaluate("game.client.world.heard"))[:-1]


async def test_the_mouse_drags_drops_and_scrolls(play):
    page = await play(Gallery)
    await drag(page, await center(page, "Ruby"), await center(page, "socket"))
    await until(page, "client.player.gem === 'Ruby'")

    x, y = await center(page, "volume")
    await drag(page, (x, y), (x + 5000, y))  # it is followed outside the window
    await until(page, "client.player.volume === 1")

    assert "Line 1" not in await drawn_text(page)
    await page.mouse.move(*await center(page, "log"))
    await page.mouse.wheel(0, -500)
    await page.wait_for_function("() => game.ui.find('log').offset[1] === 0")
    assert "Line 1" in await drawn_text(page)


async def test_a_finger_taps_and_scrolls_without_clicking(play):
    page = await play(Gallery, **PHONE)
    x, y = await center(page, "dialog")
    await swipe(page, [(x, y)], [(x, y - 30)], [(x, y - 50)], [(x, y - 50.5)])
    assert (await center(page, "dialog"))[1] < y - 15
    await page.evaluate("game.ui.find('page').scrollTo(1, 0)")
    await page.touchscreen.tap(*await center(page, "click"))
    await until(page, "client.player.clicks === 1")
    assert "Modal" not in await drawn_text(page)


async def test_two_fingers_zoom_and_a_tap_opens_the_keyboard(play):
    page = await play(Yard, **PHONE)
    await swipe(page, *([(200 - gap, 300), (200 + gap, 300)] for gap in (40, 60, 80)))
    assert await page.evaluate("game.ui._scene.camera.zoom") == pytest.approx(2)

    x, y = await center(page, "field")
    await swipe(page, [(x, y)], [(x + 40, y)])
    assert await page.locator("input").count() == 0
    await page.touchscreen.tap(x, y)
    assert await page.evaluate("document.activeElement.tagName") == "INPUT"


async def test_the_masked_out_part_of_a_button_takes_no_click(play):
    page = await play(Yard)
    for x in (150, 50):
        await page.mouse.click(x, 20)
        await page.mouse.click(x, 70)
    await page.mouse.click(500, 500, button="right")
    assert await heard(page) == ["masked", "clipped", "right"]


async def test_a_key_is_always_released_and_typing_presses_none(play):
    page = await play(Yard)
    await page.keyboard.down("Digit1")  # with no click first
    await page.keyboard.down("Digit1")
    await page.keyboard.down("Shift")
    await page.keyboard.up("Digit1")  # as "!"
    await page.keyboard.up("Shift")
    await until(page, "client.world.heard.length === 2")
    await page.keyboard.down("1")
    await page.evaluate("document.activeElement.blur()")
    await page.keyboard.up("1")
    await page.keyboard.press("1")  # nothing has the focus, so the game takes it back
    await click(page, "field")
    await page.keyboard.type("11")
    assert await text_of(page, "field") == "11"
    assert await heard(page) == ["1 down", "1 up"] * 3


class Track(Yard):
    def on_join(self, player):
        super().on_join(player)
        run, walk = (FunctionHandler.of(self.note, text) for text in ("run", "walk"))
        player.show("pace", ui.Key("Shift", on_press=run, on_release=walk))


async def test_bindings_hold_on_other_layouts_and_when_releases_are_lost(play):
    page = await play(Track)
    session = await page.context.new_cdp_session(page)

    async def send(kind, key, code, modifiers=0):
        event = {"type": f"key{kind}", "key": key, "code": code, "modifiers": modifiers}
        await session.send("Input.dispatchKeyEvent", event)

    await send("Down", "&", "Digit1")  # French
    await send("Up", "1", "Digit1", SHIFT)
    await send("Down", "1", "Digit1", ALT)  # the browser's
    await send("Up", "1", "Digit1", ALT)
    await send("Down", "Shift", "ShiftLeft", SHIFT)
    await send("Down", "Shift", "ShiftRight", SHIFT)
    await send("Up", "Shift", "ShiftRight")  # Windows says nothing of the first
    await send("Down", "1", "Digit1")
    await send("Down", "Meta", "MetaLeft", META)
    await send("Up", "Meta", "MetaLeft")  # nor a Mac of the 1
    assert await heard(page) == ["1 down", "1 up", "run", "walk", "1 down", "1 up"]


async def test_a_screen_reader_finds_and_works_the_controls(play):
    page = await play(Gallery)
    await page.get_by_role("button", name="Launch", disabled=True).wait_for()
    await page.get_by_role("checkbox", name="Armed", checked=False).dispatch_event("click")
    await page.get_by_role("button", name="Launch", disabled=False).wait_for()
    await page.get_by_role("checkbox", name="Armed", checked=True).wait_for()
    assert await page.get_by_role("radiogroup").get_by_role("radio").count() == 3

    await page.get_by_role("slider").focus()
    await page.keyboard.press("ArrowRight")
    await until(page, "Math.abs(client.player.volume - 0.7) < 1e-6")

    await page.get_by_role("button", name="Dialog").focus()
    await page.keyboard.press("Enter")
    await page.get_by_role("dialog", name="Modal").wait_for(state="attached")
    assert await page.get_by_role("button").all_text_contents() == ["Keep", "Clear"]
    assert await page.evaluate("document.activeElement.textContent") == "Keep"
    await page.keyboard.press("Escape")
    await until(page, "client.player.log.includes('Kept')")


async def test_tab_leads_out_of_the_game(play):
    page = await play(Yard)
    await page.evaluate("document.body.append(document.createElement('select'))")
    await page.get_by_role("button", name="End").focus()
    await page.keyboard.press("Tab")
    assert await page.evaluate("document.activeElement.tagName") == "SELECT"
    await page.keyboard.press("Shift+Tab")
    await page.keyboard.press("Shift+Tab")
    assert await page.evaluate("document.activeElement.textContent") == "End"


async def test_the_accessibility_tree_follows_a_form_and_a_dialog(play):
    page = await play(Gallery)
    session = await page.context.new_cdp_session(page)

    async def focused():
        """As the browser tells it to a screen reader."""
        for node in reversed((await session.send("Accessibility.getFullAXTree"))["nodes"]):
            states = {
                each["name"]: each["value"].get("value") for each in node.get("properties", ())
            }
            if states.get("focused") and node["role"]["value"] != "RootWebArea":
                parts = ("role", "name", "value", "description")
                return states | {part: node[part].get("value") for part in parts if part in node}
        return {}

    async def expect_focus(**wanted):
        assert (await focused()).items() >= wanted.items()

    await click(page, "who")
    await page.keyboard.press("Tab")
    await page.keyboard.type("1.5")
    await page.locator("input[aria-invalid]").wait_for()
    await expect_focus(role="textbox", name="Amount", value="1.5", description="Not a whole number")
    await page.keyboard.press("Tab")
    await page.keyboard.type("hush")
    await expect_focus(role="textbox", name="Password", value="••••")

    await page.get_by_role("button", name="Ruby").focus()
    await page.keyboard.press("Space")
    await page.keyboard.press("Tab")
    await expect_focus(role="group", name="Drop a gem here")
    await page.keyboard.press("Enter")
    await until(page, "client.player.gem === 'Ruby'")

    await click(page, "dialog")
    await page.locator("[role=dialog]:focus").wait_for(state="attached")
    await expect_focus(role="dialog", name="Modal", modal=True)
    await page.keyboard.press("Escape")
    await page.locator("[role=button]:focus").wait_for(state="attached")
    await expect_focus(role="button", name="Dialog")


async def test_a_wheel_scrolls_by_lines_and_pages(play):
    page = await play(Gallery, viewport={"width": 400, "height": 400}, device_scale_factor=2)
    turn = """([init, asFirefox]) => {
        const event = new WheelEvent("wheel", { clientX: 20, clientY: 200, ...init });
        // It gives lines only to those who ask for the mode first.
        let mode;
        if (asFirefox) Object.defineProperties(event, {
            deltaMode: { get: () => (mode ??= 1) },
            deltaY: { get: () => ((mode ??= 0) ? 6 : 102) },
        });
        const view = game.ui.find("page");
        view.scrollTo(1, 0);
        document.querySelector("canvas").dispatchEvent(event);
        return view.offset[1];
    }"""
    assert await page.evaluate(turn, [{"deltaY": 3, "deltaMode": 1}, False]) == 60
    assert await page.evaluate(turn, [{"deltaY": 1, "deltaMode": 2}, False]) == 350
    assert [await page.evaluate(turn, [{}, True]) for _ in range(2)] == [102, 102]


async def test_a_swipe_that_starts_on_a_slider_scrolls(play):
    page = await play(Gallery, viewport={"width": 320, "height": 600}, has_touch=True)
    x, y = await center(page, "volume")
    await swipe(page, *([(x - 80, y - up)] for up in (0, 30, 60, 60.5)))
    assert (await center(page, "volume"))[1] < y - 15
    assert await page.evaluate("game.ui.find('volume').value") == 0.6
