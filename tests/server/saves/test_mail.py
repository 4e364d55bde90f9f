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

    def write(self, to: str, number: int, create: bool = False) -> None:
        self.sent.append(number)
        handler = FunctionHandler.of(Post.read, number=number)
        self.send_to(WorldAddress("Post", to), handler, create=create)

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


def received(sim):
    return {world.name: world.received for world in sim.worlds if world is not sim.world}


@pytest.mark.parametrize("saves", [False, True])
def test_one_may_create_its_world(saves):
    sim = Simulation(Post, saves=saves)
    for number, create in enumerate([False, True, False, True]):
        sim.world.write("new", number, create)
    sim.advance(0.1)
    assert received(sim) == {"new": [1, 2, 3]}


def test_one_may_create_a_world_in_place_of_one_that_has_just_closed():
    sim = Simulation(Post)
    one, two = offices(sim)
    two.received.append(0)
    two.close()
    sim._host.runtimes["Post", "other"].flush()
    one.write("other", 1, create=True)
    sim.advance(0.1)
    assert received(sim) == {"other": [1]}


def test_no_world_is_created_under_a_name_that_could_not_be_joined():
    with pytest.raises(ValueError, match="1 to 64 printable characters"):
        Simulation(Post).world.write("x" * 65, 1, create=True)


@pytest.mark.parametrize("seed", range(10))
def test_worlds_are_created_once_through_crashes_and_failed_writes(seed):
    random, sim = Random(seed), Simulation(Post, saves=True)
    for number in range(40):
        sim.world.write(f"n{number // 2}", number, create=True)
        sim.store.is_failing = random.random() < 0.1
        sim.advance(random.choice([0, 0.003, 0.007, 0.012, 0.022, 0.032, 0.05, 1]))
        sim.store.is_failing = False
        if random.random() < 0.3:
            random.choice([sim.crash, sim.restart])()
    sim.advance(3)
    theirs = [sim.run(sim._host.open(Post, f"n{n}", None)).received for n in range(20)]
    assert [number for numbers in theirs for number in numbers] == sim.world.sent != []


VAULT = """
class Town(World):
    pass

class Bank(World):
    gold: int = 0

    def on_create(self) -> None:
        self.gold = {}

    def pay(self) -> None:
        self.gold += 1
"""


@pytest.mark.parametrize(
    ("is_hosted", "complaint"),
    [(False, "Bank 'ann' waits for a worker"), (True, "opening Bank 'ann' failed")],
)
def test_one_whose_world_cannot_be_created_waits_for_code_that_can(
    is_hosted, complaint, monkeypatch, caplog
):
    old = version(monkeypatch, VAULT.format("1 // 0"))
    sim = Simulation(old.Town, other_worlds=[old.Bank] * is_hosted, saves=True)
    sim.world.send_to(WorldAddress("Bank", "ann"), FunctionHandler("Bank", "pay"), create=True)
    sim.advance(10)
    assert caplog.text.count(complaint) == 1
    sim._others = ()
    sim.restart(world=version(monkeypatch, VAULT.format(10)).Bank)
    sim.advance(3)
    assert {world.name: world.gold for world in sim.worlds} == {"main": 10, "ann": 11}


def test_one_creates_no_twin_of_a_world_whose_class_was_renamed(monkeypatch):
    sim = Simulation(version(monkeypatch, VAULT.format(10)).Bank, saves=True)
    sim.run(sim._host.open(type(sim.world), "ann", None)).gold = 50
    renamed = VAULT.format(10).replace("Bank", "Safe") + "    migrations = {'Bank': 'Safe'}"
    sim.restart(world=version(monkeypatch, renamed).Safe)
    # As a worker with the old code leaves it, if it stops after this one has started.
    sim.store._database._connection.execute(
        "UPDATE thinkwheel_worlds SET class = 'Bank' WHERE name = 'ann'"
    )
    sim.world.send_to(WorldAddress("Safe", "ann"), FunctionHandler("Safe", "pay"), create=True)
    sim.advance(3)
    assert {world.name: world.gold for world in sim.worlds} == {"main": 10, "ann": 51}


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
