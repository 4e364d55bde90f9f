"""The server process of a network workload. The load asks it for figures, a line of JSON each."""

import asyncio
import gc
import json
import resource
import sys
import time
from pathlib import Path

import uvloop
from games import WORKLOADS, Mob

from thinkwheel import Limits, serve


class Probe:
    def __init__(self, server):
        self.server = server
        self.longest_gc = self.gc_began = 0.0
        gc.callbacks.append(self.time_gc)

    def time_gc(self, phase, _):
        if phase == "start":
            self.gc_began = time.perf_counter()
        else:
            self.longest_gc = max(self.longest_gc, time.perf_counter() - self.gc_began)

    def usage(self, is_last):
        """The clock is read last at the start and first at the end, to leave out this method."""
        cpu = time.process_time()
        runtimes = self.server._host.runtimes.values()
        figures = {
            "tick_ms": [1000 * seconds for r in runtimes for seconds in r.ticker.durations],
            "ticks": sum(r.ticker.current_tick() for r in runtimes) / len(runtimes),
            "rss": int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize(),
            "gc_ms": 1000 * self.longest_gc,
        }
        self.longest_gc = 0.0
        for runtime in runtimes:
            runtime.ticker.durations.clear()
        return figures | {"cpu": cpu if is_last else time.process_time(), "at": time.monotonic()}

    def freeze(self):
        for entity in self.server.worlds[0].entities.values():
            entity.clear_think()

    def truth(self, player_id, held_ids):
        """The state of each mob that the player must hold, or does hold."""
        world = self.server.worlds[0]
        due = world.entities.values()
        if world.cell_size:
            [avatar] = world.players[player_id].owned()
            due = world.near(avatar.x, avatar.y, world.cell_size)
        mobs = {*due, *(world.entities[held] for held in held_ids)}
        return sorted([m.id, m.x, m.y, m.health, m.name] for m in mobs if isinstance(m, Mob))


async def main(workload, settings, workloads=WORKLOADS, probe_class=Probe):
    world_class, worlds, _ = workloads[workload]
    limits = Limits(calls_per_second=1e6) if workload == "calls" else Limits()
    async with serve(world_class, port=0, limits=limits, **settings) as server:
        for index in range(worlds):
            await server.open(world_class, str(index))
        probe, commands = probe_class(server), asyncio.StreamReader(limit=2**24)
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(commands), sys.stdin
        )
        print(json.dumps(server.port), flush=True)
        async for line in commands:
            name, *arguments = json.loads(line)
            print(json.dumps(getattr(probe, name)(*arguments)), flush=True)


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1], json.loads(sys.argv[2])))
