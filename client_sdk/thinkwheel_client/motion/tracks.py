"""The recent values of smooth fields, and reading between them."""

from array import array
from collections import deque
from math import isfinite
from typing import Any

from ..playback import Block, Glide
from ..replica.entity import Entity, carrier_of, look_of, schema_of, smooth_fields, stored_values
from ..replica.replica import Changes
from .clock import WorldClock

Track = deque[tuple[float, float]]
"""Ticks, rising, and the value at each. There are always at least two."""


class Tracks:
    """Only what is on the move has a track. Everything else is read from the replica."""

    def __init__(self, clock: WorldClock) -> None:
        self._clock = clock
        self._moving: dict[Entity, dict[str, Track]] = {}
        # Those that last appeared or jumped, and when. They are drawn there at once, ahead of time.
        self._placed: set[int] = set()
        self._placed_at = -1
        self._glides: dict[Entity, Glide] = {}  # of the swarms that a program has asked about

    def shown_tick(self) -> float:
        return self._clock.shown_time() / self._clock._sync.tick_seconds

    def record(self, tick: int, changes: Changes, *, is_snapshot: bool) -> None:
        for entity in changes.despawned:
            self._moving.pop(entity, None)
            self._glides.pop(entity, None)
        if is_snapshot:  # there is no telling when, or by which way, things got where they are
            for tracks in self._moving.values():
                tracks.clear()
            return
        shown = self.shown_tick()
        since = self._clock._set_off_at(shown)
        placed = {entity.id for entity in changes.spawned}.union(changes.teleported)
        for entity, before in changes.changed.items():
            for name in smooth_fields(entity).keys() & before:
                self._extend(entity, name, since, tick, before[name], shown)
            if "parent" in before:  # it was off the map
                placed.add(entity.id)
        if placed:
            self._placed, self._placed_at = placed, tick
            for entity, tracks in self._moving.items():
                if entity.id in placed:
                    tracks.clear()
            for entity in (*changes.spawned, *changes.changed):
                if entity.id in placed:
                    self._board(entity)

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
                if turn := smooth_fields(entity)[name]:
                    return _turned(low, high, (shown - start) / (end - start), turn)
                return low + (high - low) * (shown - start) / (end - start)
            start, low = end, high
        return low

    def read_members(self, swarm: Entity, name: str) -> Any:
        """A swarm's `x` or `y`."""
        values, now = stored_values(swarm), self._clock._sync.local_time()
        if not swarm.alive or values["x"] is None or values["y"] is None:
            return values[name]
        newest = Block(values["ids"], values["x"], values["y"], None)
        if swarm not in self._glides:
            gap = 1 / schema_of(swarm).send_rate
            self._glides[swarm] = Glide(newest, now, gap, look_of(swarm))
        places = self._glides[swarm].read(
            "xy".index(name), newest, now, is_paused=self._clock.paused
        )
        return array(values[name].typecode, places)

    def take_moving(self, shown: float) -> list[Entity]:
        """What may have moved since the last call. One that has arrived is listed a last time."""
        moving = list(self._moving)
        for entity in moving:
            if all(track[-1][0] <= shown for track in self._moving[entity].values()):
                del self._moving[entity]
        return moving

    def _board(self, rider: Entity) -> None:
        """What appears on a moving carrier takes on its past, or it would be drawn ahead of it."""
        carrier = carrier_of(rider)
        while carrier is not None and carrier.id in self._placed:
            carrier = carrier_of(carrier)
        if carrier is None:
            return
        for name, track in self._moving.get(carrier, {}).items():
            if name in ("x", "y"):
                apart = stored_values(rider)[name] - stored_values(carrier)[name]
                shifted = deque((tick, value + apart) for tick, value in track)
                self._moving.setdefault(rider, {})[name] = shifted

    def _extend(
        self, entity: Entity, name: str, since: float, tick: int, old: Any, shown: float
    ) -> None:
        tracks, new = self._moving.setdefault(entity, {}), stored_values(entity)[name]
        # It snaps if it took no time, is concealed, or is not a number.
        if since >= tick or old is None or new is None or not isfinite(new - old):
            tracks.pop(name, None)
            return
        track = tracks.get(name)
        if track is None:
            track = tracks[name] = deque()
        if not track and tick == self._placed_at + 1 and entity.id in self._placed:
            track.append((min(shown, since), old))  # it sets off now, and lets time catch up
        # Silence means that it rested. Without this it would drift all the way from its last move.
        elif not track or track[-1][0] < since:
            track.append((since, old))
        track.append((tick, new))
        while len(track) > 2 and track[1][0] <= shown:
            track.popleft()


def _turned(start: float, end: float, share: float, turn: float) -> float:
    """The short way round. It stays from 0 to a turn, or about 0 if either end is negative."""
    half = turn / 2
    way = wrapped(end - start, -half, turn)
    lowest = -half if start < 0 or end < 0 else 0
    return wrapped(start + way * share, lowest, turn)


def wrapped(angle: float, lowest: float, turn: float) -> float:
    return (angle - lowest) % turn + lowest
