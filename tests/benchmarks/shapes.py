"""Queries among few and many shapes at one density. Run as a script, it prints rows of JSON."""

import json
import time
from math import cos, sin, sqrt, tau
from random import Random

from figures import rounded

from thinkwheel import Circle, Rectangle, Shape, Spatial, TileMap, World
from thinkwheel.testing import Simulation

COUNTS, SPACING, MOVERS, ROUNDS, RAY = (1000, 100_000), 100, 250, 25, 400


class Walker(Spatial):
    shape = Circle(12)


class Prop(Spatial):
    shape: Shape


class Plain(World):
    cell_size = 256


def among(count):
    """The jobs, for movers that are spread over the whole world."""
    sim, random, side = Simulation(Plain), Random(1), SPACING * sqrt(count)
    world = sim.world

    for index in range(count):
        size, solid = random.uniform(8, 40), random.random() < 0.5
        x, y = random.uniform(0, side), random.uniform(0, side)
        if index % 100 == 0:
            shape = Rectangle(*random.choice([(400, 8), (8, 400), (150, 150)]), solid=solid)
        elif index % 2:
            world.spawn(Walker(x=x, y=y))
            continue
        else:
            shape = Circle(size / 2, solid=solid) if index % 4 else Rectangle(size, 24, solid=solid)
        world.spawn(Prop(shape=shape, x=x, y=y))
    inland = [w for w in world.entities.of(Walker) if min(w.x, w.y, side - w.x, side - w.y) > RAY]
    movers = random.sample(inland, MOVERS)
    sim.step()

    def headings():
        return [(mover, cos(turn := random.uniform(0, tau)), sin(turn)) for mover in movers]

    return headings, {
        "slide": lambda mover, ux, uy: mover.slide(7 * ux, 7 * uy),
        "touching": lambda mover, ux, uy: mover.touching(),
        "raycast": lambda it, ux, uy: world.raycast(it, (it.x + RAY * ux, it.y + RAY * uy)),
    }


def on_a_map():
    """What a step costs in the open and against a wall, beside writing x and y."""
    sim = Simulation(Plain)
    level = sim.world.spawn(TileMap(columns=64, rows=64))
    level.solid.fill(True, area=(0, 32, 64, 1))
    free = [sim.world.spawn(Walker(x=300 + index, y=300)) for index in range(MOVERS)]
    grounded = [sim.world.spawn(Walker(x=300 + index, y=32 * 32 - 12)) for index in range(MOVERS)]
    sim.step()

    def write(mover, ux, uy):
        mover.x += 7 * ux
        mover.y += 7 * uy

    return lambda: [(index, 0.6, 0.8) for index in range(MOVERS)], {
        "write": lambda index, ux, uy: write(free[index], ux, uy),
        "slide_in_the_open": lambda index, ux, uy: free[index].slide(7 * ux, 7 * uy),
        "slide_along_a_wall": lambda index, ux, uy: grounded[index].slide(7 * ux, 7 * uy),
    }


def measure():
    worlds = {f"among {count:,}": among(count) for count in COUNTS} | {"on a map": on_a_map()}
    seconds = {name: {job: [] for job in jobs} for name, (_, jobs) in worlds.items()}
    for _ in range(ROUNDS):
        for name, (make_calls, jobs) in worlds.items():
            for job, run in jobs.items():
                calls, began = make_calls(), time.process_time()
                for call in calls:
                    run(*call)
                seconds[name][job].append(time.process_time() - began)
    return [
        {"peer": name}
        | rounded({f"{job}_us": 1e6 * sorted(t)[ROUNDS // 2] / MOVERS for job, t in jobs.items()})
        for name, jobs in seconds.items()
    ]


if __name__ == "__main__":
    print(json.dumps(measure()))
