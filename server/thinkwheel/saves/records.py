"""Entities as the records of segments."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct, msgpack, structs

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import known_signature
from thinkwheel_protocol.values.composites import HandlerType
from thinkwheel_protocol.values.plain import to_canonical, to_wire
from thinkwheel_protocol.values.scalars import BoolType, BytesType, FloatType, IntType, StrType
from thinkwheel_protocol.wire.rows import Edit

from ..classes.fields import Field
from ..classes.tracked import listen, plain_edit, stop_listening
from ..hosting.options import options_type
from ..hosting.seats import seat_of
from ..model.actor import Actor
from ..model.bodies import carrier_of, offset_of
from ..model.callback import Callback
from ..model.engine import engine_of
from ..model.player import Player
from ..model.registry import Registry
from ..replication.watches import Watch
from ..scheduling.timers import IDLE, LAST_TICK, Timer
from ..scheduling.turns import Work
from ..sessions.requests import PendingAsk
from .edits import MARK, flattening, is_quick, kinds_of
from .enums import HandlerEnums, enums_in
from .format import (
    FORMAT_VERSION,
    Deadline,
    Header,
    Record,
    SavedAsk,
    SavedCallback,
    SavedContext,
    SavedSeat,
    SavedWatch,
    Segment,
    Shape,
    Ties,
)

BIG_BYTES = 16_384
"""A collection of many items that took this many to save is from then on saved as its edits."""
BIG_BESIDE_ARRAYS = 64
"""The same for any value beside a layer or a column, or each change to one would save it again."""
SPARE_EDITS = 64
_LATER: Any = object()


class BigCollection:
    """A value that the save has, and what has been done to it since."""

    def __init__(self, value: Any, holds_handlers: bool) -> None:
        self.value, self._holds_handlers = value, holds_handlers
        self.edits: list[Any] | None = []  # None once the whole value would cost no more
        self.items = self.bytes = self._room = 0
        self.is_unchecked = holds_handlers and _has_unchecked_handler(value)
        listen(value, self._note)

    def note_saved(self, kinds: str, size: int) -> None:
        """Its whole value took so many bytes."""
        self.items, self.bytes = len(self.value) if len(kinds) == 1 else size // 8, size
        self.take_edits()

    def close(self) -> None:
        stop_listening(self.value, self._note)

    def take_edits(self) -> list[Any] | None:
        edits, self.edits, self._room = self.edits, [], self.items // 2 + SPARE_EDITS
        return edits

    def _note(self, path: list[Any], edit: Edit, arguments: tuple[Any, ...]) -> None:
        self._room -= max(1, len(arguments[2]) if edit is Edit.SPLICE else 1)
        if self._room < 0 or self.edits is None:
            self.edits = None
        else:
            self.edits.append(plain_edit(path, edit, arguments))
            self.is_unchecked |= self._holds_handlers and _has_unchecked_handler(arguments)


def _close(big: object) -> None:
    if isinstance(big, BigCollection):
        big.close()


class Records:
    """Those of the segment that is being written."""

    def __init__(self, registry: Registry, present: Container[Player[Any]]) -> None:
        self.departed: dict[Player[Any], None] = {}
        """Players who may have despawned with an ask still open."""
        self.with_edits: dict[Actor, None] = {}
        """Those whose latest record has edits, and so is one that release 0.1 cannot read."""
        self._present = present
        self._big: dict[int, dict[str, Any]] = {}  # by id and field: BigCollection, or its like
        self._readers: dict[type, Reader] = {}
        world, self._handler_enums = registry.world, HandlerEnums(registry)
        self._enums = enums_in(options_type(world.Options), options_type(world.JoinOptions))
        self._enums_written = 0
        self.clear()

    def __len__(self) -> int:
        return len(self._records) + len(self._gone)

    def clear(self) -> None:
        self._shapes: dict[Shape, int] = {}
        self._records: list[Record] = []
        self._gone: list[int] = []

    def big_bytes(self) -> int:
        """What the big collections took when each was last written whole."""
        return sum(big.bytes for fields in self._big.values() for big in fields.values())

    def repeat_enums(self) -> None:
        """The segment that lists them is going to be deleted."""
        self._enums_written = 0

    def take_segment(self, header: Header) -> bytes:
        segment = Segment(FORMAT_VERSION, header, list(self._shapes), self._records, self._gone)
        self._note_handlers([header.options, header.leavers])
        if len(self._enums) > self._enums_written:
            segment.enums, self._enums_written = list(self._enums.values()), len(self._enums)
        self.clear()
        return msgpack.encode(segment)

    def add(self, actors: Iterable[Any], *, whole: bool) -> Work[None]:
        """It pauses only inside a big collection. With `whole`, no record builds on an earlier."""
        cls = None
        for actor in actors:
            is_big = actor.id in self._big
            if is_big and (whole or actor._due < IDLE):
                self._forget(actor)
            if actor._due < IDLE:
                self._gone.append(actor.id)
                if isinstance(actor, Player):
                    self.departed[actor] = None
                continue
            if type(actor) is not cls:
                cls = type(actor)
                reader = self._readers.get(cls) or self._new_reader(cls)
                usual = self._number(reader.shape)
            shape, values = usual, reader.read(actor)
            if reader.collections and (is_big or _LATER in values):
                shape = self._number((yield from self._flatten_collections(actor, reader, values)))
            ties = None
            if actor._access or actor._contexts or reader.handler_fields or carrier_of(actor):
                ties = self._ties(actor, reader, values)
            due = actor._due if actor._due < LAST_TICK else LAST_TICK
            if due >= IDLE:  # else it has despawned in a pause, and will come again as gone
                order = due and actor._order
                self._records.append(Record(actor.id, shape, values, due, order, ties))

    def _new_reader(self, cls: type[Actor]) -> Reader:
        self._enums |= enums_in(*(field.type for field in cls._layout.fields.values()))
        return self._readers.setdefault(cls, _reader(cls))

    def _ties(self, actor: Actor, reader: Reader, values: Any) -> Ties:
        ties = ties_of(actor, self._present)
        ties.unchecked = [name for name in reader.handler_fields if self._unchecked(actor, name)]
        for name, each in (actor._contexts or {}).items():
            ties.contexts.append(SavedContext(name, _callback(each.callback), _deadline(each)))
        if isinstance(actor, Player) and (saved := ties.seat):
            seat = seat_of(actor)
            saved.grace, saved.asks = _deadline(seat.grace), asks_of(actor)
            saved.screens = seat.screens.export()
            saved.releases = [_callback(release) for release in seat.screens.holds.owed()]
            self._note_handlers(saved)
        if reader.handler_fields:
            self._note_handlers(values)
        for context in ties.contexts:
            if context.callback.handler:
                self._note_handlers(context.callback.handler)
        return ties

    def _note_handlers(self, plain: Any) -> None:
        self._handler_enums.find(plain, self._enums)

    def _number(self, shape: Shape) -> int:
        return self._shapes.setdefault(shape, len(self._shapes))

    def _flatten_collections(self, actor: Actor, reader: Reader, values: list[Any]) -> Work[Shape]:
        names = list(reader.shape.fields)
        for index, field, kinds in reader.collections:
            value = getattr(actor, field.slot)
            big = self._big.get(actor.id, {}).get(field.name)
            edits, is_array = None, field.layer or field.column
            if big and big.value is value and not is_array:
                edits = big.take_edits()
            elif big and big.value is value and big.has_stayed:
                edits = yield from big.edits()
            if edits is not None:
                values[index], names[index] = [kinds, edits], field.name + MARK
                self.with_edits[actor] = None
                continue
            if big:
                _close(self._big[actor.id].pop(field.name))
            if is_array:
                values[index] = yield from self._flatten_array(actor, field)
            elif values[index] is _LATER:
                values[index] = yield from self._flatten_whole(actor, field, kinds, reader)
        if actor not in self.with_edits:
            return reader.shape
        return structs.replace(reader.shape, fields=tuple(names))

    def _flatten_whole(self, actor: Actor, field: Field, kinds: str, reader: Reader) -> Work[Raw]:
        value, holds_handlers = getattr(actor, field.slot), field.name in reader.handler_fields
        big = BigCollection(value, False)  # it has no room yet, so any edit shows
        try:
            plain = yield from flattening(value, kinds)
        finally:
            big.close()
        if big.edits is None:  # by code from outside, in a pause
            plain = to_wire(value)
        if holds_handlers:
            self._note_handlers(plain)
        packed = msgpack.encode(plain)
        if len(packed) >= (BIG_BESIDE_ARRAYS if actor._layout.has_arrays else BIG_BYTES):
            big = BigCollection(value, holds_handlers)
            big.note_saved(kinds, len(packed))
            self._big.setdefault(actor.id, {})[field.name] = big
        return Raw(packed)

    def _flatten_array(self, actor: Actor, field: Field) -> Work[Any]:
        if (value := getattr(actor, field.slot)) is None:
            return None
        bigs = self._big.setdefault(actor.id, {})
        if field.column:
            from .swarms import BigColumn

            bigs[field.name] = BigColumn(actor, value)
        else:
            from .tiles import BigLayers

            bigs[field.name] = BigLayers(value)
        return (yield from bigs[field.name].whole())

    def _forget(self, actor: Actor) -> None:
        self.with_edits.pop(actor, None)
        for big in self._big.pop(actor.id, {}).values():
            _close(big)

    def _unchecked(self, actor: Actor, field: str) -> bool:
        big = self._big.get(actor.id, {}).get(field)
        return big.is_unchecked if big else _has_unchecked_handler(getattr(actor, field))


class Reader(Struct):
    shape: Shape
    read: Callable[[Actor], Any]
    """It leaves a collection of many items for _LATER."""
    collections: list[tuple[int, Field, str]] = []
    """Each with its place among the values, and its kinds."""
    handler_fields: list[str] = []


def _reader(cls: type[Actor]) -> Reader:
    fields = [field for field in cls._layout.fields.values() if field.visibility != "transient"]
    shape = Shape(cls.__name__, cls.__module__, tuple(field.name for field in fields))
    already_plain = (BoolType, IntType, FloatType, StrType, BytesType)
    if len(fields) > 1 and all(isinstance(field.type, already_plain) for field in fields):
        return Reader(shape, attrgetter(*(field.slot for field in fields)))
    handler_fields = [field.name for field in fields if field.type.holds(HandlerType)]
    if cls._layout.has_arrays:
        return _reader_with_arrays(shape, fields, handler_fields)
    slots = [(field.slot, kinds_of(field.type)) for field in fields]

    def read(actor: Actor) -> list[Any]:
        values = []
        for slot, kinds in slots:
            value = getattr(actor, slot)
            values.append(_LATER if kinds and not is_quick(value, kinds) else to_wire(value))
        return values

    collections = [(n, f, kinds) for n, f in enumerate(fields) if (kinds := kinds_of(f.type))]
    return Reader(shape, read, collections, handler_fields)


def _reader_with_arrays(shape: Shape, fields: list[Field], handler_fields: list[str]) -> Reader:
    """It leaves all but numbers for later, to be written only if they have changed."""

    def read(actor: Actor) -> list[Any]:
        values = (getattr(actor, field.slot) for field in fields)
        return [v if v is None or type(v) in (bool, int, float) else _LATER for v in values]

    later = [(n, field, kinds_of(field.type)) for n, field in enumerate(fields)]
    return Reader(shape, read, later, handler_fields)


def _has_unchecked_handler(value: Any) -> bool:
    if isinstance(value, FunctionHandler):
        return known_signature(value) is None
    if isinstance(value, Struct):
        value = structs.astuple(value)
    elif isinstance(value, dict):
        value = list(value.items())
    is_collection = isinstance(value, list | tuple | set | frozenset)
    return is_collection and any(map(_has_unchecked_handler, value))


def ties_of(actor: Actor, present: Container[Player[Any]]) -> Ties:
    """Those that say where it is and who sees what: no screens, and no callbacks that wait."""
    ties = Ties()
    if carrier := carrier_of(actor):
        ties.carrier = carrier.id, *offset_of(actor)
    if access := actor._access:
        ties.owner = None if access.owner is None else access.owner.id
        ties.parent = None if access.parent is None else access.parent.id
        ties.audience = None if access.audience is None else [p.id for p in access.audience]
        ties.shared_with = [player.id for player in access.shared_with or ()]
        ties.revealed_to = [p.id for p in access.revealed_to or () if p.id]  # no spectators
    if isinstance(actor, Player):
        viewer = seat_of(actor).viewer
        ties.seat, ties.sees_all = _seat(actor, actor in present), viewer.sees_all
        ties.watches = [_watch(w) for w in viewer.watches.values() if w.reach.line_of_sight]
    elif actor._thinkwheel_is_team:
        ties.watches = list(map(_watch, engine_of(actor).watcher_of(actor).watches.values()))
    return ties


def _seat(player: Player[Any], is_present: bool) -> SavedSeat:
    seat = seat_of(player)
    watches = seat.viewer.watches.items()
    return SavedSeat(
        seat.identity,
        to_canonical(seat.options),
        is_present,
        watches=[(entity.id, w.radius) for entity, w in watches if not w.reach.line_of_sight],
        is_bot=seat.is_bot,
    )


def _watch(watch: Watch) -> SavedWatch:
    return SavedWatch(watch.entity.id, *watch.reach)


def asks_of(player: Player[Any]) -> list[SavedAsk]:
    waiting = seat_of(player).requests.waiting.values()
    return [_ask(ask) for ask in waiting if isinstance(ask, PendingAsk)]


def _ask(ask: PendingAsk) -> SavedAsk:
    request = ask.request
    question = FunctionHandler[Any](request.target_class, request.function, request.parameters)
    due = Deadline(min(ask._due, LAST_TICK), ask._order)
    return SavedAsk(to_canonical(question), _callback(ask.then), to_wire(ask.default), due)


def _callback(callback: Callback) -> SavedCallback:
    if isinstance(callback.action, FunctionHandler):
        return SavedCallback(callback.target.id, handler=to_wire(callback.action))
    return SavedCallback(callback.target.id, method=callback.action.__name__)


def _deadline(timer: Timer | None) -> Deadline | None:
    if timer is None or timer._due <= IDLE:
        return None
    return Deadline(min(timer._due, LAST_TICK), timer._order)
