"""The server's own page in Firefox and WebKit."""

import pytest
from selenium.webdriver import Keys

from tests.browser.support import cut_connections, joined, until
from thinkwheel import FunctionHandler, Player, World, rpc, ui
from thinkwheel.examples.pond import Pond
from thinkwheel.examples.pond_assets.make import INKS, SHEET

pytestmark = pytest.mark.asyncio(loop_scope="session")


class Visitor(Player):
    rings: int = 0
    said: str = ""
    returns: int = 0

    @rpc
    def ring(self) -> None:
        self.rings += 1

    @rpc
    def say(self, text: str) -> None:
        self.said = text


class Porch(World[Visitor]):
    def on_join(self, player: Visitor) -> None:
        ring = FunctionHandler.of(player.ring)
        say = FunctionHandler.of(player.say, ui.value())
        bell = ui.Button("Ring", name="bell", x=20, y=20, on_click=ring)
        intercom = ui.InputField(name="intercom", x=20, y=100, on_submit=say)
        player.show("porch", ui.Canvas(bell, intercom, ui.Key("r", on_press=ring)))

    def on_resume(self, player: Visitor) -> None:
        player.returns += 1


async def click(tab, name):
    await tab.click_at(*await tab.evaluate(f"game.ui.find('{name}').screenCenter"))


async def test_joining_clicking_typing_and_reconnecting(start_server, tab):
    server = await start_server(Porch)
    await tab.open(server)
    player_id = await joined(tab)
    await tab.wait_for("game.ui.update().some((command) => command.text == 'Ring')")
    await click(tab, "bell")
    await until(tab, "client.player.rings == 1")
    await tab.type("r")
    await until(tab, "client.player.rings == 2")

    cut_connections(server)
    await until(tab, "client.player.returns == 1")
    assert await tab.evaluate("game.client.playerId") == player_id

    await click(tab, "intercom")
    await tab.wait_for("document.activeElement.matches('input, textarea')")
    await tab.type(f"rriers{Keys.BACKSPACE}!")
    left, top, _, _ = await tab.evaluate("game.ui.editing.screenBox")
    await tab.click_at(left + 8, top + 18)  # on the input element, which moves its own caret
    await tab.type(f"Ca{Keys.ENTER}")
    await until(tab, "client.player.said")
    assert await tab.evaluate("game.client.player.said") == "Carrier!"
    assert await tab.evaluate("game.client.player.rings") == 2  # the field kept its own r's


class Easel(Pond):
    def on_join(self, player: Player) -> None:
        frog = ui.Image(
            sprite="sheet.png",
            frame_size=(12, 12),
            animations={"leap": ui.Animation([0, 2], loop=False)},
            animation="leap",
            flip_x=True,
            crisp=True,
            size=120,
        )
        player.show("frog", ui.Box(frog, color="#00f", x=0, y=0))


async def test_a_frame_of_a_sheet_is_drawn_flipped_and_crisp(start_server, tab):
    await tab.open(await start_server(Easel))
    await tab.wait_for("window.game?.ui?.update().some(({ uv }) => uv?.[0] == 3 / 6)")
    pixels = await tab.evaluate("""new Promise(requestAnimationFrame).then(() => {
        const context = document.querySelector("canvas").getContext("2d");
        return [...context.getImageData(0, 0, 120, 120).data];
    })""")
    colors = INKS | {".": "0000ffff"}
    rows = [line.split()[2][::-1] for line in SHEET.strip().splitlines()[:12]]
    assert bytes(pixels).hex() == "".join("".join(colors[c] * 10 for c in row) * 10 for row in rows)
