"""Which worlds kill their workers.

A worker takes all its worlds down with it, so a death alone says nothing against any of them.
Two things do. A hang names its world: the watchdog writes that here. And a world that crashes its
worker never gets past that tick, even when it is started with no other on trial.
"""

from typing import NamedTuple

from .database import Transaction

MOST_HANGS = 2
HANG_MEMORY_SECONDS = 3600
DEATHS_BEFORE_TRIAL = 2
MOST_DEATHS = 4


class Record(NamedTuple):
    deaths: int = 0
    """Of workers in a row that started it, and got it no further."""
    hangs: int = 0
    """Of workers that died, or lost their leases, while it held their loops."""
    holder: str = ""
    """The entity and function that did so last."""

    @property
    def needs_trial(self) -> bool:
        return self.deaths >= DEATHS_BEFORE_TRIAL

    @property
    def verdict(self) -> str | None:
        """Why it must be set aside, if it must."""
        if self.hangs >= MOST_HANGS:
            return f"{self.holder} has hung {self.hangs} workers"
        if self.deaths >= MOST_DEATHS:
            return f"{self.deaths} workers in a row have died as soon as they started it"
        return None


async def review(tx: Transaction, uid: str, worker: str, tick: int) -> Record:
    """A world has been claimed. Count against it what became of the worker before."""
    rows = await tx.run(
        f"""UPDATE thinkwheel_suspects SET
            deaths = CASE WHEN tick <> $3 THEN 0
                ELSE deaths + CASE WHEN tried_by <> $2 THEN 1 ELSE 0 END END,
            hangs = CASE WHEN hung_at > now_seconds() - {HANG_MEMORY_SECONDS} THEN hangs ELSE 0 END
                + CASE WHEN is_holding THEN 1 ELSE 0 END,
            hung_at = CASE WHEN is_holding THEN now_seconds() ELSE hung_at END,
            tick = $3, tried_by = NULL, is_holding = false
        WHERE uid = $1 RETURNING deaths, hangs, holder""",
        *(uid, worker, tick),
    )
    return Record(*rows[0]) if rows else Record()


async def note_start(tx: Transaction, uid: str, worker: str, tick: int) -> None:
    await tx.run(
        """INSERT INTO thinkwheel_suspects (uid, tried_by, tick) VALUES ($1, $2, $3)
        ON CONFLICT (uid) DO UPDATE SET tried_by = $2, tick = $3""",
        *(uid, worker, tick),
    )


async def note_hold(tx: Transaction, worker: str, world: str, name: str, holder: str) -> None:
    await tx.run(
        """INSERT INTO thinkwheel_suspects (uid, is_holding, holder)
        SELECT uid, true, $4 FROM thinkwheel_worlds WHERE owner = $1 AND class = $2 AND name = $3
        ON CONFLICT (uid) DO UPDATE SET is_holding = true, holder = $4""",
        *(worker, world, name, holder),
    )


async def note_hold_ended(tx: Transaction, world: str, name: str) -> None:
    await tx.run(
        """UPDATE thinkwheel_suspects SET is_holding = false
        WHERE uid IN (SELECT uid FROM thinkwheel_worlds WHERE class = $1 AND name = $2)""",
        *(world, name),
    )


async def note_survival(tx: Transaction, uid: str) -> None:
    """Its worker has lived to let go of it."""
    await tx.run("UPDATE thinkwheel_suspects SET tried_by = NULL, deaths = 0 WHERE uid = $1", uid)


async def forget(tx: Transaction, uid: str) -> None:
    await tx.run("DELETE FROM thinkwheel_suspects WHERE uid = $1", uid)
