import sys
from collections import Counter
from math import dist

import pytest
from msgspec import msgpack

from tests.support.calls import seat
from thinkwheel import Entity, OwnerOnly, ServerOnly, Spatial, Transient, World
from thinkwheel.replication.replicator import STREAMED_PER_TICK
from thinkwheel.speedups import IS_COMPILED
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import Frame


class Chest(Spatial):
    label: str = ""
    shine: float = 0.0
    gold: OwnerOnly[int] = 0
    combination: ServerOnly[str] = ""
    scribble: Transient[str] = ""
    link: Entity | None = None


class Map(World):
    cell_size = 100
    weather: str = "fair"


@pytest.fixture
def sim():
    return Simulation(Map)


def watcher(sim, radius=150):
    """A client that looks out from the origin."""
    client, player = seat(sim)
    player.watch(sim.world.spawn(Spatial(), owner=player), radius)
    sim.step()
    return client, player


def news(client):
    heard = []
    client.on_spawn(lambda entity: heard.append("came"), "Chest")
    client.on_despawn(lambda entity, how: heard.append(how), "Chest")
    return heard


def bytes_after(sim, client, action):
    received = sim.network(client).received = []
    action()
    sim.step()
    return b"".join(received)


def test_the_worlds_own_fields_replicate(sim):
    client = sim.join()
    sim.world.weather = "rain"
    sim.step()
    assert client.world.weather == "rain"


def test_private_fields_follow_the_owner(sim):
    (a, first), (b, second) = watcher(sim), watcher(sim)
    chest = sim.world.spawn(Chest(gold=40), owner=first)
    sim.advance(60)
    assert (a.entities[chest.id].gold, b.entities[chest.id].gold) == (40, None)
    chest.owner = second
    sim.step()
    assert (a.entities[chest.id].gold, b.entities[chest.id].gold) == (None, 40)
    assert b.entities[chest.id].owner is b.player
    assert bytes_after(sim, a, lambda: setattr(chest, "gold", 41)) == b""
    chest.shared_with.add(first)
    sim.step()
    assert a.entities[chest.id].gold == 41


def test_not_even_the_names_of_unsent_fields_are_sent(sim):
    client, player = seat(sim)
    sim.world.spawn(Chest(label="plain", combination="4-8-15", scribble="doodle"), owner=player)
    received = sim.network(client).received = []
    sim.network(client).drop()
    sim.advance(1)
    data = b"".join(received)
    assert b"label" in data and b"plain" in data
    assert not any(word in data for word in (b"combination", b"4-8-15", b"scribble", b"doodle"))


def test_a_lamp_picked_up_by_a_hidden_moderator_just_leaves(sim):
    client, _ = watcher(sim)
    lamp = sim.world.spawn(Chest())
    moderator = sim.world.spawn(Chest(label="moderator"), audience=[])
    sim.step()
    heard = news(client)
    data = bytes_after(sim, client, lambda: setattr(lamp, "parent", moderator))
    assert heard == ["came", "left"]
    assert msgpack.decode(data, type=Frame).rows == bytes([lamp.id, 0, 1])


def test_a_child_is_private_off_the_map_and_dies_with_its_parent(sim):
    (a, owner), (b, _) = watcher(sim), watcher(sim)
    locker = sim.world.spawn(Chest(), owner=owner)
    coin = sim.world.spawn(Chest(), parent=locker)
    sim.step()
    assert a.entities[coin.id].parent is a.entities[locker.id]
    assert coin.id not in b.entities
    assert sim.world.near(0, 0, 5, Chest) == [locker]
    with pytest.raises(ValueError, match="inside itself"):
        locker.parent = coin
    locker.despawn()
    assert not coin.alive


def test_an_entity_arrives_current_and_leaving_is_not_dying(sim):
    client, _ = watcher(sim)
    heard, chest = news(client), sim.world.spawn(Chest(x=-1e30))
    for x in (-150, 5000, 0):
        chest.label, chest.x = f"at {x}", x
        sim.step()
    assert client.entities[chest.id].label == "at 0"
    chest.despawn()
    sim.step()
    assert heard == ["came", "left", "came", "died"]


def test_a_reference_reads_as_none_while_its_entity_is_unseen(sim):
    client, player = watcher(sim)
    far = sim.world.spawn(Chest(x=9000))
    near = sim.world.spawn(Chest(link=far))
    sim.step()
    assert client.entities[near.id].link is None
    player.reveal(far)
    sim.step()
    assert client.entities[near.id].link is client.entities[far.id]


@pytest.mark.parametrize("middle", range(-400, 401, 25))
@pytest.mark.parametrize("who_jitters", ["entity", "viewpoint"])
def test_jitter_anywhere_resends_nothing(sim, middle, who_jitters):
    client, player = watcher(sim, 137.5)
    heard, chest = news(client), sim.world.spawn(Chest())
    mover = chest if who_jitters == "entity" else player.owned()[0]
    for tick in range(8):
        mover.x = middle + (-1) ** tick
        sim.step()
    assert len(heard) <= 2


def test_only_changes_are_sent(sim):
    client, _ = watcher(sim)
    chest = sim.world.spawn(Chest(label="long" * 50, shine=float("nan")))
    sim.step()
    assert bytes_after(sim, client, lambda: setattr(chest, "label", "long" * 50)) == b""
    assert bytes_after(sim, client, lambda: setattr(chest, "shine", float("nan"))) == b""
    assert 0 < len(bytes_after(sim, client, lambda: setattr(chest, "x", 1))) < 16


def test_a_frame_is_applied_whole_before_any_callback(sim):
    client, _ = watcher(sim)
    chests, totals = [sim.world.spawn(Chest(shine=5)) for _ in range(2)], []
    sim.step()
    client.on_change(lambda *_: totals.append(sum(c.shine for c in client.entities.of("Chest"))))
    chests[0].shine, chests[1].shine = 0, 10
    sim.step()
    assert totals == [10, 10]


def calls_made(action):
    """A count of work that, unlike a time, is the same on every run."""
    count = Counter()
    sys.setprofile(lambda frame, event, _: count.update([frame.f_code.co_filename]))
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def test_a_tick_costs_what_changed_and_a_change_is_encoded_once():
    def work(entities, viewers):
        sim = Simulation(Map)
        chests = [sim.world.spawn(Chest()) for _ in range(entities)]
        for _ in range(viewers):
            watcher(sim)
        for x in range(3, 20):  # until the snapshot's last Ping has been answered
            chests[0].x = x
            sim.step()
        chests[0].x = 2
        return calls_made(sim.step)

    assert work(1, 1).total() == work(1000, 1).total()
    if not IS_COMPILED:  # work in C is not counted
        assert work(1, 1)["<row encoder>"] == work(1, 5)["<row encoder>"] > 0


def test_a_join_into_a_big_world_is_streamed_while_others_play():
    sim = Simulation(Map)
    early, player = seat(sim)
    own = sim.world.spawn(Chest(x=1e6), owner=player)
    for _ in range(2 * STREAMED_PER_TICK + 1):
        sim.world.spawn(Entity())
    sim.step()
    began = sim.world.tick
    own.label = "played on"
    late = sim.join()
    assert late.tick - began >= 3 > early.tick - began
    assert early.entities[own.id].label == "played on"
    assert len(late.entities) == len(sim.world.entities) - 1


@pytest.mark.parametrize("world_class", [Map, World])
def test_near_finds_what_a_scan_would_nearest_first(world_class):
    world = Simulation(world_class).world
    uniform = world.random.uniform
    chests = [world.spawn(Chest(x=uniform(-900, 900), y=uniform(-900, 900))) for _ in range(300)]
    world.spawn(Spatial())
    for radius in (0, 30, 100, 250, 1e9) * 8:
        for chest in chests:
            chest.x += uniform(-20, 20)
        here = world.random.choice(chests)
        ranked = sorted((dist((c.x, c.y), (here.x, here.y)), c.id, c) for c in chests)
        found = world.near(here.x, here.y, radius, Chest)
        assert found == [chest for distance, _, chest in ranked if distance <= radius]


@pytest.mark.parametrize("radius", [-1, float("nan"), float("inf")])
def test_a_radius_that_cannot_be_watched_is_refused(sim, radius):
    with pytest.raises(ValueError, match="radius"):
        watcher(sim, radius)
