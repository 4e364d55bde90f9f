"""`world.sleep`, and that a game which keeps time by it and by thinks is the same at any speed."""

import asyncio
from math import inf, nan
from random import Random

import pytest

from thinkwheel import Entity, World
from thinkwheel.testing import Simulation

LAST_TICK = 150


def test_it_waits_in_world_time_and_asyncio_in_real_time():
    async def wait(sleep):
        await sleep(2)
        woken.append((round(sim.now, 2), sleep))

    sim, woken = Simulation(World), []
    world = sim.world
    world.time_scale = 4
    world.start_task(wait(asyncio.sleep))
    world.start_task(wait(world.sleep))
    sim.advance(3)
    assert woken == [(0.5, world.sleep), (2, asyncio.sleep)]


def test_sleepers_go_on_after_their_ticks_thinks_in_the_order_that_they_lay_down():
    class Bell(Entity):
        def think(self):
            order.append(("think", self.world.tick))

    async def wait(name, seconds):
        await sim.world.sleep(seconds)
        order.append((name, sim.world.tick))

    sim, order = Simulation(World), []
    for name, seconds in [("a", 1), ("b", 0.96), ("now", 0), ("past", -5)]:
        sim.world.start_task(wait(name, seconds))
    sim.advance(0)
    sim.world.spawn(Bell()).set_next_think(sim.world.time + 1)
    sim.advance(2)
    assert order == [("now", 2), ("past", 2), ("think", 21), ("a", 21), ("b", 21)]


@pytest.mark.parametrize(
    ("seconds", "error"), [(nan, ValueError), (inf, ValueError), ("1", TypeError)]
)
def test_a_bad_time_is_refused(seconds, error):
    sim = Simulation(World)
    with pytest.raises(error, match="seconds"):
        sim.run(sim.world.sleep(seconds))


def test_a_cancelled_sleep_leaves_nothing_on_the_wheel():
    sim = Simulation(World)
    sleeper = sim.world.spawn(Entity())
    sleeper.start_task(sim.world.sleep(1000))
    sim.step()
    sleeper.despawn()
    sim.step()
    assert sim.world._schedule.next_deadline() is None


def test_a_sleep_from_outside_ends_with_its_world():
    async def outlast():
        sim._loop.call_later(1, world.close)
        with pytest.raises(asyncio.CancelledError):
            await world.sleep(1000)
        with pytest.raises(RuntimeError, match="has stopped"):
            await world.sleep(1)

    sim = Simulation(World)
    world = sim.world
    sim.run(outlast(), timeout=2)


def test_tasks_that_never_rest_do_not_stop_time():
    async def fidget():
        while world.tick < 10:
            turned = sim._loop.create_future()
            sim._loop.call_soon(turned.set_result, None)
            await turned
            sim.stall(0.0001)

    sim = Simulation(World)
    world = sim.world
    world.time_scale = 2
    world.start_task(fidget())
    sim.run(world.sleep(1), timeout=1)


class Critter(Entity):
    """All that it does is drawn from the world's one stream, so any change of order shows."""

    def on_spawn(self):
        self.start_task(self.live())
        self.set_next_think(self.world.time)

    def note(self, what):
        STORY.append((self.world.tick, self.id, what, self.world.random.random()))

    def think(self):
        world, random = self.world, self.world.random
        self.note("think")
        self.set_next_think(world.time + random.choice([0, 0.1, 0.33, 1]))
        match random.randrange(12):
            case 0 if len(world.entities) < 6:
                world.spawn(Critter())
            case 1 if len(world.entities) > 2:
                self.despawn()
            case 2:
                self.start_task(self.nap("errand"))
            case 3 | 4:
                BELL[0].set()
                BELL[0] = asyncio.Event()

    async def nap(self, what):
        self.note(f"{what} begins")
        await self.world.sleep(self.world.random.choice([0, 0.05, 0.2, 0.7]))
        self.note(f"{what} ends")

    async def live(self):
        try:
            while True:
                match self.world.random.randrange(4):
                    case 0:
                        await self.nap("nap")
                    case 1:
                        await asyncio.gather(self.nap("left"), asyncio.gather(self.nap("right")))
                    case 2:
                        await asyncio.gather(BELL[0].wait())
                    case 3:
                        await self.start_task(self.nap("child"))
                self.note("woke")
        except asyncio.CancelledError:
            self.note("cancelled")
            raise


class Garden(World):
    def think(self):
        for _ in range(3):
            self.spawn(Critter())


STORY, BELL = [], []


def story(seed, meddle):
    sim = Simulation(Garden, seed=seed)
    STORY[:], BELL[:] = [], [asyncio.Event()]
    sim.world.set_next_think(sim.world.time)
    while sim.world.tick <= LAST_TICK:
        meddle(sim)
    told = [line for line in STORY if line[0] <= LAST_TICK]
    sim.world.close()
    sim.advance(1)
    return told


@pytest.mark.parametrize("seed", range(12))
def test_a_game_is_the_same_at_any_speed_and_however_it_is_paused_or_held_up(seed):
    def at_speed(speed):
        def meddle(sim):
            sim.world.time_scale = speed
            sim.advance(max(0.05, 1 / speed))

        return meddle

    def be_late(sim):
        sim.stall(random.choice([0.01, 0.2, 3]))
        sim.advance(0)

    def at_random(sim):
        sim.world.paused = random.random() < 0.4
        sim.world.time_scale = random.choice([0.01, 0.7, 1, 1, 3, 17.3])
        if sim.world.paused:
            sim.world.run_ticks(random.randrange(8))
        sim.stall(random.choice([0, 0, 0.12]))
        sim.advance(random.random() * 0.3)

    random, expected = Random(seed), story(seed, at_speed(1))
    assert len(expected) > 100
    for meddle in (at_speed(0.01), at_speed(2.5), at_speed(inf), be_late, at_random):
        assert story(seed, meddle) == expected
