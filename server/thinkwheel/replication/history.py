"""Where shapes have lately been, and who was shown them, frame by frame.

A shape at rest has one pose, in an index of its own. One that moves has a trail, and is listed in
the present period by boxes that cover its way. A period lasts as long as the longest rewind, so two
are enough, and the older is dropped whole. What has not moved in either is at rest again.

`Past` reads it as one client drew it, and so mirrors `motion/tracks` in the SDKs.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable
from itertools import chain
from math import floor, inf
from operator import attrgetter
from typing import Any

from msgspec import Struct

from thinkwheel_protocol.space.shapes import Shape

from ..classes.changes import Changes
from ..model.bodies import carrier_of, holders_of, zone_of
from ..model.views import NOWHERE, Group, View
from ..space.index import BoxIndex, Bucket

TICKS_COVERED = 4
"""A box has room for so many more moves like the last, so that most ticks add none."""
SLACK = 1e-3
"""Added to a box's sides, so that rounding loses no shape that a ray grazes."""
_NO_BOX = inf, inf, -inf, -inf
_tick = attrgetter("tick")

Entry = tuple[Any, float, float, float, float]
"""In an index: an entity, and the centre and size of a box that its shape has kept within."""


class Pose(Struct, gc=False):
    tick: int
    x: float
    y: float
    shape: Shape | None
    is_on_map: bool
    has_jumped: bool = False
    """It teleported, or came out of a parent. Clients show no way there."""


class Trail:
    __slots__ = ("box", "poses")

    def __init__(self, pose: Pose) -> None:
        self.poses = [pose]  # by rising tick; between two, it stayed where it was
        self.box = _NO_BOX  # the places that its newest entry in an index covers


class Period:
    __slots__ = ("began", "index", "moved", "regrouped")

    def __init__(self, began: int) -> None:
        self.began, self.index = began, BoxIndex()
        self.moved: dict[Any, None] = {}
        self.regrouped: dict[Any, list[tuple[int, Group]]] = {}
        """When each entity's viewers changed, and who they were until then."""


class History:
    def __init__(self, world: Any, ticks: int) -> None:
        self._schedule, self._ticks = world._schedule, ticks
        self._changes: Changes = world._thinkwheel_engine.changes
        self._resting: dict[Any, tuple[Pose, Bucket | None, Entry | None]] = {}
        self._resting_index = BoxIndex()
        self._trails: dict[Any, Trail] = {}
        self._older, self._newer = Period(0), Period(self._schedule.now)
        for entity in world.entities.values():
            if type(entity)._thinkwheel_shape is not None:
                self._rest(entity, _pose_of(entity, 0))

    def note_regrouped(self, entities: list[Any], before: Group) -> None:
        change, regrouped = (self._schedule.now, before), self._newer.regrouped
        for entity in entities:
            regrouped.setdefault(entity, []).append(change)

    def note_behind(self, view: View) -> None:
        """It has had this tick's frame, and gets no more for now."""
        now = self._schedule.now
        view.gaps = *(gap for gap in view.gaps if gap[1] >= now - self._ticks), (now, inf)

    def note_current(self, view: View) -> None:
        view.gaps = tuple((since, min(until, self._schedule.now)) for since, until in view.gaps)

    def record(self, changes: Changes) -> None:
        """A frame is being made."""
        tick, teleported = self._schedule.now, changes.teleported
        if tick - self._newer.began > self._ticks:
            self._begin_period(tick)
        for entity in dict.fromkeys(chain(changes.written, changes.visibility, teleported)):
            if type(entity)._thinkwheel_shape is not None and entity.alive:
                self._record(entity, _pose_of(entity, tick), entity in teleported)

    def forget(self, entity: Any) -> None:
        self._trails.pop(entity, None)
        self._end_rest(entity)

    def as_seen(self, view: View, shown: float, delay: float) -> Past:
        """`delay` is the ticks by which a client shows less than it has heard."""
        heard: int | None = floor(shown + delay)
        oldest = self._schedule.now - self._ticks
        for since, until in view.gaps:  # it went on drawing the last frame that it had
            if since < shown <= until - 1:
                shown = min(shown, max(since, oldest + 1))
            if heard is not None and since < heard < until:
                heard = since if since >= oldest else None
        return Past(self, view, shown, heard, delay)

    def along(self, x0: float, y0: float, x1: float, y1: float) -> set[Any]:
        """All that may have been on a segment, and few more."""
        dx, dy, middle_x, middle_y = x1 - x0, y1 - y0, (x0 + x1) / 2, (y0 + y1) / 2
        across, down = abs(dx), abs(dy)
        return {
            entity
            for index in (self._resting_index, self._older.index, self._newer.index)
            for entity, x, y, width, height in index.along(x0, y0, x1, y1)
            if 2 * abs((x - x0) * dy - (y - y0) * dx) <= width * down + height * across
            and 2 * abs(x - middle_x) <= width + across
            and 2 * abs(y - middle_y) <= height + down
        }

    def poses_of(self, entity: Any) -> list[Pose]:
        if trail := self._trails.get(entity):
            return trail.poses
        return [self._resting[entity][0]] if entity in self._resting else []

    def has_jumped_since(self, entity: Any, tick: int) -> bool:
        later = (pose for pose in self.poses_of(entity) if pose.tick > tick)
        return entity in self._changes.teleported or any(pose.has_jumped for pose in later)

    def entry_of(self, entity: Any, view: View, tick: float) -> float | None:
        """When it came into a view that held it on this tick, or None if the view did not."""
        is_held = view in entity._group.views
        for period in (self._newer, self._older):
            for changed_at, before in reversed(period.regrouped.get(entity, ())):
                if changed_at > tick:
                    is_held = view in before.views
                elif is_held and view not in before.views:
                    return changed_at
        return -inf if is_held else None

    def _record(self, entity: Any, pose: Pose, has_teleported: bool) -> None:
        poses = self.poses_of(entity)
        if not poses:
            self._add(entity, pose)
            return
        last = poses[-1]
        pose.has_jumped = has_teleported or pose.is_on_map != last.is_on_map
        is_sudden = pose.has_jumped or pose.shape != last.shape
        if not is_sudden and pose.x == last.x and pose.y == last.y:
            return

        trail = self._trails.get(entity)
        if trail is None:
            self._end_rest(entity)
            trail = self._trails[entity] = Trail(last)
        poses, (left, top, right, bottom) = trail.poses, trail.box
        if is_sudden:
            self._cover(entity, last.shape, [(last.x, last.y)])
            way = [pose] if pose.has_jumped else [*poses, pose]  # a new shape shows at once
            trail.box = self._cover(entity, pose.shape, [(each.x, each.y) for each in way])
        elif entity not in self._newer.moved or not (
            left <= pose.x <= right and top <= pose.y <= bottom
        ):
            x, y = pose.x, pose.y
            reach = TICKS_COVERED * max(abs(x - last.x), abs(y - last.y))
            around = (x - reach, y - reach), (x + reach, y + reach)
            trail.box = self._cover(entity, pose.shape, around)
        if last.tick == pose.tick:  # time is held, and frames go on
            pose.has_jumped |= poses.pop().has_jumped
        poses.append(pose)
        if len(poses) > self._ticks + 2:
            del poses[0]

    def _add(self, entity: Any, pose: Pose) -> None:
        """A new rider may be drawn on the way that its carrier came by."""
        if carrier_of(entity) is None or not pose.is_on_map:
            self._rest(entity, pose)
            return
        places = [(pose.x, pose.y)]
        for carrier in list(holders_of(entity))[1:]:
            dx, dy = pose.x - carrier._field_x, pose.y - carrier._field_y
            places += [(old.x + dx, old.y + dy) for old in self.poses_of(carrier)]
        self._trails[entity] = Trail(pose)
        self._cover(entity, pose.shape, places)

    def _cover(
        self, entity: Any, shape: Shape | None, places: Iterable[tuple[float, float]]
    ) -> tuple[float, float, float, float]:
        xs, ys = zip(*places, strict=True)
        left, top, right, bottom = box = min(xs), min(ys), max(xs), max(ys)
        self._newer.moved[entity] = None
        if shape is not None:
            entry = _entry(entity, shape, left, top, right, bottom)
            self._newer.index.add(entry, *entry[1:])
        return box

    def _begin_period(self, tick: int) -> None:
        dropped, self._older, self._newer = self._older, self._newer, Period(tick)
        for entity in dropped.moved:
            if entity not in self._older.moved and (trail := self._trails.pop(entity, None)):
                self._rest(entity, trail.poses[-1])

    def _rest(self, entity: Any, pose: Pose) -> None:
        bucket = entry = None
        if pose.shape is not None and pose.is_on_map:
            entry = _entry(entity, pose.shape, pose.x, pose.y, pose.x, pose.y)
            bucket = self._resting_index.add(entry, *entry[1:])
        self._resting[entity] = pose, bucket, entry

    def _end_rest(self, entity: Any) -> None:
        _, bucket, entry = self._resting.pop(entity, (None, None, None))
        if bucket is not None:
            bucket.remove(entry)


class Past:
    """The shapes as one client drew them, when it was showing one moment."""

    __slots__ = ("_delay", "_heard", "_history", "_shown", "_view", "along")

    def __init__(
        self, history: History, view: View, shown: float, heard: int | None, delay: float
    ) -> None:
        """`heard` is the tick of its newest frame, or None if that is too long ago."""
        self._history, self._view, self._shown, self._delay = history, view, shown, delay
        self._heard = heard
        self.along = history.along

    def is_predicted(self, entity: Any) -> bool:
        """Whether the client runs its steps, or those of what carries it."""
        while entity is not None:
            if entity._layout.step and entity.owner is self._view.player:
                return True
            entity = carrier_of(entity)
        return False

    def find(self, entity: Any) -> tuple[Shape, float, float] | None:
        """None if it was not in view, has jumped since, or has no shape on the map then or now."""
        if entity._thinkwheel_shape is None or zone_of(entity) is NOWHERE:
            return None
        if self.is_predicted(entity):
            return entity._thinkwheel_shape, entity._field_x, entity._field_y
        if self._heard is None or self._history.has_jumped_since(entity, self._heard):
            return None
        poses, placed = self._history.poses_of(entity), self._placed_at(entity, self._heard)
        if not poses or placed is None:
            return None
        newest = _on_tick(poses, self._heard)
        if newest.shape is None or not newest.is_on_map:
            return None
        return newest.shape, *self._place(entity, poses, placed)

    def _placed_at(self, entity: Any, until: float) -> float | None:
        """The last tick on which it appeared or jumped, or None if it was not in view."""
        placed = self._history.entry_of(entity, self._view, until)
        if placed is not None:
            for pose in self._history.poses_of(entity):
                if pose.has_jumped and placed < pose.tick <= until:
                    placed = pose.tick
        return placed

    def _place(self, entity: Any, poses: list[Pose], placed: float) -> tuple[float, float]:
        shown, first = self._shown, _on_tick(poses, placed)
        if shown >= placed + 1:
            return _between_ticks(poses, shown)
        is_teleport = first.has_jumped and first.tick == placed
        if not is_teleport and (lag := self._lag_of_carrier(entity, placed)):
            if shown < placed:
                return first.x - lag[0], first.y - lag[1]
            return _between_ticks(poses, shown)
        # It was drawn there at once, ahead of time. It sets off slowly, and lets time catch up.
        share = max(0, 1 - (placed + 1 - shown) / self._delay)
        return _between(first, _on_tick(poses, placed + 1), share)

    def _lag_of_carrier(self, rider: Any, placed: float) -> tuple[float, float] | None:
        """What appears on a moving carrier is drawn as far behind its place as that is."""
        carrier = carrier_of(rider)
        while carrier is not None and self._placed_at(carrier, placed) == placed:
            carrier = carrier_of(carrier)
        if carrier is None or not (poses := self._history.poses_of(carrier)):
            return None
        since, then = self._placed_at(carrier, placed), _on_tick(poses, placed)
        # A client learns of a link when the rider spawns, or else when it is next carried.
        has_spawned = self._history.poses_of(rider)[0].tick == placed
        if since is None or then.tick <= max(since, placed - (self._delay if has_spawned else 1)):
            return None
        x, y = self._place(carrier, poses, since)
        return then.x - x, then.y - y


def _entry(
    entity: Any, shape: Shape, left: float, top: float, right: float, bottom: float
) -> Entry:
    width, height = right - left + shape.width + SLACK, bottom - top + shape.height + SLACK
    return entity, (left + right) / 2, (top + bottom) / 2, width, height


def _pose_of(entity: Any, tick: int) -> Pose:
    is_on_map = zone_of(entity) is not NOWHERE
    return Pose(tick, entity._field_x, entity._field_y, entity._thinkwheel_shape, is_on_map)


def _on_tick(poses: list[Pose], tick: float) -> Pose:
    return poses[max(0, bisect(poses, tick, key=_tick) - 1)]


def _between_ticks(poses: list[Pose], moment: float) -> tuple[float, float]:
    tick = floor(moment)
    return _between(_on_tick(poses, tick), _on_tick(poses, tick + 1), moment - tick)


def _between(start: Pose, end: Pose, share: float) -> tuple[float, float]:
    return start.x + (end.x - start.x) * share, start.y + (end.y - start.y) * share
