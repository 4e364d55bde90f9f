"""A world with a swarm, for the whole system.

A replica only ever holds what its player was once due, a restore gives a state that the swarm has
had, and no id is given twice.
"""

from collections import defaultdict
from random import Random
from types import SimpleNamespace

from tests.support.inside import meddle, runtime_of
from tests.support.swarms import RADIUS, Dog, Sheep, due, held, play_at_random, scatter, state_of
from thinkwheel import World

OUTSIDE = SimpleNamespace(shepherds=None)


class Moor(World):
    tick_rate = 10
    cell_size = 50
    keep_players = True
    close_when_empty = False
    sheep: Sheep | None = None

    def on_create(self):
        self.sheep = self.spawn(Sheep())
        scatter(self.sheep, 60)
        OUTSIDE.shepherds.attach(self)

    def on_restore(self):
        OUTSIDE.shepherds.check_restore(self)

    def on_join(self, player):
        player.watch(self.spawn(Dog(x=100, y=100), owner=player), RADIUS)
        OUTSIDE.shepherds.note()

    def stir(self, seed: int) -> None:
        OUTSIDE.shepherds.check_new(scatter(self.sheep, 2))
        play_at_random(self, random := Random(seed))
        self.paused = random.random() < 0.3
        OUTSIDE.shepherds.note()


class Shepherds:
    def __init__(self, sim, random):
        OUTSIDE.shepherds, self.sim, self.random = self, sim, random
        self._strange, self._states, self._allowed, self._ids = [], [], defaultdict(list), set()
        sim.run(sim.world.create_world(Moor, name="moor"))
        self.clients = [sim.join(Moor, name="moor") for _ in range(2)]

    def attach(self, world):
        self.world = world
        self.note()

    def check_restore(self, world):
        if state_of(world.sheep) not in self._states:
            self._strange.append(state_of(world.sheep))
        self.attach(world)

    def note(self):
        sheep = self.world.sheep
        self._states.append(state_of(sheep))
        self._ids.update(sheep.ids.tolist())
        for player in self.world.players.values():
            self._allowed[player.id].append(due(sheep, player))

    def play(self):
        if runtime_of(self.world).is_running and self.world.players:
            meddle(self.world.stir, seed=self.random.getrandbits(32))

    def check_new(self, ids):
        assert self._ids.isdisjoint(ids.tolist()), "an id came again"

    def check(self):
        assert not self._strange, "a restore gave a state that the swarm never had"
        for client in self.clients:
            if client.status == "connected" and (has := held(client)):
                assert has in self._allowed[client.player_id], "a replica is wrong"

    def check_the_end(self):
        for client in self.clients:
            assert client.status == "connected"
            assert held(client) == due(self.world.sheep, self.world.players[client.player_id])
