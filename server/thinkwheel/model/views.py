"""What an entity's `_group` and `_zone` point at. replication/ keeps them up to date."""

from __future__ import annotations

from math import inf
from typing import Any

from ..speedups import shared_with_c

Cell = tuple[int, int]

MARGIN = 1 / 8
"""Of a cell's side. An entity stays in its cell until it is this far out, so jitter on a border
does not move it back and forth."""


@shared_with_c
class View:
    """What one connection has been told of the world. A viewer gets a new one each time."""

    __slots__ = (
        "cells", "complete_at", "gaps", "is_current", "parts", "player", "sees_all", "zones",
    )  # fmt: skip

    def __init__(self, player: Any = None) -> None:
        self.player = player
        self.parts: list[bytes] = []  # its next frame's rows, in runs shared with other views
        self.zones: dict[Zone, None] = {}  # those whose members it sees for being there
        self.cells: frozenset[Cell] = frozenset()  # all in its reach, whatever walls may hide
        self.sees_all = False
        self.complete_at = 0  # the count of streamed entities at which its snapshot is whole
        self.is_current = False  # it has had every row so far, and gets each frame's as they come
        self.gaps: tuple[tuple[int, float], ...] = ()  # lately, ticks with no frame between them


@shared_with_c
class Group:
    """A set of views. Entities with the same viewers share one, and so share a run of rows."""

    __slots__ = ("__weakref__", "listed", "rows", "views")

    def __init__(self, views: frozenset[View]) -> None:
        self.views = views
        self.listed = tuple(views)  # far quicker to go through
        self.rows: list[bytes] = []


NOBODY = Group(frozenset())
"""Rows are never written for it."""


@shared_with_c
class Zone:
    """A cell of the grid, its entities, and the views that are looking at it."""

    __slots__ = ("cell", "group", "max_x", "max_y", "members", "min_x", "min_y")

    def __init__(self, cell: Cell | None = None, size: float = 0) -> None:
        self.cell = cell
        self.members: dict[Any, None] = {}
        self.group = NOBODY
        self.min_x = self.min_y = -inf  # the write barrier keeps each member within these
        self.max_x = self.max_y = inf
        if cell is not None:
            self.min_x, self.min_y = ((index - MARGIN) * size for index in cell)
            self.max_x, self.max_y = ((index + 1 + MARGIN) * size for index in cell)


NOWHERE = Zone()
"""Before a spawn, after a despawn, and inside a parent. It lists no members."""


class Vision:
    """Who sees what, other than by looking at a zone. It is empty in most worlds."""

    __slots__ = ("all_seeing", "sighted")

    def __init__(self) -> None:
        self.all_seeing = NOBODY.views
        self.sighted: dict[Any, list[Any]] = {}
        """By entity, the lines of sight that reach it. Each has its `views`."""
