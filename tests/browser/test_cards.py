"""The card game on two pages, through a restart of the server."""

import pytest

from tests.browser.support import click, drawn_text, joined, until
from tests.support.ports import reserved_port
from thinkwheel.examples.cards import HAND_SIZE, Card, Table

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_two_pages_play_on_after_a_restart(start_server, open_page, tmp_path):
    store = tmp_path / "cards.db"
    server = await start_server(Table, store=store, seed=1, port=reserved_port())
    pages = {}
    for _ in range(2):
        page = await open_page(server)
        pages[await joined(page)] = page
    for page in pages.values():
        await click(page, "ready")
    for page in pages.values():
        await until(page, "client.world.turn")

    [table] = server.worlds
    first = pages.pop(table.turn.id)
    [(second_id, second)] = pages.items()
    table.top = Card("5", "♣")
    table.players[second_id].hold([Card("5", "♥")])
    await click(first, "draw")
    await until(second, "client.world.turn === client.player")

    await server.close()
    for page in (first, second):
        await until(page, "client.status === 'reconnecting'")
    await start_server(Table, store=store, port=server.port)
    for page in (first, second):
        await until(page, "client.status === 'connected'")
    assert await first.evaluate("game.client.player.hand.length") == HAND_SIZE + 1

    await click(second, "card")
    await until(first, "!client.world.turn")
    assert f"{await second.evaluate('game.client.player.name')} wins!" in await drawn_text(first)
    for page in (first, second):
        await page.goto("about:blank")
        # The browser logs each attempt that it made while nothing listened.
        page.errors[:] = [error for error in page.errors if "WebSocket connection" not in error]
