"""A small game with predicted movement, and a player's hands for it."""

import math
from typing import Annotated

from msgspec import Meta

from tests.support.inside import runtime_of
from thinkwheel import (
    F32,
    U8,
    Circle,
    OwnerOnly,
    Rectangle,
    ServerOnly,
    Shape,
    Smooth,
    Spatial,
    TileMap,
    World,
    rpc,
    server_only,
)
from thinkwheel.testing import Simulation

Axis = Annotated[float, Meta(ge=-1, le=1)]

RATE = 30
STRIDE = 6
YARD = """
################
#..............#
#..............#
#....###..#....#
#....#....#....#
#.........###..#
#..............#
################
""".strip()


class Runner(Spatial):
    shape = Circle(12, solid=True)
    speed: F32 = STRIDE * RATE
    angle: Smooth[F32] = 0
    stunned: bool = False
    reloading: OwnerOnly[U8] = 0
    shots: ServerOnly[int] = 0

    @rpc(predicted=True)
    def step(self, dx: Axis, dy: Axis, aim: float, fire: bool) -> None:
        if self.stunned:
            return
        reach = self.speed / self.world.tick_rate / max(1, math.hypot(dx, dy))
        self.slide(dx * reach + self.world.wind, dy * reach + self.world.gravity)
        self.angle = aim
        self.reloading = max(0, self.reloading - 1)
        if fire and not self.reloading:
            self.reloading = 8
            self.shoot()

    @server_only
    def shoot(self) -> None:
        self.shots += 1

    @rpc
    def where(self) -> float:
        return self.x


class Block(Spatial):
    shape: Shape | None = Rectangle(200, 20, solid=True)
    speed: ServerOnly[float] = 0

    def think(self):
        self.x += self.speed
        self.set_next_think(self.world.time)


class Plain(World):
    tick_rate = RATE
    wind: F32 = 0
    gravity: F32 = 0
    score: int = 0

    def on_join(self, player):
        self.spawn(Runner(x=64, y=64 * len(self.players)), owner=player)


class Yard(Plain):
    def on_create(self):
        self.spawn(TileMap.from_text(YARD))


class Hands:
    """A client that steers its first Runner with whatever is in `held`."""

    def __init__(self, sim, jitter=0.03, kind="Runner", **join):
        self.sim, self.client, self.held = sim, sim.join(**join), {}
        self.network = sim.network(self.client)
        self.network.jitter = jitter
        self.samples = 0
        self.take(next(e for e in self.client.entities.of(kind) if e.owner is self.client.player))

    def take(self, entity):
        self.mine, self.stop = entity, self.client.steer(entity, self.sample)

    def sample(self):
        self.samples += 1
        return self.held

    def hold(self, seconds, **held):
        self.held = held
        self.sim.advance(seconds)

    @property
    def real(self):
        return self.sim.world.entities[self.mine.id]

    @property
    def drawn(self):
        return self.mine.interpolated("x"), self.mine.interpolated("y")

    @property
    def steering(self):
        return self.real.owner._seat.session.steering

    @property
    def corrections(self):
        return self.client.corrections

    def film(self, seconds, rate=60):
        """Where it is drawn in each frame of a screen."""
        frames = []
        for _ in range(round(seconds * rate)):
            self.sim.advance(1 / rate)
            frames.append(self.drawn)
        return frames

    def settle(self):
        """Let go, and check that it comes to be drawn where the server has it."""
        self.hold(2)
        assert self.drawn == (self.mine.x, self.mine.y) == (self.real.x, self.real.y)


def play(world=Plain, latency=0.06, **settings):
    sim = Simulation(world, latency=latency, **settings)
    return sim, Hands(sim)


def record_steps(sim):
    """Each step from now on: its entity, its tick, its arguments, and whether it had an input."""
    steps, ticker = [], runtime_of(sim.world).ticker

    def note(input, seconds):
        if input.kind.name == "STEP":
            steps.append(
                (input.target, ticker.schedule.now, input.arguments, input.shown is not None)
            )

    runtime_of(sim.world).inputs.observers.append(note)
    return steps
