"""The scheduler workload. Run as a script, it measures one peer and prints a line of JSON."""

import gc
import json
import sys
import time
from random import Random

import simpy
from figures import rounded

from thinkwheel import Entity, Transient, World
from thinkwheel.testing import Simulation

ENTITIES, TICKS, RATE = 100_000, 200, 20
PERIODS = (1, 20, 20, 100, 100, 1200, 1200, 1200, 12000, 12000)
SLEEPERS = 1_000_000


def plan():
    """Each entity's period and first tick."""
    random = Random(1)
    return [(period := random.choice(PERIODS), random.randint(1, period)) for _ in range(ENTITIES)]


class Thinker(Entity):
    period: Transient[float] = 0.0
    count: Transient[int] = 0

    def think(self):
        self.count += 1
        self.set_next_think(self.world.time + self.period)


def with_thinkwheel(sleepers):
    sim = Simulation(World)
    world, random = sim.world, Random(2)
    seconds = {period: period / RATE for period in PERIODS}
    thinkers = [(world.spawn(Thinker(period=seconds[period])), first) for period, first in plan()]
    for _ in range(sleepers):
        world.spawn(Thinker()).set_next_think(world.time + random.uniform(60, 36_000))
    sim.step()  # the frame that holds the spawns
    for thinker, first in thinkers:
        thinker.set_next_think(world.time + first / RATE)
    return lambda: sim.step(TICKS), [thinker for thinker, _ in thinkers]


class Process:
    __slots__ = ("count",)

    def live(self, environment, period, first):
        self.count = 0
        yield environment.timeout(first)
        while True:
            self.count += 1
            yield environment.timeout(period)


def with_simpy():
    environment, processes = simpy.Environment(), [Process() for _ in range(ENTITIES)]
    for process, (period, first) in zip(processes, plan(), strict=True):
        environment.process(process.live(environment, period, first))
    environment.run(until=0.5)
    return lambda: environment.run(until=TICKS + 0.5), processes


def measure(peer):
    run, counters = {
        "simpy": with_simpy,
        "thinkwheel": lambda: with_thinkwheel(0),
        "thinkwheel-sleepers": lambda: with_thinkwheel(SLEEPERS),
    }[peer]()
    gc.collect()
    gc.freeze()  # for every peer: a server does this after it loads a big world
    began = time.process_time()
    run()
    seconds = time.process_time() - began
    thinks = sum(counter.count for counter in counters)
    assert thinks == sum(len(range(first, TICKS + 1, period)) for period, first in plan())
    return rounded({"ns_per_think": 1e9 * seconds / thinks})


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
