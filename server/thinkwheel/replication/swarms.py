"""Sending swarms' members, a few times a second.

Each view holds a Sample of each swarm that it sees. When the swarm's turn comes, the view is given
a new one, and is sent the block between the two. Views that get the same members share a sample,
and so a block.

A view that has no sample is sent a whole block at once, or in the frame that brings it up to date.
That is one that has just gained the swarm or its secrets, or was behind when its turn came.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import ceil
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ..classes.columns import members_of
from ..model.engine import engine_of
from ..model.views import NOBODY, View
from ..scheduling.ticker import HELD
from ..scheduling.timers import ABSOLUTE_SLACK, Timeout
from .swarm_blocks import Sample, block
from .swarm_reach import Reach, reach_of, rows_shown
from .watches import Watches


class Held(NamedTuple):
    """A sample, and what it was taken from."""

    sample: Sample
    version: int
    reach: Reach


class Cohort(NamedTuple):
    """Views that hold the same, and are due the same."""

    views: list[View]
    held: Held | None
    reach: Reach
    is_owners: bool


class Feed(Timeout):
    """A swarm that some view holds. Its time-out only brings on a frame at its turn."""

    __slots__ = (
        "_by_reach", "_holders", "_members", "_owners", "_samples", "_sent", "_turn", "_version",
        "_views", "lacking",
    )  # fmt: skip

    def __init__(self, swarm: Any, by_reach: Callable[[list[View]], dict[Reach, list[View]]]):
        super().__init__(swarm)
        self._by_reach, self._members = by_reach, members_of(swarm)
        self._sent = [c for c in self._members.columns.values() if c.field.visibility != "server"]
        self._views = self._owners = NOBODY.views  # the owners get its OwnerOnly columns, if any
        self._holders: dict[Held, list[View]] = {}
        self.lacking: set[View] = set()
        """The rest of its views, which have no sample."""
        self._samples: WeakValueDictionary[object, Sample] = WeakValueDictionary()
        self._version, self._turn = 0, 0.0

    def runs(self) -> tuple[Any, str]:
        return self.owner, "<send>"

    def follow(self) -> None:
        """Catch up with the swarm's columns and viewers."""
        self._version = sum(column.version for column in self._sent)
        swarm, owners = self.owner, NOBODY.views
        if any(column.field.visibility == "owner" for column in self._sent):
            owners = engine_of(swarm).vision.all_seeing
            owners |= swarm._access.owner_views if swarm._access else NOBODY.views
        if swarm._group.views is not self._views or owners != self._owners:
            keep = swarm._group.views - (owners ^ self._owners)
            self._holders = {
                held: kept
                for held, views in self._holders.items()
                if (kept := [view for view in views if view in keep])
            }
            self._views, self._owners = swarm._group.views, owners
            self.lacking = set(self._views.difference(*self._holders.values()))

    def send_whole(self, views: set[View]) -> None:
        """To some that are lacking."""
        self.lacking -= views
        cohorts = [
            Cohort(alike, None, reach, is_owners)
            for is_owners, some in ((True, views & self._owners), (False, views - self._owners))
            for reach, alike in (self._by_reach(list(some)) if some else {}).items()
        ]
        self._send(cohorts)

    def send_changes(self, *, takes_turns: bool) -> bool:
        """False if it is too early. Then there will be a frame when it is not."""
        if takes_turns and self.is_set:
            return False
        cohorts = [
            Cohort(alike, held, reach, held.sample.is_owners)
            for held, views in self._holders.items()
            for reach, alike in self._by_reach(views).items()
        ]
        if not any(map(self._is_stale, cohorts)):
            return True
        if takes_turns and not self._take_turn():
            return False
        self._holders, due = {}, []
        for cohort in cohorts:
            if cohort.held and not self._is_stale(cohort):
                self._holders.setdefault(cohort.held, []).extend(cohort.views)
                continue
            current = [view for view in cohort.views if view.is_current]
            if len(current) < len(cohort.views):
                self.lacking |= set(cohort.views).difference(current)
            due += [cohort._replace(views=current)] if current else []
        self._send(due)
        return True

    def _is_stale(self, cohort: Cohort) -> bool:
        held = cohort.held
        return held is None or held.version != self._version or held.reach != cohort.reach

    def _take_turn(self) -> bool:
        now, rate = self.owner._schedule.steady.now, self.owner.world.tick_rate
        if now < (beat := ceil(self._turn - ABSOLUTE_SLACK)):
            self.start_at(beat)
            return False
        is_on_time = now < self._turn + 1
        self._turn = (self._turn if is_on_time else now) + rate / type(self.owner).send_rate
        return True

    def _send(self, cohorts: list[Cohort]) -> None:
        swarm, reaches = self.owner, {cohort.reach for cohort in cohorts}
        shown = rows_shown(self._members, reaches, swarm.max_shown, engine_of(swarm).space.tile_map)
        blocks: dict[tuple[Sample | None, Sample], bytes] = {}
        for views, held, reach, is_owners in cohorts:
            rows, old = shown[reach], held.sample if held else None
            key = self._version, is_owners, None if rows is None else rows.tobytes()
            if (new := self._samples.get(key)) is None:
                new = self._samples[key] = Sample(self._members, rows, is_owners=is_owners)
            if (row := blocks.get((old, new))) is None:
                row = blocks[old, new] = block(swarm._key, old, new)
            self._holders.setdefault(Held(new, self._version, reach), []).extend(views)
            for view in views if row else ():
                view.parts.append(row)


class Swarms:
    """A world makes one when it first has a swarm."""

    def __init__(self, world: Any, watches: Watches) -> None:
        self._watches, self._engine = watches, engine_of(world)
        self._has_grid = world.cell_size is not None
        self._feeds: dict[Any, Feed] = {}
        self._noted: dict[Any, None] = {}
        self._waiting: dict[Feed, None] = {}  # those that have changed since their last turn
        self.is_ending = False

    def note(self, swarms: Iterable[Any]) -> None:
        """Their columns, or their viewers, may have changed."""
        self._noted |= dict.fromkeys(swarms)

    def note_all(self) -> None:
        self.note(self._feeds)

    def stop(self) -> None:
        """Let go of the swarms, whose columns should not have to wait for the collector."""
        self._feeds, self._noted, self._waiting = {}, {}, {}

    def write_rows(self) -> None:
        """After the frame's other rows."""
        noted, self._noted = self._noted, {}
        for swarm in noted:
            members_of(swarm).settle(swarm)
            self._follow(swarm)
        takes_turns = not (self.is_ending or self._engine.ticker.state is HELD)  # or none will come
        for feed in list(self._feeds.values() if self._has_grid else self._waiting):  # watches move
            if feed.send_changes(takes_turns=takes_turns):
                self._waiting.pop(feed, None)
            if new := {view for view in feed.lacking if view.is_current}:
                feed.send_whole(new)

    def catch_up(self, view: View) -> None:
        """After its other rows, and only while no change waits for a frame."""
        for feed in self._feeds.values():
            if view in feed.lacking:
                feed.send_whole({view})

    def _follow(self, swarm: Any) -> None:
        if swarm._group.views:
            if swarm not in self._feeds:
                self._feeds[swarm] = Feed(swarm, self._by_reach)
            self._feeds[swarm].follow()
            self._waiting[self._feeds[swarm]] = None
        elif swarm in self._feeds:
            feed = self._feeds.pop(swarm)
            self._waiting.pop(feed, None)
            feed.stop()

    def _by_reach(self, views: list[View]) -> dict[Reach, list[View]]:
        if not self._has_grid:
            return {None: views}
        by_reach, tile_map = defaultdict[Reach, list[View]](list), self._engine.space.tile_map
        for view in views:
            watches = self._watches.of(view.player._seat.viewer)
            by_reach[None if view.sees_all else reach_of(watches, tile_map)].append(view)
        return by_reach
