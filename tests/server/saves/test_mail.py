"""Handlers between worlds, in virtual time."""

from random import Random

import pytest

from tests.support.logs import errors
from tests.support.saves import stored, version
from thinkwheel import FunctionHandler, World, WorldAddress
from thinkwheel.testing import Simulation


class Post(World):
    sent: list[int] = []
    received: list[int] = []

    def write(self, to: str, number: int) -> None:
        self.sent.append(number)
        self.send_to(WorldAddress("Post", to), FunctionHandler.of(Post.read, number=number))

    def read(self, number: int) -> None:
        self.received.append(number)


def offices(sim):
    return [sim.run(sim._host.open(Post, name, None)) for name in ("main", "other")]


def until_stored(sim):
    while not stored(sim).mail:
        sim.advance(0.001)


@pytest.mark.parametrize("seed", range(20))
def test_each_takes_effect_once_and_in_order_through_crashes_and_failed_writes(seed):
    random, sim = Random(seed), Simulation(Post, saves=True)
    sim.store.commit_seconds = random.choice([0.002, 0.05])
    one, two = offices(sim)
    for number in range(60):
        sender, receiver = random.sample([one, two], 2)
        sender.write(receiver.name, number)
        sim.store.is_failing = random.random() < 0.1
        sim.advance(random.choice([0, 0.001, 0.003, 0.03, 0.06, 1]))
        sim.store.is_failing = False
        if random.random() < 0.2:
            random.choice([sim.crash, sim.restart])()
            one, two = offices(sim)
    sim.advance(3)
    assert one.sent and (one.sent, two.sent) == (two.received, one.received)


def test_one_that_its_world_closes_without_reading_is_dropped_with_a_warning(caplog):
    sim = Simulation(Post, saves=True)
    one, two = offices(sim)
    two.write("main", 1)
    until_stored(sim)
    one.close()
    sim.advance(1)
    assert (one.received, "a handler for Post 'main' is dropped" in caplog.text) == ([], True)


OLD = """
class Bank(World):
    gold: int = 0

    def pay(self, coins: int) -> None:
        self.gold += coins
"""


@pytest.mark.parametrize(
    ("rest", "gold"),
    [
        ("def take(self, coins: int): self.gold += coins\n migrations = {'Bank.pay': 'take'}", 5),
        ("def pay(self, n: int): self.gold += n\n migrations = {'Bank.pay.coins': 'n'}", 5),
        ("def pay(self, coins: int): self.gold -= coins\n migrations = {'Bank.pay': 'old'}", -5),
        ("migrations = {'Bank.pay': None}", 0),
    ],
)
def test_one_that_waits_through_a_deploy_is_migrated_if_it_needs_it(
    monkeypatch, caplog, rest, gold
):
    sim = Simulation(version(monkeypatch, OLD).Bank, saves=True)
    sim.world.send_to(sim.world.address, FunctionHandler("Bank", "pay", {"coins": 5}))
    until_stored(sim)
    sim.crash(world=version(monkeypatch, f"class Bank(World):\n gold: int = 0\n {rest}").Bank)
    sim.advance(2)
    assert (sim.world.gold, stored(sim).mail, errors(caplog)) == (gold, [], [])
