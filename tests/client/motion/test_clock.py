from itertools import pairwise

import pytest

from tests.support.screens import seated, texts
from thinkwheel import World, ui


class Quiet(World):
    ends_at: float = 0


class Busy(World):
    count: int = 0

    def on_create(self) -> None:
        self.think()

    def think(self) -> None:
        self.count += 1
        self.set_next_think(self.time)


def lag(sim, client):
    return sim.world.time - client.clock.now()


def test_it_runs_on_while_the_world_sleeps():
    sim, client, player = seated(Quiet, latency=0.1)
    sim.world.ends_at = sim.world.time + 600
    player.show("hud", ui.Text(ui.bind(sim.world, "ends_at", countdown=True, format="{:clock}")))
    sim.advance(58.5)
    assert texts(client) == ["9:02"]
    sim.advance(2)
    assert texts(client) == ["9:00"]
    assert lag(sim, client) == pytest.approx(0.1, abs=0.051)


def test_it_follows_a_change_of_latency_without_running_backwards():
    sim, client, _ = seated(Busy, latency=0.02)
    times = []
    for latency in (0.3, 0.02):
        sim.network(client).latency = latency
        for _ in range(160):
            sim.step()
            times.append(client.clock.now())
        assert lag(sim, client) == pytest.approx(latency, abs=0.051)
    assert all(0.044 < after - before < 0.056 for before, after in pairwise(times))


def test_it_falls_back_with_a_world_that_stalled():
    sim, client, _ = seated(Busy)
    sim.advance(1)
    client.clock.now()
    sim.stall(5)
    sim.advance(0.5)
    assert lag(sim, client) == pytest.approx(0, abs=0.051)


def test_the_delay_can_be_chosen():
    _, client, _ = seated(Busy)
    assert client.clock.now() - client.clock.shown_time() == pytest.approx(0.1)
    client.clock.delay = 0.25
    assert client.clock.now() - client.clock.shown_time() == pytest.approx(0.25)
