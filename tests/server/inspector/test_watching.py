"""Pausing, stepping and profiling, and that each ends with the page."""

import asyncio
import time

import pytest

from tests.server.inspector.support import visit
from tests.server.inspector.tower import Goblin, Tower, Wizard
from tests.support.inside import runtime_of
from tests.support.steps import Runner, play
from tests.support.workers import PATIENCE
from thinkwheel import Entity, FunctionHandler, Limits, World, serve
from thinkwheel.inspector import history, profiling
from thinkwheel.inspector import visit as visits
from thinkwheel.inspector.pausing import Pause
from thinkwheel.testing import Simulation
from thinkwheel_client import connect


class Bell(World):
    rung: list[int] = []

    def think(self):
        self.rung.append(self.tick)


def test_time_stands_still_then_steps_exactly_then_goes_on_without_catching_up(caplog):
    sim = Simulation(Bell)
    sim.step(5)
    world = sim.world
    start = world.tick
    world.set_next_think(world.time + 3 / world.tick_rate)
    pause = Pause(runtime_of(world))
    sim.advance(100)
    assert (world.tick, world.rung) == (start, [])
    assert caplog.text.count("is paused") == 4
    for ticks, rung in [(1, []), (1, []), (10, [start + 3]), (1, [start + 3])]:
        before = world.tick
        pause.step(ticks)
        sim.advance(5)
        assert (world.tick, world.rung) == (before + ticks, rung)
    pause.end()
    sim.advance(1)
    assert world.tick == start + 13 + world.tick_rate
    assert "cannot keep up" not in caplog.text


def test_clients_join_call_steer_and_stay_connected_while_it_is_paused():
    sim = Simulation(Tower)
    pause, tick = Pause(runtime_of(sim.world)), sim.world.tick
    client = sim.join()
    wizard, goblin = sim.world.entities[2], sim.world.entities[3]
    x = goblin.x
    sim.call(client, FunctionHandler.of(wizard.walk, x=4))
    sim.advance(60)
    assert sim.call(client, FunctionHandler.of(wizard.meditate)) == 51
    assert (client.entities[2].x, sim.world.tick, goblin.x) == (4, tick, x)
    pause.step(1)
    sim.advance(1)
    assert client.entities[3].x == goblin.x != x


def test_a_paused_world_can_close():
    sim = Simulation(Bell)
    Pause(runtime_of(sim.world))
    sim.world.close()
    sim.advance(1)
    assert sim.worlds == []


@pytest.mark.parametrize("ending", ["close", "cut", "silence"])
async def test_a_pause_ends_with_the_page_that_holds_it(server, page, monkeypatch, ending):
    async with visit(server.port) as holder:
        await holder.ask("setpaused", paused=True)
        live = await page.poll()
        assert live["worlds"][0]["paused"]
        assert (await page.poll(at_once=False))["world"]["tick"] == live["world"]["tick"]
        if ending == "close":
            await holder.socket.close()
        elif ending == "cut":
            holder.socket.transport.abort()
        else:
            with monkeypatch.context() as patch:
                patch.setattr(visits, "SILENCE_SECONDS", 0.1)
                await holder.ask("setpaused", paused=True)
        await page.until(lambda view: view["tick"] > live["world"]["tick"])


async def test_a_paused_world_is_saved_at_shutdown(tmp_path):
    store = tmp_path / "saves.db"
    async with serve(Tower, port=0, dev=True, store=store) as server:
        await server.open(Tower)
        async with visit(server.port) as page:
            await page.ask("setpaused", paused=True)
            await page.execute(FunctionHandler.of(Wizard.meditate, gain=7))
            await asyncio.wait_for(server.close(), PATIENCE)
    assert server.unsaved == []
    async with serve(Tower, port=0, store=store) as server:
        assert (await server.open(Tower)).entities[2].mana == 57


class Pair(Entity):
    """Two thinks of one tick, with the tick yielding between them."""

    def on_spawn(self):
        self.set_next_think(self.world.time)

    def think(self):
        self.world.halves += 1
        time.sleep(0.002)
        self.set_next_think(self.world.time)


class Slow(World):
    tick_rate = 1000
    halves: int = 0

    def on_create(self):
        self.spawn(Pair())
        self.spawn(Pair())

    def count(self) -> int:
        return self.halves


async def test_it_reads_and_runs_only_between_ticks():
    async with serve(Slow, port=0, dev=True, limits=Limits(tick_seconds=0.001)) as server:
        await server.open(Slow)
        async with visit(server.port) as page:
            for _ in range(15):
                ran = (await page.execute(FunctionHandler.of(Slow.count), 1))["value"]
                read = (await page.poll(entity=1))["world"]["entity"]["fields"][0]["value"]
                assert int(ran["text"]) % 2 == int(read["text"]) % 2 == 0


async def test_costs_are_reported_and_the_profiler_leaves_with_the_page(server, world, monkeypatch):
    monkeypatch.setattr(history, "SAMPLE_SECONDS", 0.1)
    runtime = runtime_of(world)

    def hooks():
        return runtime.ticker.schedule.meter, [*runtime.ticker.observers, *runtime.inputs.observers]

    before = hooks()
    async with connect(server.url) as early, visit(server.port) as page:
        assert hooks() == before
        await page.poll()
        async with connect(server.url) as late:
            assert await early.entities[2].call("meditate") == 51
            assert await late.entities[2].call("ponder") == "eureka"
            costs = (await page.until(lambda view: len(view["costs"]["calls"]) == 2))["costs"]
            assert {call["name"] for call in costs["calls"]} == {"Wizard.meditate", "Wizard.ponder"}
            assert [think["name"] for think in costs["thinks"]] == ["Goblin.wander"]
            assert all(any(point[key] for point in costs["points"]) for key in costs["points"][0])
            await page.socket.close()
            assert hooks() == before


def test_predicted_steps_count_among_the_calls():
    sim, hands = play()
    hands.hold(1, dx=1)
    runtime = runtime_of(sim.world)
    profile = profiling.Profile(runtime.ticker, runtime.inputs)
    sim.step(10)
    assert profile.take()[2][Runner, "step"].runs == 10


def test_a_sample_of_a_big_tick_stands_for_all_of_it(monkeypatch):
    monkeypatch.setattr(profiling, "COUNTED_PER_TICK", 300)
    sim = Simulation(Tower)
    for _ in range(997):
        sim.world.spawn(Goblin())
    runtime = runtime_of(sim.world)
    profile = profiling.Profile(runtime.ticker, runtime.inputs)
    profile._random.seed(1)
    sim.step(100)
    ticks, thinks, _ = profile.take()
    assert ticks.runs == 100
    assert thinks[Goblin, "wander"].runs == pytest.approx(100_000, rel=0.15)
