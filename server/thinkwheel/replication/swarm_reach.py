"""Which of a swarm's members a viewer gets: those in reach of its watches, or a sample of them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..classes.columns import Array, Members
from .sight import look, walls_of
from .watches import Watch

SIDE = 256
"""The index has this many cells a side, and the map wraps round it. No watch is as wide."""
FEW_BOXES = 8
"""To test every member against this many is quicker than to make an index."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Box(NamedTuple):
    """The cells of the grid that one watch reaches."""

    columns: range
    rows: range
    eye: tuple[float, float, float, float] | None
    """For a line of sight: x, y, radius and margin."""
    walls: object
    """For a line of sight, it differs whenever the walls may."""


Reach = frozenset[Box] | None
"""None is everywhere."""


def reach_of(watches: Iterable[Watch], tile_map: Any) -> frozenset[Box]:
    boxes = set()
    for watch in watches:
        assert watch.columns and watch.rows
        eye, walls = None, None
        if watch.reach.line_of_sight:
            eye = watch.place._field_x, watch.place._field_y, watch.radius, watch.reach.margin
            walls = None if tile_map is None else (tile_map.opaque, tile_map.opaque.version)
        boxes.add(Box(watch.columns.indices(), watch.rows.indices(), eye, walls))
    return frozenset(boxes)


def rows_shown(
    members: Members, reaches: set[Reach], most: int, cell_size: float, tile_map: Any
) -> dict[Reach, Array | None]:
    """For each reach its rows, rising, or None for all."""
    x, y = members.columns["x"].values, members.columns["y"].values
    boxes = {box for reach in reaches for box in reach or ()}
    with np.errstate(over="ignore", invalid="ignore"):  # a place may be any finite number
        index = Index(x, y, boxes, cell_size) if len(boxes) > FEW_BOXES else None
        inside = {b: _rows_in(b, x, y, index.near(b) if index else None, cell_size) for b in boxes}
    for box, rows in inside.items():
        if box.eye is not None:
            targets: Any = [*zip(rows.tolist(), x[rows].tolist(), y[rows].tolist(), repeat(None))]
            inside[box] = np.array(look(walls_of(tile_map), *box.eye, [targets]), np.intp)
    return {
        reach: _sample(members.ids.values, _union([inside[box] for box in reach]), most)
        if reach is not None
        else _sample(members.ids.values, None, most)
        for reach in reaches
    }


class Index:
    """The members that are near any of some boxes, sorted by cell."""

    def __init__(self, x: Array, y: Array, boxes: set[Box], cell_size: float) -> None:
        is_wanted = np.zeros(SIDE * SIDE, bool)
        for box in boxes:
            for start, stop in _spans(box):
                is_wanted[start:stop] = True
        is_far = any(max(abs(box.columns.start), abs(box.rows.start)) > 2**30 for box in boxes)
        whole = np.int64 if is_far else np.int32
        across, down = (np.floor(at / cell_size).astype(whole).astype(np.uint8) for at in (x, y))
        cells = down * np.uint16(SIDE) + across
        rows = is_wanted.take(cells).nonzero()[0]
        cells = cells.take(rows)
        self._rows = rows.take(cells.argsort(kind="stable"))
        self._starts = np.zeros(SIDE * SIDE + 1, np.intp)
        np.bincount(cells, minlength=SIDE * SIDE).cumsum(out=self._starts[1:])
        self._many = len(x) // 16

    def near(self, box: Box) -> Array | None:
        """Rows that may be in it, or None if they are too many to be worth listing."""
        parts = [self._rows[self._starts[a] : self._starts[b]] for a, b in _spans(box)]
        return None if sum(map(len, parts)) > self._many else np.sort(np.concatenate(parts))


def _spans(box: Box) -> list[tuple[int, int]]:
    """Its cells, as runs of their numbers in the index."""
    first = box.columns.start % SIDE
    end = first + len(box.columns)
    runs = [(first, end)] if end <= SIDE else [(first, SIDE), (0, end - SIDE)]
    return [(row % SIDE * SIDE + a, row % SIDE * SIDE + b) for row in box.rows for a, b in runs]


def _rows_in(box: Box, x: Array, y: Array, among: Array | None, cell_size: float) -> Array:
    if among is not None:
        x, y = x.take(among), y.take(among)
    is_inside = (x >= box.columns.start * cell_size) & (x < box.columns.stop * cell_size)
    is_inside &= (y >= box.rows.start * cell_size) & (y < box.rows.stop * cell_size)
    return is_inside.nonzero()[0] if among is None else among[is_inside]


def _union(parts: list[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    rows = np.sort(np.concatenate([np.empty(0, np.intp), *parts]))
    return rows[np.diff(rows, prepend=-1) > 0]


def _sample(ids: Array, rows: Array | None, most: int) -> Array | None:
    """Each id has a rank for life, and the lowest are shown. So the sample hardly changes."""
    if len(ids if rows is None else rows) <= most:
        return rows
    ranks = (ids if rows is None else ids.take(rows)).view(np.uint64) * _GOLDEN  # no two are equal
    chosen: Array = (ranks < np.partition(ranks, most)[most]).nonzero()[0]
    return chosen if rows is None else rows.take(chosen)
