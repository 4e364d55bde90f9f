"""Following what each line of sight reaches.

A plain watch looks at whole zones. One with a line of sight looks at none: it tests the members of
the zones in its reach, and lists itself in `Vision.sighted` under those that it sees.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from math import ceil
from operator import attrgetter
from typing import Any

from .. import speedups
from ..classes.changes import Changes
from ..model.engine import engine_of
from ..model.entity import by_id, outermost_place
from ..model.views import NOBODY, Cell, View, Vision
from ..scheduling.timers import ABSOLUTE_SLACK, IDLE, OwnedTimer, retire
from ..space import sight
from ..space.sight import NO_WALLS, Target, Walls
from .grid import Grid
from .watches import Watch, Watches

_zone = attrgetter("_zone")


class LineOfSight(OwnedTimer):
    """One watch's line of sight. Its think does nothing, but brings on the tick of an expiry."""

    __slots__ = ("in_sight", "lingering", "looked_from", "views")

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch.entity)
        self.views = NOBODY.views
        self.in_sight: set[Any] = set()
        self.lingering: dict[Any, int] = {}  # with the tick that hid each, oldest first
        self.looked_from: object = None

    def runs(self) -> tuple[Any, str]:
        return self.owner, "<linger>"


class Crowds(dict[Cell, list[Target]]):
    """By cell, the entities as this frame has them. Watches that overlap share the work."""

    def __init__(self, grid: Grid) -> None:
        self._zones = grid.cells

    def __missing__(self, cell: Cell) -> list[Target]:
        zone = self._zones.get(cell)
        crowd = self[cell] = [] if zone is None else _targets(zone.members)
        return crowd


class Sight:
    def __init__(
        self, world: Any, grid: Grid, changes: Changes, watches: Watches, vision: Vision
    ) -> None:
        self._world, self._grid, self._changes = world, grid, changes
        self._watches, self._sighted = watches.with_line_of_sight, vision.sighted
        self._lines: dict[Watch, LineOfSight] = {}
        self._tile_map: Any = None

    def follow(self) -> list[Any]:
        """Bring every line up to date. Returns the entities whose viewers may differ for it."""
        affected: set[Any] = set()
        for watch in self._lines.keys() - self._watches.keys():
            self._end(watch, affected)
        if not self._watches:
            return sorted(affected, key=by_id)
        changed = {*self._changes.written, *self._changes.visibility}
        changed_cells = {zone.cell for zone in set(map(_zone, changed))}
        tile_map = engine_of(self._world).space.tile_map
        has_new_walls = tile_map is not self._tile_map or tile_map in changed
        self._tile_map, walls, crowds = tile_map, walls_of(tile_map), Crowds(self._grid)

        for watch in self._watches:
            if not (views := _views_of(watch)):
                self._end(watch, affected)
                continue
            line = self._lines.get(watch) or self._lines.setdefault(watch, LineOfSight(watch))
            if views != line.views:
                line.views = views
                affected.update(line.in_sight, line.lingering)
            eye, cells = watch.place, watch.cells
            looks_from = eye._field_x, eye._field_y, watch.reach
            if (
                has_new_walls
                or looks_from != line.looked_from
                or not changed_cells.isdisjoint(cells)
                or not changed.isdisjoint(line.in_sight)
            ):
                line.looked_from = looks_from
                seen = _look(watch, eye, walls, list(map(crowds.__getitem__, cells)))
                self._note_seen(line, set(seen), watch.reach.linger, affected)
            if line.lingering:
                self._expire(line, watch.reach.linger, affected)
        return sorted(affected, key=by_id)

    def views_of(self, x: float, y: float, entity: Any) -> frozenset[View]:
        """Those whose lines would reach a point, or an entity, if a frame were made now."""
        walls, views = walls_of(engine_of(self._world).space.tile_map), set[View]()
        point: Target = None, x, y, None
        crowd = [point] if entity is None else _targets([outermost_place(entity)])
        held_by = self._sighted.get(entity, ())
        for watch in self._watches:
            lingers = watch.reach.linger and self._lines.get(watch) in held_by
            if lingers or _look(watch, outermost_place(watch.entity), walls, [crowd]):
                views |= _views_of(watch)
        return frozenset(views)

    def _note_seen(
        self, line: LineOfSight, seen: set[Any], linger: float, affected: set[Any]
    ) -> None:
        before, line.in_sight = line.in_sight, seen
        for entity in seen - before:
            if line.lingering.pop(entity, None) is None:
                self._sighted.setdefault(entity, []).append(line)
                affected.add(entity)
        lost = before - seen
        kept = {entity for entity in lost if entity.alive} if linger else set()
        line.lingering |= dict.fromkeys(kept, self._world.tick)
        self._let_go(line, lost - kept, affected)

    def _expire(self, line: LineOfSight, linger: float, affected: set[Any]) -> None:
        lingering, rate, now = line.lingering, self._world.tick_rate, self._world.tick
        ticks = ceil(linger * rate - ABSOLUTE_SLACK)
        expired = [*takewhile(lambda entity: lingering[entity] + ticks <= now, lingering)]
        for entity in expired:
            del lingering[entity]
        self._let_go(line, expired, affected)
        next_expiry = next(iter(lingering.values())) + ticks if lingering else IDLE
        if next_expiry != line._due:
            line.set_next_think(next_expiry / rate)

    def _end(self, watch: Watch, affected: set[Any]) -> None:
        if line := self._lines.pop(watch, None):
            self._let_go(line, [*line.in_sight, *line.lingering], affected)
            retire(line)

    def _let_go(self, line: LineOfSight, entities: Iterable[Any], affected: set[Any]) -> None:
        for entity in entities:
            lines = self._sighted[entity]
            lines.remove(line)
            if not lines:
                del self._sighted[entity]
            affected.add(entity)


def _views_of(watch: Watch) -> frozenset[View]:
    return frozenset([viewer.view for viewer in watch.watcher.viewers() if viewer.view])


def _look(watch: Watch, eye: Any, walls: Walls, crowds: list[list[Target]]) -> list[Any]:
    return look(walls, eye._field_x, eye._field_y, watch.radius, watch.reach.margin, crowds)


def look(
    walls: Walls, x: float, y: float, radius: float, margin: float, crowds: list[list[Target]]
) -> list[Any]:
    arguments = walls, x, y, radius, margin, crowds
    seen = speedups.native.in_sight(*arguments) if speedups.IS_COMPILED else None
    return sight.in_sight(*arguments) if seen is None else seen


def walls_of(tile_map: Any) -> Walls:
    if tile_map is None:
        return NO_WALLS
    opaque, size = tile_map.opaque, (tile_map.tile_size, tile_map.tile_height)
    return Walls(opaque.cells, opaque.columns, opaque.rows, *size)


def _targets(entities: Iterable[Any]) -> list[Target]:
    return [(each, each._field_x, each._field_y, each._thinkwheel_shape) for each in entities]
