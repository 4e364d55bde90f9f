"""A client of a Simulation, with its player and every byte that it has been sent."""


class Guest:
    def __init__(self, sim, **options):
        self.sim, self.client, self._raw = sim, sim.join(**options), []
        sim.network(self.client).received = self._raw

    @property
    def player(self):
        return self.sim.world.players[self.client.player_id]

    def sees(self, entity):
        return entity.id in self.client.entities

    def was_sent(self, text):
        return text.encode() in b"".join(self._raw)
