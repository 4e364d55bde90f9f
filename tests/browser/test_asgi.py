"""The ASGI transport, under real uvicorn."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
import uvicorn
import websockets
from fastapi import FastAPI
from msgspec import msgpack
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.browser.support import click, frame_where, joined, until
from tests.support.workers import PATIENCE
from thinkwheel import FunctionHandler, Limits, World, asgi, rpc, ui
from thinkwheel_client import connect
from thinkwheel_protocol.wire.messages import PROTOCOL_VERSION, Ack, Hello

pytestmark = pytest.mark.asyncio(loop_scope="session")


class Tally(World):
    count: int = 0
    drops: int = 0
    news: bytes = b""

    def on_join(self, player):
        button = ui.Button("More", name="more", on_click=FunctionHandler.of(self.add))
        player.show("hud", ui.Canvas(button))

    def on_drop(self, player):
        self.drops += 1

    @rpc(who="anyone")
    def add(self, note: str = "") -> int:
        self.count += 1
        return self.count

    @rpc(who="anyone")
    def make_news(self) -> None:
        self.news = self.random.randbytes(500_000)


class Uvicorn(uvicorn.Server):
    async def startup(self, sockets=None):
        await super().startup(sockets)
        self.ready.set()


@asynccontextmanager
async def running(app):
    config = uvicorn.Config(app, port=0, ws="websockets-sansio", log_config=None)
    config.timeout_graceful_shutdown = 2
    server = Uvicorn(config)
    server.ready = asyncio.Event()
    task = asyncio.create_task(server.serve())
    try:
        await asyncio.wait_for(server.ready.wait(), PATIENCE)
        port = server.servers[0].sockets[0].getsockname()[1]
        yield SimpleNamespace(port=port, url=f"ws://127.0.0.1:{port}")
    finally:
        server.should_exit = True
        await task


def in_fastapi(game):
    app = FastAPI(lifespan=game.lifespan)
    app.mount("/games/my tally", game)
    return app


async def test_a_page_and_a_python_client_play_under_a_prefix(open_page):
    async with running(in_fastapi(asgi(Tally))) as server:
        page = await open_page(server, "/games/my%20tally")
        await joined(page)
        async with connect(f"{server.url}/games/my%20tally/") as client:
            await click(page, "more")
            await frame_where(client, lambda: client.world.count == 1)
            assert await client.world.call("add") == 2
            await until(page, "client.world.count === 2")
            prefix = f"http://127.0.0.1:{server.port}/games/my%20tally/assets/"
            assert client.asset_url("a.png").startswith(prefix)
            assert (await page.evaluate("game.client.assetUrl('a.png')")).startswith(prefix)
        await page.goto("about:blank")


@pytest.mark.parametrize("wrap", [in_fastapi, lambda game: game])
async def test_the_lifespan_saves_the_world(tmp_path, wrap):
    for expected in (1, 2):
        game = asgi(Tally, store=tmp_path / "saves.db")
        path = "/games/my%20tally/"
        async with running(wrap(game)) as server, connect(server.url + path) as client:
            assert await client.world.call("add") == expected


async def test_it_starts_without_a_lifespan_and_keeps_the_limits():
    game = asgi(Tally, limits=Limits(message_bytes=500), metrics=True)
    async with running(Starlette(routes=[Mount("/t", game)])) as server:
        async with connect(f"{server.url}/t/") as client:
            client.world.send("add", note="x" * 500)
            assert (await client.wait_closed()).code == "over_limit"
        with pytest.raises(websockets.InvalidStatus, match="403"):
            await websockets.connect(f"{server.url}/t/", origin="https://elsewhere.example")
        with await asyncio.to_thread(urlopen, f"http://127.0.0.1:{server.port}/t/metrics") as page:
            assert b'thinkwheel_worlds{world_class="Tally"} 1.0' in page.read()
        async with game.lifespan():
            assert (await game.open(Tally)).count == 0


async def test_a_client_that_acks_what_it_never_reads_is_dropped_and_one_that_closes_leaves():
    game = asgi(Tally, limits=Limits(queued_bytes=1_000_000))
    async with running(game) as server, connect(server.url) as client:
        stalled = await websockets.connect(server.url, compression=None)
        await stalled.send(msgpack.encode(Hello(PROTOCOL_VERSION)))
        await stalled.recv()
        stalled.transport.pause_reading()
        for _ in range(100):
            if not client.world.drops:
                await stalled.send(msgpack.encode(Ack(1)))
                await client.world.call("make_news")
        stalled.transport.abort()
        assert client.world.drops == 1
        async with connect(server.url) as visitor:
            visitor_id = visitor.player_id
            await frame_where(client, lambda: visitor_id in client.entities)
        await frame_where(client, lambda: visitor_id not in client.entities)
        assert client.world.drops == 1
