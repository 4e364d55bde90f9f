"""Text fields in a browser: its own input element, input methods, and a phone's keyboard."""

import pytest

from tests.browser.support import center, click, drag, drawn_text, swipe, text_of, until
from thinkwheel import FunctionHandler, Player, Prompts, World, rpc, ui
from thinkwheel.examples.gallery import Gallery

pytestmark = pytest.mark.asyncio(loop_scope="session")

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
SELECTED = "game.ui.editing.selectedText"


class Talker(Player):
    said: list[str] = []

    def say(self, text: str) -> None:
        self.said.append(text)

    @rpc
    async def be_asked(self) -> None:
        self.say(await self.call(FunctionHandler.of(Prompts.prompt, "Name?")))

    @rpc
    def be_interrupted(self) -> None:
        yes = ui.Button("Yes", autofocus=True, on_click=FunctionHandler.of(self.say, "yes"))
        self.show("dialog", ui.Modal(yes))


class Parlor(World[Talker]):
    def on_join(self, player: Talker) -> None:
        say = FunctionHandler.of(player.say, ui.value())
        chat = ui.InputField(name="chat", x=20, y=20, clear_on_submit=True, on_submit=say)
        turned = ui.InputField(name="turned", x=300, y=300, rotation=90, scale=2, font_size=10)
        player.show("parlor", ui.Canvas(chat, turned))


async def next_frame(page):
    await page.evaluate("new Promise(requestAnimationFrame)")


async def left_end(page, name):
    """A point on the first letter of a field's first line."""
    left, top, _, _ = await page.evaluate("(name) => game.ui.find(name).screenBox", name)
    return left + 11, top + 18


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
    await click(page, "order")
    assert "••••" in await drawn_text(page)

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


async def test_a_pasted_number_reaches_the_server_as_it_was_meant_or_not_at_all(play):
    page = await play(Gallery, permissions=["clipboard-read", "clipboard-write"])
    await click(page, "amount")
    for pasted in ("1,000.50", "1 200"):
        await page.evaluate("(text) => navigator.clipboard.writeText(text)", pasted)
        await page.keyboard.press("Control+a")
        await page.keyboard.press("Control+v")
        assert await page.locator("input").input_value() == pasted
        await page.keyboard.press("Enter")
    await until(page, "client.player.log.length > 9")
    orders = await page.evaluate("game.client.player.log.slice(9)")
    assert orders == ["Nobody orders 1200, with 0 secret letters"]


async def test_an_input_method_composes_in_the_field(play):
    page = await play(Gallery)
    session = await page.context.new_cdp_session(page)

    async def compose(text):
        ends = {"selectionStart": len(text), "selectionEnd": len(text)}
        await session.send("Input.imeSetComposition", {"text": text, **ends})

    await click(page, "amount")
    await page.keyboard.press("Control+a")
    await compose("\uff11\uff12")  # 12, in wide digits
    await click(page, "who")  # what was being composed is kept
    await page.keyboard.type("x" * 18)
    await compose("にほんご")  # it may be longer than the field's limit until it is converted
    for key in ("Enter", "Escape"):  # these are for the list of candidates
        pressed = {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229}
        await session.send("Input.dispatchKeyEvent", pressed)
    await next_frame(page)
    assert await page.locator("input").input_value() == "x" * 18 + "にほんご"
    await session.send("Input.insertText", {"text": "日本"})
    await page.keyboard.press("Enter")
    await until(page, "client.player.log.length > 9")
    orders = await page.evaluate("game.client.player.log.slice(9)")
    assert orders == [f"{'x' * 18}日本 orders 12, with 0 secret letters"]


async def test_in_hebrew_the_word_under_the_mouse_is_the_one_that_is_deleted(play):
    page = await play(Gallery)
    await click(page, "who")
    await page.keyboard.insert_text("שלום עולם")
    await page.keyboard.press("Enter")
    x, y = await left_end(page, "who")
    await drag(page, (x, y), (x + 20, y))
    assert "עולם".endswith(await page.evaluate(SELECTED) or "nothing")
    assert "שלום עולם" not in await drawn_text(page)  # the element shows it, with its selection
    await page.mouse.dblclick(x + 10, y)
    await page.keyboard.press("Delete")
    assert await text_of(page, "who") == "שלום "


async def test_the_mouse_selects_scrolls_and_opens_the_menu_as_in_any_input(play):
    page = await play(Gallery)
    await click(page, "notes")
    await page.keyboard.insert_text("\n".join(f"line {number}" for number in range(12)))
    await page.mouse.wheel(0, -500)
    await page.wait_for_function("() => document.activeElement.scrollTop === 0")
    await click(page, "who")

    x, y = await left_end(page, "notes")
    await page.mouse.click(x, y + 20)
    await page.keyboard.down("Shift")
    await page.mouse.click(x, y + 60)
    await page.keyboard.up("Shift")
    await page.wait_for_function(f"() => {SELECTED} === 'line 1\\nline 2\\n'")

    await page.evaluate("addEventListener('contextmenu', (event) => (window.menu = event))")
    await page.mouse.click(*await center(page, "who"), button="right")
    assert await page.evaluate("[menu.target.ariaLabel, menu.defaultPrevented]") == ["Name", False]


async def test_a_multiline_field_wraps_as_it_is_typed_in_and_after(play):
    page = await play(Gallery)
    await click(page, "notes")
    await page.keyboard.insert_text("wrapping " * 30)
    await page.keyboard.type("end")
    hidden = """(area) => [
        area.scrollWidth - area.clientWidth, area.scrollHeight - area.clientHeight - area.scrollTop
    ]"""
    assert await page.locator("textarea").evaluate(hidden) == pytest.approx([0, 0], abs=2)
    await click(page, "who")
    assert "wrapping " * 3 in await drawn_text(page)


async def test_the_element_lies_on_a_field_that_is_turned_and_scaled(play):
    page = await play(Parlor, device_scale_factor=2)
    await click(page, "turned")
    box = await page.locator("input").bounding_box()
    edges = [box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]]
    drawn = await page.evaluate("game.ui.editing.screenBox.map((pixels) => pixels / 2)")
    assert edges == pytest.approx(drawn, abs=0.5)


async def test_a_field_stays_above_a_phones_keyboard_and_the_form_still_scrolls(play):
    page = await play(Gallery, **PHONE)
    await page.touchscreen.tap(*await center(page, "who"))
    await page.keyboard.type("Ad")
    await page.set_viewport_size({"width": 320, "height": 300})
    await page.wait_for_function(
        "() => document.activeElement.getBoundingClientRect().bottom < 301"
    )
    await page.keyboard.type("a")
    x, y = await center(page, "who")
    await swipe(page, *([(x, y - up)] for up in (0, 30, 60, 60.5)))
    assert (await center(page, "who"))[1] < y - 15
    assert await page.locator("input:focus").input_value() == "Ada"


async def test_a_field_is_brought_out_from_under_a_keyboard_that_lies_over_the_page(play):
    page = await play(Gallery, **PHONE)
    await page.touchscreen.tap(*await center(page, "who"))
    session = await page.context.new_cdp_session(page)
    # Only the visual viewport shrinks, as on an iPhone.
    await session.send("Emulation.setPageScaleFactor", {"pageScaleFactor": 2})
    await page.wait_for_function(
        """() => visualViewport.height < innerHeight * 0.6 && visualViewport.offsetTop
            + visualViewport.height + 1 >= document.activeElement.getBoundingClientRect().bottom"""
    )


@pytest.mark.parametrize(("call", "answer"), [("be_interrupted", "yes"), ("be_asked", "Ada")])
async def test_a_dialog_waits_for_the_end_of_a_sentence(play, call, answer):
    page = await play(Parlor)
    await click(page, "chat")
    await page.keyboard.type("see")
    await page.evaluate("(call) => game.client.player.send(call)", call)
    await page.get_by_role("dialog").wait_for(state="attached")
    await page.keyboard.type(" you")
    await page.keyboard.press("Enter")
    await page.locator("[role=dialog] :focus").wait_for(state="attached")
    await page.keyboard.type("Ada")
    await page.keyboard.press("Enter")
    await until(page, "client.player.said.length === 2")
    assert await page.evaluate("game.client.player.said") == ["see you", answer]


async def test_the_second_half_of_a_double_click_answers_no_question(play):
    page = await play(Parlor)
    await page.evaluate(
        """new MutationObserver((_, observer) => {
            const ok = document.querySelector("[role=dialog] button");
            ok?.dispatchEvent(new MouseEvent("click", { detail: 2 }));
            if (ok) observer.disconnect();
        }).observe(document.body, { childList: true, subtree: true });
        game.client.player.send("be_asked");"""
    )
    await page.get_by_role("dialog").get_by_role("textbox").fill("Ada")
    await page.get_by_role("button", name="OK").click()
    await until(page, "client.player.said.includes('Ada')")
