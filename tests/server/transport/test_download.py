"""Large files to slow clients, over real sockets."""

import asyncio
import socket
import tracemalloc
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from random import Random

import pytest

from tests.server.transport.support import on_both_loops, tls_contexts
from thinkwheel import World, serve
from thinkwheel.transport.download import STALL_SECONDS

SONG = Random(0).randbytes(6_000_000)
with_and_without_tls = pytest.mark.parametrize("is_secure", [False, True])


@pytest.fixture
def world(tmp_path):
    (tmp_path / "song.ogg").write_bytes(SONG)

    class Hall(World):
        assets = tmp_path

    return Hall


@asynccontextmanager
async def download(server, trusting=None):
    plain = socket.create_connection(("127.0.0.1", server.port))
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    name = trusting and "127.0.0.1"
    reader, writer = await asyncio.open_connection(sock=plain, ssl=trusting, server_hostname=name)
    try:
        writer.write(b"GET /assets/Hall/song.ogg HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        yield reader, writer
    finally:
        writer.transport.abort()
        with suppress(OSError):
            await writer.wait_closed()


def virtual_time():
    """Returns the function that advances it. Sockets stay real."""
    loop, ahead = asyncio.get_running_loop(), 0
    real = loop.time
    loop.time = lambda: real() + ahead

    async def advance(seconds):
        nonlocal ahead
        ahead += seconds
        await asyncio.sleep(0)

    return advance


@with_and_without_tls
async def test_a_download_lasts_for_as_long_as_it_is_read(world, is_secure):
    serving, trusting = tls_contexts() if is_secure else (None, None)
    advance, received = virtual_time(), b""
    async with serve(world, port=0, ssl=serving) as server, download(server, trusting) as ends:
        while len(received) < len(SONG):
            await advance(STALL_SECONDS / 3)
            received += await ends[0].readexactly(500_000)
        assert received + await ends[0].read() == SONG


@with_and_without_tls
async def test_a_download_that_is_not_read_is_cut(world, is_secure):
    serving, trusting = tls_contexts() if is_secure else (None, None)
    advance = virtual_time()
    async with serve(world, port=0, ssl=serving) as server, download(server, trusting):
        for _ in range(100):  # the buffers on the way take some turns to fill
            await advance(STALL_SECONDS)
        assert not server._sockets._open


@with_and_without_tls
@on_both_loops
async def test_a_download_is_whole_and_may_be_given_up(world, is_secure, caplog):
    serving, trusting = tls_contexts() if is_secure else (None, None)
    async with serve(world, port=0, ssl=serving) as server:
        async with download(server, trusting):
            pass
        async with download(server, trusting) as (reader, writer):
            if writer.can_write_eof():
                writer.write_eof()  # as `nc -N` does
            assert await reader.read() == SONG
        await server._sockets._none_open.wait()
    assert caplog.text == ""


async def test_slow_downloads_share_one_copy_of_a_file(world):
    async with serve(world, port=0) as server, AsyncExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        for _ in range(10):
            await stack.enter_async_context(download(server))
        assert tracemalloc.get_traced_memory()[0] < 3 * len(SONG)
