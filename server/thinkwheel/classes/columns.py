"""A swarm's members, as a NumPy array for each column.

Game code gets the real array, so no write can be seen as it happens. Instead a column is *lent*.
When the loan ends, the array that was lent becomes read-only. If anything still holds it, or a
slice of it, the column moves to new memory. So a late write never changes a column unseen.
"""

from __future__ import annotations

import logging
import weakref
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from thinkwheel_protocol.errors import BadValue, shown
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.values.scalars import BoolType, FloatType, IntType
from thinkwheel_protocol.wire.rows import STRUCT_CODES

from .arrays import takes_any_bits, worst_cases
from .fields import Field

logger = logging.getLogger("thinkwheel")

Array = NDArray[Any]

MAX_MEMBERS = 10_000_000
LAST_ID = 2**53 - 1


class Column:
    __slots__ = (
        "_before", "_buffer", "_is_limited", "_lent", "_spare", "field", "item", "values",
        "version",
    )  # fmt: skip

    def __init__(self, field: Field) -> None:
        assert field.column is not None
        self.field, self.item = field, field.column.item
        self._buffer: Array = np.empty(0, STRUCT_CODES[field.column.format])
        self.values = self._buffer
        """The part of the buffer that is in use. It is for the engine, and only to read."""
        self.version = 0
        """It grows whenever the values may have changed."""
        self._is_limited = not (isinstance(self.item, BoolType) or takes_any_bits(self.item))
        self._lent: Array | None = None
        self._before: list[Array] = []  # in pieces: the values when they were last known to fit
        self._spare = self._buffer  # memory for those: to get it afresh costs more than the copy

    def lend(self) -> Array:
        if self._lent is None:
            if self._is_limited and not self._before:
                if len(self._spare) < len(self.values):
                    self._spare = np.empty_like(self._buffer)
                self._before = [self._spare[: len(self.values)]]
                self._before[0][...] = self.values
            # Over a memoryview, it is the base of all its slices, and lives as long as any does.
            self._lent = np.frombuffer(self.values.data, self.values.dtype)
            self.version += 1
        return self._lent

    def assign(self, given: Any) -> None:
        """Raises BadValue."""
        if given is None or given is not self._lent:  # else it is the second half of `x += 1`
            self.values[...] = self.accept(given, len(self.values))
            self.version += 1

    def accept(self, given: Any, count: int) -> Array:
        """One value, or `count` of them, in the column's type. Raises BadValue."""
        try:
            values = np.asarray(given)
        except ValueError:
            raise BadValue(f"expected an array of numbers, got {shown(given)}") from None
        if values.shape not in ((), (count,)):
            got = f"{len(values):,}" if values.ndim == 1 else f"the shape {values.shape}"
            raise BadValue(f"expected one value, or one for each of {count:,} members, got {got}")
        for value in worst_cases(self.item, values):
            self.item.check(value, NO_WORLD)
            self.item.check(self.values.dtype.type(value).item(), NO_WORLD)  # and once rounded
        return values.astype(self.values.dtype, copy=False)

    def defaults(self, count: int) -> Array:
        """For members that are given no value. Raises BadValue."""
        zero = self.values.dtype.type()
        return self.accept(zero if self.field.required else self.field.initial(), count)

    def extend(self, values: Array, count: int) -> None:
        """With what `accept` gave."""
        self._recall()
        start, end = len(self.values), len(self.values) + count
        if end > len(self._buffer):
            self._buffer = np.empty(end + start // 8, self.values.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = values
        self.values = self._buffer[:end]
        if self._before:
            self._before.append(self.values[start:].copy())
        self.version += 1

    def keep(self, mask: Array) -> None:
        self._buffer = self.values = self.values[mask]
        self._recall(has_moved=True)
        if self._before:
            self._before = [self._take_before()[mask]]
        self.version += 1

    def settle(self, swarm: object, ids: Array) -> None:
        """End the loan, and undo what arithmetic in place has left that does not fit."""
        self._recall()
        if not self._before:
            return
        before = self._take_before()
        try:
            self.accept(self.values, len(self.values))
        except BadValue as error:
            rows = np.flatnonzero(~self._fits())
            self.values[rows] = before[rows]
            logger.error(
                "%r.%s: %s; put back the earlier value of %s of its members, first the id %s",
                swarm, self.field.name, error, f"{len(rows):,}", ids[rows[0]],
            )  # fmt: skip

    def _recall(self, *, has_moved: bool = False) -> None:
        if self._lent is not None:
            self._lent.flags.writeable = False
            still_held, self._lent = weakref.ref(self._lent), None
            if still_held() is not None and not has_moved:
                self._buffer = self.values = self.values.copy()

    def _take_before(self) -> Array:
        pieces, self._before = self._before, []
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def _fits(self) -> Array:
        item, values = self.item, self.values
        if isinstance(item, IntType):
            low, high = cast("tuple[float, float]", (item.low, item.high))
            is_whole = values % (item.multiple_of or 1) == 0
        else:
            assert isinstance(item, FloatType)
            (low, high), is_whole, values = item.bounds, True, values.astype(float)
            if item.step:
                with np.errstate(over="ignore"):
                    values = np.rint(values / item.step) * item.step
        fits: Array = (values >= low) & (values <= high) & is_whole
        return fits


class Members:
    """A swarm's columns, which are all of one length. Its ids rise from row to row."""

    __slots__ = ("columns", "crashes", "ids", "lent_at", "max_shown", "next_id", "rng")

    def __init__(self, fields: list[Field]) -> None:
        self.columns = {field.name: Column(field) for field in fields}
        self.ids = self.columns["ids"]
        self.next_id = 1
        self.crashes = 0
        """How many of its world's it has skipped ids for. saves/swarms.py explains."""
        self.max_shown: int | None = None
        """Unless it is the class's."""
        self.rng: np.random.Generator | None = None
        self.lent_at: object = None
        """The tick, or the gap between two, in which its columns were last lent."""

    def __len__(self) -> int:
        return len(self.ids.values)

    def settle(self, swarm: object) -> None:
        for column in self.columns.values():
            column.settle(swarm, self.ids.values)


def members_of(swarm: Any) -> Members:
    members: Members = swarm._thinkwheel_members
    return members
