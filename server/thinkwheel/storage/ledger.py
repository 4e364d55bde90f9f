"""Transactions of a world's owner. Each checks the epoch, so a stale owner can write nothing."""

from collections.abc import Callable, Sequence

from msgspec import Struct, msgpack

from .database import Transaction
from .directory import STALE_SECONDS
from .rows import Lease, Letter, Plan, Report, WorkerInfo, insert_world

MAX_PEERS = 8
MAX_MAIL = 10_000


class Claim(Struct):
    lease: Lease
    plan: Plan
    sequence: int
    tick: int
    segments: list[bytes]


class Receipt(Struct):
    lost: set[str] = set()
    """The uids of worlds that are no longer ours. Their reports were not taken."""
    relisted: set[str] = set()
    """The uids of worlds that the store had forgotten. It has none of their saves."""
    undeliverable: list[Letter] = []
    assigned: list[tuple[str, str]] = []
    """The class and name of each world that is ours."""
    mail: list[tuple[int, str, bytes]] = []


async def renew(tx: Transaction, me: WorkerInfo, lease_seconds: float) -> list[str]:
    """Renew this worker's lease on all of its worlds. Returns the URLs of some other workers."""
    await tx.run(
        """INSERT INTO thinkwheel_workers VALUES ($1, $2, $3, $4, now_seconds(), $5)
        ON CONFLICT (id) DO UPDATE SET classes = $3, load = $4, seen_at = now_seconds()""",
        *(me.id, me.url, " ".join(me.classes), me.load, lease_seconds),
    )
    peers = await tx.run(
        f"""SELECT url FROM thinkwheel_workers WHERE id <> $1 AND classes <> ''
        AND seen_at > now_seconds() - {STALE_SECONDS} ORDER BY id < $1, id LIMIT {MAX_PEERS}""",
        me.id,
    )
    return [url for (url,) in peers]


async def claim(tx: Transaction, worker: str, world: str, name: str, saves: bool) -> Claim | None:
    """Start a new epoch of a world that has been assigned to us, and read its save."""
    rows = await tx.run(
        """UPDATE thinkwheel_worlds SET epoch = epoch + 1
        WHERE class = $1 AND name = $2 AND owner = $3 RETURNING uid, epoch, plan, sequence, tick""",
        *(world, name, worker),
    )
    for uid, epoch, plan, sequence, tick in rows:
        lease = Lease(uid, world, name, epoch, saves)
        segments = await read_segments(tx, uid)
        return Claim(lease, msgpack.decode(plan, type=Plan), sequence, tick, segments)
    return None


async def read_segments(tx: Transaction, uid: str) -> list[bytes]:
    rows = await tx.run(
        "SELECT data FROM thinkwheel_segments WHERE uid = $1 ORDER BY sequence", uid
    )
    return [data for (data,) in rows]


async def file_reports(
    tx: Transaction,
    worker: str,
    reports: Sequence[Report],
    for_update: str,
    *,
    is_full: bool,
    has_lease: Callable[[], bool] = lambda: True,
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
            is_back = may_return and await insert_world(tx, lease, worker, report.notice, Plan())
            (receipt.relisted if is_back else receipt.lost).add(lease.uid)
        elif row is None or row["epoch"] != lease.epoch:
            receipt.lost.add(lease.uid)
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
    await _post_notices(tx, taken)
    await tx.run_many(
        "INSERT INTO thinkwheel_segments VALUES ($1, $2, $3)",
        [(uid, write.sequence, write.segment) for uid, write in writes if write.segment],
    )
    await tx.run_many(
        "DELETE FROM thinkwheel_segments WHERE uid = $1 AND sequence < $2",
        [(uid, write.oldest_needed) for uid, write in writes if write.oldest_needed],
    )
    await tx.run_many(
        "DELETE FROM thinkwheel_mail WHERE id = $1",
        [(letter_id,) for _, write in writes for letter_id in write.letters_read],
    )
    for letter in (letter for _, write in writes for letter in write.letters):
        if not await _post(tx, letter):
            receipt.undeliverable.append(letter)
    ended = {report.lease.uid for report in taken if report.has_ended}
    await tx.run_many("DELETE FROM thinkwheel_worlds WHERE uid = $1", [(uid,) for uid in ended])

    receipt.assigned = [(row["class"], row["name"]) for row in owned if row["uid"] not in ended]
    if is_full or any(write.letters for _, write in writes):
        mail = await tx.run(
            f"""SELECT id, uid, handler FROM thinkwheel_mail JOIN thinkwheel_worlds USING (uid)
            WHERE owner = $1 ORDER BY id LIMIT {MAX_MAIL}""",
            worker,
        )
        receipt.mail = [tuple(row) for row in mail]
    return receipt


async def _post_notices(tx: Transaction, reports: list[Report]) -> None:
    """A ticket goes in the transaction that counts its player, so a seat is never counted twice."""
    await tx.run_many(
        """UPDATE thinkwheel_worlds SET labels = $2, players = $3, max_players = $4, locked = $5
        WHERE uid = $1""",
        [
            (r.lease.uid, r.notice.labels, r.notice.players, r.notice.max_players, r.notice.locked)
            for r in reports
            if r.notice_changed
        ],
    )
    await tx.run_many(
        "DELETE FROM thinkwheel_tickets WHERE ticket = $1",
        [(ticket,) for report in reports for ticket in report.tickets_used],
    )


async def _post(tx: Transaction, letter: Letter) -> bool:
    posted = await tx.run(
        """INSERT INTO thinkwheel_mail (uid, handler)
        SELECT uid, $3 FROM thinkwheel_worlds WHERE class = $1 AND name = $2 RETURNING id""",
        *(letter.world, letter.name, letter.handler),
    )
    return bool(posted)
