"""What the savanna demo costs a class of 30. Run as a script, it prints a line of JSON."""

import json
import sys
import time
from pathlib import Path
from random import Random
from statistics import mean

from figures import rounded

from thinkwheel.examples.savanna import HEIGHT, SPEEDS, WIDTH, Savanna
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import FEATURES, Frame

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.wire import RawClient

VIEWERS, DAYS = 30, 300  # over two swings of the populations


class Viewer(RawClient):
    """It counts and acknowledges, and applies no rows."""

    bytes = tick = 0

    def __init__(self, sim):
        super().__init__(sim, acks=True)
        self.join(features=FEATURES)

    def send(self, message):
        self.bytes += len(message)
        super().send(message)
        last = self.messages[-1]
        self.tick = getattr(last, "tick", self.tick)
        if not (isinstance(last, Frame) and last.events):
            self.messages.pop()


def paint(world, random):
    """Everyone plants grass, at 400 units a second."""
    for visitor in world.players.values():
        x, y = visitor.brush or (random.uniform(0, WIDTH), random.uniform(0, HEIGHT))
        x, y = x + random.choice((-28, 28)), y + random.choice((-28, 28))
        visitor.take("Grass")
        visitor.drag((min(max(0, x), WIDTH), min(max(0, y), HEIGHT)))


def measure(peer, speed=1, is_painted=False):
    sim, random = Simulation(Savanna, seed=1), Random(1)
    world, viewers = sim.world, [Viewer(sim) for _ in range(VIEWERS)]
    world.set_pace(False, speed)
    rates, animals, began = [], [], time.process_time()
    while world.day < DAYS:
        before = viewers[0].bytes
        for _ in range(10):
            if is_painted:
                paint(world, random)
            sim.advance(0.1)
        assert all(world.tick - viewer.tick <= 2 * speed for viewer in viewers)  # none is starved
        rates.append((viewers[0].bytes - before) / 1000)
        animals.append(sum(map(len, world.herds)))
    figures = {
        "kb_per_second_a_viewer": mean(rates),
        "kb_in_the_worst_second": max(rates),
        "cpu_ms_per_second": 1000 * (time.process_time() - began) / len(rates),
        "animals": mean(animals),
    }
    return {"peer": peer} | rounded(figures)


if __name__ == "__main__":
    fast, painted = measure("top-speed", max(SPEEDS)), measure("all-painting", is_painted=True)
    print(json.dumps([measure("thinkwheel"), fast, painted]))
