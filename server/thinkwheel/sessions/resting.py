"""Predicted entities at rest, and what ends that.

A step depends only on its input, its entity, some of the world's fields, the map and the solids
beside it. Once a resting step has changed nothing, none will until one of those does.
"""

from itertools import chain
from typing import Any

from thinkwheel_protocol.prediction.program import Program

from ..classes.changes import Changes
from ..model.space import collisions_of
from ..space.index import BoxIndex, Bucket

Area = tuple[float, float, float, float]


class Resting:
    def __init__(self, world: Any) -> None:
        self.entities: dict[Any, Program] = {}
        self._world = world
        self._sliders = BoxIndex()
        self._places: dict[Any, tuple[Bucket, list[Any]]] = {}  # each with the solids beside it
        self._beside: dict[Any, dict[Any, None]] = {}  # by solid, those that rest beside it

    def add(self, entity: Any, program: Program) -> None:
        self.entities[entity] = program
        if program.slides and (shape := entity._thinkwheel_shape) is not None:
            near = collisions_of(self._world).solids_in(*_reach(entity))
            solids = [solid for solid in near if _is_beside(entity, solid)]
            place = entity._field_x, entity._field_y, 2 * shape.width, 2 * shape.height
            self._places[entity] = self._sliders.add(entity, *place), solids
            for solid in solids:
                self._beside.setdefault(solid, {})[entity] = None

    def remove(self, entity: Any) -> None:
        del self.entities[entity]
        if entity in self._places:
            bucket, solids = self._places.pop(entity)
            bucket.remove(entity)
            for solid in solids:
                del self._beside[solid][entity]
                if not self._beside[solid]:
                    del self._beside[solid]

    def disturbed_by(self, changes: Changes) -> list[Any]:
        """Oldest first. Too many do no harm: each costs a step that does nothing."""
        resting, found = self.entities, set()
        for changed in chain(changes.written, changes.visibility):
            if changed in resting:
                found.add(changed)
            if changed is self._world:
                bits, dirty = changed._layout.bits, changed._dirty
                found |= {
                    entity
                    for entity, program in resting.items()
                    if any(bits[name] & dirty for name in program.world_reads)
                }
            elif changed._layout.is_map:
                found |= {
                    e for e, program in resting.items() if program.slides or program.reads_map
                }
            elif self._places:
                found.update(self._beside.get(changed, ()))
                if (shape := changed._thinkwheel_shape) is not None and shape.solid:
                    near = self._sliders.in_area(*_area(changed, 0.5))
                    found |= {e for e in near if e._dirty or _is_beside(e, changed)}
        return sorted(found, key=lambda entity: entity.id)


def _area(entity: Any, sizes: float) -> Area:
    shape, x, y = entity._thinkwheel_shape, entity._field_x, entity._field_y
    across, down = shape.width * sizes, shape.height * sizes
    return x - across, y - down, x + across, y + down


def _reach(entity: Any) -> Area:
    """Twice its size, since rounding leaves a gap between shapes that touch."""
    return _area(entity, 1)


def _is_beside(entity: Any, solid: Any) -> bool:
    left, top, right, bottom = _reach(entity)
    its_left, its_top, its_right, its_bottom = _area(solid, 0.5)
    return its_left <= right and left <= its_right and its_top <= bottom and top <= its_bottom
