"""The server's own page in Firefox and WebKit."""

import pytest
from selenium.webdriver import Keys

from tests.browser.support import cut_connections, joined, until
from thinkwheel import FunctionHandler, Player, World, rpc, ui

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
    await tab.wait_for("window.game")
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
