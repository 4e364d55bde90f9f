"""Attached entities: on the server, in saves, and on the wire."""

import random
from math import nan
from struct import pack
from typing import Annotated

import pytest

from tests.support.saves import saved_world
from tests.support.wire import RawClient
from thinkwheel import BadValue, Circle, Entity, Rectangle, Spatial, World, fixed_point
from thinkwheel.inspector.views import _built_in
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import Frame
from thinkwheel_protocol.wire.rows import Op


class Dot(Spatial):
    shape = Circle(4)
    lit: bool = False


class Peg(Spatial):
    x: Annotated[float, fixed_point(0.05, bits=16)] = 0
    y: float = 0


class Lift(Spatial):
    shape = Rectangle(60, 10, solid=True)


class Ledge(Spatial):
    shape = Rectangle(60, 10, one_way=True)


class Yard(World):
    pass


class Fields(World):
    cell_size = 40
    ballast: bytes = b""


def place(entity):
    return entity.x, entity.y


@pytest.fixture
def sim():
    return Simulation(Yard, saves=True)


@pytest.fixture
def horse(sim):
    return sim.world.spawn(Dot(x=10, y=20))


@pytest.fixture
def knight(sim, horse):
    knight = sim.world.spawn(Dot(x=11, y=18))
    knight.attach(horse)
    return knight


def test_a_rider_is_always_where_its_carrier_has_brought_it(sim, horse, knight):
    hat = sim.world.spawn(Dot())
    hat.attach(knight, (0, -5))
    assert (place(knight), place(hat)) == ((11, 18), (11, 13))
    horse.x += 100
    assert (place(knight), place(hat)) == ((111, 18), (111, 13))
    assert (hat.carrier, horse.riders, hat.parent) == (knight, [knight], None)
    knight.detach()
    horse.x = knight.y = 0
    assert (place(knight), place(hat), horse.riders) == ((111, 0), (111, -5), [])


def test_a_write_or_a_slide_changes_the_offset(horse, knight):
    knight.x += 3
    knight.slide(0, -2)
    horse.teleport(0, 0)
    assert place(knight) == (4, -4)


def test_a_rider_that_teleports_leaves_its_carrier_behind(sim, horse, knight):
    client = sim.join()
    knight.teleport(300, 0)
    horse.x += 50
    sim.step()
    assert knight.carrier is None and place(knight) == place(client.entities[knight.id]) == (300, 0)


def test_rounding_does_not_add_up(sim, horse):
    peg = sim.world.spawn(Peg())
    peg.attach(horse, (0.03, 0))
    for step in range(300):
        horse.x += 0.013
        peg.y = step
    assert peg.x == pytest.approx(horse.x + 0.03, abs=0.025)


def test_a_rider_waits_at_the_end_of_its_range(sim, horse):
    peg, client = sim.world.spawn(Peg()), sim.join()
    peg.attach(horse, (1, 1))
    for x, expected in (100, 101), (1600, 1601), (5000, 1601), (6000, 1601), (50, 51), (60, 61):
        horse.x = x
        sim.step(2)
        assert client.entities[peg.id].x == peg.x == pytest.approx(expected)


def test_a_carrier_that_despawns_leaves_its_riders_behind(horse, knight):
    horse.despawn()
    assert (knight.alive, knight.carrier, place(knight)) == (True, None, (11, 18))


def test_from_a_parent_it_comes_out_where_it_has_been_brought_to(sim, horse):
    bag = sim.world.spawn(Entity(), parent=horse)
    coin, sword = (sim.world.spawn(Dot(x=-1), parent=bag) for _ in range(2))
    coin.detach()
    sword.attach(horse)
    horse.x += 1
    assert coin.parent is sword.parent is None
    assert (place(coin), place(sword)) == ((10, 20), (11, 20))
    sword.parent = bag
    assert (sword.carrier, horse.riders) == (None, [])


@pytest.mark.parametrize("ending", ["detach", "despawn"])
def test_riders_go_off_the_map_with_their_carrier(sim, horse, knight, ending):
    ferry, client = sim.world.spawn(Spatial()), sim.join()
    horse.parent = ferry
    ferry.x = 500
    sim.step(2)
    assert knight.id not in client.entities
    assert sim.world.near(0, 0, 100) == []
    getattr(horse, ending)()
    sim.step(2)
    expected = (501, -2) if horse.alive else (500, 0)
    assert place(client.entities[knight.id]) == place(knight) == expected


def test_what_it_carries_is_not_in_its_way_but_is_in_the_way_of_others(sim, horse):
    plank = sim.world.spawn(Lift())
    plank.attach(horse, (0, 2))
    assert not horse.slide(0, 10)
    walker = sim.world.spawn(Dot(x=10))
    assert (walker.slide(0, 100).entity, walker.y) == (plank, 23)


@pytest.mark.parametrize("kind", [Lift, Ledge])
def test_it_stays_on_a_solid_carrier_however_both_are_rounded(sim, kind):
    lift, hero = sim.world.spawn(kind(y=1000.1)), sim.world.spawn(Dot(y=900))
    hero.attach(hero.slide(0, 200).entity)
    for _ in range(400):
        lift.y += 0.37
        assert hero.slide(0.01, 0.5).y == 1
    assert place(hero) == pytest.approx((4, lift.y - 9), abs=1e-3)


def test_a_mistake_is_named_and_changes_nothing(sim, horse, knight):
    bag = sim.world.spawn(Entity(), parent=knight)
    mouse, gone = sim.world.spawn(Dot(), parent=bag), sim.world.spawn(Dot())
    gone.despawn()
    for mistake, error, words in [
        (lambda: horse.attach(horse), ValueError, "cannot ride on itself"),
        (lambda: horse.attach(knight), ValueError, "what it carries"),
        (lambda: horse.attach(mouse), ValueError, "what it carries"),
        (lambda: setattr(horse, "parent", bag), ValueError, "inside itself"),
        (lambda: knight.attach(bag), TypeError, "needs a Spatial"),
        (lambda: knight.attach(gone), ValueError, "not in the world"),
        (lambda: knight.attach(Simulation(Yard).world.spawn(Dot())), ValueError, "not in the"),
        (lambda: knight.attach(horse, 3), TypeError, "two numbers"),
        (lambda: knight.attach(horse, (0, nan)), BadValue, "finite"),
        (lambda: Dot().attach(horse), RuntimeError, "not spawned"),
    ]:
        with pytest.raises(error, match=words):
            mistake()
    assert (knight.carrier, horse.carrier, place(knight)) == (horse, None, (11, 18))


def test_a_long_chain_moves_as_one(sim):
    chain = [sim.world.spawn(Dot(x=index)) for index in range(1100)]
    for rider, carrier in zip(chain[::-1], chain[-2::-1], strict=False):
        rider.attach(carrier)
    client = sim.join()
    for y in 1, 2:
        chain[0].y = y
        sim.step(2)
    assert place(client.entities[chain[-1].id]) == (1099, 2)


def test_a_link_is_saved_and_so_is_its_end(sim, horse, knight):
    cart = sim.world.spawn(Dot())
    horse.attach(cart)
    sim.restart()
    knight, horse, cart = (sim.world.entities[each.id] for each in (knight, horse, cart))
    cart.x += 1
    assert (place(knight), sim.world.near(12, 18, 0.5)) == ((12, 18), [knight])
    knight.detach()
    cart.despawn()
    sim.restart()
    assert not any(entity.ties for entity in saved_world(sim).entities)


def test_the_inspector_shows_both_ends(horse, knight):
    shape = {"shape": Dot.shape}
    assert dict(_built_in(knight)) == shape | {"attached to": horse, "attached at": (1, -2)}
    assert dict(_built_in(horse)) == shape | {"carries": [knight]}


def ride(sim, client, horse):
    """The bytes that a client gets for ten moves, once it has had one."""
    for step in range(11):
        if step == 1:
            sim.network(client).received = received = []
        horse.x += 1
        sim.step()
    return b"".join(received)


def test_riding_costs_no_bytes(sim, horse):
    client = sim.join()
    alone = ride(sim, client, horse)
    riders = [sim.world.spawn(Dot(x=index)) for index in range(20)]
    for rider in riders:
        rider.attach(horse)
    sim.step()
    assert len(ride(sim, client, horse)) == len(alone)
    assert [place(client.entities[rider.id]) for rider in riders] == list(map(place, riders))


def test_a_rider_is_drawn_at_its_offset_and_jumps_with_its_carrier(sim, horse, knight):
    client = sim.join()
    seen = client.entities[horse.id], client.entities[knight.id]
    for step in range(40):
        if step == 20:
            horse.teleport(500, 0)
        horse.x += 3
        sim.advance(0.03)
        assert seen[1].interpolated("x") - seen[0].interpolated("x") == pytest.approx(1)
    assert seen[1].interpolated("x") < seen[1].x


def test_a_hidden_carrier_leaves_no_trace():
    def received(is_carried):
        sim = Simulation(Yard)
        client = sim.join()
        ghost, lamp = sim.world.spawn(Dot(x=77), audience=[]), sim.world.spawn(Dot())
        sim.network(client).received = messages = []
        if is_carried:
            lamp.attach(ghost)
        for step in range(5):
            lamp.audience = [] if step == 2 else None
            mover = ghost if is_carried else lamp
            mover.x, mover.y = mover.x + 1, mover.y + 2
            sim.step()
        return messages

    assert received(True) == received(False)
    assert pack("<ff", 5, 10) in received(True)[-1]


def test_a_client_of_the_first_release_gets_plain_places(sim, horse, knight):
    old, new = RawClient(sim), RawClient(sim)
    old.join(features=[])
    new.join(features=["riders"])
    for _ in range(3):
        horse.x += 1
        sim.step()
    old_rows, new_rows = (
        b"".join(m.rows for m in client.messages if isinstance(m, Frame)) for client in (old, new)
    )
    attach = bytes([knight.id, 0, Op.ATTACH, horse.id])
    assert (old_rows.count(attach), new_rows.count(attach)) == (0, 1)
    assert old_rows.endswith(bytes([knight.id, 3]) + pack("<ff", 14, 18))


@pytest.mark.parametrize("seed", range(6))
def test_every_frame_has_each_rider_where_the_server_had_it(seed):
    sim, dice = Simulation(Fields, seed=seed), random.Random(seed)
    world, clients, things, truth, checked = sim.world, [sim.join(), sim.join()], [], {}, []
    players, faults = list(world.players.values()), []
    world._thinkwheel_engine.changes.readers.append(
        lambda _: truth.update({world.tick: {t.id: place(t) for t in things if t.alive}})
    )
    for client, player in zip(clients, players, strict=True):
        player.watch(world.spawn(Spatial(), owner=player), 50)

        def check(client=client):
            then = truth.get(client.tick, {})
            for seen in client.entities.values():
                if seen.id in then:
                    checked.append(seen)
                    if place(seen) != then[seen.id]:
                        faults.append((client.tick, seen))

        client.on_frame(check)
    sim.network(clients[0]).received = received = []
    sim.network(clients[1]).bandwidth = 400_000  # so that it falls behind now and then
    for _ in range(250):
        things[:] = [thing for thing in things if thing.alive]
        while len(things) < 10:
            things.append(world.spawn(dice.choice([Dot, Peg])(x=dice.uniform(-90, 90), y=0.3)))
            if len(things) > 1 and dice.random() < 0.5:
                things[-1].attach(things[0])
        for thing in things:
            if thing.carrier is None and dice.random() < 0.6:
                thing.x = thing.x * 0.98 + dice.uniform(-15, 15)
                thing.y += dice.choice([0, dice.uniform(-3, 3)])
        one, other = dice.sample(things, 2)
        network = sim.network(dice.choice(clients))
        match dice.randrange(16):
            case 0 | 1 | 2 | 3 | 4 if not (one.riders or one.children):
                one.attach(other, dice.choice([None, (dice.uniform(-9, 9), 0.1)]))
            case 5:
                one.detach()
            case 6:
                one.y += 1
            case 7:
                one.audience = dice.choice([None, None, players[:1], players[1:]])
            case 8 if dice.random() < 0.3:
                one.despawn()
            case 9 if not (one.riders or one.children):
                other.parent = None if one.carrier or one.parent else one
            case 10 if dice.random() < 0.2:
                network.drop(0.1)
            case 11:
                world.ballast = dice.randbytes(dice.choice([1, 150_000]))
        sim.step()
    assert faults == []
    assert len(checked) > 300
    assert any(bytes([0, Op.ATTACH]) in message for message in received if len(message) < 999)
