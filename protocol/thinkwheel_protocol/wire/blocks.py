"""A block turns what a client has of a swarm's members into what it should have. Inflated, it is:

    flags  count  dropped  added       varints
    widths                             a byte for each run
    runs                               the dropped rows, the added ids, and two for each column

A run is a list of unsigned numbers, split into `width` planes: the lowest byte of each, then the
next, and so on. The higher bytes are zero. Rows and ids are given as the gap from the one before.

A column's runs are for the members that stay, and for those that are added. Each number is a
zigzagged difference from the old value, or from zero. Values count as integers that wrap round: a
float by its bits, and a fixed-point number by its steps.
"""

from enum import IntFlag


class Flags(IntFlag):
    WHOLE = 1
    """It starts from no members."""
    OWNER = 2
    """It has the owner-only columns."""


def join_planes(planes: bytes, count: int, size: int) -> bytes:
    """A run as little-endian numbers of `size` bytes."""
    numbers = bytearray(count * size)
    for plane in range(count and len(planes) // count):
        numbers[plane::size] = planes[plane * count : (plane + 1) * count]
    return bytes(numbers)


def add_zigzags(old: bytes, zigzags: bytes, size: int) -> bytes:
    """Number by number. All are taken as one integer, to spare a loop."""
    ones = int.from_bytes(b"\1".ljust(size, b"\0") * (len(old) // size), "little")
    high = ones << 8 * size - 1  # each top bit is added apart, so that nothing carries on
    low, a, z = high - ones, int.from_bytes(old, "little"), int.from_bytes(zigzags, "little")
    signs = z & ones
    b = (z >> 1 & low) ^ ((signs << 8 * size) - signs)
    return (((a & low) + (b & low)) ^ ((a ^ b) & high)).to_bytes(len(old), "little")
