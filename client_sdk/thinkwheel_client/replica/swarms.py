"""A swarm's members, as a client holds them. `thinkwheel_protocol.wire.blocks` has the format."""

import zlib
from array import array
from collections.abc import Iterable
from itertools import accumulate, compress
from struct import calcsize
from typing import Any

from thinkwheel_protocol.values.scalars import FloatType
from thinkwheel_protocol.wire.blocks import Flags, add_zigzags, join_planes
from thinkwheel_protocol.wire.rows import STRUCT_CODES, read_varint
from thinkwheel_protocol.wire.schema import FieldSchema

_INTEGERS = {calcsize(code): code for code in "bhiq"}


def no_members(columns: Iterable[FieldSchema]) -> dict[str, Any]:
    """A swarm's values until its first block."""
    empty = {each.name: None if each.owner_only else _shown(each, array("b")) for each in columns}
    return empty | {"ids": array("q")}


class Members:
    """Their values as they were sent. A program gets copies, so it cannot spoil the next block."""

    def __init__(self, columns: tuple[FieldSchema, ...]) -> None:
        self._columns = columns
        self._ids: list[int] = []
        self._sent: dict[str, array[int]] = {}

    def apply(self, packed: bytes) -> dict[str, Any]:
        """Returns the values that the block replaces."""
        block = Block(zlib.decompress(packed, -zlib.MAX_WBITS))
        flags, count, dropped, added = (block.varint() for _ in range(4))
        columns = [each for each in self._columns if flags & Flags.OWNER or not each.owner_only]
        block.read_widths(2 + 2 * len(columns))
        values: dict[str, Any] = {"count": count}
        if flags & Flags.WHOLE:
            self._ids, self._sent = [], {}
            values |= no_members(self._columns)

        stays = bytearray(b"\1") * len(self._ids)
        for row in block.rising(dropped):
            stays[row] = 0
        kept, order = len(self._ids) - dropped, None
        new_ids = block.rising(added)
        if has_new_rows := dropped or added or flags & Flags.WHOLE:
            ids = [*compress(self._ids, stays), *new_ids]
            if kept and added and ids[kept] < ids[kept - 1]:
                order = sorted(range(len(ids)), key=ids.__getitem__)
            self._ids = sorted(ids)
            values["ids"] = array("q", self._ids)

        for column in columns:
            size = calcsize(STRUCT_CODES[getattr(_type_of(column).item, "format", "bool")])
            changes, code = block.run(kept, size) + block.run(added, size), _INTEGERS[size]
            if not has_new_rows and changes == bytes(len(changes)):
                continue
            old = self._sent.get(column.name, array(code))
            old = array(code, compress(old, stays)) if dropped else old
            new = array(code, add_zigzags(old.tobytes() + bytes(added * size), changes, size))
            self._sent[column.name] = array(code, map(new.__getitem__, order)) if order else new
            values[column.name] = _shown(column, self._sent[column.name])
        return values


class Block:
    """An inflated block, read from its start."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def varint(self) -> int:
        number, self._at = read_varint(self._data, self._at)
        return number

    def read_widths(self, runs: int) -> None:
        self._widths = iter(self._take(runs))

    def run(self, count: int, size: int) -> bytes:
        return join_planes(self._take(next(self._widths) * count), count, size)

    def rising(self, count: int) -> list[int]:
        return list(accumulate(array("q", self.run(count, 8))))

    def _take(self, length: int) -> bytes:
        self._at += length
        if self._at > len(self._data):
            raise ValueError("a block ends too soon")
        return self._data[self._at - length : self._at]


def _type_of(column: FieldSchema) -> Any:
    return column.type


def _shown(column: FieldSchema, sent: "array[int]") -> "array[Any]":
    item, code = _type_of(column).item, STRUCT_CODES[_type_of(column).format].replace("?", "B")
    if isinstance(item, FloatType) and item.step:
        return array(code, map(float(item.step).__mul__, sent))
    return array(code, sent.tobytes())
