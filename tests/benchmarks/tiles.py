"""Layers of tiles: bytes on the wire and in saves. Run as a script, it prints a line of JSON.

In each workload the first row is the baseline, such as the same cells kept in a `bytes` field.
"""

import asyncio
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy
from figures import rounded

from thinkwheel import U8, Spatial, TileLayer, TileMap, World, serve
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import FEATURES

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.saves import stored
from tests.support.wire import RawClient

GRASS_SIDE, GRAZERS, EDITS_A_SECOND, VIEWERS, SECONDS = 256, 50_000, 20, 30, 5


def scatter(layer, kinds):
    """Random cells, which no compression can hide."""
    with layer.edit() as cells:
        cells[:] = numpy.random.default_rng(1).integers(kinds, size=cells.shape, dtype=cells.dtype)


def received_by(sim, client):
    sim.network(client).received = []
    return sim.network(client).received


def one_cell():
    class AsBytes(World):
        cells: bytes = numpy.random.default_rng(1).bytes(1024 * 1024)

        def change(self):
            self.cells = bytes([self.cells[0] ^ 1]) + self.cells[1:]

    class AsLayer(World):
        cells: TileLayer[U8] = TileLayer(1024, 1024)

        def on_create(self):
            scatter(self.cells, 256)

        def change(self):
            self.cells[1000, 1000] ^= 1

    for peer, world in (("bytes-field", AsBytes), ("thinkwheel", AsLayer)):
        sim = Simulation(world, saves=True)
        received = received_by(sim, sim.join())
        sim.advance(3.5)  # to just after a Ping
        received.clear()
        saved = len(stored(sim).segments)
        sim.world.change()
        sim.advance(1)
        wire, save = sum(map(len, received)), sum(map(len, stored(sim).segments[saved:]))
        yield {"peer": peer, "wire_bytes": wire, "save_bytes": save}


class Country(World):
    cell_size = 256

    def plant(self, side):
        level = TileMap(columns=side, rows=side, layers={"Ground": TileLayer()})
        scatter(level.layers["Ground"], 64)
        scatter(level.solid, 2)
        scatter(level.opaque, 2)
        self.spawn(level)

    def on_join(self, player):
        middle = self.tile_map.columns * self.tile_map.tile_size / 2
        player.watch(self.spawn(Spatial(x=middle, y=middle), owner=player), 400)


def join():
    for side in (256, 4096):
        sim = Simulation(Country)
        sim.world.plant(side)
        counters = sim._host.counters
        client = sim.join()
        assert client.world.tile_map.solid[side // 2, side // 2] is not None
        yield {"peer": f"{side}-square", "join_bytes": counters.bytes_sent}


def grass():
    """Grazers eat the cell that they stand on, and 1 cell in 20 grows by 1, up to 15."""

    def graze(cells, rng):
        cells += (rng.random(cells.shape) < 0.05) & (cells < 15)
        eaten = tuple(rng.integers(GRASS_SIDE, size=(2, GRAZERS // EDITS_A_SECOND)))
        cells[eaten] = 0

    class Savanna(World):
        tick_rate = EDITS_A_SECOND

        def on_create(self):
            self.set_next_think(self.time)

    class AsBytes(Savanna):
        cells: bytes = bytes(GRASS_SIDE**2)

        def think(self):
            cells = numpy.frombuffer(self.cells, "u1").reshape(GRASS_SIDE, GRASS_SIDE).T.copy()
            graze(cells, numpy.random.default_rng(self.tick))
            self.cells = cells.T.tobytes()
            self.set_next_think(self.time)

    class AsLayer(Savanna):
        cells: TileLayer[U8] = TileLayer(GRASS_SIDE, GRASS_SIDE)

        def think(self):
            with self.cells.edit() as cells:
                graze(cells, numpy.random.default_rng(self.tick))
            self.set_next_think(self.time)

    for peer, world in (("bytes-field", AsBytes), ("thinkwheel", AsLayer)):
        sim = Simulation(world)
        viewers = [Viewer(sim) for _ in range(VIEWERS)]
        sim.advance(SECONDS)
        before, began = viewers[0].bytes, time.process_time()
        sim.advance(SECONDS)
        figures = {
            "kb_per_second_a_viewer": (viewers[0].bytes - before) / SECONDS / 1000,
            "ms_per_tick": 1000 * (time.process_time() - began) / SECONDS / EDITS_A_SECOND,
        }
        yield {"peer": peer} | rounded(figures)


class Viewer(RawClient):
    """It only counts and acknowledges, so the time measured is the server's."""

    bytes = 0

    def __init__(self, sim):
        super().__init__(sim, acks=True)
        self.join(features=FEATURES)

    def send(self, message):
        self.bytes += len(message)
        if message[1] == 4:  # a Ping
            super().send(message)


async def longest_turn(work):
    """The most CPU that the loop's thread spent between two chances for a neighbour to run."""
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        began = time.thread_time()
        await asyncio.sleep(0)
        longest = max(longest, time.thread_time() - began)
    return task.result(), 1000 * longest


async def big_save():
    with TemporaryDirectory() as folder:
        store = f"{folder}/saves.db"
        async with serve(Country, port=0, store=store) as server:
            (await server.open(Country)).plant(4096)
            _, saving = await longest_turn(server.close())
        async with serve(Country, port=0, store=store) as server:
            world, loading = await longest_turn(server.open(Country))
            assert any(world.tile_map.layers["Ground"].cells[-4096:])
        figures = {"longest_saving_ms": saving, "longest_loading_ms": loading}
    return [{"peer": "thinkwheel"} | rounded(figures)]


WORKLOADS = {
    "cell": one_cell,
    "join": join,
    "grass": grass,
    "save": lambda: asyncio.run(big_save()),
}

if __name__ == "__main__":
    print(json.dumps(list(WORKLOADS[sys.argv[1]]())))
