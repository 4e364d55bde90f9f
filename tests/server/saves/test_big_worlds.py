"""A big world shares the loop through all of its life. Time here passes by the work done."""

import asyncio
import gc
import sys
from contextlib import contextmanager
from operator import attrgetter

import pytest

from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import saved_world, stored
from thinkwheel import Entity, FunctionHandler, ServerOnly, Transient, World, rpc
from thinkwheel.fleet.starting import NOT_STARTED
from thinkwheel.saves import capture, names, records
from thinkwheel.saves.format import SaveError
from thinkwheel.scheduling import turns
from thinkwheel.testing import Simulation

ACCOUNTS = 1000
CALL_SECONDS = 5e-5
MOST_CALLS = ACCOUNTS
"""In one turn of the loop. Any pass over all the accounts takes more."""


class Account(Entity):
    gold: int = 10
    history: ServerOnly[list[list[int]]] = [[1]]
    partner: "Account | None" = None
    cache: Transient[object] = None

    def on_restore(self):
        self.cache = self

    def audit(self):
        pass


class Bank(World):
    accounts: ServerOnly[list[Account]] = []
    by_name: ServerOnly[dict[str, int]] = {}
    numbers: ServerOnly[set[int]] = set()
    payments: int = 0

    def fill(self):
        for number in range(ACCOUNTS):
            account = self.spawn(Account(partner=self.accounts[-1] if number else None))
            account.set_next_think(1000 - number % 7)
            account.add_think_ctx("audit", account.audit, 2000)
            self.accounts.append(account)
            self.by_name[f"no. {number}"] = number
            self.numbers.add(number)

    @rpc(who="anyone", durable=True)
    def pay(self) -> None:
        payer, payee = self.random.sample(self.accounts, 2)
        payer.gold, payee.gold, self.payments = payer.gold - 1, payee.gold + 1, self.payments + 1


class Neighbour(World):
    def think(self):
        self.set_next_think(self.time)

    on_create = think


@pytest.fixture(autouse=True)
def small_scale(monkeypatch):
    monkeypatch.setattr(turns.batches, "__defaults__", (4,))
    monkeypatch.setattr(records, "BIG_BYTES", 1000)
    monkeypatch.setattr(turns, "SORTED_AT_ONCE", 100)
    monkeypatch.setattr(capture, "SEGMENT_RECORDS", 100)
    monkeypatch.setattr(names, "descendants", lambda cls: ())  # other tests' classes
    monkeypatch.setattr(capture, "MOST_UNPUBLISHED", 20)


@pytest.fixture
def sim(caplog):
    sim = Simulation(Bank, saves=True, other_worlds=[Neighbour])
    sim.world.fill()
    sim.advance(1)
    yield sim
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


@contextmanager
def metered(sim):
    """Makes each call of a function take time. Gives a list with the calls of each turn."""
    calls, turn = [0], asyncio.Handle._run.__code__

    def count(frame, event, _):
        # A load lists the classes of the process, and other tests have made thousands.
        if event == "call" and frame.f_code.co_name != "descendants":
            if frame.f_code is turn:
                calls.append(0)
            calls[-1] += 1
            sim._loop.now += CALL_SECONDS

    sys.setprofile(count)
    try:
        yield calls
    finally:
        sys.setprofile(None)


def until(sim, condition):
    deadline = sim.now + 60
    while not condition():
        assert sim.now < deadline
        sim.advance(0.005)


def until_capturing(sim):
    """Have all of the world captured again, as if the store had lost it."""
    journal = runtime_of(sim.world)._store
    journal.start_over()
    until(sim, lambda: journal.is_capturing)
    return journal


def gold(sim):
    world, *others = saved_world(sim).entities
    return world.fields["payments"], {e.id: e.fields["gold"] for e in others if "gold" in e.fields}


def test_a_stop_a_restore_and_its_first_capture_take_short_turns(sim):
    order = [account.id for account in sim.world._schedule.batches[1000 * 20].items]
    for account in sim.world.accounts:
        account.gold += 1
    sim.step()
    with metered(sim) as calls:
        sim.restart()
    assert sum(calls) > 50 * MOST_CALLS and max(calls) < MOST_CALLS
    world = sim.world
    assert world.accounts == list(world.entities.values())
    assert [account.gold for account in world.accounts] == [11] * ACCOUNTS
    assert list(world.by_name.items()) == [(f"no. {n}", n) for n in range(ACCOUNTS)]
    assert world.numbers == set(range(ACCOUNTS))
    assert [account.id for account in world._schedule.batches[1000 * 20].items] == order


def test_a_neighbour_ticks_on_time_while_a_world_is_captured_whole(sim):
    lateness = []
    neighbour = sim.run(sim._host.open(Neighbour, "main", None))
    runtime_of(neighbour).ticker.observers.append(lambda _, late: lateness.append(late))
    with metered(sim):
        journal = until_capturing(sim)
        until(sim, lambda: not journal.is_capturing)
    assert len(lateness) > 10 and max(lateness) < 0.05


def test_a_save_that_is_refused_takes_short_turns_too(sim, caplog):
    class Bank(World):
        pass

    with metered(sim) as calls, pytest.raises(SaveError, match="unknown field"):
        sim.crash(world=Bank)
    assert max(calls) < MOST_CALLS
    caplog.clear()


@pytest.mark.parametrize("spawns", [0, 4])
def test_a_long_capture_is_one_instant_though_code_outside_changes_the_world(sim, spawns):
    world, instants, id_and_gold = sim.world, {}, attrgetter("id", "gold")

    async def meddle():
        while journal.is_capturing:
            world.pay()
            for _ in range(spawns):
                world.spawn(Account(gold=0))
            if spawns:
                world.entities[max(world.entities) - 1].despawn()
            instants[world.payments] = dict(map(id_and_gold, world.entities.values()))
            await asyncio.sleep(0.05)

    with metered(sim):
        journal = until_capturing(sim)
        meddling = sim._loop.create_task(meddle())
        until(sim, meddling.done)
    until(sim, lambda: journal.is_committed)
    payments, balances = gold(sim)
    assert payments > 10 and len(stored(sim).segments) > 5
    assert balances == instants[payments]


def test_a_durable_call_waits_for_a_long_capture_and_is_then_saved(sim):
    client = sim.join()
    with metered(sim):
        journal = until_capturing(sim)
        paying = client.submit(FunctionHandler.of(Bank.pay))
        sim.advance(0.1)
        assert journal.is_capturing and sim.world.payments == 0
        until(sim, paying.done)
    assert paying.result() is None
    assert gold(sim)[0] == 1


def test_a_capture_begins_again_if_the_store_loses_what_it_builds_on(sim):
    for account in sim.world.accounts[::2]:
        account.gold = 7
    journal = runtime_of(sim.world)._store
    sim.step()
    with metered(sim):
        until(sim, lambda: journal.is_capturing)
        sim.advance(0.2)
        assert journal.is_capturing
    sim.store._database._connection.execute("DELETE FROM thinkwheel_segments")
    journal.start_over()
    until(sim, lambda: journal.is_writing)
    until(sim, lambda: journal.is_committed)
    assert list(gold(sim)[1].values()) == [7, 10] * (ACCOUNTS // 2)


@pytest.mark.parametrize(("stop", "payments"), [(Simulation.crash, 0), (Simulation.restart, 1)])
def test_a_stop_in_mid_capture_leaves_a_whole_save(sim, stop, payments):
    sim.world.pay()
    with metered(sim):
        until_capturing(sim)
    stop(sim)
    assert (sim.world.payments, len(sim.world.entities)) == (payments, ACCOUNTS)


def test_no_task_runs_until_every_on_restore_has(monkeypatch, caplog):
    monkeypatch.undo()

    class Slow(Entity):
        def on_restore(self):
            self.start_task(self.note())
            sim.stall(1)
            events.append("hook")

        async def note(self):
            events.append("task")

    sim, events = Simulation(Neighbour, saves=True), []
    for _ in range(3):
        sim.world.spawn(Slow())
    sim.restart()
    assert (events, errors(caplog)) == (["hook"] * 3 + ["task"] * 3, [])


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def accounts_in_memory():
    return sum(type(each) is Account for each in gc.get_objects())


def test_a_stopped_world_is_freed_in_short_turns_with_no_collection(no_collector, sim):
    before = accounts_in_memory() - ACCOUNTS
    client, runtime = sim.join(reconnect_seconds=0), runtime_of(sim.world)
    for account in sim.world.accounts[:50]:
        account.cache, account.owner = account, sim.world.players[client.player_id]
        account.partner, account.audience = account, [account.owner]
    del account
    sim.step()
    sim.world.close()
    with metered(sim) as calls:
        sim.step()
        assert not any(map(Account.alive.fget, sim.world.accounts[::100]))
        sim.run(turns.in_turns(runtime.ticker.clock, runtime.take_apart()))
    assert max(calls) < MOST_CALLS
    assert (accounts_in_memory(), len(sim.world.by_name)) == (before, ACCOUNTS)


def test_a_despawned_entity_is_freed_with_no_collection(no_collector):
    sim, before = Simulation(Bank), accounts_in_memory()
    history = sim.world.spawn(Account()).history
    sim.world.entities[2].despawn()
    sim.step()
    assert accounts_in_memory() == before
    history[0].append(2)
    with pytest.raises(TypeError, match=r"Account#2\.history"):
        history.append("x")
    assert history == [[1, 2]]


def test_a_stopped_world_s_entities_cannot_think_again(sim):
    account = sim.world.accounts[0]
    runtime_of(sim.world).stop(NOT_STARTED)
    with pytest.raises(RuntimeError, match="despawned"):
        account.set_next_think_ctx("audit", 5)
