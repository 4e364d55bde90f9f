"""The spatial index. Every entity is in one zone, and a zone knows who is looking at it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from math import floor, isfinite
from operator import itemgetter
from typing import Any

from ..classes.changes import Changes
from ..model.actor import Actor
from ..model.views import MARGIN, NOBODY, NOWHERE, Cell, Zone


class Grid:
    """Cells exist only while something is in them or looks at them, so the map has no edge."""

    def __init__(self, cell_size: float | None, changes: Changes) -> None:
        self.cell_size, self._changes = cell_size, changes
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

    def relocate(self, entity: Actor) -> None:
        """It has left its cell, or changed parent."""
        self.place(entity)
        if entity._zone.group is not entity._group or entity._access is not None:
            self._changes.note_visibility(entity)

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

    def zone_over(self, x: float, y: float) -> Zone:
        """The one that a point is in. It makes none."""
        size = self.cell_size
        return (
            self.cells.get((floor(x / size), floor(y / size)), NOWHERE) if size else self.everywhere
        )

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
