"""Transactions of a world's owner. Each checks the epoch, so a stale owner can write nothing."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct, msgpack

from . import endings
from .database import Transaction
from .directory import STALE_SECONDS, release
from .rows import (
    Lease,
    Mail,
    Plan,
    Report,
    WorkerInfo,
    Write,
    insert_mail,
    insert_segments,
    insert_world,
)

MAX_PEERS = 8
MAX_MAIL = 10_000
FIRST_RELEASE_ID_LENGTH = 16

Creator = Callable[[Transaction, Mail], Awaitable[str | None]]
"""Lists a world for some mail, and returns its owner."""


class Claim(Struct):
    lease: Lease
    plan: Plan
    sequence: int
    tick: int
    segments: list[bytes]
    endings: dict[str, bytes]


class Peers(Struct):
    urls: list[str] = []
    """Of some of the other workers."""
    any_of_first_release: bool = False
    """Whether one runs 0.1, which cannot read all that later releases save."""


class Receipt(Struct):
    lost: set[str] = set()
    """The uids of worlds that are no longer ours. Their reports were not taken."""
    relisted: set[str] = set()
    """The uids of worlds that the store had forgotten. It has none of their saves."""
    behind: set[str] = set()
    """The uids of worlds whose latest writes it has lost, as a replica that takes over may have.
    Their reports were not taken: changes on top of an older save would make a mixture."""
    undeliverable: list[Mail] = []
    created: list[tuple[Mail, str | None]] = []
    """Mail that created its world, with the worker that is to start it, if there is one yet."""
    assigned: list[tuple[str, str]] = []
    """The class and name of each world that is ours."""
    mail: list[tuple[int, str, bytes]] = []

    @property
    def took_all(self) -> bool:
        return not (self.lost or self.relisted or self.behind)


async def renew(tx: Transaction, me: WorkerInfo, lease_seconds: float) -> Peers:
    """Renew this worker's lease on all of its worlds."""
    await tx.run(
        """INSERT INTO thinkwheel_workers (id, url, classes, load, seen_at, lease)
        VALUES ($1, $2, $3, $4, now_seconds(), $5)
        ON CONFLICT (id) DO UPDATE SET classes = $3, load = $4, seen_at = now_seconds()""",
        *(me.id, me.url, " ".join(me.classes), me.load, lease_seconds),
    )
    peers = await tx.run(
        f"""SELECT url, min(length(id)) OVER () FROM thinkwheel_workers
        WHERE id <> $1 AND classes <> '' AND seen_at > now_seconds() - {STALE_SECONDS}
        ORDER BY id < $1, id LIMIT {MAX_PEERS}""",
        me.id,
    )
    is_mixed = any(shortest == FIRST_RELEASE_ID_LENGTH for _, shortest in peers)
    return Peers([url for url, _ in peers], is_mixed)


async def claim(tx: Transaction, worker: str, world: str, name: str, saves: bool) -> Claim | None:
    """Start a new epoch of a world that has been assigned to us, and read its save."""
    rows = await tx.run(
        """UPDATE thinkwheel_worlds SET epoch = epoch + 1
        WHERE class = $1 AND name = $2 AND owner = $3 RETURNING uid, epoch, plan, sequence, tick""",
        *(world, name, worker),
    )
    for uid, epoch, plan, sequence, tick in rows:
        lease = Lease(uid, world, name, epoch, saves)
        saved = await tx.run(
            "SELECT data FROM thinkwheel_segments WHERE uid = $1 ORDER BY sequence", uid
        )
        segments = [data for (data,) in saved]
        ended = await endings.carry_over(tx, uid, epoch)
        return Claim(lease, msgpack.decode(plan, type=Plan), sequence, tick, segments, ended)
    return None


async def file_reports(
    tx: Transaction,
    worker: str,
    reports: Sequence[Report],
    for_update: str,
    *,
    is_full: bool,
    has_lease: Callable[[], bool] = lambda: True,
    create: Creator | None = None,
) -> Receipt:
    """A full round also learns of new worlds and mail for any world, not only those reported.

    A world that the store has forgotten is listed again. But without a lease, a saved one that is
    missing may have gone on elsewhere and ended there.
    """
    receipt = Receipt()
    only = [] if is_full or len(reports) != 1 else [reports[0].lease.uid]
    scope = "owner = $1" + " AND uid = $2" * len(only)
    owned = await tx.run(
        f"""SELECT uid, class, name, epoch, sequence, tick FROM thinkwheel_worlds
        WHERE {scope} ORDER BY uid {for_update}""",
        *(worker, *only),
    )
    by_uid = {row["uid"]: row for row in owned}
    taken, writes, clocks = [], [], []
    for report in reports:
        lease, row = report.lease, by_uid.get(report.lease.uid)
        if row is None and not report.has_ended:
            may_return = not lease.is_saved or has_lease()
            is_back = may_return and await insert_world(tx, lease, worker, report.status, Plan())
            (receipt.relisted if is_back else receipt.lost).add(lease.uid)
        elif row is None or row["epoch"] != lease.epoch:
            receipt.lost.add(lease.uid)
        elif row["sequence"] < report.builds_on and not report.has_ended:
            receipt.behind.add(lease.uid)
        else:
            taken.append(report)
            sequence = row["sequence"]
            if report.write is not None and report.write.sequence > sequence:
                writes.append((lease.uid, report.write))
                sequence = report.write.sequence
            if (report.tick, sequence) != (row["tick"], row["sequence"]):
                clocks.append((lease.uid, report.tick, sequence, lease.is_saved))

    await tx.run_many(
        "UPDATE thinkwheel_worlds SET tick = $2, sequence = $3, is_saved = $4 WHERE uid = $1",
        clocks,
    )
    gone = await _carry_out(tx, taken, writes, create, receipt)

    receipt.assigned = [(row["class"], row["name"]) for row in owned if row["uid"] not in gone]
    if is_full or any(write.mail_sent for _, write in writes):
        receipt.mail = await _mail(tx, "owner", worker)
    else:
        for uid in [report.lease.uid for report in taken if report.asks_for_mail]:
            receipt.mail += await _mail(tx, "uid", uid)
    return receipt


async def _carry_out(
    tx: Transaction,
    taken: list[Report],
    writes: list[tuple[str, Write]],
    create: Creator | None,
    receipt: Receipt,
) -> dict[str, Lease]:
    """Do what the reports ask. Returns, by uid, the worlds that have ended or left."""
    await _post_notices(tx, taken)
    await _apply(tx, writes)
    ended = {report.lease.uid: report.lease for report in taken if report.has_ended}
    for lease in ended.values():
        receipt.undeliverable += await _delete(tx, lease)
    left = {report.lease.uid: report.lease for report in taken if report.is_leaving}
    for lease in left.values():
        await release(tx, lease, "dormant")
    for _, write in writes:  # last, so that mail can create a world in place of one that has ended
        await _send(tx, write.mail_sent, create, receipt)
    return ended | left


async def _apply(tx: Transaction, writes: list[tuple[str, Write]]) -> None:
    segments = [
        (uid, sequence, segment)
        for uid, write in writes
        for sequence, segment in enumerate(write.segments, write.sequence - len(write.segments) + 1)
    ]
    await insert_segments(tx, segments)
    await tx.run_many(
        "DELETE FROM thinkwheel_segments WHERE uid = $1 AND sequence < $2",
        [(uid, write.oldest_needed) for uid, write in writes if write.oldest_needed],
    )
    await tx.run_many(
        "DELETE FROM thinkwheel_mail WHERE uid = $1 AND id = $2",
        [(uid, mail_id) for uid, write in writes for mail_id in write.mail_read],
    )
    for uid, write in writes:
        if write.endings:
            await endings.keep(tx, uid, write.endings, write.endings_seconds)


async def _send(
    tx: Transaction, sent: Sequence[Mail], create: Creator | None, receipt: Receipt
) -> None:
    for mail in sent:
        if await insert_mail(tx, mail):
            continue
        if mail.creates and create is not None:
            owner = await create(tx, mail)
            if await insert_mail(tx, mail):
                receipt.created.append((mail, owner))
                continue
        receipt.undeliverable.append(mail)


async def _mail(tx: Transaction, column: str, value: str) -> list[tuple[int, str, bytes]]:
    rows = await tx.run(
        f"""SELECT id, uid, handler FROM thinkwheel_mail JOIN thinkwheel_worlds USING (uid)
        WHERE {column} = $1 ORDER BY id LIMIT {MAX_MAIL}""",
        value,
    )
    return [tuple(row) for row in rows]


async def _delete(tx: Transaction, lease: Lease) -> list[Mail]:
    """Returns the mail that the world never read."""
    unread = await tx.run("SELECT handler FROM thinkwheel_mail WHERE uid = $1", lease.uid)
    await tx.run("DELETE FROM thinkwheel_worlds WHERE uid = $1", lease.uid)
    return [Mail(lease.world, lease.name, handler) for (handler,) in unread]


async def _post_notices(tx: Transaction, reports: list[Report]) -> None:
    """A ticket goes in the transaction that counts its player, so a seat is never counted twice."""
    await tx.run_many(
        """UPDATE thinkwheel_worlds SET labels = $2, players = $3, max_players = $4, locked = $5
        WHERE uid = $1""",
        [
            (r.lease.uid, r.status.labels, r.status.players, r.status.max_players, r.status.locked)
            for r in reports
            if r.status_changed
        ],
    )
    await tx.run_many(
        "DELETE FROM thinkwheel_tickets WHERE ticket = $1",
        [(ticket,) for report in reports for ticket in report.tickets_used],
    )
