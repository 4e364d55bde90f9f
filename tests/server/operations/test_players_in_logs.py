"""Each line about a call or a player says which player, and no other line does."""

import asyncio
import io
import logging
import time

import pytest

from thinkwheel import (
    ClientInterface,
    Entity,
    FunctionHandler,
    Player,
    Spatial,
    Spectators,
    World,
    rpc,
    serve,
)
from thinkwheel.operations.logs import TEXT_FORMAT, PlayerLogFilter
from thinkwheel.serving import watchdog
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed, connect

of = FunctionHandler.of
log = logging.getLogger("game")


class Screen(ClientInterface):
    def pick(self) -> int: ...


class Vase(Entity):
    def think(self):
        log.info("a think")

    def on_despawn(self):
        log.info("a vase broke")


class Cart(Spatial):
    @rpc(predicted=True)
    def step(self, dx: float) -> None:
        self.x += 1 / (dx - 1)


class Guest(Player):
    def think(self):
        raise ValueError


async def fail_soon(text):
    await asyncio.sleep(0.1)
    log.info(text)
    raise ValueError


class Hall(World[Guest]):
    spectators = Spectators()

    def authenticate(self, token, options):
        return token

    def on_join(self, player):
        log.info("on_join")
        if player.identity == "unlucky":
            raise ValueError

    def on_spectate(self, spectator):
        log.info("on_spectate")

    def on_drop(self, player):
        log.info("on_drop")

    def on_resume(self, player):
        log.info("on_resume")

    def on_leave(self, player):
        self.spawn(Vase()).despawn()
        raise ValueError

    def picked(self, choice: int) -> None:
        log.info("picked")
        raise ValueError

    @rpc(who="anyone")
    def hit(self, other: Guest) -> None:
        log.info("%r was hit", other)
        self.spawn(Vase()).set_next_think(self.time + 1)
        other.start_task(fail_soon("in a task"))
        raise ValueError

    @rpc(who="anyone")
    async def gather(self) -> None:
        await asyncio.gather(fail_soon("gathered"))

    @rpc(who="anyone")
    def expel(self, other: Guest) -> None:
        other.kick("out")
        log.info("expelled")


@pytest.fixture
def lines(caplog):
    """`lines()` gives each message since the last look, with the identity that it is about."""

    def take():
        found = [(r.getMessage(), r.player_fields.get("identity")) for r in caplog.records]
        caplog.clear()
        return found

    caplog.set_level(logging.DEBUG)
    caplog.handler.addFilter(players := PlayerLogFilter(identities=True))
    yield take
    caplog.handler.removeFilter(players)


@pytest.fixture
def hall(lines):
    sim = Simulation(Hall)
    clients = sim.join(token="ada"), sim.join(token="bob")
    sim.step()
    return sim, *clients, sim.world.players[3]


def test_a_seat_from_join_to_leave(lines):
    sim = Simulation(Hall)
    client = sim.join(token="ada")
    sim.network(client).drop(1)
    sim.advance(5)
    sim.leave(client)
    assert lines() == [
        ("opened Hall 'main'", None),
        ("on_join", "ada"),
        ("Guest#2 joined Hall 'main'", "ada"),
        ("Guest#2 dropped from Hall 'main'", "ada"),
        ("on_drop", "ada"),
        ("Guest#2 resumed in Hall 'main'", "ada"),
        ("on_resume", "ada"),
        ("Guest#2 left Hall 'main'", "ada"),
        ("a vase broke", "ada"),
        ("Hall.on_leave failed in Hall#1", "ada"),
    ]


def test_a_failed_join_and_a_spectator(lines, caplog):
    sim = Simulation(Hall)
    with pytest.raises(ConnectionClosed):
        sim.join(token="unlucky")
    assert ("a join to Hall 'main' failed", "unlucky") in lines()
    sim.join(token="eve", spectate=True)
    tags = [record.player_tag for record in caplog.records]
    assert tags == [" [world='Hall' world_name='main' spectator=1 identity='eve']"] * 2


def test_a_call_and_its_task_are_the_callers_but_a_think_that_it_set_is_not(hall, lines):
    sim, ada, _, bob = hall
    lines()
    ada.send(of(Hall.hit, other=bob.id))
    sim.advance(2)
    assert lines() == [
        ("Guest#3 was hit", "ada"),
        ("Hall.hit on Hall#1 failed for Guest#2", "ada"),
        ("a one-way call from Guest#2 failed: 'Hall.hit: it failed on the server'", "ada"),
        ("in a task", "ada"),
        ("task of Guest#3 failed for Guest#2", "ada"),
        ("a think", None),
    ]


def test_async_calls_that_overlap_keep_their_own_callers(hall, lines):
    sim, ada, bob, _ = hall
    lines()
    ada.send(of(Hall.gather))
    bob.send(of(Hall.gather))
    sim.advance(1)
    assert [who for _, who in sorted(lines())] == ["ada", "bob"] * 3


def test_a_kick_is_about_the_one_kicked(hall, lines):
    sim, ada, _, bob = hall
    lines()
    sim.call(ada, of(Hall.expel, other=bob.id))
    assert dict(lines()) == {
        "closing a connection: kicked 'out'": "bob",
        "Guest#3 left Hall 'main'": "bob",
        "a vase broke": "bob",
        "Hall.on_leave failed in Hall#1": "bob",
        "expelled": "ada",
    }


def test_what_the_server_starts_for_a_player(hall, lines):
    sim, _, _, bob = hall
    lines()
    bob.ask(of(Screen.pick), then=sim.world.picked, default=0)
    bob.start_task(fail_soon("its own task"))
    bob.set_next_think(sim.world.time + 1)
    sim.advance(2)
    log.info("%r and %r won", Guest(), bob)
    assert [who for _, who in lines()] == ["bob"] * 6


def test_a_step_that_fails(hall, lines):
    sim, ada, _, _ = hall
    cart = sim.world.spawn(Cart(), owner=sim.world.players[2])
    sim.advance(1)
    lines()
    ada.steer(ada.entities[cart.id], lambda: {"dx": 1})
    sim.advance(0.5)
    assert [who for line, who in lines() if "step of Cart#4 failed" in line] == ["ada"]


async def test_the_watchdog_names_the_caller(lines, caplog, monkeypatch):
    class Queue(World):
        def authenticate(self, token, options):
            return token

        @rpc(who="anyone")
        def block(self) -> None:
            while "Queue.block" not in caplog.text:
                time.sleep(0.01)

    monkeypatch.setattr(watchdog, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(watchdog, "HELD_SECONDS", 0.05)
    async with serve(Queue, port=0) as server, connect(server.url, token="ada") as client:
        await client.call(of(Queue.block))
    assert {who for line, who in lines() if "Queue.block" in line} == {"ada"}


@pytest.mark.parametrize("identities", [False, True])
def test_as_text_an_identity_is_shown_only_on_request_and_stays_text(caplog, identities):
    caplog.set_level(logging.INFO)
    handler = logging.StreamHandler(written := io.StringIO())
    handler.addFilter(PlayerLogFilter(identities=identities))
    handler.setFormatter(logging.Formatter(TEXT_FORMAT))
    sim = Simulation(Hall)
    log.addHandler(handler)
    try:
        sim.join(token="zoë']: %s\n\x1b[2J\u2028\u202e\"")
        log.info("nobody")
    finally:
        log.removeHandler(handler)
    identity = r""" identity='zoë\']: %s\n\x1b[2J\u2028\u202e"'""" if identities else ""
    assert [line.partition(" INFO ")[2] for line in written.getvalue().splitlines()] == [
        f"game [world='Hall' world_name='main' player=2{identity}]: on_join",
        "game: nobody",
    ]
