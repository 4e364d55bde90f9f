"""Values at the edges of every type, and past them."""

import struct
from enum import IntEnum
from fractions import Fraction
from math import inf, nan


class Level(IntEnum):
    LOW = 1


class Text(str):
    pass


def any_number(random):
    edge = random.choice([0, 1, 127, 128, 255, 256, *(2**n for n in (15, 16, 31, 32, 63, 64))])
    bits = random.getrandbits(64)
    halfway = bits & ~(2**29 - 1) & ~(3 << 61) | 1 << 62 | 1 << 28  # between two float32s
    return random.choice([
        edge, -edge, edge - 1, -edge - 1, random.randrange(-9, 9),
        random.random(), random.uniform(-40, 40), random.randrange(-99, 99) / 4,
        *struct.unpack("2d", struct.pack("2Q", bits, halfway & ~(0x3F << 56))),
        random.choice([0.0, -0.0, -0.01, 1e-40, 2e-38, 3e38, 3.4e38, 0.1, 0.9, inf, -inf, nan]),
    ])  # fmt: skip


def any_value(random, things):
    text = random.choice("aé") * random.choice([0, 1, 31, 32, 255, 256])
    odd = [None, True, False, Level.LOW, Text("a"), Fraction(1, 2), b"\0", [1], text, text]
    return any_number(random) if random.random() < 0.7 else random.choice([*odd, *things[:2]])
