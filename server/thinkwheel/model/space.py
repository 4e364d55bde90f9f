"""What a world has besides points. Each part is None until the game uses it."""

from collections.abc import Callable
from typing import Any


class Space:
    __slots__ = (
        "_new_collisions",
        "_new_rewinding",
        "collisions",
        "rewinding",
        "shaped",
        "tile_map",
    )

    def __init__(
        self, new_collisions: Callable[["Space"], Any], new_rewinding: Callable[[], Any]
    ) -> None:
        self.tile_map: Any = None
        self.shaped: dict[int, Any] = {}
        """By id, all that has had a shape. One leaves `world.entities` before its `on_despawn`."""
        self.collisions: Any = None
        self.rewinding: Any = None
        self._new_collisions, self._new_rewinding = new_collisions, new_rewinding

    def note_shape(self, entity: Any) -> None:
        if self.rewinding is None:
            self.rewinding = self._new_rewinding()
        if entity.alive:
            self.shaped[entity.id] = entity
            if self.collisions is not None:
                self.collisions.note(entity)

    def forget_shape(self, entity: Any) -> None:
        self.shaped.pop(entity.id, None)
        if self.collisions is not None:
            self.collisions.forget(entity)


def collisions_of(world: Any) -> Any:
    space = world._thinkwheel_engine.space
    if space.collisions is None:
        space.collisions = space._new_collisions(space)
    return space.collisions
