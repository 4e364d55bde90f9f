"""Players who are sent from world to world, for the whole-system simulation.

Each leg of a journey has a number, which travels in the JoinOptions. Once a transfer is committed,
its player must never be seated for an earlier leg, and must in the end be seated for that one.
"""

from contextlib import suppress

from msgspec import Struct

from tests.support.inside import meddle, runtime_of
from thinkwheel import Player, StoreError, World, WorldAddress

TRAVELLERS = {}
"""By identity. They outlive the server's crashes."""


class Inn(World):
    tick_rate = 10
    grace_period = 60

    class JoinOptions(Struct):
        leg: int = 0

    def authenticate(self, token, options):
        return token

    def on_join(self, player):
        TRAVELLERS[player.identity].seated(player)

    on_resume = on_join

    def send_on(self, player: Player, world: str, name: str, leg: int, closes: bool) -> None:
        player.transfer(WorldAddress(world, name), options={"leg": leg})
        if closes:
            self.close()


class Camp(Inn):
    """Private, and one traveller's own."""

    close_when_empty = True


class Traveller:
    def __init__(self, sim, random, name):
        self._sim, self._random, self._name = sim, random, name
        self._address = None  # where it is, unless it is on its way
        self.legs = self.leg_owed = self.leg_reached = 0
        TRAVELLERS[name] = self
        self.client = sim.join(Inn, token=name)

    def seated(self, player):
        assert player.options.leg >= self.leg_owed, "a transfer is lost"
        self._address, self.leg_reached = player.world.address, player.options.leg

    def send_on(self):
        """Whether or not its client is connected."""
        if player := self._player():
            player.world.start_task(self._transfer(player))

    def check_the_end(self):
        assert (self.client.status, self.client.closed) == ("connected", None)
        assert self._player().connected and self.client.world_name == self._address.name
        assert self.leg_reached >= self.leg_owed, "a transfer is lost"

    def _player(self):
        worlds = [world for world in self._sim.worlds if world.address == self._address]
        players = [p for world in worlds for p in world.players.values()]
        is_current = (self._name, self.leg_reached)  # a crash can bring back an earlier visit
        return next((p for p in players if (p.identity, p.options.leg) == is_current), None)

    async def _transfer(self, player):
        world, to = player.world, WorldAddress("Inn", self._random.choice(["main", "other"]))
        if self._random.random() < 0.6:
            with suppress(StoreError, ValueError):  # the store is down, or the worker is draining
                to = await world.create_world(Camp, seats=[player])
        if player is not self._player():
            return
        leg = self.legs = self.legs + 1
        self._address = None
        closes = isinstance(world, Camp) and self._random.random() < 0.5
        meddle(world.send_on, player=player, world=to.world, name=to.name, leg=leg, closes=closes)
        if self._random.random() < 0.3:
            self._sim.network(self.client).drop(1)  # with the Goodbye on its way

        def committed(is_certain):
            self.leg_owed = max(self.leg_owed, leg * is_certain)

        runtime_of(world)._store.after_commit(committed)
