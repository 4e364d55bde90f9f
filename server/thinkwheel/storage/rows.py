"""What workers and the store tell each other. It is plain data, so it can cross threads."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, msgpack

from .database import Transaction

PRIVATE_PREFIX = "~"
"""A private world's name starts with this, and the rest cannot be guessed."""
MAX_NAME_LENGTH = 64


class WorkerInfo(Struct, frozen=True):
    id: str
    url: str
    classes: tuple[str, ...]
    """Those that it will take new worlds of."""
    load: int = 0
    """Its connections. The store adds its worlds."""


class Plan(Struct, frozen=True):
    """How to create a world. It waits in the world's row until the owner gets to it."""

    options: dict[str, Any] = {}
    labels: dict[str, str] = {}
    reserved: tuple[str, ...] = ()
    for_client: bool = False
    """If so, it closes again unless someone gets in."""


class Status(Struct, frozen=True):
    """What matchmaking knows of a world."""

    labels: str
    players: int
    max_players: int | None
    locked: bool


class Lease(Struct, frozen=True):
    """One worker's right to run one world. The epoch rises each time that it is claimed."""

    uid: str
    world: str
    name: str
    epoch: int
    is_saved: bool


class Mail(Struct, frozen=True):
    world: str
    name: str
    handler: bytes
    creates: bool = False
    """Whether its world is to be created, if there is none."""


class Write(Struct, frozen=True):
    """Takes effect whole and once, however often it is tried."""

    sequence: int
    """That of its last segment, if it has any. Those before it count up to this."""
    segments: Sequence[bytes]
    oldest_needed: int
    """Segments before this one hold nothing current."""
    mail_sent: tuple[Mail, ...]
    mail_read: tuple[int, ...]
    endings: dict[str, bytes] = {}
    endings_seconds: float = 0
    """How long those are kept."""


class Report(Struct, frozen=True):
    """One world's part in a transaction."""

    lease: Lease
    status: Status
    status_changed: bool
    tickets_used: tuple[str, ...]
    tick: int
    write: Write | None
    has_ended: bool = False
    builds_on: int = 0
    """The sequence number of the last write that the store acknowledged, and so must have."""
    asks_for_mail: bool = False
    is_leaving: bool = False
    """With this report, its worker lets go of it, and it waits in the store to be asked for."""


def check_name(name: str) -> None:
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise ValueError(f"a world's name is 1 to {MAX_NAME_LENGTH} printable characters")


def pack_labels(labels: Mapping[str, str]) -> str:
    """A line for each, so that SQL can look for one as plain text."""
    lines = sorted(json.dumps([str(key), str(value)]) + "\n" for key, value in labels.items())
    return "\n" + "".join(lines)


def unpack_labels(packed: str) -> dict[str, str]:
    """Release 0.1 let a lone surrogate in, which no listing could then hold."""
    pairs = map(json.loads, packed.splitlines()[1:])
    return {_encodable(key): _encodable(value) for key, value in pairs}


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


async def insert_world(
    tx: Transaction, lease: Lease, owner: str | None, status: Status, plan: Plan
) -> bool:
    """False if its name, or its uid, is taken."""
    inserted = await tx.run(
        """INSERT INTO thinkwheel_worlds (uid, class, name, state, owner, epoch, is_saved,
            is_private, plan, labels, players, max_players, locked)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
        ON CONFLICT DO NOTHING RETURNING uid""",
        *(lease.uid, lease.world, lease.name, "owned" if owner else "dormant", owner, lease.epoch),
        *(lease.is_saved, lease.name.startswith(PRIVATE_PREFIX), msgpack.encode(plan)),
        *(status.labels, status.players, status.max_players, status.locked),
    )
    return bool(inserted)


async def insert_segments(tx: Transaction, segments: Sequence[tuple[str, int, bytes]]) -> None:
    await tx.run_many(
        "INSERT INTO thinkwheel_segments (uid, sequence, data) VALUES ($1, $2, $3)", segments
    )


async def insert_mail(tx: Transaction, mail: Mail) -> bool:
    """False if there is no such world."""
    inserted = await tx.run(
        """INSERT INTO thinkwheel_mail (uid, handler)
        SELECT uid, $3 FROM thinkwheel_worlds WHERE class = $1 AND name = $2 RETURNING id""",
        *(mail.world, mail.name, mail.handler),
    )
    return bool(inserted)
