"""An rpc that sends its own caller away."""

import asyncio

import pytest

from tests.support.calls import call, fails, seat
from thinkwheel import FunctionHandler, Player, RpcError, World, rpc
from thinkwheel.testing import Simulation


class Guest(Player):
    @rpc
    def resign(self) -> str:
        self.kick("resigned")
        return "farewell"

    @rpc
    async def linger(self) -> str:
        await asyncio.sleep(1)
        return self.resign()

    @rpc
    def cheat(self) -> None:
        self.kick()
        raise RpcError("caught")


class Club(World[Guest]):
    knocks: int = 0

    @rpc(who="anyone")
    def knock(self) -> None:
        self.knocks += 1


@pytest.mark.parametrize("name", ["resign", "linger"])
def test_the_reply_comes_before_the_goodbye(name):
    sim = Simulation(Club)
    client, guest = seat(sim)
    assert call(sim, client, getattr(guest, name)) == "farewell"
    sim.step()
    assert (client.closed.code, client.closed.reason) == ("kicked", "resigned")
    assert not sim.world.players


def test_so_does_a_refusal():
    sim = Simulation(Club)
    client, guest = seat(sim)
    with fails("refused", "caught"):
        call(sim, client, guest.cheat)


def test_the_calls_behind_it_do_not_run():
    sim = Simulation(Club, latency=0.1)
    client, guest = seat(sim)
    client.send(FunctionHandler.of(guest.resign))
    client.send(FunctionHandler.of(Club.knock))
    sim.advance(1)
    assert (client.closed.code, sim.world.knocks) == ("kicked", 0)
