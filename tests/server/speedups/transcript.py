"""Random operations on a world, and a transcript of all that they lead to.

`python -m tests.server.speedups.transcript SEEDS` prints it, for whichever build is running.
"""

import logging
import sys
from random import Random
from typing import Annotated

from msgspec import Meta, msgpack

from tests.server.speedups.talk import talk
from tests.server.speedups.values import any_value
from tests.support.saves import stored
from thinkwheel import (
    F32,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Entity,
    OwnerOnly,
    ServerOnly,
    Spatial,
    World,
    fixed_point,
    speedups,
)  # fmt: skip
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import Frame, ServerMessage


class Thing(Spatial):
    flag: bool = False
    count: int = 0
    i8: I8 = 0
    i16: I16 = 0
    i32: I32 = 0
    i64: I64 = 0
    u8: U8 = 0
    u16: U16 = 0
    u32: U32 = 0
    u64: U64 = 0
    even: Annotated[int, Meta(multiple_of=2)] = 0
    single: F32 = 0.0
    double: float = 0.0
    share: Annotated[F32, Meta(ge=0.1, le=0.9)] = 0.5
    stepped: Annotated[float, fixed_point(0.05, bits=16)] = 0.0
    halves: Annotated[float, fixed_point(0.5, bits=32)] = 0.0
    name: str = ""
    blob: bytes = b""
    friend: Entity | None = None
    items: list[int] = []
    diary: OwnerOnly[int] = 0
    plan: ServerOnly[float] = 0.0

    def think(self):
        print("think", self.id, self.world.time)
        self.x += self.world.random.uniform(-3, 3)
        self.set_next_think(self.world.time + self.world.random.choice([0.05, 0.1, 0.1, 1]))


Wide = type(Thing)(
    "Wide",
    (Thing,),
    {"__module__": __name__, "__annotations__": {f"f{n}": int for n in range(50)}}
    | {f"f{n}": 0 for n in range(50)},
)


class Place(World):
    cell_size = 10


def attempt(action, *arguments, **keywords):
    try:
        print(repr(action(*arguments, **keywords)))
    except Exception as error:
        print(type(error).__name__, error)


def operate(random, world, things, kept):
    thing = random.choice(things)
    name = random.choice([*Thing._layout.fields, "x", "y", "f0", "f38", "f39", "f40", "f49"])
    match random.randrange(20):
        case 0:
            time = random.choice([any_value(random, []), world.time + random.choice([0.05, 0.1])])
            attempt(thing.set_next_think, time)
        case 1:
            try:  # as a method call, which is the only way to the shortcut
                thing.set_next_think(world.time + random.choice([0.05, 0.1, -1]))
                thing.set_next_think(time=world.time + 0.1) if random.random() < 0.2 else None
            except RuntimeError as error:
                print(error)
        case 2 if random.random() < 0.3:
            things.append(thing := random.choice([Thing, Wide])(x=random.uniform(-30, 30)))
            if random.random() < 0.9:
                world.spawn(thing, owner=random.choice([None, *world.players.values()]))
        case 3 if random.random() < 0.1:
            attempt(thing.despawn)
        case 4:
            attempt(delattr, thing, name)
        case _:
            attempt(setattr, thing, name, any_value(random, things))
            attempt(getattr, thing, name)
            if random.random() < 0.3:  # a value that the game still holds must never change
                kept.append(getattr(thing, name, None))


def play(seed):
    random, kept = Random(seed), []
    sim = Simulation(Place, seed=seed, saves=seed % 2 == 0)
    things = [sim.world.spawn(kind()) for kind in (Thing, Thing, Wide)]
    clients = [sim.join(), sim.join()]
    for client, thing in zip(clients, things, strict=False):
        sim.network(client).received = []
        sim.world.players[client.player_id].watch(thing, 15)
    for _ in range(40):
        for _ in range(random.choice([0, 5, 60])):
            operate(random, sim.world, things, kept)
        sim.advance(random.choice([0.05, 0.05, 0.5]))
    print(kept)
    for client in clients:
        for data in sim.network(client).received:
            if isinstance(msgpack.decode(data, type=ServerMessage), Frame):
                print("frame", data.hex())
    if seed % 2 == 0:
        sim.advance(2)
        for segment in map(msgpack.decode, stored(sim)[0]):
            shapes, records = segment.pop("shapes", []), segment.pop("records", [])
            # A save lists entities in the order of a set, which follows their addresses.
            for id, shape, *rest in sorted(records):
                print("save", id, shapes[shape], msgpack.encode(rest).hex())
            print(sorted(segment.pop("gone", [])), segment)


if __name__ == "__main__":
    logging.basicConfig(stream=sys.stdout, format="%(message)s", level=logging.ERROR)
    logging.Formatter.formatException = lambda _, info: repr(info[1])
    print(speedups.BUILD)
    for seed in range(int(sys.argv[1])):
        play(seed)
        talk(seed)
