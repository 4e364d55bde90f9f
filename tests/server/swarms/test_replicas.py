"""Swarms, from the server to a replica."""

from array import array
from random import Random

import numpy as np
import pytest
from msgspec import msgpack

from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import version
from tests.support.swarms import (
    Dog,
    Hills,
    Pasture,
    Sheep,
    due,
    held,
    play_at_random,
    player_of,
    scatter,
    state_of,
)
from tests.support.wire import RawClient
from thinkwheel import FunctionHandler, Team, TileMap, speedups, ui
from thinkwheel.classes.columns import members_of
from thinkwheel.inspector.pausing import Pause
from thinkwheel.replication import swarm_blocks, swarm_reach, swarms
from thinkwheel.scheduling.ticker import ASLEEP
from thinkwheel.sessions import sender
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.blocks import Flags
from thinkwheel_protocol.wire.messages import FEATURES


def herd(world=Pasture, count=1000, **settings):
    sim = Simulation(world, **settings)
    scatter(sim.world.sheep, count)
    client = sim.join()
    sim.advance(1)
    sim.network(client).received = []
    return sim, sim.world.sheep, client


def rows_sent(sim, client):
    """Of each frame that had any, since the last look."""
    messages, sim.network(client).received = sim.network(client).received, []
    return [m[3] for m in map(msgpack.decode, messages) if m[0] == 1 and m[3]]


def test_a_client_has_typed_arrays_fields_and_rpcs():
    sim, sheep, client = herd()
    theirs, changes = client.world.sheep, []
    assert held(client) == due(sheep, player_of(sim, client))
    assert (type(theirs.x), theirs.x.typecode, theirs.ids.typecode) == (array, "f", "q")
    assert theirs.orders is None and not hasattr(theirs, "genes")
    client.on_change(lambda _, before: changes.append(list(before)))
    x, energy, sheep.name = theirs.x, theirs.energy, "mine"
    energy[0] = -1  # a program's own affair
    assert sim.call(client, FunctionHandler.of(sheep.pet, member=3)) == 11
    assert changes == [["name", "energy"]]
    assert theirs.x is x and (energy[2], list(theirs.energy[:3])) == (10, [10, 10, 11])


def test_fixed_point_rounds_only_what_is_sent():
    sim, sheep, client = herd(count=1)
    sheep.y = 0
    for _ in range(30):
        sheep.y += 0.01
        sim.step()
    sim.advance(0.2)
    assert (sheep.y[0], client.world.sheep.y[0]) == (pytest.approx(0.3), 0.25)


def test_only_what_changed_is_sent():
    sim, sheep, client = herd(count=10_000)

    def cost(change):
        change()
        sim.advance(0.3)
        return sum(map(len, rows_sent(sim, client)))

    assert cost(lambda: (sheep.x.sum(), sheep.genes.fill(3), sheep.orders.fill(3))) == 0
    assert 0 < cost(lambda: sheep.pet(5000)) < 40
    assert 0 < cost(lambda: sheep.remove(5000)) < 40
    assert 0 < cost(lambda: sheep.add(1)) < 60
    steps = sheep.rng.integers(-7, 8, 10_000)
    assert 4000 < cost(lambda: np.add(sheep.y, steps / 4, out=sheep.y)) < 5500  # of four bits each


@pytest.mark.parametrize(
    ("rate", "speed", "blocks"), [(5, 1, 10), (8, 1, 16), (99, 1, 40), (5, 9, 10)]
)
def test_blocks_keep_to_the_send_rate_in_real_time(monkeypatch, rate, speed, blocks):
    monkeypatch.setattr(Sheep, "send_rate", rate)
    sim, sheep, client = herd(count=20)
    sim.world.time_scale = speed
    sheep.set_next_think(sim.world.time)
    sim.advance(2)
    assert len(rows_sent(sim, client)) == blocks


@pytest.mark.parametrize("then", ["sleeps", "is paused", "is held", "closes"])
def test_the_last_change_is_sent_though_the_world(caplog, then):
    sim, sheep, client = herd(count=1)
    theirs = client.world.sheep
    for sheep.energy in (1, 2):
        sim.step()
    assert list(theirs.energy) == [1]
    if then == "is paused":
        sim.world.paused = True
    elif then == "is held":
        Pause(runtime_of(sim.world))
    elif then == "closes":
        sim.world.close()
    sim.advance(0.3)
    assert list(theirs.energy) == [2]
    assert then != "sleeps" or runtime_of(sim.world).ticker.state is ASLEEP


@pytest.mark.parametrize("world", [Pasture, Hills])
def test_viewers_of_the_same_members_share_one_block(monkeypatch, world):
    sim, sheep, _ = herd(world, count=30)
    sheep.x = sheep.y = 100
    for offset in range(4):
        for dog in player_of(sim, sim.join()).owned(Dog):
            dog.x += offset
    sim.advance(1)
    made, block = [], swarms.block
    monkeypatch.setattr(swarms, "block", lambda *given: made.append(1) or block(*given))
    sheep.wander()
    sim.advance(1)
    assert len(made) == 1


def test_a_viewer_that_skipped_gets_a_whole_block_and_costs_no_other():
    sim, sheep, slow = herd(count=5000)
    quick = sim.join()
    sim.network(quick).received, sim.network(slow).bandwidth = [], 30_000
    sheep.set_next_think(sim.world.time)
    sim.advance(6)
    sheep.clear_think()
    sim.advance(6)
    flags = [[rows[3] for rows in rows_sent(sim, client)] for client in (quick, slow)]
    assert set(flags[0]) == {0} and Flags.WHOLE in flags[1] and len(flags[1]) < len(flags[0])
    assert held(slow) == held(quick) == due(sheep, player_of(sim, slow))


def test_the_sample_is_even_and_stays_the_same():
    sim, sheep, client = herd(count=30_000)
    theirs = client.world.sheep
    first = set(theirs.ids)
    assert (len(first), theirs.count) == (10_000, 30_000)
    assert 3200 < sum(member <= 10_000 for member in first) < 3500
    sheep.wander()
    sheep.remove(np.arange(300))
    scatter(sheep, 300)
    sim.advance(0.3)
    assert len(theirs.ids) == 10_000 and len(first - set(theirs.ids)) < 120
    before, sheep.max_shown = set(theirs.ids), 500
    sim.advance(0.3)
    assert len(theirs.ids) == 500 and set(theirs.ids) < before and Sheep.max_shown == 10_000


def test_watches_teams_and_spectators_reach_members():
    sim, sheep, client = herd(Hills, count=0)
    sheep.add(4, x=[100, 160, 160.5, 5000], y=100)
    player, spectator = player_of(sim, client), sim.join(spectate=True)
    [dog], [watcher] = player.owned(Dog), runtime_of(sim.world).spectating.present

    def seen():
        sim.advance(0.3)
        return [list(each.world.sheep.ids) for each in (client, spectator)]

    assert seen() == [[1, 2], []]
    dog.x += 1
    watcher.watch(dog, 10)
    assert seen() == [[1, 2, 3], [1]]
    team = sim.world.spawn(Team())
    team.members.add(player)
    team.watch(sim.world.spawn(Dog(x=5000, y=100)), 0)
    player.unwatch(dog)
    watcher.sees_all = True
    assert seen() == [[4], [1, 2, 3, 4]] and list(spectator.world.sheep.orders) == [0] * 4
    watcher.sees_all = False
    assert seen() == [[4], [1]] and spectator.world.sheep.orders is None


def walled(sim, client):
    """A wall at x from 128 to 160."""
    level = sim.world.spawn(TileMap.from_text("....#...\n" * 8))
    [dog] = player_of(sim, client).owned(Dog)
    player_of(sim, client).watch(dog, 100, line_of_sight=True)
    return level


def test_a_line_of_sight_stops_at_walls_and_follows_them():
    sim, sheep, client = herd(Hills, count=0)
    level = walled(sim, client)
    sheep.add(3, x=[110, 170, 210], y=100)
    sim.advance(0.3)
    assert list(client.world.sheep.ids) == [1]
    level.opaque[4, 3] = False
    sim.advance(0.3)
    assert list(client.world.sheep.ids) == [1, 2]


@pytest.mark.parametrize(
    ("change", "is_secret"),
    [
        ("sheep.genes += secret", True),
        ("sheep.orders += secret", True),
        ("sheep.energy[1:] += secret; sheep.y[1:] += secret", True),  # behind the wall, or far
        ("others.add(secret, x=100, y=100)", True),
        ("sheep.energy[0] += secret", False),
    ],
)
def test_no_byte_depends_on_a_secret(change, is_secret):
    def bytes_with(secret):
        sim, sheep, client = herd(Hills, count=0)
        walled(sim, client)
        sheep.owner = owner = player_of(sim, sim.join())
        names = {"sheep": sheep, "others": sim.world.spawn(Sheep(), audience=[owner])}
        sheep.add(3, x=[110, 170, 900], y=100)
        for tick in range(12):
            sheep.x[0] += 1
            exec(change, names | {"secret": secret})
            sim.step()
            if tick == 6:
                sim.network(client).drop()
        sim.advance(2)
        assert b"genes" not in b"".join(sim.network(client).received)
        return b"".join(rows_sent(sim, client))

    assert (bytes_with(1) == bytes_with(2)) == is_secret


@pytest.mark.parametrize("seed", range(6))
def test_the_index_finds_what_testing_every_member_does(monkeypatch, seed):
    monkeypatch.setattr(swarm_reach, "STRIDE", 1024)
    rng, sheep = np.random.default_rng(seed), Simulation(Pasture).world.sheep
    sheep.add(4095, x=rng.integers(-5000, 5000, 4095), y=rng.integers(-50, 50, 4095))
    sheep.add(1, x=[3e38, -1e12][seed % 2])
    x, y = sheep.x.astype(float), sheep.y
    rows = [*rng.integers(4095, size=20), *[4095] * (seed > 3)]
    radii = [[0], [0, 5, 25], [5, 4000]][seed % 3]
    circles = [swarm_reach.Disc(x[r].item(), y[r].item(), rng.choice(radii).item()) for r in rows]
    found = swarm_reach.rows_shown(members_of(sheep), {frozenset([c]) for c in circles}, 9999, None)
    for c in circles:
        inside = np.flatnonzero((x - c.x) ** 2 + (y - c.y) ** 2 <= c.radius**2)
        assert found[frozenset([c])].tolist() == inside.tolist() != []


@pytest.mark.compiled
def test_both_builds_write_the_same_blocks():
    rng = np.random.default_rng(0)
    for _ in range(300):
        ids = rng.integers(1, 2 ** rng.integers(1, 40), rng.choice([0, 1, 9, 700])).cumsum()
        before = [np.frombuffer(rng.bytes(len(ids) * size), f"i{size}") for size in (1, 2, 4, 8)]
        after = [each.copy() for each in before]
        for each in after:
            steps = rng.permutation(each) >> rng.integers(8 * each.itemsize, dtype=each.dtype)
            each += steps * (rng.random(len(ids)) < rng.choice([0, 0.1, 0.5, 1]))
        old, new = (rng.random(len(ids)) < rng.choice([0, 0.9, 1, 1]) for _ in range(2))
        samples = ids[old], ids[new], tuple(c[old] for c in before), tuple(c[new] for c in after)
        plain, plain_count = swarm_blocks._differences(*samples)
        rule = swarm_blocks._plane, swarm_blocks.LEAST_SAVING
        quick, quick_count = speedups.native.block_differences(*samples, *rule)
        assert (b"".join(quick), quick_count) == (b"".join(plain), plain_count)


def test_a_ui_can_bind_to_the_count_and_not_to_a_column():
    sim, sheep, client = herd(count=7)
    player = player_of(sim, client)
    player.show("hud", ui.Canvas(ui.Text(ui.bind(sheep, "count"), name="count")))
    sheep.add(1)
    sim.advance(0.3)
    client.ui.update()
    assert client.ui.find("count").text == "8"
    with pytest.raises(ValueError, match=r"Sheep\.energy is a column"):
        player.show("hud", ui.Canvas(ui.Text(ui.bind(sheep, "energy"))))


def test_an_old_client_is_turned_away_at_the_join_or_when_a_swarm_comes(monkeypatch):
    older = [feature for feature in FEATURES if feature != "swarms"]
    old = RawClient(Simulation(Pasture)).join(features=older)
    assert old.messages == [old.goodbye] and old.goodbye.code == "version_mismatch"
    source = "from thinkwheel.swarm import Swarm\nclass Game(World): pass"
    sim = Simulation(version(monkeypatch, source).Game)
    old = RawClient(sim).join(features=older)
    before = len(old.messages)
    sim.world.spawn(Sheep()).add(1)
    sim.step(2)
    assert old.messages[before:] == [old.goodbye] and '"swarms"' in old.goodbye.reason


@pytest.mark.parametrize(("world", "seed"), [(Pasture, 0), (Hills, 1), (Hills, 2)])
def test_at_random_every_replica_and_save_is_the_swarm_at_some_instant(
    monkeypatch, caplog, world, seed
):
    monkeypatch.setattr(sender, "FIRST_WINDOW", 2000)
    monkeypatch.setattr(sender, "LEAST_WINDOW", 2000)
    sim, random = Simulation(world, seed=seed, saves=True), Random(seed)
    clients = [sim.join() for _ in range(5)]
    sim.network(clients[0]).bandwidth = 20_000
    scatter(sim.world.sheep, 200)
    allowed, states = {client: [held(client)] for client in clients}, []

    def note():
        states.append(state_of(sim.world.sheep))
        for client in clients:
            allowed[client].append(due(sim.world.sheep, player_of(sim, client)))

    note()
    sim.advance(2)
    for tick in range(1, 121):
        for _ in range(random.randrange(3)):
            play_at_random(sim.world, random)
            note()
        if random.random() < 0.05:
            sim.network(random.choice(clients)).drop(random.random())
        sim.step()
        assert all(held(client) in allowed[client] for client in clients)
        if tick % 40 == 0:
            sim.advance(4)
            assert all(held(client) == allowed[client][-1] for client in clients)
        elif tick % 40 == 30:
            is_crash = tick != 70
            (sim.crash if is_crash else sim.restart)()
            assert state_of(sim.world.sheep) in (states if is_crash else states[-1:])
            note()
    assert errors(caplog) == []
