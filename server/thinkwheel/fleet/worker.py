"""This process, as the store knows it.

One loop does all the regular work, in one transaction a round: it renews the lease, writes every
world's changes, and learns of worlds and mail that are ours. A durable call, or a seat that
matchmaking should know of, starts a smaller round at once.
"""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from thinkwheel_protocol import CloseCode

from ..scheduling.clock import EARLINESS
from ..scheduling.lifecycle import SUSPENDED, Refusal
from ..scheduling.ticker import TICKING
from ..storage import directory, endings, ledger
from ..storage.database import Database, StoreError, Transaction
from ..storage.rows import Report, WorkerInfo
from ..storage.tables import migrate
from .journal import UNLOADED, Journal
from .placement import Placement
from .unloading import unload_excess

if TYPE_CHECKING:
    from .host import Host

logger = logging.getLogger("thinkwheel")

R = TypeVar("R")

ROUND_SECONDS = 0.8
"""It leaves the commit a fifth of a second, within the promise of a save each second."""
LEASE_SHARE = 0.9
"""How much of a lease we count on. The rest allows for clocks that run at different rates."""
ROUNDS_BEFORE_RESCUE = 3
"""After an outage every lease has run out, and the living need a moment to renew theirs."""


class Worker:
    def __init__(self, host: Host, database: Database, *, saves: bool) -> None:
        self.host, self.database, self.saves = host, database, saves
        self.sets_aside = saves and database.is_shared
        """Whether it gathers evidence against worlds that kill their workers."""
        self.id = secrets.token_hex(9)  # `ledger.renew` tells releases apart by its length
        self.url = ""
        self.peers: list[str] = []
        self.journals: dict[str, Journal] = {}  # by uid; an ended world's stays until it is deleted
        self.placement = Placement(self)
        self.failure: StoreError | None = None
        self.is_draining = False
        self.lease_ends = inf  # on the host's clock
        self.saved_at = host.clock.now()  # when the last full round that succeeded began
        self._has_lease = self._has_older_peers = False
        self._urgent: dict[Journal, None] = {}
        self._roused = asyncio.Event()
        self._one_round = asyncio.Lock()
        self._good_rounds = 0
        self._tasks: set[asyncio.Task[Any]] = set()
        self._lease_alarm: asyncio.Handle | None = None

    @property
    def info(self) -> WorkerInfo:
        classes = () if self.is_draining else tuple(self.host.classes)
        return WorkerInfo(self.id, self.url, classes, len(self.host.connections))

    @property
    def unsaved(self) -> list[Journal]:
        """Those of worlds whose saves are failing, by their own fault or the store's."""
        journals = self.journals.values()
        return [j for j in journals if j.is_failing and j.is_saving and not j.has_ended]

    @property
    def save_lag(self) -> float:
        """Seconds of play that a crash would lose, in the world that would lose most."""
        oldest = min([self.saved_at, *(journal.saved_at for journal in self.unsaved)])
        return self.host.clock.now() - oldest if self.saves else 0

    async def start(self, url: str) -> None:
        """Raises StoreError."""
        self.url = url
        await self.database.open(self.id)
        await migrate(self.database)
        self.host.secret = await self.database.transact(endings.secret)
        if self.database.lease_seconds == inf:  # so that a renamed class's worlds have no owner
            await self.database.transact(directory.retire_the_dead)
        for name, cls in self.host.classes.items():
            former = self.placement.former_classes(cls)
            await self.database.transact(
                partial(directory.adopt, world=name, former_classes=former)
            )
        await self.round(is_full=True)
        if self.failure is not None:
            raise self.failure
        self.spawn(self._keep_going())

    def spawn(self, work: Coroutine[Any, Any, R]) -> asyncio.Task[R]:
        task = self.host.clock.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def halt(self) -> list[asyncio.Task[Any]]:
        """Stop all work with the store, and return the tasks that were doing it."""
        self.is_draining = True  # so that a join that is under way starts no round, and no world
        if self._lease_alarm is not None:
            self._lease_alarm.cancel()
        for task in self._tasks:
            task.cancel()
        return list(self._tasks)

    @property
    def has_urgent_news(self) -> bool:
        return bool(self._urgent) or self._one_round.locked()

    async def enlist(self, journal: Journal) -> None:
        """Take on a world that has been built, and commit its first save. Raises StoreError."""
        uid = journal.lease.uid
        if journal.is_saving:
            await journal.prepare()  # first, or it would keep the others' saves and lease waiting
        async with self._one_round:
            self.journals[uid] = journal
            try:
                # With leases, we may have stalled since the claim, and the world begun elsewhere.
                if journal.lease.is_saved or self.database.lease_seconds < inf:
                    await self.file([journal])
                    if journal.is_writing or journal.is_failing or not self._has_lease:
                        raise StoreError(f"{journal.runtime} could not be saved")
            except BaseException:
                self.journals.pop(uid, None)
                raise
        if uid not in self.journals:
            raise directory.NoPlace("no_worker")
        self.hurry(journal)

    def hurry(self, journal: Journal) -> None:
        self._urgent[journal] = None
        journal.used_at = self.host.clock.now()
        if self.failure is None:  # else the next full round is the retry
            self._roused.set()

    def make_room(self, at_least: int = 0) -> None:
        if not self.is_draining:
            unload_excess(self.journals.values(), self.host.limits, at_least)

    def lose_lease(self) -> None:
        """Past the lease's end another worker may have our saved worlds, so they stop here.

        One that is suspended serves nobody, and its epoch decides whether its last save counts.
        """
        self.lease_ends, self._has_lease = inf, False
        for journal in list(self.journals.values()):
            is_serving = not (journal.has_ended or journal.runtime.lifecycle.stage is SUSPENDED)
            if journal.lease.is_saved and is_serving:
                self._evict(journal, "its lease ran out")

    async def round(self, *, is_full: bool) -> None:
        """Never raises: a failure is logged, kept in `failure`, and mended by a later round."""
        async with self._one_round:
            if self.failure is not None and not is_full:
                return  # a store that hangs would keep whoever asked waiting for a second time-out
            journals = list(self.journals.values() if is_full else self._urgent)
            self._urgent.clear()
            try:
                if self.failure is not None and self.database.lease_seconds < inf:
                    await migrate(self.database)  # it may have come back empty
                await self.file(
                    [j for j in journals if self.journals.get(j.lease.uid) is j], is_full
                )
                if is_full and self._may_rescue():
                    await self.database.transact(partial(directory.rescue, me=self.info))
            except StoreError as error:
                self._fail(error)
            except Exception as error:
                logger.exception("saving failed")
                self._fail(StoreError(repr(error)))

    async def file(
        self,
        journals: list[Journal],
        is_full: bool = False,
        then: Callable[[Transaction], Awaitable[None]] | None = None,
    ) -> None:
        """Write these worlds' news in one transaction. Raises StoreError."""
        for journal in journals:
            if journal.runtime.ticker.state is not TICKING:
                self._prepare(journal)
            elif not (journal.is_writing or journal.is_capturing):
                # It gets a round of its own when its tick has ended.
                journal.runtime.ticker.between_ticks(partial(self._prepare_late, journal))
        reports, me, database = [journal.report() for journal in journals], self.info, self.database

        def has_lease() -> bool:
            return self._has_lease and self.host.clock.now() < self.lease_ends

        async def work(tx: Transaction) -> tuple[ledger.Peers, ledger.Receipt]:
            peers = (
                await ledger.renew(tx, me, database.lease_seconds) if is_full else ledger.Peers()
            )
            for_update = database.dialect["for_update"]
            create = partial(self.placement.create_for_mail, me=me)
            receipt = await ledger.file_reports(
                tx, me.id, reports, for_update, is_full=is_full, has_lease=has_lease, create=create
            )
            if then is not None and receipt.took_all:
                await then(tx)
            return peers, receipt

        began = self.host.clock.now()
        peers, receipt = await database.transact(work)
        self.host.check_lease()
        if is_full:
            self._renewed(began)
            self._learn_of(peers.urls)
            self._has_older_peers = peers.any_of_first_release
        for journal, report in zip(journals, reports, strict=True):
            self._acknowledge(journal, report, receipt)
        self._act_on(receipt, is_full)

    async def _keep_going(self) -> None:
        clock = self.host.clock
        # With nobody else to hear, and nothing to save, there is no use in regular rounds.
        period = ROUND_SECONDS if self.database.is_shared or self.saves else inf
        next_full = clock.now() + period
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if period == inf else next_full - clock.now()):
                    await self._roused.wait()
            self._roused.clear()
            is_full = clock.now() + EARLINESS >= next_full
            if is_full:
                next_full = clock.now() + period
            if is_full or self._urgent:
                await self.round(is_full=is_full)

    def _prepare(self, journal: Journal) -> None:
        """A save must stay in a form that whoever may take its world over can read."""
        journal.prepare(may_use_edits=not (self._has_older_peers or self.is_draining))

    def _prepare_late(self, journal: Journal) -> None:
        self._prepare(journal)
        self.hurry(journal)

    def _acknowledge(self, journal: Journal, report: Report, receipt: ledger.Receipt) -> None:
        uid = report.lease.uid
        if self.journals.get(uid) is not journal:
            return
        if uid in receipt.lost:
            self._evict(journal, "another worker has it")
        elif uid in receipt.relisted:
            journal.relisted()
        elif uid in receipt.behind:
            logger.error("the store has lost writes of %s, so it is saved whole", journal.runtime)
            journal.start_over()
        else:
            journal.committed(report)
            if report.has_ended:
                del self.journals[uid]
            elif report.is_leaving:
                del self.journals[uid]
                journal.runtime.stop(UNLOADED)
                logger.info("unloaded %s", journal.runtime)
            elif journal.has_urgent_news:
                self.hurry(journal)

    def _act_on(self, receipt: ledger.Receipt, is_full: bool) -> None:
        for mail in receipt.undeliverable:
            logger.warning("a handler for %s %r is dropped: no such world", mail.world, mail.name)
        for mail, owner in receipt.created:
            if owner is None and not self.is_draining:
                logger.warning("%s %r waits for a worker that hosts it", mail.world, mail.name)
            elif owner == self.id and not self.is_draining:
                self.placement.start_missing([(mail.world, mail.name)])
        for mail_id, uid, handler in receipt.mail:
            if (journal := self.journals.get(uid)) and journal.runtime.is_running:
                journal.deliver(mail_id, handler)
        if is_full and not self.is_draining:
            self.placement.start_missing(receipt.assigned)
            self.make_room()

    def _renewed(self, at: float) -> None:
        if self.failure is not None:
            logger.info("the store works again")
        self.failure, self._has_lease = None, True
        self._good_rounds, self.saved_at = self._good_rounds + 1, at
        if self.database.lease_seconds < inf:
            clock = self.host.clock
            self.lease_ends = at + LEASE_SHARE * self.database.lease_seconds
            if self._lease_alarm is not None:
                self._lease_alarm.cancel()
            self._lease_alarm = clock.call_at(self.lease_ends, self.lose_lease)

    def _learn_of(self, peers: list[str]) -> None:
        """A game can outlast every worker that its clients were told of when they joined."""
        is_news, self.peers = not set(peers) <= set(self.peers), peers
        if is_news:
            for connection in self.host.connections:
                connection.tell_of(peers)

    def _may_rescue(self) -> bool:
        is_certain = self.database.lease_seconds == inf
        return not self.is_draining and (is_certain or self._good_rounds >= ROUNDS_BEFORE_RESCUE)

    def _fail(self, error: StoreError) -> None:
        if self.failure is None or str(error) != str(self.failure):
            logger.error("the store cannot be written, and will be tried again: %s", error)
        self.failure, self._good_rounds = error, 0
        self.host.counters.errors["store"] += 1
        for journal in list(self.journals.values()):
            journal.failed()

    def _evict(self, journal: Journal, why: str) -> None:
        lease = journal.lease
        del self.journals[lease.uid]
        if not journal.has_ended:
            logger.warning("stopped %s %r: %s", lease.world, lease.name, why)
            code = CloseCode.UNAVAILABLE if lease.is_saved else CloseCode.WORLD_CLOSED
            journal.runtime.stop(Refusal(code, f"the world stopped: {why}", retry=lease.is_saved))
