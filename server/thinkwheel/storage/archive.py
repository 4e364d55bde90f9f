"""Transactions that read or write a whole save from outside any server."""

import secrets

from . import directory
from .database import StoreError, Transaction
from .rows import Lease, Notice, Plan, insert_world, pack_labels


async def read(tx: Transaction, world: str, name: str) -> tuple[list[bytes], int]:
    """Its segments and its clock. One statement, so a running world's save is of one instant."""
    rows = await tx.run(
        """SELECT data, tick FROM thinkwheel_worlds w JOIN thinkwheel_segments s ON s.uid = w.uid
        WHERE class = $1 AND name = $2 ORDER BY s.sequence""",
        *(world, name),
    )
    if not rows:
        saved = await tx.run(
            "SELECT class, name FROM thinkwheel_worlds WHERE is_saved ORDER BY class, name LIMIT 20"
        )
        known = ", ".join(f"{its_class} {its_name!r}" for its_class, its_name in saved)
        raise StoreError(f"there is no save of {world} {name!r}; the store has {known or 'none'}")
    return [data for data, _ in rows], rows[0]["tick"]


async def write(
    tx: Transaction, world: str, name: str, labels: dict[str, str], segment: bytes, *, replace: bool
) -> None:
    await tx.take_turn()
    for worker in await tx.dead_workers():
        await directory.retire(tx, worker, "orphan")
    existing = await tx.run(
        "SELECT uid, owner FROM thinkwheel_worlds WHERE class = $1 AND name = $2", world, name
    )
    for uid, owner in existing:
        if owner is not None:
            raise StoreError(f"{world} {name!r} is running; stop its server first")
        if not replace:
            raise StoreError(f"the store has {world} {name!r} already; pass --replace or --name")
        await tx.run("DELETE FROM thinkwheel_worlds WHERE uid = $1", uid)
    lease = Lease(secrets.token_hex(8), world, name, 0, is_saved=True)
    await insert_world(tx, lease, None, Notice(pack_labels(labels), 0, None, False), Plan())
    await tx.run("INSERT INTO thinkwheel_segments VALUES ($1, 0, $2)", lease.uid, segment)
