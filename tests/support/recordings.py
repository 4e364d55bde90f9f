"""Taking a recording's files apart, and putting hostile ones together."""

from contextlib import suppress
from pathlib import Path

from msgspec import Raw, msgpack

from thinkwheel import Recording, RecordingError
from thinkwheel.recordings import tables
from thinkwheel.recordings.format import (
    FORMAT_VERSION,
    HEAD_BYTES,
    MAGIC,
    PREAMBLE,
    pack_block,
    unpack_block,
    unpack_head,
)

PINNED = Path(__file__).parents[1] / "released/recording_1/fair"


def blocks_in(part):
    """The frame, the tick and the encoded entries of each block of a file."""
    data, blocks = part.read_bytes()[PREAMBLE.size :], []
    while data:
        head = unpack_head(data[:HEAD_BYTES])
        array = unpack_block(head, data[HEAD_BYTES : HEAD_BYTES + head.size])
        blocks.append((head.frame, head.tick, [*map(bytes, msgpack.decode(array, type=list[Raw]))]))
        data = data[HEAD_BYTES + head.size :]
    return blocks


def write_part(part, blocks):
    packed = (
        pack_block([b"\x91" + entry for entry in entries], frame, tick)  # each in an array of one
        for frame, tick, entries in blocks
    )
    part.write_bytes(PREAMBLE.pack(MAGIC, FORMAT_VERSION) + b"".join(packed))


def read_everything(path, classes=("Walker", "Wasps", "Visitor")):
    """In each way that a user can. A refusal is the only exception that may come of it."""
    with suppress(RecordingError):
        recording = Recording.open(path)
        readings = [
            lambda: (repr(recording), recording.check()),
            lambda: list(tables.call_rows(recording)),
            lambda: repr(recording.state_at(recording.ticks[0]).entities),
            lambda: repr(recording.state_at(recording.ticks[-1]).entities),
            *(lambda kind=kind: list(tables.entity_rows(recording, kind)) for kind in classes),
        ]
        for read in readings:
            with suppress(RecordingError):
                read()
