"""The real mouse, fingers and keys, from the page through the tree to the server's handlers."""

import pytest
import pytest_asyncio

from tests.browser.support import click, drawn_text, joined, until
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


@pytest_asyncio.fixture(loop_scope="session")
async def play(start_server, open_page):
    async def play(world, **options):
        desktop = {"viewport": {"width": 1100, "height": 720}}
        page = await open_page(await start_server(world), **desktop | options)
        await joined(page)
        return page

    return play


async def center(page, name):
    found = "(name) => game.ui.find(name).screenCenter.map((pixels) => pixels / devicePixelRatio)"
    return await page.evaluate(found, name)


async def drag(page, start, end):
    await page.mouse.move(*start)
    await page.mouse.down()
    await page.mouse.move(*end, steps=3)
    await page.mouse.up()


async def swipe(page, *stages):
    """Each stage is a list of points, one for each finger."""
    session = await page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(stages) - 1), "touchEnd"]
    for kind, fingers in zip(kinds, [*stages, []], strict=True):
        points = [{"id": n, "x": x, "y": y} for n, (x, y) in enumerate(fingers)]
        await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


async def heard(page):
    await click(page, "end")
    await until(page, "client.world.heard.includes('end')")
    return (await page.evaluate("game.client.world.heard"))[:-1]


def text_of(page, name):
    return page.evaluate("(name) => game.ui.find(name).text", name)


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
    await page.evaluate(
        """let view = game.ui.find("dialog");
        while (view.parent.parent) view = view.parent;
        view.scrollTo(1, 0)"""
    )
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


async def test_typing_takes_emoji_and_markup_as_text(play):
    page = await play(Gallery)
    await click(page, "who")
    await page.keyboard.type("<b>c</b> ")
    await page.keyboard.insert_text("👩‍🚀🇳🇴")
    await page.keyboard.press("Backspace")
    await page.keyboard.press("ArrowLeft")
    await page.keyboard.type("é")
    await page.keyboard.press("Tab")
    await page.keyboard.type("42.")
    await page.keyboard.press("Tab")
    await page.keyboard.type("hush")
    assert await page.evaluate("document.activeElement.type") == "password"
    assert "••••" in await drawn_text(page)
    await click(page, "order")

    line = "<b>c</b> é👩‍🚀 orders 42, with 4 secret letters"
    await page.get_by_text(line).wait_for(state="attached")
    assert await page.locator("b").count() == 0
    assert "hush" not in await page.content()
    assert await page.evaluate("game.client.player.clicks") == 0  # C is bound to a click


async def test_a_paste_past_the_limit_keeps_the_old_text(play):
    page = await play(Gallery, permissions=["clipboard-read", "clipboard-write"])
    await click(page, "who")
    await page.keyboard.type("[]")
    await page.keyboard.press("ArrowLeft")
    await page.evaluate("navigator.clipboard.writeText('😀'.repeat(30))")
    await page.keyboard.press("Control+v")
    assert await text_of(page, "who") == f"[{'😀' * 18}]"
    await page.keyboard.press("Escape")
    assert await text_of(page, "who") == ""


async def test_an_input_method_composes_in_the_field(play):
    page = await play(Gallery)
    session = await page.context.new_cdp_session(page)
    await click(page, "who")
    for text in ("に", "にほん"):
        ends = {"selectionStart": len(text), "selectionEnd": len(text)}
        await session.send("Input.imeSetComposition", {"text": text, **ends})
        assert text in await drawn_text(page)
    # This Enter picks a candidate. It must not submit.
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    await session.send("Input.dispatchKeyEvent", enter)
    await session.send("Input.insertText", {"text": "日本"})
    await page.keyboard.press("Enter")
    await until(page, "client.player.log.length > 9")
    assert await page.evaluate("game.client.player.log.slice(9)") == [
        "日本 orders 3, with 0 secret letters"
    ]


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
