"""Writing a block: the row that turns what a client has of a swarm into what it should have.

`thinkwheel_protocol.wire.blocks` has the format.
"""

from __future__ import annotations

import zlib

import numpy as np

from thinkwheel_protocol.values.scalars import FloatType
from thinkwheel_protocol.wire.blocks import Flags
from thinkwheel_protocol.wire.rows import Op, struct_code, varint

from ..classes.columns import Array, Column, Members

OWN_CODE = 512
"""A plane of this many bytes pays for a Huffman code of its own."""

_RAW_DEFLATE = -9  # no header, and the least window: only runs are looked for
_NONE: Array = np.empty(0, np.int64)


class Sample:
    """Some members at one moment, as a client holds them. Views that get the same share one."""

    __slots__ = ("__weakref__", "columns", "count", "ids", "is_owners", "whole")

    def __init__(self, members: Members, rows: Array | None, *, is_owners: bool) -> None:
        """With no `rows`, it has them all."""
        self.count, self.is_owners = len(members), is_owners
        self.ids = members.ids.values if rows is None else members.ids.values.take(rows)
        sent = ("public", "owner") if is_owners else ("public",)
        self.columns = [
            _as_sent(column, rows)
            for column in members.columns.values()
            if column.field.visibility in sent and column is not members.ids
        ]
        self.whole = b""
        """Its block for a client that has nothing, once that has been made."""


def block(key: bytes, old: Sample | None, new: Sample) -> bytes:
    """Empty if they do not differ."""
    if old is None:
        new.whole = new.whole or _block(key, None, new)
        return new.whole
    return _block(key, old, new)


def _block(key: bytes, old: Sample | None, new: Sample) -> bytes:
    dropped, stayed, kept, added = _line_up(_NONE if old is None else old.ids, new.ids)
    added_ids = new.ids[added]
    runs = [_planes(_gaps(dropped)), _planes(_gaps(added_ids))]
    for index, values in enumerate(new.columns):
        differences = values[kept] if old is None else values[kept] - old.columns[index][stayed]
        runs += [_planes(_zigzag(differences)), _planes(_zigzag(values[added]))]
    if old is not None and old.count == new.count and not (len(dropped) or any(runs)):
        return b""
    flags = Flags.WHOLE * (old is None) | Flags.OWNER * new.is_owners
    head = b"".join(map(varint, (flags, new.count, len(dropped), len(added_ids))))
    size, packed = _deflate([head + bytes(map(len, runs)), *(p for run in runs for p in run)])
    return b"".join([key, bytes([0, Op.BLOCK]), varint(size), varint(len(packed)), packed])


def _line_up(old: Array, new: Array) -> tuple[Array, Array | slice, Array | slice, Array]:
    """Of the old rows, those that go and those that stay. Of the new, those same, and the rest."""
    if np.array_equal(old, new):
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
    values, item = column.values.copy() if rows is None else column.values.take(rows), column.item
    if isinstance(item, FloatType) and item.step:
        steps: Array = np.rint(np.divide(values, item.step, dtype=float))
        return steps.astype(struct_code(item))
    return values.view(f"i{values.itemsize}")


def _gaps(rising: Array) -> Array:
    gaps = rising.astype(np.int64)
    gaps[1:] -= rising[:-1]
    return gaps


def _zigzag(numbers: Array) -> Array:
    """0, -1, 1, -2 become 0, 1, 2, 3, so that a small difference has no high bytes."""
    return (numbers << 1) ^ (numbers >> (8 * numbers.itemsize - 1)) if len(numbers) else numbers


def _planes(numbers: Array) -> list[bytes]:
    """The first byte of each, then the second, and so on, while any is left that is not zero."""
    if not len(numbers):
        return []
    size = numbers.itemsize
    width = (int(numbers.view(f"u{size}").max()).bit_length() + 7) // 8
    return [numbers.view(np.uint8)[plane::size].tobytes() for plane in range(width)]


def _deflate(parts: list[bytes]) -> tuple[int, bytes]:
    deflater, packed = zlib.compressobj(1, wbits=_RAW_DEFLATE, strategy=zlib.Z_RLE), []
    for part in parts:
        packed.append(deflater.compress(part))
        if len(part) >= OWN_CODE:
            packed.append(deflater.flush(zlib.Z_BLOCK))
    return sum(map(len, parts)), b"".join([*packed, deflater.flush()])
