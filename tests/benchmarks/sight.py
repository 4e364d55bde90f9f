"""Players among rooms, with and without line of sight. Run as a script, it prints a line of JSON.

The CPU is that of the ticks: thinks, rows and frames. The clients run between them.
"""

import gc
import json
import sys
import time
from itertools import product
from math import cos, sin, tau
from random import Random

from figures import rounded

from thinkwheel import Circle, Spatial, TileMap, Transient, World
from thinkwheel.testing import Simulation

PLAYERS, ENTITIES, TICKS = 64, 2000, 200
SIDE, ROOM, TILE, SIGHT, STEP = 128, 12, 32, 12, 5


def rooms():
    """Each has a doorway, two tiles wide, in each of its walls."""

    def is_wall(along, across):
        return across in (0, SIDE - 1) or (across % ROOM == 0 and along % ROOM not in (5, 6))

    cells = [
        "#" if is_wall(*at) or is_wall(*at[::-1]) else "." for at in product(range(SIDE), repeat=2)
    ]
    return "\n".join("".join(cells[start : start + SIDE]) for start in range(0, SIDE**2, SIDE))


TEXT = rooms()
IS_WALL = [[character == "#" for character in line] for line in TEXT.splitlines()]


class Walker(Spatial):
    """It turns at walls without `slide`, which would make both sides dearer by the same amount."""

    shape = Circle(12)
    heading: Transient[tuple[float, float]] = (0.0, 0.0)

    def on_spawn(self):
        self.turn()
        self.set_next_think(self.world.time)

    def turn(self):
        angle = self.world.random.uniform(0, tau)
        self.heading = STEP * cos(angle), STEP * sin(angle)

    def think(self):
        dx, dy = self.heading
        x, y = self.x + dx, self.y + dy
        if IS_WALL[int(y / TILE)][int(x / TILE)]:
            self.turn()
        else:
            self.x, self.y = x, y
        self.set_next_think(self.world.time)


class Rooms(World):
    cell_size = 8 * TILE


def build(line_of_sight):
    sim, random = Simulation(Rooms, seed=1), Random(1)
    world = sim.world
    tile_map = world.spawn(TileMap.from_text(TEXT, tile_size=TILE))
    floor = [cell for cell in product(range(SIDE), repeat=2) if not tile_map.solid[cell]]
    places = map(tile_map.center_of, random.sample(floor, ENTITIES))
    walkers = [world.spawn(Walker(x=x, y=y)) for x, y in places]
    clients = [sim.join() for _ in range(PLAYERS)]
    for client, walker in zip(clients, walkers, strict=False):
        player = walker.owner = world.players[client.player_id]
        player.watch(walker, SIGHT * TILE, line_of_sight=line_of_sight)
    sim.step(5)
    return sim, clients


def measure(peer):
    sim, clients = build({"without": False, "thinkwheel": True}[peer])
    ticker, seconds = sim.world._thinkwheel_engine.ticker, []
    tick = ticker._tick

    def timed(number):
        began = time.process_time()
        yield from tick(number)
        seconds.append(time.process_time() - began)

    ticker._tick = timed
    gc.collect()
    gc.freeze()
    sim.step(TICKS)
    held = sum(len(client.entities.of("Walker")) for client in clients) / PLAYERS
    assert len(seconds) == TICKS
    return rounded({"ms_per_tick": 1e3 * sum(seconds) / TICKS, "entities_held": held})


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
