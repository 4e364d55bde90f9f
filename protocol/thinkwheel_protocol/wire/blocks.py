"""A block turns what a client has of a swarm's members into what it should have.

    block     flags  count  rising(dropped rows)  rising(added ids)  column...
    column    changed  gaps?  run(differences)  run(the added members' values)
    rising    length  gaps            `gaps` is a run, of each number less the one before
    run       width  plane...         the lowest byte of each number, then the next; or nothing
    plane     0  bytes | length  raw DEFLATE

A column's `gaps` say which of the members that stay have changed, unless `changed` is all of them.
Its numbers are zigzagged differences from the old values, or from zero. Values count as integers
that wrap round: a float by its bits, and a fixed-point number by its steps.
"""

import zlib
from array import array
from enum import IntFlag
from itertools import accumulate

from .rows import read_varint


class Flags(IntFlag):
    WHOLE = 1
    """It starts from no members."""
    OWNER = 2
    """It has the owner-only columns."""


class BlockReader:
    def __init__(self, rows: bytes, at: int) -> None:
        self._rows, self.at = rows, at

    def varint(self) -> int:
        number, self.at = read_varint(self._rows, self.at)
        return number

    def rising(self, count: int) -> list[int]:
        return list(accumulate(array("q", self.run(count, 8))))

    def run(self, count: int, size: int) -> bytes:
        """As little-endian numbers of `size` bytes."""
        numbers = bytearray(count * size)
        for place in range(count and self.varint()):
            length = self.varint()
            plane = self._rows[self.at : self.at + (length or count)]
            self.at += length or count
            plane = zlib.decompress(plane, -zlib.MAX_WBITS) if length else plane
            memoryview(numbers)[place::size] = plane  # which checks its length
        return bytes(numbers)


def add_zigzags(old: bytes, zigzags: bytes, size: int) -> bytes:
    """Number by number. All are taken as one integer, to spare a loop."""
    ones = int.from_bytes(b"\1".ljust(size, b"\0") * (len(old) // size), "little")
    high = ones << 8 * size - 1  # each top bit is added apart, so that nothing carries on
    low, a, z = high - ones, int.from_bytes(old, "little"), int.from_bytes(zigzags, "little")
    signs = z & ones
    b = (z >> 1 & low) ^ ((signs << 8 * size) - signs)
    return (((a & low) + (b & low)) ^ ((a ^ b) & high)).to_bytes(len(old), "little")
