"""What has happened to a world's entities since its last frame.

Game code writes it, as a side effect of all that it does. At the end of a tick each reader is
given it, and then it is emptied. No reader knows of another.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from thinkwheel_protocol.wire.messages import Play

from ..speedups import shared_with_c

# An entity's `_dirty` mask has a bit for each field that is sent, above this one:
SLOW_PATH = 1
"""A collection, or a field that not every viewer gets, is among the changes."""
FIRST_FIELD_BIT = 2
EVERYTHING = -1
"""The mask of an entity that is new, and that no client has been sent yet."""


@shared_with_c
class Changes:
    """The first change wakes the world, so one that sleeps has none."""

    __slots__ = (
        "carried", "emitted", "on_sound", "readers", "teleported", "touched", "visibility", "wake",
        "written",
    )  # fmt: skip

    def __init__(self, wake: Callable[[], object]) -> None:
        self.written: list[Any] = []
        """Entities with a field that was written. Their `_dirty` says which."""
        self.visibility: dict[Any, None] = {}
        """Those that spawned, despawned, or changed cell, owner, parent or audience."""
        self.teleported: dict[Any, None] = {}
        self.carried: dict[Any, bool] = {}
        """Attached entities that moved. Each is True if it has kept its carrier and offset."""
        self.emitted: list[tuple[Any, str, Any]] = []
        """An entity, a name, and the player, if any, whose client has played it already."""
        self.touched: set[Any] = set()
        """Those with other state that changed, which no row holds: a seat, a watch, a context."""
        self.readers: list[Callable[[Changes], object]] = []
        """Besides replication, which reads last because it resets each `_dirty` as it goes."""
        self.on_sound: Callable[[Play, Any, Any], object] | None = None
        """A recording's. It is told what is played, at what, and for whom if not for all."""
        self.wake = wake

    def note_visibility(self, entity: Any) -> None:
        self.visibility[entity] = None
        self.wake()

    def note_teleport(self, entity: Any) -> None:
        self.teleported[entity] = None
        self.wake()

    def clear(self) -> None:
        self.written.clear()
        if self.visibility or self.teleported or self.carried or self.emitted or self.touched:
            for rarer in self.visibility, self.teleported, self.carried, self.emitted, self.touched:
                rarer.clear()


class Waker:
    """It stands in for `Changes.written` while a world sleeps, so no setter need test for that."""

    __slots__ = ("_changes", "_world")

    def __init__(self, world: Any, changes: Changes) -> None:
        self._world, self._changes = world, changes
        self.stand_in()

    def stand_in(self) -> None:
        self._world._thinkwheel_written = self

    def append(self, entity: Any) -> None:
        self._changes.wake()
        self._changes.written.append(entity)
        self._world._thinkwheel_written = self._changes.written


def mark_dirty(entity: Any, bit: int) -> None:
    """Note a write that a generated setter did not make. barrier.py has the same lines, inlined."""
    if not entity._dirty:
        entity.world._thinkwheel_written.append(entity)
    entity._dirty |= bit | SLOW_PATH


def touch(entity: Any) -> None:
    """Note a change that no client hears of through rows."""
    if entity.id and (changes := entity.world._thinkwheel_engine.changes).readers:
        changes.touched.add(entity)
        changes.wake()
