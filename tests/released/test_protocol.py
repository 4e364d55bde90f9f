"""Bytes that the first release's client and server exchanged, played to today's."""

from pathlib import Path

import pytest

from tests.released.exchange import replay_client, replay_server
from tests.released.game import Sea
from tests.support.screens import click
from thinkwheel import FunctionHandler, RpcError
from thinkwheel.testing import Simulation

RECORDING = Path(__file__).with_name("protocol_1.txt")


class Lookout:
    def sight(self, miles):
        return f", land in {miles}"


def play(sim):
    """One voyage, as a client sees it."""
    client = sim.join(provide=[Lookout()], guest_key="0123456789abcdef")
    ship, escort = client.entities.of("Ship")
    assert (ship.afloat, ship.tons, ship.depth, ship.serial) == (True, -300, -2, 2**64 - 1)
    assert (ship.speed, ship.heading, ship.trim, ship.title) == (0.5, 0.1, 1.25, "Süd ⛵")
    assert (ship.seal, ship.flag, ship.berth, ship.crew.hands) == (b"\0\xff", "black", (1, "a"), 3)
    assert (ship.escort, ship.owner, ship.gold, escort.gold) == (escort, client.player, 7, None)

    assert sim.run(ship.call("load", barrels=2)).hands == 3
    assert (ship.hold, ship.ports) == ({"rum": [1, 2], "tea": []}, {2})
    assert (ship.log, ship.gold, ship.orders.function) == (["launched", "loaded"], 6, "load")
    ship.send("sail", x=4.5)
    click(client, "hail")
    sim.advance(4)
    sim.network(client).drop()
    sim.call(client, FunctionHandler.of(Sea.storm))
    sim.advance(1)
    assert (ship.x, escort.y, client.world.news) == (4.5, 20, "ahoy, land in 3")
    assert client.entities.of("Wreck")[0].planks == 2

    with pytest.raises(RpcError, match="overboard"):
        sim.call(client, FunctionHandler.of(Sea.mutiny))
    assert (client.entities.of("Spatial"), ship.gold) == ([ship], None)
    sim.world.close("landfall")
    sim.advance(1)
    assert (client.closed.code, client.closed.reason) == ("world_closed", "landfall")


def test_todays_server_answers_the_released_client_as_it_did():
    sim = Simulation(Sea)

    def before(message):
        if message[:2] == [3, "world_closed"]:
            sim.world.close("landfall")

    replay_client(RECORDING, sim, before)
    assert not sim.world.alive


def test_todays_client_understands_the_released_server():
    replay_server(RECORDING, Simulation(Sea), play)
