"""Pause, speed and single steps, as a player meets them through latency and jitter."""

from itertools import pairwise
from math import inf

import pytest

from tests.support.inside import runtime_of
from tests.support.steps import RATE, STRIDE, play
from thinkwheel import Circle, Spatial, World, ui
from thinkwheel.scheduling.ticker import ASLEEP
from thinkwheel.testing import Simulation

WALK = ui.Animation(list(range(100)), fps=10)


class Walker(Spatial):
    shape = Circle(1)
    look = ui.Image(
        "sheet.png", frame_size=(8, 8), animations={"walk": WALK}, animation="walk", name="body"
    )

    def think(self):
        self.x += 1
        self.set_next_think(self.world.time)


class Lane(World):
    ends_at: float = 100

    def on_create(self):
        self.spawn(Walker(x=1)).set_next_think(self.time)

    def on_join(self, player):
        left = ui.bind(self, "ends_at", countdown=True, format="{:.2f}")
        player.show("hud", ui.Text(left, name="left"))


def watch():
    sim = Simulation(Lane, latency=0.04)
    client = sim.join()
    sim.network(client).jitter = 0.03
    client.ui.update()
    sim.advance(2)
    return sim, client, client.entities.of("Walker")[0]


def film(sim, read, seconds):
    """By how much something changes in each frame of a screen."""
    values = [read()]
    for _ in range(round(seconds * 60)):
        sim.advance(1 / 60)
        values.append(read())
    return [after - before for before, after in pairwise(values)]


@pytest.mark.parametrize("speed", [0.05, 0.7, 1.5, 10, inf])
def test_movement_is_even_at_any_speed_and_does_not_jump_at_a_change(speed):
    sim, _client, walker = watch()
    even = min(speed, 100) * 20 / 60
    sim.world.time_scale = speed
    changing = film(sim, lambda: walker.interpolated("x"), 2.5 if speed < 1 else 0.7)
    assert all(
        0.7 * even < move < 1.3 * even for move in film(sim, lambda: walker.interpolated("x"), 1)
    )
    for paused, scale in [(True, speed), (False, speed), (False, 1)]:
        sim.world.paused, sim.world.time_scale = paused, scale
        changing += film(sim, lambda: walker.interpolated("x"), 0.5)
    assert min(changing) + 1e-6 >= 0 and max(changing) < 2 * max(even, 20 / 60)


@pytest.mark.parametrize("speed", [0.1, 1, 20])
def test_a_paused_client_shows_exactly_what_the_server_has_after_each_step(speed):
    sim, client, walker = watch()
    world = sim.world
    world.time_scale = speed
    sim.advance(1)
    world.paused = True
    for ticks in (0, 1, 7):
        world.run_ticks(ticks)
        sim.advance(0.5)
        client.ui.update()
        assert (client.clock.paused, client.clock.time_scale) == (True, speed)
        assert client.clock.now() == pytest.approx(world.time)
        assert walker.interpolated("x") == pytest.approx(world.entities[walker.id].x)
        assert client.ui.find("left").text == f"{100 - world.time:.2f}"


def test_the_clock_runs_on_at_the_speed_of_a_world_that_sleeps():
    sim = Simulation(World)
    client = sim.join()
    sim.world.time_scale = 50
    sim.advance(60)
    assert client.clock.now() == pytest.approx(3000, abs=50 / 20 + 1)


@pytest.mark.parametrize(
    ("paused", "speed", "frames"), [(True, 1, 0), (False, 0.3, 6), (False, 9, 20)]
)
def test_a_walk_slows_and_stops_with_its_world_and_never_hurries(paused, speed, frames):
    sim, client, walker = watch()

    def frame():
        client.ui.update()
        return client.ui.find("body", walker.id)._frame()

    sim.world.paused, sim.world.time_scale = paused, speed
    film(sim, frame, 0.3)
    assert sum(film(sim, frame, 2)) == pytest.approx(frames, abs=bool(frames))


@pytest.mark.parametrize("speed", [0.2, 10])
def test_at_any_other_speed_the_last_input_is_held_and_nothing_is_predicted(speed):
    sim, hands = play()
    hands.hold(1, dx=1)
    sim.world.time_scale = speed
    hands.hold(1, dx=-1)
    x = hands.real.x
    hands.hold(1, dx=-1)
    assert x - hands.real.x == pytest.approx(speed * RATE * STRIDE)
    assert hands.drawn[0] > hands.real.x
    hands.settle()
    assert runtime_of(sim.world).ticker.state is ASLEEP
    sim.world.time_scale = 1
    hands.hold(1)
    corrections = hands.corrections
    hands.hold(3, dx=1)
    assert hands.drawn[0] > hands.real.x and hands.corrections == corrections
    hands.settle()


def test_while_paused_each_step_takes_the_newest_input_and_calls_do_not_wait():
    sim, hands = play()
    hands.hold(1, dx=1)
    sim.world.paused, x = True, hands.real.x
    hands.hold(2, dx=-1)
    assert hands.drawn[0] == hands.real.x == x == sim.run(hands.mine.call("where"), timeout=0.3)
    sim.advance(0.1)
    assert runtime_of(sim.world).ticker.state is ASLEEP
    sim.world.run_ticks(3)
    hands.hold(1, dx=-1)
    assert hands.drawn[0] == hands.real.x == x - 3 * STRIDE
    sim.world.paused = False
    hands.hold(2, dx=-1)
    assert hands.drawn[0] < hands.real.x
    hands.settle()


def test_a_shot_in_a_paused_world_is_judged_where_things_stand():
    sim, client, walker = watch()
    world = sim.world
    world.paused, player, real = True, world.players[client.player_id], world.entities[walker.id]
    sim.advance(5)
    assert world.raycast((real.x, -9), (real.x, 9), seen_by=player).entity is real
    assert world.raycast((real.x - 2, -9), (real.x - 2, 9), seen_by=player) is None
