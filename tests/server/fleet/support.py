"""Clients for the game in town.py."""

import asyncio
from contextlib import suppress
from itertools import count

from tests.support.workers import PATIENCE, eventually
from thinkwheel import RpcError
from thinkwheel_client import ConnectionClosed, connect, list_worlds

TOWN = "tests.server.fleet.town"


class Crowd:
    """Clients that leave, and customers that stop, when the test ends."""

    def __init__(self):
        self._clients, self._customers, self._numbers = [], [], count(1)

    async def join(self, server, world, **how):
        """`client.statuses` keeps every status that it has had since."""
        client = await connect(server.url, world, call_timeout=PATIENCE, **how)
        client.statuses = []
        client.on_status(client.statuses.append)
        self._clients.append(client)
        return client

    async def join_patiently(self, server, world, **how):
        async def attempt():
            with suppress(ConnectionClosed):
                return await self.join(server, world, **how)

        return await eventually(attempt)

    def keep_depositing(self, client, wire_to=None):
        self._customers.append(customer := Customer(client, self._numbers, wire_to))
        return customer

    async def close(self):
        for customer in self._customers:
            customer.task.cancel()
        await asyncio.gather(*(client.close() for client in self._clients))


class Customer:
    """Makes one durable call after another, whatever happens."""

    def __init__(self, client, numbers, wire_to):
        self.client, self.acknowledged, self.in_doubt, self.refused = client, [], [], []
        self._is_stopping = False
        self.task = asyncio.create_task(self._deposit(numbers, wire_to))

    async def gets_on(self):
        goal = len(self.acknowledged) + 3
        await eventually(lambda: len(self.acknowledged) >= goal or self.task.done())
        assert not self.task.done(), self.task.exception()

    async def audit(self):
        """Stop, and check that the bank has each acknowledged deposit, once, and none made up."""
        await self.gets_on()
        self._is_stopping = True
        await self.task
        books = await self.client.world.call("books")
        assert [n for n in books["deposits"] if n not in self.in_doubt] == self.acknowledged
        assert len(set(books["deposits"])) == len(books["deposits"])
        return books

    async def _deposit(self, numbers, wire_to):
        while not self._is_stopping:
            number = next(numbers)
            try:
                await self.client.world.call("deposit", number=number, wire_to=wire_to)
            except RpcError as error:
                if error.code not in ("outcome_unknown", "unavailable"):
                    raise
                (self.refused if error.code == "unavailable" else self.in_doubt).append(number)
                await asyncio.sleep(0.02)
            else:
                self.acknowledged.append(number)


async def all_get_on(customers):
    await asyncio.gather(*(customer.gets_on() for customer in customers))


async def pid_of(client):
    async def attempt():
        with suppress(RpcError):
            return await client.world.call("pid")

    return await eventually(attempt)


async def ending_of(client):
    return await asyncio.wait_for(client.wait_closed(), PATIENCE)


async def listed(server, world, **how):
    """Players by world name."""
    listing = await list_worlds(server.url, world, limit=200, **how)
    return {info.name: info.players for info in listing.worlds}


async def comes_to_list(server, world, expected, **how):
    async def does():
        with suppress(ConnectionClosed):
            return await listed(server, world, **how) == expected

    with suppress(TimeoutError):
        await eventually(does)
    assert await listed(server, world, **how) == expected
