"""As neighbour.py, beside a swarm of a million whose every column changes between saves."""

import asyncio
import json
import logging
from tempfile import TemporaryDirectory

import uvloop
from figures import rounded
from neighbour import Neighbour, Watch

from thinkwheel import F32, U32, ServerOnly, World, serve
from thinkwheel.swarm import PerMember, Swarm

MEMBERS = 1_000_000


class Herd(Swarm):
    energy: PerMember[F32]
    genes: ServerOnly[PerMember[U32]]

    def think(self):
        self.remove(0)  # which moves every other row
        self.add(1)
        self.set_next_think(self.world.time + 0.5)


class Plain(World):
    def on_create(self):
        herd = self.spawn(Herd())
        x, y, energy = herd.rng.random((3, MEMBERS))
        herd.add(MEMBERS, x=x, y=y, energy=energy, genes=herd.rng.integers(2**32, size=MEMBERS))
        herd.think()


async def main(store):
    async with serve(Neighbour, port=0) as small:
        await small.open(Neighbour)
        watch = Watch()
        small._host.counters.on_tick = watch.tick
        server = await serve(Plain, port=0, store=store)
        [herd] = (await server.open(Plain)).entities.values()
        await asyncio.sleep(0.3)
        async with watch.through("saves"):
            await asyncio.sleep(6)
        async with watch.through("stop"):
            await server.close()
        assert not server.unsaved
        async with serve(Plain, port=0, store=store) as server:
            async with watch.through("restore"):  # with its first capture
                [restored] = (await server.open(Plain)).entities.values()
            assert (restored.genes[:9] == herd.genes[herd.index_of(restored.ids[:9])]).all()
    print(json.dumps([{"peer": "thinkwheel"} | rounded(watch.figures)]))


if __name__ == "__main__":
    logging.getLogger("thinkwheel").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        uvloop.run(main(f"{folder}/saves.db"))
