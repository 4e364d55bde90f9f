"""Taking connections in: a crowd at once, with no file to spare, and as the server closes."""

import asyncio
import errno
import gc
import os
import socket
from contextlib import ExitStack, suppress

import pytest

from tests.server.transport.support import on_both_loops, tls_contexts
from tests.support.workers import PATIENCE
from thinkwheel import World, serve
from thinkwheel.transport.accepting import RETRY_SECONDS, Receiver
from thinkwheel.transport.handoff import hand_over
from thinkwheel_client import connect

CROWD, TURNS = 60, 8


async def take_turns(turns=TURNS):
    for _ in range(turns):
        await asyncio.sleep(0)


@on_both_loops
async def test_a_crowd_at_the_port_gets_in_within_a_few_turns():
    async with serve(World, port=0) as server:
        with ExitStack() as crowd:
            for _ in range(CROWD):
                crowd.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            await take_turns()
            assert len(server._sockets._open) == CROWD
    with socket.socket() as late:
        assert late.connect_ex(("127.0.0.1", server.port)) != 0


@on_both_loops
async def test_a_crowd_from_a_supervisor_gets_in_within_a_few_turns():
    transports = []

    class Greeter(asyncio.Protocol):
        def connection_made(self, transport):
            transports.append(transport)

    with ExitStack() as stack:
        supervisors, workers = map(stack.enter_context, socket.socketpair())
        receiver = Receiver(workers, Greeter, take_turns)
        await receiver.start_serving()
        for _ in range(CROWD):
            accepted, _ = map(stack.enter_context, socket.socketpair())
            assert hand_over(supervisors, accepted)
        await take_turns()
        await receiver.close()
        for transport in transports:
            transport.close()
        await take_turns()
    assert len(transports) == CROWD


@pytest.mark.parametrize("turns", range(6))
@pytest.mark.parametrize("kind", ["plain", "tls", "inspector"])
@on_both_loops
async def test_whoever_is_on_the_way_in_is_cut_by_the_time_it_has_closed(kind, turns, monkeypatch):
    monkeypatch.setattr("thinkwheel.transport.sockets.CLOSE_SECONDS", 0)
    tls = tls_contexts()[0] if kind == "tls" else None
    server = await serve(World, port=0, ssl=tls, dev=kind == "inspector")
    port = server._inspector._private_port if kind == "inspector" else server.port
    with socket.create_connection(("127.0.0.1", port), PATIENCE / 4) as client:
        await take_turns(turns)
        gc.disable()  # it would close a socket that had been lost
        try:
            await server.close()
            with suppress(ConnectionResetError):
                assert client.recv(1) == b""  # which holds the loop, so nothing more can close it
        finally:
            gc.enable()


@on_both_loops
async def test_small_messages_are_not_held_back():
    async with serve(World, port=0) as server, connect(server.url):
        (accepted,) = (each._transport.get_extra_info("socket") for each in server._sockets._open)
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@on_both_loops
async def test_with_no_file_to_spare_it_says_so_and_tries_again(monkeypatch, caplog):
    accept, tries = socket.socket.accept, []

    def accept_at_the_third_try(listening):
        tries.append(asyncio.get_running_loop().time())
        if len(tries) < 3:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return accept(listening)

    monkeypatch.setattr(socket.socket, "accept", accept_at_the_third_try)
    async with serve(World, port=0) as server, connect(server.url):
        assert caplog.messages == ["clients must wait to be accepted: Too many open files"]
        assert tries[2] - tries[0] > RETRY_SECONDS


async def test_a_loop_with_no_readers_accepts_for_us(monkeypatch):
    def refuse(*_):
        raise NotImplementedError

    monkeypatch.setattr(asyncio.get_running_loop(), "add_reader", refuse)
    async with serve(World, port=0) as server, connect(server.url) as client:
        assert client.world is not None
