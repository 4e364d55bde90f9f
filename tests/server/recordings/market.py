"""A small game for the tests of a recording's files."""

import asyncio
import os

from thinkwheel import Entity, FunctionHandler, RpcError, ServerOnly, World, rpc


class Stall(Entity):
    sign: str = ""
    takings: int = 0


class Kiosk(Stall):
    tick: float = -0.5
    stock: list[str] = []


class Market(World):
    close_when_empty = False
    count: int = 0
    noise: ServerOnly[bytes] = b""
    is_busy: bool = False

    def authenticate(self, token, options):
        return token or "guest"

    def think(self):
        if self.is_busy:
            self.count = self.tick
            self.noise = self.random.randbytes(100)
            self.set_next_think(self.time + 0.05)

    @rpc(who="anyone")
    def bustle(self, on: bool = True) -> int:
        self.is_busy = on
        self.think()
        return os.getpid()

    @rpc(who="anyone")
    def open_stall(self, sign: str, takings: int = 0) -> None:
        if sign == "banned":
            raise RpcError("not here")
        self.spawn(Stall(sign=sign, takings=takings), owner=self.caller)

    @rpc(who="anyone")
    async def haggle(self, price: int) -> None:
        await asyncio.sleep(0.2)
        if price < 0:
            raise RpcError("too low")

    @rpc(who="anyone", durable=True)
    def pid(self) -> int:
        return os.getpid()

    @rpc(who="anyone")
    def finish(self) -> None:
        self.close("sold out")


def bustle(sim, seconds):
    """The world's `count` is its tick, for so long."""
    sim.world.bustle()
    sim.advance(seconds)


def call(sim, client, function, **arguments):
    return sim.call(client, FunctionHandler.of(function, **arguments))


def parts_in(folder):
    return sorted(folder.glob("*/*.twr"))


def size_of(folder):
    return sum(part.stat().st_size for part in parts_in(folder))
