"""How late a small world's ticks get while a big one, in the same loop, goes through its life.

`python neighbour.py [ENTITIES [STORE]]` prints a line of JSON. Lateness is in real time, so other
programs add to it. The longest turn of the loop is in the thread's CPU time, so they do not.
"""

import asyncio
import gc
import json
import logging
import sys
import time
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory

import uvloop
from figures import rounded

from thinkwheel import Limits, ServerOnly, Spatial, World, serve

ENTITIES = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
SPAWNS_A_TICK = 250


class Tree(Spatial):
    rings: ServerOnly[list[int]] = []
    beside: "Tree | None" = None


class Forest(World):
    """Its trees have thinks, collections, and references that make cycles."""

    cell_size, tick_rate = 64, 100
    wanted = ENTITIES
    trees: ServerOnly[list[Tree]] = []

    def on_create(self):
        self.set_next_think(self.time)

    def think(self):
        random = self.random.random
        for _ in range(SPAWNS_A_TICK // 2):
            pair = [self.spawn(Tree(x=random() * 9000, y=random() * 9000)) for _ in range(2)]
            pair[0].beside, pair[1].beside = pair[::-1]
            pair[0].set_next_think(self.time + 3600 + random() * 3600)
            self.trees += pair
        if len(self.trees) < self.wanted:
            self.set_next_think(self.time)


class Grove(Forest):
    """Big enough to be frozen, and it outlasts the forest."""

    wanted = ENTITIES // 10


class Neighbour(World):
    def think(self):
        self.set_next_think(self.time)

    on_create = think


class Watch:
    def __init__(self):
        self.figures, self.late, self.turn = {}, 0.0, 0.0
        self.beat(time.thread_time())

    def tick(self, _, seconds_late):
        self.late = max(self.late, seconds_late)

    def beat(self, last):
        now = time.thread_time()
        self.turn = max(self.turn, now - last)
        asyncio.get_running_loop().call_later(0.001, self.beat, now)

    @asynccontextmanager
    async def through(self, stage):
        self.late, self.turn, began = 0.0, 0.0, time.perf_counter()
        yield
        self.figures[f"{stage}_seconds"] = time.perf_counter() - began
        await asyncio.sleep(0.3)
        self.figures[f"{stage}_late_ms"] = 1000 * self.late
        self.figures[f"{stage}_turn_cpu_ms"] = 1000 * self.turn


async def grown(server, cls):
    world = await server.open(cls)
    while len(world.entities) < cls.wanted:  # noqa: ASYNC110 - a world has no event for this
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.1)


async def main(store):
    def big_server():
        return serve(Forest, Grove, port=0, store=store, limits=Limits(shutdown_seconds=60))

    # It has a server of its own, so that it still ticks while the other shuts down.
    async with serve(Neighbour, port=0) as small:
        await small.open(Neighbour)
        watch = Watch()
        small._host.counters.on_tick = watch.tick
        server = await big_server()
        async with watch.through("growth"):
            await grown(server, Forest)
        async with watch.through("collection"):
            gc.collect()
        async with watch.through("stop"):
            await server.close()
        assert not server.unsaved
        async with big_server() as server:
            async with watch.through("restore"):  # with its first capture
                forest = await server.open(Forest)
            assert len(forest.trees) == len(forest.entities) == ENTITIES
            await grown(server, Grove)
            async with watch.through("close"):
                blocks = sys.getallocatedblocks()
                forest.close()
                del forest
                for _ in range(300):
                    await asyncio.sleep(0.1)
                    if sys.getallocatedblocks() < blocks / 2:
                        break
                await asyncio.sleep(2)
                gc.collect()
            watch.figures["memory_left_after_close"] = sys.getallocatedblocks() / blocks
    print(json.dumps(rounded(watch.figures)))


if __name__ == "__main__":
    logging.getLogger("thinkwheel").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        uvloop.run(main(sys.argv[2] if len(sys.argv) > 2 else f"{folder}/saves.db"))
