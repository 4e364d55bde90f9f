"""Pause, speed and single steps, as the server runs them."""

import asyncio
import logging
from math import inf, nan

import pytest

from tests.support.calls import call, seat
from tests.support.inside import runtime_of
from tests.support.wire import RawClient
from thinkwheel import ClientInterface, Entity, FunctionHandler, RpcError, World, rpc, ui
from thinkwheel.inspector.pausing import Pause
from thinkwheel.scheduling.inputs import Kind
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import FEATURES, Frame, Play

SPEEDS = [0.01, 0.3, 1.5, 40, inf]


class Quiz(ClientInterface):
    def pick(self) -> int: ...


class Lab(World):
    grace_period = 2
    count: int = 0
    knob: int = 0
    answers: list[int] = []

    def on_create(self):
        self.set_next_think(self.time)

    def think(self):
        self.count += 1
        self.set_next_think(self.time)
        self.each_tick()

    def each_tick(self):
        pass

    @rpc(who="anyone")
    def step(self, ticks: int) -> int:
        self.run_ticks(ticks)
        return self.count

    @rpc(who="anyone", latest=True)
    def turn(self, to: int) -> int:
        self.knob = to
        return self.tick

    @rpc(who="anyone", latest=True)
    def halt(self) -> int:
        self.paused = True
        return self.tick

    def note(self, answer: int) -> None:
        self.answers.append(answer)


class Deaf:
    async def pick(self):
        await asyncio.Event().wait()


def hold(world, speed):
    """0 is a pause."""
    world.paused, world.time_scale = not speed, speed or 1


def frames_of(client):
    return [message for message in client.messages if isinstance(message, Frame)]


def watcher(sim):
    return RawClient(sim, acks=True).join(name=sim.world.name, features=FEATURES)


def test_a_paused_world_takes_joins_and_calls_and_sends_what_they_change():
    sim = Simulation(Lab)
    world = sim.world
    world.paused, tick = True, world.tick
    client, player = seat(sim)
    player.show("hud", ui.Text("paused", name="label"))
    world.spawn(Entity())
    assert call(sim, client, world.turn, to=7) == tick
    sim.advance(5)
    assert (world.tick, world.count, client.world.knob, len(client.entities)) == (tick, 0, 7, 2)
    assert client.ui.find("label") and client.clock.paused
    world.paused = False
    sim.advance(1)
    assert world.tick == tick + 20 and not client.clock.paused


@pytest.mark.parametrize("speed", [0, 0.01])
def test_a_world_that_has_nothing_to_do_does_not_wake(speed):
    sim = Simulation(Lab)
    sim.join()
    hold(sim.world, speed)
    sim.advance(0.2)
    beats = []
    runtime_of(sim.world).ticker.observers.append(lambda *_: beats.append(sim.now))
    sim.advance(60)
    assert len(beats) == 60 * 20 * speed


@pytest.mark.parametrize("speed", SPEEDS)
@pytest.mark.parametrize("world", [Lab, World])
def test_time_passes_at_its_speed_whether_the_world_thinks_or_sleeps(world, speed):
    sim = Simulation(world)
    sim.world.time_scale, began = speed, sim.world.time
    seconds = 10 if speed < 2 else 1
    sim.advance(seconds)
    assert sim.world.time - began == pytest.approx(seconds * min(speed, 100))
    assert sim.world.time_scale == speed


def test_a_fast_world_gathers_ticks_and_events_into_frames_at_its_tick_rate():
    class Noisy(Lab):
        def each_tick(self):
            self.play_sound("tick.wav")
            for player in self.players.values():
                player.show("hud", ui.Text(str(self.count)))

    sim = Simulation(Noisy)
    client = watcher(sim)
    sim.world.time_scale = 10
    client.messages.clear()
    sim.advance(1)
    ticks = [frame.tick for frame in frames_of(client)]
    assert ticks == list(range(ticks[0], ticks[0] + 200, 10))
    assert sum(isinstance(event, Play) for event in client.events) == 20


def test_a_slow_world_answers_within_a_tick_of_real_time():
    sim = Simulation(Lab)
    client = sim.join()
    sim.world.time_scale, began = 0.01, sim.now
    call(sim, client, sim.world.turn, to=3)
    assert sim.now - began <= 0.051 and client.world.knob == 3


def test_a_latest_call_that_pauses_keeps_its_tick_from_running():
    sim = Simulation(Lab)
    tick = call(sim, sim.join(), sim.world.halt)
    sim.advance(1)
    assert sim.world.tick == tick


def test_steps_run_after_the_call_and_before_its_reply_arrives():
    sim = Simulation(Lab)
    client = sim.join()
    sim.world.paused, count = True, sim.world.count
    assert call(sim, client, sim.world.step, ticks=300) == count
    assert client.world.count == sim.world.count == count + 300
    sim.advance(1)
    assert sim.world.count == count + 300 and sim.world.paused


def test_steps_add_up_and_pass_over_idle_ticks():
    sim = Simulation(World)
    sim.world.paused, tick = True, sim.world.tick
    for count in (1, 0, 10**9, 2):
        sim.world.run_ticks(count)
    assert sim.world.tick == tick
    sim.advance(0)
    assert sim.world.tick == tick + 10**9 + 3


def test_a_think_that_always_asks_for_another_step_goes_at_the_tick_rate():
    class Eager(Lab):
        def each_tick(self):
            self.run_ticks()

    sim = Simulation(Eager)
    sim.world.paused = True
    sim.world.run_ticks()
    sim.advance(1)
    assert sim.world.count == 21


def test_a_task_steps_and_waits_for_each():
    async def single_step(world):
        for _ in range(5):
            world.run_ticks(2)
            await world.sleep(2 / world.tick_rate)
            counts.append(world.count)

    sim, counts = Simulation(Lab), []
    sim.world.paused = True
    sim.world.start_task(single_step(sim.world))
    sim.advance(1)
    assert counts == [2, 4, 6, 8, 10]


def test_going_on_forgets_the_steps_that_are_left():
    sim = Simulation(Lab)
    sim.world.paused = True
    sim.world.run_ticks(1000)
    sim.world.paused = False
    sim.world.paused = True
    sim.advance(1)
    assert sim.world.count == 0


@pytest.mark.parametrize(("then", "count"), [(0, 130), (1, 148), (10, 314), (inf, 1970)])
def test_a_think_changes_the_speed_from_the_next_tick_on(then, count):
    class Changing(Lab):
        def each_tick(self):
            if self.count == 130:
                hold(self, then)

    sim = Simulation(Changing)
    sim.world.time_scale = 100
    sim.advance(1)
    assert sim.world.count == pytest.approx(count, abs=then if then < inf else 30)


def test_a_think_that_changes_the_speed_on_every_tick_loses_no_time():
    class Wavering(Lab):
        def each_tick(self):
            self.time_scale = 50 + self.count % 2 / 100

    sim = Simulation(Wavering)
    sim.world.time_scale = 50
    sim.advance(1)
    assert sim.world.count == pytest.approx(1000, abs=2)


def test_closing_ends_a_run_of_ticks():
    class Ending(Lab):
        def each_tick(self):
            if self.count == 30:
                self.close()

    sim = Simulation(Ending)
    sim.world.time_scale = 100
    sim.advance(1)
    assert sim.world.count == 30 and not sim.worlds


@pytest.mark.parametrize("cost", [0.004, 0.3])
def test_a_world_that_cannot_reach_its_speed_says_so_once_and_keeps_real_time(caplog, cost):
    class Heavy(Lab):
        def each_tick(self):
            sim.stall(cost * (self.time_scale > 1))

    sim = Simulation(Heavy)
    client, (dropped, player) = sim.join(), seat(sim)
    sim.world.time_scale = 1000
    sim.network(dropped).drop(100)
    sim.advance(3)
    assert not player.alive
    sim.advance(10)
    client.world.send("turn", to=1)
    sim.advance(0.1 + 2 * cost)
    assert client.world.knob == 1
    assert sim.world.count >= 0.95 * 13 / cost
    assert client.clock.now() == pytest.approx(sim.world.time, abs=2)
    warnings = [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]
    assert len(warnings) == 1 and "cannot keep up with a time_scale of 1000" in warnings[0]


@pytest.mark.parametrize("speed", [0.5, 1, 10])
def test_after_a_stall_it_catches_up_by_a_quarter_of_a_second(speed):
    sim = Simulation(Lab)
    sim.world.paused = True
    hold(sim.world, speed)
    sim.stall(10)
    sim.advance(0)
    assert sim.world.count == 6 * speed


@pytest.mark.parametrize(
    ("name", "value", "error", "words"),
    [
        ("time_scale", 0, ValueError, "to stop time, set `paused`"),
        ("time_scale", 0.009, ValueError, "from 0.01 up"),
        ("time_scale", -inf, ValueError, "from 0.01 up"),
        ("time_scale", nan, ValueError, "not nan"),
        ("time_scale", "2", TypeError, "not '2'"),
        ("time_scale", True, TypeError, "not True"),
        ("paused", "no", TypeError, "True or False"),
        ("paused", None, TypeError, "True or False"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(name, value, error, words):
    world = Simulation(World).world
    with pytest.raises(error, match=words):
        setattr(world, name, value)
    assert (world.paused, world.time_scale, runtime_of(world).ticker.tempo) == (False, 1, None)


def test_bad_steps_are_refused():
    world = Simulation(World).world
    with pytest.raises(RuntimeError, match="set `paused` first"):
        world.run_ticks()
    world.paused = True
    with pytest.raises(TypeError, match="whole number"):
        world.run_ticks(1.5)
    with pytest.raises(ValueError, match="back in time"):
        world.run_ticks(-1)
    with pytest.raises(ValueError, match="at most 1,000,000,000,000"):
        world.run_ticks(2**63 - 1)


def test_the_longest_run_of_steps_leaves_a_world_that_thinks_on_time_and_can_be_saved():
    class Idle(Lab):
        def on_create(self):
            self.paused = True
            self.run_ticks(10**12)

    sim = Simulation(Idle, saves=True)
    sim.step()
    sim.restart()
    assert sim.world.tick == 1 + 10**12
    sim.world.set_next_think(sim.world.time + 1)
    sim.world.run_ticks(25)
    sim.step()
    assert sim.world.count == 6


@pytest.mark.parametrize("speed", [1e6, 1e300, 10**400], ids=["1e6", "1e300", "no float"])
def test_an_absurd_speed_leaves_a_world_that_can_be_saved(speed):
    sim = Simulation(World, saves=True)
    sim.world.time_scale = speed
    sim.advance(100)
    tick = sim.world.tick
    sim.restart()
    assert sim.world.tick >= tick > 10_000


def test_a_game_keeps_its_own_names():
    class Old(Lab):
        paused: bool = False
        time_scale = "metric"

        def sleep(self):
            return "zzz"

    sim = Simulation(Old, saves=True)
    client = sim.join()
    sim.world.paused = True
    sim.advance(1)
    assert client.world.paused and not client.clock.paused and sim.world.count >= 20
    sim.restart()
    assert (sim.world.paused, sim.world.time_scale, sim.world.sleep()) == (True, "metric", "zzz")
    assert runtime_of(sim.world).ticker.tempo is None
    with pytest.raises(RuntimeError, match="Old's own `paused` does not stop time"):
        sim.world.run_ticks()


def test_the_inspectors_pause_is_a_hold_of_its_own():
    sim = Simulation(Lab)
    world, client = sim.world, sim.join()
    world.time_scale = 5
    pause, count = Pause(runtime_of(world)), world.count
    sim.advance(1)
    assert world.count == count and client.clock.paused and not world.paused
    world.paused = True
    world.run_ticks(10)
    pause.step(2)
    sim.advance(1)
    assert world.count == count + 2
    pause.end()
    sim.advance(1)
    assert world.count == count + 10 and world.paused


@pytest.mark.parametrize("speed", [0, *SPEEDS])
@pytest.mark.parametrize("is_first", [True, False])
def test_time_outs_keep_to_real_time_whenever_they_began(speed, is_first):
    async def wait_in_vain():
        with pytest.raises(RpcError, match="no answer in time"):
            await asked.call(FunctionHandler.of(Quiz.pick), timeout=2)
        sim.world.note(1)

    class Idle(Lab):
        def on_create(self):
            pass

    sim = Simulation(Idle)
    (_, asked), (dropping, dropped) = seat(sim, provide=[Deaf()]), seat(sim)
    if is_first:
        hold(sim.world, speed)
    sim.world.start_task(wait_in_vain())
    asked.ask(FunctionHandler.of(Quiz.pick), then=sim.world.note, timeout=2, default=0)
    sim.network(dropping).drop(100)
    sim.advance(1)
    hold(sim.world, speed)
    kinds = []
    runtime_of(sim.world).inputs.observers.append(lambda input, _: kinds.append(input.kind))
    sim.advance(0.9)
    assert dropped.alive and sim.world.answers == []
    sim.advance(0.2)
    assert not dropped.alive and sim.world.answers == [0, 1]
    assert kinds.count(Kind.TIMEOUT) == 3


def test_a_question_to_one_who_leaves_ends_though_its_leaving_pauses_the_world():
    class Patient(Lab):
        def on_leave(self, player):
            self.paused = True

    sim = Simulation(Patient)
    client, player = seat(sim, provide=[Deaf()])
    player.ask(FunctionHandler.of(Quiz.pick), then=sim.world.note, timeout=60, default=4)
    sim.leave(client)
    sim.step()
    assert sim.world.answers == [4]


def test_a_bot_gives_its_default_in_world_time():
    sim = Simulation(Lab, saves=True)
    sim.world.paused = True
    sim.advance(5)
    sim.world.add_bot().ask(FunctionHandler.of(Quiz.pick), then=sim.world.note, default=4)
    sim.restart()
    sim.advance(60)
    assert sim.world.answers == []
    sim.world.run_ticks()
    sim.advance(0)
    assert sim.world.answers == [4]


@pytest.mark.parametrize("speed", [0, 100])
def test_an_empty_world_closes_in_real_time(speed):
    sim = Simulation(World)
    client = sim.join(name="spare")
    hold(sim.worlds[1], speed)
    sim.leave(client)
    sim.advance(299)
    assert len(sim.worlds) == 2
    sim.advance(2)
    assert len(sim.worlds) == 1


@pytest.mark.parametrize("speed", [0, 0.5, 1, 20])
@pytest.mark.parametrize("stop", [Simulation.restart, Simulation.crash])
def test_it_is_saved_and_time_outs_stand_still_while_it_is_down(stop, speed):
    class Lasting(Lab):
        grace_period = 20

        def on_create(self):
            pass

    sim = Simulation(Lasting, saves=True)
    sim.world.time_scale = 7
    sim.advance(3)
    hold(sim.world, speed)
    client, player = seat(sim, provide=[Deaf()])
    player.ask(FunctionHandler.of(Quiz.pick), then=sim.world.note, timeout=20, default=4)
    sim.network(client).drop(10_000)
    sim.advance(10)
    time = sim.world.time
    stop(sim, 1000)
    assert (sim.world.paused, sim.world.time_scale) == (not speed, speed or 1)
    assert sim.world.time == pytest.approx(time, abs=1.1 * speed)
    sim.advance(9.5)
    assert sim.world.players and sim.world.answers == []
    sim.advance(1.7)
    assert not sim.world.players and sim.world.answers == [4]


@pytest.mark.parametrize("world", [World, Lab])
@pytest.mark.parametrize("stop", [Simulation.restart, Simulation.crash])
def test_a_slow_world_gets_on_though_it_is_stopped_more_often_than_it_ticks(stop, world):
    sim = Simulation(world, saves=True)
    sim.world.time_scale, first = 0.01, sim.world.tick
    for _ in range(10):
        sim.advance(4.1)
        stop(sim)
    lost = 2 if stop is Simulation.crash else 0  # up to a second each time
    assert 8 - lost <= sim.world.tick - first <= 8


def test_steps_that_are_left_go_on_after_a_restart():
    sim = Simulation(Lab, saves=True)
    sim.world.paused, count = True, sim.world.count
    pause = Pause(runtime_of(sim.world))
    sim.world.run_ticks(50)
    pause.abandon()
    sim.restart()
    sim.advance(1)
    assert sim.world.count == count + 50


def test_a_world_that_stays_paused_is_not_blamed_for_its_workers_deaths():
    sim = Simulation(Lab, saves=True)
    sim.world.paused = True
    for seconds in range(3, 10):
        sim.advance(seconds)
        sim.crash()
    assert sim.world.paused


def test_an_old_client_is_turned_away_before_it_could_get_the_time_wrong():
    sim = Simulation(Lab)
    old, new = RawClient(sim).join(name=sim.world.name), watcher(sim)
    sim.world.paused, sim.world.time_scale = False, 1
    sim.step()
    assert not old.is_closed and frames_of(new)[-1].timing is None
    sim.world.paused = True
    sim.step()
    late = RawClient(sim).join(name=sim.world.name)
    for client in (old, late):
        assert client.goodbye.code == "version_mismatch" and '"time"' in client.goodbye.reason
        assert all(frame.timing is None for frame in frames_of(client))
    assert frames_of(new)[-1].timing.paused and len(sim.world.players) == 1
