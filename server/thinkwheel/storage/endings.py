"""Why seats have ended, for clients that were offline then. These rows outlast their worlds."""

import secrets

from .database import Transaction


async def secret(tx: Transaction) -> bytes:
    """The same for every worker, so that each gives a seat the same key."""
    await tx.take_turn()
    for (known,) in await tx.run("SELECT secret FROM thinkwheel_secret"):
        return bytes(known)
    made = secrets.token_bytes(32)
    await tx.run("INSERT INTO thinkwheel_secret (secret) VALUES ($1)", made)
    return made


async def keep(tx: Transaction, uid: str, endings: dict[str, bytes], seconds: float) -> None:
    await tx.run(
        "DELETE FROM thinkwheel_endings WHERE uid = $1 AND expires_at < now_seconds()", uid
    )
    await tx.run_many(
        """INSERT INTO thinkwheel_endings (key, uid, epoch, ending, expires_at)
        SELECT $1, uid, epoch, $3, now_seconds() + $4 FROM thinkwheel_worlds WHERE uid = $2
        ON CONFLICT (key) DO UPDATE
        SET uid = $2, epoch = excluded.epoch, ending = $3, expires_at = excluded.expires_at""",
        [(key, uid, ending, float(seconds)) for key, ending in endings.items()],
    )


async def find(tx: Transaction, key: str) -> bytes | None:
    rows = await tx.run(
        "SELECT ending FROM thinkwheel_endings WHERE key = $1 AND expires_at > now_seconds()", key
    )
    return rows[0]["ending"] if rows else None


async def carry_over(tx: Transaction, uid: str, epoch: int) -> dict[str, bytes]:
    """A world's endings, oldest first, as it begins this epoch.

    Any that missed an epoch are left behind. A worker of 0.1 ran it then, and may have given those
    players new seats, with sessions that cannot be told from older ones.
    """
    rows = await tx.run(
        """UPDATE thinkwheel_endings SET epoch = $2
        WHERE uid = $1 AND epoch + 1 = $2 AND expires_at > now_seconds()
        RETURNING expires_at, key, ending""",
        *(uid, epoch),
    )
    return {key: ending for _, key, ending in sorted(map(tuple, rows))}


async def forget_expired(tx: Transaction) -> None:
    """A running world clears its own. Those of the others go whenever a world is created."""
    await tx.run("DELETE FROM thinkwheel_endings WHERE expires_at < (SELECT now_seconds())")
