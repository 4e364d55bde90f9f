"""A busy server has few turns of the loop, so a crowd must not need one for each of its members."""

import asyncio
import socket
from contextlib import ExitStack

from tests.server.transport.support import on_both_loops
from thinkwheel import World, serve
from thinkwheel.transport.accepting import Receiver
from thinkwheel.transport.handoff import hand_over

CROWD, TURNS = 60, 8


async def take_turns():
    for _ in range(TURNS):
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
        receiver.close()
        for transport in transports:
            transport.close()
        await take_turns()
    assert len(transports) == CROWD
