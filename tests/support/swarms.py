"""A game with swarms, random play in it, and what each viewer should then hold."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from thinkwheel import (
    F32,
    I8,
    I64,
    U8,
    U32,
    OwnerOnly,
    ServerOnly,
    Spatial,
    Spectators,
    World,
    fixed_point,
    rpc,
)
from thinkwheel.classes.columns import members_of
from thinkwheel.swarm import PerMember, Swarm

STEP, RADIUS, SIDE = 0.25, 60, 300
PUBLIC = ("ids", "x", "y", "energy", "is_sick", "mood", "tag", "weight")
COLUMNS = (*PUBLIC, "orders", "genes")


class Sheep(Swarm):
    y: PerMember[Annotated[float, fixed_point(STEP, bits=16)]]
    energy: PerMember[F32] = 10
    is_sick: PerMember[bool]
    mood: PerMember[Annotated[I8, Meta(ge=-5, le=5)]] = PerMember(1)
    tag: PerMember[I64]
    weight: PerMember[float]
    orders: OwnerOnly[PerMember[U8]]
    genes: ServerOnly[PerMember[U32]]
    name: str = "flock"

    @rpc(who="anyone")
    def pet(self, member: int) -> float:
        self.energy[row := self.index_of(member)] += 1
        return float(self.energy[row])

    def wander(self):
        self.x += self.rng.uniform(-1, 1, len(self))
        self.y += self.rng.uniform(-1, 1, len(self))

    def think(self):
        self.wander()
        self.set_next_think(self.world.time)


class Dog(Spatial):
    pass


class Pasture(World):
    spectators = Spectators(max=3)
    sheep: Sheep | None = None

    def on_create(self):
        self.sheep = self.spawn(Sheep())


class Hills(Pasture):
    cell_size = 50

    def on_join(self, player):
        player.watch(self.spawn(Dog(x=100, y=100), owner=player), RADIUS)


def scatter(sheep, count):
    x, y = sheep.rng.uniform(0, SIDE, (2, count))
    return sheep.add(count, x=x, y=y)


def player_of(sim, client):
    return sim.world.players[client.player_id]


def held(client):
    """What a client has of the sheep, as bytes so that NaN counts, or None."""
    sheep = client.world.sheep
    if sheep is None:
        return None
    columns = {name: getattr(sheep, name) for name in COLUMNS[:-1]}
    return {"count": sheep.count} | {n: c if c is None else c.tobytes() for n, c in columns.items()}


def peek(sheep, name):
    """To fetch a column would mark it, and so hide a change that the server had missed."""
    return members_of(sheep).columns[name].values


def due(sheep, player):
    """What `held` should give, worked out the slow way."""
    if not (player.sees_all or sheep.audience is None or player in sheep.audience):
        return None
    rows = range(len(sheep))
    if sheep.world.cell_size and not player.sees_all:
        [dog], x, y = player.owned(Dog), peek(sheep, "x").tolist(), peek(sheep, "y").tolist()
        rows = [row for row in rows if (x[row] - dog.x) ** 2 + (y[row] - dog.y) ** 2 <= RADIUS**2]
    ids = sheep.ids.tolist()
    by_rank = sorted(rows, key=lambda row: ids[row] * 0x9E3779B97F4A7C15 % 2**64)
    rows = sorted(by_rank[: sheep.max_shown])
    columns = {name: peek(sheep, name)[rows] for name in COLUMNS[:-1]}
    columns["y"] = np.rint(columns["y"] / STEP) * STEP + 0.0  # no count of steps is -0
    expected = {"count": len(sheep)} | {name: each.tobytes() for name, each in columns.items()}
    return expected if player.sees_all or sheep.owner is player else expected | {"orders": None}


def state_of(sheep):
    columns = {name: peek(sheep, name).tobytes() for name in COLUMNS}
    rng = members_of(sheep).rng
    return columns | {"rng": rng and rng.bit_generator.state, "max_shown": sheep.max_shown}


def play_at_random(world, random):
    sheep, players = world.sheep, list(world.players.values())
    rng, player = np.random.default_rng(random.getrandbits(32)), random.choice(players)
    some = rng.random(len(sheep)) < random.choice([0.01, 0.3, 0.9])

    def scramble(name):
        column = getattr(sheep, name)
        column[some] = np.frombuffer(rng.bytes(column.nbytes), column.dtype)[some]

    def move_dog():
        for dog in player.owned(Dog):
            dog.x, dog.y = rng.uniform(0, SIDE, 2)

    random.choice(
        [
            lambda: scatter(sheep, random.choice([1, 30, 700])),
            lambda: scatter(sheep, 100),
            lambda: sheep.remove(some),
            sheep.wander,
            lambda: scramble(random.choice(["energy", "tag", "weight", "orders", "genes"])),
            lambda: setattr(sheep, "is_sick", some),
            lambda: setattr(sheep, "mood", random.randrange(-5, 6)),
            lambda: setattr(sheep, "max_shown", random.choice([0, 20, 10_000, 10_000])),
            lambda: setattr(sheep, "owner", random.choice([player, None])),
            lambda: setattr(sheep, "audience", random.choice([[player], None, None, None])),
            lambda: setattr(player, "sees_all", random.random() < 0.4),
            move_dog,
        ]
    )()


class Marchers(Swarm):
    """Each has a lane, and goes 100 a second. The first in line keeps giving way to a new last."""

    def think(self) -> None:
        self.x += 5
        if self.world.tick % 4 == 0:
            self.remove([0])
            self.add(1, y=self.world.tick + 100)
        self.set_next_think(self.world.time)


class Parade(World):
    def on_create(self) -> None:
        marchers = self.spawn(Marchers())
        marchers.add(40, y=range(40))
        marchers.set_next_think(self.time)
