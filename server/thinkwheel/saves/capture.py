"""Writing down what has changed in a world. It runs between ticks, and takes no time of theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from msgspec import msgpack

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.values.plain import to_canonical, to_wire
from thinkwheel_protocol.values.scalars import BoolType, BytesType, FloatType, IntType, StrType

from ..calls.callback import Callback
from ..calls.outgoing import PendingAsk
from ..model.actor import Actor
from ..model.player import Player
from ..scheduling.timers import IDLE, Timer
from .format import (
    FORMAT_VERSION,
    Deadline,
    Header,
    Record,
    SavedAsk,
    SavedCallback,
    SavedContext,
    SavedSeat,
    Segment,
    Shape,
    Ties,
)

if TYPE_CHECKING:
    from ..hosting.runtime import Runtime

SPARE_IDS = 2**22
"""How many ids a world may use before a save that allows more is committed. A crash skips them."""
SWEEP_STEP = 2000
"""Unchanged entities that one segment may take on, to make older segments needless."""
SEGMENT_WEIGHT = 32
"""What a segment itself costs to keep and to read, counted in records."""


class Recorder:
    """Saves only append, so now and then a sweep writes every entity again, a few in each segment.
    Once it is through, all that came before it can go. That keeps a save within a few times the
    size of its world, and nothing ever has to read it back or stop for all of it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._unsaved = runtime.schedule.keep_unsaved()
        self._readers: dict[type, tuple[Shape, Callable[[Actor], Any]]] = {}
        self._last_header: Header | None = None
        self._last_random: object = None
        self._last_classes = 0
        self._unswept: list[Actor] = []
        self._sweep_began = 0  # the sequence number of its first segment
        self._weight = 0  # of the segments since the last sweep began
        self.start_over()

    @property
    def backlog(self) -> int:
        return len(self._unsaved)

    def start_over(self) -> None:
        """Make the next segment hold everything."""
        self._is_whole = True

    def capture(self, sequence: int, *, is_last: bool = False) -> tuple[bytes | None, int, int]:
        """The segment, if anything changed; the oldest segment still needed, or 0; the ceiling."""
        runtime, world = self._runtime, self._runtime.world
        runtime.note_unsaved()
        changed = {timer._saved_with for timer in self._unsaved}
        self._unsaved.clear()
        header = self._header(is_last)
        if not (changed or self._is_whole or self._is_news(header)):
            return None, 0, header.id_ceiling

        oldest_needed = 0
        if self._is_whole or (
            not self._unswept and self._weight > 3 * (len(world.entities) + 8 * SEGMENT_WEIGHT)
        ):
            self._unswept, self._sweep_began = [world, *world.entities.values()], sequence
            self._weight, self._last_random, self._last_classes = 0, None, 0
        if self._unswept:
            step = len(self._unswept) if self._is_whole else max(SWEEP_STEP, len(changed))
            changed.update(self._unswept[-step:])
            del self._unswept[-step:]
            oldest_needed = 0 if self._unswept else self._sweep_began
        self._is_whole = False
        self._weight += len(changed) + SEGMENT_WEIGHT
        self._complete(header)
        segment = Segment(FORMAT_VERSION, header, *self._records(changed))
        return msgpack.encode(segment), oldest_needed, header.id_ceiling

    def _header(self, is_last: bool) -> Header:
        runtime, world = self._runtime, self._runtime.world
        return Header(
            float(world.tick_rate),
            runtime.current_tick(),
            runtime.registry.last_id + (0 if is_last else SPARE_IDS),
            to_canonical(world.options),
            {str(key): str(value) for key, value in world.labels.items()},
            bool(world.locked),
            sorted(runtime.seating.reserved),
            runtime.seating.awaits_first_player,
        )

    def _is_news(self, header: Header) -> bool:
        last = self._last_header
        return last is None or _settings(header) != _settings(last)

    def _complete(self, header: Header) -> None:
        self._last_header = header
        if (state := self._runtime.world.random.getstate()) != self._last_random:
            header.random = self._last_random = state
        classes = self._runtime.registry.catalog.by_name
        if len(classes) != self._last_classes:
            header.classes, self._last_classes = sorted(classes), len(classes)

    def _records(self, actors: Iterable[Any]) -> tuple[list[Shape], list[Record], list[int]]:
        shapes: list[Shape] = []
        records, gone = [], []
        known: dict[type, tuple[int, Callable[[Actor], Any]]] = {}
        for actor in actors:
            if actor._due < IDLE:
                gone.append(actor.id)
                continue
            cls = type(actor)
            if cls not in known:
                shape, read = self._readers.get(cls) or self._readers.setdefault(cls, _reader(cls))
                known[cls] = len(shapes), read
                shapes.append(shape)
            number, read = known[cls]
            ties = _ties(actor) if actor._access or actor._contexts else None
            order = actor._order if actor._due else 0
            records.append(Record(actor.id, number, read(actor), actor._due, order, ties))
        return shapes, records, gone


_settings = attrgetter("id_ceiling", "labels", "locked", "reserved", "awaits_first_player")


def _reader(cls: type[Actor]) -> tuple[Shape, Callable[[Actor], Any]]:
    fields = [field for field in cls._layout.fields.values() if field.visibility != "transient"]
    shape = Shape(cls.__name__, cls.__module__, [field.name for field in fields])
    slots = [field.slot for field in fields]
    already_plain = (BoolType, IntType, FloatType, StrType, BytesType)
    if len(fields) > 1 and all(isinstance(field.type, already_plain) for field in fields):
        return shape, attrgetter(*slots)
    return shape, lambda actor: [to_wire(getattr(actor, slot)) for slot in slots]


def _ties(actor: Actor) -> Ties:
    ties = Ties()
    for name, context in (actor._contexts or {}).items():
        ties.contexts.append(SavedContext(name, _callback(context.callback), _deadline(context)))
    if access := actor._access:
        ties.owner = access.owner.id if access.owner else None
        ties.parent = access.parent.id if access.parent else None
        ties.audience = None if access.audience is None else [p.id for p in access.audience]
        ties.shared_with = [player.id for player in access.shared_with or ()]
        ties.revealed_to = [player.id for player in access.revealed_to or ()]
    if isinstance(actor, Player):
        ties.seat = _seat(actor)
    return ties


def _seat(player: Player[Any]) -> SavedSeat:
    seat = player._seat
    return SavedSeat(
        seat.identity,
        to_canonical(seat.options),
        player in player._runtime.seating.present,
        _deadline(seat.grace),
        [(entity.id, float(watch.radius)) for entity, watch in seat.watches.items()],
        seat.screens.export(),
        [_ask(ask) for ask in seat.requests.waiting.values() if isinstance(ask, PendingAsk)],
    )


def _ask(ask: PendingAsk) -> SavedAsk:
    request = ask.request
    question = FunctionHandler[Any](request.target_class, request.function, request.parameters)
    due = Deadline(ask._due, ask._order)
    return SavedAsk(to_canonical(question), _callback(ask.then), to_wire(ask.default), due)


def _callback(callback: Callback) -> SavedCallback:
    if isinstance(callback.action, FunctionHandler):
        return SavedCallback(callback.target.id, handler=to_wire(callback.action))
    return SavedCallback(callback.target.id, method=callback.action.__name__)


def _deadline(timer: Timer | None) -> Deadline | None:
    return Deadline(timer._due, timer._order) if timer is not None and timer._due > IDLE else None
