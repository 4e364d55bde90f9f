"""Recording what was refused before any game code ran, so that a flood cannot fill the disk."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from msgspec import msgpack

from .describing import MESSAGE_LENGTH, plain_or_none, valid_text, with_details
from .inputs import InputEntry

REFUSALS_AT_ONCE = 100
REFUSALS_A_MINUTE = 60
"""For each player. The rest are only counted."""
REFUSAL_BYTES = 1024
"""Of a refused call's arguments. Longer ones are left out."""


@dataclass(slots=True)
class Allowance:
    """How many more of one player's refusals are written out."""

    left: float
    at: int
    unwritten: InputEntry | None = None
    """The latest of those that have only been counted."""


class Refusals:
    """Spectators share an allowance with those who did not get in."""

    def __init__(self, write: Callable[[InputEntry], object], players: Container[int]) -> None:
        self._write, self._players = write, players
        self._allowances: dict[int, Allowance] = {}

    def add(self, entry: InputEntry, code: str, message: str) -> None:
        now, allowance = entry.milliseconds, self._allowances.get(entry.player)
        if allowance is None:
            self.flush(of_those_gone=True)
            allowance = self._allowances[entry.player] = Allowance(REFUSALS_AT_ONCE, now)
        earned = (now - allowance.at) / 60_000 * REFUSALS_A_MINUTE
        allowance.left, allowance.at = min(REFUSALS_AT_ONCE, allowance.left + earned), now
        earlier = allowance.unwritten and allowance.unwritten.details
        count = 1 + (earlier.refusals if earlier else 0)
        entry.outcome, entry.message = code, message
        entry.details = with_details(entry.details, refusals=count)
        allowance.unwritten = entry
        if allowance.left >= 1:
            allowance.left -= 1
            self._write_latest(allowance)

    def flush(self, *, of_those_gone: bool = False) -> None:
        """Write out the end of each flood."""
        for player in list(self._allowances):
            if not of_those_gone or (player and player not in self._players):
                self._write_latest(self._allowances.pop(player))

    def _write_latest(self, allowance: Allowance) -> None:
        entry, allowance.unwritten = allowance.unwritten, None
        if entry is not None:
            arguments = plain_or_none(entry.arguments)
            is_short = type(arguments) is dict and len(msgpack.encode(arguments)) <= REFUSAL_BYTES
            entry.arguments = arguments if is_short else {}
            entry.message = valid_text(entry.message)[:MESSAGE_LENGTH]
            self._write(entry)
