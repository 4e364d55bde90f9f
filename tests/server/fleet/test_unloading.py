"""The limits on worlds, and the unloading that keeps a worker within them."""

import asyncio
from random import Random

import pytest

from tests.support.calls import call, fails
from tests.support.logs import errors
from thinkwheel import Entity, FunctionHandler, Limits, World, WorldAddress, rpc, serve
from thinkwheel.scheduling import turns
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed, connect


class Match(World):
    score: int = 0
    beats: int = 0

    def on_create(self):
        self.think()

    def think(self):
        self.beats += 1
        self.set_next_think(self.time + 1)

    @rpc(who="anyone")
    def add(self, points: int = 1) -> int:
        self.score += points
        return self.score


def server_with(**limits):
    """Its own world, "main", is one of those that count."""
    return Simulation(Match, saves=True, limits=Limits(**limits))


def play(sim, name):
    client = sim.join(name=name)
    score = call(sim, client, Match.add)
    sim.leave(client)
    return score


def loaded(sim):
    return {world.name for world in sim.worlds}


def refused(sim, name):
    with fails("over_limit", kind=ConnectionClosed):
        sim.join(name=name)


def test_by_default_saved_worlds_count_and_the_log_names_the_way_out(caplog):
    sim = server_with(worlds=3)
    play(sim, "a"), play(sim, "b")
    sim.advance(10)
    assert loaded(sim) == {"main", "a", "b"}
    sim.restart()
    refused(sim, "c"), refused(sim, "d")
    [warning] = caplog.messages
    assert "--limit stored_worlds=" in warning and "thinkwheel worlds" in warning
    assert play(sim, "a") == 2


def test_matches_go_on_until_the_store_is_full_and_none_is_lost(caplog):
    sim = server_with(worlds=3, stored_worlds=20)
    names = [f"m{number}" for number in range(20)]
    for name in names:
        play(sim, name)
        assert len(sim.worlds) <= 3
    sim.restart()
    refused(sim, "one more")
    [warning] = caplog.messages
    assert "`stored_worlds` allows 20" in warning and "thinkwheel worlds" in warning
    assert [play(sim, name) for name in names] == [2] * 20


def test_the_longest_unused_goes_first_and_only_when_room_is_short():
    sim = server_with(worlds=5, stored_worlds=20)
    for name in "abca":
        play(sim, name)
    sim.advance(60)
    assert loaded(sim) == {"main", *"abc"}
    play(sim, "d")
    sim.advance(1)
    assert loaded(sim) == {"main", *"acd"}


@pytest.mark.parametrize("use", ["a player", "a dropped player", "a held seat", "a task"])
def test_a_world_that_is_in_use_stays(use, caplog):
    sim = server_with(worlds=2, stored_worlds=20)
    play(sim, "old")
    sim.advance(1)
    if use == "a held seat":
        sim.run(sim.world.create_world(Match, name="busy", seats=["ann"]))
    elif use == "a task":
        client = sim.join(name="busy")
        sim.worlds[-1].start_task(asyncio.sleep(10))
        sim.leave(client)
    else:
        client = sim.join(name="busy")
        if use == "a dropped player":
            sim.network(client).drop(20)
    sim.advance(5)
    refused(sim, "new"), refused(sim, "old")
    assert loaded(sim) == {"main", "busy"} and "--limit worlds=" in caplog.text


def test_an_unloaded_world_stands_still_and_goes_on_with_the_next_id():
    sim = server_with(worlds=2, stored_worlds=20)
    client = sim.join(name="a")
    last_id, before = sim.worlds[-1].spawn(Entity()).id, sim.worlds[-1]
    sim.leave(client)
    sim.advance(100)
    client = sim.join(name="a")
    assert (client.world.beats, client.player_id) == (before.beats, last_id + 1)


def test_a_world_that_breaks_as_it_is_unloaded_keeps_its_last_save(caplog):
    sim = server_with(worlds=3, stored_worlds=20)
    play(sim, "a")
    sim.advance(1)
    [world] = [world for world in sim.worlds if world.name == "a"]
    world.options = object()
    sim._host.worker.journals[sim._host.runtimes["Match", "a"].uid].unload()
    assert (play(sim, "a"), errors(caplog)) == (2, ["Match 'a' could not be saved"])


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_lost_to_joins_mail_failed_writes_and_restarts(seed, monkeypatch):
    if seed % 2:  # as if each world were big, so that a capture takes several turns
        monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    random, sim = Random(seed), server_with(worlds=3, stored_worlds=20)
    scores = dict.fromkeys("abcde", 0)
    for name in random.choices([*scores], k=40):
        scores[name] += 1
        if random.random() < 0.5:
            add = FunctionHandler.of(Match.add)
            sim.world.send_to(WorldAddress("Match", name), add, create=True)
        else:
            for _ in range(20):
                try:
                    play(sim, name)
                    break
                except ConnectionClosed as refusal:
                    assert refusal.code in ("unavailable", "over_limit")
                    sim.advance(0.5)
        sim.advance(random.choice([0, 0.004, 0.007, 0.014, 0.4, 0.8]))
        sim.store.is_failing = random.random() < 0.2
        sim.advance(random.choice([0, 0.007, 0.8]))
        sim.store.is_failing = False
        if random.random() < 0.1:
            sim.restart()
    sim.advance(5)
    assert len(sim.worlds) <= 3
    assert {name: play(sim, name) - 1 for name in scores} == scores


async def test_two_workers_on_postgres_unload_and_load_each_others_worlds(postgres_url):
    how = {"port": 0, "store": postgres_url, "limits": Limits(worlds=2, stored_worlds=20)}
    async with serve(Match, **how) as one, serve(Match, **how) as two:
        for expected in (1, 2):
            for number in range(6):
                async with connect((one, two)[number % 2].url, name=f"m{number}") as client:
                    assert await client.world.call("add") == expected


async def test_a_worker_makes_room_though_the_excess_is_on_another(tmp_path):
    how = {"port": 0, "store": tmp_path / "saves.db", "limits": Limits(worlds=2, stored_worlds=20)}
    async with serve(Match, **how) as one:
        await one.create_world(Match, name="empty")
        async with serve(Match, **how) as two:
            for name in "abc":
                await two.open(Match, name)
            async with connect(one.url, name="new"):
                assert [world.name for world in one.worlds] == ["new"]
