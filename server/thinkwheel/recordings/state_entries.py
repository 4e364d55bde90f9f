"""The entries that hold a world's state. Once released, none of them may change its meaning.

Those of one frame say what has changed since the last, and are read in order. Classes are numbered
from 0 as they come, and a class's fields by their place. Values are in their plain form.

Now and then the whole state is written again, so that a reader can start there. It is made of the
same entries, after a `WholePiece`. A big world's is spread over several frames, whose changes are
written as ever: a reader applies those to the entities that it has so far.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert

from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.values.composites import ValueType
from thinkwheel_protocol.wire.schema import ClassSchema, InterfaceSchema

from ..classes.fields import Visibility
from ..saves.format import Ties
from .format import Count, Entry

Role = Literal["world", "player", "team", "spatial", "swarm"]

MAX_UNWRITTEN = 2**21
"""Fields of spawned entities whose values are yet to come. A reader makes room for each, so without
this a few kB could spawn thousands of entities of a class with thousands of fields."""


class RecordedField(Struct):
    name: str
    type: ValueType
    visibility: Visibility


class RecordedClass(Struct, omit_defaults=True):
    schema: ClassSchema
    """As clients get it."""
    module: str
    fields: tuple[RecordedField, ...]
    """All but the Transient ones. A swarm's end with its `count` and `max_shown`."""
    roles: tuple[Role, ...] = ()
    """Which of our classes it derives from. A game may have its own of the same name."""
    shape: Shape | Literal["field"] | None = None
    """That of all its entities, unless each has its own in the field `shape`."""

    @property
    def name(self) -> str:
        return self.schema.name


class Table(Struct, array_like=True, gc=False):
    """Some fields of some entities of one class."""

    cls: Count
    fields: tuple[Count, ...]
    columns: list[bytes | list[Any]]
    """Their ids, and then each field's values. Bytes are little-endian 32-bit floats."""

    @property
    def ids(self) -> list[int]:
        return convert(self.columns[0], list[int])


class WholePiece(Entry, tag=10):
    """The rest of this frame's entries repeat what a reader with the whole state has."""

    is_first: bool


class WholeEnd(Entry, tag=11):
    """Every entity has been written since the first piece."""


class Settings(Entry, tag=12):
    """What a world has besides its fields."""

    cell_size: Annotated[float, Meta(gt=0)] | None
    assets: str | None
    """The folder, on the machine that made the recording."""
    options: Any
    labels: dict[str, str]
    locked: bool
    paused: bool
    time_scale: float


class Declared(Entry, tag=13):
    classes: list[RecordedClass]
    interfaces: list[InterfaceSchema]


class Spawned(Entry, tag=14):
    """The fields that the table lacks come in the entries after it."""

    table: Table


class Written(Entry, tag=15):
    tables: list[Table]


class Edits(Entry, tag=16):
    """To a big collection, as in saves/edits.py."""

    id: int
    field: Count
    kinds: str
    edits: Any


class Patched(Entry, tag=17):
    """Changes to a layer of tiles, or to a swarm's column, and the size that it has after them."""

    id: int
    field: Count
    name: str | None
    """In a field that has layers by name."""
    columns: Count
    rows: Count
    patches: list[tuple[Count, bytes]]
    """Each an offset in bytes, no further than the array's end so far, and the cells from there:
    the first byte of each, then the second of each, and so on. They are XORed with the cells that
    were there, and past the end with 0. So what stays the same is runs of zeros, and compresses."""


def xor_bytes(new: bytearray, old: bytearray) -> bytearray:
    """`old` may be shorter."""
    number = int.from_bytes(new, "little") ^ int.from_bytes(old, "little")
    return bytearray(number.to_bytes(len(new), "little"))


class Tied(Entry, tag=18):
    """In place of a screen's tree, None means that it has not changed."""

    ties: dict[int, Ties | None]


class Happened(Entry, tag=19):
    gone: list[int]
    emitted: list[tuple[int, str]]
    teleported: list[int]


class Lagging(Entry, tag=20):
    """From now on, the swarms whose columns have changed since they were last written."""

    ids: list[int]


class Question(Struct, array_like=True):
    """A function of a ClientInterface, whose answer is awaited."""

    interface: str
    function: str
    arguments: dict[str, Any]


class Asked(Entry, tag=21):
    """From now on, the questions that each of these players has open, oldest first."""

    questions: dict[int, list[Question]]


class Sound(Struct, array_like=True):
    """As `play_sound` was given it."""

    name: str
    volume: float
    reach: float | None
    point: tuple[float, float] | None
    entity: int
    """That was at that point, or 0."""
    player: int
    """0 if it was for all."""


class Thinned(Entry, tag=22):
    """Some members have left a swarm, and each of its columns closes up."""

    id: int
    stretches: list[Count]
    """From the first row to the last: how many stay, how many go, how many stay, and so on."""


class Played(Entry, tag=23):
    sounds: list[Sound]


STATE_ENTRIES: tuple[type[Entry], ...] = (
    WholePiece, WholeEnd, Settings, Declared, Spawned, Written, Edits, Patched, Tied, Happened,
    Lagging, Asked, Thinned, Played,
)  # fmt: skip
