"""The save format.

A save is a list of segments, each one MessagePack map. A segment holds the header, and a record of
each entity that changed, all from one instant. Read in order, with later records replacing earlier
ones, any prefix of the list is the world at one instant. Values are in their plain form.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

FORMAT_VERSION = 1
WORLD_ID = 1
LAST_TICK = 2**52
"""It is thousands of years away at any tick rate. A later deadline is saved as this one."""

Count = Annotated[int, Meta(ge=0, le=2**53)]
Id = Annotated[int, Meta(ge=1, le=2**53 - 1)]


class SaveError(Exception):
    """A save cannot be loaded. It has been left as it is."""


class Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Deadline(Part):
    tick: Id
    order: Count = 0
    """Among the deadlines of one tick, the lowest runs first."""


class SavedCallback(Part):
    target: Id
    method: str | None = None
    handler: dict[str, Any] | None = None


class SavedContext(Part):
    name: str
    callback: SavedCallback
    due: Deadline | None = None


class SavedAsk(Part):
    question: dict[str, Any]
    then: SavedCallback
    default: Any
    due: Deadline


class SavedSeat(Part):
    identity: str
    options: dict[str, Any] = {}
    is_present: bool = False
    grace: Deadline | None = None
    watches: list[tuple[Id, float]] = []
    screens: list[list[Any]] = []
    asks: list[SavedAsk] = []
    releases: list[SavedCallback] = []
    """Of the keys that it held down."""


class Ties(Part):
    """All that an entity has besides its fields and its own think. Most have none of it."""

    contexts: list[SavedContext] = []
    owner: Id | None = None
    parent: Id | None = None
    audience: list[Id] | None = None
    shared_with: list[Id] = []
    revealed_to: list[Id] = []
    seat: SavedSeat | None = None
    unchecked: list[str] = []
    """Fields with a handler that was never held against a class, and so may never have worked."""


class Leaver(Part):
    """A player who has just despawned, and whose asks get their defaults on the next tick."""

    id: Id
    identity: str
    asks: list[SavedAsk]


class Header(Part):
    tick_rate: Annotated[float, Meta(ge=1e-9, le=1000)]
    tick: Annotated[int, Meta(ge=1, le=LAST_TICK)]
    id_ceiling: Id
    """No client has seen an id above this, even if the world ran on after this was written."""
    options: dict[str, Any] = {}
    labels: dict[str, str] = {}
    locked: bool = False
    reserved: list[str] = []
    awaits_first_player: bool = False
    leavers: list[Leaver] = []
    random: Any = None
    """As `Random.getstate` gives it. It, and what follows, is left out while it stays the same."""
    classes: list[str] | None = None
    """The game's classes at the time, to tell a handler's lost class from one never known."""
    migrations: dict[str, str | None] | None = None
    """Those declared at the time. They are not applied to this save again."""


class Shape(Struct, array_like=True):
    class_name: str
    module: str
    fields: list[str]


class Record(Struct, array_like=True, gc=False):
    id: Id
    shape: Count
    values: Any
    due: Count
    order: Count
    ties: Ties | None


class Versioned(Struct):
    format: int


class Segment(Versioned):
    header: Header
    shapes: list[Shape]
    records: list[Record]
    gone: list[int]


class SavedEntity(Part, rename={"class_name": "class"}):
    id: Id
    class_name: str
    module: str = ""
    """Only to choose between loaded classes of one name. Nothing is imported by it."""
    fields: dict[str, Any] = {}
    think: Deadline | None = None
    ties: Ties | None = None


class SavedWorld(Part):
    """Segments read together. The world itself is the entity with id 1."""

    header: Header
    entities: list[SavedEntity]


def require_readable(version: int) -> None:
    if not 1 <= version <= FORMAT_VERSION:
        raise SaveError(
            f"its format is {version}, and this Thinkwheel reads up to {FORMAT_VERSION}"
        )


def read_segments(segments: Iterable[bytes], tick: int) -> SavedWorld:
    """`tick` is the world's clock, which is saved by itself while nothing else changes."""
    header: Header | None = None
    latest: dict[int, tuple[list[Shape], Record]] = {}
    try:
        for data in segments:
            require_readable(msgspec.msgpack.decode(data, type=Versioned).format)
            segment = msgspec.msgpack.decode(data, type=Segment)
            if header is not None:
                segment.header.random = segment.header.random or header.random
                segment.header.classes = segment.header.classes or header.classes
                segment.header.migrations = segment.header.migrations or header.migrations
            header = segment.header
            latest |= {record.id: (segment.shapes, record) for record in segment.records}
            for entity_id in segment.gone:
                latest.pop(entity_id, None)
        entities = [_entity(*latest[entity_id]) for entity_id in sorted(latest)]
    except (ValueError, TypeError, IndexError, RecursionError) as error:
        raise SaveError(f"it is damaged: {error}") from None
    if header is None:
        raise SaveError("it has not been saved yet")
    header.tick = max(header.tick, tick)
    return SavedWorld(header, entities)


def write_segment(world: SavedWorld) -> bytes:
    """One segment that holds a whole world."""
    shapes: dict[tuple[str, str, tuple[str, ...]], int] = {}
    records = []
    for entity in world.entities:
        key = (entity.class_name, entity.module, tuple(entity.fields))
        due, values = entity.think or Deadline(0), list(entity.fields.values())
        shape = shapes.setdefault(key, len(shapes))
        records.append(Record(entity.id, shape, values, due.tick, due.order, entity.ties))
    listed = [Shape(name, module, list(fields)) for name, module, fields in shapes]
    return msgspec.msgpack.encode(Segment(FORMAT_VERSION, world.header, listed, records, []))


def _entity(shapes: list[Shape], record: Record) -> SavedEntity:
    shape = shapes[record.shape]
    fields = dict(zip(shape.fields, record.values, strict=True))
    think = Deadline(record.due, record.order) if record.due else None
    return SavedEntity(record.id, shape.class_name, shape.module, fields, think, record.ties)
