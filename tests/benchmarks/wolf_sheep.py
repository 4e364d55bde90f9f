"""Mesa's wolf-sheep example, beside the same rules as swarms. It prints a line of JSON.

Mesa needs Python 3.12, so run.py runs this file, with both sides, in an environment of its own.
"""

import gc
import json
import time
from math import hypot, sqrt
from statistics import mean, stdev

from figures import rounded
from mesa.examples.advanced.wolf_sheep.model import WolfSheep, WolfSheepScenario
from tiles import Viewer
from wolf_sheep_game import SHEEP, SIDE, WOLVES, Pasture

from thinkwheel.testing import Simulation

STEPS, SEEDS, CHECKED_STEPS, VIEWERS = 50, range(20), (10, 25, 50), 30


def timed(step):
    gc.collect()
    gc.freeze()  # for both sides: a server does this after it loads a big world
    began = time.process_time()
    for _ in range(STEPS):
        step()
    seconds = time.process_time() - began
    gc.unfreeze()
    return 1000 * seconds / STEPS


def with_mesa(seed):
    """The milliseconds that a step takes, and each population at the start and after each step."""
    sizes = {"width": SIDE, "height": SIDE, "initial_sheep": SHEEP, "initial_wolves": WOLVES}
    model = WolfSheep(WolfSheepScenario(rng=seed, **sizes))
    return timed(model.step), model.datacollector.model_vars


def with_thinkwheel(seed, viewers=0):
    sim = Simulation(Pasture, seed=seed)
    clients = [Viewer(sim) for _ in range(viewers)]
    sim.world.set_next_think(sim.world.time)
    milliseconds = timed(sim.step)
    assert all(client.connection.sender.has_room for client in clients)
    assert len(sim.world.counts["Sheep"]) == STEPS + 1
    return milliseconds, sim.world.counts


def gaps(theirs, ours):
    """How far apart the mean populations are, in standard errors of their difference."""
    for kind in ("Sheep", "Wolves", "Grass"):
        for step in CHECKED_STEPS:
            a, b = ([counts[kind][step] for _, counts in runs] for runs in (theirs, ours))
            error = hypot(stdev(a), stdev(b)) / sqrt(len(SEEDS))
            yield abs(mean(a) - mean(b)) / error


def row(peer, runs):
    figures = {"ms_per_step": mean(milliseconds for milliseconds, _ in runs)}
    for kind in ("Sheep", "Wolves"):
        for step in CHECKED_STEPS:
            figures[f"{kind.lower()}_at_{step}"] = mean(counts[kind][step] for _, counts in runs)
    return {"peer": peer} | rounded(figures)


def measure():
    with_thinkwheel(0)  # Numba compiles
    seeds = [(with_mesa(n), with_thinkwheel(n), with_thinkwheel(n, VIEWERS)) for n in SEEDS]
    theirs, ours, watched = zip(*seeds, strict=True)
    gap = max(gaps(theirs, ours))
    assert gap <= 3, f"the populations differ by {gap:.1f} standard errors"
    return [
        row("mesa", theirs),
        row("thinkwheel", ours) | rounded({"most_standard_errors": gap}),
        row(f"thinkwheel-{VIEWERS}-viewers", watched),
    ]


if __name__ == "__main__":
    print(json.dumps(measure()))
