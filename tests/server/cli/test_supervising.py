"""`thinkwheel serve --workers N`, as real processes.

Its workers share its output, so `end` returns only when none of them is left.
"""

import asyncio
import os
import re
from signal import SIGINT, SIGKILL

from tests.server.fleet.support import TOWN, all_get_on, ending_of, pid_of
from tests.support.ports import reserved_port
from tests.support.workers import Workers


def pids_in(log):
    return {int(pid) for pid in re.findall(r"worker \d+ is process (\d+)", log)}


async def test_one_address_leads_to_every_worker_and_a_dead_one_is_replaced(crowd, tmp_path):
    async with Workers(TOWN, "--store", tmp_path / "saves.db") as workers:
        server = await workers.start_one("--workers", 2, "--port", reserved_port())
        clients = [await crowd.join(server, "Bank", name=name) for name in "abcd"]
        owners = [await pid_of(client) for client in clients]
        assert set(owners) == pids_in(server.log) and len(set(owners)) == 2
        friends = [await crowd.join(server, "Bank", name="a") for _ in range(2)]
        assert [await pid_of(friend) for friend in friends] == owners[:1] * 2

        customers = [crowd.keep_depositing(client) for client in clients]
        await all_get_on(customers)
        os.kill(owners[0], SIGKILL)
        await server.logged(r"worker \d is process", times=3)
        books = await asyncio.gather(*(customer.audit() for customer in customers))
        assert await pid_of(clients[0]) != owners[0]

        jots = [await client.world.call("jot") for client in clients]
        park = await crowd.join(server, "Park")
        assert await server.end() == 0
        assert (await ending_of(park)).code == "shutdown"
        assert "closed Park" in server.log and "Traceback" not in server.log

        await workers.start_one("--port", server.port)
        await asyncio.gather(*map(pid_of, clients))
        assert [await client.world.call("books") for client in clients] == books
        assert [client.world.scribble for client in clients] == jots


async def test_it_needs_no_store_and_its_workers_end_with_it(crowd):
    async with Workers(TOWN, "--workers", 2) as workers:
        servers = await workers.start(2)
        for server, signal, code in zip(servers, (SIGINT, SIGKILL), (0, -SIGKILL), strict=True):
            clients = await asyncio.gather(*(crowd.join(server, "Table") for _ in range(16)))
            assert len({client.world_name for client in clients}) == 4
            # Waiting connections count as load, so one worker may get all four tables.
            assert {await pid_of(client) for client in clients} <= pids_in(server.log)
            assert await server.end(signal) == code
            assert {(await ending_of(client)).code for client in clients} == {"shutdown"}


async def test_a_worker_that_cannot_start_stops_it(tmp_path):
    async with Workers(TOWN, "--store", tmp_path / "absent" / "saves.db") as workers:
        server = await workers.launch("--workers", 2)
        await server.logged("could not start")
        assert await server.process.wait() == 1
        assert "cannot use the store" in server.log and "Traceback" not in server.log
