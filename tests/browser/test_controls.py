"""Sticks, gamepads, mouse buttons, actions and hints, from the page to the server's handlers."""

import json
import subprocess
from typing import get_args

import pytest

from tests.browser.support import WEB, drawn_text, joined, until
from thinkwheel import FunctionHandler, World, ui
from thinkwheel_protocol.ui import keys
from thinkwheel_protocol.ui.props import Cursor

in_browser = pytest.mark.asyncio(loop_scope="session")

GAMEPAD = """
    window.pad = { mapping: "standard", axes: [0, 0, 0, 0], buttons: [] };
    const throttle = { mapping: "", axes: [-1, -1], buttons: [] };
    navigator.getGamepads = () => [null, throttle, window.pad];
"""


class Arena(World):
    heading: tuple[float, float] = (0, 0)
    heard: list[str] = []

    def steer(self, to: tuple[float, float]) -> None:
        self.heading = to

    def note(self, text: str) -> None:
        self.heard.append(text)

    def on_join(self, player):
        def says(text):
            return FunctionHandler.of(self.note, text)

        names = ("KeyW", "MouseLeft", "MouseBack", "GamepadRightTrigger")
        send = [says(ui.value()), ui.focus()]
        player.show(
            "hud",
            ui.Canvas(
                [ui.Key(key, on_press=says(key), on_release=says("up")) for key in names],
                ui.Stick(
                    x=0, y=200, size=100, on_change=FunctionHandler.of(self.steer, ui.value())
                ),
                ui.Panel("Scores", name="scores", anchor="center", start_hidden=True),
                ui.Key("Tab", on_press=ui.show("scores"), on_release=ui.hide("scores")),
                ui.InputField(name="chat", x=0, y=0, clear_on_submit=True, on_submit=send),
                ui.Key("Enter", "t", on_press=ui.focus("chat")),
                ui.Button("Sell", x=0, y=100, tooltip="For 3 <b>gold</b>"),
                ui.Camera(cursor="crosshair"),
            ),
        )


async def hears(page, *heard):
    await until(page, f"client.world.heard.length >= {len(heard)}")
    assert await page.evaluate("game.client.world.heard") == list(heard)


@in_browser
async def test_a_scoreboard_and_a_chat_need_no_server(start_server, open_page):
    page = await open_page(await start_server(Arena))
    await joined(page)
    for _ in range(2):  # the second is the system's repeat
        await page.keyboard.down("Tab")
        assert "Scores" in await drawn_text(page)
    await page.keyboard.up("Tab")
    assert "Scores" not in await drawn_text(page)

    await page.keyboard.press("Enter")
    await page.keyboard.type("wow")
    await page.keyboard.press("Enter")
    await page.keyboard.press("w")
    await page.keyboard.down("t")
    await page.keyboard.down("t")
    await page.keyboard.up("t")
    await page.keyboard.type("to")
    await page.keyboard.press("Enter")
    await hears(page, "wow", "KeyW", "up", "to")


@in_browser
async def test_the_mouse_has_buttons_a_cursor_and_tooltips(start_server, open_page):
    server = await start_server(Arena)
    page = await open_page(server, "/blank")
    await page.goto(f"http://127.0.0.1:{server.port}/")
    await joined(page)
    await page.mouse.click(500, 400)
    await page.locator("canvas[style*=crosshair]").wait_for()
    session = await page.context.new_cdp_session(page)
    for kind, buttons in (("mousePressed", 8), ("mouseReleased", 0)):
        back = {"type": kind, "x": 500, "y": 400, "button": "back", "buttons": buttons}
        await session.send("Input.dispatchMouseEvent", back | {"clickCount": 1})
    await page.mouse.move(10, 110)
    await page.wait_for_function("() => game.ui.update().some((c) => c.text?.endsWith('</b>'))")
    description = await page.get_by_role("button", name="Sell").get_attribute("aria-description")
    assert description == "For 3 <b>gold</b>"
    await hears(page, "MouseLeft", "up", "MouseBack", "up")


@in_browser
async def test_a_thumb_or_a_gamepad_moves_a_stick(start_server, open_page):
    page = await open_page(await start_server(Arena), init_script=GAMEPAD, has_touch=True)
    await joined(page)
    session = await page.context.new_cdp_session(page)

    async def touch(kind, *points):
        points = [{"x": x, "y": y} for x, y in points]
        await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    await touch("touchStart", (50, 250))
    await touch("touchMove", (50, 400))
    await until(page, "String(client.world.heading) === '0,1'")
    await touch("touchEnd")
    await until(page, "String(client.world.heading) === '0,0'")

    await page.evaluate("pad.axes[0] = -1; pad.buttons[7] = { value: 0.6 }")
    await until(page, "String(client.world.heading) === '-1,0'")
    await page.evaluate("pad = null")  # it is unplugged
    await until(page, "String(client.world.heading) === '0,0'")
    await hears(page, "GamepadRightTrigger", "up")


def test_both_sdks_have_the_same_keys_and_cursors(node):
    script = """
        import * as keys from "./src/ui/nodes/keys.js";
        import { CURSORS } from "./src/ui/props.js";
        console.log(JSON.stringify({ ...keys, CURSORS }));
    """
    theirs = subprocess.check_output([node, "--input-type=module", "-e", script], cwd=WEB)
    names = ("NAMES", "US_LAYOUT", "PLACES", "MOUSE", "GAMEPAD", "STICKS", "MODIFIERS")
    ours = {name: getattr(keys, name) for name in names} | {"CURSORS": get_args(Cursor)}
    assert json.loads(theirs) == json.loads(json.dumps(ours))
