"""What is frozen out of the garbage collector, and when."""

import gc
import weakref

import pytest

from thinkwheel import Entity, World
from thinkwheel.fleet.host import Host
from thinkwheel.serving import collector
from thinkwheel.testing import Simulation


class Rock(Entity):
    pass


class Quarry(World):
    pass


class Loop:
    def __init__(self):
        self.itself = self


@pytest.fixture
def sim(monkeypatch):
    """Every collection counts as long, and ten entities as many."""
    monkeypatch.setattr(collector, "BIG_WORLD", 10)
    monkeypatch.setattr(collector, "SPAWNS_BETWEEN_COLLECTIONS", 10)
    monkeypatch.setattr(collector, "LONG_PAUSE", 0)
    monkeypatch.setattr(collector.COLLECTOR, "_hosts", set())  # other tests' servers
    sim, thresholds = Simulation(Quarry), gc.get_threshold()
    sim.collector = collector.Collector()
    sim.collector.watch(sim._host)
    gc.set_threshold(0)  # Python starts none by itself
    yield sim
    gc.set_threshold(*thresholds)
    gc.callbacks.remove(sim.collector._time_collection)
    gc.unfreeze()


def grown(sim, name, rocks=10):
    world = sim.run(sim._host.open(Quarry, name, None))
    for _ in range(rocks):
        world.spawn(Rock())
    sim.advance(collector.LOOK_SECONDS)
    return world


def is_frozen(thing):
    return not any(each is thing for each in gc.get_objects())


def test_nothing_is_frozen_for_small_worlds(sim):
    world = grown(sim, "small", 9)
    gc.collect()
    assert not is_frozen(world)


def test_a_world_is_frozen_as_it_grows_and_as_its_entities_turn_over(sim):
    world = grown(sim, "big")
    for _ in range(2):
        assert is_frozen(world.entities[max(world.entities)])
        for rock in world.entities.of(Rock):
            rock.despawn()
        grown(sim, "big")


def test_a_big_save_is_frozen_as_it_loads(sim, monkeypatch):
    class Slow(Rock):
        def on_restore(self):
            seen.append(is_frozen(self))
            saving.stall(collector.LOOK_SECONDS)

    saving, seen = Simulation(Quarry, saves=True), []
    for _ in range(3):
        saving.world.spawn(Slow())
    monkeypatch.setattr(collector, "BIG_SAVE", 100)
    start = Host.start
    monkeypatch.setattr(
        Host, "start", lambda host, url: sim.collector.watch(host) or start(host, url)
    )
    saving.restart()
    assert seen[-1] and not seen[0]


def test_closing_a_big_world_frees_it_and_thaws_nothing_until_the_last(sim):
    first, second = grown(sim, "first"), grown(sim, "second")
    first.close()
    sim.advance(collector.READABLE_SECONDS - 1)
    assert len(first.entities) == 10
    sim.advance(3)
    assert not first.entities and is_frozen(second)
    second.close()
    sim.advance(collector.READABLE_SECONDS + 2)
    assert not is_frozen(second)


def test_a_shutdown_thaws_everything_and_leaves_the_worlds_readable(sim):
    world = grown(sim, "big")
    sim.run(sim._host.shut_down())
    sim.advance(2 * collector.READABLE_SECONDS)
    assert len(world.entities) == 10 and not is_frozen(world)


def test_cycles_that_die_frozen_are_collected_once_memory_has_doubled(sim, monkeypatch, caplog):
    loop, blocks = Loop(), [1000]
    monkeypatch.setattr(collector.sys, "getallocatedblocks", lambda: blocks[0])
    world, waste = grown(sim, "big"), weakref.ref(loop)
    del loop
    for blocks[0], is_kept in [(1900, True), (2100, False)]:
        gc.collect()
        sim.advance(collector.LOOK_SECONDS)
        assert (waste() is not None) == is_kept
    assert is_frozen(world) and "memory has doubled" in caplog.text


def test_many_small_worlds_are_seldom_counted_and_one_that_grows_is_still_found(sim, monkeypatch):
    monkeypatch.setattr(collector, "WORLDS_PER_LOOK", 1)
    for name in "abc":
        world = grown(sim, name, 0)
    counted, is_big = [], collector._is_big
    monkeypatch.setattr(collector, "_is_big", lambda each: counted.append(each) or is_big(each))
    sim.advance(20 * collector.LOOK_SECONDS)
    assert len(counted) <= 4 * 20 / 4
    rocks = [world.spawn(Rock()) for _ in range(10)]
    sim.advance(5 * collector.LOOK_SECONDS)
    assert is_frozen(rocks[-1])
