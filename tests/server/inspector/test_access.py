import asyncio
import json
import logging
import socket

import pytest
from msgspec import msgpack
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.server.inspector.support import TOKEN, Page, Refused, get, socket_port, visit
from tests.server.inspector.tower import Tower, Wizard
from tests.support.cli import thinkwheel
from tests.support.dev import dev_server
from tests.support.inside import runtime_of
from tests.support.workers import PATIENCE
from thinkwheel import FunctionHandler, Limits, serve
from thinkwheel_client import connect as join

GAME = "tests.server.inspector.tower"
HELLO = json.dumps({"op": "hello", "id": 1}).encode()


def dial(port, *, host="127.0.0.1", path="/inspector/socket", **how):
    """`host` is only what the request says: the socket is always on loopback."""
    local = socket.create_connection(("127.0.0.1", port))
    return connect(f"ws://{host}:{port}{path}", sock=local, **how)


async def assert_only_the_game_answers(port):
    async with dial(port, origin=f"http://127.0.0.1:{port}") as line:
        await line.send(HELLO)
        assert "malformed" in msgpack.decode(await line.recv())


async def test_it_is_off_by_default():
    async with serve(Tower, port=0) as server:
        assert (await get(server.port, "/inspector/"))[0] == 404
        await assert_only_the_game_answers(server.port)


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "192.0.2.1", "example.com"])
def test_dev_is_not_enough_off_loopback(host):
    assert serve(Tower, host=host, dev=True)._inspector is None  # neither is started
    assert serve(Tower, host=host, admin_token=TOKEN)._inspector is not None


async def test_the_redirect_to_the_page_keeps_the_choice_of_worker(server):
    status, text = await get(server.port, "/inspector?process=1")
    assert status == 302
    assert "Location: ./inspector/?process=1\r\n" in text


async def test_the_page_cannot_be_framed_and_no_path_leaves_its_folder(server):
    status, text = await get(server.port, "/inspector/")
    assert status == 200
    assert "frame-ancestors 'none'" in text
    assert "Access-Control" not in text
    for path in ("../access.py", "%2e%2e/access.py", "tsconfig.json"):
        assert (await get(server.port, f"/inspector/{path}"))[0] == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost:1"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Forwarded": "for=192.0.2.1"},
        {"via": "1.1 proxy"},
    ],
)
async def test_without_a_token_the_page_is_only_for_a_direct_local_request(server, headers):
    for path in ("/inspector/", "/inspector/access"):
        assert (await get(server.port, path, **headers))[0] == 403


async def test_without_a_token_the_socket_is_only_for_the_page():
    async with serve(Tower, port=0, dev=True, origins=["*"]) as server:
        port, ours = await socket_port(server.port), f"http://localhost:{server.port}"
        for how in [
            {},
            {"origin": "null"},
            {"origin": "https://other.example"},
            {"origin": "http://localhost:1"},
            {"origin": f"http://rebound.example:{port}", "host": "rebound.example"},
            {"origin": ours, "host": "rebound.example"},
            {"origin": ours, "additional_headers": {"X-Real-IP": "192.0.2.1"}},
            {"origin": ours, "path": "/"},
        ]:
            with pytest.raises(InvalidStatus, match="403"):
                await dial(port, **how)
        async with dial(port, origin=ours) as line:
            assert await Page(line).ask("hello")


async def test_a_proxy_that_leaves_no_trace_reaches_only_the_game(server):
    await assert_only_the_game_answers(server.port)


async def test_a_token_is_needed_even_with_dev_and_is_never_logged(caplog):
    caplog.set_level(logging.DEBUG, "thinkwheel")
    async with serve(Tower, port=0, dev=True, admin_token=TOKEN) as server:
        for wrong in ("", TOKEN[:-1], TOKEN + "!", "é" * 20):
            with pytest.raises(Refused, match="not the admin token"):
                async with visit(server.port, wrong):
                    pass
        async with visit(server.port, f"{TOKEN}\n") as page:
            assert (await page.poll())["worlds"] == []
        assert TOKEN not in repr(server._settings)
    assert "wrong admin token" in caplog.text
    assert TOKEN[:-1] not in caplog.text


@pytest.mark.parametrize("first", [[], [HELLO], [b"{"]])
async def test_nothing_runs_before_the_token_or_after_a_wrong_one(first):
    async with serve(Tower, port=0, admin_token=TOKEN) as server:
        world = await server.open(Tower)
        handler = FunctionHandler.of(Wizard.meditate).to_json()
        call = {"op": "execute", "id": 2, "world": runtime_of(world).uid, "handler": handler}
        right = {"op": "hello", "id": 3, "token": TOKEN}
        async with dial(server.port) as line:
            for message in [
                *first,
                *(json.dumps(m).encode() for m in (call | {"target": 2}, right)),
            ]:
                await line.send(message)
            assert [set(json.loads(answer)) async for answer in line] == [{"id", "error"}]
        assert world.entities[2].mana == 50


async def test_a_socket_that_says_nothing_is_closed():
    limits = Limits(handshake_seconds=0.2)
    async with (
        serve(Tower, port=0, admin_token=TOKEN, limits=limits) as server,
        dial(server.port) as line,
    ):
        with pytest.raises(ConnectionClosed):
            await asyncio.wait_for(line.recv(), PATIENCE)


def test_a_short_token_is_refused_without_being_repeated():
    code, _, err = thinkwheel("serve", GAME, "--port=0", "--admin-token=hunter2")
    assert code != 0
    assert "at least 16 characters" in err
    assert "hunter2" not in err


async def test_serve_dev_has_it_and_stops_while_a_world_is_paused():
    async with dev_server(GAME) as dev:
        assert f"http://127.0.0.1:{dev.port}/inspector/" in await dev.said("Inspect at")
        async with join(dev.url), visit(dev.port) as page:
            await page.ask("setpaused", paused=True)
            await dev.said("is paused by the inspector")
            dev.process.terminate()
            assert await asyncio.wait_for(dev.process.wait(), PATIENCE) == 0
