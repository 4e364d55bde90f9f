"""Durable calls, failed writes and shutdowns, in virtual time."""

import asyncio
import sqlite3
import sys
from contextlib import closing
from random import Random, SystemRandom
from unittest.mock import AsyncMock

import pytest

from tests.support.calls import call, fails
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import saved_world, stored
from thinkwheel import Entity, ErrorCode, FunctionHandler, Limits, World, rpc
from thinkwheel.fleet.journal import UNLOADED
from thinkwheel.fleet.worker import Worker
from thinkwheel.testing import Simulation


class Chip(Entity):
    pass


class Bank(World):
    balance: int = 0

    @rpc(who="anyone", durable=True)
    def deposit(self) -> int:
        self.balance += 1
        return self.balance

    @rpc(who="anyone", durable=True)
    async def deposit_slowly(self) -> int:
        await asyncio.sleep(0.3)
        return self.deposit()

    @rpc(who="anyone")
    def tip(self) -> int:
        return self.deposit()

    async def lend(self):
        self.balance -= 10
        try:
            await asyncio.sleep(1000)
        finally:
            self.balance += 10


@pytest.fixture
def sim():
    return Simulation(Bank, saves=True)


@pytest.mark.parametrize("deposit", [Bank.deposit, Bank.deposit_slowly])
def test_a_durable_reply_waits_for_its_commit(sim, deposit):
    client = sim.join()
    sim.store.commit_seconds = 0.4
    for balance in (1, 2, 3):
        assert call(sim, client, deposit) == balance == client.world.balance
        sim.crash()
        assert sim.world.balance == balance


def test_a_stopped_world_is_not_saved_as_if_all_of_it_had_despawned(sim):
    call(sim, sim.join(), Bank.deposit)
    sim.world.balance = 7
    runtime_of(sim.world).stop(UNLOADED)
    sim.run(sim._host.worker.round(is_full=True))
    assert saved_world(sim).entities[0].fields["balance"] == 1


def test_a_crashed_server_files_nothing_for_those_who_were_waiting_on_the_store(sim, monkeypatch):
    async def found_branches():
        return [asyncio.ensure_future(sim.world.create_world(Bank, name=name)) for name in "ab"]

    call(sim, sim.join(), Bank.deposit)
    sim.store.commit_seconds = 0.2
    founding = sim.run(found_branches())
    sim.advance(0.01)
    sim.world.send_to(sim.world.address, FunctionHandler.of(Bank.tip))  # news that cannot wait
    monkeypatch.setattr(sim._host.worker, "file", file := AsyncMock())
    sim.crash(1)
    sim.run(asyncio.wait(founding))
    file.assert_not_called()
    assert sim.world.balance == 1


def test_a_call_made_during_a_commit_waits_for_the_next(sim):
    client, deposit = sim.join(), FunctionHandler.of(Bank.deposit)
    sim.advance(1)
    sim.store.commit_seconds = 0.4
    first = client.submit(deposit)
    sim.advance(0.1)
    second = client.submit(deposit)
    sim.run(first)
    assert not second.done()
    sim.run(second)
    sim.crash()
    assert sim.world.balance == 2


def test_a_slow_store_holds_up_neither_ticks_nor_other_calls(sim):
    client = sim.join()
    sim.store.commit_seconds, began = 5, sim.now
    durable = client.submit(FunctionHandler.of(Bank.deposit))
    assert call(sim, client, Bank.tip) == 2
    assert sim.now - began < 0.11 and not durable.done()


def test_a_call_cut_off_by_a_crash_has_an_unknown_outcome_and_is_not_repeated(sim):
    client = sim.join()
    sim.advance(1)
    pending = client.submit(FunctionHandler.of(Bank.deposit))
    sim.advance(0.007)  # committed, and not yet acknowledged
    sim.crash()
    with fails(ErrorCode.OUTCOME_UNKNOWN):
        sim.run(pending)
    sim.advance(10)
    assert sim.world.balance == 1


def test_a_failed_write_is_logged_once_and_retried(sim, caplog):
    client = sim.join()
    call(sim, client, Bank.deposit)
    sim.store.is_failing, good = True, stored(sim)
    with fails(ErrorCode.OUTCOME_UNKNOWN):
        call(sim, client, Bank.deposit)
    for deposit in (Bank.deposit, Bank.deposit_slowly):
        with fails(ErrorCode.UNAVAILABLE, "not run"):
            call(sim, client, deposit)
    assert call(sim, client, Bank.tip) == 3
    sim.advance(60)
    assert stored(sim) == good
    assert ["cannot be written" in error for error in errors(caplog)] == [True]

    sim.store.is_failing = False
    sim.advance(1)
    assert saved_world(sim).entities[0].fields == {"balance": 3}
    assert call(sim, client, Bank.deposit) == 4


def test_a_world_that_cannot_be_captured_refuses_durable_calls_until_it_can(sim, caplog):
    client = sim.join()
    sim.advance(1)
    sim.world.random, good = SystemRandom(), stored(sim)  # it has no state to save
    with fails(ErrorCode.OUTCOME_UNKNOWN):
        call(sim, client, Bank.deposit)
    sim.advance(10)
    with fails(ErrorCode.UNAVAILABLE):
        call(sim, client, Bank.deposit)
    assert stored(sim) == good
    assert errors(caplog) == ["Bank 'main' could not be saved"]
    sim.world.random = Random()
    sim.advance(1)
    assert call(sim, client, Bank.deposit) == 2


def test_one_world_with_broken_options_does_not_stop_the_saves_of_others(sim, caplog):
    client = sim.join(name="other")
    sim.world.options = object()
    sim.advance(2)
    assert call(sim, client, Bank.deposit) == 1
    assert errors(caplog) == ["Bank 'main' could not be saved"]


@pytest.mark.parametrize("then", ["nothing", "a durable call", "a shutdown"])
def test_a_store_that_has_lost_its_last_commits_never_holds_a_mixture(sim, then, caplog):
    """As when a replica that was behind takes over."""
    client, chip = sim.join(), sim.world.spawn(Chip())
    sim.advance(1)
    with closing(sqlite3.connect(":memory:")) as replica:
        sim.store._database._connection.backup(replica)
        chip.despawn()
        call(sim, client, Bank.deposit)
        replica.backup(sim.store._database._connection)
    if then == "a shutdown":
        sim.restart()
    else:
        sim.advance(1) if then == "nothing" else call(sim, client, Bank.deposit)
        sim.crash()
    assert chip.id not in sim.world.entities
    assert sim.world.balance == (2 if then == "a durable call" else 1)
    assert errors(caplog) == ["the store has lost writes of Bank 'main', so it is saved whole"]


@pytest.mark.parametrize("never", [1e15, sys.maxsize, 1e300])
def test_a_deadline_that_stands_for_never_can_be_saved_and_loaded(sim, never, caplog):
    sim.world.set_next_think(never)
    sim.world.add_think_ctx("tip", sim.world.tip, never)
    for _ in range(2):
        sim.advance(1)
        sim.crash()
    assert (sim.world.balance, len(sim.world._schedule.batches), errors(caplog)) == (0, 1, [])


def test_a_shutdown_saves_everything_and_answers_the_calls_that_waited(sim):
    client = sim.join()
    sim.store.commit_seconds = 0.2
    pending = client.submit(FunctionHandler.of(Bank.deposit))
    sim.advance(0.01)
    sim.world.balance += 100
    sim.restart()
    assert (sim.run(pending), sim.world.balance) == (1, 101)


def test_a_shutdown_saves_what_a_cancelled_task_puts_back(sim):
    sim.world.start_task(sim.world.lend())
    sim.advance(1)
    sim.restart()
    assert sim.world.balance == 0


def test_a_shutdown_saves_48_of_50_worlds_and_reports_one_that_raises_and_one_that_hangs(
    monkeypatch, caplog
):
    sim = Simulation(Bank, saves=True, limits=Limits(shutdown_seconds=4))
    names = ["main", "raises", "hangs", *map(str, range(47))]
    clients = [sim.join(name=name, reconnect_seconds=0) for name in names]
    events, real_file = [], Worker.file

    async def file_slowly(worker, journals, *arguments, **options):
        for name in (journal.lease.name for journal in journals):
            await asyncio.sleep(1e6 if name == "hangs" else names.index(name) / 20)
        await real_file(worker, journals, *arguments, **options)
        events.extend("saved" for _ in journals)

    async def close():
        events.append("closed")

    monkeypatch.setattr(Worker, "file", file_slowly)
    monkeypatch.setattr(sim.store._database, "close", close)
    for world in sim.worlds:
        world.balance = 5
        if world.name == "raises":
            world.random = SystemRandom()
    began = sim.now
    assert sorted(sim.run(sim._host.shut_down())) == ["Bank 'hangs'", "Bank 'raises'"]
    assert sim.now - began < 4.1
    assert events == ["saved"] * 48 + ["closed"]
    balances = [saved_world(sim, name=name).entities[0].fields["balance"] for name in names]
    assert balances == [5, 0, 0] + [5] * 47
    assert sum("was not saved" in error for error in errors(caplog)) == 2
    sim.advance(1)
    assert {client.closed.code for client in clients} == {"shutdown"}
