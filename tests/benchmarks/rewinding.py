"""What rewinding adds to a tick and to a ray. Run as a script, it prints rows of JSON."""

import json
import time
from math import cos, sin, sqrt, tau
from random import Random
from statistics import median

from figures import rounded

from thinkwheel import Circle, Spatial, World
from thinkwheel.testing import Simulation

COUNTS, SPACING, MOVERS, ROUNDS, RAY = (1000, 20_000), 100, 250, 60, 400


class Walker(Spatial):
    shape = Circle(12)


class Plain(World):
    tick_rate = 30
    cell_size = 256


def among(count, rewinds):
    """One player watches the movers, who walk about the middle of a world of one density."""
    sim, random, side = Simulation(Plain, latency=0.075), Random(1), SPACING * sqrt(count)
    world, client = sim.world, sim.join()
    player = world.players[client.player_id]
    everyone = [
        world.spawn(Walker(x=side * (random.random() - 0.5), y=side * (random.random() - 0.5)))
        for _ in range(count)
    ]
    runtime = next(iter(sim._host.runtimes.values()))
    if not rewinds:  # this file has the keyword
        runtime._replicator.history = None
    player.watch(world.spawn(Spatial()), 1500)
    sim.advance(1)
    movers = sorted(everyone, key=lambda each: each.x**2 + each.y**2)[:MOVERS]
    headings = [(mover, cos(turn := random.uniform(0, tau)), sin(turn)) for mover in movers]
    ticks = []
    runtime.changes.readers.append(lambda _: ticks.append(-time.process_time()))
    runtime.ticker.observers.append(lambda *_: ticks.append(ticks.pop() + time.process_time()))

    def run():
        """The seconds to move them and make their frame, and then for each to cast a ray."""
        began = time.process_time()
        for mover, ux, uy in headings:
            mover.x += 7 * ux
            mover.y += 7 * uy
        moving = time.process_time() - began
        sim.step()
        began, seen_by = time.process_time(), player if rewinds else None
        for mover, ux, uy in headings:
            world.raycast(mover, (mover.x + RAY * uy, mover.y + RAY * ux), seen_by=seen_by)
        return moving + ticks[-1], time.process_time() - began

    return run


def measure():
    worlds = {
        f"{name}, among {count:,}": among(count, rewinds)
        for count in COUNTS
        for name, rewinds in (("now", False), ("rewound", True))
    }
    rounds = [{name: run() for name, run in worlds.items()} for _ in range(ROUNDS)]
    return [
        {"peer": name}
        | rounded(
            {
                f"{job}_us": 1e6 * median(each[name][index] for each in rounds) / MOVERS
                for index, job in enumerate(("move_and_frame", "raycast"))
            }
        )
        for name in worlds
    ]


if __name__ == "__main__":
    print(json.dumps(measure()))
