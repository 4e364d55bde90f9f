"""What the server offers over HTTP, and what the page says when it cannot play."""

import asyncio
from urllib.parse import quote

import pytest
from msgspec import Struct
from playwright.async_api import expect

from tests.browser.games import Square
from tests.browser.support import WEB, drawn_text, frame_where, joined, until
from thinkwheel import RpcError, World, WorldAddress
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")


class Booth(World):
    max_players = 1


class Club(World):
    class JoinOptions(Struct):
        nick: str

    door = None

    async def authenticate(self, token, options):
        if options.nick == "stranger":
            await self.door.wait()
            raise RpcError("<img src=x onerror=alert(1)> is not on the list")
        return options.nick


async def fetch(server, path, header=""):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n".encode())
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    status, *lines = head.decode().split("\r\n")
    return int(status.split()[1]), dict(line.split(": ", 1) for line in lines), body


async def test_the_sdk_is_served_and_not_sent_twice(start_server):
    server = await start_server(Square)
    status, headers, body = await fetch(server, "/thinkwheel/index.js")
    assert (status, body) == (200, (WEB / "src" / "index.js").read_bytes())
    assert headers["Content-Type"].startswith("text/javascript")
    again = await fetch(server, "/thinkwheel/index.js", f"If-None-Match: {headers['ETag']}\r\n")
    assert (again[0], again[2]) == (304, b"")


async def test_nothing_else_is_served(start_server):
    server = await start_server(Square)
    outside = ["../package.json", "%2e%2e/test/handler.test.js", "", "wire", "index.js%00"]
    for path in outside:
        assert (await fetch(server, f"/thinkwheel/{path}"))[0] == 404
    status, _, body = await fetch(server, "/?world=%3Cscript%3E")
    assert (status, b"<script>" in body, b"Square" in body) == (404, False, True)


async def test_several_worlds_are_listed_with_their_public_instances(start_server, open_page):
    server = await start_server(Square, Booth)
    async with (
        connect(server.url, "Square", name="<b>plaza</b>") as public,
        connect(server.url, "Square", create={}),
    ):
        page = await open_page(server)
        links = ["Square", "<b>plaza</b> 1 playing", "Booth"]
        await expect(page.get_by_role("link")).to_have_text(links)
        await page.get_by_role("link", name="plaza").click()
        await frame_where(public, lambda: len(public.entities.of("Player")) == 2)
    assert await page.title() == "Square"


async def test_a_reload_returns_to_the_world_that_the_player_was_sent_to(start_server, open_page):
    server = await start_server(Square, Club)
    page = await open_page(server, "/?world=Square")
    player_id = await joined(page)
    (square,), club = server.worlds, await server.open(Club, "cellar")
    square.players[player_id].transfer(WorldAddress("Club", "cellar"), options={"nick": "Ada"})
    await until(page, "client.worldName === 'cellar'")
    assert await drawn_text(page) == []
    await page.reload()
    await joined(page)
    assert [(p.identity, p.connected) for p in club.players.values()] == [("Ada", True)]


async def test_the_address_gives_an_instance_and_join_options(start_server, open_page):
    server = await start_server(Club)
    page = await open_page(server, "/?name=back+room&options=" + quote('{"nick": "Zoë"}'))
    player_id = await joined(page)
    (world,) = server.worlds
    assert (world.name, world.players[player_id].identity) == ("back room", "Zoë")
    await page.goto(page.url + "oops")
    await expect(page.get_by_text("cannot start from this address")).to_be_visible()


async def test_connecting_and_a_refusal_are_shown_in_words(start_server, open_page, monkeypatch):
    monkeypatch.setattr(Club, "door", asyncio.Event())
    page = await open_page(await start_server(Club), "/?options=" + quote('{"nick": "stranger"}'))
    await expect(page.get_by_text("Connecting…")).to_be_visible()
    Club.door.set()
    await expect(page.get_by_text("The server refused to let you in.")).to_be_visible()
    await expect(page.get_by_text("<img src=x onerror=alert(1)> is not on")).to_be_visible()


async def test_a_player_who_was_turned_away_can_try_again(start_server, open_page):
    server = await start_server(Booth)
    async with connect(server.url, name="only"):
        page = await open_page(server, "/?name=only")
        await expect(page.get_by_text("This world is full.")).to_be_visible()
    await page.get_by_role("button", name="Join again").click()
    player_id = await joined(page)
    server.worlds[0].players[player_id].kick("too loud")
    await expect(page.get_by_text("too loud")).to_be_visible()
