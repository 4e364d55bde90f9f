"""Writing a block: the row that turns what a client has of a swarm into what it should have.

`thinkwheel_protocol.wire.blocks` has the format.
"""

from __future__ import annotations

import zlib
from math import log2

import numpy as np

from thinkwheel_protocol.values.scalars import FloatType
from thinkwheel_protocol.wire.blocks import Flags
from thinkwheel_protocol.wire.rows import Op, struct_code, varint

from .. import speedups
from ..classes.columns import Array, Column, Members

LEAST_SAVING = 256
"""Bytes. To deflate a plane costs more than all else that is done to it, so it must pay."""

_RAW_DEFLATE = -9  # no header, and the least window: only runs are looked for
_NONE: Array = np.empty(0, np.int64)
_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


class Sample:
    """Some members at one moment, as a client holds them. Views that get the same share one."""

    __slots__ = ("__weakref__", "columns", "count", "ids", "is_owners", "whole")

    def __init__(self, members: Members, rows: Array | None, *, is_owners: bool) -> None:
        """With no `rows`, it has them all."""
        self.count, self.is_owners = len(members), is_owners
        self.ids = members.ids.values if rows is None else members.ids.values.take(rows)
        sent = ("public", "owner") if is_owners else ("public",)
        self.columns = tuple(
            _as_sent(column, rows)
            for column in members.columns.values()
            if column.field.visibility in sent and column is not members.ids
        )
        self.whole = b""
        """Its block for a client that has nothing, once that has been made."""


def block(key: bytes, old: Sample | None, new: Sample) -> bytes:
    """Empty if they do not differ."""
    if old is not None:
        return _block(key, old, new)
    new.whole = new.whole or _block(key, None, new)
    return new.whole


def _block(key: bytes, old: Sample | None, new: Sample) -> bytes:
    old_ids, old_columns = (_NONE, ()) if old is None else (old.ids, old.columns)
    samples = old_ids, new.ids, old_columns, new.columns
    if speedups.IS_COMPILED:
        parts, changes = speedups.native.block_differences(*samples, _plane, LEAST_SAVING)
    else:
        parts, changes = _differences(*samples)
    if old is not None and old.count == new.count and not changes:
        return b""
    flags = Flags.WHOLE.value * (old is None) | Flags.OWNER.value * new.is_owners
    return b"".join([key, bytes([0, Op.BLOCK, flags]), varint(new.count), *parts])


def _differences(
    old_ids: Array, new_ids: Array, old_columns: tuple[Array, ...], new_columns: tuple[Array, ...]
) -> tuple[list[bytes], int]:
    """A block after its count, and how many members and values differ. blocks.c does the same."""
    dropped, stayed, kept, added = _line_up(old_ids, new_ids)
    parts, changes = _rising(dropped) + _rising(new_ids[added]), len(dropped) + len(added)
    for index, values in enumerate(new_columns):
        differences = values[kept] - old_columns[index][stayed] if len(old_ids) else _NONE
        changed = int(np.count_nonzero(differences))
        if changed > len(differences) // 2:  # the zeros cost less than to say where they are
            parts += [varint(len(differences)), *_run(_zigzag(differences))]
        else:
            rows = (differences != 0).nonzero()[0] if changed else _NONE
            parts += _rising(rows) + _run(_zigzag(differences[rows]))
        parts += _run(_zigzag(values[added]))
        changes += changed
    return parts, changes


def _line_up(old: Array, new: Array) -> tuple[Array, Array | slice, Array | slice, Array]:
    """Of the old rows, those that go and those that stay. Of the new, those same, and the rest."""
    if old is new or (len(old) == len(new) and (old == new).all()):
        return _NONE, slice(None), slice(None), _NONE
    if not len(old):
        return _NONE, _NONE, _NONE, np.arange(len(new))
    places = old.searchsorted(new)
    is_kept = old.take(places, mode="clip") == new
    stayed, is_dropped = places[is_kept], np.ones(len(old), bool)
    is_dropped[stayed] = False
    return is_dropped.nonzero()[0], stayed, is_kept, (~is_kept).nonzero()[0]


def _as_sent(column: Column, rows: Array | None) -> Array:
    """A copy, as integers: a float's bits, or a fixed-point number's steps."""
    values, item = column.values if rows is None else column.values.take(rows), column.item
    if isinstance(item, FloatType) and item.step:
        steps: Array = np.rint(np.divide(values, item.step, dtype=float))
        return steps.astype(struct_code(item))
    return (values.copy() if rows is None else values).view(_SIGNED[values.itemsize])


def _zigzag(numbers: Array) -> Array:
    """0, -1, 1, -2 become 0, 1, 2, 3, so that a small difference has no high bytes."""
    return (numbers << 1) ^ (numbers >> (8 * numbers.itemsize - 1)) if len(numbers) else numbers


def _rising(numbers: Array) -> list[bytes]:
    if not len(numbers):
        return [varint(0)]
    gaps = numbers.copy()
    gaps[1:] -= numbers[:-1]
    return [varint(len(gaps)), *_run(gaps)]


def _run(numbers: Array) -> list[bytes]:
    if not len(numbers):
        return []
    size, data = numbers.itemsize, numbers.tobytes()
    used = int(np.bitwise_or.reduce(numbers)) % (1 << 8 * size)
    width = (used.bit_length() + 7) // 8
    return [varint(width), *[_plane(data[place::size]) for place in range(width)]]


def _plane(plane: bytes) -> bytes:
    if len(plane) > LEAST_SAVING:
        few = plane[:: len(plane) // 64 | 1]
        redundancy = 1 - log2(len(set(few))) / log2(len(few))  # a guess, and a low one
        if redundancy > 0.07 and redundancy * len(plane) > LEAST_SAVING:
            deflater = zlib.compressobj(1, wbits=_RAW_DEFLATE, memLevel=6, strategy=zlib.Z_RLE)
            packed = deflater.compress(plane) + deflater.flush()
            return varint(len(packed)) + packed
    return b"\0" + plane
