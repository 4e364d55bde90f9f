"""Shortest ways across a grid: A* for one walker, and Dijkstra from the goal for a crowd."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from operator import index
from reprlib import repr as quoted
from typing import Protocol

from thinkwheel_protocol.errors import shown

from .. import speedups

Cell = tuple[int, int]

DIAGONAL = 6_074_001_000 / 2**32
"""√2, rounded so that sums are exact. Equally long ways then tie, and only one is explored."""
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))


class Layer(Protocol):
    version: int

    @property
    def columns(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def cells(self) -> memoryview: ...


class PlainSearch:
    """Spreads out from `origin`, nearest first, and only as far as it is asked to.

    With a `target`, it leans that way, and measures walks from the origin. With none, it measures
    walks to the origin. Both are inside the grid. Its twin is in `speedups/paths.c`.
    """

    def __init__(
        self,
        solid: memoryview,
        cost: memoryview | None,
        columns: int,
        diagonal: bool,
        origin: Cell,
        target: Cell | None,
    ) -> None:
        self._solid, self._cost, self._target = solid, cost, target
        self._columns, self._rows = columns, len(solid) // columns
        self._steps = STEPS if diagonal else STEPS[:4]
        self._best: dict[Cell, tuple[float, Cell]] = {origin: (0.0, origin)}
        self._settled: set[Cell] = set()
        self._frontier = [(0.0, 0.0, origin[1], origin[0])] if self._weight(*origin) else []

    def reach(self, cell: Cell, limit: int) -> tuple[float, Cell] | None:
        """Its distance, and the next cell toward the origin. At most `limit` cells are settled."""
        best, settled, frontier, weight = self._best, self._settled, self._frontier, self._weight
        if not weight(*cell):
            return None
        while cell not in settled:
            if not frontier or len(settled) >= limit:
                return None
            _, _, y, x = heappop(frontier)
            if (here := (x, y)) in settled:
                continue
            settled.add(here)
            so_far, own = best[here][0], weight(x, y)
            sides = [weight(x + dx, y + dy) for dx, dy in STEPS[:4]]
            for number, (dx, dy) in enumerate(self._steps):
                if number < 4:
                    length, entered = 1.0, sides[number]
                elif sides[number - 4] and sides[(number - 3) % 4]:
                    length, entered = DIAGONAL, weight(x + dx, y + dy)
                else:
                    continue
                if not entered or (there := (x + dx, y + dy)) in settled:
                    continue
                distance = so_far + length * (entered if self._target else own)
                if there not in best or distance < best[there][0]:
                    best[there] = distance, here
                    rest = self._estimate(*there)
                    heappush(frontier, (distance + rest, rest, y + dy, x + dx))
        return best[cell]

    def trace(self, cell: Cell) -> list[Cell]:
        """From the origin to a cell that has been reached."""
        path = [cell]
        while (before := self._best[path[-1]][1]) != path[-1]:
            path.append(before)
        return path[::-1]

    def _weight(self, x: int, y: int) -> float:
        """What a step into a cell is multiplied by, or 0 if it cannot be entered."""
        if not (0 <= x < self._columns and 0 <= y < self._rows):
            return 0
        if self._solid[y * self._columns + x]:
            return 0
        cost = 1 if self._cost is None else self._cost[y * self._columns + x] or 1
        if cost < 0 or cost == inf:
            return 0
        if not cost >= 1:  # the estimate would be too high, and the way found not the shortest
            raise ValueError(f"the cost of cell ({x}, {y}) must be at least 1")
        return cost

    def _estimate(self, x: int, y: int) -> float:
        if self._target is None:
            return 0.0
        across, down = abs(x - self._target[0]), abs(y - self._target[1])
        if len(self._steps) == 4:
            return float(across + down)
        return abs(across - down) + DIAGONAL * min(across, down)


Search = speedups.native.Search if speedups.IS_COMPILED else PlainSearch


def find_path(
    solid: Layer,
    start: Cell,
    goal: Cell,
    diagonal: bool = True,
    cost: Layer | None = None,
    limit: int | None = None,
) -> list[Cell] | None:
    first, last, costs = _inside(solid, start), _inside(solid, goal), _cells_of(cost, solid)
    most = solid.columns * solid.rows
    if limit is not None and (not hasattr(limit, "__index__") or limit < 0):
        raise ValueError(f"limit is a number of cells, not {shown(limit)}")
    if first is None or last is None:
        return None
    search = Search(solid.cells, costs, solid.columns, diagonal, first, last)
    is_found = search.reach(last, most if limit is None else min(most, limit))
    return search.trace(last) if is_found else None


class Flow:
    """The ways from every cell to one goal. It searches only as far as its farthest follower.

    It follows the map: after an edit to the walls or the costs, it starts again when next asked.
    """

    goal: Cell
    """The cell that it leads to."""

    def __init__(
        self, walls: Callable[[], Layer], goal: Cell, diagonal: bool, cost: Layer | None
    ) -> None:
        self.goal = _as_cell(goal)
        self._walls, self._diagonal, self._cost = walls, diagonal, cost
        self._costs = _cells_of(cost, walls())
        self._made_from: object = None

    def next(self, cell: Cell) -> Cell | None:
        """The cell to step to. It is None at the goal, and where no way leads there."""
        found = self._reach(cell)
        return found[1] if found and found[0] else None

    def distance(self, cell: Cell) -> float | None:
        """The length of the way from a cell, times its costs, or None if there is none."""
        found = self._reach(cell)
        return found[0] if found else None

    def _reach(self, cell: Cell) -> tuple[float, Cell] | None:
        solid, cost = self._walls(), self._cost
        if (place := _inside(solid, cell)) is None:
            return None
        state = (solid, solid.version, None if cost is None else cost.version)
        # A search that raises has skipped a part of a step, so it is not used again.
        made_from, self._made_from = self._made_from, None
        if made_from != state:
            if (goal := _inside(solid, self.goal)) is None:
                return None
            self._search = Search(
                solid.cells, self._costs, solid.columns, self._diagonal, goal, None
            )
        found = self._search.reach(place, solid.columns * solid.rows)
        self._made_from = state
        return found


def _as_cell(cell: Cell) -> Cell:
    try:
        column, row = cell
        return index(column), index(row)
    except (TypeError, ValueError):
        wanted = "a cell is (column, row), as two ints; cell_at(x, y) gives that of a place"
        raise TypeError(f"{wanted}. Got {quoted(cell)}") from None


def _inside(layer: Layer, cell: Cell) -> Cell | None:
    column, row = _as_cell(cell)
    return (column, row) if 0 <= column < layer.columns and 0 <= row < layer.rows else None


def _cells_of(cost: Layer | None, solid: Layer) -> memoryview | None:
    if cost is None:
        return None
    cells = getattr(cost, "cells", None)
    if not isinstance(cells, memoryview) or cells.format == "?":
        raise TypeError(f"cost is a TileLayer of numbers, not {quoted(cost)}")
    if (cost.columns, cost.rows) != (solid.columns, solid.rows):
        sizes = f"{cost.columns} x {cost.rows}, and the map {solid.columns} x {solid.rows}"
        raise ValueError(f"the cost layer is {sizes}")
    return cells
