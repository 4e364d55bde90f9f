import asyncio
from functools import partial
from math import inf, nan

import pytest

from tests.support.inside import runtime_of
from tests.support.logs import errors
from thinkwheel import Entity, FunctionHandler, HandlerError, Limits, Transient, World, rpc
from thinkwheel.examples.blob import Dish
from thinkwheel.scheduling.ticker import ASLEEP
from thinkwheel.testing import Simulation


class Bell(Entity):
    note: str = "think"
    rings: int = 0
    then: Transient[object] = None

    def think(self):
        self.ring(self.note)
        if self.then:
            self.then()

    def ring(self, note: str = "ring") -> None:
        self.rings += 1
        self.world.heard.append((self.world.tick, note))

    def crack(self):
        raise OSError("cracked")

    async def toll(self):
        pass


class Tower(World):
    heard: Transient[list] = []

    @rpc(who="anyone")
    def count(self) -> int:
        return len(self.heard)


@pytest.fixture
def sim():
    return Simulation(Tower)


@pytest.fixture
def bell(sim):
    return sim.world.spawn(Bell())


def test_time_starts_at_one_tick(sim):
    assert (sim.world.tick, sim.world.time) == (1, 1 / 20)


def test_a_new_time_replaces_the_pending_one_and_nothing_repeats(sim, bell):
    bell.set_next_think(1)
    bell.set_next_think(2)
    bell.add_think_ctx("a", bell.ring, 5)
    bell.set_next_think_ctx("a", 3)
    sim.advance(3600)
    assert sim.world.heard == [(40, "think"), (60, "ring")]


@pytest.mark.parametrize("never", [0, 0.0, None])
def test_cancelling_keeps_the_context(sim, bell, never):
    bell.set_next_think(1)
    bell.add_think_ctx("a", bell.ring, 1)
    bell.set_next_think(never)
    bell.set_next_think_ctx("a", never)
    sim.advance(2)
    bell.set_next_think_ctx("a", 3)
    sim.advance(2)
    assert sim.world.heard == [(60, "ring")]


@pytest.mark.parametrize("end", [Bell.clear_think, Bell.despawn])
def test_clearing_or_despawning_cancels_everything(sim, bell, end):
    bell.set_next_think(1)
    bell.add_think_ctx("a", bell.ring, 1)
    bell.add_think_ctx("b", sim.world.spawn(Bell()).ring, 1)
    end(bell)
    sim.advance(2)
    assert sim.world.heard == []


def test_a_removed_context_frees_its_name(sim, bell):
    bell.add_think_ctx("a", bell.ring, 1)
    bell.remove_think_ctx("a")
    bell.add_think_ctx("a", bell.ring, 2)
    sim.advance(3)
    assert sim.world.heard == [(40, "ring")]


def test_a_deadline_rounds_up(sim, bell):
    bell.set_next_think(1.001)
    sim.advance(2)
    assert sim.world.heard == [(21, "think")]


@pytest.mark.parametrize("rate", [7, 20, 29.97, 60, 128, 1000])
@pytest.mark.parametrize("years", [0, 1, 30])
def test_k_ticks_on_is_exact_after_years(rate, years):
    sim = Simulation(type("Paced", (Tower,), {"tick_rate": rate, "__module__": __name__}))
    world, bell = sim.world, sim.world.spawn(Bell())
    sim.advance(years * 365 * 86400)
    start, steps = world.tick, iter(range(1, 40))
    bell.then = lambda: (k := next(steps, 0)) and bell.set_next_think(world.time + k / rate)
    bell.then()
    sim.step(1000)
    assert [tick - start for tick, _ in world.heard] == [k * (k + 1) // 2 for k in range(1, 40)]


@pytest.mark.parametrize("ago", [0, 0.01, 1e9])
def test_now_or_the_past_is_the_next_tick(sim, bell, ago):
    bell.then = lambda: bell.set_next_think(sim.world.time - ago)
    bell.then()
    sim.step(3)
    assert [tick for tick, _ in sim.world.heard] == [2, 3, 4]


def test_order_is_by_tick_and_then_by_scheduling(sim):
    a, b, c, d = (sim.world.spawn(Bell(note=note)) for note in "abcd")
    d.set_next_think(501)
    for bell in (a, c, b):
        bell.set_next_think(500)
    sim.advance(499)
    a.set_next_think(500)
    sim.advance(5)
    assert [note for _, note in sim.world.heard] == list("cbad")


def test_a_think_can_despawn_one_that_is_due_on_the_same_tick(sim, bell):
    victim = sim.world.spawn(Bell(note="victim"))
    bell.then = victim.despawn
    bell.set_next_think(1)
    victim.set_next_think(1)
    sim.advance(2)
    assert sim.world.heard == [(20, "think")]


def test_the_same_seed_gives_the_same_world():
    def play(seed):
        sim = Simulation(Dish, seed=seed)
        clients = [sim.join() for _ in range(3)]
        sim.advance(30)
        return [(cell.id, cell.food, cell.strength) for cell in clients[0].entities.of("Cell")]

    assert play(1) == play(1) != play(2)


def test_a_callback_may_be_a_handler_bound_or_not(sim, bell):
    other = sim.world.spawn(Bell())
    bell.add_think_ctx("own", FunctionHandler.of(Bell.ring, note="own"), 1)
    sim.world.add_think_ctx("other", FunctionHandler.of(other.ring, note="other"), 1)
    sim.advance(2)
    assert sim.world.heard == [(20, "own"), (20, "other")]
    assert bell.rings == other.rings == 1


def test_a_callback_that_could_not_be_saved_or_run_is_refused(bell):
    handler = FunctionHandler.of(bell.toll)
    for callback in (lambda: 0, print, partial(bell.ring), bell.toll, handler, [].clear, "ring"):
        with pytest.raises(TypeError):
            bell.add_think_ctx("a", callback, 1)
    with pytest.raises(HandlerError, match="Tower"):
        bell.add_think_ctx("a", FunctionHandler.of(Tower.count), 1)
    with pytest.raises(TypeError, match="async"):

        class Lazy(Entity):
            async def think(self): ...


def test_a_method_that_needs_arguments_is_refused_at_the_call(bell):
    with pytest.raises(TypeError):
        bell.add_think_ctx("a", bell.is_a, 1)


def test_a_bad_name_or_time_raises_and_changes_nothing(sim, bell):
    bell.add_think_ctx("heal", bell.ring, 1)
    bell.set_next_think(2)
    with pytest.raises(ValueError, match="heal"):
        bell.add_think_ctx("heal", bell.ring, 5)
    with pytest.raises(ValueError, match="hael"):
        bell.set_next_think_ctx("hael", 5)
    with pytest.raises(ValueError, match="hael"):
        bell.remove_think_ctx("hael")
    for time in (nan, inf, -inf):
        for schedule in (
            bell.set_next_think,
            partial(bell.set_next_think_ctx, "heal"),
            partial(bell.add_think_ctx, "new", bell.ring),
        ):
            with pytest.raises(ValueError, match="Bell"):
                schedule(time)
    sim.advance(9)
    assert sim.world.heard == [(20, "ring"), (40, "think")]


def test_only_a_living_entity_can_be_scheduled(bell):
    bell.add_think_ctx("a", bell.ring)
    bell.despawn()
    for entity in (bell, Bell()):
        with pytest.raises(RuntimeError, match="spawn"):
            entity.set_next_think(1)
        with pytest.raises(RuntimeError, match="spawn"):
            entity.set_next_think_ctx("a", 1)
        with pytest.raises(RuntimeError, match="spawn"):
            entity.add_think_ctx("b", entity.ring, 1)


def test_a_think_that_raises_is_logged_and_play_goes_on(sim, bell, caplog):
    client = sim.join()
    sim.network(client).latency = 1
    bell.add_think_ctx("strike", bell.crack, 0.5)
    bell.set_next_think(0.5)
    assert sim.call(client, FunctionHandler.of(Tower.count)) == 1
    [message] = errors(caplog)
    assert repr(bell) in message
    assert "strike" in message


def test_a_costly_think_does_not_drift_and_a_stall_skips_none(sim, bell):
    began = []

    def work():
        began.append(sim.now)
        sim.stall(2 if len(began) == 500 else 0.03)
        if len(began) < 1000:
            bell.set_next_think(sim.world.time + 0.1)

    bell.then = work
    bell.set_next_think(sim.world.time + 0.1)
    sim.advance(110)
    assert [tick for tick, _ in sim.world.heard] == list(range(3, 2003, 2))
    lateness = [round(time - 0.1 * run, 6) for run, time in enumerate(began, 1)]
    assert set(lateness[:500]) == {0}
    [lost] = set(lateness[510:])  # on the beat again, less the time that the world gave up
    assert 1.9 - 0.25 <= lost <= 1.9
    assert lost * 20 == pytest.approx(round(lost * 20))


def test_a_long_tick_yields_but_nothing_sees_it_half_done():
    sim = Simulation(Tower, limits=Limits(tick_seconds=0.02))
    client, world = sim.join(), sim.world
    seen_by_loop, seen_by_task, frames, calls = [], [], [], []

    async def look(seen):
        await asyncio.sleep(1 - world.time + 0.03)
        seen.append(len(world.heard))

    for _ in range(200):
        world.spawn(Bell(then=partial(sim.stall, 0.001))).set_next_think(1)
    sim.step()
    client.on_frame(lambda: frames.append(sum(bell.rings for bell in client.entities.of("Bell"))))
    world.start_task(look(seen_by_task))
    sim.run(asyncio.sleep(0))

    async def from_outside():
        await look(seen_by_loop)
        calls.append(await client.world.call("count"))

    sim.run(from_outside())
    assert 0 < seen_by_loop[0] < 200
    assert seen_by_task == calls == [200]
    assert set(frames) == {200}


def test_an_idle_world_does_not_tick(sim, bell):
    client = sim.join()
    bell.set_next_think(3000)
    ticks_run = runtime_of(sim.world).ticker.durations
    sim.step(2)
    ticks_run.clear()
    sim.advance(3600)
    assert len(ticks_run) == 1
    assert sim.world.time == pytest.approx(sim.now + 0.05)
    bell.note = "written from outside"
    sim.step()
    assert client.entities[bell.id].note == "written from outside"


def test_a_write_from_outside_wakes_it_after_each_sleep(sim, bell):
    client = sim.join()
    for rings in range(1, 4):
        sim.advance(10)
        assert runtime_of(sim.world).ticker.state is ASLEEP
        bell.rings = rings
        sim.advance(0.2)
        assert client.entities[bell.id].rings == rings


def test_an_earlier_deadline_wakes_a_sleeping_world(sim, bell):
    bell.set_next_think(1000)
    sim.advance(10)
    bell.add_think_ctx("a", bell.ring, 20)
    sim.advance(11)
    assert sim.world.heard == [(400, "ring")]


def test_a_think_that_reads_a_cancelled_task_does_not_stop_the_world(sim, bell, caplog):
    task = bell.start_task(bell.toll())
    task.cancel()
    bell.then = task.result  # raises CancelledError, which is no Exception
    bell.set_next_think(1)
    bell.add_think_ctx("later", bell.ring, 2)
    sim.advance(3)
    assert sim.world.heard == [(20, "think"), (40, "ring")]
    assert len(errors(caplog)) == 1
