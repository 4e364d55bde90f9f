"""Crowd written as a swarm, and a flock of a million. `measure` runs this file as the server."""

import asyncio
import json
import resource
import sys
import time
from typing import Annotated

import load
import numpy as np
import serving
import uvloop
from figures import rounded, spread
from games import EDGE

from thinkwheel import U8, Spatial, World, fixed_point
from thinkwheel.swarm import PerMember, Swarm
from thinkwheel_client import connect
from thinkwheel_protocol.wire.messages import Feature

MOBS, BIRDS, SKY, RADIUS, STEP = 10_000, 1_000_000, 10_000, 150, 1 / 32


class Mobs(Swarm):
    health: PerMember[U8] = 100
    send_rate = 20

    def on_spawn(self):
        self.add(MOBS, x=self.rng.uniform(0, EDGE, MOBS), y=self.rng.uniform(0, EDGE, MOBS))
        self.set_next_think(self.world.time)

    def think(self):
        for column in (self.x, self.y):
            movers = column[self.world.tick % 5 :: 5]
            movers += self.rng.uniform(-1, 1, len(movers))
            np.clip(movers, 0, EDGE, out=movers)
        self.set_next_think(self.world.time)


class Crowd(World):
    mobs = Mobs

    def on_create(self):
        self.spawn(self.mobs())


class FixedPointCrowd(Crowd):
    class FixedPointMobs(Mobs):
        x: PerMember[Annotated[float, fixed_point(STEP, bits=16)]]
        y: PerMember[Annotated[float, fixed_point(STEP, bits=16)]]

    mobs = FixedPointMobs


def fly(rng, *columns):
    for column in columns:
        column += rng.random(BIRDS, dtype=np.float32) * 2 - 1
        np.clip(column, 0, SKY - 1, out=column)


class Birds(Swarm):
    def on_spawn(self):
        x, y = self.rng.random((2, BIRDS), dtype=np.float32) * (SKY - 1)
        self.add(BIRDS, x=x, y=y)
        self.set_next_think(self.world.time)

    def think(self):
        fly(self.rng, self.x, self.y)
        self.set_next_think(self.world.time)


class Avatar(Spatial):
    """It crosses the sky at 100 units a second."""

    def think(self):
        self.x, self.y = (self.x + 4) % SKY, (self.y + 3) % SKY
        self.set_next_think(self.world.time)


class Flock(World):
    cell_size = RADIUS

    def on_create(self):
        self.spawn(Birds())

    def on_join(self, player):
        x, y = self.random.uniform(0, SKY), self.random.uniform(0, SKY)
        avatar = self.spawn(Avatar(x=x, y=y), owner=player)
        avatar.set_next_think(self.time)
        player.watch(avatar, RADIUS)


WORKLOADS = {
    "crowd-swarm": (Crowd, 1, 100),
    "crowd-swarm-fixed": (FixedPointCrowd, 1, 100),
    "flock": (Flock, 1, 100),
}


class Probe(serving.Probe):
    def usage(self, is_last):
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return super().usage(is_last) | {"peak": peak}

    def truth(self, player_id, held_ids):
        """The ids and places of the members that the player must hold, or does hold."""
        world = self.server.worlds[0]
        [swarm] = [entity for entity in world.entities.values() if isinstance(entity, Swarm)]
        is_due = np.ones(len(swarm), bool)
        for avatar in world.players[player_id].owned():
            is_due = np.hypot(swarm.x - avatar.x, swarm.y - avatar.y) <= RADIUS
        is_due[swarm.index_of(held_ids)] = True
        return [column[is_due].tolist() for column in (swarm.ids, swarm.x, swarm.y)]


def bare_flock(seconds):
    rng = np.random.default_rng(0)
    x, y = rng.random((2, BIRDS), dtype=np.float32) * (SKY - 1)
    ticks, began = round(20 * seconds), time.process_time()
    for _ in range(ticks):
        fly(rng, x, y)
    return rounded({"cpu_ms_per_tick": 1000 * (time.process_time() - began) / ticks})


async def measure(workload, seconds):
    server = load.ServerProcess()
    try:
        await server.start(workload, {}, "swarms.py")
        async with asyncio.timeout(seconds + 120):
            return await _measure(server, workload, seconds)
    finally:
        server.process.kill()
        await server.process.wait()


async def _measure(server, workload, seconds):
    totals = load.Totals()
    clients = await load.join_all(server.port, *WORKLOADS[workload], totals, [Feature.SWARMS])
    try:
        async with connect(f"ws://127.0.0.1:{server.port}", name="0") as witness:
            await asyncio.sleep(load.WARM_UP_SECONDS)
            first, totals.bytes = await server.ask("usage", False), 0
            await asyncio.sleep(seconds)
            last, received = await server.ask("usage", True), totals.bytes
            await _compare(server, witness, STEP / 2 * workload.endswith("fixed"))
            assert not totals.faults, totals.faults[:3]
    finally:
        for client in clients:
            client.transport.abort()
    cpu, ticks, elapsed = (last[key] - first[key] for key in ("cpu", "ticks", "at"))
    figures = {
        "cpu_ms_per_tick": 1000 * cpu / ticks,
        "ticks_per_s": ticks / elapsed,
        "bytes_per_client_tick": received / len(clients) / ticks,
        **spread("tick_ms", last["tick_ms"]),
        "rss_mb": last["rss"] / 2**20,
    }
    if workload == "flock":  # the whole process at its biggest, less ids, x and y, counted once
        figures["peak_mb_above_columns"] = (last["peak"] - 16 * BIRDS) / 2**20
    return rounded(figures)


async def _compare(server, witness, rounding):
    await server.ask("freeze")
    await asyncio.sleep(1)  # for the last block
    [held] = witness.entities.of("Swarm")
    ids, *places = await server.ask("truth", witness.player_id, list(held.ids))
    assert ids == list(held.ids), "the SDK client holds other members than it should"
    assert np.allclose(places, [held.x, held.y], rtol=0, atol=rounding), "its places differ"


def crowd_swarm(seconds):
    peers = {"thinkwheel": "crowd-swarm", "thinkwheel-fixed-point": "crowd-swarm-fixed"}
    return [{"peer": peer} | uvloop.run(measure(name, seconds)) for peer, name in peers.items()]


def flock(seconds):
    bare = {"peer": "numpy"} | bare_flock(seconds)
    return [bare, {"peer": "thinkwheel"} | uvloop.run(measure("flock", seconds))]


if __name__ == "__main__":
    uvloop.run(serving.main(sys.argv[1], json.loads(sys.argv[2]), WORKLOADS, Probe))
