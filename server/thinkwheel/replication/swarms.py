"""Sending swarms' members, a few times a second.

Each view holds a Sample of each swarm that it sees. When the swarm's turn comes, it is given a new
one, and is sent the block between the two. Views with the same reach share samples, and so blocks.

A view that has no sample is sent a whole block at once, or in the frame that brings it up to date.
That is one that has just gained the swarm, or was behind when its turn came.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from ..classes.columns import members_of
from ..model.engine import engine_of
from ..model.views import View
from ..scheduling.timers import ABSOLUTE_SLACK, OwnedTimer, retire
from .swarm_blocks import Sample, block
from .swarm_reach import Reach, reach_of, rows_shown
from .watches import Watches

Key = tuple[int, Reach, bool]
"""All that a sample follows from: the swarm's version, the reach, and whether it is an owner's."""


class Feed(OwnedTimer):
    """A swarm that some view holds. Its think does nothing, but brings on a frame at its turn."""

    __slots__ = ("_has_secrets", "_sent", "_turn", "held", "members", "samples", "version")

    def __init__(self, swarm: Any) -> None:
        super().__init__(swarm)
        self.members = members_of(swarm)
        self.held: dict[View, tuple[Key, Sample] | None] = {}
        self.samples: WeakValueDictionary[Key, Sample] = WeakValueDictionary()
        self._sent = [c for c in self.members.columns.values() if c.field.visibility != "server"]
        self._has_secrets = any(column.field.visibility == "owner" for column in self._sent)
        self._turn = 0.0
        self.version = 0

    def runs(self) -> tuple[Any, str]:
        return self.owner, "<send>"

    def follow(self) -> None:
        """Catch up with the swarm's columns and viewers."""
        self.version = sum(column.version for column in self._sent)
        before, self.held = self.held, dict.fromkeys(self.owner._group.views)
        for view, held in before.items():
            if held and view in self.held and held[1].is_owners == self.is_owners(view):
                self.held[view] = held

    def is_owners(self, view: View) -> bool:
        access = self.owner._access
        return self._has_secrets and (view.sees_all or bool(access and view in access.owner_views))

    def take_turn(self) -> bool:
        """If it is too early, there will be a frame when it is not."""
        now, rate = self.owner._schedule.now, self.owner.world.tick_rate
        if now < self._turn - ABSOLUTE_SLACK:
            self.set_next_think(self._turn / rate)
            return False
        is_on_time = now < self._turn + 1
        self._turn = (self._turn if is_on_time else now) + rate / type(self.owner).send_rate
        return True


class Swarms:
    """A world makes one when it first has a swarm."""

    def __init__(self, world: Any, watches: Watches) -> None:
        self._watches, self._space = watches, engine_of(world).space
        self._cell_size: float | None = world.cell_size
        self._feeds: dict[Any, Feed] = {}
        self._noted: dict[Any, None] = {}
        self._is_aimed_anew = False
        self._waiting: dict[Feed, None] = {}  # those of which some view may have an old sample
        self._reaches: dict[View, Reach] = {}  # for one frame

    def note(self, swarms: Iterable[Any]) -> None:
        """Their columns, or their viewers, may have changed."""
        self._noted |= dict.fromkeys(swarms)

    def note_aim(self) -> None:
        """Some view's reach may have changed."""
        self._is_aimed_anew = True

    def write_rows(self) -> None:
        """After the frame's other rows."""
        noted, self._noted = self._noted, {}
        for swarm in noted:
            members_of(swarm).settle(swarm)
            self._follow(swarm)
        if self._is_aimed_anew or self._watches.with_line_of_sight:  # any step may change a line
            self._is_aimed_anew = False
            self._waiting |= dict.fromkeys(self._feeds.values())
        for feed in list(self._waiting):
            views = [view for view, held in feed.held.items() if not held]
            stale = (view for view in feed.held if self._is_stale(feed, view))
            if (first := next(stale, None)) is None:
                del self._waiting[feed]
            elif feed.take_turn():
                del self._waiting[feed]
                views += [first, *stale]
            feed.held |= {view: None for view in views if not view.is_current}
            self._send(feed, [view for view in views if view.is_current])
        self._reaches.clear()

    def catch_up(self, view: View) -> None:
        """After its other rows, and only while no change waits for a frame."""
        for feed in self._feeds.values():
            if view in feed.held and not feed.held[view]:
                self._send(feed, [view])
        self._reaches.clear()

    def _follow(self, swarm: Any) -> None:
        if swarm._group.views:
            feed = self._feeds.get(swarm) or self._feeds.setdefault(swarm, Feed(swarm))
            feed.follow()
            self._waiting[feed] = None
        elif swarm in self._feeds:
            feed = self._feeds.pop(swarm)
            self._waiting.pop(feed, None)
            retire(feed)

    def _is_stale(self, feed: Feed, view: View) -> bool:
        held = feed.held[view]
        return held is not None and (held[0][0] != feed.version or held[0] != self._key(feed, view))

    def _key(self, feed: Feed, view: View) -> Key:
        if view not in self._reaches:
            reach = None
            if self._cell_size and not view.sees_all:
                reach = reach_of(self._watches.of(view.player._seat.viewer), self._space.tile_map)
            self._reaches[view] = reach
        return feed.version, self._reaches[view], feed.is_owners(view)

    def _send(self, feed: Feed, views: list[View]) -> None:
        keys = {view: self._key(feed, view) for view in views}
        samples = self._samples(feed, set(keys.values()))
        blocks: dict[tuple[Sample | None, Sample], bytes] = {}
        for view, key in keys.items():
            held, new = feed.held[view], samples[key]
            old = held[1] if held and held[1].is_owners == new.is_owners else None
            if (old, new) not in blocks:
                blocks[old, new] = block(feed.owner._key, old, new)
            if row := blocks[old, new]:
                view.parts.append(row)
            feed.held[view] = key, new

    def _samples(self, feed: Feed, keys: set[Key]) -> dict[Key, Sample]:
        samples = {key: sample for key in keys if (sample := feed.samples.get(key))}
        if lacking := keys - samples.keys():
            rows = rows_shown(
                feed.members, {reach for _, reach, _ in lacking}, feed.owner.max_shown,
                self._cell_size or 0, self._space.tile_map,
            )  # fmt: skip
            for key in lacking:
                _, reach, is_owners = key
                sample = Sample(feed.members, rows[reach], is_owners=is_owners)
                samples[key] = feed.samples[key] = sample
        return samples
