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
        """INSERT INTO thinkwheel_endings (key, uid, ending, expires_at)
        VALUES ($1, $2, $3, now_seconds() + $4)
        ON CONFLICT (key) DO UPDATE SET uid = $2, ending = $3, expires_at = now_seconds() + $4""",
        [(key, uid, ending, float(seconds)) for key, ending in endings.items()],
    )


async def find(tx: Transaction, key: str) -> bytes | None:
    rows = await tx.run(
        "SELECT ending FROM thinkwheel_endings WHERE key = $1 AND expires_at > now_seconds()", key
    )
    return rows[0]["ending"] if rows else None


async def of_world(tx: Transaction, uid: str) -> dict[str, bytes]:
    rows = await tx.run(
        """SELECT key, ending FROM thinkwheel_endings
        WHERE uid = $1 AND expires_at > now_seconds() ORDER BY expires_at""",
        uid,
    )
    return {row["key"]: row["ending"] for row in rows}


async def forget_expired(tx: Transaction) -> None:
    """A running world clears its own. Those of the others go whenever a world is created."""
    await tx.run("DELETE FROM thinkwheel_endings WHERE expires_at < (SELECT now_seconds())")
