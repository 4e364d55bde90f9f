"""The envelope of a recording. Once released, none of it may change its meaning.

    Arena-main-5f0c9a1e77d2b340/    a recording: one world, for all its life
        0001-000001.twr             run 1, part 1
        0001-000002.twr
        0002-000001.twr             the world was restored, here or by another worker

A *run* is the world's life in one process. It is cut into *parts*, so that the oldest can be
deleted. A part is MAGIC, the format's version, and *blocks*. A block is a `Head` and a MessagePack
array of *entries*, compressed with zlib and perhaps padded with zeros. A part's first block holds
only the run's `Header`. Numbers outside MessagePack are little-endian.

An entry is an array that starts with its tag. Tags below 10 are here, those below 40 are of the
state (state_entries.py), and the rest are of inputs (inputs.py).

A reader passes over tags, an entry's trailing items, and keys of `Details` or of a class that it
does not know. So a later release may add those and keep the version, provided that the rest is
right without them. Anything else needs a higher version, such as a new type of field, a new role or
a new key of `Ties`. Entries also hold the protocol's schemas, shapes and UI trees, and a save's
ties, edits and segments, so all that those have been must stay readable.

tests/released/recording_1 has every kind of entry, and every later release must open it.
"""

import re
import struct
import zlib
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from ..storage.rows import PRIVATE_PREFIX

MAGIC = b"\x89Thinkwheel recording\r\n\x1a\n"
FORMAT_VERSION = 1
PREAMBLE = struct.Struct(f"<{len(MAGIC)}sH")
FOLDER_NAME = re.compile(r"\w*-\w*-[0-9a-f]{16}", re.ASCII)
PART_NAME = re.compile(r"([0-9]{4,16})-([0-9]{6,16})\.twr")
MAX_ENTRY_BYTES = 60 * 2**20
MAX_BLOCK_BYTES = 64 * 2**20
"""Before compression. A reader inflates no more."""
MAX_BLOCK_ENTRIES = 2**20
MAX_INFLATION = 32
"""Times a block's size in the file. One that compresses better is padded. Decoded values can take
70 times their bytes, so without this a block of 64 kB could claim 4 GB of a reader's memory."""

Count = Annotated[int, Meta(ge=0, le=2**53)]


class RecordingError(Exception):
    """It is not a recording that this release can read, or it does not hold what was asked for."""


class Moment(NamedTuple):
    """One frame of a recording. A tick will not do: a paused world has many frames at one, and
    after a crash ticks come twice. As text it is `run.frame`."""

    run: int
    frame: int

    def __str__(self) -> str:
        return f"{self.run}.{self.frame}"


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """Each kind has a whole number below 128 as its `tag`."""


class Header(Entry, tag=0):
    """Of a run. Each of its parts has the same."""

    world: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]
    """The name of its class. It is printed as it is, so it has no control characters."""
    name: str
    uid: str
    tick_rate: Annotated[float, Meta(ge=1e-9, le=1000)]
    tick: Count
    """At which the run began."""
    began: Annotated[float, Meta(ge=0, le=2**35)]
    """In seconds since 1970. In a Simulation, since its start."""
    is_restored: bool
    made_with: str = ""
    """The releases of Thinkwheel and Python, and the platform, for a person to read."""


class Frame(Entry, tag=1):
    """It ends a frame. The entries since the last are what led up to it."""

    number: Count
    """From 1 in each run."""
    tick: Count
    milliseconds: Count
    """Of real time, since the run began."""


class End(Entry, tag=2):
    """The last of a run. One that has none is still going on, or its process died."""

    tick: Count
    milliseconds: Count
    reason: str
    is_final: bool
    """Whether the world closed for good."""


class Gap(Entry, tag=3):
    """Never written. A reader gives it in place of what is lost.

    Inputs can be read on from there, and the state from the next time that it is whole.
    """

    problem: str


class Head(NamedTuple):
    """Of a block. It has a checksum of its own, so a seek can go from head to head."""

    size: int
    checksum: int
    """Of the compressed bytes."""
    frame: int
    """If the block begins a whole state, the number of that state's frame. Otherwise 0."""
    tick: int
    """Of that frame."""


_ARRAY = b"\xdd"  # MessagePack's longest form, with a count of four bytes
_LONG_ARRAYS = {0xDC: 3, 0xDD: 5}  # where the items start; a short one counts them in its mark
_HEAD = struct.Struct("<IIQQ")
HEAD_BYTES = _HEAD.size + 4


def folder_name(header: Header) -> str:
    """A client may choose a world's name, and a private world's is its key."""
    name = "private" if header.name.startswith(PRIVATE_PREFIX) else header.name
    words = (header.world[:64], name, header.uid)
    return "-".join(re.sub(r"\W+", "_", word, flags=re.ASCII) for word in words)


def part_name(run: int, part: int) -> str:
    return f"{run:04}-{part:06}.twr"


def _joined(arrays: Sequence[bytes]) -> bytes:
    count, items = 0, []
    for array in arrays:
        start = _LONG_ARRAYS.get(array[0], 1)
        count += array[0] & 15 if start == 1 else int.from_bytes(array[1:start], "big")
        items.append(array[start:])
    return b"".join([_ARRAY, count.to_bytes(4, "big"), *items])


def pack_block(
    arrays: Sequence[bytes], frame: int = 0, tick: int = 0, *, level: int = 1, strategy: int = 0
) -> bytes:
    """Of encoded arrays of entries. The level and the strategy are zlib's."""
    array = _joined(arrays)
    deflater = zlib.compressobj(level, strategy=strategy)
    data = (deflater.compress(array) + deflater.flush()).ljust(
        len(array) // MAX_INFLATION + 1, b"\0"
    )
    head = _HEAD.pack(len(data), zlib.crc32(data), frame, tick)
    return head + zlib.crc32(head).to_bytes(4, "little") + data


def unpack_head(data: bytes) -> Head:
    """Raises ValueError."""
    head = data[: _HEAD.size]
    if zlib.crc32(head).to_bytes(4, "little") != data[_HEAD.size :]:
        raise ValueError("a block's head fails its checksum")
    return Head(*_HEAD.unpack(head))


def unpack_block(head: Head, data: bytes) -> bytes:
    """The array of entries. Raises ValueError."""
    if zlib.crc32(data) != head.checksum:
        raise ValueError("a block fails its checksum")
    inflater, most = zlib.decompressobj(), min(MAX_BLOCK_BYTES, MAX_INFLATION * len(data))
    try:
        array = inflater.decompress(data, most)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    if not inflater.eof:
        raise ValueError(f"a block does not end within {most:,} bytes")
    if array[:1] != _ARRAY or int.from_bytes(array[1:5], "big") > MAX_BLOCK_ENTRIES:
        raise ValueError(f"a block is not an array of at most {MAX_BLOCK_ENTRIES:,} entries")
    return array
