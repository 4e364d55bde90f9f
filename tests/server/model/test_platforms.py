"""Solids that move, and what slides among them."""

import random
from typing import Annotated

import pytest
from msgspec import Meta

from tests.support.steps import Block, play
from thinkwheel import Circle, Rectangle, Shape, Spatial, TileMap, World, fixed_point
from thinkwheel.testing import Simulation

DECK = Rectangle(64, 8, one_way=True)


class Hero(Spatial):
    shape: Shape = Rectangle(16, 24)


class Ball(Spatial):
    shape = Circle(12, solid=True)


class Coarse(Spatial):
    shape = Rectangle(16, 24)
    y: Annotated[float, fixed_point(0.5), Meta(ge=-10_000, le=10_000)] = 0


class Fields(World):
    cell_size = 40


@pytest.fixture
def world():
    return Simulation(Fields).world


def stand(world, kind=Hero, **fields):
    hero = world.spawn(kind(**fields))
    hero.slide(0, 0)
    return hero


@pytest.mark.parametrize("kind", [Hero, Ball, Coarse])
@pytest.mark.parametrize(("deck", "fastest"), [(DECK, 200), (Rectangle(64, 8, solid=True), 15)])
def test_no_fall_goes_through_a_platform_whichever_way_it_moves(world, kind, deck, fastest):
    dice = random.Random(1)
    for _ in range(30):
        dx, dy = dice.uniform(-0.5, 0.5), dice.choice([-fastest, -3, -1e-4, 3]) * dice.random()
        platform = world.spawn(Block(shape=deck))
        hero = stand(world, kind, y=-dice.uniform(16, 60))
        for tick in range(25):
            platform.x += dx
            platform.y += dy
            contact = hero.slide(0, 1 + tick)
            assert hero.y < platform.y - 15.5
        assert contact.entity is platform
        platform.despawn()
        hero.despawn()


def test_it_lifts_what_slides_and_is_above_it_and_nothing_else(world):
    above, high, beside = stand(world, y=-20), stand(world, y=-900), stand(world, x=40, y=-20)
    halfway, never_slid = stand(world, y=-15), world.spawn(Coarse(y=-20))
    world.spawn(Block(shape=DECK)).y = -500
    assert [each.y for each in (above, high, beside, halfway, never_slid)] == [
        -516, -900, -20, -15, -20,
    ]  # fmt: skip


def test_a_ceiling_or_the_end_of_its_range_holds_a_passenger_back(world):
    coarse = stand(world, Coarse, y=-9990)
    world.spawn(Block(y=-9900, shape=DECK)).y = -20_000
    assert coarse.y == -9990
    coarse.despawn()

    world.spawn(TileMap.from_text("###\n...\n...\n..."))
    hero = stand(world, x=48, y=84)
    world.spawn(Block(x=48, y=100, shape=DECK)).y = 10
    assert hero.y == 44


def test_a_jump_of_it_or_of_its_carrier_lifts_nothing_and_the_next_rise_does(world):
    hero, hoist = stand(world, y=-50), world.spawn(Spatial())
    platform = world.spawn(Block(shape=DECK))
    platform.teleport(0, -100)
    platform.y = 0
    platform.attach(hoist, (0, -100))
    hoist.y = 100
    hoist.teleport(0, 0)
    assert hero.y == -50
    hoist.teleport(0, 100)
    hoist.y = 0
    assert hero.y == -116


def test_it_does_not_lift_what_moves_with_it_or_what_carries_it(world):
    platform, rider = world.spawn(Block(shape=DECK)), stand(world, y=-10)
    rider.attach(platform)
    platform.y -= 20
    assert rider.y == -30

    rider.teleport(0, -40)
    platform.attach(rider)
    platform.y -= 20
    assert (rider.y, platform.y) == (-40, -40)


def test_a_head_that_jumps_lifts_those_who_stand_on_it(world):
    head = Rectangle(16, 24, one_way=True)
    tower = [stand(world, y=-24 * floor, shape=head) for floor in range(3)]
    tower[0].slide(0, -30)
    assert [each.y for each in tower] == [-30, -54, -78]


@pytest.mark.parametrize("trouble", ["none", "stall", "restart"])
def test_a_predicted_hero_stays_on_a_lift_that_it_is_not_attached_to(trouble):
    sim, hands = play(saves=True)
    sim.world.gravity = 8
    lift = sim.world.spawn(Block(x=64, y=200, shape=DECK))
    hands.hold(2)
    if trouble == "stall":
        hands.hold(0.2, dx=0.01)
        hands.network.stall(0.4)
    elif trouble == "restart":
        sim.restart()
        sim.step()
        lift = sim.world.entities[lift.id]
    for _ in range(60):
        lift.y -= 5
        sim.step()
        assert hands.real.y == lift.y - 16
        assert trouble != "none" or hands.drawn[1] < lift.y + 40
    hands.settle()
