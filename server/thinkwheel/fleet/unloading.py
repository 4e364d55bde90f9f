"""Making room among a worker's worlds, by putting away saved ones that nobody is in."""

from collections.abc import Collection
from math import inf

from ..scheduling.ticker import HELD, TICKING
from ..sessions.limits import Limits
from .journal import Journal

LOADED_SHARE = 0.9
"""Of the limit `worlds`. The rest is kept free, so that a join seldom waits for an unloading."""


def unload_excess(journals: Collection[Journal], limits: Limits, at_least: int) -> None:
    """The longest unused go first, and those that a spectator watches last."""
    most = LOADED_SHARE * limits.worlds
    if limits.stored_worlds == inf or (len(journals) <= most and not at_least):
        return
    staying = [journal for journal in journals if not (journal.is_leaving or journal.has_ended)]
    vacant = sorted(filter(_is_vacant, staying), key=_claim_to_stay)
    for journal in vacant[: max(at_least, len(staying) - int(most))]:
        journal.unload()


def _claim_to_stay(journal: Journal) -> tuple[bool, float]:
    return bool(journal.runtime.spectating.present), journal.used_at


def _is_vacant(journal: Journal) -> bool:
    runtime, seating = journal.runtime, journal.runtime.seating
    is_saved = journal.lease.is_saved and not journal.is_failing
    is_wanted = seating.seats_taken or seating.handshakes or seating.awaits_first_player
    is_busy = runtime.ticker.state in (TICKING, HELD) or runtime.tasks.running()
    return runtime.is_running and is_saved and not (is_wanted or is_busy or journal.is_pinned)
