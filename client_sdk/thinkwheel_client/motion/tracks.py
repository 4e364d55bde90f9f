"""The recent values of smooth fields, and reading between them."""

from collections import deque
from math import isfinite
from typing import Any

from ..replica.entity import Entity, smooth_fields, stored_values
from ..replica.replica import Changes
from .clock import WorldClock

Track = deque[tuple[int, float]]
"""Ticks, rising, and the value at each. There are always at least two."""


class Tracks:
    """Only what is on the move has a track. Everything else is read from the replica."""

    def __init__(self, clock: WorldClock) -> None:
        self._clock = clock
        self._moving: dict[Entity, dict[str, Track]] = {}

    def shown_tick(self) -> float:
        return self._clock.shown_time() / self._clock._sync.tick_seconds

    def record(self, tick: int, changes: Changes, *, is_snapshot: bool) -> None:
        for entity in changes.despawned:
            self._moving.pop(entity, None)
        if is_snapshot:  # there is no telling when, or by which way, things got where they are
            for tracks in self._moving.values():
                tracks.clear()
            return
        shown = self.shown_tick()
        for entity, before in changes.changed.items():
            for name in smooth_fields(entity).intersection(before):
                self._extend(entity, name, tick, before[name], shown)
            if "parent" in before and entity in self._moving:  # it was off the map
                self._moving[entity].clear()
        if changes.teleported:
            for entity, tracks in self._moving.items():
                if entity.id in changes.teleported:
                    tracks.clear()

    def read(self, entity: Entity, name: str, shown: float) -> Any:
        tracks = self._moving.get(entity)
        track = tracks and tracks.get(name)
        if not track:
            return stored_values(entity)[name]
        start, low = track[0]
        if shown <= start:
            return low
        for end, high in track:
            if shown < end:
                return low + (high - low) * (shown - start) / (end - start)
            start, low = end, high
        return low

    def take_moving(self, shown: float) -> list[Entity]:
        """What may have moved since the last call. One that has arrived is listed a last time."""
        moving = list(self._moving)
        for entity in moving:
            if all(track[-1][0] <= shown for track in self._moving[entity].values()):
                del self._moving[entity]
        return moving

    def _extend(self, entity: Entity, name: str, tick: int, old: Any, shown: float) -> None:
        tracks, new = self._moving.setdefault(entity, {}), stored_values(entity)[name]
        if old is None or new is None or not isfinite(new - old):  # concealed, or not a number
            tracks.pop(name, None)
            return
        track = tracks.get(name)
        if track is None:
            track = tracks[name] = deque()
        # Silence means that it rested. Without this it would drift all the way from its last move.
        if not track or track[-1][0] < tick - 1:
            track.append((tick - 1, old))
        track.append((tick, new))
        while len(track) > 2 and track[1][0] <= shown:
            track.popleft()
