"""Keeping the garbage collector's pauses short in a big world."""

import gc
from typing import Any

from ..model.world import World

BIG_WORLD = 10_000
"""Entities. A full collection visits each one, which past this many starts to cost ticks."""


class Freezer:
    def __init__(self) -> None:
        self._frozen: set[World[Any]] = set()

    def world_loaded(self, world: World[Any]) -> None:
        """Exempt everything that now exists. Reference counting still frees what has no cycle."""
        if len(world.entities) >= BIG_WORLD:
            gc.collect()
            gc.freeze()
            self._frozen.add(world)

    def world_closed(self, world: World[Any]) -> None:
        """A world is one great cycle, and only the collector can free it."""
        if world in self._frozen:
            self._frozen.remove(world)
            gc.unfreeze()
