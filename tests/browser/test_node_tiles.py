"""The browser's replica of tiles, in Node, against what the real server sends."""

from random import Random

from tests.browser.test_node import run_recorded
from tests.conformance.wire.notation import described
from tests.support.tiles import Valley, edit_at_random
from thinkwheel.testing import Simulation


def test_it_reads_random_edits_as_the_python_sdk_does(node, tmp_path):
    sim, random, steps = Simulation(Valley), Random(5), []
    client = sim.join()
    network = sim.network(client)
    network.received = []
    network.drop()  # so that the record starts at a Welcome
    sim.advance(1)
    for _ in range(12):
        for _ in range(10):
            for _ in range(3):
                edit_at_random(sim.world, random)
            sim.step()
        steps += [{"receive": {"$hex": message.hex()}} for message in network.received]
        network.received.clear()
        fields = {
            entity.id: {
                field.name: described(getattr(entity, field.name))
                for field in entity._schema.fields
                if field.chunked
            }
            for entity in (client.world, *client.entities.values())
        }
        steps.append({"fields": fields})
    run_recorded(node, tmp_path, [{"name": "tiles", "steps": steps}])
