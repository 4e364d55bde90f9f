"""What a client hears if it comes back to a seat that is no longer its own.

A client that was offline when it was transferred, kicked or replaced must not just walk back in.
So a seat's ending is remembered, and stored, for it to outlast the world and the worker.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Callable
from typing import NamedTuple, Self

from msgspec import Struct, msgpack, structs

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.wire.messages import Destination, Hello

from ..model.address import WorldAddress
from ..scheduling.lifecycle import Refusal

ENDINGS_REMEMBERED = 10_000
STORED_SECONDS = 600
"""How long the store keeps an ending, unless the world's grace period is longer."""

Claimant = str | tuple[str, str]
"""Whose seat it is. A player's is its identity, and a spectator's can equal no identity."""

_EARLIEST = 2**20
"""Our times count from here. Those below are made up, for the sessions of 0.1, which had none."""

_STAMP = re.compile(r"([0-9a-f]{24})-([0-9a-f]{1,14})-([0-9a-f]{1,14})")


class Stamp(NamedTuple):
    """What the id of a session, or of a transfer, says. Its times are in microseconds.

    A client can forge the times, and gains only what it would by connecting afresh.
    """

    seat: str
    """A secret of one identity at one address, which finds its ending when no world is left to
    authenticate it. A transfer has that of its destination, whose Welcome may never arrive."""
    since: int
    """When a person chose this client. What the client then does by itself keeps that time."""
    issued: int

    def __str__(self) -> str:
        return f"{self.seat}-{self.since:x}-{self.issued:x}"

    @classmethod
    def of(cls, hello: Hello) -> Self | None:
        """None unless the client has come by itself: to resume, or to follow a transfer."""
        text = hello.transfer if hello.resume is None else hello.resume.session
        return None if text is None else cls.parse(text)

    @classmethod
    def parse(cls, text: str) -> Self:
        if parts := _STAMP.fullmatch(text):
            return cls(parts[1], int(parts[2], 16), int(parts[3], 16))
        # From 0.1, so older than any other.
        return cls("", zlib.crc32(text.encode()) % _EARLIEST, 0)


class Ending(Struct, frozen=True, array_like=True):
    since: int
    """Of the client that last had the seat."""
    at: int = 0
    code: str = CloseCode.REPLACED
    reason: str = ""
    moved_to: Destination | None = None

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return msgpack.decode(data, type=cls)

    def refusal_for(self, stamp: Stamp) -> Refusal | None:
        if stamp.since < self.since:
            return replaced()
        if stamp.issued < self.at:
            return Refusal(CloseCode(self.code), self.reason, moved_to=self.moved_to)
        return None


def replaced() -> Refusal:
    return Refusal(CloseCode.REPLACED, "this player has connected again")


class Endings:
    """Those of one world."""

    def __init__(
        self,
        address: WorldAddress,
        secret: bytes,
        wall_time: Callable[[], float],
        store: Callable[[str, bytes], None],
    ) -> None:
        self.by_key: dict[str, Ending] = {}
        self._address, self._secret = address, secret
        self._wall_time, self._store = wall_time, store

    def restore(self, stored: dict[str, bytes]) -> None:
        self.by_key = {key: Ending.decode(data) for key, data in stored.items()} | self.by_key

    def admit(self, who: Claimant, shown: Stamp | None, holder: Stamp | None) -> Stamp:
        """The stamp for a new session. Raises Refusal if a client has come by itself too late."""
        seat = self._seat_at(self._address, who)
        if shown is None:
            now = self._now(seat, holder)
            return Stamp(seat, now, now)
        if why := self.refusal_for(seat, shown):
            raise why
        if holder is not None and shown.since < holder.since:
            raise replaced()
        return Stamp(seat, shown.since, self._now(seat, holder, shown))

    def refusal_for(self, key: str, stamp: Stamp) -> Refusal | None:
        return self.by_key[key].refusal_for(stamp) if key in self.by_key else None

    def note_replacement(self, successor: Stamp) -> None:
        self._remember(successor.seat, Ending(successor.since))

    def note(self, who: Claimant, holder: Stamp | None, why: Refusal, *, online: bool) -> Refusal:
        """The game has sent a player away. Returns what to tell its client, now or later."""
        seat, moved_to = self._seat_at(self._address, who), why.moved_to
        now = self._now(seat, holder)
        if moved_to is not None:
            # A player who is here may have asked to go, and then outranks its other clients.
            # A made-up time would lose to the ending of any world that this client once left.
            since = now if online or holder is None or holder.since < _EARLIEST else holder.since
            transfer = Stamp(self._seat_at(moved_to, who), since, now)
            moved_to = structs.replace(moved_to, transfer=str(transfer))
        reason = why.reason.encode(errors="replace").decode()
        ending = Ending(0 if holder is None else holder.since, now, why.code, reason, moved_to)
        self._remember(seat, ending)
        self._store(seat, msgpack.encode(ending))
        return Refusal(why.code, reason, moved_to=moved_to)

    def _remember(self, key: str, ending: Ending) -> None:
        self.by_key.pop(key, None)
        self.by_key[key] = ending
        if len(self.by_key) > ENDINGS_REMEMBERED:
            del self.by_key[next(iter(self.by_key))]

    def _seat_at(self, address: WorldAddress | Destination, who: Claimant) -> str:
        text = json.dumps([address.world, address.name, who]).encode()
        return hashlib.blake2b(text, key=self._secret, digest_size=12).hexdigest()

    def _now(self, seat: str, *earlier: Stamp | None) -> int:
        """Later than all that led to it, even if some host's clock is ahead of ours."""
        times = [max(stamp.since, stamp.issued) for stamp in earlier if stamp is not None]
        if ending := self.by_key.get(seat):
            times += [ending.since, ending.at]
        return max(_EARLIEST + int(self._wall_time() * 1e6), max(times, default=0) + 1)
