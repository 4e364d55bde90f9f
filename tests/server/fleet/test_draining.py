"""Moving worlds on PostgreSQL while it is slow or down."""

import asyncio
from functools import partial

import pytest

from tests.server.fleet.town import Bank
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.workers import eventually
from thinkwheel import Limits, serve
from thinkwheel.scheduling.lifecycle import SUSPENDED
from thinkwheel.storage import directory, ledger

patiently = partial(serve, Bank, port=0, limits=Limits(shutdown_seconds=30))


def slowed(step, seconds):
    async def slow_step(tx, *arguments, **more):
        result = await step(tx, *arguments, **more)
        await tx.run(f"SELECT pg_sleep({seconds})")
        return result

    return slow_step


async def test_a_drain_waits_out_a_brief_outage(postgres, postgres_url):
    async with patiently(store=postgres_url) as server:
        bank = await server.open(Bank)
        postgres.stop()
        bank.scribble = 7
        closing = asyncio.create_task(server.close())
        await eventually(lambda: runtime_of(bank).lifecycle.stage is SUSPENDED)
        await asyncio.to_thread(postgres.start)
        await closing
    async with patiently(store=postgres_url) as later:
        assert (server.unsaved, (await later.open(Bank)).scribble) == ([], 7)


async def test_a_drain_names_what_an_outage_kept_it_from_saving(postgres, postgres_url, caplog):
    async with patiently(store=postgres_url, limits=Limits(shutdown_seconds=0.5)) as server:
        await server.open(Bank)
        postgres.stop()
    assert server.unsaved == ["Bank 'main'"]
    assert "keeps its last save: [Errno" in errors(caplog)[-1]


@pytest.mark.parametrize(
    ("module", "step", "seconds"), [(directory, "hand_over", 0.22), (ledger, "claim", 0.7)]
)
async def test_a_move_longer_than_the_lease_costs_neither_worker_its_own(
    postgres_url, monkeypatch, caplog, module, step, seconds
):
    async with (
        patiently(store=postgres_url, lease_seconds=3) as old,
        patiently(store=postgres_url, lease_seconds=3) as new,
    ):
        resident = await new.open(Bank, "resident")
        for bank in await asyncio.gather(*(old.open(Bank, str(number)) for number in range(20))):
            bank.scribble = 7
        monkeypatch.setattr(module, step, slowed(getattr(module, step), seconds))
        await old.close()
        await eventually(lambda: len(new.worlds) == 21)
        monkeypatch.undo()
        assert (old.unsaved, resident.alive) == ([], True)
        assert sorted(bank.scribble for bank in new.worlds) == [0] + [7] * 20
        assert "lease" not in caplog.text
