"""Writing down what has changed in a world. It runs between ticks, and takes no time of theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from msgspec import Struct, msgpack, structs

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import known_signature
from thinkwheel_protocol.values.composites import HandlerType
from thinkwheel_protocol.values.plain import to_canonical, to_wire
from thinkwheel_protocol.values.scalars import BoolType, BytesType, FloatType, IntType, StrType

from ..classes.changes import Changes
from ..hosting.seating import Seating, seat_of
from ..model.actor import Actor
from ..model.callback import Callback
from ..model.player import Player
from ..model.registry import Registry
from ..scheduling.ticker import Ticker
from ..scheduling.timers import IDLE, OwnedTimer, Timer
from ..sessions.requests import PendingAsk
from .format import (
    FORMAT_VERSION,
    LAST_TICK,
    Deadline,
    Header,
    Leaver,
    Record,
    SavedAsk,
    SavedCallback,
    SavedContext,
    SavedSeat,
    Segment,
    Shape,
    Ties,
)

SPARE_IDS = 2**22
"""How many ids a world may use before a save that allows more is committed. A crash skips them."""
SWEEP_STEP = 2000
"""Unchanged entities that one segment may take on, to make older segments needless."""
SWEEP_AFTER = 3
"""A sweep begins once the segments since the last began hold this many times its bytes."""
SMALLEST_SWEEP = 8192


class SegmentWriter:
    """Saves only append, so now and then a sweep writes every entity again, a few in each segment.
    Once it is through, all that came before it can go. That keeps a save within a few times the
    size of its world, and nothing ever has to read it back or stop for all of it."""

    def __init__(
        self, registry: Registry, seating: Seating, ticker: Ticker, changes: Changes
    ) -> None:
        self._world, self._registry, self._seating = registry.world, registry, seating
        self._ticker, self._changes = ticker, changes
        self._unsaved = ticker.schedule.track()  # it adds the timers whose deadlines change
        changes.readers.append(self._read)
        self._readers: dict[type, Reader] = {}
        self._last_header: Header | None = None
        self._last_random: object = None
        self._last_classes = 0
        self._unswept: list[Actor] = []
        self._sweep_began = 0  # the sequence number of its first segment
        self._bytes = self._bytes_of_sweep = 0  # since the last sweep began, and until it ended
        self._leavers = {
            timer.owner: None
            for batch in ticker.schedule.batches.values()
            for timer in batch.items
            if type(timer) is PendingAsk
        }
        self.start_over()

    @property
    def backlog(self) -> int:
        return len(self._unsaved)

    def start_over(self) -> None:
        """Make the next segment hold everything."""
        self._is_whole = True

    def capture(self, sequence: int, *, is_last: bool = False) -> tuple[bytes | None, int, int]:
        """The segment, if anything changed; the oldest segment still needed, or 0; the ceiling."""
        world = self._world
        self._read(self._changes)  # those since the last tick
        changed = {t.owner if isinstance(t, OwnedTimer) else t for t in self._unsaved}
        self._unsaved.clear()
        header = self._header(is_last)
        if not (changed or self._is_whole or self._is_news(header)):
            return None, 0, header.id_ceiling

        oldest_needed = 0
        is_bloated = self._bytes > SWEEP_AFTER * max(self._bytes_of_sweep, SMALLEST_SWEEP)
        if self._is_whole or (is_bloated and not self._unswept):
            self._unswept, self._sweep_began = [world, *world.entities.values()], sequence
            self._bytes, self._last_random, self._last_classes = 0, None, 0
        if self._unswept:
            step = len(self._unswept) if self._is_whole else max(SWEEP_STEP, len(changed))
            changed.update(self._unswept[-step:])
            del self._unswept[-step:]
            oldest_needed = 0 if self._unswept else self._sweep_began
        self._is_whole = False
        records = self._records(changed)
        self._complete(header)
        segment = msgpack.encode(Segment(FORMAT_VERSION, header, *records))
        self._bytes += len(segment)
        if oldest_needed:
            self._bytes_of_sweep = self._bytes
        return segment, oldest_needed, header.id_ceiling

    def _read(self, changes: Changes) -> None:
        self._unsaved.update(changes.written, changes.visibility, changes.touched)

    def _header(self, is_last: bool) -> Header:
        world = self._world
        return Header(
            float(world.tick_rate),
            self._ticker.current_tick(),
            self._registry.last_id + (0 if is_last else SPARE_IDS),
            to_canonical(world.options),
            {str(key): str(value) for key, value in world.labels.items()},
            bool(world.locked),
            sorted(self._seating.reserved),
            self._seating.awaits_first_player,
        )

    def _is_news(self, header: Header) -> bool:
        last = self._last_header
        if last is None or _settings(header) != _settings(last):
            return True
        return self._world.random.getstate() != self._last_random

    def _complete(self, header: Header) -> None:
        self._last_header = header
        if (state := self._world.random.getstate()) != self._last_random:
            header.random = self._last_random = state
        classes = self._registry.catalog.by_name
        if len(classes) != self._last_classes:
            header.classes, self._last_classes = sorted(classes), len(classes)
            header.migrations = dict(self._world.migrations) or None
        self._leavers = {p: None for p in self._leavers if not p.alive and _asks(p)}
        header.leavers = [Leaver(p.id, p.identity, _asks(p)) for p in self._leavers]

    def _records(self, actors: Iterable[Any]) -> tuple[list[Shape], list[Record], list[int]]:
        shapes: list[Shape] = []
        records, gone = [], []
        known: dict[type, tuple[int, Callable[[Actor], Any], list[str]]] = {}
        for actor in actors:
            if actor._due < IDLE:
                gone.append(actor.id)
                if isinstance(actor, Player):
                    self._leavers[actor] = None
                continue
            cls = type(actor)
            if cls not in known:
                reader = self._readers.get(cls) or self._readers.setdefault(cls, _reader(cls))
                known[cls] = len(shapes), reader.read, reader.handler_fields
                shapes.append(reader.shape)
            number, read, handler_fields = known[cls]
            ties = None
            if actor._access or actor._contexts or handler_fields:
                ties = _ties(actor, handler_fields)
                if isinstance(actor, Player):
                    ties.seat = _seat(actor, actor in self._seating.present)
            due = actor._due if actor._due < LAST_TICK else LAST_TICK
            order = actor._order if due else 0
            records.append(Record(actor.id, number, read(actor), due, order, ties))
        return shapes, records, gone


_settings = attrgetter(
    "id_ceiling", "options", "labels", "locked", "reserved", "awaits_first_player"
)


class Reader(Struct):
    shape: Shape
    read: Callable[[Actor], Any]
    handler_fields: list[str]


def _reader(cls: type[Actor]) -> Reader:
    fields = [field for field in cls._layout.fields.values() if field.visibility != "transient"]
    shape = Shape(cls.__name__, cls.__module__, [field.name for field in fields])
    slots = [field.slot for field in fields]
    already_plain = (BoolType, IntType, FloatType, StrType, BytesType)
    if len(fields) > 1 and all(isinstance(field.type, already_plain) for field in fields):
        return Reader(shape, attrgetter(*slots), [])
    handler_fields = [field.name for field in fields if field.type.holds(HandlerType)]
    return Reader(shape, lambda actor: [to_wire(getattr(actor, s)) for s in slots], handler_fields)


def _has_unchecked_handler(value: Any) -> bool:
    if isinstance(value, FunctionHandler):
        return known_signature(value) is None
    if isinstance(value, Struct):
        value = structs.astuple(value)
    elif isinstance(value, dict):
        value = list(value.items())
    is_collection = isinstance(value, list | tuple | set | frozenset)
    return is_collection and any(map(_has_unchecked_handler, value))


def _ties(actor: Actor, handler_fields: list[str]) -> Ties:
    ties = Ties(unchecked=[n for n in handler_fields if _has_unchecked_handler(getattr(actor, n))])
    for name, context in (actor._contexts or {}).items():
        ties.contexts.append(SavedContext(name, _callback(context.callback), _deadline(context)))
    if access := actor._access:
        ties.owner = None if access.owner is None else access.owner.id
        ties.parent = None if access.parent is None else access.parent.id
        ties.audience = None if access.audience is None else [p.id for p in access.audience]
        ties.shared_with = [player.id for player in access.shared_with or ()]
        ties.revealed_to = [player.id for player in access.revealed_to or ()]
    return ties


def _seat(player: Player[Any], is_present: bool) -> SavedSeat:
    seat = seat_of(player)
    return SavedSeat(
        seat.identity,
        to_canonical(seat.options),
        is_present,
        _deadline(seat.grace),
        [(entity.id, float(watch.radius)) for entity, watch in seat.viewer.watches.items()],
        seat.screens.export(),
        _asks(player),
        [_callback(release) for release in seat.screens.holds.owed()],
    )


def _asks(player: Player[Any]) -> list[SavedAsk]:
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
