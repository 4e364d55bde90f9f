"""A world with a predicted character, for the whole system.

Whatever befalls its link, the server or the store, it takes no more steps than there were ticks,
and in the end it still answers its keys and is drawn where the server has it.
"""

from types import SimpleNamespace

from tests.support.steps import Axis
from thinkwheel import OwnerOnly, Spatial, World, rpc

OUTSIDE = SimpleNamespace(world=None)


class Racer(Spatial):
    born: int
    strides: OwnerOnly[int] = 0

    @rpc(predicted=True)
    def step(self, dx: Axis) -> None:
        if dx:
            self.x += 3 * dx
            self.strides += 1


class Circuit(World):
    tick_rate = 10
    keep_players = True
    close_when_empty = False

    def on_create(self):
        OUTSIDE.world = self

    on_restore = on_create

    def on_join(self, player):
        self.spawn(Racer(born=self.tick), owner=player)


class Racers:
    def __init__(self, sim, random):
        self.sim, self.random, self.held = sim, random, {"dx": 1}
        sim.run(sim.world.create_world(Circuit, name="circuit"))
        self.clients = [sim.join(Circuit, name="circuit")]
        self._steer()

    def play(self):
        self.held = {"dx": self.random.choice([-1, 0, 1, 1])}

    def check(self):
        world = OUTSIDE.world
        for racer in world.entities.of(Racer):
            assert racer.strides <= world.tick - racer.born, "a racer gained a step"

    def check_the_end(self):
        [mine] = self.clients[0].entities.of("Racer")
        [real] = OUTSIDE.world.entities.of(Racer)
        if mine is not self._steered:  # a crash undid its join
            self._steer()
        before = real.strides
        for self.held in ({"dx": 1}, {}):
            self.sim.advance(2)
        assert real.strides >= before + 10, "a racer is stuck"
        assert (mine.interpolated("x"), mine.interpolated("strides")) == (real.x, real.strides)

    def _steer(self):
        [self._steered] = self.clients[0].entities.of("Racer")
        self.clients[0].steer(self._steered, lambda: self.held)
