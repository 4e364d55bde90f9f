import asyncio

import pytest

from tests.support.calls import call
from thinkwheel import FunctionHandler, Player, World, rpc, ui
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed


class Room(World):
    @rpc(who="anyone")
    async def race(self) -> list[int]:
        lock, order = asyncio.Lock(), []

        async def run(seconds):
            await asyncio.sleep(seconds)
            async with lock:
                order.append(seconds)

        async with asyncio.timeout(9), asyncio.TaskGroup() as group:
            for seconds in (3, 1, 2):
                group.create_task(run(seconds))
        return order


def test_asyncio_in_game_code_takes_virtual_time_and_latency_counts_each_way():
    sim = Simulation(Room, latency=0.25)
    client, began = sim.join(), sim.now
    assert call(sim, client, Room.race) == [1, 2, 3]
    assert sim.now - began == pytest.approx(3.5)


class Shop(World):
    bought: list[str] = []

    @rpc(who="anyone", durable=True)
    def buy(self, what: str) -> None:
        self.bought.append(what)

    def on_join(self, player):
        row = ui.Button(ui.item, name="buy", on_click=FunctionHandler.of(self.buy, ui.item))
        player.show("shop", ui.List(["hat", "cape"], row))


@pytest.mark.parametrize("latency", [0, 0.3])
def test_a_click_returns_once_the_client_sees_its_effects(latency):
    sim = Simulation(Shop, latency=latency, saves=True)
    client = sim.join()
    sim.click(client, "buy", 1)
    assert client.world.bought == ["cape"]
    sim.world.players[client.player_id].show("ad", ui.Modal("Sale"))
    sim.advance(1)
    sim.click(client, "buy")
    assert sim.world.bought == ["cape"]


@pytest.mark.parametrize(("name", "index", "why"), [("by", 0, "mean 'buy'"), ("buy", 2, "are 2")])
def test_a_click_on_nothing_says_what_there_is(name, index, why):
    sim = Simulation(Shop)
    with pytest.raises(LookupError, match=why):
        sim.click(sim.join(), name, index)


def test_a_step_is_a_tick():
    sim = Simulation(Room)
    for ticks in (1, 1, 7, 72_000):
        before = sim.world.tick
        sim.step(ticks)
        assert sim.world.tick == before + ticks


def test_waiting_for_what_never_comes_ends():
    with pytest.raises(TimeoutError):
        Simulation(Room).run(asyncio.Event().wait())


async def test_it_works_inside_an_async_test():
    loop = asyncio.get_running_loop()
    assert Simulation(Room).join().status == "connected"
    assert asyncio.get_running_loop() is loop


@pytest.mark.parametrize("hook", ["on_join", "authenticate"])
def test_a_failed_join_carries_the_servers_exception(hook):
    broken = type(World)("Broken", (World,), {"__module__": __name__, hook: lambda *_: 1 / 0})
    with pytest.raises(ConnectionClosed) as refusal:
        Simulation(broken).join()
    assert isinstance(refusal.value.__cause__, ZeroDivisionError)


def test_mixing_up_the_two_sides_is_explained():
    class Table(World):
        turn: Player | None = None

    with pytest.raises(TypeError, match="class Table itself"):
        Simulation(Table())
    sim = Simulation(Table)
    client = sim.join()
    with pytest.raises(TypeError, match=r"client from this simulation's join\(\), not Player#2"):
        sim.network(sim.world.players[client.player_id])
    with pytest.raises(ValueError, match=r"client's copy; use world\.entities\[2\]"):
        sim.world.turn = client.player


def test_a_click_where_the_last_one_opened_a_dialog_is_no_double_click():
    sim, answers = Simulation(World), []
    client = sim.join()
    dialog = ui.Modal(ui.Button("Yes", name="yes", on_click=answers.append))
    ask = ui.Button(name="ask", anchor="center", on_click=lambda _: client.ui.show("sure", dialog))
    client.ui.show("menu", ask)
    sim.click(client, "ask")
    sim.click(client, "yes")
    assert len(answers) == 1
