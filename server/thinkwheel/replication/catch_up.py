"""What a view that is behind has yet to be told.

It holds entities and masks, not rows. So it is never bigger than the world, however long the wait,
and the rows that are made from it hold current values.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any

from msgspec import msgpack

from thinkwheel_protocol.wire.rows import Edit

from ..classes.changes import SLOW_PATH, Changes
from ..classes.encoding import CONCEAL, LEAVE, TELEPORT, pack, pack_edits, row_head
from ..classes.fields import Field
from ..model.actor import Actor
from ..model.views import View

MOST_MASKS = 32


class CatchUp:
    __slots__ = (
        "_by_mask", "_changed", "_edits", "_entering", "_gone", "_paced", "_teleported", "_view",
        "is_joining", "is_narrowing",
    )  # fmt: skip

    def __init__(self, view: View, *, is_snapshot: bool) -> None:
        self._view = view
        self.is_joining = is_snapshot
        self.is_narrowing = False
        """It has lost the right to some of this, and which part is not known yet."""
        self._paced = inf if is_snapshot else 0  # entities yet to enter at the client's pace
        self._gone: dict[bytes, bytes] = {}  # by key, the row's end: it left, or it died
        self._entering: dict[Actor, None] = {}
        self._changed: dict[Actor, int] = {}
        # Plain writes that are not in `_changed` yet. Noting them takes no loop in Python.
        self._by_mask: dict[int, dict[Actor, None]] = {}
        self._teleported: dict[Actor, None] = {}
        # A changed collection with no entry here is sent whole:
        self._edits: dict[Actor, dict[int, Edits]] = {}

    @property
    def has_entering(self) -> bool:
        return bool(self._entering)

    def begin_snapshot(self) -> None:
        self._paced = inf

    def end_snapshot(self) -> None:
        """What enters from now on is not paced, or a busy world could outrun the join for good."""
        self._paced = min(self._paced, len(self._entering))

    def note_entered(self, entities: Iterable[Actor]) -> None:
        self._entering |= dict.fromkeys(entities)

    def note_gone(self, entities: list[Actor], op: bytes) -> None:
        for entity in entities:
            if entity not in self._entering or entity._key in self._gone:
                self._gone[entity._key] = op
        self._forget(entities)

    def note_written(self, entities: dict[Actor, None], dirty: int) -> None:
        """Before their edit logs are reset."""
        if not dirty & SLOW_PATH:
            self._by_mask.setdefault(dirty, {}).update(entities)
            if len(self._by_mask) > MOST_MASKS:
                self._merge_masks()
            return
        for entity in entities:
            if entity in self._entering:
                continue
            encoders, before = entity._encoders, self._changed.get(entity, 0)
            mask = dirty & encoders.public
            if dirty & encoders.private and self._is_owner(entity):
                mask |= dirty & encoders.private
            self._changed[entity] = before | mask
            for field in entity._layout.collections:
                if mask & field.bit:
                    self._note_edits(entity, field, is_first=not before & field.bit)

    def note_owner_change(self, entity: Actor) -> None:
        """It has gained or lost the entity's OwnerOnly fields."""
        if entity not in self._entering:
            private = entity._encoders.private
            self._changed[entity] = self._changed.get(entity, 0) | private
            if edits := self._edits.get(entity):
                self._edits[entity] = {bit: run for bit, run in edits.items() if not bit & private}

    def note_teleport(self, entity: Actor) -> None:
        self._teleported[entity] = None

    def leave_out(self, changes: Changes) -> None:
        """Keep to values that a frame has held. Who may see newer ones is not decided yet."""
        self._merge_masks()
        self._forget([entity for entity in changes.visibility if not entity.alive])
        self.note_gone([entity for entity in changes.written if entity in self._entering], LEAVE)
        for entity in self._changed.keys() & changes.written:
            self._changed[entity] &= ~entity._dirty

    def take_entering(
        self, headers: Mapping[type, bytes], most_bytes: float, most_entities: int
    ) -> list[bytes]:
        """Rows for what has gone and what enters. The limits are for a snapshot's."""
        rows = [key + op for key, op in self._gone.items()]
        self._gone.clear()
        taken, private_rows = [], []
        for entity in self._entering:
            taken.append(entity)
            rows.append(row := entity._encoders.enter_row(entity, headers[type(entity)]))
            most_bytes -= len(row)
            if entity._encoders.private and self._is_owner(entity):
                private_rows.append(row := entity._encoders.private_row(entity))
                most_bytes -= len(row)
            if len(taken) < self._paced and (most_bytes <= 0 or len(taken) == most_entities):
                break
        self._paced -= len(taken)
        self._forget(taken)
        return rows + private_rows

    def changed_rows(self) -> list[bytes]:
        self._merge_masks()
        rows = [entity._key + TELEPORT for entity in self._teleported]
        for entity, mask in self._changed.items():
            encoders = entity._encoders
            if mask & encoders.private and not self._is_owner(entity):
                rows.append(entity._key + CONCEAL)
                mask &= encoders.public
            for field in entity._layout.collections:
                if mask & field.bit:
                    mask ^= field.bit
                    value, run = getattr(entity, field.slot), self._edits.get(entity, {})
                    packed = run[field.bit].pack(value) if field.bit in run else pack(value)
                    rows.append(row_head(entity, field.bit) + packed)
            if mask:
                rows.append(encoders[mask](entity))
        return rows

    def _forget(self, entities: list[Actor]) -> None:
        all_notes: list[dict[Actor, Any]] = [
            self._entering, self._changed, self._teleported, self._edits, *self._by_mask.values(),
        ]  # fmt: skip
        for notes in filter(None, all_notes):
            for entity in entities:
                notes.pop(entity, None)

    def _merge_masks(self) -> None:
        changed = self._changed
        for mask, entities in self._by_mask.items():
            for entity in entities:
                changed[entity] = changed.get(entity, 0) | mask
        self._by_mask.clear()

    def _is_owner(self, entity: Actor) -> bool:
        return entity._access is not None and self._view in entity._access.owner_views

    def _note_edits(self, entity: Actor, field: Field, *, is_first: bool) -> None:
        value, runs = getattr(entity, field.slot), self._edits.setdefault(entity, {})
        log = getattr(value, "_log", None)
        run = Edits() if is_first else runs.pop(field.bit, None)
        if run is not None and log is not None and log.edits is not None:
            run.extend(log.edits)
            if run.items <= 64 + len(value):  # else the whole value is likely smaller
                runs[field.bit] = run


class Edits:
    """Many frames' edits to one collection. Sending it whole would keep a slow client behind."""

    __slots__ = ("_depth", "_edits", "_overwrites", "items")

    def __init__(self) -> None:
        self.items = 0  # that the edits hold
        self._edits: list[list[Any]] = []
        # Overwrites at one depth cannot affect each other. In a run of them, a place keeps only
        # its newest. This has each place's index in `_edits`.
        self._overwrites: dict[bytes, int] = {}
        self._depth = 0

    def extend(self, edits: list[list[Any]]) -> None:
        for edit in edits:
            path, kind, place, *rest = edit
            overwrites = kind == Edit.PUT or (kind == Edit.SPLICE and rest[0] == len(rest[1]) == 1)
            if not overwrites or len(path) != self._depth:
                self._overwrites, self._depth = {}, len(path)
            index = len(self._edits)
            if overwrites:
                index = self._overwrites.setdefault(msgpack.encode([path, place]), index)
            if index == len(self._edits):
                self.items += max(1, len(rest[1])) if kind == Edit.SPLICE else 1
            self._edits[index : index + 1] = [edit]

    def pack(self, value: Any) -> bytes:
        edits = pack_edits(self._edits)
        if len(edits) <= 64 * len(value):  # then the whole is not worth making, to compare
            return edits
        return min(edits, pack(value), key=len)
