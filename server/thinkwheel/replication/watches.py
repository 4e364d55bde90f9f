"""Viewpoints, who has them, and the cells that they reach."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import product
from math import floor, inf
from typing import TYPE_CHECKING, Any, NamedTuple

from ..classes.changes import touch
from ..model.entity import Spatial, outermost_place
from ..model.views import MARGIN, Cell

if TYPE_CHECKING:
    from .viewer import Viewer

MAX_RADIUS_IN_CELLS = 64
MAX_LINGER = 3600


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

    def indices(self) -> range:
        return range(self.first, self.last + 1)


class Reach(NamedTuple):
    """How a game has asked to watch."""

    radius: float
    line_of_sight: bool = False
    margin: float = 0
    linger: float = 0


class Watch:
    __slots__ = ("cells", "columns", "entity", "place", "reach", "rows", "watcher")

    def __init__(self, watcher: Watcher, entity: Spatial[Any], reach: Reach) -> None:
        self.watcher, self.entity, self.reach = watcher, entity, reach
        self.place: Any = entity  # what it looks from: the entity, or what that is inside
        self.cells: list[Cell] = []
        self.columns: Span | None = None
        self.rows: Span | None = None

    @property
    def radius(self) -> float:
        return self.reach.radius

    def follow(self, cell_size: float) -> bool:
        """Catch up with the entity. True if it has another place, or other cells in reach."""
        place: Any = self.entity
        if place._zone.cell is None:  # it is inside something
            place = outermost_place(place)
        x, y = place._field_x / cell_size, place._field_y / cell_size
        columns, rows = self.columns, self.rows
        if place is not self.place:
            self.place = place
        elif columns and rows and columns.low <= x < columns.high and rows.low <= y < rows.high:
            return False
        radius = self.radius / cell_size
        self.columns, self.rows = Span(x, radius, columns), Span(y, radius, rows)
        self.cells = list(product(self.columns.indices(), self.rows.indices()))
        return True


class Watcher:
    """What has watches: a viewer, or a team."""

    __slots__ = ("_all_watches", "_owner", "watches")

    def __init__(self, owner: Any, all_watches: Watches) -> None:
        self.watches: dict[Any, Watch] = {}
        self._owner, self._all_watches = owner, all_watches

    def __repr__(self) -> str:
        return repr(self._owner)

    def viewers(self) -> Iterable[Viewer]:
        """Those who see by its watches."""
        raise NotImplementedError

    def watch(
        self,
        entity: Any,
        radius: float,
        *,
        line_of_sight: bool = False,
        margin: float = 0,
        linger: float = 0,
    ) -> None:
        if self._all_watches.add(self, entity, Reach(radius, line_of_sight, margin, linger)):
            touch(self._owner)

    def unwatch(self, entity: Any) -> None:
        if self._all_watches.remove(self, entity):
            touch(self._owner)


class Watches:
    """Every watch in a world, by the entity that it looks from."""

    def __init__(self, cell_size: float | None, wake: Callable[[], object]) -> None:
        self._cell_size = cell_size
        self._wake = wake
        self._by_entity: dict[object, dict[Watcher, Watch]] = {}
        self._all: dict[Watch, None] = {}
        self.with_line_of_sight: dict[Watch, None] = {}
        self.edited: dict[Viewer, None] = {}

    def add(self, watcher: Watcher, entity: Spatial[Any], reach: Reach) -> bool:
        """False if it had that watch already."""
        reach, watch = self._checked(watcher, reach), watcher.watches.get(entity)
        if watch is None:
            watch = watcher.watches[entity] = Watch(watcher, entity, reach)
            self._by_entity.setdefault(entity, {})[watcher] = watch
            self._all[watch] = None
        elif watch.reach == reach:
            return False
        watch.reach, watch.columns, watch.rows = reach, None, None
        if reach.line_of_sight:
            self.with_line_of_sight[watch] = None
        else:
            self.with_line_of_sight.pop(watch, None)
        self.note_edit(watcher.viewers())
        return True

    def remove(self, watcher: Watcher, entity: Any) -> bool:
        """False if it had no such watch."""
        if not (watch := watcher.watches.pop(entity, None)):
            return False
        watchers = self._by_entity[entity]
        del watchers[watcher], self._all[watch]
        if not watchers:
            del self._by_entity[entity]
        self.with_line_of_sight.pop(watch, None)
        self.note_edit(watcher.viewers())
        return True

    def forget(self, entity: object) -> None:
        for watcher in list(self._by_entity.get(entity, ())):
            watcher.unwatch(entity)

    def note_edit(self, viewers: Iterable[Viewer]) -> None:
        if self._cell_size:
            self.edited.update(dict.fromkeys(viewers))
            self._wake()

    def take_moved(self) -> dict[Viewer, None]:
        """The viewers whose reach may have changed since the last frame."""
        moved, self.edited = self.edited, {}
        if size := self._cell_size:
            for watch in self._all:
                if watch.follow(size):
                    moved.update(dict.fromkeys(watch.watcher.viewers()))
        return moved

    def of(self, viewer: Viewer) -> list[Watch]:
        """Its own and its teams', up to date. Without a grid, none counts."""
        if not (size := self._cell_size):
            return []
        watches = [watch for each in (viewer, *viewer.teams) for watch in each.watches.values()]
        for watch in watches:
            if watch.follow(size) and watch.watcher is not viewer:
                self.note_edit(watch.watcher.viewers())  # `take_moved` will not tell them now
        return watches

    def _checked(self, watcher: Watcher, reach: Reach) -> Reach:
        size, (radius, line_of_sight, margin, linger) = self._cell_size, reach
        if not radius >= 0:
            raise ValueError(f"{watcher!r} cannot watch with a radius of {radius}")
        if size is not None and radius > MAX_RADIUS_IN_CELLS * size:
            raise ValueError(
                f"a radius of {radius} is more than {MAX_RADIUS_IN_CELLS} cells; raise cell_size"
            )
        if line_of_sight and size is None:
            raise ValueError("line_of_sight needs the world's cell_size; without it, all is seen")
        if not 0 <= margin < inf:
            raise ValueError(f"a watch's margin is a distance of 0 or more, not {margin}")
        if not 0 <= linger <= MAX_LINGER:
            raise ValueError(f"a watch's linger is from 0 to {MAX_LINGER} seconds, not {linger}")
        if (margin or linger) and not line_of_sight:
            raise ValueError("a watch's margin and linger need line_of_sight=True")
        return Reach(float(radius), bool(line_of_sight), float(margin), float(linger))
