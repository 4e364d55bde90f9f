import runpy
import shutil
from math import dist
from random import Random

import pytest

from tests.server.examples.keys import hold
from tests.support.screens import texts
from thinkwheel import FunctionHandler
from thinkwheel.examples.pasture import GOAL, MAP, SPEED, Basket, Bush, Gate, Pasture, Sheep, Walker
from thinkwheel.testing import Simulation


@pytest.fixture
def sim():
    return Simulation(Pasture, seed=1, saves=True)


def enter(sim):
    client = sim.join()
    [walker] = sim.world.players[client.player_id].owned(Walker)
    sim.step(5)
    return client, walker


def walk(sim, client, walker, x, y):
    sim.call(client, FunctionHandler.of(walker.head_for, x, y))
    sim.step()
    while walker.route:
        sim.step()


def nearest(walker, kind):
    return walker.world.near(walker.x, walker.y, 999, kind)[0]


def take_berries(sim, client, walker):
    bush = nearest(walker, Bush)
    walk(sim, client, walker, bush.x, bush.y)
    sim.step(2)
    client.ui.update()
    assert "Take berries (Space)" in texts(client)
    hold(sim, client, ["Space"])
    assert not bush.ripe
    return walker.basket


def test_keys_walk_at_one_speed_and_stop_at_a_hedge(sim):
    client, walker = enter(sim)
    start = walker.x, walker.y
    hold(sim, client, ["ArrowDown", "ArrowRight"], 0.25)
    assert dist(start, (walker.x, walker.y)) == pytest.approx(SPEED / 4, rel=0.21)
    walker.teleport(*start)
    hold(sim, client, ["ArrowLeft"], 3)
    assert walker.x == pytest.approx(2 * 16 + walker.shape.radius, abs=0.01)


def test_a_tap_leads_to_any_place_that_has_a_way(sim):
    (client, walker), random, level, reached = enter(sim), Random(1), sim.world.tile_map, 0
    for _ in range(14):
        x, y = random.uniform(32, 560), random.uniform(48, 368)
        has_way = level.find_path(level.cell_at(walker.x, walker.y), level.cell_at(x, y))
        walk(sim, client, walker, x, y)
        if has_way:
            assert dist((x, y), (walker.x, walker.y)) < 8
            reached += 1
    assert reached > 8
    walk(sim, client, walker, 1.7e308, -1.7e308)


def test_sheep_follow_berries_through_an_open_gate_and_win_the_round(sim):
    client, walker = enter(sim)
    basket, gate = take_berries(sim, client, walker), nearest(walker, Gate)
    walk(sim, client, walker, gate.x + 16, gate.y)
    assert (basket.x, basket.y) == pytest.approx((walker.x, walker.y - 14))
    flock = sim.world.entities.of(Sheep)[:GOAL]
    for sheep in flock:
        sheep.route = []
        sheep.teleport(gate.x + 64, gate.y)
    sim.advance(2)
    assert all(sheep.is_lured and sheep.x < gate.x + 44 for sheep in flock)
    walk(sim, client, walker, gate.x - 48, gate.y)
    assert walker.x > gate.x

    hold(sim, client, ["Space"])
    walk(sim, client, walker, gate.x - 48, gate.y)
    hold(sim, client, ["Space"])
    assert gate.is_open and basket.holder is None
    sim.advance(4)
    assert {"Red wins!", f"Red {GOAL}/{GOAL}", f"Blue 0/{GOAL}"} <= set(texts(client))
    sim.advance(6)
    assert "Red wins!" not in texts(client) and walker.farm.sheep == 0
    assert not nearest(walker, Gate).is_open and not basket.alive


def test_a_gate_does_not_shut_on_anyone(sim):
    client, walker = enter(sim)
    gate = nearest(walker, Gate)
    gate.swing(True)
    walker.teleport(gate.x, gate.y)
    hold(sim, client, ["Space"])
    assert gate.is_open
    walker.teleport(gate.x + 16, gate.y)
    hold(sim, client, ["Space"])
    assert not gate.is_open


def test_a_wall_hides_a_rival_until_a_teammate_looks_behind_it(sim):
    (client, walker), (_, rival), (_, friend) = (enter(sim) for _ in range(3))
    assert walker.farm is friend.farm is not rival.farm
    for each, column in ((walker, 10), (friend, 10), (rival, 14)):
        each.teleport(*sim.world.tile_map.center_of((column, 12)))
    sim.advance(1)
    assert rival.id not in client.entities
    friend.teleport(rival.x + 32, rival.y)
    sim.advance(0.2)
    assert rival.id in client.entities


def test_a_player_who_leaves_frees_its_berries_its_name_and_its_place(sim):
    (client, walker), _ = enter(sim), enter(sim)
    basket = take_berries(sim, client, walker)
    sim.leave(client)
    client, walker = enter(sim)
    assert "You are Wren, of the Red farm." in texts(client)
    walker.teleport(basket.x, basket.y)
    hold(sim, client, ["Space"])
    sim.advance(15)
    assert walker.basket is basket and basket.alive


def test_a_restart_keeps_the_gate_the_basket_and_the_keys(sim):
    client, walker = enter(sim)
    take_berries(sim, client, walker)
    nearest(walker, Gate).swing(True)
    sim.advance(1)
    sim.restart()
    sim.advance(5)
    walker, [basket] = sim.world.entities[walker.id], sim.world.entities.of(Basket)
    before, gate = basket.y, nearest(walker, Gate)
    hold(sim, client, ["ArrowDown"], 0.5)
    assert client.entities[basket.id].y > before + 20
    assert not sim.world.tile_map.solid[sim.world.tile_map.cell_at(gate.x, gate.y)]


def test_the_script_makes_the_map_that_is_shipped(tmp_path):
    runpy.run_path(shutil.copy(MAP.with_name("make.py"), tmp_path), run_name="__main__")
    assert (tmp_path / MAP.name).read_text() == MAP.read_text()
