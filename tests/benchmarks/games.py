"""The network workloads as Thinkwheel games: public API only, and every check on."""

from typing import Annotated

from msgspec import Meta

from thinkwheel import U8, Spatial, World, fixed_point, rpc

SIZE = 1000
EDGE = SIZE - 1.0
TICK = 1 / 20

Axis = Annotated[float, Meta(ge=-1, le=1)]


class Mob(Spatial):
    health: U8 = 100
    name: str = ""
    period, edge = TICK, EDGE

    def think(self):
        world, edge = self.world, self.edge
        random = world.random.random
        x = self.x + random() * 2.0 - 1.0
        y = self.y + random() * 2.0 - 1.0
        self.x = 0.0 if x < 0.0 else edge if x > edge else x
        self.y = 0.0 if y < 0.0 else edge if y > edge else y
        self.set_next_think(world.time + self.period)


class Avatar(Mob):
    @rpc
    def move(self, dx: float, dy: float) -> None:
        x, y = self.x + dx, self.y + dy
        self.x = 0.0 if x < 0.0 else EDGE if x > EDGE else x
        self.y = 0.0 if y < 0.0 else EDGE if y > EDGE else y


class CrowdMob(Mob):
    period = 5 * TICK


class FixedPointMob(CrowdMob):
    x: Annotated[float, fixed_point(1 / 32, bits=16)] = 0.0
    y: Annotated[float, fixed_point(1 / 32, bits=16)] = 0.0


class StationMob(Mob):
    period = 50 * TICK


class DenseMob(Mob):
    period = 500 * TICK


class WideMob(DenseMob):
    edge = EDGE * 10**0.5


class Field(World):
    mob, count = Mob, 0

    def on_create(self):
        phases = round(self.mob.period / TICK)
        for index in range(self.count):
            self.place(self.mob).set_next_think(self.time + (1 + index % phases) * TICK)

    def place(self, kind, owner=None):
        x, y = self.random.uniform(0, kind.edge), self.random.uniform(0, kind.edge)
        return self.spawn(kind(x=x, y=y, name=f"mob{len(self.entities)}"), owner=owner)


class Crowd(Field):
    mob, count = CrowdMob, 10_000


class FixedPointCrowd(Crowd):
    mob = FixedPointMob


class Station(Field):
    mob, count = StationMob, 100_000
    cell_size = 32

    def on_join(self, player):
        avatar = self.place(Avatar, player)
        avatar.set_next_think(self.time)
        player.watch(avatar, self.cell_size)


class WideStation(Station):
    mob, count = WideMob, 1_000_000


class DenseStation(Station):
    mob, count = DenseMob, 1_000_000


class Match(Field):
    count, avatar = 16, Avatar

    def on_join(self, player):
        player_avatar = self.place(self.avatar, player)
        assert player_avatar.id == player.id + 1  # how the load, which reads no rows, finds it


class PredictedMatch(Match):
    class PredictedAvatar(Mob):  # in here, so that it is in no other world's schema
        @rpc(predicted=True)
        def move(self, dx: Axis, dy: Axis) -> None:
            x, y = self.x + dx, self.y + dy
            self.x = 0.0 if x < 0.0 else EDGE if x > EDGE else x
            self.y = 0.0 if y < 0.0 else EDGE if y > EDGE else y

    avatar = PredictedAvatar


class Calls(World):
    @rpc(who="anyone")
    def add(self, a: int, b: int) -> int:
        return a + b


class Idle(Field):
    count = 16

    def on_create(self):
        for _ in range(self.count):
            self.place(Mob).set_next_think(self.time + 3600)


# The class, the number of worlds, and the number of clients.
WORKLOADS = {
    "crowd": (Crowd, 1, 100),
    "crowd-fixed": (FixedPointCrowd, 1, 100),
    "station": (Station, 1, 200),
    "station-wide": (WideStation, 1, 200),
    "station-dense": (DenseStation, 1, 200),
    "matches": (Match, 250, 1000),
    "matches-half": (Match, 125, 500),
    "matches-double": (Match, 500, 2000),
    "matches-predicted": (PredictedMatch, 250, 1000),
    "matches-half-predicted": (PredictedMatch, 125, 500),
    "calls": (Calls, 1, 16),
    "idle": (Idle, 1000, 0),
}
