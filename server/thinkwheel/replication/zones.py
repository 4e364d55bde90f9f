"""The spatial index. Every entity is in one zone, and a zone knows who is looking at it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from math import floor, inf, isfinite
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from .groups import NOBODY

if TYPE_CHECKING:
    from ..model.actor import Actor

Cell = tuple[int, int]

MARGIN = 1 / 8
"""Of a cell's side. An entity stays in its cell until it is this far out, so jitter on a border
does not move it back and forth."""


class Zone:
    __slots__ = ("cell", "group", "max_x", "max_y", "members", "min_x", "min_y")

    def __init__(self, cell: Cell | None = None, size: float = 0) -> None:
        self.cell = cell
        self.members: dict[Actor, None] = {}
        self.group = NOBODY
        self.min_x = self.min_y = -inf  # the write barrier keeps each member within these
        self.max_x = self.max_y = inf
        if cell is not None:
            self.min_x, self.min_y = ((index - MARGIN) * size for index in cell)
            self.max_x, self.max_y = ((index + 1 + MARGIN) * size for index in cell)


NOWHERE = Zone()
"""Before a spawn, after a despawn, and inside a parent. It lists no members."""


class Grid:
    """Cells exist only while something is in them or looks at them, so the map has no edge."""

    def __init__(self, cell_size: float | None) -> None:
        self.cell_size = cell_size
        self.everywhere = Zone()  # for what distance does not hide
        self.cells: dict[Cell, Zone] = {}

    def place(self, entity: Any) -> None:
        """Put an entity in the zone where it now belongs."""
        size = self.cell_size
        if entity._access is not None and entity._access.parent is not None:
            self.move(entity, NOWHERE)
        elif size is None or not entity._axes:
            self.move(entity, self.everywhere)
        else:
            self.move(entity, self.zone_at((floor(entity.x / size), floor(entity.y / size))))

    def move(self, entity: Actor, zone: Zone) -> None:
        old, entity._zone = entity._zone, zone
        if zone is old:
            return
        if zone is not NOWHERE:
            zone.members[entity] = None
        if old is not NOWHERE:
            del old.members[entity]
            self.drop_if_unused(old)

    def zone_at(self, cell: Cell) -> Zone:
        zone = self.cells.get(cell)
        if zone is None:
            zone = self.cells[cell] = Zone(cell, self.cell_size or 0)
        return zone

    def drop_if_unused(self, zone: Zone) -> None:
        if not zone.members and zone.group is NOBODY and zone.cell is not None:
            del self.cells[zone.cell]

    def near(self, x: float, y: float, radius: float, kind: type[Any]) -> list[Any]:
        if not (isfinite(x) and isfinite(y) and radius >= 0):
            raise ValueError(f"cannot look within {radius} of ({x}, {y})")
        found, limit = [], radius * radius
        for zone in self._zones_near(x, y, radius):
            members: Iterable[Any] = zone.members
            for entity in members:
                if isinstance(entity, kind) and entity._axes:
                    dx, dy = entity._field_x - x, entity._field_y - y
                    if (distance := dx * dx + dy * dy) <= limit:
                        found.append((distance, entity.id, entity))
        return list(map(itemgetter(2), sorted(found)))

    def _zones_near(self, x: float, y: float, radius: float) -> Iterable[Zone]:
        size = self.cell_size
        if size is None:
            return [self.everywhere]
        reach = radius / size + MARGIN  # in cells
        if 4 * reach * reach > len(self.cells):
            return self.cells.values()
        xs, ys = (range(floor(at / size - reach), floor(at / size + reach) + 1) for at in (x, y))
        return filter(None, map(self.cells.get, product(xs, ys)))
