import asyncio
from math import inf, nan
from typing import Annotated, NamedTuple

import pytest
from msgspec import Meta, Struct

import thinkwheel_client
from tests.support.calls import call, fails, seat, unchecked
from tests.support.logs import errors
from tests.support.wire import RawClient
from thinkwheel import (
    Entity,
    FunctionHandler,
    HandlerError,
    Limits,
    Player,
    RpcError,
    Transient,
    World,
    rpc,
)
from thinkwheel.testing import Simulation

of = FunctionHandler.of


class Loot(NamedTuple):
    gold: int
    source: Entity


class Order(Struct):
    item: str

    def __post_init__(self):
        {"tea": 1}[self.item]


class Door(Entity):
    health: int = 100
    angle: float = 0.0
    key_holder: Player | None = None

    @rpc
    def hit(self, damage: Annotated[int, Meta(ge=1, le=10)] = 1) -> int:
        self.health -= damage
        return self.health

    @rpc(who=lambda door, player: door.key_holder is player)
    def unlock(self) -> Loot:
        return Loot(3, self)

    @rpc(who="anyone")
    def knock(self, word: str = "", with_item: Entity | None = None) -> Player | None:
        self.world.log.append(word)
        return self.world.caller

    @rpc(who="anyone", latest=True)
    def swing(self, angle: float) -> None:
        self.angle = angle
        self.world.log.append(angle)

    @rpc(who="anyone")
    async def wait(self, seconds: float) -> Player | None:
        self.world.log.append("began")
        try:
            await asyncio.sleep(seconds)
        finally:
            self.world.log.append("ended")
        self.health -= 1
        return self.world.caller

    @rpc
    def jam(self, politely: bool) -> None:
        self.health = 1
        raise RpcError("it is stuck") if politely else KeyError("hunter2")

    @rpc
    def lie(self) -> int:
        return "hunter2"

    @rpc
    def buy(self, order: Order) -> None: ...

    def repair(self) -> None:
        self.health = 100


class Gate(Door):
    def hit(self, damage=5):
        return -damage


class House(World):
    log: Transient[list] = []


@pytest.fixture
def sim():
    return Simulation(House)


@pytest.fixture
def door(sim):
    return sim.world.spawn(Door())


@pytest.fixture
def client(sim, door):
    client, door.owner = seat(sim)
    sim.step(2)
    return client


def test_a_call_returns_once_the_replica_shows_its_effects(sim, door, client):
    async def hit():
        replica = client.entities[door.id]
        return await replica.call("hit", damage=2), replica.health

    assert sim.run(hit()) == (98, 98)


def test_a_reply_with_no_changes_does_not_wait_for_a_tick(sim, door, client):
    before = sim.now
    assert call(sim, client, door.knock) is client.player
    assert sim.now == before
    assert sim.world.caller is None


def test_only_the_owner_may_call_by_default(sim, door, client):
    with fails("forbidden"):
        call(sim, sim.join(), door.hit)
    door.owner = None
    with fails("forbidden"):
        call(sim, client, door.hit)
    assert door.health == 100


def test_a_predicate_decides_and_outputs_have_names(sim, door, client):
    with fails("forbidden"):
        call(sim, client, door.unlock)
    door.key_holder = door.owner
    loot = call(sim, client, door.unlock)
    assert (loot.gold, loot.source) == (3, client.entities[door.id])


def test_an_override_wins_and_keeps_the_rules(sim, door, client):
    gate = sim.world.spawn(Gate(), owner=door.owner)
    stranger = sim.join()
    assert sim.call(client, FunctionHandler("Door", "hit", {}, gate.id)) == -5
    with fails("invalid_parameter"):
        sim.call(client, unchecked(gate, "hit", damage=11))
    with fails("forbidden"):
        sim.call(stranger, unchecked(gate, "hit"))


@pytest.mark.parametrize("name", ["repair", "despawn", "think", "__init__", "health", "world.x"])
def test_only_rpcs_can_be_reached(sim, door, client, name):
    with fails("unknown_function"):
        sim.call(client, unchecked(door, name))


def test_a_hidden_a_dead_and_a_made_up_entity_look_alike(sim, door, client):
    hidden, dead = sim.world.spawn(Door()), sim.world.spawn(Door())
    sim.step()
    hidden.audience = []
    dead.despawn()
    messages = set()
    for target in (hidden.id, dead.id, 999):
        with fails("no_target") as as_target:
            sim.call(client, FunctionHandler("Door", "knock", {}, target))
        with fails("invalid_parameter") as as_parameter:
            sim.call(client, unchecked(door, "knock", with_item=target))
        messages.add(f"{as_target.value} {as_parameter.value}".replace(str(target), "N"))
    assert len(messages) == 1
    assert sim.world.log == []


def test_a_target_of_another_class_is_refused(sim, door, client):
    with fails("wrong_target"):
        sim.call(client, FunctionHandler("Gate", "hit", {}, door.id))


@pytest.mark.parametrize("angle", [nan, inf, -inf, "1", None, True, [1.0]])
def test_a_bad_number_is_refused_before_any_game_code(sim, door, angle):
    raw = RawClient(sim).join()
    raw.say(raw.call("swing", door.id, "Door", angle=angle))
    sim.step()
    assert raw.events[-1].code == "invalid_parameter"
    assert sim.world.log == []


def test_any_exception_from_a_structs_own_check_is_a_refusal(sim, door, client):
    with fails("invalid_parameter", "order"):
        sim.call(client, unchecked(door, "buy", order={"item": "ale"}))


def test_an_rpc_error_reaches_the_caller_and_rolls_nothing_back(sim, door, client, caplog):
    assert thinkwheel_client.RpcError is RpcError
    with fails("refused", "it is stuck"):
        call(sim, client, door.jam, politely=True)
    assert client.entities[door.id].health == 1
    assert errors(caplog) == []


@pytest.mark.parametrize("handler", [("jam", {"politely": False}), ("lie", {})])
def test_any_other_failure_is_logged_and_keeps_its_details(sim, door, client, caplog, handler):
    with fails("internal") as caught:
        sim.call(client, unchecked(door, handler[0], **handler[1]))
    assert "hunter2" not in str(caught.value)
    assert "hunter2" in caplog.text


def test_calls_run_in_the_order_sent_whatever_their_kind(sim, door, client):
    client.entities[door.id].send("knock", word="first")
    client.send(of(door.wait, seconds=1))
    call(sim, client, door.knock, word="third")
    assert sim.world.log == ["first", "began", "third"]


def test_only_each_clients_newest_steering_call_in_a_tick_runs(sim, door, client):
    other = sim.join()
    first = client.submit(of(door.swing, angle=1))
    other.send(of(door.swing, angle=2))
    call(sim, client, door.swing, angle=3)
    assert sorted(sim.world.log) == [2, 3]
    assert first.exception().code == "superseded"
    assert client.entities[door.id].angle == door.angle


def test_steering_does_not_run_for_a_player_who_has_been_kicked(sim, door, client):
    client.send(of(door.swing, angle=1))
    sim.advance(0)
    door.owner, player = None, door.owner
    player.kick()
    sim.step()
    assert sim.world.log == []


def test_each_task_has_its_own_caller(sim, door, client):
    other = sim.join()
    slow = client.submit(of(door.wait, seconds=2))
    assert call(sim, other, door.wait, seconds=1) is other.player
    assert sim.run(slow) is client.player
    assert client.entities[door.id].health == 98


def test_a_task_ends_with_its_entity(sim, door, client):
    waiting = client.submit(of(door.wait, seconds=5))
    task = door.start_task(door.wait(5))
    sim.step()
    door.despawn()
    with fails("cancelled"):
        sim.run(waiting)
    assert task.cancelled()
    assert (sim.world.log, door.health) == (["began", "began", "ended", "ended"], 100)


def test_a_task_that_raises_is_logged(sim, door, caplog):
    door.start_task(door.wait("never"))
    sim.step()
    assert errors(caplog) == [f"task of {door!r} failed"]


def test_a_call_times_out(sim, door, client):
    with fails("timeout"):
        sim.run(client.entities[door.id].call("wait", seconds=5, timeout=1))


def test_closing_the_world_fails_pending_calls_and_gives_the_reason(sim, door, client):
    waiting = client.submit(of(door.wait, seconds=5))
    sim.step()
    sim.world.close("game over")
    with fails("outcome_unknown", "game over"):
        sim.run(waiting)
    assert (client.closed.code, client.closed.reason) == ("world_closed", "game over")
    with fails("disconnected"):
        client.send(of(door.hit))


def test_calls_in_flight_are_limited():
    sim = Simulation(House, limits=Limits(calls_in_flight=2))
    door, client = sim.world.spawn(Door()), sim.join()
    calls = [client.submit(of(door.wait, seconds=1)) for _ in range(3)]
    with fails("over_limit"):
        sim.run(calls[2], timeout=0.1)
    sim.run(calls[1])
    assert call(sim, client, door.wait, seconds=0) is client.player


def test_the_world_executes_a_handler_on_its_target(sim, door):
    handler = of(door.hit, damage=4)
    assert handler.target == door.id
    assert sim.world.execute(FunctionHandler.from_json(handler.to_json(), [Door])) == 96
    door.despawn()
    with fails("no_target", r"Door\.hit", HandlerError):
        sim.world.execute(handler)
    with fails("no_target", r"Door\.hit", HandlerError):
        handler.execute(door)


def test_an_rpc_that_could_not_be_checked_fails_at_class_definition():
    with pytest.raises(TypeError, match="who"):

        class Vague(World):
            @rpc
            def start(self) -> None: ...

    with pytest.raises(TypeError, match="amount"):

        class Bare(Entity):
            @rpc
            def pay(self, amount) -> None: ...

    with pytest.raises(TypeError, match="who"):
        rpc(who="everyone")
