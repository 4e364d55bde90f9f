"""Transactions that decide where a world runs. They take turns, so none can make a twin."""

import secrets
from collections.abc import Sequence
from math import inf
from typing import Any, Self

from msgspec import Struct

from thinkwheel_protocol.wire.messages import Listing, WorldInfo

from . import endings, suspects
from .database import Transaction
from .rows import Lease, Plan, Status, WorkerInfo, insert_world, pack_labels, unpack_labels

FIRST_NAME = "main"
SET_ASIDE = "set aside"
_CAN_OPEN = f"state NOT IN ('refused', '{SET_ASIDE}')"
TICKET_SECONDS = 15
STALE_SECONDS = 2.5
"""A worker that has been silent this long keeps its worlds, but is sent nobody new."""


class Wanted(Struct, frozen=True):
    world: str
    name: str | None
    """None for any public world with a free seat and the plan's labels."""
    plan: Plan | None
    """None if a world that does not exist must not be created."""
    labels: dict[str, str] = {}
    is_saved: bool = False
    max_players: int | None = None
    max_worlds: int | None = None
    """For each worker."""
    max_stored: float = inf
    """In all. If it is set, worlds with no owner count toward it, and not toward `max_worlds`."""
    only_here: bool = False
    former_classes: tuple[str, ...] = ()
    """Names that its class has had. Older workers may still be running worlds under them."""
    refused: frozenset[str] = frozenset()
    """Names of worlds that have just failed to load, and are not to be given an owner yet."""
    needs_seat: bool = True
    """False for a spectator, to whom any world means the one with the most people."""
    passed_over: int = 0
    """How many of the busiest have had no room for that spectator."""


class Place(Struct, frozen=True):
    uid: str
    name: str
    worker: str
    url: str
    is_new: bool = False
    ticket: str | None = None


class NoPlace(Exception):
    """`kind` is "missing", "refused", "set aside", "too_many", "store_full" or "no_worker"."""

    def __init__(self, kind: str) -> None:
        self.kind = kind


class Candidates:
    """The workers that are taking worlds. Nothing here locks their rows, which renewals need."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self._workers = {row["id"]: (row["url"], row["classes"].split()) for row in rows}
        self._loads = {row["id"]: row["load"] for row in rows}

    @classmethod
    async def read(cls, tx: Transaction, me: WorkerInfo, *, only_me: bool = False) -> Self:
        rows = await tx.run(
            f"""SELECT id, url, classes,
                load + (SELECT count(*) FROM thinkwheel_worlds WHERE owner = o.id) AS load
            FROM thinkwheel_workers o
            WHERE id = $1 OR seen_at > now_seconds() - {STALE_SECONDS} ORDER BY id <> $1, id""",
            me.id,
        )
        mine = [row for row in rows if row["id"] == me.id and me.classes]
        return cls(mine if only_me else mine + [row for row in rows if row["id"] != me.id])

    def host(self, world: str) -> bool:
        return any(world in classes for _, classes in self._workers.values())

    def choose(self, world: str) -> tuple[str, str]:
        """The id and URL of the least loaded that hosts the class. It is then one world busier."""
        able = [worker for worker, (_, classes) in self._workers.items() if world in classes]
        if not able:
            raise NoPlace("no_worker")
        worker = min(able, key=self._loads.__getitem__)
        self._loads[worker] += 1
        return worker, self._workers[worker][0]


async def place(tx: Transaction, me: WorkerInfo, wanted: Wanted) -> Place:
    await tx.take_turn()
    for former in wanted.former_classes:
        await _rename_class(tx, former, wanted.world)
    if wanted.name is not None:
        row = await _named(tx, wanted.world, wanted.name)
    elif wanted.needs_seat:
        row = await _with_free_seat(tx, me, wanted)
    else:
        row = await _busiest(tx, me, wanted)
    if row is not None and row["owner"] is not None and row["url"] is None:
        await retire(tx, row["owner"], "orphan")  # it listed a world after it had been cleared away
        return await place(tx, me, wanted)
    if row is None:
        uid, name, (worker, url) = await _create(tx, me, wanted)
    elif row["owner"] is None:
        uid, name = row["uid"], row["name"]
        if row["state"] == SET_ASIDE:
            raise NoPlace(SET_ASIDE)
        if name in wanted.refused:
            raise NoPlace("refused")
        if wanted.max_stored < inf:
            await _require_room(tx, wanted)
        worker, url = await _choose_worker(tx, me, wanted)
        await _assign(tx, uid, worker)
    else:
        uid, name, worker, url = row["uid"], row["name"], row["owner"], row["url"]
    ticket = None
    if wanted.name is None and wanted.needs_seat:
        # It holds a seat until the owner counts the player, or the client fails to turn up.
        ticket = secrets.token_hex(8)
        await tx.run("DELETE FROM thinkwheel_tickets WHERE expires_at < now_seconds()")
        await tx.run(
            f"""INSERT INTO thinkwheel_tickets (ticket, uid, expires_at)
            VALUES ($1, $2, now_seconds() + {TICKET_SECONDS})""",
            *(ticket, uid),
        )
    elif wanted.name is None:
        # It holds nothing. Its length tells whichever worker is next how many have been tried.
        ticket = "." * (wanted.passed_over + 1)
    return Place(uid, name, worker, url, row is None, ticket)


async def create_for_mail(tx: Transaction, me: WorkerInfo, wanted: Wanted) -> str | None:
    """Returns its owner. While no worker hosts its class, the world waits with its mail."""
    assert wanted.name is not None
    await tx.take_turn()
    for former in wanted.former_classes:
        await _rename_class(tx, former, wanted.world)
        if await _named(tx, former, wanted.name):  # a twin would hide that one for good
            return None
    if existing := await _named(tx, wanted.world, wanted.name):
        owner: str | None = existing["owner"]
        return owner
    candidates = await Candidates.read(tx, me)
    owner = candidates.choose(wanted.world)[0] if candidates.host(wanted.world) else None
    lease = Lease(secrets.token_hex(8), wanted.world, wanted.name, 0, wanted.is_saved)
    status = Status(pack_labels({}), 0, wanted.max_players, False)
    await insert_world(tx, lease, owner, status, Plan())
    return owner


async def rescue(tx: Transaction, me: WorkerInfo) -> None:
    """Clear away dead workers, and find owners for the worlds that need one."""
    dead = await tx.dead_workers()
    if not (dead or await _unowned(tx, me)):
        return
    await tx.take_turn()
    for worker in dead:
        await retire(tx, worker, "orphan")
    await _share_out(tx, me, await _unowned(tx, me))


async def retire(tx: Transaction, worker: str, state: str) -> None:
    """Forget a worker. Its saved worlds take this state, and its others are over."""
    await tx.run("DELETE FROM thinkwheel_workers WHERE id = $1", worker)
    await tx.run("DELETE FROM thinkwheel_worlds WHERE owner = $1 AND NOT is_saved", worker)
    await tx.run(
        "UPDATE thinkwheel_worlds SET owner = NULL, state = $2 WHERE owner = $1", worker, state
    )


async def hand_over(tx: Transaction, me: WorkerInfo, lease: Lease) -> None:
    """Give a world that has just been saved to another worker or, failing that, put it to rest."""
    await tx.take_turn()
    if await release(tx, lease, "dormant") and await _share_out(tx, me, [(lease.uid, lease.world)]):
        await tx.run("DELETE FROM thinkwheel_worlds WHERE uid = $1 AND NOT is_saved", lease.uid)


async def withdraw(tx: Transaction, me: WorkerInfo) -> None:
    """A drain's last step. Worlds that were on their way here, or were not saved, go elsewhere."""
    await tx.take_turn()
    left = await tx.run(
        """SELECT uid, class FROM thinkwheel_worlds w WHERE owner = $1
        AND (epoch = 0 OR EXISTS (SELECT 1 FROM thinkwheel_segments WHERE uid = w.uid))""",
        me.id,
    )
    for uid, _ in left:
        await suspects.note_survival(tx, uid)
    await _share_out(tx, me, left)
    await retire(tx, me.id, "dormant")


async def release(tx: Transaction, lease: Lease, state: str) -> bool:
    released = await tx.run(
        """UPDATE thinkwheel_worlds SET owner = NULL, state = $3
        WHERE uid = $1 AND epoch = $2 RETURNING uid""",
        *(lease.uid, lease.epoch, state),
    )
    if released:
        await suspects.note_survival(tx, lease.uid)
    return bool(released)


async def discard(tx: Transaction, lease: Lease) -> None:
    """Forget a world that could not be created, unless it has mail, which mended code will read."""
    await tx.run(
        """DELETE FROM thinkwheel_worlds WHERE uid = $1 AND epoch = $2
        AND NOT EXISTS (SELECT 1 FROM thinkwheel_mail WHERE uid = $1)""",
        *(lease.uid, lease.epoch),
    )
    await release(tx, lease, "refused")


async def adopt(tx: Transaction, world: str, former_classes: Sequence[str]) -> None:
    """A worker is starting, perhaps with new code, which may load saves that were refused."""
    await tx.take_turn()
    for former in former_classes:
        await _rename_class(tx, former, world)
    await tx.run(
        """UPDATE thinkwheel_worlds SET state = 'dormant'
        WHERE class = $1 AND owner IS NULL AND state = 'refused'""",
        world,
    )


async def retire_the_dead(tx: Transaction) -> None:
    await tx.take_turn()
    for worker in await tx.dead_workers():
        await retire(tx, worker, "orphan")


async def browse(
    tx: Transaction, world: str, labels: dict[str, str], after: str, limit: int
) -> Listing:
    has_labels, lines = _label_test(labels, 4)
    rows = await tx.run(
        f"""SELECT name, labels, players, max_players, locked FROM thinkwheel_worlds
        WHERE class = $1 AND NOT is_private AND {_CAN_OPEN} AND name > $2 {has_labels}
        ORDER BY name LIMIT $3""",
        *(world, after, limit + 1, *lines),
    )
    worlds = [
        WorldInfo(name, unpack_labels(packed), players, max_players, bool(locked))
        for name, packed, players, max_players, locked in rows[:limit]
    ]
    return Listing(worlds, worlds[-1].name if len(rows) > limit else None)


_WORLDS_WITH_OWNERS = "thinkwheel_worlds w LEFT JOIN thinkwheel_workers o ON o.id = w.owner"


async def _rename_class(tx: Transaction, old: str, new: str) -> None:
    await tx.run(
        """UPDATE thinkwheel_worlds SET class = $2 WHERE class = $1 AND owner IS NULL
        AND name NOT IN (SELECT name FROM thinkwheel_worlds WHERE class = $2)""",
        *(old, new),
    )


async def _named(tx: Transaction, world: str, name: str) -> Any:
    rows = await tx.run(
        f"""SELECT uid, name, state, owner, url FROM {_WORLDS_WITH_OWNERS}
        WHERE class = $1 AND name = $2""",
        *(world, name),
    )
    return rows[0] if rows else None


async def _with_free_seat(tx: Transaction, me: WorkerInfo, wanted: Wanted) -> Any:
    """The fullest, so that games start. One with no cap is never passed over for another.

    An imported world's row has no cap until the world has run, so its class's counts.
    """
    has_labels, lines = _label_test(wanted.labels, 4)
    cap = "coalesce(max_players, $3)"
    rows = await tx.run(
        f"""SELECT uid, name, state, owner, url FROM (
            SELECT uid, name, state, owner, url, seen_at, {cap} AS cap, players + (
                SELECT count(*) FROM thinkwheel_tickets t
                WHERE t.uid = w.uid AND expires_at > now_seconds()
            ) AS taken
            FROM {_WORLDS_WITH_OWNERS}
            WHERE class = $1 AND NOT is_private AND NOT locked {has_labels}
            AND ({cap} IS NULL OR players < {cap} AND {_CAN_OPEN})
        ) open
        WHERE cap IS NULL OR taken < cap
            AND (owner IS NULL OR owner = $2 OR seen_at > now_seconds() - {STALE_SECONDS})
        ORDER BY taken DESC, name LIMIT 1""",
        *(wanted.world, me.id, wanted.max_players, *lines),
    )
    return rows[0] if rows else None


async def _busiest(tx: Transaction, me: WorkerInfo, wanted: Wanted) -> Any:
    """Full or locked as it may be. One that is running comes before any that must be loaded."""
    has_labels, lines = _label_test(wanted.labels, 3)
    rows = await tx.run(
        f"""SELECT uid, name, state, owner, url FROM {_WORLDS_WITH_OWNERS}
        WHERE class = $1 AND NOT is_private AND {_CAN_OPEN} {has_labels}
        ORDER BY coalesce(owner = $2 OR seen_at > now_seconds() - {STALE_SECONDS}, FALSE) DESC,
            players DESC, name
        LIMIT 1 OFFSET {wanted.passed_over:d}""",
        *(wanted.world, me.id, *lines),
    )
    return rows[0] if rows else None


def _label_test(labels: dict[str, str], first_parameter: int) -> tuple[str, list[str]]:
    lines = [pack_labels({key: value}) for key, value in labels.items()]
    numbers = range(first_parameter, first_parameter + len(lines))
    return "".join(f" AND replace(labels, ${n}, '') <> labels" for n in numbers), lines


async def _create(
    tx: Transaction, me: WorkerInfo, wanted: Wanted
) -> tuple[str, str, tuple[str, str]]:
    if wanted.plan is None:
        raise NoPlace("missing")
    if wanted.max_stored < inf and await _count(tx, "owner IS NULL") >= wanted.max_stored:
        raise NoPlace("store_full")
    await _require_room(tx, wanted)
    name = wanted.name
    if name is None:
        name = secrets.token_hex(6) if await _named(tx, wanted.world, FIRST_NAME) else FIRST_NAME
    for former in wanted.former_classes:
        if await _named(tx, former, name):  # it is ours once its worker has let go of it
            raise NoPlace("no_worker")
    owner = await _choose_worker(tx, me, wanted)
    lease = Lease(secrets.token_hex(8), wanted.world, name, 0, wanted.is_saved)
    plan = wanted.plan
    status = Status(pack_labels(plan.labels), len(plan.reserved), wanted.max_players, False)
    if not await insert_world(tx, lease, owner[0], status, plan):
        raise NoPlace("no_worker")  # a worker that was cut off has just listed it again
    await endings.forget_expired(tx)
    return lease.uid, name, owner


async def _require_room(tx: Transaction, wanted: Wanted) -> None:
    if wanted.max_worlds is not None:
        [(workers,)] = await tx.run("SELECT count(*) FROM thinkwheel_workers")
        worlds = await _count(tx, "owner IS NOT NULL" if wanted.max_stored < inf else "TRUE")
        if worlds >= wanted.max_worlds * max(1, workers):
            raise NoPlace("too_many")


async def _count(tx: Transaction, condition: str) -> int:
    [(worlds,)] = await tx.run(f"SELECT count(*) FROM thinkwheel_worlds WHERE {condition}")
    return int(worlds)


async def _choose_worker(tx: Transaction, me: WorkerInfo, wanted: Wanted) -> tuple[str, str]:
    return (await Candidates.read(tx, me, only_me=wanted.only_here)).choose(wanted.world)


async def _share_out(tx: Transaction, me: WorkerInfo, worlds: Sequence[Any]) -> list[str]:
    """Takes the uid and class of each. Returns the uids of those that no worker can take."""
    candidates, left = await Candidates.read(tx, me), []
    for uid, world in worlds:
        if candidates.host(world):
            await _assign(tx, uid, candidates.choose(world)[0])
        else:
            left.append(uid)
    return left


async def _assign(tx: Transaction, uid: str, worker: str) -> None:
    await tx.run(
        "UPDATE thinkwheel_worlds SET owner = $2, state = 'owned' WHERE uid = $1", uid, worker
    )


async def _unowned(tx: Transaction, me: WorkerInfo) -> list[tuple[str, str]]:
    """Worlds of our classes whose worker died, or that are dormant and have mail."""
    rows = await tx.run(
        """SELECT uid, class FROM thinkwheel_worlds WHERE owner IS NULL AND state = 'orphan'
        UNION SELECT uid, class FROM thinkwheel_mail JOIN thinkwheel_worlds USING (uid)
        WHERE state = 'dormant'"""
    )
    return [(uid, world) for uid, world in rows if world in me.classes]
