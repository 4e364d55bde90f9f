"""Short ways to make a call, and to say how it must fail."""

from contextlib import contextmanager

import pytest

from thinkwheel import FunctionHandler, RpcError


def call(sim, client, method, /, **parameters):
    return sim.call(client, FunctionHandler.of(method, **parameters))


def unchecked(entity, function, /, **parameters):
    """A handler that nothing has checked before the server gets it."""
    return FunctionHandler(type(entity).__name__, function, parameters, entity.id)


@contextmanager
def fails(code, match=None, kind=RpcError):
    with pytest.raises(kind, match=match) as caught:
        yield caught
    assert caught.value.code == code


def seat(sim, **how):
    """A new client, and its Player."""
    client = sim.join(**how)
    return client, sim.world.players[client.player_id]
