"""Shutting a worker down, so that its worlds go on elsewhere or later."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from math import inf

from thinkwheel_protocol import CloseCode

from ..scheduling.lifecycle import Refusal
from ..storage import directory, ledger
from ..storage.database import StoreError, Transaction
from ..storage.directory import Candidates
from .journal import Journal
from .worker import ROUND_SECONDS, Worker

logger = logging.getLogger("thinkwheel")

REASON = "the server is shutting down"
SECOND_LOOK_SECONDS = 0.3
"""Workers are often stopped together, and each must have had time to say so."""
RETRY_SECONDS = 0.25
SAVES_AT_ONCE = 8
"""Any more would only queue for a connection, ahead of the lease's renewal."""
UNWIND_SECONDS = 0.25


async def drain(worker: Worker, seconds: float) -> list[str]:
    """Each world is saved by itself, so one that fails or hangs costs the others nothing.

    Returns the worlds that could not be saved in time.
    """
    clock, database = worker.host.clock, worker.database
    deadline = clock.now() + seconds
    worker.is_draining = True
    others = Candidates([])
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(seconds / 4):
            await worker.round(is_full=True)  # from now on, no world is placed here
            others = await _takers_of_unsaved_worlds(worker)
    if halted := worker.halt():
        await asyncio.wait(halted)

    journals = list(worker.journals.values())
    turns = asyncio.Semaphore(SAVES_AT_ONCE if database.lease_seconds < inf else len(journals))
    saving = {clock.create_task(_put_away(worker, j, others, turns)): j for j in journals}
    if saving:
        renewing = clock.create_task(_keep_the_lease(worker))
        await asyncio.wait(saving, timeout=max(0, deadline - clock.now()))
        renewing.cancel()
    unsaved = []
    for task, journal in saving.items():
        error = task.exception() if task.done() else worker.failure or "it took too long"
        task.cancel()
        journal.runtime.stop(Refusal(CloseCode.SHUTDOWN, REASON, retry=True))
        if error is not None and journal.lease.is_saved:
            unsaved.append(f"{journal.lease.world} {journal.lease.name!r}")
            logger.error("%s was not saved, and keeps its last save: %s", unsaved[-1], error)
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(1):
            await database.transact(partial(directory.withdraw, me=worker.info))
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            await database.close()
    return unsaved


async def _takers_of_unsaved_worlds(worker: Worker) -> Candidates:
    """A world that is not saved can still move, if there is a lasting store and a worker for it."""
    all_are_saved = all(journal.lease.is_saved for journal in worker.journals.values())
    if all_are_saved or not (worker.saves and worker.peers):
        return Candidates([])
    await asyncio.sleep(SECOND_LOOK_SECONDS)
    return await worker.database.transact(partial(Candidates.read, me=worker.info))


async def _keep_the_lease(worker: Worker) -> None:
    seconds = worker.database.lease_seconds
    renew = partial(ledger.renew, me=worker.info, lease_seconds=seconds)
    while seconds < inf:
        await asyncio.sleep(ROUND_SECONDS)
        with suppress(StoreError):
            await worker.database.transact(renew)


async def _put_away(
    worker: Worker, journal: Journal, others: Candidates, turns: asyncio.Semaphore
) -> None:
    runtime = journal.runtime
    await runtime.ticker.tick_ended()
    if runtime.lifecycle.goodbye or not (
        journal.lease.is_saved or others.host(journal.lease.world)
    ):
        runtime.lifecycle.request_close(REASON, CloseCode.SHUTDOWN)
        runtime.flush()
        outlasts_us = worker.database.is_shared or worker.saves
        async with turns:
            while journal.lease.uid in worker.journals and outlasts_us:
                await worker.file([journal])
        return
    goodbye = Refusal(CloseCode.SHUTDOWN, REASON, retry=True)
    runtime.spectating.drop_key_holders()
    runtime.suspend(goodbye)
    if cancelled := runtime.tasks.running():  # what their `finally` blocks put back is saved too
        await asyncio.wait(cancelled, timeout=UNWIND_SECONDS)
    async with turns:
        if journal.is_writing:
            await _file(worker, journal)
        journal.start_saving()
        hand_over = partial(directory.hand_over, me=worker.info, lease=journal.lease)
        while True:  # twice, if the store turns out to have lost what the last save builds on
            await journal.prepare(is_last=True)
            await _file(worker, journal, hand_over)
            if journal.is_committed:
                break
    del worker.journals[journal.lease.uid]
    runtime.stop(goodbye)


async def _file(
    worker: Worker, journal: Journal, then: Callable[[Transaction], Awaitable[None]] | None = None
) -> None:
    """It waits out a store that is briefly down. The drain's deadline ends that."""
    while journal.lease.uid in worker.journals:
        try:
            await worker.file([journal], then=then)
            break
        except StoreError as error:
            worker.failure = error
            await asyncio.sleep(RETRY_SECONDS)
    if journal.lease.uid not in worker.journals:
        raise StoreError("its lease was lost")
