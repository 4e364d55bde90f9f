"""The transport, over real loopback sockets and on both event loops."""

import asyncio
import logging
import re
import shlex
import socket
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import pairwise

import pytest
from msgspec import msgpack
from websockets.frames import Close, Frame, Opcode

from tests.server.transport.support import on_both_loops, tls_contexts
from tests.support.calls import fails
from thinkwheel import Limits, OwnerOnly, Player, Transient, World, rpc, serve
from thinkwheel.sessions import throttle
from thinkwheel.transport import websocket
from thinkwheel_client import ConnectionClosed, connect
from thinkwheel_client.network import line
from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.wire.messages import (
    FEATURES,
    Ack,
    Call,
    Goodbye,
    Hello,
    Joined,
    Ping,
    Reply,
    ServerMessage,
)


class Caller(Player):
    mail: OwnerOnly[bytes] = b""


class Echo(World[Caller]):
    tick_rate = 200
    noise: bytes = b""
    left: Transient[asyncio.Queue] = None

    def on_create(self):
        self.left = asyncio.Queue()

    def on_drop(self, player):
        self.left.put_nowait("drop")

    def on_leave(self, player):
        self.left.put_nowait("leave")

    @rpc(who="anyone")
    def echo(self, text: str) -> str:
        return text

    @rpc(who="anyone")
    def shout(self, size: int) -> None:
        self.noise = self.random.randbytes(size)

    @rpc(who="anyone")
    def fetch(self, size: int) -> str:
        return "x" * size

    @rpc(who="anyone")
    def post(self, size: int) -> None:
        for player in self.players.values():
            player.mail = bytes([player.id]) * (len(player.mail) + size)


class Other(World):
    pass


def frame(data, opcode=Opcode.BINARY, fin=True, mask=True):
    return Frame(opcode, data, fin).serialize(mask=mask)


def echo(text, serial=1):
    return msgpack.encode(Call(serial, "Echo", "echo", {"text": text}, None, True))


def request(server, *headers):
    lines = [
        *("GET / HTTP/1.1", f"Host: 127.0.0.1:{server.port}", "Upgrade: websocket"),
        *("Connection: Upgrade", "Sec-WebSocket-Version: 13", f"Sec-WebSocket-Key: {'A' * 22}=="),
    ]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


HELLO = frame(msgpack.encode(Hello(PROTOCOL_VERSION)))


class Peer:
    """A websocket client that does only what it is told."""

    def __init__(self, reader, writer):
        self.reader, self.write, self.transport = reader, writer.write, writer.transport

    async def status(self):
        return int((await self.reader.readuntil(b"\r\n\r\n")).split()[1])

    async def frame(self):
        kind, length = await self.reader.readexactly(2)
        if length >= 126:
            length = int.from_bytes(await self.reader.readexactly(2 if length == 126 else 8))
        return Opcode(kind & 15), await self.reader.readexactly(length)

    async def until(self, kind):
        """The next message or event of a class, or the next frame with an opcode."""
        while True:
            opcode, data = await self.frame()
            if opcode is kind:
                return data
            if opcode is Opcode.BINARY:
                message = msgpack.decode(data, type=ServerMessage)
                for item in (message, *getattr(message, "events", ())):
                    if type(item) is kind:
                        return item


@asynccontextmanager
async def dial(server, first=b"", *, join=False):
    plain = socket.create_connection(("127.0.0.1", server.port))
    reader, writer = await asyncio.open_connection(sock=plain)
    peer = Peer(reader, writer)
    try:
        peer.write(request(server) + HELLO if join else first)
        if join:
            assert await peer.status() == 101
            await peer.until(Joined)
        yield peer
    finally:
        writer.transport.abort()
        with suppress(OSError):
            await writer.wait_closed()


def echo_server(**limits):
    return serve(Echo, port=0, limits=Limits(**limits))


@on_both_loops
async def test_messages_of_every_length_class_go_both_ways():
    async with echo_server(message_bytes=200_000) as server, connect(server.url) as client:
        for size in (*range(90, 130), *range(65_500, 65_540, 3), 150_000):
            assert await client.world.call("echo", text="x" * size) == "x" * size


@on_both_loops
async def test_a_stream_may_be_split_at_any_byte():
    async with echo_server() as server, dial(server) as peer:
        for byte in request(server) + HELLO + frame(echo("x" * 200)):
            peer.write(bytes([byte]))
            for _ in range(3):
                await asyncio.sleep(0)  # the server's turn to read
        assert await peer.status() == 101
        assert await peer.until(Reply) == Reply(1, "x" * 200)


@on_both_loops
async def test_fragments_are_joined_around_a_ping():
    async with echo_server() as server, dial(server, join=True) as peer:
        data = echo("in pieces")
        peer.write(
            frame(b"", fin=False)
            + frame(data[:5], Opcode.CONT, fin=False)
            + frame(b"there?", Opcode.PING)
            + frame(data[5:], Opcode.CONT)
        )
        assert await peer.until(Opcode.PONG) == b"there?"
        assert await peer.until(Reply) == Reply(1, "in pieces")
        peer.write(frame(echo("whole", 2)))
        assert await peer.until(Reply) == Reply(2, "whole")


BAD_FRAMES = {
    "too big": (frame(bytes(1001)), 1009),
    "only claims to be": (b"\x82\xff" + (2**62).to_bytes(8) + b"mask", 1009),
    "too big in pieces": (frame(bytes(600), fin=False) + frame(bytes(600), Opcode.CONT), 1009),
    "text": (frame(b"hello", Opcode.TEXT), 1003),
    "unmasked": (frame(echo("x"), mask=False), 1002),
    "continues nothing": (frame(b"x", Opcode.CONT), 1002),
    "interrupts another": (frame(b"x", fin=False) + frame(echo("x")), 1002),
    "reserved bit": (b"\xc2" + frame(echo("x"))[1:], 1002),
}


@pytest.mark.parametrize("name", BAD_FRAMES)
@on_both_loops
async def test_a_bad_frame_closes_only_its_own_connection(name, caplog):
    data, code = BAD_FRAMES[name]
    async with echo_server(message_bytes=1000) as server, connect(server.url) as bystander:
        async with dial(server, join=True) as peer:
            peer.write(data)
            assert Close.parse(await peer.until(Opcode.CLOSE)).code == code
        assert await bystander.world.call("echo", text="fine") == "fine"
        assert len(server.worlds[0].players) == 1
    assert caplog.text == ""


@on_both_loops
async def test_the_sdk_names_the_size_limit():
    async with echo_server(message_bytes=1000) as server, connect(server.url) as client:
        client.world.send("echo", text="x" * 1000)
        closed = await client.wait_closed()
        assert closed.code == "over_limit"
        assert "1000" in closed.reason


@pytest.mark.parametrize(
    ("last_words", "hook"),
    [(Close(1000, ""), "leave"), (Close(1001, ""), "drop"), (None, "drop")],
)
@on_both_loops
async def test_only_a_normal_close_is_a_leave(last_words, hook):
    async with echo_server() as server:
        async with dial(server, join=True) as peer:
            if last_words:
                peer.write(frame(last_words.serialize(), Opcode.CLOSE))
                await peer.until(Opcode.CLOSE)
        assert await server.worlds[0].left.get() == hook


@on_both_loops
async def test_a_peer_that_has_gone_unnoticed_can_be_closed():
    async with echo_server() as server:
        with socket.create_connection(("127.0.0.1", server.port)) as plain:
            plain.sendall(request(server))
            plain.setblocking(False)
            assert b" 101 " in await asyncio.get_running_loop().sock_recv(plain, 4096)
        [connection] = server._host.connections
        connection.close(None)  # the close frame draws a reset
        assert not server._host.connections


@on_both_loops
async def test_a_client_that_acknowledges_what_it_never_reads_is_dropped_and_slows_nobody():
    async with echo_server(queued_bytes=200_000) as server, AsyncExitStack() as stack:
        stalled = await stack.enter_async_context(dial(server, join=True))
        stalled.transport.pause_reading()
        clients = [await stack.enter_async_context(connect(server.url)) for _ in range(9)]
        [world] = server.worlds
        for _ in range(100):
            stalled.write(frame(msgpack.encode(Ack(1))) * 3)
            await asyncio.gather(*(client.world.call("shout", size=50_000) for client in clients))
            if not world.left.empty():
                break
        assert world.left.get_nowait() == "drop"
        assert [player.connected for player in world.players.values()] == [False] + [True] * 9


@on_both_loops
async def test_a_client_that_stopped_reading_gets_its_own_newest_values_before_its_reply():
    async with echo_server() as server, dial(server, join=True) as slow:
        slow.transport.pause_reading()
        async with connect(server.url) as quick:
            for _ in range(4):
                await quick.world.call("post", size=200_000)
            assert quick.player.mail == bytes([quick.player_id]) * 800_000
        slow.transport.resume_reading()
        slow.write(frame(echo("done")))
        mail = [b""]
        while b"done" not in mail[-1]:
            mail.append((await slow.frame())[1])
            if isinstance(msgpack.decode(mail[-1], type=ServerMessage), Ping):
                slow.write(frame(msgpack.encode(Ack(0))))
        assert [data.count(b"\2" * 200_000) for data in mail if len(data) > 1000] == [1, 4]
        assert not any(b"\3" * 8 in data for data in mail)


@pytest.mark.parametrize("features", [FEATURES, []])
@on_both_loops
async def test_one_result_or_field_may_be_longer_than_queued_bytes(features, monkeypatch):
    monkeypatch.setattr(line, "FEATURES", features)
    async with echo_server(queued_bytes=200_000) as server, connect(server.url) as client:
        assert len(await client.world.call("fetch", size=9_000_000)) == 9_000_000
        await client.world.call("shout", size=3_000_000)
        async with connect(server.url) as late:
            assert late.world.noise == client.world.noise == server.worlds[0].noise
            assert server.worlds[0].left.empty()


IDLE_FRAMES = {
    "ping": frame(b"", Opcode.PING),
    "pong": frame(b"", Opcode.PONG),
    "fragment": frame(b"", Opcode.CONT, fin=False),
}


@pytest.mark.parametrize("join", [False, True])
@pytest.mark.parametrize("kind", IDLE_FRAMES)
@on_both_loops
async def test_a_flood_of_frames_that_make_no_message_is_cut_short(kind, join, monkeypatch):
    reads = note_library_reads(monkeypatch)
    async with echo_server() as server, dial(server, request(server), join=join) as peer:
        assert join or await peer.status() == 101
        peer.write(frame(b"", fin=False) + IDLE_FRAMES[kind] * 170_000)
        assert Close.parse(await peer.until(Opcode.CLOSE)).code == 1008
        assert 2000 < len(reads) < 10_000


@on_both_loops
async def test_one_read_gives_way_after_turn_seconds_and_loses_nothing(monkeypatch):
    reads = note_library_reads(monkeypatch)
    monkeypatch.setattr(websocket, "monotonic", lambda: len(reads) / 1000)  # each takes 1 ms
    async with echo_server() as server, dial(server, join=True) as peer:
        peer.write(IDLE_FRAMES["pong"] * 1000 + frame(echo("after")))
        reply, seen = asyncio.ensure_future(peer.until(Reply)), [0]
        while not reply.done():
            await asyncio.sleep(0)
            seen.append(len(reads))
        assert (reply.result().result, len(reads)) == ("after", 1000)
        assert max(b - a for a, b in pairwise(seen) if b < 800) < 20  # the rest is a short read


def note_library_reads(monkeypatch):
    reads, read = [], websocket.WebSocket._read_with_library
    monkeypatch.setattr(
        websocket.WebSocket, "_read_with_library", lambda *it: reads.append(read(*it))
    )
    return reads


@on_both_loops
async def test_the_sdk_resumes_after_its_socket_is_cut():
    async with echo_server() as server, connect(server.url) as client:
        player, answer = client.player, client.world.call("echo", text="once")
        client._line._wire._socket.transport.abort()
        assert await answer == "once"
        assert client.player is player


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        (None, 101),
        ("http://127.0.0.1:PORT", 101),
        ("https://friend.example", 101),
        ("http://friend.example", 403),
        ("https://friend.example.evil.example", 403),
        ("http://127.0.0.1:1", 403),
        ("null", 403),
        ("http://[", 403),
    ],
)
async def test_origins(origin, status):
    async with serve(Echo, port=0, origins=["https://Friend.example:443/"]) as server:
        headers = [f"Origin: {origin}".replace("PORT", str(server.port))] if origin else []
        async with dial(server, request(server, *headers)) as peer:
            assert await peer.status() == status


async def knock(server, origin):
    async with dial(server, request(server, f"Origin: {origin}")) as peer:
        return await peer.status()


@pytest.mark.parametrize("origin", ["http://127.0.0.1:8080", "https://[::1]:8443", "null"])
async def test_a_refused_origin_is_logged_with_the_flag_that_allows_it(origin, caplog):
    async with echo_server() as server:
        assert await knock(server, origin) == 403
    [message] = caplog.messages
    assert f"Host header is '127.0.0.1:{server.port}'" in message
    [advised] = shlex.split(re.search(r"--origin (\S+)", message)[1])
    async with serve(Echo, port=0, origins=[advised]) as server:
        assert await knock(server, origin) == 101


@pytest.mark.parametrize("origin", ["http://a;ls", "http://%s\t\x9b31m", f"http://{'a' * 5000}"])
async def test_a_malformed_origin_is_logged_as_short_plain_text(origin, caplog):
    async with echo_server() as server:
        assert await knock(server, origin) == 403
    [message] = caplog.messages
    assert message.isascii() and message.isprintable() and len(message) < 120
    assert "--origin" not in message


async def test_refused_origins_are_logged_at_a_bounded_rate(caplog, monkeypatch):
    async with echo_server() as server:
        for now in (0, 59, 60):
            monkeypatch.setattr(throttle, "monotonic", lambda now=now: now)
            for number in range(24):
                await knock(server, f"http://site{number // 2}.example")
    assert re.findall(r"--origin http://site(\d+)", caplog.text) == list("0123456789" * 2)


@pytest.mark.parametrize("origins", ["https://a.example", ["a.example"], ["https://*.a.example"]])
def test_an_origin_that_could_never_match_is_refused(origins):
    with pytest.raises((TypeError, ValueError), match="origin"):
        serve(Echo, origins=origins)


@pytest.mark.parametrize(
    ("line", "status"),
    [("GET /nothing", 404), ("HEAD /nothing", 404), ("POST /", 405), ("GET /../../x", 404)],
)
async def test_plain_http_is_answered(line, status):
    data = f"{line} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
    async with echo_server() as server, dial(server, data) as peer:
        assert await peer.status() == status
        assert bool(await peer.reader.read()) != line.startswith("HEAD")


async def test_an_offer_of_another_protocol_is_ignored():
    """As `curl --http2` makes it."""
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk"
    data = f"GET / HTTP/1.1\r\nHost: x\r\n{offer}\r\n\r\n".encode()
    async with echo_server() as server, dial(server, data) as peer:
        assert await peer.status() == 200
        assert b"<title>Echo</title>" in await peer.reader.read()


@on_both_loops
async def test_tls(caplog):
    caplog.set_level(logging.DEBUG)
    context, trusting = tls_contexts()
    async with serve(Echo, port=0, ssl=context) as server:
        assert server.url.startswith("wss://")
        with fails("refused", "certificate", ConnectionClosed):
            await connect(server.url)
        async with connect(server.url, ssl=trusting, token="s3cret") as client:
            assert await client.world.call("echo", text="x" * 40_000) == "x" * 40_000
        assert await server.worlds[0].left.get() == "leave"
    assert "s3cret" not in caplog.text


async def test_another_version_is_told_both():
    hello = frame(msgpack.encode([0, 77, {"a shape": "of the future"}]))
    async with echo_server() as server, dial(server, request(server) + hello) as peer:
        assert await peer.status() == 101
        goodbye = await peer.until(Goodbye)
    assert goodbye.code == "version_mismatch"
    assert re.findall(r"\d+", goodbye.reason) == ["77", str(PROTOCOL_VERSION)]


@on_both_loops
async def test_connections_are_limited(caplog):
    async with echo_server(connections=1) as server, connect(server.url):
        with pytest.raises(ConnectionClosed, match="503"):
            await connect(server.url)
    assert caplog.messages == ["turning clients away: the limit `connections` allows 1"]


@pytest.mark.parametrize("sent", [0, 20, None], ids=["nothing", "half a request", "no hello"])
@on_both_loops
async def test_a_handshake_that_stalls_is_cut(sent):
    async with echo_server(handshake_seconds=0.05) as server:
        async with dial(server, request(server)[:sent]) as peer:
            with suppress(ConnectionResetError):
                await peer.reader.read()
        assert not server.worlds


async def test_worlds_and_servers_share_a_process_and_nothing_else():
    async with serve(Echo, Other, port=0) as one, serve(Echo, port=0) as two:
        async with (
            connect(one.url, "Echo", name="eu-1") as a,
            connect(one.url, "Echo", name="eu-2") as b,
            connect(two.url, name="eu-1") as c,
        ):
            await a.world.call("shout", size=3)
            assert [len(client.entities) for client in (a, b, c)] == [1, 1, 1]
            assert [len(world.noise) for world in one.worlds + two.worlds] == [3, 0, 0]
        for name in (None, "Ecko"):
            with fails("unknown_world", "Echo", ConnectionClosed):
                await connect(one.url, name)
