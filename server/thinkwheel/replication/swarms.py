"""Sending swarms' members, a few times a second.

Each view holds a Sample of each swarm that it sees. When the swarm's turn comes, the view is given
a new one, and is sent the block between the two. Views that get the same members share a sample,
and so a block.

A view that has no sample is sent a whole block at once, or in the frame that brings it up to date.
That is one that has just gained the swarm or its secrets, or was behind when its turn came.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from typing import Any
from weakref import WeakValueDictionary

from ..classes.columns import members_of
from ..model.engine import engine_of
from ..model.views import NOBODY, View
from ..scheduling.ticker import HELD
from ..scheduling.timers import ABSOLUTE_SLACK, Timeout
from .swarm_blocks import Sample, block
from .swarm_reach import Reach, reach_of, rows_shown
from .watches import Watches


@dataclass(eq=False, slots=True)
class Held:
    """A view's sample, and what it was taken from."""

    sample: Sample
    version: int
    reach: Reach


class Feed(Timeout):
    """A swarm that some view holds. Its time-out only brings on a frame at its turn."""

    __slots__ = ("_members", "_samples", "_sent", "_turn", "_views", "held", "owners", "version")

    def __init__(self, swarm: Any) -> None:
        super().__init__(swarm)
        self.held: dict[View, Held | None] = {}
        self.owners = self._views = NOBODY.views
        """Those that get its OwnerOnly columns, if it has any."""
        self.version, self._turn = 0, 0.0
        self._members = members_of(swarm)
        self._sent = [c for c in self._members.columns.values() if c.field.visibility != "server"]
        self._samples: WeakValueDictionary[object, Sample] = WeakValueDictionary()

    def runs(self) -> tuple[Any, str]:
        return self.owner, "<send>"

    def follow(self) -> None:
        """Catch up with the swarm's columns and viewers."""
        self.version = sum(column.version for column in self._sent)
        swarm, owners = self.owner, NOBODY.views
        if any(column.field.visibility == "owner" for column in self._sent):
            owners = engine_of(swarm).vision.all_seeing
            owners |= swarm._access.owner_views if swarm._access else NOBODY.views
        if swarm._group.views is not self._views or owners != self.owners:
            self._views, afresh = swarm._group.views, owners ^ self.owners
            self.held = {v: None if v in afresh else self.held.get(v) for v in self._views}
            self.owners = owners

    def take_turn(self) -> bool:
        """If it is too early, there will be a frame when it is not."""
        now, rate = self.owner._schedule.steady.now, self.owner.world.tick_rate
        if now < (beat := ceil(self._turn - ABSOLUTE_SLACK)):
            self.start_at(beat)
            return False
        is_on_time = now < self._turn + 1
        self._turn = (self._turn if is_on_time else now) + rate / type(self.owner).send_rate
        return True

    def stale(self, reaches: dict[View, Reach]) -> dict[View, Reach]:
        """Those of its views whose samples may be out of date."""
        return {
            view: reaches[view]
            for view, held in self.held.items()
            if held and (held.version != self.version or held.reach != reaches[view])
        }

    def send(self, reaches: dict[View, Reach]) -> None:
        if not reaches:
            return
        alike = defaultdict(list)
        for view, reach in reaches.items():
            alike[self.held[view], reach, view in self.owners].append(view)
        tile_map = engine_of(self.owner).space.tile_map
        shown = rows_shown(self._members, set(reaches.values()), self.owner.max_shown, tile_map)
        blocks: dict[tuple[Sample | None, Sample], bytes] = {}
        for (held, reach, is_owners), views in alike.items():
            rows = shown[reach]
            key = self.version, is_owners, None if rows is None else rows.tobytes()
            if (new := self._samples.get(key)) is None:
                new = self._samples[key] = Sample(self._members, rows, is_owners=is_owners)
            old = held.sample if held else None
            if (row := blocks.get((old, new))) is None:
                row = blocks[old, new] = block(self.owner._key, old, new)
            self.held |= dict.fromkeys(views, Held(new, self.version, reach))
            for view in views if row else ():
                view.parts.append(row)


class Swarms:
    """A world makes one when it first has a swarm."""

    def __init__(self, world: Any, watches: Watches) -> None:
        self._watches, self._space = watches, engine_of(world).space
        self._ticker, self.is_ending = engine_of(world).ticker, False
        self._has_grid = world.cell_size is not None
        self._feeds: dict[Any, Feed] = {}
        self._noted: dict[Any, None] = {}
        self._waiting: dict[Feed, None] = {}  # those of which some view may have an old sample

    def note(self, swarms: Iterable[Any]) -> None:
        """Their columns, or their viewers, may have changed."""
        self._noted |= dict.fromkeys(swarms)

    def note_all(self) -> None:
        self.note(self._feeds)

    def write_rows(self) -> None:
        """After the frame's other rows."""
        noted, self._noted = self._noted, {}
        for swarm in noted:
            members_of(swarm).settle(swarm)
            self._follow(swarm)
        has_no_turns = self.is_ending or self._ticker.state is HELD
        for feed in list(self._feeds.values() if self._has_grid else self._waiting):
            new = [view for view, held in feed.held.items() if not held and view.is_current]
            feed.send(self._reaches(new))
            if feed.is_set and not has_no_turns:
                continue
            stale = feed.stale(self._reaches(feed.held))
            if not stale or has_no_turns or feed.take_turn():
                self._waiting.pop(feed, None)
                feed.held |= {view: None for view in stale if not view.is_current}
                feed.send({view: reach for view, reach in stale.items() if view.is_current})

    def catch_up(self, view: View) -> None:
        """After its other rows, and only while no change waits for a frame."""
        for feed in self._feeds.values():
            if view in feed.held and not feed.held[view]:
                feed.send(self._reaches([view]))

    def _follow(self, swarm: Any) -> None:
        if swarm._group.views:
            feed = self._feeds.get(swarm) or self._feeds.setdefault(swarm, Feed(swarm))
            feed.follow()
            self._waiting[feed] = None
        elif swarm in self._feeds:
            feed = self._feeds.pop(swarm)
            self._waiting.pop(feed, None)
            feed.stop()

    def _reaches(self, views: Iterable[View]) -> dict[View, Reach]:
        reaches: dict[View, Reach] = dict.fromkeys(views)
        for view in reaches if self._has_grid else ():
            if not view.sees_all:
                watches = self._watches.of(view.player._seat.viewer)
                reaches[view] = reach_of(watches, self._space.tile_map)
        return reaches
