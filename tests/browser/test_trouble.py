"""What the page tells a player whose network, seat or time has gone."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.games import Square
from tests.browser.support import click, cut_connections, drawn_text, frame_where, joined, until
from thinkwheel import FunctionHandler, Prompts, RpcError
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")

NEW_PLAYER = "You were away too long, so you have joined as a new player."


async def test_going_offline_and_a_click_that_goes_nowhere_are_said(start_server, open_page):
    server = await start_server(Square)
    page = await open_page(server)
    await joined(page)
    await page.evaluate("""() => { window.said = new Promise((resolve) => addEventListener(
        "offline", () => resolve(document.querySelector("[role=status]").textContent))) }""")
    await page.context.set_offline(True)
    assert await page.evaluate("said") == "You are offline."
    await page.context.set_offline(False)
    await click(page, "click")
    await until(page, "client.world.clicks === 1")
    await expect(page.get_by_role("status")).to_be_empty()

    (connection,) = server._host.connections
    connection.link.set_reading(False)
    await click(page, "click")
    await expect(page.get_by_role("status")).to_have_text("Waiting for the server…")
    connection.link.set_reading(True)
    await expect(page.get_by_role("status")).to_be_empty()
    await until(page, "client.world.clicks === 2")


@pytest.mark.parametrize("keeps_its_seat", [True, False])
async def test_a_page_that_was_frozen_plays_on(
    start_server, open_page, monkeypatch, keeps_its_seat
):
    monkeypatch.setattr(Square, "grace_period", 60 * keeps_its_seat)
    server = await start_server(Square)
    page = await open_page(server)
    first = await joined(page)
    (world,), (connection,) = server.worlds, server._host.connections
    devtools = await page.context.new_cdp_session(page)

    async with connect(server.url) as watcher:
        await devtools.send("Page.setWebLifecycleState", {"state": "frozen"})
        while connection.is_open:  # the pings of a long silence
            connection.ping()
        world.clicks = 41
        await frame_where(watcher, lambda: ("drop" if keeps_its_seat else "leave") in world.story)
        assert len(server._host.connections) == 1
        await devtools.send("Page.setWebLifecycleState", {"state": "active"})
        await until(page, "client.world.clicks === 41 && client.world.story.at(-1) != 'drop'")

    await click(page, "click")
    await until(page, "client.world.clicks === 42")
    assert "Clicks 42" in await drawn_text(page)
    assert (await page.evaluate("game.client.playerId") == first) is keeps_its_seat
    await expect(page.get_by_role("status")).to_have_text("" if keeps_its_seat else NEW_PLAYER)
    page.errors[:] = [error for error in page.errors if "WebSocket connection" not in error]


async def test_a_reload_that_is_too_late_for_the_seat_says_so(start_server, open_page, monkeypatch):
    server = await start_server(Square)
    page = await open_page(server)
    first, address = await joined(page), page.url
    monkeypatch.setattr(Square, "grace_period", 0)
    async with connect(server.url) as watcher:
        await page.goto(address + "blank")
        await frame_where(watcher, lambda: first not in watcher.entities)
    await page.goto(address)
    await expect(page.get_by_role("status")).to_have_text(NEW_PLAYER)


async def test_a_full_world_offers_another(start_server, open_page, monkeypatch):
    monkeypatch.setattr(Square, "max_players", 1)
    server = await start_server(Square)
    async with connect(server.url, name="only"):
        page = await open_page(server, "/?name=only", viewport={"width": 320, "height": 90})
        await expect(page.get_by_text("This world is full.")).to_be_in_viewport()
        await page.get_by_role("button", name="Join another world").click()
        other = await page.evaluate("game.ready.then((client) => client.worldName)")
    assert other != "only"


async def test_a_question_lasts_as_long_as_the_server_waits(start_server, open_page, monkeypatch):
    server = await start_server(Square)
    page = await open_page(server)
    player_id = await joined(page)
    player = server.worlds[0].players[player_id]

    with pytest.raises(RpcError, match="no answer in time"):
        await player.call(FunctionHandler.of(Prompts.confirm, "Quick?", 0.2), timeout=0.2)
    await expect(page.get_by_role("dialog")).to_have_count(0)
    with pytest.raises(RpcError, match="no answer in time"):
        await player.call(FunctionHandler.of(Prompts.confirm, "Quicker?"), timeout=0.1)
    await expect(page.get_by_role("dialog")).to_have_count(0)

    call = asyncio.create_task(player.call(FunctionHandler.of(Prompts.confirm, "Hm?"), timeout=99))
    await expect(page.get_by_role("dialog", name="Hm?")).to_be_visible()
    call.cancel()
    await expect(page.get_by_role("dialog")).to_have_count(0)

    async def milliseconds_left():
        bar = page.get_by_role("dialog", name="Sure?").get_by_role("timer")
        return await bar.evaluate("(bar) => bar.getAnimations()[0].effect.getTiming().duration")

    player.ask(
        FunctionHandler.of(Prompts.confirm, "Sure?", 50), then=player.world.note, timeout=100
    )
    before = await milliseconds_left()
    await page.reload()
    assert 0 < await milliseconds_left() < before <= 50_000
    await expect(page.get_by_role("status")).to_be_empty()

    monkeypatch.setattr(Square, "grace_period", 0)
    cut_connections(server)
    await expect(page.get_by_role("status")).to_have_text(NEW_PLAYER)
    await expect(page.get_by_role("dialog")).to_have_count(0)
