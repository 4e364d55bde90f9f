"""The ASGI app, given no more than the specification promises."""

import asyncio

import pytest
from msgspec import msgpack

from thinkwheel import World, asgi
from thinkwheel_protocol.wire.messages import PROTOCOL_VERSION, Hello


class Empty(World):
    pass


@pytest.mark.parametrize("optional", [{}, {"query_string": None}])
async def test_a_websocket_needs_no_optional_key(optional):
    app, received, sent = asgi(Empty), asyncio.Queue(), asyncio.Queue()
    scope = {"type": "websocket", "asgi": {"version": "3.0"}, "path": "/", "headers": []}
    hello = msgpack.encode(Hello(PROTOCOL_VERSION))
    async with app.lifespan(), asyncio.TaskGroup() as tasks:
        tasks.create_task(app(scope | optional, received.get, sent.put))
        await received.put({"type": "websocket.connect"})
        await received.put({"type": "websocket.receive", "bytes": hello})
        assert (await sent.get())["type"] == "websocket.accept"
        assert (await sent.get())["type"] == "websocket.send"
        await received.put({"type": "websocket.disconnect"})
