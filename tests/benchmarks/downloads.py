"""How much of a link a download uses, and how long play waits behind it, in virtual time."""

from figures import rounded

from thinkwheel import World
from thinkwheel.testing import Simulation

SECONDS = 30  # that the file would take with the whole link


class Office(World):
    ticks: int = 0

    def on_create(self):
        self.set_next_think(self.time)

    def think(self):
        self.ticks += 1
        self.set_next_think(self.time)


def measure():
    return [
        {"peer": f"{round_trip}ms-{kilobytes}kB/s"}
        | rounded(_download(round_trip / 2000, kilobytes * 1000))
        for round_trip in (80, 400, 800)
        for kilobytes in (20, 200, 1000)
    ]


def _download(latency, bandwidth):
    sim = Simulation(Office, latency=latency)
    client, behind = sim.join(), []
    sim.network(client).bandwidth = bandwidth
    sim.advance(4)
    client.on_frame(lambda: behind.append(sim.world.ticks - client.world.ticks))
    began = sim.world.time
    sim.world.players[client.player_id].download("big.bin", bytes(SECONDS * bandwidth))
    while not sim.downloads(client):
        sim.advance(1 / Office.tick_rate)
    return {
        "share_of_link": SECONDS / (sim.world.time - began),
        "longest_wait_s": max(behind) / Office.tick_rate - latency,
    }
