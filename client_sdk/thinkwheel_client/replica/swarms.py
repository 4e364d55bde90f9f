"""A swarm's members, as a client holds them. `thinkwheel_protocol.wire.blocks` has the format."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from itertools import compress
from struct import calcsize
from typing import Any

from thinkwheel_protocol.wire.blocks import BlockReader, Flags, add_zigzags
from thinkwheel_protocol.wire.rows import STRUCT_CODES, struct_code
from thinkwheel_protocol.wire.schema import FieldSchema

_INTEGERS = {calcsize(code): code for code in "bhiq"}


def no_members(columns: Iterable[FieldSchema]) -> dict[str, Any]:
    """A swarm's values until its first block."""
    empty = {c.name: None if c.owner_only else _shown(c.type, array("b")) for c in columns}
    return empty | {"ids": array("q")}


class Members:
    """Their values as they were sent. A program gets copies, so it cannot spoil the next block."""

    def __init__(self, columns: tuple[FieldSchema, ...]) -> None:
        self._columns = columns
        self._ids: list[int] = []
        self._sent: dict[str, array[int]] = {}

    def apply(self, block: BlockReader) -> dict[str, Any]:
        """Returns the values that the block replaces."""
        flags = block.varint()
        values: dict[str, Any] = {"count": block.varint()}
        if flags & Flags.WHOLE:
            self._ids, self._sent = [], {}
            values |= no_members(self._columns)

        dropped, added = block.rising(block.varint()), block.rising(block.varint())
        stays, order = bytearray(b"\1") * len(self._ids), None
        for row in dropped:
            stays[row] = 0
        if has_new_rows := dropped or added or flags & Flags.WHOLE:
            ids = [*compress(self._ids, stays), *added]
            self._ids = sorted(ids)
            order = None if ids == self._ids else sorted(range(len(ids)), key=ids.__getitem__)
            values["ids"] = array("q", self._ids)

        for column in self._columns:
            if column.owner_only and not flags & Flags.OWNER:
                continue
            old = self._sent.get(column.name) or _none_sent(column.type)
            sent = array(old.typecode, compress(old, stays)) if dropped else old
            has_changed = _read_changes(block, sent)
            firsts = block.run(len(added), sent.itemsize)
            sent.frombytes(add_zigzags(bytes(len(firsts)), firsts, sent.itemsize))
            sent = array(sent.typecode, map(sent.__getitem__, order)) if order else sent
            if has_changed or has_new_rows:
                self._sent[column.name], values[column.name] = sent, _shown(column.type, sent)
        return values


def _read_changes(block: BlockReader, sent: array[int]) -> bool:
    code, size, count = sent.typecode, sent.itemsize, block.varint()
    if count == len(sent):
        sent[:] = array(code, add_zigzags(sent.tobytes(), block.run(count, size), size))
    else:
        rows = block.rising(count)
        old = array(code, map(sent.__getitem__, rows)).tobytes()
        new = array(code, add_zigzags(old, block.run(count, size), size))
        for row, value in zip(rows, new, strict=True):
            sent[row] = value
    return count > 0


def _none_sent(column: Any) -> array[int]:
    return array(_INTEGERS[calcsize(struct_code(column.item) or "")])


def _shown(column: Any, sent: array[int]) -> array[Any]:
    code = STRUCT_CODES[column.format].replace("?", "B")
    if step := getattr(column.item, "step", None):
        return array(code, map(float(step).__mul__, sent))
    return array(code, sent.tobytes())
