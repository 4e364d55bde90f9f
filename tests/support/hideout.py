"""A world with a map, a team, lines of sight, riders, bots and a spectator, for the whole system.

Every frame is held against the oracle, and every restore against a state that the world has had.
"""

from itertools import count
from random import Random
from types import SimpleNamespace

from tests.support.inside import meddle, runtime_of
from tests.support.oracle import Oracle, opaque_of
from thinkwheel import Circle, OwnerOnly, Spatial, Spectators, Team, TileMap, World

PLAN = """
    ..#..
    ..#..
    .....
"""
OUTSIDE = SimpleNamespace(seekers=None)


class Gang(Team):
    plan: OwnerOnly[int] = 0


class Scout(Spatial):
    shape = Circle(3, solid=True)


class Loot(Spatial):
    pass


class Hideout(World):
    tick_rate = 10
    cell_size = 20
    grace_period = 1
    max_players = 3
    keep_players = True
    spectators = Spectators()
    gang: Gang | None = None

    def on_create(self):
        seekers = OUTSIDE.seekers
        seekers.attach(self)
        self.spawn(TileMap.from_text(PLAN, tile_size=10))
        self.gang = self.spawn(Gang())
        seekers.oracle.watch(self.gang, self.spawn(Loot(x=45, y=5)), 25, line_of_sight=True)
        self.spawn(Loot(x=5, y=25), audience=self.gang)
        self.add_bot(), self.add_bot()

    def on_restore(self):
        OUTSIDE.seekers.check_restore(self)

    def on_join(self, player):
        scout = self.spawn(Scout(x=self.random.choice([5, 45]), y=15), owner=player)
        OUTSIDE.seekers.oracle.watch(player, scout, 40, line_of_sight=True)

    def on_spectate(self, spectator):
        OUTSIDE.seekers.oracle.watch(spectator, self.entities.of(Loot)[0], 30, line_of_sight=True)

    def stir(self, seed: int, plan: int) -> None:
        random = Random(seed)
        player = random.choice([*self.players.values()])
        [scout], loot = player.owned(Scout), random.choice(self.entities.of(Loot))
        match random.randrange(7):
            case 0:
                level, column = self.tile_map, random.choice([2, 2, 3])
                for cell in [(column, row) for row in range(random.randint(2, 3))]:
                    level.solid[cell] = level.opaque[cell] = not level.solid[cell]
            case 1:
                self.gang.members ^= {player}
            case 2 | 3:
                loot.attach(scout, (random.uniform(-2, 2), random.uniform(-2, 2)))
            case 4:
                loot.detach()
            case 5:
                player.kick() if player.is_bot else self.add_bot()
            case 6:
                OUTSIDE.seekers.oracle.see_all(player, not player.sees_all)
        for scout in self.entities.of(Scout) if random.random() < 0.5 else ():
            offsets = offsets_on(scout)
            scout.slide(random.uniform(-20, 20), random.uniform(-12, 12))
            assert all(abs(a - b) < 1e-4 for a, b in zip(offsets, offsets_on(scout), strict=True))
        self.gang.plan = plan
        OUTSIDE.seekers.note_state()


def state_of(world):
    """All that is new to a save. Each move gives the gang a plan that it has never had."""
    watchers = [each._seat.viewer for each in world.players.values()]
    watchers.append(world._thinkwheel_engine.watcher_of(world.gang))
    return (
        world.gang.plan,
        opaque_of(world.tile_map),
        *((p.id, p.is_bot, p.sees_all, p in world.gang.members) for p in world.players.values()),
        *((e.id, e.x, e.y, e.carrier and e.carrier.id) for e in world.entities.of(Spatial)),
        *((e.id, watch.reach) for watcher in watchers for e, watch in watcher.watches.items()),
    )


class Seekers:
    def __init__(self, sim, random):
        OUTSIDE.seekers, self.sim, self.random = self, sim, random
        self.oracle, self._states, self._plans, self._strange = None, set(), count(1), []
        sim.run(sim.world.create_world(Hideout, name="den"))
        self.clients = [sim.join(Hideout, name="den") for _ in range(2)]
        for client in self.clients:
            self.oracle.follow(client)
        self.clients.append(fan := sim.join(Hideout, name="den", spectate=True))
        self.oracle.follow(fan, *self.world.spectators)

    def attach(self, world):
        self.world, runtime = world, runtime_of(world)
        if self.oracle is None:
            self.oracle = Oracle(world)
        else:
            self.oracle.attach(world)
        runtime.changes.readers.append(self.note_state)
        runtime.inputs.observers.append(self.note_state)

    def check_restore(self, world):
        if state_of(world) not in self._states:
            self._strange.append(state_of(world))
        self.attach(world)

    def play(self):
        if runtime_of(self.world).is_running:
            meddle(self.world.stir, seed=self.random.getrandbits(32), plan=next(self._plans))

    def check(self):
        self.oracle.verify()
        assert not self._strange, "a restore gave a state that the world never had"
        assert len(runtime_of(self.world).seating.present) <= Hideout.max_players

    def check_the_end(self):
        for client in self.clients:
            assert client.status == "connected"
            self.oracle.check(client)
        assert len(self.world.spectators) == 1

    def note_state(self, *_):
        self._states.add(state_of(self.world))


def offsets_on(scout):
    return [apart for loot in scout.riders for apart in (loot.x - scout.x, loot.y - scout.y)]
