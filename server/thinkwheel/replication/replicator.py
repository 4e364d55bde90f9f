"""Turning a tick's changes into each view's rows.

Every entity points at the Group of views that hold it. Between frames, two lists grow:

- `changed`: a field was written. Its row is encoded once, into its group.
- `unsettled`: its viewers may differ. It spawned, died, changed cell or rules, or a watch reached
  or left its cell. Comparing its old group with its new one says who gets ENTER and who LEAVE.

A join is the same thing, only spread over ticks: it adds to the backlog, a queue of entities to
settle. So there is one way for a view to gain or lose an entity, and a tick never looks at an
entity that is in none of the three.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby, repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

from thinkwheel_protocol.wire.rows import Op

from .encoding import NEEDS_CARE, Encoder
from .groups import NOBODY, Group, Groups, View
from .visibility import viewers_of
from .watches import Watches
from .zones import NOWHERE, Grid, Zone

if TYPE_CHECKING:
    from ..model.access import Access
    from ..model.actor import Actor
    from ..model.catalog import Catalog
    from ..model.player import Player

STREAMED_PER_TICK = 4096

_LEAVE, _DIE, _CONCEAL, _TELEPORT = (
    bytes([0, op]) for op in (Op.LEAVE, Op.DIE, Op.CONCEAL, Op.TELEPORT)
)
_key = attrgetter("_key")
_settling_key = attrgetter("_group", "_zone", "_access", "_dirty", "__class__")


class Replicator:
    def __init__(
        self, cell_size: float | None, catalog: Catalog, wake: Callable[[], object]
    ) -> None:
        self.grid = Grid(cell_size)
        self.watches = Watches(cell_size, wake)
        self.changed: list[Actor] = []
        self.unsettled: dict[Actor, None] = {}
        self.streamed = 0  # entities ever taken from the backlog
        self._streaming: list[Actor] = []  # the backlog's older part, with its front at the end
        self._backlog: dict[Any, None] = {}
        self._teleported: dict[Actor, None] = {}
        self._catalog = catalog
        self._wake = wake
        self._groups = Groups()
        # Scratch space for one frame:
        self._written: list[Group] = []
        self._private_rows: list[tuple[View, bytes]] = []
        self._splits: dict[tuple[Group, Group], tuple[Group, Group, Group]] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self.changed or self.unsettled or self.watches.edited)

    @property
    def backlog_size(self) -> int:
        return len(self._streaming) + len(self._backlog)

    def unsettle(self, entity: Actor) -> None:
        self.unsettled[entity] = None
        self._wake()

    def relocate(self, entity: Actor) -> None:
        self.grid.place(entity)
        if entity._zone.group is not entity._group or entity._access is not None:
            self.unsettle(entity)

    def remove(self, entity: Actor) -> None:
        self.grid.move(entity, NOWHERE)
        self.watches.forget(entity)
        self.unsettle(entity)

    def note_teleport(self, entity: Actor) -> None:
        self._teleported[entity] = None
        self._wake()

    def open_view(self, player: Player[Any]) -> View:
        seat = player._seat
        view = seat.view = View()
        self._aim(view, self._zones_of(player), self._backlog)
        self._backlog |= seat.owned
        self._backlog |= seat.revealed
        view.complete_at = self.streamed + self.backlog_size
        self._wake()
        return view

    def close_view(self, player: Player[Any]) -> None:
        seat = player._seat
        view, seat.view = seat.view, None
        if view is not None:
            # Nothing more is sent to it, so its groups can let go of it at leisure.
            view.is_open = False
            self._aim(view, (), self._backlog)
            self._backlog |= seat.owned
            self._backlog |= seat.revealed
            self._wake()

    def may_see(self, view: View, entity: Actor) -> bool:
        """Whether the view holds the entity, and no rule has hidden it since the last frame."""
        if view not in entity._group.views:
            return False
        access = entity._access
        if access is not None and (self.unsettled or access.parent is not None):
            return view in viewers_of(entity, access)[0]
        return access is not None or view in entity._zone.group.views

    def publish(self) -> None:
        """Append this frame's rows to each view's parts."""
        for player in self.watches.take_moved():
            if view := player._seat.view:
                self._refocus(view, player)
        if self.unsettled:
            unsettled, self.unsettled = self.unsettled, {}
            self._settle(unsettled)
        self._write_changes()
        if self._streaming or self._backlog:
            self._stream()
        if self._teleported:
            for entity in self._teleported:
                self._write(entity._group, entity._key + _TELEPORT)
            self._teleported.clear()
        self._deliver()

    def _zones_of(self, player: Player[Any]) -> list[Zone]:
        return [self.grid.everywhere, *map(self.grid.zone_at, self.watches.cells_of(player))]

    def _refocus(self, view: View, player: Player[Any]) -> None:
        self._aim(view, self._zones_of(player), self.unsettled)

    def _aim(self, view: View, zones: Iterable[Zone], affected: dict[Actor, None]) -> None:
        """Have a view look at these zones, and queue the members of those it gains or loses."""
        before, view.zones = view.zones, dict.fromkeys(zones)
        gained = [zone for zone in view.zones if zone not in before]
        lost = [zone for zone in before if zone not in view.zones]
        for zone in gained + lost:
            zone.group = self._groups.of(zone.group.views ^ {view})
            affected |= zone.members
            self.grid.drop_if_unused(zone)

    def _stream(self) -> None:
        if not self._streaming:
            self._streaming, self._backlog = list(reversed(self._backlog)), {}
        batch = self._streaming[: -STREAMED_PER_TICK - 1 : -1]
        del self._streaming[-STREAMED_PER_TICK:]
        self.streamed += len(batch)
        self._settle(batch)

    def _settle(self, entities: Iterable[Actor]) -> None:
        """A cell that comes into view is a long run of entities that all go the same way."""
        special: list[Actor] = []
        for (before, zone, access, dirty, _), run in groupby(entities, _settling_key):
            if access is not None or dirty:
                special += run
            elif zone.group is not before:
                self._regroup(list(run), zone.group)
        for entity in special:  # it grows: children follow their parent's OwnerOnly fields
            after, access = entity._zone.group, entity._access
            if access is not None:
                views, privy = viewers_of(entity, access) if entity.alive else (NOBODY.views,) * 2
                after = after if views is after.views else self._groups.of(views)
                if privy != access.privy:
                    special += access.children or ()
                    self._change_privy(entity, access, privy, views)
            stayed = after if after is entity._group else self._regroup([entity], after)
            if entity._dirty:
                self._write_with_care(entity, stayed)
            if access is not None:
                access.privy = privy

    def _regroup(self, alike: list[Actor], after: Group) -> Group:
        """Move entities of one class, group and zone. Returns the views that keep them."""
        first = alike[0]
        left, stayed, entered = self._split(first._group, after)
        for entity in alike:
            entity._group = after
        if left is not NOBODY:
            op = _LEAVE if first.alive else _DIE
            self._write(left, op.join(map(_key, alike)) + op)
        if entered is not NOBODY:
            headers = repeat(self._catalog.enter_headers[type(first)])
            self._write(entered, b"".join(map(first._encoders.enter_row, alike, headers)))
        return stayed

    def _split(self, before: Group, after: Group) -> tuple[Group, Group, Group]:
        """Who loses, keeps and gains an entity. Neighbours mostly share the answer."""
        split = self._splits.get((before, after))
        if split is None:
            old, new, group = before.views, after.views, self._groups.of
            split = group(old - new), group(old & new), group(new - old)
            self._splits[before, after] = split
        return split

    def _change_privy(
        self, entity: Actor, access: Access, privy: frozenset[View], views: frozenset[View]
    ) -> None:
        if entity._encoders.private:
            if gained := privy - access.privy:
                row = entity._encoders.private_row(entity)
                self._private_rows += [(view, row) for view in gained]
            lost = (access.privy - privy) & views
            self._private_rows += [(view, entity._key + _CONCEAL) for view in lost]
        access.privy &= privy  # for now: only those who stay get this frame's changes

    def _write_changes(self) -> None:
        cls: type | None = None  # neighbours in the list mostly changed alike
        mask, encode = 0, cast("Encoder | None", None)
        for entity in self.changed:
            if entity._dirty != mask or type(entity) is not cls:
                if not entity._dirty:  # it was settled
                    continue
                cls, mask = type(entity), entity._dirty
                encode = None if mask & NEEDS_CARE else entity._encoders[mask]
            group = entity._group
            if encode is None:
                self._write_with_care(entity, group)
                continue
            entity._dirty = 0
            if group is not NOBODY:
                if not group.rows:
                    self._written.append(group)
                group.rows.append(encode(entity))
        self.changed.clear()

    def _write_with_care(self, entity: Actor, group: Group) -> None:
        mask, encoders, access = entity._dirty, entity._encoders, entity._access
        entity._dirty = 0
        if group is not NOBODY and (public := mask & encoders.public):
            self._write(group, encoders[public](entity))
        if access is not None and access.privy and (private := mask & encoders.private):
            row = encoders[private](entity)
            self._private_rows += [(view, row) for view in access.privy]
        for field in entity._layout.collections:
            if mask & field.bit and (log := getattr(getattr(entity, field.slot), "_log", None)):
                log.edits = []

    def _write(self, group: Group, row: bytes) -> None:
        if group is not NOBODY:
            if not group.rows:
                self._written.append(group)
            group.rows.append(row)

    def _deliver(self) -> None:
        for group in self._written:
            run = b"".join(group.rows)
            group.rows.clear()
            for view in group.views:
                if view.is_open:
                    view.parts.append(run)
        for view, row in self._private_rows:  # last, so that they follow their entity's ENTER
            if view.is_open:
                view.parts.append(row)
        self._written.clear()
        self._private_rows.clear()
        self._splits.clear()
