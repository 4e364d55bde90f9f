"""The save format.

A save is a list of segments, each one MessagePack map. A segment holds the header, and a record of
each entity that changed. Read in order, with later records replacing earlier ones, the list is the
world at one instant. A big capture is several segments, which are committed together. Values are in
their plain form.
"""

from collections.abc import Iterable
from math import floor
from operator import attrgetter
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from ..scheduling.clock import FASTEST
from ..scheduling.timers import LAST_TICK
from ..scheduling.turns import Work, at_once, batches, discard, emptying, in_order
from .edits import MARK, Edited

R = TypeVar("R")

FORMAT_VERSION = 1
WORLD_ID = 1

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


class SavedWatch(Part):
    entity: Id
    radius: float
    line_of_sight: bool = False
    margin: float = 0
    linger: float = 0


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
    is_bot: bool = False


class Ties(Part):
    """All that an entity has besides its fields and its own think. Most have none of it."""

    contexts: list[SavedContext] = []
    owner: Id | None = None
    parent: Id | None = None
    carrier: tuple[Id, float, float] | None = None
    """With the offset from it."""
    audience: list[Id] | None = None
    shared_with: list[Id] = []
    revealed_to: list[Id] = []
    watches: list[SavedWatch] = []
    """A team's, and those of a player that have a line of sight. Release 0.1 refuses the key, and
    so cannot take one for a plain watch that sees through walls."""
    sees_all: bool = False
    seat: SavedSeat | None = None
    unchecked: list[str] = []
    """Fields with a handler that was never held against a class, and so may never have worked."""


class Leaver(Part):
    """A player who has just despawned, and whose asks get their defaults on the next tick."""

    id: Id
    identity: str
    asks: list[SavedAsk]


class SavedTempo(Part):
    """Only in a world that has been paused or has changed its speed. Release 0.1 refuses it."""

    beat: Annotated[int, Meta(ge=1, le=LAST_TICK)]
    """Real time, in which its grace periods and the time-outs of its asks are then counted."""
    paused: bool = False
    time_scale: Annotated[float, Meta(ge=0.01)] = 1
    runs_until: Count = 0
    fraction: Annotated[float, Meta(ge=0, lt=1)] = 0
    """Of the way to the next tick, which may be seconds long."""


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
    tempo: SavedTempo | None = None

    @property
    def beat(self) -> int:
        return self.tick if self.tempo is None else self.tempo.beat

    def sleep_until(self, beat: int) -> None:
        """Real time is saved by itself while nothing else changes."""
        beats, tempo = max(0, beat - self.beat), self.tempo
        if tempo is not None:
            tempo.beat += beats
            is_still = tempo.paused or tempo.time_scale > FASTEST
            ticks = tempo.fraction + (0 if is_still else beats * tempo.time_scale)
            beats, tempo.fraction = floor(ticks), ticks % 1
        self.tick += beats


class Shape(Struct, array_like=True, frozen=True, cache_hash=True):
    class_name: str
    module: str
    fields: tuple[str, ...]


class Record(Struct, array_like=True, gc=False):
    id: Id
    shape: Count
    values: Any
    due: Count
    order: Count
    ties: Ties | None


class SavedEnum(Part):
    name: str
    """With the classes that it is defined in, as in `Sword.Kind`."""
    module: str
    members: dict[str, int | str]
    flags: bool = False


class Versioned(Struct):
    format: int


class Segment(Versioned, Generic[R], omit_defaults=True):
    header: Header
    shapes: list[Shape]
    records: list[R]
    gone: list[int]
    enums: list[SavedEnum] = []
    """All so far, unless there are no new ones. Release 0.1 would refuse them in the header."""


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
    enums: list[SavedEnum] = []


def require_readable(version: int) -> None:
    if not 1 <= version <= FORMAT_VERSION:
        raise SaveError(
            f"its format is {version}, and this Thinkwheel reads up to {FORMAT_VERSION}"
        )


def read_segments(segments: Iterable[bytes], tick: int) -> SavedWorld:
    """`tick` is the beat that the store has for it."""
    return at_once(reading(segments, tick))


def reading(segments: Iterable[bytes], tick: int) -> Work[SavedWorld]:
    header: Header | None = None
    latest: dict[int, SavedEntity] = {}
    edited: set[int] = set()
    enums: list[SavedEnum] = []
    try:
        for data in segments:
            require_readable(msgspec.msgpack.decode(data, type=Versioned).format)
            yield
            segment = _decode_segment(data)
            if header is not None:
                segment.header.random = segment.header.random or header.random
                segment.header.classes = segment.header.classes or header.classes
                segment.header.migrations = segment.header.migrations or header.migrations
            header, enums = segment.header, segment.enums or enums
            with_edits = {n for n, s in enumerate(segment.shapes) if MARK in "".join(s.fields)}
            for records in batches(emptying(segment.records)):
                yield
                for record in map(_decode_record, records):
                    entity = _entity(segment.shapes, record)
                    if record.shape in with_edits:
                        _add_edits(entity, latest.get(record.id))
                        edited.add(record.id)
                    latest[record.id] = entity
            for ids in batches(segment.gone):
                yield
                for entity_id in ids:
                    latest.pop(entity_id, None)
        for fields in (latest[entity_id].fields for entity_id in latest.keys() & edited):
            for name, value in fields.items():
                if isinstance(value, Edited):
                    fields[name] = yield from value.replay()
    except (SaveError, ValueError, TypeError, LookupError, RecursionError) as error:
        yield from discard(_taken_from(latest))
        problem = str(error) if isinstance(error, SaveError) else f"it is damaged: {error}"
        raise SaveError(problem) from None
    if header is None:
        raise SaveError("it has not been saved yet")
    header.sleep_until(tick)
    world = SavedWorld(header, [], enums)
    for entities in batches((yield from in_order(_taken_from(latest), attrgetter("id")))):
        world.entities += entities
        yield
    return world


def write_segment(world: SavedWorld) -> bytes:
    """One segment that holds a whole world."""
    shapes: dict[Shape, int] = {}
    records = []
    for entity in world.entities:
        key = Shape(entity.class_name, entity.module, tuple(entity.fields))
        due, values = entity.think or Deadline(0), list(entity.fields.values())
        shape = shapes.setdefault(key, len(shapes))
        records.append(Record(entity.id, shape, values, due.tick, due.order, entity.ties))
    segment = Segment(FORMAT_VERSION, world.header, list(shapes), records, [], world.enums)
    return msgspec.msgpack.encode(segment)


_decode_segment = msgspec.msgpack.Decoder(Segment[Raw]).decode
_decode_record = msgspec.msgpack.Decoder(Record).decode


def _taken_from(latest: dict[int, SavedEntity]) -> list[SavedEntity]:
    entities = list(latest.values())
    latest.clear()
    return entities


def _add_edits(entity: SavedEntity, earlier: SavedEntity | None) -> None:
    saved, entity.fields = entity.fields, {}
    for marked, value in saved.items():
        name = marked.removesuffix(MARK)
        before = None if earlier is None else earlier.fields.get(name)
        entity.fields[name] = value if name == marked else Edited.after(before, value)


def _entity(shapes: list[Shape], record: Record) -> SavedEntity:
    shape = shapes[record.shape]
    fields = dict(zip(shape.fields, record.values, strict=True))
    think = Deadline(record.due, record.order) if record.due else None
    return SavedEntity(record.id, shape.class_name, shape.module, fields, think, record.ties)
