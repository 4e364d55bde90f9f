"""Watching from the page, and from the JavaScript SDK."""

import asyncio
import json
from subprocess import PIPE

import pytest
from playwright.async_api import expect

from tests.browser.games import Square
from tests.browser.support import WEB, click, cut_connections, drawn_text, joined, until
from tests.server.fleet.ring import Ring
from tests.server.fleet.support import comes_to_list
from tests.support.workers import PATIENCE
from thinkwheel import serve
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")

PHONE = {"viewport": {"width": 360, "height": 640}}

PROGRAM = """
    import { connect } from "thinkwheel";
    const [, url] = process.argv;
    const fan = await connect(url, { spectate: true });
    const say = (...more) => {
        const nicks = fan.entities.of("Boxer").map((boxer) => boxer.nick);
        console.log(JSON.stringify([fan.worldName, nicks, ...more]));
    };
    const refusal = await fan.world.call("cheer").catch((error) => error.code);
    const back = new Promise((done) => fan.onStatus((s) => s === "connected" && done()));
    say(fan.isSpectator, fan.player === undefined, refusal);
    await back;
    say(fan.isSpectator);
    await fan.close();
"""


async def test_a_page_watches_through_a_drop_and_a_reload(start_server, open_page):
    server, frames = await start_server(Ring, Square), []
    page = await open_page(server, "/?spectate", **PHONE)
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
    await page.get_by_role("link", name="Ring").click()
    await expect(page.get_by_text("There is nothing to watch.")).to_be_visible()
    world = await server.open(Ring)
    await page.get_by_role("button", name="Watch again").click()
    assert await joined(page) == 0
    await click(page, "cheer")
    await until(page, "client.world.cheers === 1")
    assert await drawn_text(page) == ["Bot", "Bot", "Cheers: 1", "Cheer"]

    [spectator] = world.spectators
    cut_connections(server)
    world.cheers = 5
    await until(page, "client.world.cheers === 5")
    await page.reload()
    assert (await joined(page), world.spectators) == (0, [spectator])
    assert any(b"Bot" in each for each in frames) and not any(b"secret" in each for each in frames)

    await page.goto(page.url.replace("&spectate", ""))  # the same guest, now to play
    assert world.players[await joined(page)].identity == spectator.identity


async def test_node_follows_a_redirect_and_a_move_as_a_spectator(node, tmp_path):
    async def heard():
        return json.loads(await asyncio.wait_for(process.stdout.readline(), PATIENCE))

    store = tmp_path / "saves.db"
    async with serve(Ring, port=0, store=store) as door, serve(Ring, port=0, store=store) as owner:
        await owner.open(Ring, "bout")
        async with connect(owner.url, name="bout"):
            await comes_to_list(door, "Ring", {"bout": 1})
            process = await asyncio.create_subprocess_exec(
                *(node, "--experimental-websocket", "--input-type=module", "-e", PROGRAM, door.url),
                cwd=WEB,
                stdout=PIPE,
            )
            try:
                assert await heard() == ["bout", ["Bot", "Person"], True, True, "forbidden"]
                await owner.close()
                assert await heard() == ["bout", ["Bot", "Person"], True]
                assert await asyncio.wait_for(process.wait(), PATIENCE) == 0
            finally:
                if process.returncode is None:
                    process.kill()
                await process.communicate()
