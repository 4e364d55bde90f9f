"""An owner that is cut off from PostgreSQL, while its clients and the other workers are not."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

from tests.server.fleet.town import Bank, Park
from tests.support.workers import eventually
from thinkwheel import serve


@asynccontextmanager
async def cable_to(port):
    """Yields its own port, and an event. While that is clear, bytes wait, and nobody is told."""
    is_plugged_in, tasks = asyncio.Event(), set()

    async def carry(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(2**16):
                await is_plugged_in.wait()
                writer.write(data)

    async def accept(reader, writer):
        tasks.add(asyncio.current_task())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    is_plugged_in.set()
    async with await asyncio.start_server(accept, "127.0.0.1", 0) as listener:
        try:
            yield listener.sockets[0].getsockname()[1], is_plugged_in
        finally:
            is_plugged_in.set()
            await asyncio.gather(*tasks)


async def test_a_cut_off_owner_stops_before_another_starts(postgres, postgres_url, crowd):
    thoughts = []

    class Mint(Bank):
        def on_create(self):
            self.think()

        def think(self):
            thoughts.append(self)
            self.set_next_think(self.time)

    def worker(port):
        store = postgres_url.replace(f":{postgres.port}/", f":{port}/")
        return serve(Mint, Park, port=0, store=store, lease_seconds=4)

    async with (
        cable_to(postgres.port) as (port, is_plugged_in),
        worker(port) as owner,
        worker(postgres.port) as heir,
    ):
        old, _ = await owner.open(Mint), await owner.open(Park)
        customer = crowd.keep_depositing(await crowd.join(owner, "Mint"))
        visitor = await crowd.join(owner, "Park")
        await customer.gets_on()

        is_plugged_in.clear()
        [new] = await eventually(lambda: heir.worlds)
        assert await visitor.world.call("jot") == 1
        is_plugged_in.set()
        await customer.audit()
        await eventually(lambda: owner._host.is_ready and thoughts[-1] is new)
        assert old in thoughts and old not in thoughts[thoughts.index(new) :]
        assert (await visitor.world.call("jot"), visitor.statuses) == (2, [])
        await crowd.close()
