"""Plays a swarm's blocks back at an even pace, however unevenly they arrive.

It goes by the local clock alone, so it is the same at any speed of the world, and on a server that
is running late. When blocks stop, as in a pause, it ends on the last one.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from thinkwheel_protocol.ui.node import POINTS, Node

_ALLOWANCE = 0.1  # seconds by which a block may be late without movement stalling
_CORRECTION = 0.25  # the share of an error in the lag that one leg makes up for
_STEP = 0.15  # seconds that a leg takes while the world is paused
_REST = 1.25  # seconds; a block that is later than this was not held up, but follows a rest
_REMEMBERED = 8  # gaps, and legs


class Block(NamedTuple):
    """The members that a client knows at one moment. `ids` rise."""

    ids: Sequence[int]
    x: Sequence[float]
    y: Sequence[float]
    values: Sequence[float] | None
    """What they are colored by."""


@dataclass(slots=True)
class Leg:
    """The way from one block to the next, in local time."""

    before: Block
    after: Block
    start: float
    end: float


def origins(
    before: Block, after: Block, snap: float = inf
) -> tuple[Sequence[float], Sequence[float]]:
    """Return where each member of `after` sets out from: `after`'s own columns if none moves.

    One that is new, or goes further than `snap`, is at its place from the start.
    """
    if before.x is after.x and before.y is after.y:
        return after.x, after.y
    rows = {member: row for row, member in enumerate(before.ids)}
    xs, ys, has_moved = list(after.x), list(after.y), False
    for index, member in enumerate(after.ids):
        if (row := rows.get(member)) is not None:
            x, y = before.x[row], before.y[row]
            across, down = x - xs[index], y - ys[index]
            if 0 < across * across + down * down <= snap * snap:
                xs[index], ys[index], has_moved = x, y, True
    return (xs, ys) if has_moved else (after.x, after.y)


class Playback:
    def __init__(self, first: Block, now: float, gap: float) -> None:
        """`gap` is the least time between blocks. A swarm that changes less often has longer."""
        self._longest_gap = gap + _REST
        self._legs = deque([Leg(first, first, now, now)], _REMEMBERED)
        self._gaps = deque([gap], _REMEMBERED)
        self._arrived_at = now

    def add(self, block: Block, now: float, *, is_paused: bool = False) -> bool:
        """Queue a leg to the block. False if it is the latest one again."""
        last = self._legs[-1]
        if all(new is old for new, old in zip(block, last.after, strict=True)):
            return False
        if not is_paused and now - self._arrived_at <= self._longest_gap:
            self._gaps.append(now - self._arrived_at)
        self._arrived_at = now
        # What is left to play as a block arrives is what would have covered its being late.
        left = last.end - now
        extra = _CORRECTION * (_ALLOWANCE - left) if left > 0 else _ALLOWANCE
        seconds = sum(self._gaps) / len(self._gaps) + extra
        start, seconds = max(now, last.end), min(seconds, _STEP) if is_paused else seconds
        self._legs.append(Leg(last.after, block, start, start + max(0, seconds)))
        return True

    def advance(self, now: float) -> tuple[Leg, float]:
        """Return the leg that shows now, and how far along it is, from 0 to 1."""
        legs = self._legs
        while len(legs) > 1 and legs[0].end <= now:
            legs.popleft()
        leg = legs[0]
        if now >= leg.end:
            return leg, 1
        return leg, 0 if now <= leg.start else (now - leg.start) / (leg.end - leg.start)


def _snap_of(look: Node) -> float:
    """The least that a Points in it has, unless that is bound."""
    snap = look.props.get("snap")
    own = snap if look.type == POINTS and isinstance(snap, int | float) else inf
    return min([own, *map(_snap_of, look.children)])


class Glide:
    """A swarm's places for a program that draws it, in the rows of its newest columns."""

    def __init__(self, first: Block, now: float, gap: float, look: Node | None) -> None:
        self._playback = Playback(first, now, gap)
        self._snap = _snap_of(look) if look else inf
        self._leg: Leg | None = None
        self._from = self._to = first.x, first.y

    def read(self, axis: int, newest: Block, now: float, *, is_paused: bool) -> list[float]:
        is_new = self._playback.add(newest, now, is_paused=is_paused)
        leg, progress = self._playback.advance(now)
        if is_new or leg is not self._leg:  # the leg's own rows may be those of an older block
            self._leg, self._to = leg, origins(leg.after, newest)
            self._from = origins(leg.before, Block(newest.ids, *self._to, None), self._snap)
        ends = zip(self._from[axis], self._to[axis], strict=True)
        return [end + (start - end) * (1 - progress) for start, end in ends]
