"""Joins, drops, spawns and worlds that open and close, on real sockets with a real store.

It fails unless the memory of the process, and the size of the store, are flat once warm.
"""

import argparse
import asyncio
import gc
import logging
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random
from statistics import median

from thinkwheel import FunctionHandler, Prompts, Spatial, World, rpc, serve, ui
from thinkwheel_client import connect

SAMPLES = 60
ALLOWED_GROWTH = {"Python blocks": 0.02, "resident KiB": 0.1, "store KiB": 0.25}
"""From the second quarter of the run to the last, each taken at its median.

Blocks are the fine measure. Resident memory rises to each new peak by whole arenas of 1 MiB.
"""


class Spark(Spatial):
    trail: list[int] = []

    def on_spawn(self):
        self.set_next_think(self.world.time + 0.5)
        self.add_think_ctx("fade", self.despawn, self.world.time + 2)

    def think(self):
        self.x += 30
        self.trail.append(self.world.tick)
        self.set_next_think(self.world.time + 0.5)


class Town(World):
    cell_size = 20
    grace_period = 1
    sparks: int = 0

    def on_join(self, player):
        eye = self.spawn(Spatial(x=self.random.uniform(-1e4, 1e4)), owner=player)
        player.watch(eye, 40)
        more = ui.Button("More", on_click=FunctionHandler.of(self.strike, sparks=1))
        player.show("hud", ui.Canvas(ui.Column(ui.Text(ui.bind(self, "sparks")), more)))
        player.ask(FunctionHandler.of(Prompts.confirm, question="Stay?"), then=self.hear)

    def hear(self, answer):
        pass

    @rpc(who="anyone", durable=True)
    def strike(self, sparks: int) -> int:
        [eye] = self.caller.owned()
        for _ in range(sparks):
            self.spawn(Spark(x=eye.x))
        self.sparks += sparks
        return self.sparks


class Match(Town):
    close_when_empty = True


async def visit(url, number, random, done):
    world, name = ("Match", f"match-{number}") if number % 3 == 0 else ("Town", "main")
    manner = random.choice(["leaves", "resumes", "vanishes"])
    patience = 0 if manner == "vanishes" else 60
    async with connect(url, world, name=name, reconnect_seconds=patience) as client:
        await client.world.call("strike", sparks=5)
        done.update(joins=1, spawns=5, worlds=world == "Match", drops=manner != "leaves")
        if manner != "leaves":
            await client._line._wire.close(leaving=False)
        if manner == "resumes":
            await client.world.call("strike", sparks=0)
        elif manner == "vanishes":
            await client.wait_closed()


def measure(folder):
    gc.collect()
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "Python blocks": sys.getallocatedblocks(),
        "resident KiB": int(status["VmRSS"].split()[0]),
        "store KiB": sum(path.stat().st_size for path in folder.glob("churn.db*")) // 1024,
    }


async def churn(folder, seconds, visits_per_second):
    random, done, samples, began = Random(1), Counter(), [], time.monotonic()
    async with serve(Town, Match, port=0, store=folder / "churn.db") as server:
        async with asyncio.TaskGroup() as visits:
            for number in count():
                visits.create_task(visit(server.url, number, random, done))
                await asyncio.sleep(1 / visits_per_second)
                if time.monotonic() - began > (len(samples) + 1) * seconds / SAMPLES:
                    samples.append(measure(folder))
                    print(f"{time.monotonic() - began:4.0f} s", samples[-1], flush=True)
                if len(samples) == SAMPLES:
                    break
        return samples, done


class ErrorCount(logging.StreamHandler):
    count = 0

    def emit(self, record):
        self.count += 1
        super().emit(record)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--visits-per-second", type=float, default=10)
    options, errors = parser.parse_args(), ErrorCount()
    logging.basicConfig(level=logging.ERROR, handlers=[errors])
    with tempfile.TemporaryDirectory() as folder:
        samples, done = asyncio.run(churn(Path(folder), options.seconds, options.visits_per_second))
    print(", ".join(f"{number:,} {what}" for what, number in done.items()))
    failures = [f"{errors.count} errors were logged"] if errors.count else []
    quarter = SAMPLES // 4
    for name, allowed in ALLOWED_GROWTH.items():
        warm = median(sample[name] for sample in samples[quarter : 2 * quarter])
        last = median(sample[name] for sample in samples[-quarter:])
        print(f"{name}: {warm:,} to {last:,} ({last / warm - 1:+.2%})")
        if last > warm * (1 + allowed):
            failures.append(f"{name} grew by more than {allowed:.0%}")
    sys.exit("; ".join(failures) or None)


if __name__ == "__main__":
    main()
