"""A world's shapes and solid tiles, as `slide`, `touching` and `raycast` ask about them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from math import inf, isfinite, sqrt
from typing import Any

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.space.geometry import Tiling, box_of, cells_along, distance_to, overlap
from thinkwheel_protocol.space.shapes import Contact, Hit, Shape
from thinkwheel_protocol.space.sliding import (
    LONGEST_MOVE,
    ONE_WAY,
    OPEN,
    SOLID,
    Rounding,
    slide,
)

from ..space.easy_moves import NO_CONTACT, contact_with_tiles
from ..space.index import BoxIndex
from .actor import require_class
from .bodies import Body, body_of, holders_of, set_bounds, with_riders, zone_of
from .entity import by_id, outermost_place, pair_of
from .player import Player
from .space import Space
from .views import NOWHERE

Roundings = tuple[Rounding, Rounding]


class Collisions:
    """Made on first use. A shape that leaves its bucket is listed again by the next query."""

    __slots__ = ("_others", "_roundings", "_solids", "_space", "_unlisted", "_world")

    def __init__(self, space: Space, world: Any) -> None:
        self._space, self._world = space, world
        self._solids = BoxIndex()
        self._others: BoxIndex | None = None  # `slide` has no need of it
        self._unlisted: dict[Any, None] = {}
        self._roundings: dict[type, Roundings] = {}
        self._find_shapes()

    def note(self, entity: Any) -> None:
        """It has a new shape, has left its bucket, or has come onto the map or gone off it."""
        self.forget(entity)
        if (shape := entity._thinkwheel_shape) is not None and shape.one_way:
            self._add(entity)  # at once, since `lift` must hear of its every move
        else:
            self._unlisted[entity] = None

    def forget(self, entity: Any) -> None:
        self._unlisted.pop(entity, None)
        body = entity._zone
        if type(body) is Body and body.bucket is not None:
            body.bucket.remove(entity)
            body.bucket = body.level = None
            set_bounds(entity)

    def slide(self, entity: Any, dx: float, dy: float) -> Contact:
        if not (isfinite(dx) and isfinite(dy)):
            raise ValueError(f"{entity!r} cannot slide by ({dx}, {dy})")
        shape, x, y = entity._thinkwheel_shape, entity._field_x, entity._field_y
        dx, dy = float(dx), float(dy)
        if self._unlisted:
            self._list()
        roundings = self._roundings.get(type(entity)) or self._learn(entity)
        contact: Contact | None = NO_CONTACT
        if shape is not None and zone_of(entity) is not NOWHERE:
            contact = self._easy_contact(entity, shape, roundings, dx, dy)
        if contact is not None:
            to_x, to_y = x if contact.x else x + dx, y if contact.y else y + dy
        else:
            around = _Surroundings(self._space.tile_map, self._solids, with_riders(entity))
            to_x, to_y, side_x, side_y, met = slide(around, shape, roundings, x, y, dx, dy)
            contact = Contact(side_x, side_y, self._space.shaped.get(met))
        entity.x = to_x
        try:
            entity.y = to_y
        except BadValue:  # both move, or neither
            entity.x = x
            raise
        return contact

    def lift(self, platform: Any, level: float, moved: list[Any]) -> None:
        """A one-way shape has risen from y = `level`. Raise what it would have passed through.

        `slide` thus needs no memory of where a solid was, and a client gets the result in a frame.
        """
        deck, x, y = platform._thinkwheel_shape, platform._field_x, platform._field_y
        swept = x - deck.width / 2, y - deck.height / 2, x + deck.width / 2, level
        near = [other for index in self._both_indexes() for other in index.in_area(*swept)]
        before = _OneSolid(deck, x, level)
        for other in sorted(near, key=by_id):
            roundings = self._roundings.get(type(other))  # only a class that slides has them
            if roundings and other not in moved and other not in holders_of(platform):
                # As the platform sees it, the other has come down.
                shape, at_x, at_y = other._thinkwheel_shape, other._field_x, other._field_y
                if slide(before, shape, roundings, at_x, at_y, 0.0, level - y).side_y == 1:
                    with suppress(BadValue):  # its y can go no higher
                        self.slide(other, 0.0, min(box_of(deck, x, y, shape).top - at_y, 0.0))

    def _learn(self, entity: Any) -> Roundings:
        _require_shape(entity, "slide")
        across, down = (Rounding.of(entity._layout.fields[axis].type) for axis in "xy")
        return self._roundings.setdefault(type(entity), (across, down))

    def _easy_contact(
        self, entity: Any, shape: Shape, roundings: Roundings, dx: float, dy: float
    ) -> Contact | None:
        """What `slide` would find, if the move is short and no solid shape is near. Else None."""
        x, y, width, height = entity._field_x, entity._field_y, shape.width, shape.height
        length = abs(dx) + abs(dy)
        if length > 8 * width or length > 8 * height:
            return None
        spare = (abs(x) + abs(y) + width + height) * 1e-6 + roundings[0].step + roundings[1].step
        if self._solids.grids:
            across, down = (width + abs(dx)) / 2 + spare, (height + abs(dy)) / 2 + spare
            at_x, at_y = x + dx / 2, y + dy / 2
            area = at_x - across, at_y - down, at_x + across, at_y + down
            for other in self._solids.in_area(*area):
                solid = other._thinkwheel_shape
                if (
                    abs(other._field_x - at_x) <= across + solid.width / 2
                    and abs(other._field_y - at_y) <= down + solid.height / 2
                    and other is not entity
                ):
                    return None
        if (tile_map := self._space.tile_map) is None:
            return NO_CONTACT
        return contact_with_tiles(tile_map, shape, x, y, dx, dy, spare)

    def touching(self, entity: Any, kind: Any) -> list[Any]:
        if kind is not None:
            require_class(kind)
        _require_shape(entity, "touch anything")
        shape, x, y = entity._thinkwheel_shape, entity._field_x, entity._field_y
        if shape is None or zone_of(entity) is NOWHERE:
            return []
        across, down = shape.width / 2, shape.height / 2
        found = [
            other
            for index in self._both_indexes()
            for other in index.in_area(x - across, y - down, x + across, y + down)
            if other is not entity
            and (kind is None or isinstance(other, kind))
            and overlap(shape, other._thinkwheel_shape, other._field_x - x, other._field_y - y)
        ]
        return sorted(found, key=by_id)

    def solids_in(self, left: float, top: float, right: float, bottom: float) -> list[Any]:
        """The solid entities in an area, and some more."""
        self._list()
        return self._solids.in_area(left, top, right, bottom)

    def raycast(
        self, start: Any, end: Any, kind: Any, ignore: Iterable[Any], seen_by: Any
    ) -> Hit[Any] | None:
        if kind is not None:
            require_class(kind)
        past = None if seen_by is None else self._past_of(seen_by)
        (x, y), (end_x, end_y) = self._point(start, past), self._point(end, past)
        if hasattr(ignore, "_thinkwheel_shape"):
            raise TypeError(f"`ignore` is a list of entities, as in ignore=[{ignore!r}]")
        ignored = {*ignore, start} if hasattr(start, "_axes") else set(ignore)
        dx, dy = end_x - x, end_y - y
        length = sqrt(dx * dx + dy * dy)
        ux, uy = (dx / length, dy / length) if length else (1.0, 0.0)

        cell, first, nearest = None, None, inf
        if (tile_map := self._space.tile_map) is not None:
            tiling, solid = _tiling(tile_map), tile_map.solid.cells
            for distance, column, row in cells_along(tiling, x, y, ux, uy, length):
                if solid[row * tiling.columns + column]:
                    cell, nearest = (column, row), distance
                    length, end_x, end_y = distance, x + ux * distance, y + uy * distance
                    break
        found: list[Iterable[Any]] = [i.along(x, y, end_x, end_y) for i in self._both_indexes()]
        if past is not None:
            predicted = filter(past.is_predicted, chain(*found))
            found = [past.along(x, y, end_x, end_y).union(predicted)]
        for others in found:
            for other in others:
                if past is None:
                    shape, at_x, at_y = other._thinkwheel_shape, other._field_x, other._field_y
                elif seen := past.find(other):
                    shape, at_x, at_y = seen
                else:
                    continue
                beside = abs((at_x - x) * uy - (at_y - y) * ux)
                if 2 * beside > shape.width * abs(uy) + shape.height * abs(ux):
                    continue  # as most do
                if other in ignored or not (kind is None or isinstance(other, kind)):
                    continue
                distance = distance_to(box_of(shape, at_x, at_y), x, y, ux, uy)
                is_older = distance == nearest and first is not None and other.id < first.id
                if distance <= length and (distance < nearest or is_older):
                    cell, first, nearest = None, other, distance
        if nearest == inf:
            return None
        return Hit(x + ux * nearest, y + uy * nearest, nearest, first, cell)

    def _past_of(self, player: Any) -> Any:
        if not isinstance(player, Player):
            raise TypeError(f"`seen_by` is a player or None, not {player!r}")
        if not player.id or player.world is not self._world:
            raise ValueError(f"{player!r} is not in {self._world!r}")
        rewinding = self._space.rewinding  # which a world with no shapes has no need of
        return rewinding and rewinding.past_of(player)

    def _point(self, end: Any, past: Any) -> tuple[float, float]:
        if getattr(end, "_axes", None):
            if end.world is not self._world:
                raise ValueError(f"{end!r} is not in {self._world!r}")
            place = outermost_place(end)
            seen = past and past.find(place)
            x, y = seen[1:] if seen else (place._field_x, place._field_y)
        else:
            x, y = pair_of(end, "a ray ends at an (x, y) or a Spatial")
        if not (abs(x) <= LONGEST_MOVE and abs(y) <= LONGEST_MOVE):
            raise ValueError(f"a ray ends within {LONGEST_MOVE:g} of (0, 0), not at ({x}, {y})")
        return x, y

    def _both_indexes(self) -> tuple[BoxIndex, BoxIndex]:
        if self._others is None:
            self._others = BoxIndex()
            self._find_shapes()
        self._list()
        return self._solids, self._others

    def _find_shapes(self) -> None:
        for entity in self._space.shaped.values():
            self.note(entity)

    def _list(self) -> None:
        for entity in self._unlisted:
            self._add(entity)
        self._unlisted.clear()

    def _add(self, entity: Any) -> None:
        shape, x, y = entity._thinkwheel_shape, entity._field_x, entity._field_y
        if shape is not None and zone_of(entity) is not NOWHERE:
            index = self._solids if shape.solid else self._others
            if index is not None:
                body = body_of(entity)
                body.bucket = index.add(entity, x, y, shape.width, shape.height)
                body.level = y if shape.one_way else None
                set_bounds(entity)


class _Surroundings:
    """What is in the way of one mover. What moves with it is not."""

    __slots__ = ("_index", "_moving", "_one_way", "_solid", "tiling")

    def __init__(self, tile_map: Any, index: BoxIndex, moving: list[Any]) -> None:
        self._index, self._moving = index, moving
        self.tiling = None if tile_map is None else _tiling(tile_map)
        if tile_map is not None:
            one_way = tile_map.one_way
            self._solid = tile_map.solid.cells
            self._one_way = None if one_way is None else one_way.cells

    def tile(self, column: int, row: int) -> int:
        at = row * self.tiling.columns + column  # type: ignore[union-attr]
        if self._solid[at]:
            return SOLID
        return ONE_WAY if self._one_way is not None and self._one_way[at] else OPEN

    def solids(
        self, left: float, top: float, right: float, bottom: float
    ) -> list[tuple[Shape, float, float, int]]:
        return [
            (other._thinkwheel_shape, other._field_x, other._field_y, other.id)
            for other in self._index.in_area(left, top, right, bottom)
            if other not in self._moving
        ]


class _OneSolid:
    """Surroundings with nothing else in them."""

    tiling = None

    def __init__(self, shape: Shape, x: float, y: float) -> None:
        self._solids = [(shape, x, y, 0)]

    def tile(self, column: int, row: int) -> int:
        return OPEN

    def solids(
        self, left: float, top: float, right: float, bottom: float
    ) -> list[tuple[Shape, float, float, int]]:
        return self._solids


def _tiling(tile_map: Any) -> Tiling:
    return Tiling(
        tile_map.columns,
        tile_map.rows,
        tile_map.tile_size,
        tile_map.tile_height,
    )


def _require_shape(entity: Any, to: str) -> None:
    if type(entity)._thinkwheel_shape is None:
        advice = "give its class one, as in `shape = Circle(12)`"
        raise TypeError(f"{entity!r} cannot {to}: it has no shape; {advice}")
