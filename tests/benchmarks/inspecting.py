"""What the inspector costs a world of 100,000 entities: `python tests/benchmarks/inspecting.py`.

A second process plays the page. The three states take turns, and each is compared with `closed`.
"""

import asyncio
import sys
import time
from asyncio.subprocess import PIPE
from pathlib import Path
from statistics import median, quantiles

import uvloop

sys.path.append(str(Path(__file__).parents[2]))

from tests.server.inspector.support import visit
from thinkwheel import Spatial, World, serve

ENTITIES = 100_000
ROUNDS, SECONDS = 3, 3
STATES = ("closed", "open", "searching")
QUERIES = ("ant", "load<2", "worker 9999")


class Ant(Spatial):
    name: str = ""
    load: int = 0

    def think(self):
        self.load = (self.load + 1) % 7
        self.set_next_think(self.world.time + 1)


class Hill(World):
    def on_create(self):
        for number in range(ENTITIES):
            ant = self.spawn(Ant(name=f"worker {number}"))
            ant.set_next_think(self.time + (1 + number % self.tick_rate) / self.tick_rate)


async def play_page(port, state):
    """`searching` never rests, which is far more than typing can ask for."""
    async with visit(port) as page:
        print(flush=True)
        answers, end = {query: [] for query in QUERIES}, time.monotonic() + SECONDS
        while time.monotonic() < end:
            for query in QUERIES if state == "searching" else ():
                began = time.perf_counter()
                await page.ask("search", query=query)
                answers[query].append(time.perf_counter() - began)
            await page.poll(entity=2, rows=list(range(1, 101)), at_once=state == "searching")
    took = [f"{query!r} {median(times) * 1e3:.0f} ms" for query, times in answers.items() if times]
    print(", ".join(took))


async def measure():
    ticks = {state: [] for state in STATES}
    async with serve(Hill, port=0, dev=True) as server:
        await server.open(Hill)
        await asyncio.sleep(1.5)
        counters = server._host.counters
        for state in STATES * ROUNDS:
            page = None
            if state != "closed":
                command = (sys.executable, __file__, str(server.port), state)
                page = await asyncio.create_subprocess_exec(*command, stdout=PIPE)
                await page.stdout.readline()
            counters.on_tick = lambda *times, kept=ticks[state]: kept.append(times)
            await asyncio.sleep(SECONDS)
            counters.on_tick = None
            if page and (searches := (await page.communicate())[0].decode().strip()):
                print(f"searches: {searches}")
    base = median(seconds for seconds, _ in ticks["closed"])
    for state, times in ticks.items():
        busy, late = ([1e3 * each for each in column] for column in zip(*times, strict=True))
        print(
            f"{state:10} {len(times)} ticks, median {median(busy):.2f} ms "
            f"({median(busy) / 1e3 / base:.2f}x), late by p99 {quantiles(late, n=100)[-2]:.1f} ms, "
            f"at most {max(late):.1f} ms"
        )


if __name__ == "__main__":
    uvloop.run(play_page(int(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else measure())
