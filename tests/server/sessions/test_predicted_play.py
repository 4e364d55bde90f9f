"""Prediction as a player meets it, through latency and jitter."""

import inspect
import random
import sys
from importlib.util import module_from_spec, spec_from_file_location
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Annotated

import pytest
from msgspec import Meta

from tests.support.inside import runtime_of
from tests.support.steps import (
    RATE,
    STRIDE,
    Axis,
    Block,
    Hands,
    Plain,
    Runner,
    Yard,
    play,
    record_steps,
)
from tests.support.workers import eventually
from thinkwheel import RpcError, Spatial, Transient, rpc, serve, server_only, ui
from thinkwheel.inspector.pausing import Pause
from thinkwheel.scheduling.ticker import ASLEEP
from thinkwheel.sessions.sender import Sender
from thinkwheel.testing import Simulation
from thinkwheel_client import connect
from thinkwheel_client.client import session_of


def strides(frames, axis=0):
    return [after[axis] - before[axis] for before, after in pairwise(frames)]


def test_a_step_shows_at_once_and_the_field_stays_the_servers():
    _sim, hands = play()
    hands.hold(0.1, dx=1, aim=90, fire=True)
    assert hands.drawn[0] > 64 + STRIDE and hands.mine.interpolated("reloading") > 0
    assert (hands.mine.x, hands.mine.reloading) == (64, 0)
    hands.settle()
    assert (hands.real.angle, hands.real.shots, hands.corrections) == (90, 1, 0)


@pytest.mark.parametrize("screen", [30, 60, 144])
def test_a_key_shows_within_a_tick_and_movement_is_even_on_any_screen(screen):
    sim, hands = play()
    rng, delays = random.Random(1), []
    for _ in range(11):
        hands.hold(0.5 + rng.random() / 10)
        began, start, hands.held = sim.now, hands.drawn, {"dx": 1}
        sim.advance(rng.random() / screen)
        while hands.drawn == start:
            sim.advance(1 / screen)
        delays.append(sim.now - began)
    assert median(delays) <= (0.035 if screen >= 60 else 0.05)
    even = STRIDE * RATE / screen
    assert all(0.89 * even < stride < 1.12 * even for stride in strides(hands.film(3, screen)))


def test_a_minute_along_walls_has_no_correction_and_each_input_runs_once():
    sim, hands = play(Yard)
    steps, rng, sent = record_steps(sim), random.Random(2), []
    session = session_of(hands.client)
    send, session.send_step = session.send_step, lambda step: (sent.append(step), send(step))
    while sim.now < 60:
        dx, dy = rng.choice([-1, 0, 0.3, 1]), rng.choice([-1, 0, 1])
        hands.hold(rng.uniform(0.05, 1.5), dx=dx, dy=dy, aim=rng.choice([0, 0, sim.now]))
    hands.settle()
    assert hands.corrections == 0 and len(sent) > 1200
    assert [arguments for *_, arguments, had in steps if had] == [step.values for step in sent]


@pytest.mark.parametrize("drift", [0.98, 1, 1.02])
def test_others_see_it_move_evenly_under_jitter_and_drift(drift):
    sim = Simulation(Plain, latency=0.06)
    hands = Hands(sim, jitter=0.05)
    session_of(hands.client).predictions._predictors[hands.mine].clock.period *= drift
    hands.hold(5, dx=1)
    frames = []
    for _ in range(10 * RATE):
        sim.step()
        frames.append((hands.real.x,))
    uneven = sum(stride != STRIDE for stride in strides(frames))
    assert uneven <= (0 if drift <= 1 else 0.1 * len(frames))
    assert 0 < hands.steering.buffer < 0.12 and hands.corrections == 0


@pytest.mark.parametrize("change", [0.15, 0.35, -0.15])
def test_inputs_are_soon_in_time_again_after_the_route_changes(change):
    sim, hands = play(latency=0.2 if change < 0 else 0.03)
    hands.hold(2, dx=1)
    hands.network.latency += change
    hands.hold(9, dx=1)
    start = hands.real.x
    sim.step(60)
    assert hands.real.x - start == 60 * STRIDE and 0 < hands.steering.buffer < 0.08
    assert change > 0.25 or change < 0 or hands.corrections == 0


def test_it_rests_in_silence_and_the_world_sleeps():
    sim, hands = play()
    hands.hold(1, dx=1, fire=True)
    hands.hold(1)
    steps, sent = record_steps(sim), hands.client.bytes_sent
    sim.advance(10)
    assert not steps and runtime_of(sim.world).ticker.state is ASLEEP
    assert hands.client.bytes_sent - sent < 20  # the Acks of Pings
    sim.world.score += 1  # which the step does not read
    sim.advance(1)
    assert not steps


def test_a_push_is_eased_and_a_teleport_snaps():
    _sim, hands = play()
    hands.hold(1, dx=1)
    hands.real.y += 40
    down = strides(hands.film(1), 1)
    assert sum(down) == pytest.approx(40, abs=0.01) and 0 < max(down) < 10 and min(down) == 0
    assert hands.corrections == hands.steering.corrections == 1
    hands.real.teleport(hands.real.x, 500)
    assert {round(y, 2) for _, y in hands.film(0.5)} == {104, 500}
    hands.settle()


class Looper(Runner):
    def step(self, dx, dy, aim, fire):
        super().step(dx, dy, aim, fire)
        if self.x > 200:
            self.teleport(-300, 0)


def test_a_step_teleports_it_off_a_lift_at_once_and_with_no_correction():
    sim, hands = play()
    lift = sim.world.spawn(Block(x=64, y=500))
    looper = sim.world.spawn(Looper(), owner=hands.real.owner)
    looper.attach(lift)
    hands.hold(1)
    hands.take(hands.client.entities[looper.id])
    hands.hold(0.5, dx=1)
    moves = strides(hands.film(1.5))
    [leap] = [move for move in moves if not 0 <= move < STRIDE]
    assert leap < -490 and looper.carrier is None and hands.corrections == 0
    hands.settle()


def test_a_stun_takes_back_the_steps_in_flight():
    _sim, hands = play()
    hands.hold(1, dx=1)
    hands.real.stunned, stunned_at = True, hands.real.x
    frames = hands.film(1.5)
    assert max(x for x, _ in frames) > stunned_at + STRIDE and frames[-1][0] == stunned_at
    assert min(strides(frames)) > -12
    hands.real.stunned = False
    hands.hold(1, dx=1)
    assert hands.real.x > stunned_at + 20 * STRIDE
    hands.settle()


def test_it_dies_and_respawns():
    sim, hands = play()
    hands.hold(1, dx=1)
    dead, player = hands.mine, hands.real.owner
    hands.real.despawn()
    born = sim.world.spawn(Runner(x=-100), owner=player)
    sim.advance(0.5)
    assert born.x == -100 and dead.predict(dx=1) is False
    hands.take(hands.client.entities[born.id])
    hands.hold(1, dx=1)
    hands.settle()
    assert born.x == pytest.approx(-100 + RATE * STRIDE, abs=STRIDE) and hands.corrections == 0


def test_a_door_shuts_on_it_as_it_runs_or_rests():
    sim, hands = play()
    hands.hold(0.5, dy=1)
    door = sim.world.spawn(Block(x=64, y=hands.real.y + 30))
    hands.hold(1, dy=1)
    hands.settle()
    assert hands.real.y == pytest.approx(door.y - 22, abs=0.01) and hands.corrections >= 1
    door.y -= 5
    hands.settle()
    assert hands.real.y == pytest.approx(door.y - 22, abs=0.01)


def remove_floor_by_despawning(world, floor):
    floor.despawn()


def remove_floor_by_moving(world, floor):
    floor.x += 1000


def remove_floor_by_its_shape(world, floor):
    floor.shape = None


@pytest.mark.parametrize(
    "remove", [remove_floor_by_despawning, remove_floor_by_moving, remove_floor_by_its_shape]
)
def test_the_floor_goes_from_under_it_while_it_rests(remove):
    sim, hands = play()
    floor = sim.world.spawn(Block(x=64, y=100))
    sim.world.spawn(Block(x=64, y=300))
    sim.world.gravity = 4
    hands.settle()
    assert (
        hands.real.y == pytest.approx(78, abs=0.01) and runtime_of(sim.world).ticker.state is ASLEEP
    )
    remove(sim.world, floor)
    heights = []
    for _ in range(25):  # on every tick, with no wait for its client
        sim.step()
        heights.append((hands.real.y,))
    assert strides(heights)[1:] == pytest.approx([4] * 23, abs=0.01)
    sim.advance(1)
    hands.settle()
    assert hands.real.y == pytest.approx(278, abs=0.01)


def test_a_tile_or_a_field_of_the_world_ends_its_rest():
    sim, hands = play(Yard)
    sim.world.tile_map.solid[1, 3] = sim.world.tile_map.solid[2, 3] = True
    hands.settle()
    sim.world.gravity = 4
    hands.settle()
    assert hands.real.y == pytest.approx(84, abs=0.01)
    sim.world.tile_map.solid[1, 3] = sim.world.tile_map.solid[2, 3] = False
    hands.settle()
    assert hands.real.y == pytest.approx(212, abs=0.01)


def test_riding_a_lift_costs_no_correction_and_is_drawn_on_it():
    sim, hands = play()
    lift = sim.world.spawn(Block(x=64, y=86, speed=2.5))
    hands.real.attach(lift)
    lift.set_next_think(sim.world.time)
    hands.hold(1)
    shown, apart = hands.client.entities[lift.id], []
    for held in ({}, {"dx": 0.5}, {}, {"dx": -0.5}, {}):
        hands.held = held
        for _ in range(30):
            sim.advance(1 / 60)
            apart.append((hands.drawn[0] - shown.interpolated("x"),))
    assert hands.corrections == 0
    assert [x for (x,) in apart[:30] + apart[-20:]] == pytest.approx([0] * 50, abs=0.01)
    assert max(apart)[0] == pytest.approx(45, abs=0.01) and max(map(abs, strides(apart))) < 1.7


class Hog(Spatial):
    work: Transient[object] = None

    def think(self):
        self.work()
        self.set_next_think(self.world.time)


class Hat(Spatial):
    look = ui.Box(size=(4, 4))


def test_looks_bindings_and_what_it_carries_show_the_prediction():
    sim, hands = play()
    hat = sim.world.spawn(Hat())
    hat.attach(hands.real, (0, -20))
    label = ui.Text(ui.bind(hands.real, "reloading"), name="reloading")
    hands.real.owner.show("hud", ui.Canvas(label))
    tree = hands.client.ui
    hands.hold(0.5)
    tree.update()
    hands.held = {"dx": 1, "fire": True}
    for _ in range(5):
        sim.advance(1 / 60)
        tree.update()
    x, y = hands.drawn
    assert x > 64 == hands.mine.x and hands.client.entities[hat.id].interpolated("x") == x
    assert tree._scene.positions[hat.id] == [x, y - 20]
    assert tree.find("reloading").props["text"] == hands.mine.interpolated("reloading") > 0


def test_two_players_walk_into_each_other():
    sim, upper = play()
    lower = Hands(sim)
    upper.held, lower.held = {"dy": 1}, {"dy": -1}
    for _ in range(2 * RATE):
        sim.step()
        assert lower.real.y - upper.real.y >= 24 - 0.01
    lower.held = {}
    upper.settle()
    lower.settle()
    assert lower.real.y - upper.real.y == pytest.approx(24, abs=0.01)


def test_the_owner_changes_and_changes_back():
    sim, first = play()
    second = Hands(sim)
    runner, owner = first.real, first.real.owner
    second.stop()
    second.take(second.client.entities[runner.id])
    second.held = {"dy": -1}
    first.hold(1, dx=1)
    assert runner.y == 64
    runner.owner, given_at = sim.world.players[second.client.player_id], runner.x
    sim.advance(1)
    assert runner.x == given_at == first.drawn[0] and runner.y < 0
    assert first.mine.predict(dx=1) is False
    runner.owner, taken_at = owner, runner.y
    sim.advance(1)
    assert runner.y == taken_at and runner.x > given_at
    first.settle()


def test_one_owner_steers_several():
    sim, hands = play()
    other = sim.world.spawn(Runner(y=500), owner=hands.real.owner)
    sim.advance(0.3)
    stop = hands.client.steer(hands.client.entities[other.id], lambda: {"dx": -1})
    hands.hold(2, dx=1)
    stop()
    hands.settle()
    assert (hands.real.x - 64, -other.x) == pytest.approx([2 * RATE * STRIDE] * 2, abs=STRIDE)
    assert hands.corrections == 0


@pytest.mark.parametrize("was_moving", [True, False])
def test_a_stall_of_two_seconds_and_then_a_burst(was_moving):
    sim, hands = play()
    hands.hold(1, dx=int(was_moving))
    start = hands.real.x
    hands.network.stall(2)
    hands.hold(2.5, dx=1)
    assert hands.real.x - start < (0.25 + 0.5 + 0.1) * RATE * STRIDE  # the rest came too late
    hands.hold(8, dx=1)
    corrections, start = hands.corrections, hands.real.x
    sim.step(30)
    assert hands.real.x - start == 30 * STRIDE and hands.steering.buffer < 0.1
    hands.settle()
    assert hands.corrections == corrections


def test_it_keeps_moving_in_a_world_that_cannot_keep_up():
    sim, hands = play()
    hog = sim.world.spawn(Hog(x=-500))
    hog.work = lambda: sim.stall(2 / RATE)
    hog.set_next_think(sim.world.time)
    hands.hold(2, dx=1)
    start, began = hands.real.x, sim.world.time
    sim.advance(4)
    assert 1.5 < sim.world.time - began < 2.5
    assert hands.real.x - start >= 0.9 * (sim.world.time - began) * RATE * STRIDE


@pytest.mark.parametrize("seconds", [0.25, 0.3, 0.35, 0.5])
def test_it_comes_to_rest_during_a_stall(seconds):
    _, hands = play()
    hands.hold(1, dx=1)
    hands.network.stall(seconds)
    hands.hold(0.1, dx=1)
    hands.settle()


def test_a_short_stall_loses_no_input():
    _sim, hands = play()
    hands.hold(1, dx=1)
    hands.network.stall(0.25)
    hands.hold(1, dx=1)
    hands.settle()
    assert hands.corrections == 0 and hands.real.x == pytest.approx(64 + 60 * STRIDE, abs=STRIDE)


@pytest.mark.parametrize("silently", [False, True])
def test_a_drop_and_a_resume(silently):
    sim, hands = play()
    hands.hold(1, dx=1)
    hands.network.drop(1, silently=silently)
    start = hands.real.x
    sim.advance(0.9)
    assert hands.real.x - start <= 3 * STRIDE
    hands.hold(12, dx=1)
    assert hands.client.status == "connected" and hands.real.x > start + RATE * STRIDE
    hands.settle()


def test_another_client_takes_over_the_seat():
    sim = Simulation(Plain, latency=0.06)
    first = Hands(sim, guest_key="k" * 16)
    first.hold(1, dx=1)
    second = Hands(sim, guest_key="k" * 16)
    second.hold(0.5)
    start = second.real.x
    second.hold(1, dx=-1)
    second.settle()
    assert start - second.real.x == pytest.approx(RATE * STRIDE, abs=STRIDE)
    assert second.corrections == 0


def test_a_hidden_tab_does_not_make_up_its_steps():
    sim, hands = play()
    hands.hold(1, dx=1)
    predictions = session_of(hands.client).predictions
    step_due, set_timer = predictions.step_due, predictions._set_timer
    predictions._timer.cancel()
    predictions._set_timer = lambda: None  # as when a browser holds its timers back
    sim.advance(30)
    assert runtime_of(sim.world).ticker.state is ASLEEP and hands.drawn[0] == hands.real.x
    samples, start, predictions._set_timer = hands.samples, hands.real.x, set_timer
    step_due()
    assert hands.samples == samples + 1
    set_timer()
    hands.hold(1, dx=1)
    hands.settle()
    assert hands.real.x - start == pytest.approx(RATE * STRIDE, abs=2 * STRIDE)
    assert hands.corrections == 0


@pytest.mark.parametrize("end", ["crash", "restart"])
def test_the_server_goes_and_the_world_is_restored(end):
    sim, hands = play(saves=True)
    hands.hold(8, dx=1)
    getattr(sim, end)(1)
    restored = hands.real.x
    hands.hold(6, dx=1)
    assert hands.real.x > restored + RATE * STRIDE > 64
    hands.settle()
    assert hands.corrections == 0


def test_it_faces_as_it_was_spawned_or_saved_until_an_input_says_otherwise():
    sim, hands = play(saves=True)
    runner = sim.world.spawn(Runner(y=500, angle=90), owner=hands.real.owner)
    sim.advance(0.3)
    hands.take(hands.client.entities[runner.id])
    hands.hold(0.5, dx=1)
    assert hands.real.angle == 90 and hands.real.x > 0
    hands.hold(0.5, aim=-30)
    hands.held = {}
    sim.restart(1)
    hands.hold(4, dx=1)
    assert hands.real.angle == hands.mine.interpolated("angle") == -30


def test_a_setting_begins_as_its_field_only_if_it_can_take_that():
    class Turret(Spatial):
        tilt: float = 0
        turn: float = 0

        @rpc(predicted=True)
        def step(self, tilt: float, turn: Annotated[float, Meta(ge=0, le=90)] = 5) -> None:
            self.tilt, self.turn = tilt, turn

    sim, hands = play()
    turret = sim.world.spawn(Turret(tilt=30, turn=200), owner=hands.real.owner)
    sim.advance(0.3)
    hands.take(hands.client.entities[turret.id])
    hands.hold(0.3)
    assert (turret.tilt, turret.turn) == (30, 5)


async def test_the_world_moves_to_another_worker(tmp_path):
    store = tmp_path / "saves.db"
    async with serve(Plain, port=0, store=store) as old, connect(old.url) as client:
        [mine], held = client.entities.of("Runner"), {"dx": 1}
        client.steer(mine, lambda: held)
        await eventually(lambda: mine.x > 100)
        async with serve(Plain, port=0, store=store) as new:
            await eventually(lambda: new.url in " ".join(client._line._peers))
            await old.close()
            [world] = await eventually(lambda: new.worlds)
            real = await eventually(lambda: world.entities.get(mine.id))
            moved_at = real.x
            await eventually(lambda: real.x > moved_at + 5 * STRIDE)
            held.clear()
            await eventually(lambda: mine.interpolated("x") == mine.x == real.x)


def test_a_reload_changes_the_method(monkeypatch, tmp_path):
    sim, hands = play(saves=True)
    hands.hold(1, dx=1)
    source = (
        Path(inspect.getfile(Runner))
        .read_text()
        .replace("slide(dx * reach", "slide(-2 * dx * reach")
    )
    (tmp_path / "edited_game.py").write_text(source)
    spec = spec_from_file_location(Runner.__module__, tmp_path / "edited_game.py")
    monkeypatch.setitem(sys.modules, spec.name, edited := module_from_spec(spec))
    spec.loader.exec_module(edited)
    sim.restart(world=edited.Plain)
    start = hands.real.x
    hands.hold(4, dx=1)
    hands.settle()
    assert hands.real.x < start - 4 * RATE * STRIDE and hands.corrections == 0


class Brittle(Spatial):
    @rpc(predicted=True)
    def step(self, dx: Axis) -> None:
        if dx:
            self.check()
        self.x += dx

    @server_only
    def check(self) -> None:
        if self.x >= 20:
            raise ValueError("too far")


class Fragile(Plain):
    def on_join(self, player):
        self.spawn(Brittle(), owner=player)


def test_a_step_that_raises_on_the_server_leaves_the_client_corrected(caplog):
    sim = Simulation(Fragile, latency=0.06)
    hands = Hands(sim, kind="Brittle")
    hands.hold(3, dx=1)
    assert hands.real.x == 20 < hands.drawn[0] < 30
    hands.settle()
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [ValueError]
    caplog.clear()
    hands.real.x = 0
    hands.hold(0.5, dx=-1)
    hands.settle()
    assert hands.real.x == -15


def test_a_call_runs_after_the_steps_before_it_and_before_those_after():
    sim, hands = play()
    hands.hold(1, dx=1)
    predictor = session_of(hands.client).predictions._predictors[hands.mine]
    for _ in range(10):
        expected = predictor.state["x"]
        assert sim.run(hands.mine.call("where")) == expected > hands.mine.x - 20 * STRIDE
    assert hands.corrections == 0


def test_a_call_with_every_input_holds_neither_up():
    sim, hands = play()
    hands.stop()
    hands.client.steer(hands.mine, lambda: hands.mine.send("where") or {"dx": 1})
    sim.advance(2)
    hands.network.stall(0.2)
    sim.advance(10)
    assert 0 < hands.drawn[0] - hands.real.x < 6 * STRIDE and hands.corrections == 0


def test_the_inspectors_pause_holds_the_newest_input():
    sim, hands = play()
    hands.hold(1, dx=1)
    pause = Pause(runtime_of(sim.world))
    paused_at = hands.real.x
    hands.hold(5, dx=-1)
    assert hands.real.x == paused_at == sim.run(hands.mine.call("where"))
    pause.step(3)
    hands.hold(3, dx=-1)
    assert hands.real.x == paused_at - 3 * STRIDE == hands.mine.x
    pause.end()
    hands.hold(2, dx=-1)
    assert hands.drawn[0] < hands.real.x < paused_at - 40 * STRIDE
    hands.settle()


def test_a_view_that_is_behind_is_told_which_step_its_frame_includes(monkeypatch):
    sim, hands = play()
    session, runtime = hands.real.owner._seat.session, runtime_of(sim.world)
    monkeypatch.setattr(Sender, "_review", lambda sender: None)
    for _ in range(3):
        hands.hold(0.4)
        session.connection.sender.has_room = False
        runtime._replicator.hold_back(session.viewer.view)
        hands.hold(0.6, dx=1)
        assert hands.mine.x < hands.real.x - 10 * STRIDE
        session.connection.sender.has_room = True
        session.note_room()
        hands.hold(0.4, dx=1)
    hands.settle()
    assert hands.corrections == 0


@pytest.mark.parametrize("calls_a_second", [30, 144])
def test_a_frontend_calls_predict_by_its_own_clock(calls_a_second):
    sim, hands = play()
    hands.stop()
    ran = 0
    for _ in range(3 * calls_a_second):
        ran += hands.mine.predict(dx=1)
        sim.advance(1 / calls_a_second)
    hands.settle()
    assert 3 * RATE <= ran <= 3 * RATE + 3 and hands.real.x == 64 + ran * STRIDE
    assert hands.corrections == 0


def test_bad_input_is_refused_by_name(caplog):
    _sim, hands = play()
    with pytest.raises(RpcError, match="parameter dx"):
        hands.mine.predict(dx=2)
    with pytest.raises(RpcError, match="no parameter 'dz'"):
        hands.mine.predict(dz=1)
    with pytest.raises(RpcError, match="Player has no predicted method"):
        hands.client.steer(hands.client.player, dict)
    hands.hold(0.1, dx="left")
    assert "parameter dx" in caplog.text
    caplog.clear()
    hands.hold(0.5, dx=1)
    hands.settle()
    assert hands.real.x > 64


@pytest.mark.parametrize("seed", range(3))
def test_rough_play_never_gains_a_step_and_always_ends_in_agreement(seed):
    rng = random.Random(seed)
    sim = Simulation(Yard, seed=seed, latency=rng.uniform(0, 0.15))
    players = [Hands(sim, jitter=rng.uniform(0, 0.08)) for _ in range(2)]
    steps, began = record_steps(sim), runtime_of(sim.world).ticker.schedule.now
    for _ in range(40):
        hands, luck = rng.choice(players), rng.random()
        if luck < 0.08:
            hands.network.drop(rng.uniform(0, 1))
        elif luck < 0.2:
            hands.network.stall(rng.uniform(0.1, 2))
        elif luck < 0.25:
            sim.stall(rng.uniform(0, 0.6))
        elif luck < 0.3:
            hands.real.teleport(64, 64)
        elif luck < 0.35:
            hands.real.stunned = not hands.real.stunned
        elif luck < 0.4:
            sim.world.gravity = rng.choice([0, 3])
        elif luck < 0.5:
            hands.mine.send("where")
        held = {"dx": rng.choice([-1, 0, 1]), "dy": rng.choice([-1, 0, 1]), "fire": luck > 0.8}
        hands.hold(rng.uniform(0, 0.5), **held)
        ticks = runtime_of(sim.world).ticker.current_tick() - began
        assert sum(entity is hands.real for entity, *_ in steps) <= ticks
    for hands in players:
        hands.held = {}
    sim.advance(10)
    for hands in players:
        hands.settle()
        assert not session_of(hands.client).predictions._predictors[hands.mine]._pending
    assert runtime_of(sim.world).ticker.state is ASLEEP
