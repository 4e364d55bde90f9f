"""Using a client's UI as a player does, and its grants as a client that skips the UI might."""

import pytest

from thinkwheel import FunctionHandler, RpcError
from thinkwheel.testing import Simulation
from thinkwheel_client.ui import draw


def seated(world, **options):
    """A simulation, a client, and that client's Player."""
    sim = Simulation(world, **options)
    client = sim.join()
    return sim, client, sim.world.players[client.player_id]


def click(client, name, entity=None):
    client.ui.update()
    x, y = client.ui.find(name, entity).screen_center
    client.ui.pointer_down(x, y)
    client.ui.pointer_up(x, y)


def texts(client):
    return [command.text for command in client.ui.update() if isinstance(command, draw.Text)]


def token_of(client, name, handler="on_click"):
    return client.ui.find(name).props[handler].token


def use(sim, client, token, /, **filled):
    return sim.call(client, FunctionHandler("", token, filled))


def refusal(sim, client, token, /, **filled):
    with pytest.raises(RpcError) as caught:
        use(sim, client, token, **filled)
    return caught.value.code
