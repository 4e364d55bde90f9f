"""A game that gets stuck in every way."""

import itertools
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from thinkwheel import GUEST, Entity, FunctionHandler, World, rpc


class Pebble(Entity):
    weight: int = 0


def spin(world):
    while True:
        pass


def shrug(world):
    while True:
        with suppress(Exception):
            time.sleep(1000)


def churn(world):
    while True:
        pebble = world.spawn(Pebble())
        pebble.weight += 1
        pebble.despawn()


WAYS = {
    "spin": spin,
    "shrug": shrug,
    "churn": churn,
    "regex": lambda world: re.match(r"(a+)+b", "a" * 99),
    "script": lambda world: exec("while True: pass", {}),
    "native": lambda world: sum(itertools.count()),
    "sleep": lambda world: time.sleep(1000),
    "crash": lambda world: os._exit(70),
}


class Troll(Entity):
    way: str = "spin"
    thinks: int = 0

    def think(self):
        self.thinks += 1
        self.set_next_think(self.world.time)
        if not Path(os.getenv("PIT_MENDED", "/no such file")).exists():
            print("falling", flush=True)
            WAYS[self.way](self.world)


class Pit(World):
    gold: int = 0

    def authenticate(self, token, options):
        return spin(self) if token == "spin" else GUEST

    def on_create(self):
        if self.name == "bottomless":
            spin(self)

    def on_leave(self, player):
        if self.name == "sticky":
            spin(self)

    @rpc(who="anyone", durable=True)
    def lure(self, way: str) -> None:
        self.spawn(Troll(way=way)).set_next_think(self.time + 0.3)

    @rpc(who="anyone", durable=True)
    def earn(self) -> int:
        self.gold += 1
        return self.gold

    @rpc(who="anyone")
    def fall(self, way: str) -> None:
        WAYS[way](self)

    @rpc(who="anyone")
    async def fall_later(self, way: str) -> None:
        self.fall(way)

    @rpc(who="anyone")
    def post(self) -> None:
        self.send_to(self.address, FunctionHandler.of(Pit.fall, way="spin"))

    @rpc(who="anyone")
    def nap(self, seconds: float) -> None:
        time.sleep(seconds)

    @rpc(who="anyone")
    def fork(self) -> int:
        """As a multiprocessing pool ends its processes."""
        ready, is_ready = os.pipe()
        if (child := os.fork()) == 0:
            os.write(is_ready, b"!")
            time.sleep(1000)
        os.read(ready, 1)
        os.kill(child, 15)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
