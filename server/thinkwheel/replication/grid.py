"""The spatial index. Every entity is in one zone, and a zone knows who is looking at it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from math import floor, isfinite
from operator import itemgetter
from typing import Any

from ..classes.changes import Changes
from ..model.actor import Actor
from ..model.bodies import Body, carry, is_inside, riders_of, set_bounds, unlink
from ..model.engine import engine_of
from ..model.entity import set_down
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
        if type(entity._zone) is Body:
            self._place_body(entity, is_inside(entity))
            return
        if entity._access is not None and entity._access.parent is not None:
            zone = NOWHERE
        elif size is None or not entity._axes:
            zone = self.everywhere
        else:
            zone = self.zone_at((floor(entity.x / size), floor(entity.y / size)))
        old, entity._zone = entity._zone, zone
        self._list(entity, old, zone)
        if old is NOWHERE and entity._thinkwheel_shape is not None:
            engine_of(entity).space.note_shape(entity)

    def relocate(self, entity: Actor) -> None:
        """It has left the bounds of its `_zone`, or changed parent or carrier."""
        if type(entity._zone) is not Body:
            self.place(entity)
            if entity._zone.group is not entity._group or entity._access is not None:
                self._changes.note_visibility(entity)
            return
        is_off_map, family, risen = is_inside(entity), carry(entity), []
        for moved in family:
            if (level := moved._zone.level) is not None and not is_off_map:
                moved._zone.level = moved._field_y
                if moved._field_y < level:
                    risen.append((moved, level))
            if self._place_body(moved, is_off_map) and (
                moved._zone.group is not moved._group or moved._access is not None
            ):
                self._changes.note_visibility(moved)
        for platform, level in risen:
            engine_of(entity).space.collisions.lift(platform, level, family)

    def remove(self, entity: Any) -> None:
        """It has despawned. What it carried stays behind."""
        if type(entity._zone) is Body:
            for rider in riders_of(entity):
                set_down(rider)
            unlink(entity)
        if type(entity)._thinkwheel_shape is not None:
            engine_of(entity).space.forget_shape(entity)
        old, entity._zone = entity._zone, NOWHERE
        self._list(entity, old, NOWHERE)

    def _place_body(self, entity: Any, is_off_map: bool) -> bool:
        """False if it is still in its zone."""
        body, size, x, y = entity._zone, self.cell_size, entity._field_x, entity._field_y
        old, bucket = body.zone, body.bucket
        if is_off_map:
            zone = NOWHERE
        elif size is None:
            zone = self.everywhere
        elif old is not NOWHERE and _covers(old, x, y):
            zone = old
        else:
            zone = self.zone_at((floor(x / size), floor(y / size)))
        if zone is not old:
            body.zone = zone
            self._list(entity, old, zone)
            set_bounds(entity)
        if entity._thinkwheel_shape is not None and (
            old is NOWHERE if bucket is None else is_off_map or not _covers(bucket, x, y)
        ):
            engine_of(entity).space.note_shape(entity)
        return zone is not old

    def _list(self, entity: Actor, old: Zone, zone: Zone) -> None:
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


def _covers(bounds: Zone, x: float, y: float) -> bool:
    return bounds.min_x <= x <= bounds.max_x and bounds.min_y <= y <= bounds.max_y
