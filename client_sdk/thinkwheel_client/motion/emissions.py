"""What entities emit, held back until each is drawn at the moment when it did."""

import asyncio
from collections.abc import Callable
from itertools import filterfalse
from typing import NamedTuple

from thinkwheel_protocol.wire.messages import STALE_SOUND_SECONDS

from ..listeners import Listeners
from ..replica.entity import Entity, schema_of, stored_values
from ..replica.replica import Changes
from .clock import WorldClock


class Waiting(NamedTuple):
    due: float
    emitted_at: float
    entity: Entity
    name: str


class Emissions:
    def __init__(self, loop: asyncio.AbstractEventLoop, clock: WorldClock) -> None:
        self.listeners = Listeners()
        self._loop, self._clock = loop, clock
        self._waiting: list[Waiting] = []

    def play(self, entity: Entity, name: str) -> None:
        self.listeners(entity, name)

    def record(self, time: float, changes: Changes, player_id: int, *, is_snapshot: bool) -> None:
        """Before looks follow the frame, so that what is about to vanish can still be heard.

        `time` is its beat, in seconds, so that nothing here depends on the world's speed.
        """
        if is_snapshot:
            self._waiting.clear()
        for entity, name in changes.emitted if self.listeners else ():
            shown = self._clock._shown_beat()
            due = shown if _is_drawn_ahead(entity, changes, player_id) else time
            self._waiting.append(Waiting(due, time, entity, name))
            self._loop.call_later(max(0, due - shown), self._release_until, due)
        if changes.despawned:
            self._release(lambda each: not each.entity.alive)

    def _release_until(self, due: float) -> None:
        self._release(lambda each: each.due <= due)

    def _release(self, is_ready: Callable[[Waiting], bool]) -> None:
        ready = list(filter(is_ready, self._waiting))
        self._waiting = list(filterfalse(is_ready, self._waiting))
        for _, time, entity, name in ready:
            if self._clock._shown_beat() - time <= STALE_SOUND_SECONDS:
                self.play(entity, name)


def _is_drawn_ahead(entity: Entity, changes: Changes, player_id: int) -> bool:
    if not entity.is_a("Spatial") or entity in changes.spawned or entity.id in changes.teleported:
        return True
    return schema_of(entity).step is not None and stored_values(entity)["owner"] == player_id
