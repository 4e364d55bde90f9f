from math import dist

import pytest

from tests.server.examples.keys import hold
from thinkwheel import FunctionHandler
from thinkwheel.examples.meadow import EDGE, SIGHT, SPEED, TRUNK, Bush, Meadow, Tree, Walker
from thinkwheel.testing import Simulation


@pytest.fixture
def sim():
    return Simulation(Meadow, seed=1)


def enter(sim):
    """A player in a clearing at the origin."""
    client = sim.join()
    for plant in sim.world.near(0, 0, 400):
        if not isinstance(plant, Walker):
            plant.despawn()
    [walker] = sim.world.players[client.player_id].owned(Walker)
    walker.teleport(0, 0)
    sim.step(5)
    return client, walker


def test_keys_walk_at_one_speed_past_bushes_and_around_trees(sim):
    client, walker = enter(sim)
    hold(sim, client, ["w", "ArrowLeft"], 0.5)
    assert walker.x == walker.y < 0
    assert dist((0, 0), (walker.x, walker.y)) == pytest.approx(SPEED / 2, rel=0.11)

    walker.teleport(0, 0)
    bush, tree = sim.world.spawn(Bush(x=60, y=0)), sim.world.spawn(Tree(x=150, y=5))
    hold(sim, client, ["d"], 1)
    assert walker.x > tree.x and walker.y < tree.y - 0.9 * TRUNK
    assert client.ui.find("berries").text == "Berries: 1" and not bush.ripe
    sim.advance(30)
    assert bush.ripe


def test_a_client_holds_only_what_is_near(sim):
    (client, walker), (_, friend) = enter(sim), enter(sim)
    assert len(client.entities.of("Walker")) == 2
    friend.teleport(4000, 4000)
    sim.step(2)
    seen = {entity.id for entity in client.entities.of("Spatial")}
    assert friend.id not in seen
    assert {entity.id for entity in sim.world.near(walker.x, walker.y, SIGHT)} <= seen
    assert len(seen) < len(sim.world.entities) / 20


def test_a_walker_stops_at_the_edge_and_when_its_player_drops(sim):
    client, walker = enter(sim)
    walker.teleport(EDGE - 20, EDGE - 20)
    sim.call(client, FunctionHandler.of(walker.head_for, 1e300, 1e300))
    sim.advance(1)
    assert (walker.x, walker.y) == (EDGE, EDGE)

    sim.call(client, FunctionHandler.of(walker.hold, "up", True))
    sim.network(client).drop()
    sim.advance(5)
    assert not walker.held and walker.y > EDGE - SPEED


def test_a_restart_keeps_the_walker_and_its_keys():
    sim = Simulation(Meadow, seed=1, saves=True)
    client, walker = enter(sim)
    walker.berries = 7
    sim.restart()
    sim.advance(5)
    hold(sim, client, ["s"], 0.5)
    assert client.entities[walker.id].y > 100
    assert client.ui.find("berries").text == "Berries: 7"
