"""Turning a tick's changes into each view's rows.

Every entity points at the Group of views that hold it. A frame is made of two kinds of change:

- A field was written. The entity's delta is encoded once, into its group.
- Its viewers may differ. It spawned, died, changed cell or rules, a watch reached or left its cell,
  or it came into or out of a line of sight. Comparing its old group with its new one says who gets
  ENTER and who LEAVE.

A snapshot is the second kind, only spread over ticks: a join adds to the backlog, a queue of
entities to regroup. So there is one way for a view to gain or lose an entity, and a tick never
looks at an entity that has not changed and is not queued.

A view whose client has no room for more is behind: it gets no rows, and a CatchUp notes what it
misses. A new view starts so, and thus takes its snapshot at its own pace. One that begins or ceases
to see all is put behind in the same way, until every entity has been through the backlog.
"""

from __future__ import annotations

from itertools import chain, filterfalse
from math import inf
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .. import speedups
from ..classes.changes import SLOW_PATH, Changes
from ..classes.encoding import CONCEAL, DIE, LEAVE, TELEPORT, delta_encoder
from ..model.access import Access
from ..model.actor import Actor
from ..model.player import Player
from ..model.registry import Registry
from ..model.views import NOBODY, Group, View, Vision, Zone
from .catch_up import CatchUp
from .emissions import write_emissions
from .grid import Grid
from .groups import Groups
from .riders import note_lost, withhold_places, write_places
from .teams import Teams
from .viewer import Viewer
from .visibility import Views, visibility
from .watches import Watches

if TYPE_CHECKING:
    from .history import History
    from .sight import Sight
    from .swarms import Swarms
    from .tiles import Tiles

STREAMED_PER_TICK = 4096

_key = attrgetter("_key")


class Replicator:
    def __init__(self, registry: Registry, grid: Grid, changes: Changes) -> None:
        self._streamed = 0  # entities ever taken from the backlog
        self._registry, self._grid, self._changes = registry, grid, changes
        self._watches = Watches(grid.cell_size, changes.wake)
        self.vision, self.teams = Vision(), Teams(self._watches)
        self._sight: Sight | None = None  # until a watch has a line of sight
        self._tiles: Tiles | None = None  # until an entity has a layer
        self._swarms: Swarms | None = None  # until there is one
        self.history: History | None = None  # unless the game rewinds
        self._streaming: list[Actor] = []  # the backlog's older part, with its front at the end
        self._backlog: dict[Any, None] = {}
        self._has_stopped = False
        self._groups = Groups()
        self._behind = self._groups.behind

    @property
    def has_rows(self) -> bool:
        """Whether the next frame may have any, besides a snapshot's."""
        changes = self._changes
        return bool(
            changes.written or changes.visibility or self._watches.edited or changes.emitted
        )

    @property
    def backlog_size(self) -> int:
        return len(self._streaming) + len(self._backlog)

    @property
    def is_streaming(self) -> bool:
        """Whether the next frame has work to do, even if nothing changes."""
        return bool(self._streaming or self._backlog or (self._tiles and self._tiles.is_streaming))

    def new_viewer(self, player: Player[Any]) -> Viewer:
        return Viewer(player, self._registry, self._changes, self._watches, self._rescan)

    def forget(self, entity: Actor) -> None:
        self._grid.remove(entity)
        self._watches.forget(entity)
        if self.teams.watchers:
            self.teams.forget(entity)
        if self.history is not None:
            self.history.forget(entity)

    def stop_pacing(self) -> None:
        """The next frame is the last, so nothing may wait for a later one."""
        if self._swarms is not None:
            self._swarms.is_ending = True

    def stop(self) -> None:
        """There will be no more frames, so views that close need not be taken from their groups."""
        self._has_stopped, self._streaming, self._backlog = True, [], {}
        if self._swarms is not None:
            self._swarms.stop()

    def open_view(self, viewer: Viewer) -> None:
        view = viewer.open()
        self._behind[view] = CatchUp(view, is_snapshot=True)
        self._queue_snapshot(viewer, view)

    def close_view(self, viewer: Viewer) -> None:
        view, viewer.view = viewer.view, None
        if view is not None:
            view.is_current = False  # it gets nothing more, so its groups can let go at leisure
            self._behind.pop(view, None)
            if not self._has_stopped:
                self._queue_snapshot(viewer, view)

    def hold_back(self, view: View) -> None:
        view.is_current, self._behind[view] = False, CatchUp(view, is_snapshot=False)
        if self.history is not None:
            self.history.note_behind(view)

    def catch_up(self, view: View, most_bytes: float) -> None:
        """Give a view what it has missed, and make it current. Only while not `has_rows`.

        Of a snapshot it gets about `most_bytes`, and it stays behind if there is more to come.
        """
        missed = self._behind[view]
        if is_streamed := self._streamed >= view.complete_at:
            missed.end_snapshot()
            missed.is_narrowing = False
        elif missed.is_narrowing:
            return
        headers = self._registry.catalog.enter_headers
        rows = missed.take_entering(headers, most_bytes, STREAMED_PER_TICK)
        if is_whole := is_streamed and not missed.has_entering:
            rows += missed.changed_rows()
        if rows:
            view.parts.append(b"".join(rows))
        if is_whole and self._tiles is not None:
            room = 0 if self.has_rows else most_bytes
            if not self._tiles.catch_up(view, room, is_joining=missed.is_joining):
                self._behind[view] = CatchUp(view, is_snapshot=True)
                return
        if is_whole:
            if self._swarms is not None and not self.has_rows:
                self._swarms.catch_up(view)
            view.is_current = True
            del self._behind[view]
            if self.history is not None:
                self.history.note_current(view)
            if self._sight is not None:
                view.player._seat.viewer.tell_watches()

    def catch_up_to_last_frame(self, view: View) -> None:
        """At any time, for a view that has joined and is about to close."""
        self._behind[view].leave_out(self._changes)
        self.catch_up(view, inf)

    def views_of(self, x: float, y: float, entity: Actor | None) -> list[View]:
        """Those that see a point, or else an entity that is there or has despawned there."""
        in_sight_of = NOBODY.views
        if self._watches.with_line_of_sight:
            self.teams.follow()
            in_sight_of = self._load_sight().views_of(x, y, entity)
        if entity is not None and entity.alive:
            return [view for view in visibility(entity, None, in_sight_of)[0] if view.is_current]
        views = self._grid.zone_over(x, y).group.views | in_sight_of | self.vision.all_seeing
        near = [view for view in views if view.is_current]
        return [view for view in near if entity is None or visibility(entity, view.player)[0]]

    def write_rows(self) -> None:
        """Append this frame's rows to each view's parts."""
        changes = self._changes
        if self._behind:
            self._groups.note_written(changes.written)
        if changes.emitted:
            write_emissions(changes.emitted, alive=False)
        riders = withhold_places(changes.carried) if changes.carried else None
        if self.teams.watchers:
            self.teams.follow()
        affected = list(changes.visibility)
        if moved := self._watches.take_moved():
            affected += filterfalse(changes.visibility.__contains__, self._follow(moved))
        if self._watches.with_line_of_sight or self._sight is not None:
            affected = list(dict.fromkeys([*affected, *self._load_sight().follow()]))
            for viewer in moved:
                viewer.tell_watches()
        if affected:
            self._update_viewers(affected)
        self._write_deltas(changes.written)
        if self._streaming or self._backlog:
            self._stream()
        for entity in changes.teleported:
            self._groups.write(entity._group, entity._key + TELEPORT)
            for missed in self._groups.behind_in(entity._group):
                missed.note_teleport(entity)
        self._groups.deliver()
        if self.history is not None:
            self.history.record(changes)
        if riders:
            write_places(riders)
        if changes.emitted:
            write_emissions(changes.emitted, alive=True)
        if self._tiles is not None:
            self._tiles.write_rows()
        if self._swarms is not None:
            self._swarms.write_rows()

    def _queue_snapshot(self, viewer: Viewer, view: View) -> None:
        """Queue all that a view may gain or lose by opening, by closing, or by `sees_all`."""
        for zone in self._aim(viewer, view):
            self._backlog |= zone.members
        if view.sees_all != (viewer.sees_all and view is viewer.view):
            view.sees_all = not view.sees_all
            self.vision.all_seeing ^= {view}
            self._backlog |= dict.fromkeys(self._registry.entities.values())
            if self._swarms is not None:
                self._swarms.note_all()
        self._backlog |= viewer.player._seat.owned
        self._backlog |= viewer.revealed
        view.complete_at = self._streamed + self.backlog_size
        self._changes.wake()

    def _rescan(self, viewer: Viewer) -> None:
        """It has begun or ceased to see all."""
        if (view := viewer.view) is not None:
            if view.is_current:
                self.hold_back(view)
            self._behind[view].begin_snapshot()
            self._behind[view].is_narrowing = not viewer.sees_all
            self._queue_snapshot(viewer, view)

    def _load_sight(self) -> Sight:
        if self._sight is None:
            from .sight import Sight

            world = self._registry.world
            self._sight = Sight(world, self._grid, self._changes, self._watches, self.vision)
        return self._sight

    def _note_arrays(self, entities: list[Actor]) -> None:
        """They are of one class."""
        if entities[0]._layout.layers:
            if self._tiles is None:
                from .tiles import Tiles

                self._tiles = Tiles(self._grid.cell_size, self._changes.wake)
            self._tiles.note(entities)
        if entities[0]._layout.columns:
            if self._swarms is None:
                from .swarms import Swarms

                self._swarms = Swarms(self._registry.world, self._watches)
            self._swarms.note(entities)

    def _follow(self, moved: dict[Viewer, None]) -> list[Actor]:
        """Returns the members of the zones that their views gain or lose."""
        zones = [zone for each in moved if each.view for zone in self._aim(each, each.view)]
        members: list[Actor] = []
        for zone in dict.fromkeys(zones):
            members += zone.members  # a loop so tight that its cache misses overlap
        return members

    def _aim(self, viewer: Viewer, view: View) -> list[Zone]:
        """Have a view look where its watches do. Returns the zones that it gains or loses."""
        zones: list[Zone] = []
        if view is viewer.view:
            watches = self._watches.of(viewer)
            view.cells = frozenset(chain.from_iterable(watch.cells for watch in watches))
            plain = (watch.cells for watch in watches if not watch.reach.line_of_sight)
            zones = [self._grid.everywhere, *map(self._grid.zone_at, chain.from_iterable(plain))]
        if self._tiles is not None:
            self._tiles.note_aim(view)
        before, view.zones = view.zones, dict.fromkeys(zones)
        gained = [zone for zone in view.zones if zone not in before]
        lost = [zone for zone in before if zone not in view.zones]
        crossed = gained + lost
        for zone in crossed:
            zone.group = self._groups.of(zone.group.views ^ {view})
            self._grid.drop_if_unused(zone)
        return crossed

    def _stream(self) -> None:
        if not self._streaming:
            self._streaming, self._backlog = list(reversed(self._backlog)), {}
        batch = self._streaming[: -STREAMED_PER_TICK - 1 : -1]
        del self._streaming[-STREAMED_PER_TICK:]
        self._streamed += len(batch)
        self._update_viewers(batch)

    def _update_viewers(self, entities: list[Actor]) -> None:
        """A cell that comes into view is a long run of entities that all go the same way."""
        all_seeing, sighted = self.vision.all_seeing, self.vision.sighted
        runs, special = ([], entities) if all_seeing or sighted else _runs_of(entities)
        for run in runs:
            if (after := run[0]._zone.group) is not run[0]._group:
                self._regroup(run, after)
        for entity in special:  # it grows: children follow their parent's OwnerOnly fields
            after, access = entity._zone.group, entity._access
            if all_seeing and access is None and entity._encoders.private:
                access = entity._access = Access()  # to remember who holds those fields
            if access is not None or all_seeing or entity in sighted:
                views, owner_views = visibility(entity) if entity.alive else (NOBODY.views,) * 2
                after = after if views is after.views else self._groups.of(views)
                if access is not None and owner_views != access.owner_views:
                    special.extend(access.children or ())
                    self._change_owner_views(entity, access, owner_views, views)
            stayed = after if after is entity._group else self._regroup([entity], after)
            if entity._dirty:
                self._write_slow_path(entity, stayed)
            if access is not None:
                access.owner_views = owner_views

    def _regroup(self, alike: list[Actor], after: Group) -> Group:
        """Move entities of one class, group and zone. Returns the views that keep them."""
        first = alike[0]
        left, stayed, entered = self._groups.split(first._group, after)
        if self.history is not None and type(first)._thinkwheel_shape is not None:
            self.history.note_regrouped(alike, first._group)
        for entity in alike:
            entity._group = after
        if first._layout.has_arrays:
            self._note_arrays(alike)
        if left is not NOBODY:
            note_lost(first, left.views)  # a rider's `_zone` is its own, so it comes alone
            op = LEAVE if first.alive else DIE
            self._groups.write(left, op.join(map(_key, alike)) + op)
            for missed in self._groups.behind_in(left):
                missed.note_gone(alike, op)
        if entered is not NOBODY:
            for missed in (behind := self._groups.behind_in(entered)):
                missed.note_entered(alike)
            if len(behind) < len(entered.views):
                header = self._registry.catalog.enter_headers[type(first)]
                self._groups.write(entered, first._encoders.enter_rows(alike, header))
        return stayed

    def _change_owner_views(
        self, entity: Actor, access: Access, owner_views: Views, views: Views
    ) -> None:
        if entity._layout.has_arrays:
            self._note_arrays([entity])
        if entity._encoders.private:
            if gained := owner_views - access.owner_views:
                row = entity._encoders.private_row(entity)
                self._groups.private_rows += [(view, row) for view in gained]
            lost = (access.owner_views - owner_views) & views
            self._groups.private_rows += [(view, entity._key + CONCEAL) for view in lost]
            for view in (gained | lost) & entity._group.views & self._behind.keys():
                self._behind[view].note_owner_change(entity)
        access.owner_views &= owner_views  # for now: only those who stay get this frame's changes

    def _write_deltas(self, written: list[Actor]) -> None:
        """The hottest loop of a tick. Neighbours mostly changed alike, so it goes by runs."""
        with_rows = self._groups.with_rows
        if speedups.IS_COMPILED:
            slow_path = self._write_slow_path
            speedups.native.write_deltas(written, NOBODY, delta_encoder, with_rows, slow_path)
            return
        others = iter(written)
        for entity in others:
            while entity is not None and (mask := entity._dirty):  # else its new viewers had it
                if mask & SLOW_PATH:
                    self._write_slow_path(entity, entity._group)
                    break
                entity = entity._encoders.run_writer(mask)(entity, others, NOBODY, with_rows)

    def _write_slow_path(self, entity: Actor, group: Group) -> None:
        mask, encoders, access = entity._dirty, entity._encoders, entity._access
        entity._dirty = 0
        if group is not NOBODY and (public := mask & encoders.public):
            self._groups.write(group, encoders[public](entity))
        if access is not None and access.owner_views and (private := mask & encoders.private):
            row = encoders[private](entity)
            self._groups.private_rows += [(view, row) for view in access.owner_views]
        for field in entity._layout.collections:
            if mask & field.bit and (log := getattr(getattr(entity, field.slot), "_log", None)):
                log.edits = []
        if entity._layout.has_arrays:
            self._note_arrays([entity])


def _runs_of(entities: list[Actor]) -> tuple[list[list[Actor]], list[Any]]:
    """Neighbours of one class, group and zone. Apart from those, any with rules or changes."""
    runs: list[list[Actor]] = []
    run: list[Actor] = []
    special, cls, group, zone = [], None, None, None
    for entity in speedups.ahead(entities, 0, len(entities)):
        if entity._access is not None or entity._dirty:
            special.append(entity)
        elif entity._zone is zone and entity._group is group and type(entity) is cls:
            run.append(entity)
        else:
            cls, group, zone, run = type(entity), entity._group, entity._zone, [entity]
            runs.append(run)
    return runs, special
