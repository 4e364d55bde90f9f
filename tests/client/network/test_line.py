"""Redirects, peers, moves and listings, against scripted servers on real sockets."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from msgspec import msgpack
from websockets.asyncio.server import serve as listen

from tests.support.ports import reserved_port
from tests.support.screens import seated, texts
from tests.support.workers import PATIENCE
from thinkwheel import FunctionHandler, Spatial, World, rpc, serve, ui
from thinkwheel_client import (
    ConnectionClosed,
    Listing,
    RpcError,
    WorldInfo,
    connect,
    list_worlds,
)
from thinkwheel_client.network.address import offered_url
from thinkwheel_protocol.wire.messages import (
    Browse,
    Destination,
    Frame,
    Goodbye,
    Hello,
    Joined,
    Redirect,
    Schema,
    Welcome,
)


@asynccontextmanager
async def scripted(answer):
    """Yields its URL and a queue of (path, Hello, socket). `answer` lists what a path is sent."""
    calls = asyncio.Queue()

    async def handle(socket):
        hello = msgpack.decode(await socket.recv(), type=Hello)
        calls.put_nowait((socket.request.path, hello, socket))
        for message in answer(socket.request.path):
            await socket.send(msgpack.encode(message))
        await socket.wait_closed()

    async with listen(handle, "127.0.0.1", 0) as server, asyncio.timeout(PATIENCE):
        yield f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", calls


def seating(*peers):
    welcome = Welcome(1, "room-7", 20, 1, 2, Schema([], []), "uid", "session", 0, list(peers))
    return [welcome, Frame(1, 0, b"", [Joined()])]


async def test_a_redirect_is_followed_and_a_reconnect_goes_round_the_peers():
    script = {"/game/": [Redirect("w2", "room-7", "ticket")], "/game/w2": seating("w3")}
    async with (
        scripted(lambda path: script[path]) as (url, calls),
        connect(
            f"{url}/game/", "Arena", labels={"a": "b"}, create={"size": 3}, token="t"
        ) as client,
    ):
        (_, first, _), (path, second, socket) = await calls.get(), await calls.get()
        assert (first.name, first.labels, first.create) == (None, {"a": "b"}, {"size": 3})
        assert (path, second.name, second.ticket) == ("/game/w2", "room-7", "ticket")
        assert (second.create, second.token, second.guest_key) == (None, "t", first.guest_key)
        assert client.world_name == "room-7"

        script |= {"/game/": [Goodbye("shutdown", "", True)], "/game/w3": seating()}
        socket.transport.abort()
        for expected in ("/game/", "/game/w3"):
            path, hello, _ = await calls.get()
            assert (path, hello.name, hello.ticket, hello.create) == (
                expected,
                "room-7",
                None,
                None,
            )
            assert hello.resume.session == "session"


async def test_a_dead_address_does_not_delay_the_next():
    """Eight waits, each twice the last, would take far longer than the client has."""
    dead = [f"ws://127.0.0.1:{reserved_port()}/{number}" for number in range(8)]
    script = {"/": seating(*dead, "/heir"), "/heir": seating()}
    async with (
        scripted(lambda path: script[path]) as (url, calls),
        connect(url, reconnect_seconds=8),
    ):
        _, _, socket = await calls.get()
        script["/"] = [Goodbye("shutdown", "", True)]
        socket.transport.abort()
        assert [(await asyncio.wait_for(calls.get(), PATIENCE))[0] for _ in range(2)] == [
            "/",
            "/heir",
        ]


async def test_redirects_come_to_an_end():
    async with scripted(lambda _: [Redirect("/", "room", None)]) as (url, calls):
        with pytest.raises(ConnectionClosed, match="more than 8 redirects"):
            await connect(url)
        assert calls.qsize() == 9


def test_a_server_cannot_send_a_token_out_of_tls():
    assert offered_url("wss://a.test/x/", "w2") == "wss://a.test/x/w2"
    assert offered_url("wss://a.test", "https://b.test") == "wss://b.test"
    assert offered_url("wss://a.test", "ws://b.test") is None


async def test_a_listing():
    page = Listing([WorldInfo("b", {"mode": "duel"}, 1, 2, False)], "b")
    script = {"/": [page], "/closed": [Goodbye("unknown_world", "no such")]}
    async with scripted(script.get) as (url, calls):
        assert await list_worlds(url, "Arena", labels={"mode": "duel"}, after="a", limit=1) == page
        _, hello, _ = await calls.get()
        assert (hello.world, hello.labels, hello.browse) == (
            "Arena",
            {"mode": "duel"},
            Browse("a", 1),
        )
        with pytest.raises(ConnectionClosed, match="unknown_world: no such"):
            await list_worlds(f"{url}/closed")
    with pytest.raises(ConnectionClosed, match="lost: cannot connect"):
        await list_worlds(url)


class Bell(Spatial):
    rings: int = 0
    look = ui.Text(ui.bind(ui.this, "rings", format="Rung {}"))

    @rpc(who="anyone")
    def ring(self) -> int:
        self.rings += 1
        return self.rings


class Lobby(World):
    def on_join(self, player) -> None:
        self.spawn(Bell(rings=100))
        player.show("hud", ui.Text("Waiting"))


class Match(World):
    def on_join(self, player) -> None:
        self.spawn(Bell())
        player.show("score", ui.Text("Playing"))


async def test_after_a_move_nothing_of_the_old_world_is_left():
    async with (
        serve(Lobby, Match, port=0) as server,
        connect(server.url, "Lobby") as client,
        asyncio.timeout(PATIENCE),
    ):
        (old,) = client.entities.of("Bell")
        assert texts(client) == ["Rung 100", "Waiting"]
        gone, stale, arrived = [], [], asyncio.Event()

        def follow(status):
            if status == "reconnecting":
                stale.append(client.submit(FunctionHandler("Bell", "ring", target=old.id)))
            else:
                arrived.set()

        client.on_despawn(lambda *how: gone.append(how), "Bell")
        client.on_status(follow)
        (connection,) = server._host.connections
        connection.sender.send(
            msgpack.encode(Goodbye("moved", "", False, Destination("Match", "m1", {})))
        )
        await arrived.wait()

        (new,) = client.entities.of("Bell")
        assert (client.world_name, new.id, gone) == ("m1", old.id, [(old, "left")])
        assert texts(client) == ["Rung 0", "Playing"]
        assert client.asset_url("a.png").endswith("/assets/Match/a.png")
        assert stale[0].exception().code == "disconnected"
        with pytest.raises(RpcError, match="a world that we have left"):
            await old.call("ring")
        assert await new.call("ring") == 1


def test_traffic_and_replies_are_measured():
    sim, client, _ = seated(Match, latency=0.1)
    spawned, replies = [], []
    client.on_spawn(spawned.append, Bell)
    client.on_reply(lambda *reply: replies.append(reply))
    received = sim.network(client).received = []
    sent_before, received_before = client.bytes_sent, client.bytes_received
    ring = FunctionHandler("Bell", "ring", target=spawned[0].id)
    client.submit(ring)
    client.submit(FunctionHandler("Match", "nothing"))
    sim.advance(1)
    assert replies[0] == (ring, pytest.approx(0.225, abs=0.026), None)
    assert replies[1][2].code == "unknown_function"
    assert client.bytes_received - received_before == sum(map(len, received))
    assert 20 < client.bytes_sent - sent_before < 60


def test_options_that_cannot_be_honoured_are_refused_before_anything_is_dialled():
    with pytest.raises(ValueError, match="name or create, not both"):
        connect("ws://127.0.0.1:1", name="eu-1", create={})
    with pytest.raises(TypeError, match="the label 'level' must be text, not 3"):
        connect("ws://127.0.0.1:1", labels={"level": 3})
