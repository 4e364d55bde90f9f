"""The whole-system simulation's slow links and big values, which must cost no other client."""

from math import inf

from tests.support.inside import meddle
from tests.support.oracle import frozen
from thinkwheel import FunctionHandler, RpcError, rpc

KB = 1000


class Mural:
    """A mixin for the world."""

    __slots__ = ()
    picture: bytes = b""
    painted_at: float = 0

    def paint(self, size: int) -> None:
        self.picture, self.painted_at = bytes([self.tick % 256]) * size, self.time

    @rpc(who="anyone")
    def print_poster(self, size: int) -> str:
        return "x" * size


class Links:
    def __init__(self, sim, random, oracle):
        self.sim, self.random, self.oracle = sim, random, oracle
        self.networks, self.posters = {}, []

    def add(self, client):
        network = self.networks[client] = self.sim.network(client)
        if len(self.networks) == 1:
            network.latency = network.jitter = 0  # the healthy one
        else:
            network.bandwidth = self.random.choice([inf, 2000 * KB, 300 * KB])

    def paint(self):
        meddle(self.sim.world.paint, size=self.random.choice([KB, 60 * KB, 200 * KB]))

    def order_poster(self):
        client, size = self.random.choice(list(self.networks)), self.random.randrange(400 * KB)
        handler = FunctionHandler("Market", "print_poster", {"size": size})
        self.posters.append((client.submit(handler), size))

    def check(self):
        client, network = next(iter(self.networks.items()))
        if client.status == "connected" and not network._socket._up.is_cut and self.oracle.history:
            world = self.oracle.views_at(inf)[client.player_id][client.world.id]
            shown, sent = frozen(client.world.painted_at), world.values["painted_at"]
            assert shown == sent, "a healthy client is behind"

    def check_the_end(self):
        for pending, size in self.posters:
            assert isinstance(pending.exception(), RpcError) or len(pending.result()) == size
        for _ in range(45):  # twice what the slowest link carries
            meddle(self.sim.world.paint, size=60 * KB)
            self.sim.step()
            self.check()
        for client in self.networks:
            assert self.sim.world.time - client.world.painted_at < 2, "a slow client does not skip"
        self.sim.advance(3)
