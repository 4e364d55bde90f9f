"""Viewpoints, and the cells that they reach."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from math import floor
from typing import TYPE_CHECKING, Any

from ..model.entity import Spatial, outermost_place
from ..model.views import MARGIN, Cell

if TYPE_CHECKING:
    from .viewer import Viewer

MAX_RADIUS_IN_CELLS = 64


class Span:
    """The cells that a watch reaches along one axis. All lengths are in cells.

    It takes a cell as soon as a member of it could be within the radius, and lets go of it only
    two margins later, so a viewpoint that jitters does not resend a row of cells.
    """

    __slots__ = ("first", "high", "last", "low")

    def __init__(self, at: float, radius: float, before: Span | None) -> None:
        take, keep = radius + MARGIN, radius + 3 * MARGIN
        self.first, self.last = floor(at - take), floor(at + take)
        if before is not None:
            self.first = min(self.first, max(before.first, floor(at - keep)))
            self.last = max(self.last, min(before.last, floor(at + keep)))
        # While the viewpoint stays from low to high, nothing changes.
        self.low: float = max(self.first + take, self.last - keep)
        self.high: float = min(self.last + 1 - take, self.first + 1 + keep)


class Watch:
    __slots__ = ("columns", "entity", "radius", "rows")

    def __init__(self, entity: Spatial[Any], radius: float) -> None:
        self.entity = entity
        self.radius = radius
        self.columns: Span | None = None
        self.rows: Span | None = None

    def follow(self, cell_size: float) -> bool:
        """Catch up with the entity. True if other cells may be in reach now."""
        place: Any = self.entity
        if place._access is not None and place._access.parent is not None:
            place = outermost_place(place)
        x, y = place._field_x / cell_size, place._field_y / cell_size
        columns, rows = self.columns, self.rows
        if columns and rows and columns.low <= x < columns.high and rows.low <= y < rows.high:
            return False
        radius = self.radius / cell_size
        self.columns, self.rows = Span(x, radius, columns), Span(y, radius, rows)
        return True

    def cells(self) -> Iterator[Cell]:
        assert self.columns and self.rows
        columns, rows = self.columns, self.rows
        return product(range(columns.first, columns.last + 1), range(rows.first, rows.last + 1))


class Watches:
    """Every watch in a world, by the entity that it looks from."""

    def __init__(self, cell_size: float | None, wake: Callable[[], object]) -> None:
        self._cell_size = cell_size
        self._wake = wake
        self._by_entity: dict[object, dict[Viewer, Watch]] = {}
        self.edited: dict[Viewer, None] = {}

    def add(self, viewer: Viewer, entity: Spatial[Any], radius: float) -> bool:
        """False if it had that watch already."""
        size = self._cell_size
        if not radius >= 0:
            raise ValueError(f"{viewer.player!r} cannot watch with a radius of {radius}")
        if size is not None and radius > MAX_RADIUS_IN_CELLS * size:
            raise ValueError(
                f"a radius of {radius} is more than {MAX_RADIUS_IN_CELLS} cells; raise cell_size"
            )
        watch = viewer.watches.get(entity)
        if watch is not None and watch.radius == radius:
            return False
        watch = viewer.watches[entity] = Watch(entity, float(radius))
        self._by_entity.setdefault(entity, {})[viewer] = watch
        self._note_edit(viewer)
        return True

    def remove(self, viewer: Viewer, entity: Any) -> bool:
        """False if it had no such watch."""
        if not viewer.watches.pop(entity, None):
            return False
        watchers = self._by_entity[entity]
        del watchers[viewer]
        if not watchers:
            del self._by_entity[entity]
        self._note_edit(viewer)
        return True

    def forget(self, entity: object) -> None:
        for viewer in list(self._by_entity.get(entity, ())):
            viewer.unwatch(entity)

    def take_moved(self) -> dict[Viewer, None]:
        """The viewers whose reach may have changed since the last frame."""
        moved, self.edited = self.edited, {}
        if size := self._cell_size:
            for watchers in self._by_entity.values():
                for viewer, watch in watchers.items():
                    if watch.follow(size):
                        moved[viewer] = None
        return moved

    def cells_of(self, viewer: Viewer) -> Iterator[Cell]:
        if size := self._cell_size:
            for watch in viewer.watches.values():
                watch.follow(size)
                yield from watch.cells()

    def _note_edit(self, viewer: Viewer) -> None:
        if self._cell_size:
            self.edited[viewer] = None
            self._wake()
