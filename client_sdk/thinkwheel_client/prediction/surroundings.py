"""What is in the way of a predicted `slide`: the tiles that are held, and the solids in view."""

from collections.abc import Iterator, Mapping
from math import floor, frexp
from typing import Any

from thinkwheel_protocol.space.geometry import Tiling
from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.space.sliding import ONE_WAY, OPEN, SOLID, Rounding, Slid, slide

from ..replica.entity import Entity, carrier_of, schema_of, stored_values
from ..replica.replica import Changes, Replica

Bucket = tuple[int, int]


class Surroundings:
    """Each solid is listed by its centre, in a grid whose cells are larger than it is."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._grids: dict[float, dict[Bucket, dict[Entity, Shape]]] = {}  # by a cell's side
        self._listed: dict[Entity, tuple[float, Bucket]] = {}
        self._shapes_told = -1
        self._mover: Any = None
        self._tiles: Mapping[str, Any] = {}
        self.tiling: Tiling | None = None
        self.note(Changes())

    @property
    def world(self) -> Mapping[str, Any]:
        return stored_values(self._replica.world)

    @property
    def map(self) -> Mapping[str, Any] | None:
        tile_map = self._replica.tile_map
        return None if tile_map is None else stored_values(tile_map)

    def note(self, changes: Changes) -> None:
        replica = self._replica
        is_stale, self._shapes_told = self._shapes_told != replica.shapes_told, replica.shapes_told
        present = replica.entities.values() if is_stale else (*changes.spawned, *changes.changed)
        for entity in (*changes.despawned, *present):
            self._list(entity)

    def slide(self, mover: Entity, x: float, y: float, dx: float, dy: float) -> Slid:
        shape = self._replica.shape_of(mover)
        if shape is None or self._is_off_the_map(mover):
            return Slid(x + dx, y + dy, 0, 0, 0)
        self._mover, self._tiles = mover, (tiles := self.map or {})
        size = ("columns", "rows", "tile_size", "tile_height")
        self.tiling = Tiling(*(tiles[name] for name in size)) if tiles else None
        types: dict[str, Any] = {field.name: field.type for field in schema_of(mover).fields}
        return slide(self, shape, (Rounding.of(types["x"]), Rounding.of(types["y"])), x, y, dx, dy)

    def tile(self, column: int, row: int) -> int:
        for name, kind in (("solid", SOLID), ("one_way", ONE_WAY)):
            if (layer := self._tiles.get(name)) and layer[column, row]:
                return kind
        return OPEN

    def solids(
        self, left: float, top: float, right: float, bottom: float
    ) -> Iterator[tuple[Shape, float, float, int]]:
        for side, grid in self._grids.items():
            first, last = floor(left / side - 0.5), floor(right / side + 0.5)
            high, low = floor(top / side - 0.5), floor(bottom / side + 0.5)
            buckets: Any = grid
            if (last - first + 1) * (low - high + 1) < len(grid):
                buckets = [(x, y) for x in range(first, last + 1) for y in range(high, low + 1)]
            for bucket in buckets:
                for solid, shape in grid.get(bucket, {}).items():
                    if not (self._mover in self._carriers(solid) or self._is_off_the_map(solid)):
                        values = stored_values(solid)
                        yield shape, values["x"], values["y"], solid.id

    def _carriers(self, entity: Entity | None) -> Iterator[Entity]:
        """It, then what it rides on, and so on."""
        while entity is not None:
            yield entity
            entity = carrier_of(entity)

    def _is_off_the_map(self, entity: Entity) -> bool:
        return any(stored_values(each)["parent"] for each in self._carriers(entity))

    def _list(self, entity: Entity) -> None:
        if entity in self._listed:
            side, bucket = self._listed.pop(entity)
            del self._grids[side][bucket][entity]
            if not self._grids[side][bucket]:
                del self._grids[side][bucket]
        if entity.alive and (shape := self._replica.shape_of(entity)) and shape.solid:
            side = 4.0 ** (frexp(max(shape.width, shape.height))[1] // 2 + 1)
            values = stored_values(entity)
            bucket = floor(values["x"] / side), floor(values["y"] / side)
            self._grids.setdefault(side, {}).setdefault(bucket, {})[entity] = shape
            self._listed[entity] = side, bucket
