"""The client and the image's health check, with a proxy in the environment."""

import asyncio
import json
import re
import sys
from pathlib import Path

import pytest

from tests.support.calls import fails
from thinkwheel import World, serve
from thinkwheel_client import ConnectionClosed, connect
from thinkwheel_client.network.websocket import is_this_machine


class Empty(World):
    pass


@pytest.fixture
async def asked_of_proxy(monkeypatch):
    """The request lines that a proxy got. It refuses them all, and dials nobody."""
    lines = []

    async def refuse(reader, writer):
        lines.append((await reader.readuntil(b"\r\n\r\n")).splitlines()[0].decode())
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        for name in ("http_proxy", "https_proxy", "ws_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        yield lines


@pytest.mark.parametrize("host", ["127.0.0.1", "LocalHost"])
async def test_loopback_goes_direct(asked_of_proxy, host):
    async with serve(Empty, port=0) as server, connect(f"ws://{host}:{server.port}"):
        assert asked_of_proxy == []


async def test_any_other_host_goes_through_the_proxy(asked_of_proxy):
    with fails("lost", "proxy rejected", ConnectionClosed):
        await connect("ws://game.invalid")
    assert asked_of_proxy == ["CONNECT game.invalid:80 HTTP/1.1"]


async def test_a_bad_proxy_is_explained_without_its_password(asked_of_proxy, monkeypatch):
    monkeypatch.setenv("ws_proxy", "ftp://me:hunter2@127.0.0.1")
    with pytest.raises(ConnectionClosed, match=r"proxy .* scheme ftp") as caught:
        await connect("ws://game.invalid")
    assert "hunter2" not in str(caught.value)


def test_which_hosts_are_this_machine():
    ours = ["127.8.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "localhost.", "game.localhost"]
    others = ["192.0.2.1", "notlocalhost", "localhost.example", "127.0.0.1.example"]
    assert list(filter(is_this_machine, ours + others)) == ours


async def test_the_images_health_check_goes_direct(asked_of_proxy, monkeypatch):
    text = (Path(__file__).parents[3] / "docker/Dockerfile").read_text().replace("\\\n", "")
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", text, re.M)[1])
    async with serve(Empty, port=0) as server:
        monkeypatch.setenv("THINKWHEEL_PORT", str(server.port))
        check = await asyncio.create_subprocess_exec(sys.executable, *arguments)
        assert (await check.wait(), asked_of_proxy) == (0, [])
