import asyncio
import threading

import pytest

from thinkwheel import FunctionHandler, World, rpc, serve
from thinkwheel_client import ConnectionClosed, Polled, connect


class Counter(World):
    count: int = 0

    @rpc(who="anyone")
    def add(self) -> int:
        self.count += 1
        return self.count


async def test_the_replica_changes_only_inside_poll_and_on_its_thread():
    def game(url):
        with Polled(connect(url)) as link, Polled(connect(url)) as other:
            threads = []
            link.client.on_change(lambda *_: threads.append(threading.current_thread()), "Counter")
            for count in (1, 2):
                assert other.wait(other.client.world.call("add")) == count
            assert link.client.world.count == 0
            link.poll()
            assert link.client.world.count == 2
            pending = link.client.submit(FunctionHandler.of(Counter.add))
            while not pending.done():
                link.poll(0.01)
            assert pending.result() == 3
            assert threads == [threading.current_thread()] * 3
        link.close()
        assert link.client.closed.code == "left"

    async with serve(Counter, port=0) as server:
        await asyncio.to_thread(game, server.url)


async def test_a_refusal_is_raised():
    async with serve(Counter, port=0) as server:
        with pytest.raises(ConnectionClosed, match="unknown_world"):
            await asyncio.to_thread(Polled, connect(server.url, "Nowhere"))
