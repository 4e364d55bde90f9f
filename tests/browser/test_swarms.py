"""The browser SDK reads a server's blocks as the Python SDK does."""

from random import Random

from tests.browser.test_node import run_recorded
from tests.conformance.wire.notation import described
from tests.support.swarms import COLUMNS, Hills, Pasture, play_at_random
from thinkwheel.testing import Simulation


def record(world, seed):
    sim, random, steps = Simulation(world, seed=seed), Random(seed), []
    client = sim.join()
    network = sim.network(client)
    network.received = []
    network.drop()  # so that the record starts at a Welcome
    for _ in range(25):
        for _ in range(5):
            play_at_random(sim.world, random)
        sim.advance(1)
        steps += [{"receive": {"$hex": message.hex()}} for message in network.received]
        network.received.clear()
        for sheep in client.entities.of("Swarm"):
            names = "count", *COLUMNS[:-1]
            steps.append({"fields": {sheep.id: {n: described(getattr(sheep, n)) for n in names}}})
    sim.leave(client)
    return {"name": world.__name__, "steps": steps}


def test_it_reads_random_swarms_as_the_python_sdk_does(node, tmp_path):
    run_recorded(node, tmp_path, [record(Pasture, 0), record(Hills, 1)])
