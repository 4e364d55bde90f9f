"""From `thinkwheel new` to an edit that shows on a page that was left open."""

import pytest

from tests.browser.support import click, drawn_text, joined, until
from tests.support.cli import thinkwheel
from tests.support.dev import dev_server, edit

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_an_open_page_comes_back_with_its_score_and_the_new_code(open_page, tmp_path):
    thinkwheel("new", tmp_path)
    async with dev_server(tmp_path / "game.py") as dev:
        page = await open_page(dev)
        player_id = await joined(page)
        await click(page, "coin")
        await until(page, "client.player.score > 0")
        score = await page.evaluate("game.client.player.score")
        assert f"Your score: {score}" in await drawn_text(page)

        edit(tmp_path / "game.py", "Your score: {}", "Loot: {}")
        await until(page, f"game.ui.update().some((command) => command.text == 'Loot: {score}')")
        assert await page.evaluate("game.client.playerId") == player_id
        await page.goto("about:blank")
    # The browser logs each attempt that it made while nothing listened.
    page.errors[:] = [error for error in page.errors if "WebSocket connection" not in error]
