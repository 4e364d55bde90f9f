"""Resuming: each call runs once, or its caller is told that nobody knows."""

import asyncio
from itertools import pairwise
from random import Random

import pytest

from tests.support.calls import call, fails, seat
from thinkwheel import FunctionHandler, Limits, Spatial, Transient, World, rpc
from thinkwheel.testing import Simulation

of = FunctionHandler.of


class Till(World):
    grace_period = 20
    cell_size = 10
    sales: Transient[list] = []
    total: int = 0

    @rpc(who="anyone")
    def sell(self, number: int) -> int:
        self.sales.append(number)
        self.total += 1
        return -number

    @rpc(who="anyone")
    async def order(self, number: int) -> int:
        result = self.sell(number)
        await asyncio.sleep(0.3)
        return result

    @rpc(who="anyone", latest=True)
    def steer(self, number: int) -> None:
        self.sales.append(number)


@pytest.mark.parametrize("seed", range(8))
def test_calls_run_once_and_in_order_however_the_line_is_cut(seed):
    sim, random = Simulation(Till, seed=seed, latency=0.05), Random(seed)
    client = sim.join()
    network = sim.network(client)
    network.jitter, results = 0.1, {}
    for number in range(150):
        handler = of(random.choice([Till.sell, Till.order]), number=number)
        if random.random() < 0.2:
            client.send(handler)
        else:
            results[number] = client.submit(handler, timeout=600)
        sim.advance(random.uniform(0, 0.2))
        if random.random() < 0.06:
            network.drop(random.random(), silently=number > 140)
    sim.advance(60)
    assert sim.world.sales == list(range(150))
    assert all(result.result() == -number for number, result in results.items())
    assert client.world.total == 150


def test_calls_made_while_offline_are_not_refused_as_a_flood():
    sim = Simulation(Till, limits=Limits(calls_per_second=10))
    client = sim.join()
    sim.network(client).drop(5)
    for number in range(25):  # half the allowed rate
        client.send(of(Till.sell, number=number))
        sim.advance(0.2)
    sim.advance(20)
    assert sim.world.sales == list(range(25))


@pytest.mark.parametrize(("away", "limits"), [(30, Limits()), (1, Limits(replayed_events=1))])
def test_a_call_whose_fate_is_lost_says_so_and_is_not_retried(away, limits):
    sim = Simulation(Till, latency=0.1, limits=limits)
    client = sim.join()
    results = [client.submit(of(Till.sell, number=number), timeout=600) for number in range(3)]
    sim.advance(0.18)
    sim.network(client).drop(away)
    sim.advance(50)
    assert [result.exception().code for result in results] == ["outcome_unknown"] * 3
    assert call(sim, client, Till.sell, number=9) == -9
    assert sim.world.sales == [0, 1, 2, 9]


def test_steering_is_never_replayed():
    sim = Simulation(Till, latency=0.1)
    client = sim.join()
    client.send(of(Till.steer, number=1))
    sim.network(client).drop()
    sim.advance(0)
    with fails("disconnected"):
        call(sim, client, Till.steer, number=2)
    sim.advance(5)
    assert (client.status, sim.world.sales) == ("connected", [])


def test_after_a_resume_the_replica_is_right_and_watches_hold():
    sim = Simulation(Till)
    client, player = seat(sim)
    stays, goes = sim.world.spawn(Spatial()), sim.world.spawn(Spatial())
    player.watch(stays, 5)
    sim.step()
    held, statuses = client.entities[stays.id], []
    client.on_status(statuses.append)
    sim.network(client).drop(2)
    goes.despawn()
    stays.x, comes = 3, sim.world.spawn(Spatial())
    sim.advance(10)
    assert client.entities.of("Spatial") == [held, client.entities[comes.id]]
    assert (held.x, statuses) == (3, ["reconnecting", "connected"])


def test_both_ends_notice_silence_but_not_mere_idleness():
    sim = Simulation(Till)
    client, player = seat(sim)
    statuses = []
    client.on_status(statuses.append)
    sim.advance(600)
    assert statuses == []
    sim.network(client).drop(1000, silently=True)
    sim.advance(21)
    assert (client.status, player.connected) == ("reconnecting", False)
    sim.advance(70)
    assert client.closed.code == "lost"


def test_reconnecting_backs_off_with_jitter():
    sim = Simulation(Till)
    attempts = ([], [])
    for times in attempts:
        client = sim.join(token=lambda times=times: times.append(sim.now))
        times.clear()
        sim.network(client).drop(1000)
    sim.advance(30)
    gaps = [[after - before for before, after in pairwise(times)] for times in attempts]
    assert all(each[0] < 1 and 2 <= each[-1] <= 4 for each in gaps)
    assert gaps[0] != gaps[1]
