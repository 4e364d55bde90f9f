"""Shutting a worker down, so that its worlds go on elsewhere or later."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from thinkwheel_protocol import CloseCode

from ..hosting.refusal import Refusal
from ..saves.capture import Recorder
from ..storage import directory
from ..storage.database import StoreError
from .journal import Journal

if TYPE_CHECKING:
    from .worker import Worker

logger = logging.getLogger("thinkwheel")

REASON = "the server is shutting down"


async def drain(worker: Worker, seconds: float) -> list[str]:
    """Each world is saved by itself, so one that fails or hangs costs the others nothing.

    Returns the worlds that could not be saved in time.
    """
    clock, database = worker.host.clock, worker.database
    deadline = clock.now() + seconds
    worker.is_draining = True
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(seconds / 4):
            await worker.round(is_full=True)  # from now on, no world is placed here
    if halted := worker.halt():
        await asyncio.wait(halted)

    journals = list(worker.journals.values())
    saving = {clock.create_task(_put_away(worker, journal)): journal for journal in journals}
    if saving:
        await asyncio.wait(saving, timeout=max(0, deadline - clock.now()))
    unsaved = []
    for task, journal in saving.items():
        error = task.exception() if task.done() else TimeoutError("it took too long")
        task.cancel()
        journal.runtime.abandon(Refusal(CloseCode.SHUTDOWN, REASON, retry=True))
        if error is not None and journal.lease.is_saved:
            unsaved.append(f"{journal.lease.world} {journal.lease.name!r}")
            logger.error("%s was not saved, and keeps its last save: %s", unsaved[-1], error)
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(1):
            state = "orphan" if worker.peers else "dormant"
            await database.transact(partial(directory.retire, worker=worker.id, state=state))
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            await database.close()
    return unsaved


async def _put_away(worker: Worker, journal: Journal) -> None:
    runtime = journal.runtime
    await runtime.tick_ended()
    # A world that is not saved can still move, if there is a lasting store and a worker to go to.
    if runtime.closing or not (journal.lease.is_saved or (worker.saves and worker.peers)):
        runtime.request_close(REASON, CloseCode.SHUTDOWN)
        runtime.settle()
        while journal.lease.uid in worker.journals and worker.database.is_shared:
            await worker.file([journal])
        return
    goodbye = Refusal(CloseCode.SHUTDOWN, REASON, retry=True)
    runtime.suspend(goodbye)
    if journal.is_writing:
        await worker.file([journal])
    journal.recorder = journal.recorder or Recorder(runtime)
    journal.prepare(is_last=True)
    await worker.file(
        [journal], then=partial(directory.hand_over, me=worker.info, lease=journal.lease)
    )
    runtime.abandon(goodbye)
