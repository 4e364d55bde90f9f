"""Clients of whichever release runs this file. They play until its input ends.

For each line of input it waits until every one has played again, and prints what they have done.
"""

import asyncio
import json
import sys
from contextlib import AsyncExitStack, suppress
from itertools import count

from thinkwheel_client import RpcError, connect

BANKS = ["a", "b", "c", "d"]
UNSURE = {"outcome_unknown", "unavailable", "timeout"}


def after(bank):
    return BANKS[(BANKS.index(bank) + 1) % len(BANKS)]


class Players:
    def __init__(self, label):
        self.label, self.acknowledged, self.hosts = label, [], {}
        self.turns = dict.fromkeys([*BANKS, "traveller"], 0)

    async def wire(self, client):
        bank, player = client.world_name, client.player_id
        for number in count():
            note = f"{self.label} {bank} {number}"
            try:
                self.hosts[bank] = await client.world.call("wire", to=after(bank), note=note)
            except RpcError as error:
                assert error.code in UNSURE, error
            else:
                assert client.player_id == player, "it lost its seat"
                self.acknowledged.append(note)
                self.turns[bank] += 1
            await asyncio.sleep(0.2)

    async def travel(self, client):
        """From bank to bank, pressing the button at each."""
        while not client.closed:
            here = client.world_name
            if client.status == "connected":
                client.ui.resize(800, 600)
                client.ui.update()
                for press in (client.ui.pointer_down, client.ui.pointer_up):
                    press(*client.ui.find("stamp").screen_center)
                if client.player.clicks:
                    client.world.send("travel", to=after(here))
            await asyncio.sleep(0.3)
            self.turns["traveller"] += client.world_name != here
        raise client.closed

    async def report(self, bench):
        before = dict(self.turns)
        async with asyncio.timeout(60):
            while any(self.turns[who] < turns + 2 for who, turns in before.items()):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        sat = None
        with suppress(RpcError):
            sat = None if bench.closed else await bench.world.call("sit")
        state = {"acknowledged": self.acknowledged, "hosts": self.hosts, "sat": sat}
        print(json.dumps(state), flush=True)


async def main(label, url):
    players = Players(label)
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:

        async def join(world, name):
            return await stack.enter_async_context(connect(url, world, name=name))

        clients, bench = [await join("Bank", name) for name in BANKS], await join("Bench", label)
        tasks = [group.create_task(players.wire(client)) for client in clients]
        tasks.append(group.create_task(players.travel(await join("Bank", "a"))))
        while await asyncio.to_thread(sys.stdin.readline):
            await players.report(bench)
        for task in tasks:
            task.cancel()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
