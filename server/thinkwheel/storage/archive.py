"""Transactions that list, read, write, release or delete whole saves from outside any server."""

import secrets
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from . import directory, suspects
from .database import StoreError, Transaction
from .rows import (
    Lease,
    Mail,
    Plan,
    Status,
    insert_mail,
    insert_segments,
    insert_world,
    unpack_labels,
)

NAMES_SHOWN = 20
SILENT_SECONDS = 10
"""A world whose worker has not been heard of for this long is listed as an orphan."""
_STATES = {"owned": "running", "dormant": "unloaded", "orphan": "orphaned"}


class Entry(Struct):
    world: str
    name: str
    state: str
    players: int
    bytes: int
    mail: int
    labels: dict[str, str]


class Copy(NamedTuple):
    segments: list[bytes]
    tick: int
    mail: list[bytes]
    """Handlers that other worlds have sent, and whose effects are not in the segments."""


async def entries(tx: Transaction) -> list[Entry]:
    rows = await tx.run(
        f"""SELECT class, name,
            CASE WHEN seen_at < now_seconds() - {SILENT_SECONDS} THEN 'orphan' ELSE state END,
            players,
            (SELECT coalesce(sum(length(data)), 0) FROM thinkwheel_segments WHERE uid = w.uid),
            (SELECT count(*) FROM thinkwheel_mail WHERE uid = w.uid),
            labels
        FROM thinkwheel_worlds w LEFT JOIN thinkwheel_workers o ON o.id = w.owner
        ORDER BY class, name"""
    )
    return [
        Entry(world, name, _STATES.get(state, state), players, size, mail, unpack_labels(labels))
        for world, name, state, players, size, mail, labels in rows
    ]


async def delete(tx: Transaction, world: str, names: Collection[str] | None) -> tuple[int, int]:
    """With no names, all that are not running. Returns how many went, and how many run on."""
    await directory.retire_the_dead(tx)
    rows = await tx.run("SELECT uid, name, owner FROM thinkwheel_worlds WHERE class = $1", world)
    chosen = [row for row in rows if names is None or row["name"] in names]
    running = [row["name"] for row in chosen if row["owner"] is not None]
    if running and names is not None:
        raise _still_running(world, running[0])
    doomed = [(row["uid"],) for row in chosen if row["owner"] is None]
    await tx.run_many("DELETE FROM thinkwheel_worlds WHERE uid = $1", doomed)
    return len(doomed), len(running)


async def release(tx: Transaction, world: str, names: Collection[str] | None) -> int:
    """Let worlds that were set aside start again. With no names, all. Returns how many."""
    await tx.take_turn()
    rows = await tx.run(
        "SELECT uid, name FROM thinkwheel_worlds WHERE class = $1 AND state = $2",
        *(world, directory.SET_ASIDE),
    )
    uids = {name: uid for uid, name in rows}
    chosen = set(uids if names is None else names)
    for name in sorted(chosen):
        if name not in uids:
            raise StoreError(f"{world} {name!r} is not set aside")
        await suspects.forget(tx, uids[name])
        await tx.run("UPDATE thinkwheel_worlds SET state = 'orphan' WHERE uid = $1", uids[name])
    return len(chosen)


async def read(tx: Transaction, world: str, name: str) -> Copy:
    """One statement, so a running world's save and its mail are of one instant."""
    rows = await tx.run(
        """SELECT s.sequence AS place, data, tick, 0 AS is_mail
        FROM thinkwheel_worlds JOIN thinkwheel_segments s USING (uid) WHERE class = $1 AND name = $2
        UNION ALL SELECT id, handler, tick, 1
        FROM thinkwheel_worlds JOIN thinkwheel_mail USING (uid) WHERE class = $1 AND name = $2
        ORDER BY place""",
        *(world, name),
    )
    segments = [row["data"] for row in rows if not row["is_mail"]]
    if not segments:
        saved = await tx.run(
            """SELECT class, name FROM thinkwheel_worlds WHERE is_saved
            ORDER BY class, name LIMIT $1""",
            NAMES_SHOWN,
        )
        known = ", ".join(f"{its_class} {its_name!r}" for its_class, its_name in saved)
        raise StoreError(f"there is no save of {world} {name!r}; the store has {known or 'none'}")
    return Copy(segments, rows[0]["tick"], [row["data"] for row in rows if row["is_mail"]])


async def write(
    tx: Transaction,
    world: str,
    name: str,
    status: Status,
    segment: bytes,
    mail: list[bytes],
    *,
    replace: bool,
) -> None:
    await directory.retire_the_dead(tx)
    existing = await tx.run(
        "SELECT uid, owner FROM thinkwheel_worlds WHERE class = $1 AND name = $2", world, name
    )
    for uid, owner in existing:
        if owner is not None:
            raise _still_running(world, name)
        if not replace:
            raise StoreError(f"the store has {world} {name!r} already; pass --replace or --name")
        await tx.run("DELETE FROM thinkwheel_worlds WHERE uid = $1", uid)
    lease = Lease(secrets.token_hex(8), world, name, 0, is_saved=True)
    await insert_world(tx, lease, None, status, Plan())
    await insert_segments(tx, [(lease.uid, 0, segment)])
    for handler in mail:
        await insert_mail(tx, Mail(world, name, handler))


def _still_running(world: str, name: str) -> StoreError:
    return StoreError(f"{world} {name!r} is running; stop its server first")
