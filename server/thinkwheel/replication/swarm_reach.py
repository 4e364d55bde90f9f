"""Which of a swarm's members a viewer gets: those in reach of its watches, or a sample of them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from math import floor
from typing import Any, NamedTuple

import numpy as np

from ..classes.columns import Array, Members
from .sight import look, walls_of
from .watches import Watch

SIDE = 256
"""The index has this many squares a side, and the map wraps round it."""
FEW_DISCS = 3
"""To test every member against this many is quicker than to make an index."""
STRIDE = 2**15
"""Members at a time, so that what is worked out from them stays in the processor's cache."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Disc(NamedTuple):
    """What one watch reaches."""

    x: float
    y: float
    radius: float
    margin: float | None = None
    """Only a line of sight has one."""
    walls: object = None
    """For a line of sight, it differs whenever the walls may."""


Reach = frozenset[Disc] | None
"""None is everywhere."""


def reach_of(watches: Iterable[Watch], tile_map: Any) -> frozenset[Disc]:
    discs = []
    for watch in watches:
        disc = Disc(watch.place._field_x, watch.place._field_y, watch.reach.radius)
        if watch.reach.line_of_sight and tile_map is not None:
            walls = tile_map.opaque, tile_map.opaque.version
            disc = disc._replace(margin=watch.reach.margin, walls=walls)
        discs.append(disc)
    return frozenset(discs)


def rows_shown(
    members: Members, reaches: set[Reach], most: int, tile_map: Any
) -> dict[Reach, Array | None]:
    """For each reach its rows, rising, or None for all."""
    ids, x, y = (members.columns[name].values for name in ("ids", "x", "y"))
    discs = {disc for reach in reaches for disc in reach or ()}
    with np.errstate(over="ignore", invalid="ignore"):  # a place may be any finite number
        index = Index(x, y, discs) if len(discs) > FEW_DISCS else None
        inside = {c: index.rows_in(c) if index else _rows_in(c, x, y) for c in discs}
    for disc, rows in inside.items():
        if disc.margin is not None:
            targets: Any = [*zip(rows.tolist(), x[rows].tolist(), y[rows].tolist(), repeat(None))]
            seen = look(walls_of(tile_map), *disc[:3], disc.margin, [targets])
            inside[disc] = np.array(seen, np.intp)
    return {
        reach: _sample(ids, None if reach is None else _union([inside[c] for c in reach]), most)
        for reach in reaches
    }


class Index:
    """The members that are near any of some discs, sorted by the square that each is in."""

    def __init__(self, x: Array, y: Array, discs: set[Disc]) -> None:
        # A disc is a few squares wide, and no square's number passes 32 bits. As a power of two,
        # the scale rounds nothing.
        side = max(1e-9, *(max(c.radius / 4, abs(c.x) / 2**29, abs(c.y) / 2**29) for c in discs))
        self._scale = scale = 2.0 ** -np.frexp(side)[1].item()
        self._spans = {disc: self._spans_of(disc) for disc in discs}
        is_wanted = np.zeros(SIDE * SIDE, bool)
        for spans in self._spans.values():
            for start, stop in spans:
                is_wanted[start:stop] = True

        found = []
        for start in range(0, len(x) + 1, STRIDE):
            xs, ys = x[start : start + STRIDE], y[start : start + STRIDE]
            across, down = (np.floor(at * scale).astype(np.int32) & (SIDE - 1) for at in (xs, ys))
            squares = down * SIDE + across
            near = is_wanted.take(squares).nonzero()[0]
            found.append((squares.take(near), near + start, xs.take(near), ys.take(near)))
        squares, *rest = map(np.concatenate, zip(*found, strict=True))
        order = squares.astype(np.uint16).argsort(kind="stable")
        self._sorted = [each.take(order) for each in rest]
        self._starts = np.zeros(SIDE * SIDE + 1, np.intp)
        np.bincount(squares, minlength=SIDE * SIDE).cumsum(out=self._starts[1:])
        self._x, self._y = x, y

    def rows_in(self, disc: Disc) -> Array:
        spans = self._starts.take(self._spans[disc]).tolist()
        if sum(stop - start for start, stop in spans) > len(self._x) // 4:  # too many to sort
            return _rows_in(disc, self._x, self._y)
        rows, x, y = (np.concatenate([each[a:b] for a, b in spans]) for each in self._sorted)
        return np.sort(rows.take(_rows_in(disc, x, y)))

    def _spans_of(self, disc: Disc) -> list[tuple[int, int]]:
        """The squares under it, as runs of their numbers."""
        left, right, top, bottom = (
            floor((at + side * disc.radius) * self._scale)
            for at in (disc.x, disc.y)
            for side in (-1, 1)
        )
        first = left % SIDE
        end = first + right - left + 1
        runs = [(first, end)] if end <= SIDE else [(first, SIDE), (0, end - SIDE)]
        starts = [row % SIDE * SIDE for row in range(top, bottom + 1)]
        return [(start + a, start + b) for start in starts for a, b in runs]


def _rows_in(disc: Disc, x: Array, y: Array) -> Array:
    if len(x) > STRIDE:
        parts = [slice(start, start + STRIDE) for start in range(0, len(x), STRIDE)]
        return np.concatenate([_rows_in(disc, x[at], y[at]) + at.start for at in parts])
    dx, dy = np.subtract(x, disc.x, dtype=float), np.subtract(y, disc.y, dtype=float)
    rows: Array = (dx * dx + dy * dy <= disc.radius * disc.radius).nonzero()[0]
    return rows


def _union(parts: list[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    rows = np.sort(np.concatenate([np.empty(0, np.intp), *parts]))
    return rows[np.diff(rows, prepend=-1) > 0]


def _sample(ids: Array, rows: Array | None, most: int) -> Array | None:
    """Each id has a rank for life, and the lowest are shown. So the sample hardly changes."""
    if rows is not None and len(rows) == len(ids):
        rows = None
    if len(ids if rows is None else rows) <= most:
        return rows
    ranks = (ids if rows is None else ids.take(rows)).view(np.uint64) * _GOLDEN  # no two are equal
    chosen: Array = (ranks < np.partition(ranks, most)[most]).nonzero()[0]
    return chosen if rows is None else rows.take(chosen)
