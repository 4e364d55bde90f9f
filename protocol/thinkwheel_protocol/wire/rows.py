"""The rows of a frame. Rows need no separator or count, so a frame is a join of shared bytes.

    update    id  mask  values       the fields whose bits are set, in schema order
    enter     id  0  ENTER  class  values       every field that is not owner-only
    others    id  0  LEAVE | DIE | CONCEAL | TELEPORT
    attach    id  0  ATTACH  carrier  offset       two little-endian doubles
    emit      id  0  EMIT  length  name            in UTF-8
    tiles     id  0  CHUNK | DIFF | FORGET  field  layer  chunk  length  bytes
    swarm     id  0  BLOCK  block                  as `blocks` has it

A value is written as its field's `Encoding` says, and `bytes` as `space.chunks` does. The rest,
but for the operation, are varints.
"""

from enum import Enum, IntEnum, auto

from thinkwheel_protocol.values.composites import not_optional

from ..values.composites import ValueType
from ..values.scalars import BoolType, EntityType, FloatType, IntType


class Op(IntEnum):
    ENTER = 0
    LEAVE = 1
    """Out of view."""
    DIE = 2
    CONCEAL = 3
    """Forget its owner-only fields."""
    TELEPORT = 4
    """Do not interpolate toward this frame's values."""
    CHUNK = 5
    """All the cells of one chunk of a layer."""
    DIFF = 6
    """The difference from a chunk that the client holds."""
    FORGET = 7
    """A chunk is out of reach, and will not be kept current."""
    ATTACH = 8
    """It keeps this offset from its carrier, until its x and y are sent or it is gone."""
    EMIT = 9
    """It emitted this name in the frame's tick."""
    BLOCK = 10
    """What has changed among a swarm's members."""


class Edit(IntEnum):
    """A change to part of a collection, sent as `[path, edit, *arguments]`."""

    SPLICE = 0
    """A list: start, how many to remove, the items to put there."""
    ADD = 1
    """A set: the member."""
    PUT = 2
    """A dict: the key and its item."""
    REMOVE = 3
    """A set or a dict: the member or key."""


class Encoding(Enum):
    FIXED = auto()
    """Little-endian, in the type's format. Fixed point is its count of steps."""
    ZIGZAG = auto()
    """A varint of 2n, or of -2n - 1 below zero."""
    REFERENCE = auto()
    """A varint id, 0 for none."""
    PACKED = auto()
    """A varint of twice the length, then the plain form in MessagePack. With 1 added to the varint,
    it is a list of edits instead."""


STRUCT_CODES = {
    "i8": "b", "i16": "h", "i32": "i", "i64": "q", "f32": "f",
    "u8": "B", "u16": "H", "u32": "I", "u64": "Q", "f64": "d", "bool": "?",
}  # fmt: skip

_ONE_BYTE = tuple(bytes([number]) for number in range(0x80))


def struct_code(value_type: ValueType) -> str | None:
    if isinstance(value_type, IntType | FloatType) and value_type.format:
        return STRUCT_CODES[value_type.format]
    return "?" if isinstance(value_type, BoolType) else None


def encoding_of(value_type: ValueType) -> Encoding:
    if struct_code(value_type):
        return Encoding.FIXED
    if isinstance(value_type, IntType):
        return Encoding.ZIGZAG
    is_reference = isinstance(not_optional(value_type), EntityType)
    return Encoding.REFERENCE if is_reference else Encoding.PACKED


def varint(number: int) -> bytes:
    """Seven bits a byte, lowest first. The top bit says that more follow."""
    if number < 0x80:
        return _ONE_BYTE[number]
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at a position, and the position after it."""
    number = shift = 0
    while True:
        byte = data[at]
        at += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
        shift += 7
