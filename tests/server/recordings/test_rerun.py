"""Running a recording again: what comes out the same, and what is said when it does not."""

import asyncio
import os
import platform
import random
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from random import Random
from signal import SIGKILL
from textwrap import dedent
from types import SimpleNamespace

import pytest
from msgspec import Raw, msgpack, structs

from tests.server.recordings.fair import Fair, Guesser, Tent, attempt, of, play_the_fair
from tests.support.cli import thinkwheel
from tests.support.reruns import same_again
from tests.support.swarms import Sheep, scatter
from tests.support.workers import Workers, eventually
from thinkwheel import (
    Entity,
    FunctionHandler,
    Recording,
    RecordingError,
    RpcError,
    ServerOnly,
    Spatial,
    TileMap,
    World,
    rpc,
    ui,
)
from thinkwheel.recordings import recorders
from thinkwheel.recordings.inputs import InputEntry
from thinkwheel.recordings.recorder import Recorder
from thinkwheel.testing import Simulation
from thinkwheel.testing.loop import VirtualLoop
from thinkwheel.testing.rerun import Diverged
from thinkwheel_protocol.wire.messages import Answer

FAIR = "tests.server.recordings.fair"
OUTSIDE = SimpleNamespace(change=None, stall=None)


@pytest.fixture(scope="module")
def fair(tmp_path_factory):
    return play_the_fair(tmp_path_factory.mktemp("fair"))


def test_every_kind_of_input_comes_out_the_same(fair):
    code, out, _ = thinkwheel("rerun", FAIR, fair)
    assert code == 0
    assert re.fullmatch(r"No difference: 1\d\d states and 1\d\d inputs, in 3 runs.\n", out)


def test_and_so_it_does_with_few_states_recorded(tmp_path):
    assert 10 < same_again(play_the_fair(tmp_path, record_rate=2), Fair).frames < 60


def test_a_latest_call_runs_within_the_drop_that_it_was_waiting_at(tmp_path):
    sim = Simulation(Fair, record=tmp_path)
    ann = sim.join(token="ann")
    ann.ui.update()
    ann.ui.key_down("w")
    sim.step()
    ann.send(of(sim.world.players[ann.player_id].point, aim=2))
    sim.advance(0.001)
    sim.network(ann).drop()
    sim.step(2)
    assert any("self.connected=False" in line for line in sim.world.diary)
    same_again(tmp_path, Fair)


class Sulker:
    def guess(self, hint: str) -> int:
        raise RpcError("not playing")


def test_answers_that_refuse_or_do_not_fit_are_taken_as_they_were(tmp_path):
    sim = Simulation(Fair, record=tmp_path)
    ann = sim.join(token="ann", provide=[Sulker()])
    cy = sim.join(token="cy", provide=[Guesser(None)])
    for client in (ann, cy):
        attempt(sim, client.player, "play", seconds=5)
    connection = sim.world.players[cy.player_id]._seat.session.connection
    connection.receive([msgpack.encode(Answer(1, "four"))])
    sim.step()
    outcomes = [each.outcome for each in Recording.open(tmp_path).inputs("answer")]
    assert outcomes == ["refused", "invalid_result"]
    assert [player.guesses for player in sim.world.players.values()] == [[-1]] * 2
    same_again(tmp_path, Fair)


class Desk(World):
    kept: list[FunctionHandler] = []

    @rpc(who="anyone")
    def keep(self, handler: FunctionHandler, price: float = 0) -> None:
        self.kept.append(handler)


def test_a_handler_that_a_client_passes_is_no_more_checked_than_it_was(tmp_path):
    sim = Simulation(Desk, record=tmp_path)
    client = sim.join()
    for function, parameters in [("keep", {"price": "dear"}), ("keep", {"price": 1}), ("no", {})]:
        sim.run(client.world.call("keep", handler=FunctionHandler("Desk", function, parameters)))
    sim.step()
    assert len(sim.world.kept) == 3
    same_again(tmp_path, Desk)


class Pawn(Spatial):
    secret: ServerOnly[list[int]] = list(range(1000))


class Stray(Entity):
    pass


class Lab(World):
    """At tick 5 it does whatever the outside says."""

    count: int = 0
    pawn: Pawn | None = None
    sheep: Sheep | None = None

    def on_create(self):
        self.pawn, self.sheep = self.spawn(Pawn()), self.spawn(Sheep())
        self.spawn(TileMap.from_text("##.\n###", tile_size=10))
        scatter(self.sheep, 3)
        self.sheep.energy = 7
        self.set_next_think(5 / self.tick_rate)

    def think(self):
        if self.tick == 5:
            self.set_next_think(self.time + 1)
            OUTSIDE.change(self)
        else:
            self.count += 1

    @rpc(who="anyone")
    async def fetch(self) -> None:
        await OUTSIDE.change(self)


def record_lab(folder, change):
    OUTSIDE.change = change
    sim = Simulation(Lab, record=folder)
    client = sim.join()
    sim.advance(2)
    return sim, client


def player_of(world):
    return next(iter(world.players.values()))


CHANGES = {
    "Lab#1.count differs: recorded 0, but now 9": lambda w: setattr(w, "count", 9),
    "Pawn#2.x differs: recorded 0.0, but now 1.5": lambda w: setattr(w.pawn, "x", 1.5),
    "Pawn#2.secret[700] differs: recorded 700, but now 0": lambda w: w.pawn.secret.__setitem__(
        700, 0
    ),
    "Pawn#2.secret[1000:] differs: recorded [], but now [1]": lambda w: w.pawn.secret.append(1),
    "Pawn#2.owner differs: recorded None, but now 5": lambda w: setattr(
        w.pawn, "owner", player_of(w)
    ),
    "Pawn#2.emit('boom') differs: recorded False, but now True": lambda w: w.pawn.emit("boom"),
    "Pawn#2.teleport() differs: recorded False, but now True": lambda w: w.pawn.teleport(0, 0),
    "Pawn#2 is in the recording, but not in the game": lambda w: w.pawn.despawn(),
    "Stray#6 is in the game, but not in the recording": lambda w: w.spawn(Stray()),
    "Sheep#3.energy[1] differs: recorded 7": lambda w: w.sheep.energy.__setitem__(1, 8),
    "TileMap#4.solid[2, 1] differs: recorded ": lambda w: w.tile_map.solid.__setitem__(
        (2, 1), False
    ),
    "Player#5.seat.screens differs: recorded []": lambda w: player_of(w).show("a", ui.Text("b")),
    "the game has closed the world, but the recording goes on": lambda w: w.close(),
    "Lab#1.locked differs: recorded False, but now True": lambda w: setattr(w, "locked", True),
}


@pytest.fixture(scope="module")
def quiet_lab(tmp_path_factory):
    record_lab(folder := tmp_path_factory.mktemp("lab"), lambda world: None)
    same_again(folder, Lab)
    return folder


@pytest.mark.parametrize("told", CHANGES)
def test_each_kind_of_state_is_compared_on_its_own_tick(told, quiet_lab):
    OUTSIDE.change = CHANGES[told]
    with pytest.raises(Diverged, match=re.escape(f"at tick 5, {told}")):
        same_again(quiet_lab, Lab)


@pytest.mark.parametrize("read", [time.time_ns, lambda: random.getrandbits(50)])
def test_a_game_that_reads_the_outside_has_its_first_difference_named(read, tmp_path):
    record_lab(tmp_path, lambda world: setattr(world, "count", read() % 2**50))
    with pytest.raises(Diverged, match=r"tick 5, Lab#1.count differs: recorded \d+, but now \d+$"):
        same_again(tmp_path, Lab)


def test_what_the_host_program_does_is_a_difference(tmp_path):
    sim, _ = record_lab(tmp_path, lambda world: None)
    sim.world.count = 7
    sim.step()
    with pytest.raises(Diverged, match="count differs: recorded 7, but now 1"):
        same_again(tmp_path, Lab)


async def spin(world):
    asyncio.get_running_loop().call_later(0, spin_again)
    await asyncio.Event().wait()


def spin_again():
    asyncio.get_running_loop().call_later(0, spin_again)


@pytest.mark.parametrize(
    ("service", "told"),
    [
        (lambda _: asyncio.open_connection("127.0.0.1", 1), "recorded waits, but now internal"),
        (lambda _: asyncio.Event().wait(), "waiting for something that is not in the recording"),
        (spin, "waiting for something that is not in the recording"),
    ],
)
def test_a_task_that_waits_for_the_outside_does_not_hang_it(service, told, tmp_path):
    sim, client = record_lab(tmp_path, lambda world: None)
    OUTSIDE.change = lambda world: asyncio.sleep(0.1)
    attempt(sim, client.world, "fetch")
    OUTSIDE.change = lambda world: None if world.tick == 5 else service(world)
    with pytest.raises(Diverged, match=f"the task 'fetch' of Lab#1 from player 5 .*{told}"):
        same_again(tmp_path, Lab)


class Relay(World):
    """Its tasks race each other, on a loop that is often late."""

    log: ServerOnly[list[str]] = []

    @rpc(who="anyone")
    async def race(self, seed: int) -> None:
        await self.leg(Random(seed), 3, str(seed))

    async def leg(self, random, depth, name):
        seconds = random.choice([0, 0.01, 0.02, 0.03])
        if not depth:
            await random.choice([asyncio.sleep, self.sleep])(seconds)
        else:
            legs = [self.leg(Random(random.random()), depth - 1, f"{name}.{n}") for n in range(2)]
            tasks = [*map(asyncio.ensure_future, legs)]
            with suppress(TimeoutError):
                match random.randrange(4):
                    case 0:
                        await asyncio.wait_for(asyncio.gather(*tasks), seconds + 0.02)
                    case 1:
                        async with asyncio.timeout(seconds + 0.02):
                            await asyncio.gather(*tasks)
                    case 2:
                        await asyncio.wait(tasks, timeout=seconds + 0.01)
                    case 3:
                        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            name += str([task.done() for task in tasks])
        self.log.append(name)
        OUTSIDE.stall(random.choice([0, 0, 0, 0.015]))


@pytest.mark.parametrize("seed", range(int(os.getenv("SEEDS", 4))))
def test_tasks_that_race_on_a_late_loop_wake_as_they_did(seed, tmp_path):
    sim = Simulation(Relay, record=tmp_path)
    client, OUTSIDE.stall = sim.join(), sim.stall
    for number in range(5):
        client.send(of(Relay.race, seed=seed * 5 + number))
        sim.advance(0.02)
    sim.advance(2)
    OUTSIDE.stall = lambda seconds: None
    assert same_again(tmp_path, Relay).inputs > 100


class Mill(World):
    log: ServerOnly[list[str]] = []

    @rpc(who="anyone")
    async def grind(self, how: str, grain: str) -> None:
        start = partial(asyncio.get_running_loop().run_in_executor, None, int, grain)
        try:
            match how:
                case "at once":
                    flour = await asyncio.to_thread(int, grain)
                case "later":
                    work = start()
                    await asyncio.sleep(0.02)
                    self.log.append(f"{work.done()=}")
                    flour = await work
                case "in time":
                    flour = await asyncio.wait_for(start(), 0.02)
        except (TimeoutError, ValueError) as error:
            flour = repr(error)
        self.log.append(f"{how}: {flour}")


@pytest.mark.parametrize("seconds", [0, 0.01, 0.02, 0.1])
@pytest.mark.parametrize("how", ["at once", "later", "in time"])
def test_a_thread_ends_when_it_did(how, seconds, tmp_path, monkeypatch):
    """On Python 3.15, the future of a quick one can be done before it is returned."""

    def run_in_executor(loop, executor, function, *arguments):
        def end():
            with suppress(asyncio.InvalidStateError):
                try:
                    future.set_result(function(*arguments))
                except ValueError as error:
                    future.set_exception(error)

        future = loop.create_future()
        loop.call_later(seconds, end) if seconds else end()
        return future

    with monkeypatch.context() as patch:
        patch.setattr(VirtualLoop, "run_in_executor", run_in_executor)
        sim = Simulation(Mill, record=tmp_path)
        client = sim.join()
        for grain in ("7", "grit"):
            attempt(sim, client.world, "grind", how=how, grain=grain)
        sim.advance(1)
    results = [line for line in sim.world.log if line.startswith(how)]
    if how == "in time" and seconds > 0.02:
        assert results == ["in time: TimeoutError()"] * 2
    elif how != "in time" or seconds < 0.02:
        assert results[0] == f"{how}: 7" and "ValueError" in results[1]
    same_again(tmp_path, Mill)


SHOP = """
from thinkwheel import RpcError, World, rpc

class Shop(World):
    gold: int = 0

    @rpc(who="anyone")
    def sell(self, price: int) -> None:
        self.gold += price
"""


@pytest.fixture
def shop(tmp_path):
    """Reruns the recording of a sale on a game with one change."""
    exec(SHOP, game := {"__name__": __name__})
    sim = Simulation(game["Shop"], record=tmp_path / "recordings")
    attempt(sim, sim.join(token=None).world, "sell", price=5)
    sim.step()

    def rerun(old="", new="", *arguments):
        (tmp_path / "shop.py").write_text(dedent(SHOP).replace(old, new))
        return thinkwheel("rerun", tmp_path / "shop.py", tmp_path / "recordings", *arguments)

    return rerun


SALE = "the call 'sell' of Shop#1 from player 2"


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("+= price", "+= price + 1", "at tick 3, Shop#1.gold differs: recorded 5, but now 6"),
        ("gold: int = 0", "gold: int = 0\n    tax: int = 1", "tax differs: recorded <absent>"),
        ("def sell", "def buy", f"{SALE} no longer fits the game: Shop has no rpc 'sell'"),
        ("price: int", "price: str", f"{SALE} no longer fits the game: Shop.sell: parameter"),
        ("self.gold += price", "raise RpcError('shut')", "recorded ok, but now refused ('shut')"),
        ('"anyone"', "lambda *_: False", f"of {SALE} differs: recorded ok, but now forbidden"),
        ("gold: int = 0", "max_players = 0\n    gold: int = 0", "fits the game: all 0 seats"),
        ("gold: int = 0", "tick_rate = 30\n    gold: int = 0", "tick_rate is 30, and was 20"),
    ],
)
def test_the_command_says_how_a_changed_game_differs(shop, old, new, told):
    code, out, err = shop(old, new)
    assert (code, out) == (1, "") and told in err


def test_a_difference_comes_with_a_word_on_another_platform(shop, monkeypatch):
    assert "recorded with" not in shop("+= price", "-= price")[2]
    then = recorders.made_with()
    monkeypatch.setattr(recorders, "made_with", lambda: "a later one")
    assert f"It was recorded with {then}, and this is a later one." in shop("+= price", "-= 1")[2]
    assert f"Python {platform.python_version()} on {sys.platform}" in then


def test_game_code_that_never_returns_is_interrupted(shop):
    code, _, err = shop("self.gold += price", "while True: self.gold += 0", "--stuck-seconds", 0.05)
    assert code == 1 and "but now internal ('Stuck: it has run for more than 0.05 s')" in err


def test_a_recording_of_another_game_is_refused(shop):
    code, _, err = shop("class Shop", "class Inn")
    assert code == 3 and "its world is Shop, and the game has Inn" in err


def copy_of(fair, folder):
    for part in fair.iterdir():
        (folder / part.name).write_bytes(part.read_bytes())
    return sorted(folder.iterdir())


def flip(part):
    data = bytearray(part.read_bytes())
    data[len(data) // 2] ^= 1
    part.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (flip, "is damaged at byte"),
        (lambda part: part.write_bytes(part.read_bytes()[:-5]), "is cut off after byte"),
        (lambda part: part.write_bytes(b"junk"), "does not start as a recording does"),
        (lambda part: part.rename(part.with_stem("0001-000002")), "beginning of run 1 has been"),
    ],
)
def test_what_cannot_be_compared_is_no_success(harm, told, fair, tmp_path):
    harm(copy_of(fair, tmp_path)[0])
    code, out, err = thinkwheel("rerun", FAIR, tmp_path)
    assert (code, out) == (3, "") and told in err
    assert "could not compare all of it; the rest has no difference" in err


@pytest.mark.parametrize("seed", range(int(os.getenv("SEEDS", 3))))
def test_inputs_that_make_no_sense_get_a_clear_error(seed, tmp_path, monkeypatch):
    """Each is well formed, and has one part of another."""
    random, seen, put = Random(seed), [], Recorder._put

    def spoiled(entry):
        if isinstance(entry, Raw):
            entry = msgpack.decode(entry, type=InputEntry)
        if isinstance(entry, InputEntry) and entry.kind not in ("step", "task"):
            seen.append(entry)
            if random.random() < 0.1:
                name = random.choice(InputEntry.__struct_fields__)
                entry = structs.replace(entry, **{name: getattr(random.choice(seen), name)})
        return entry

    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "_put", lambda self, entries: put(self, [*map(spoiled, entries)]))
        folder = play_the_fair(tmp_path)
    assert seen[-1].kind == "close"
    assert thinkwheel("rerun", FAIR, folder).code in (0, 1, 3)


def test_from_a_recording_comes_the_world_at_any_tick(fair):
    recording = Recording.open(fair)
    for tick in (1, 16, 17, 36, 54, 95, 96, 99, 110):
        sim, state = Simulation.from_recording(Fair, fair, tick=tick), recording.state_at(tick)
        assert (sim.world.tick, sim.worlds) == (tick, [sim.world])
        assert sim.world.diary == state.world.fields["diary"]
        assert [*sim.world.entities] == [*state.entities][1:]
    for tick in (0, 10_000):
        with pytest.raises(RecordingError, match=f"has ticks 1 to 1.., and not {tick}"):
            Simulation.from_recording(Fair, fair, tick=tick)
    with pytest.raises(RecordingError, match="records Fair, not Tent"):
        Simulation.from_recording(Tent, fair)


def test_that_world_goes_on_with_its_tasks_and_can_be_joined_saved_and_restarted(fair):
    race = [each for each in Recording.open(fair).inputs("call") if each.name == "race"][1]
    sim = Simulation.from_recording(Fair, fair, tick=race.tick + 2, saves=True, other_worlds=[Tent])
    assert [player.connected for player in sim.world.players.values()] == [True, True]
    said, began = len(sim.world.diary), sim.now
    sim.advance(1)
    assert [line.split(": ")[1] for line in sim.world.diary[said:]] == [
        *("snail is in", "the race is called off", "OVER")
    ]
    assert (sim.world.tick, sim.now) == (race.tick + 22, began + 1)

    ann = sim.join(token="ann")
    assert ann.player_id == 4 and sim.join(token="dee").player_id > 10
    attempt(sim, ann.player, "open_tent", name="blue")
    sim.restart()
    sim.advance(0.9)
    assert any("a tent has opened" in line for line in sim.world.diary)
    assert ann.status == "connected"


def test_a_world_of_any_name_can_be_brought_back_and_a_difference_is_raised(tmp_path):
    OUTSIDE.change = lambda world: None
    sim = Simulation(Tent, other_worlds=[Lab], record=tmp_path)
    address = sim.run(sim.world.create_world(Lab))
    sim.advance(2)
    [folder] = tmp_path.glob("Lab-*")
    again = Simulation.from_recording(Lab, folder)
    assert (again.join().world_name, again.world.count) == (address.name, 1)
    OUTSIDE.change = lambda world: world.pawn.despawn()
    with pytest.raises(RecordingError, match="at tick 5, Pawn#2 is in the recording"):
        Simulation.from_recording(Lab, folder)


async def test_a_real_server_with_real_clients(crowd, tmp_path, monkeypatch):
    """Through real timers, a pause, full speed, a restart and a kill, with other hashes."""
    folder = tmp_path / "recordings"
    monkeypatch.setenv("THINKWHEEL_RECORD", str(folder))
    monkeypatch.setenv("PYTHONHASHSEED", "1")

    async def play(ann, bob):
        [cart] = (each for each in ann.entities.of("Cart") if each.owner is ann.player)
        stop = ann.steer(cart, lambda: {"dx": 1})
        races = (each.player.call("race", seconds=0.21) for each in (ann, bob, ann, bob))
        await asyncio.gather(*races, ann.player.call("shoot"), bob.player.call("play", seconds=0.1))
        stop()
        await ann.player.call("buy", order={"flavors": ["mint"]})
        for paused, scale in ((True, 1), (False, 0), (False, 1)):
            await ann.world.call("set_pace", paused=paused, scale=scale)
            await bob.player.call("race", seconds=0.01)
        await ann.player.call("open_tent", name="")

    def has_all():
        [recording] = (each for each in Recording.all_in(folder) if each.world == "Fair")
        return sum(1 for _ in recording.inputs("create_world")) == 2 and recording.path

    async with Workers(FAIR, "--store", tmp_path / "saves.db") as workers:
        for signal in ((), (SIGKILL,)):
            worker = await workers.start_one()
            ann = await crowd.join(worker, "Fair", token="ann", provide=[Guesser()])
            bob = await crowd.join(worker, "Fair", token="bob", provide=[Guesser(None)])
            await play(ann, bob)
            if signal:
                await eventually(has_all)
            await worker.end(*signal)

    command = [sys.executable, "-m", "thinkwheel", "rerun", FAIR, has_all()]
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert done.returncode == 0 and "in 2 runs" in done.stdout, done.stderr
