"""Sets of views, and the rows that one frame has for them."""

from __future__ import annotations

from itertools import groupby
from operator import attrgetter
from weakref import WeakValueDictionary

from .. import speedups
from ..model.actor import Actor
from ..model.views import NOBODY, Group, View
from .catch_up import CatchUp
from .visibility import Views

_written_alike = attrgetter("_group", "_dirty")


class Groups:
    __slots__ = ("_behind_by_group", "_by_views", "_splits", "behind", "private_rows", "with_rows")

    def __init__(self) -> None:
        self.behind: dict[View, CatchUp] = {}
        """The views that get no rows for now."""
        self._by_views: WeakValueDictionary[Views, Group] = WeakValueDictionary()
        # Scratch space for one frame:
        self.with_rows: list[Group] = []
        self.private_rows: list[tuple[View, bytes]] = []
        self._splits: dict[tuple[Group, Group], tuple[Group, Group, Group]] = {}
        self._behind_by_group: dict[Group, list[CatchUp]] = {}

    def of(self, views: Views) -> Group:
        """Equal sets are one Group, so that groups compare by identity."""
        group = self._by_views.get(views) if views else NOBODY
        if group is None:
            group = self._by_views[views] = Group(views)
        return group

    def split(self, before: Group, after: Group) -> tuple[Group, Group, Group]:
        """Who loses, keeps and gains an entity. Neighbours mostly share the answer."""
        split = self._splits.get((before, after))
        if split is None:
            old, new = before.views, after.views
            split = self.of(old - new), self.of(old & new), self.of(new - old)
            self._splits[before, after] = split
        return split

    def behind_in(self, group: Group) -> list[CatchUp]:
        if not self.behind:
            return []
        behind = self._behind_by_group.get(group)
        if behind is None:
            views = group.views & self.behind.keys()
            behind = self._behind_by_group[group] = [self.behind[view] for view in views]
        return behind

    def note_written(self, written: list[Actor]) -> None:
        """For the views that are behind. They are sorted once, however many of those there are."""
        alike: dict[tuple[Group, int], dict[Actor, None]] = {}
        for key, run in groupby(written, _written_alike):
            if self.behind_in(key[0]):
                alike.setdefault(key, {}).update(dict.fromkeys(run))
        for (group, dirty), entities in alike.items():
            for missed in self.behind_in(group):
                missed.note_written(entities, dirty)

    def write(self, group: Group, row: bytes) -> None:
        if group is not NOBODY:
            if not group.rows:
                self.with_rows.append(group)
            group.rows.append(row)

    def deliver(self) -> None:
        """Give each current view its rows, and end the frame."""
        if speedups.IS_COMPILED:
            speedups.native.deliver(self.with_rows)
        else:
            for group in self.with_rows:
                run = b"".join(group.rows)
                group.rows.clear()
                for view in group.listed:
                    if view.is_current:
                        view.parts.append(run)
        self.with_rows.clear()
        if self.private_rows or self._splits or self._behind_by_group:
            for view, row in self.private_rows:  # last, so that they follow their entity's ENTER
                if view.is_current:
                    view.parts.append(row)
            self.private_rows.clear()
            self._splits.clear()
            self._behind_by_group.clear()
