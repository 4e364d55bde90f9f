"""The server's steps, against clients that send whatever they like."""

import gc
from math import inf, nan
from random import Random

import pytest
from msgspec import msgpack
from msgspec.structs import astuple

from tests.support.inside import runtime_of
from tests.support.steps import RATE, STRIDE, Hands, Plain, Runner, record_steps
from tests.support.wire import RawClient
from thinkwheel import Limits, Spectators, World, rpc
from thinkwheel.scheduling.inputs import current_step
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import FEATURES, Pace, Step

RIGHT, STILL = [1, 0, 45, False], [0, 0, 45, False]


class Driver(RawClient):
    def __init__(self, sim, **hello):
        super().__init__(sim, acks=True)
        self.join(features=FEATURES, **hello)
        self.run, self.number = 1, 0
        self.runner = [e for e in sim.world.entities.values() if isinstance(e, Runner)][-1]

    def step(self, values=RIGHT, **more):
        self.number += 1
        return self.say(Step(self.runner.id, self.run, self.number - 1, 0, values, **more))

    def start_over(self):
        self.run, self.number = self.run + 1, 0


def fast_clock(driver, tick):
    driver.step().step()


def a_new_run_for_each_input(driver, tick):
    for _ in range(2):
        driver.start_over()
        driver.step()


def going_quiet(driver, tick):
    for _ in range(40 * (tick % 20 == 0)):
        driver.step()


def claiming_to_rest(driver, tick):
    driver.step(rests=True)
    if tick % 7 == 0:
        driver.start_over()
        driver.step().step().step()


def repeating_itself(driver, tick):
    driver.step()
    driver.number -= 1
    driver.step()


def dropping_and_resuming(driver, tick):
    if tick % 15 == 0:
        driver.connection.lost()
        RawClient.__init__(driver, driver.sim, acks=True)
        driver.join(features=FEATURES, guest_key="k" * 16)
        driver.start_over()
    driver.step().step()


@pytest.mark.parametrize(
    "cheat",
    [
        fast_clock,
        a_new_run_for_each_input,
        going_quiet,
        claiming_to_rest,
        repeating_itself,
        dropping_and_resuming,
    ],
)
def test_no_way_of_sending_gains_a_step(cheat):
    sim = Simulation(Plain)
    driver = Driver(sim, guest_key="k" * 16)
    sim.advance(5)  # which a cheat might try to spend later
    began = sim.now
    for tick in range(10 * RATE):
        cheat(driver, tick)
        sim.step()
        assert driver.runner.x - 64 <= round((sim.now - began) * RATE) * STRIDE
    assert driver.runner.x > 64 + 2 * RATE * STRIDE and not driver.is_closed


@pytest.mark.parametrize("is_silent", [True, False])
def test_going_quiet_does_not_stop_a_fall(is_silent):
    sim = Simulation(Plain)
    sim.world.gravity = 1
    driver = Driver(sim)
    start, began = driver.runner.y, sim.now
    if not is_silent:
        driver.step()
    sim.advance(3)
    assert driver.runner.y - start == round((sim.now - began) * RATE) - 8 * (not is_silent)
    driver.start_over()
    driver.step()
    sim.step()  # the overdue steps catch up
    assert driver.runner.y - start == round((sim.now - began) * RATE)


def test_a_step_waits_a_quarter_of_a_second_for_its_input():
    sim = Simulation(Plain)
    driver, steps = Driver(sim), record_steps(sim)
    sim.advance(1)
    steps.clear()
    driver.step([1, 1, 45, True])
    while not (steps and steps[-1][3]):
        sim.step()
    steps.clear()
    sim.step(8)
    assert not steps
    sim.step()
    assert [step[2:] for step in steps] == [([0, 0, 45, False], False)]
    driver.step([-1, 0, 1, False]).step([-1, 0, 2, False]).step([-1, 0, 3, False])
    assert [step[2][2] for step in steps] == [45, 2, 3]
    sim.step()
    assert [e for e in driver.events if isinstance(e, Pace)] == [Pace(driver.runner.id, 1, None)]


def test_a_step_has_its_owner_for_caller_and_the_moment_that_was_shown(monkeypatch):
    sim, seen = Simulation(Plain), []
    driver = Driver(sim)
    monkeypatch.setattr(
        Runner, "shoot", lambda self: seen.append((sim.world.caller, current_step().shown))
    )
    driver.say(Step(driver.runner.id, 1, 0, 7 * 256 + 64, [0, 0, 0, True]))
    sim.advance(1)
    assert seen == [(driver.runner.owner, 7.25)] and current_step() is None


@pytest.mark.parametrize(
    "values",
    [
        [2, 0, 0, False],
        [1, 0, float("nan"), False],
        [1, 0, 0, 1],
        ["1", 0, 0, False],
        [1],
        [[1]] * 4,
    ],
)
def test_a_bad_input_is_dropped_and_the_next_one_runs(values):
    sim = Simulation(Plain)
    driver = Driver(sim)
    driver.step().step(values).step()
    sim.advance(1)
    assert driver.runner.x == 64 + 2 * STRIDE and sim._host.counters.refusals.total() == 1


class Watched(Plain):
    spectators = Spectators(max=1)


@pytest.mark.parametrize("hello", [{"spectate": True}, {}])
def test_only_its_owner_steps_an_entity(hello):
    sim = Simulation(Watched)
    owner = Driver(sim)
    stranger = Driver(sim, **hello)
    stranger.runner = owner.runner
    stranger.step().say(Step(9999, 1, 0, 0, RIGHT), Step(sim.world.id, 1, 0, 0, RIGHT))
    sim.advance(1)
    assert owner.runner.x == 64 and not stranger.is_closed


def test_game_code_steps_what_a_bot_or_nobody_owns():
    sim = Simulation(Plain)
    sim.world.gravity = 1
    [of_bot] = [e for e in sim.world.add_bot().owned() if isinstance(e, Runner)]
    stray = sim.world.spawn(Runner(x=500))
    sim.advance(1)
    of_bot.step(1, 0, 0, False)
    assert (of_bot.x, of_bot.y, stray.y) == (64 + STRIDE, 65, 0)


class Quick(Plain):
    tick_rate = 120


def test_inputs_take_nothing_from_the_limit_on_calls():
    sim = Simulation(Quick, latency=0.02, limits=Limits(calls_per_second=2))
    hands = Hands(sim, jitter=0.01)
    hands.hold(1, dx=1)
    assert sim.run(hands.mine.call("where")) > 64 + 170 and hands.corrections == 0
    hands.network.stall(0.8)
    hands.hold(1, dx=1)
    assert hands.client.status == "connected"


class Bare(World):
    @rpc(who="anyone")
    def ping(self) -> None: ...


@pytest.mark.parametrize("world", [Plain, Bare])
def test_a_flood_of_inputs_loses_the_seat(world):
    sim = Simulation(world, limits=Limits(turn_seconds=1e6))
    client = RawClient(sim).join(features=FEATURES)
    client.say(*(Step(3, 1, number, 0, RIGHT) for number in range(2000)))
    assert (
        client.goodbye.code == "over_limit" and "one input for each tick" in client.goodbye.reason
    )
    assert (runtime_of(sim.world).steps is None) == (world is Bare)


@pytest.mark.parametrize("seed", range(6))
def test_odd_inputs_gain_no_step_and_fill_no_queue_or_log(seed, caplog):
    sim, random = Simulation(Plain), Random(seed)
    driver, steps = Driver(sim, guest_key="k" * 16), record_steps(sim)
    runner, began, most = driver.runner, sim.world.tick, 2**53 - 1
    odd = [nan, inf, 2**64 - 1, 1e300, None, "1", [[1]], {1: 1}, b"", True, msgpack.Ext(1, b"")]
    for _ in range(300):
        for _ in range(random.choice([0, 0, 1, 1, 2, 5])):
            driver.run = random.choice([driver.run] * 9 + [1, driver.run % 99 + 1, 2**32 - 1])
            driver.number = random.choice([driver.number + 1] * 9 + [0, 40, 2**31, most]) % 2**53
            values = [random.choice(odd) if random.random() < 0.04 else each for each in RIGHT]
            shown, rests = random.choice([0, most]), random.random() < 0.1
            driver.say(Step(runner.id, driver.run, driver.number, shown, values, rests, 2**16 - 1))
        sim.advance(random.choice([0.2, 1, 1.8]) / RATE)
        assert len(runtime_of(sim.world).steps._steppers[runner.id].queue) < RATE / 2
        assert len(steps) <= sim.world.tick - began + 1
    assert driver.connection.is_open and runner.x > 64 + 30 * STRIDE
    assert len(caplog.records) <= 2  # an aim too large for the angle, once in 10 s


def test_an_input_is_short_and_frames_say_nothing_while_inputs_are_in_time():
    sim = Simulation(Plain, latency=0.05)
    hands = Hands(sim, jitter=0)
    hands.hold(5, dx=1, dy=-1)
    sent, hands.network.received = hands.client.bytes_sent, []
    sim.advance(2)
    assert hands.client.bytes_sent - sent <= 2 * RATE * 17
    frames = [m for m in map(msgpack.decode, hands.network.received) if m[0] == 1]
    assert len(frames) == 2 * RATE and not any(frame[4] for frame in frames)


def test_inputs_that_wait_give_the_garbage_collector_nothing_to_count():
    sim = Simulation(Plain)
    driver = Driver(sim)
    driver.step().step().step()
    [stepper] = runtime_of(sim.world).steps._steppers.values()
    assert [step.arguments() for step in stepper.queue] == [RIGHT] * 3
    assert not any(gc.is_tracked(each) for each in (*stepper.queue, *astuple(stepper.queue[0])))
