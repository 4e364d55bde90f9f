"""Views, and the sets of views that rows are addressed to."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from .zones import Zone


class View:
    """What one connection has been told of the world."""

    __slots__ = ("complete_at", "is_open", "parts", "zones")

    def __init__(self) -> None:
        self.parts: list[bytes] = []  # its next frame's rows, in runs shared with other views
        self.zones: dict[Zone, None] = {}
        self.complete_at = 0  # the count of streamed entities at which its snapshot is whole
        self.is_open = True


class Group:
    """A set of views. Entities with the same viewers share one, and so share a run of rows."""

    __slots__ = ("__weakref__", "rows", "views")

    def __init__(self, views: frozenset[View]) -> None:
        self.views = views
        self.rows: list[bytes] = []


NOBODY = Group(frozenset())
"""Rows are never written for it."""


class Groups:
    """Makes sure that equal sets are one Group, so that groups compare by identity."""

    def __init__(self) -> None:
        self._known: WeakValueDictionary[frozenset[View], Group] = WeakValueDictionary()

    def of(self, views: frozenset[View]) -> Group:
        if not views:
            return NOBODY
        group = self._known.get(views)
        if group is None:
            group = self._known[views] = Group(views)
        return group
