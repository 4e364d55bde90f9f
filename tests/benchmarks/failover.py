"""How long players wait when their worker dies, stalls or drains: PostgreSQL, default settings."""

import asyncio
import time
from contextlib import asynccontextmanager, redirect_stdout
from io import StringIO
from signal import SIGKILL, SIGSTOP, SIGTERM

from figures import rounded

from tests.server.fleet.support import TOWN, Crowd, pid_of
from tests.support.postgres import running_postgres
from tests.support.workers import Workers, eventually

FAULTS = {"kill": SIGKILL, "stall": SIGSTOP, "drain": SIGTERM}
SETTLE_SECONDS = 5  # for the owner to hear of the others, and to tell its clients


async def measure():
    with running_postgres() as postgres, redirect_stdout(StringIO()):
        return [
            {"peer": f"{fault}-{worlds}"} | rounded(await _waits(postgres, number, worlds))
            for worlds in (20, 500)
            for fault, number in FAULTS.items()
        ]


async def _waits(postgres, signal_number, worlds):
    """From the signal until a world has answered its client from another worker."""
    async with _one_busy_worker(postgres.new_database(), worlds) as (owner, clients):

        async def has_moved(client):
            return await pid_of(client) != owner.pid

        async def wait_of(client):
            await eventually(lambda: has_moved(client))
            return time.monotonic() - began

        began = time.monotonic()
        owner.send_signal(signal_number)
        waits = await asyncio.gather(*map(wait_of, clients))
        for client in clients:
            assert (await client.world.call("books"))["deposits"] == [1]
    return {"first_s": min(waits), "last_s": max(waits)}


@asynccontextmanager
async def _one_busy_worker(store, worlds):
    """Of three. Each of its saved worlds has one client, which was given no other address."""
    crowd = Crowd()
    async with Workers(TOWN, "--store", store) as workers:
        owner = await workers.start_one()
        clients = [await crowd.join(owner, "Bank", name=str(name)) for name in range(worlds)]
        await asyncio.gather(*(client.world.call("deposit", number=1) for client in clients))
        await workers.start(2)
        await asyncio.sleep(SETTLE_SECONDS)
        assert {await pid_of(client) for client in clients} == {owner.pid}
        yield owner, clients
        await crowd.close()
