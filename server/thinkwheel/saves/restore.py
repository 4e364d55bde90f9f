"""Building a world from its save. Every problem is gathered, so one error can name them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.composites import HandlerType, OptionalType
from thinkwheel_protocol.values.plain import Scope

from ..calls.callback import Callback
from ..hosting.options import load_options
from ..hosting.seating import Grace
from ..model.access import PlayerSet
from ..model.actor import Actor, ThinkContext
from ..model.entity import Entity
from ..model.layout import layout_of
from ..model.player import Player, Seat
from ..scheduling.timers import ABSOLUTE_SLACK, RETIRED, Timer
from .format import Deadline, SavedCallback, SavedEntity, SavedSeat, SavedWorld, SaveError, Ties
from .names import Names

if TYPE_CHECKING:
    from ..hosting.runtime import Runtime

WORLD_ID = 1
PROBLEMS_SHOWN = 10


class Departed(Entity[Any]):
    """Stands in a collection for an entity that had despawned. It has only its id."""

    def is_a(self, kind: str) -> bool:
        return True


def scaled(tick: int, saved_rate: float, rate: float) -> int:
    """The same world time, after `tick_rate` has changed."""
    return tick if rate == saved_rate else max(1, ceil(tick * rate / saved_rate - ABSOLUTE_SLACK))


class Restorer(Scope):
    def __init__(self, runtime: Runtime, saved: SavedWorld) -> None:
        self._runtime, self._registry, self._world = runtime, runtime.registry, runtime.world
        self._saved = saved
        self._names = Names(type(runtime.world))
        self._problems: dict[str, None] = {}
        self._departed: dict[int, Departed] = {}
        self._deadlines: list[tuple[Deadline, Timer]] = []

    def steps(self) -> Iterator[None]:
        """Yields after each entity, so that a big world can share the loop. Raises SaveError."""
        with self._noting("its header"):
            self._restore_header()
        made = []
        for entity in self._saved.entities:
            with self._noting(entity.class_name):
                if (actor := self._make(entity)) is not None:
                    made.append((actor, entity))
            yield
        if not self._saved.entities or self._saved.entities[0].id != WORLD_ID:
            self._problems["it has no record of the world itself"] = None
        # Seats and UI may refer to any field or tie, so each pass ends before the next begins.
        for restore in (self._restore_fields, self._restore_ties, self._restore_seat):
            for actor, entity in made:
                with self._noting(entity.class_name):
                    restore(actor, entity)
                yield
        if problems := list(self._problems):
            more = f"; and {len(problems) - PROBLEMS_SHOWN} more" * (len(problems) > PROBLEMS_SHOWN)
            raise SaveError("; ".join(problems[:PROBLEMS_SHOWN]) + more)
        self._schedule()
        for actor, _ in made:
            self._runtime.replicator.relocate(actor)
            self._runtime.replicator.unsettle(actor)
            yield

    def find(self, entity_id: int) -> Actor:
        if entity_id == WORLD_ID or entity_id in self._registry.entities:
            return self._registry.find(entity_id)
        if not 0 < entity_id <= self._saved.header.id_ceiling:
            raise BadValue(f"there never was an entity {entity_id}")
        if entity_id not in self._departed:
            departed = self._departed[entity_id] = Departed()
            self._registry.tie(departed, entity_id)
            departed._due = RETIRED
        return self._departed[entity_id]

    def find_class(self, name: str) -> type | None:
        cls = self._names.find(name)
        if cls is None and name in (self._saved.header.classes or ()):
            raise BadValue(f"a handler names the unknown class {name}")
        return cls

    @contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever a damaged save may cause
            self._problems[f"{where}: {error}"] = None

    def _restore_header(self) -> None:
        header, world, seating = self._saved.header, self._world, self._runtime.seating
        self._registry.last_id = header.id_ceiling
        world.options = load_options(world.Options, header.options)
        world.labels, world.locked = header.labels, header.locked
        seating.expect(header.reserved, header.awaits_first_player)
        if header.random is not None:
            version, state, gauss_next = header.random
            world.random.setstate((version, tuple(state), gauss_next))

    def _make(self, entity: SavedEntity) -> Actor | None:
        if entity.id == WORLD_ID:
            return self._world
        name = self._names.class_name(entity.class_name)
        if name is None:
            return None
        is_player = entity.ties is not None and entity.ties.seat is not None
        cls: Any = self._names.find(name, entity.module)
        if is_player and cls is not None and issubclass(self._world._player_class, cls):
            cls = self._world._player_class  # the game has since given its players a class
        if cls is None or not issubclass(cls, Entity) or issubclass(cls, Player) != is_player:
            raise ValueError("unknown class; declare it in the world's `migrations`")
        if entity.id > self._registry.last_id or entity.id in self._registry.entities:
            raise ValueError(f"the id {entity.id} is out of range, or used twice")
        actor: Entity[Any] = cls.__new__(cls)
        actor._blank(layout_of(cls))
        self._registry.enroll(actor, entity.id)
        if isinstance(actor, Player):
            assert entity.ties and entity.ties.seat
            actor._seat = Seat(actor, entity.ties.seat.identity, None)
            actor._assign_owner(actor)
            self._registry.players[entity.id] = actor
        self._registry.entities[entity.id] = actor
        return actor

    def _restore_fields(self, actor: Actor, entity: SavedEntity) -> None:
        cls, fields, given = type(actor), actor._layout.fields, set()
        for saved_name, plain in entity.fields.items():
            name = self._names.member_name(cls, saved_name)
            if name is None:
                continue
            given.add(name)
            if name not in fields:
                problem = "unknown field; declare it in the world's `migrations`"
                self._problems[f"{cls.__name__}.{saved_name}: {problem}"] = None
            elif fields[name].visibility != "transient":
                try:
                    setattr(actor, name, self._load(fields[name].type, plain))
                except BadValue as error:
                    self._problems[f"{cls.__name__}.{name}: {error.problem}"] = None
        for field in actor._layout.built:
            if field.visibility == "transient" or field.name not in given:
                if not field.required:
                    setattr(actor, field.name, field.initial())
                elif field.visibility != "transient":
                    self._problems[f"{cls.__name__}.{field.name}: a new field needs a default"] = (
                        None
                    )

    def _load(self, value_type: Any, plain: Any) -> Any:
        if type(plain) not in (list, dict):
            value = value_type.load(plain, self)
            is_optional = isinstance(value_type, OptionalType)
            return None if is_optional and isinstance(value, Departed) else value
        return value_type.load(
            self._renamed(plain) if value_type.holds(HandlerType) else plain, self
        )

    def _restore_ties(self, actor: Actor, entity: SavedEntity) -> None:
        ties = entity.ties or Ties()
        if entity.think is not None:
            self._deadlines.append((entity.think, actor))
        for saved in ties.contexts:
            if callback := self._callback(saved.callback, actor):
                context = ThinkContext(actor, saved.name, callback)
                actor._contexts = (actor._contexts or {}) | {saved.name: context}
                if saved.due is not None:
                    self._deadlines.append((saved.due, context))
        if not isinstance(actor, Entity) or entity.ties is None:
            return
        if not isinstance(actor, Player):
            for owner in self._living([ties.owner]):
                actor._assign_owner(actor._check_player(owner))
        for parent in self._living([ties.parent]):
            actor._assign_parent(actor._check_parent(parent))
        if ties.audience is not None:
            actor.audience = self._living(ties.audience)
        if ties.shared_with:
            actor.shared_with = PlayerSet(actor, self._living(ties.shared_with))
        for player in self._living(ties.revealed_to):
            player.reveal(actor)

    def _restore_seat(self, player: Actor, entity: SavedEntity) -> None:
        if not isinstance(player, Player):
            return
        assert entity.ties is not None and entity.ties.seat is not None
        saved: SavedSeat = entity.ties.seat
        seat, seating = player._seat, self._runtime.seating
        seat.options = load_options(self._world.JoinOptions, saved.options)
        if seating.by_identity.setdefault(saved.identity, player) is not player:
            raise ValueError("two players have one identity")
        if saved.is_present:
            seating.present[player] = None
        if saved.grace is not None:
            seat.grace = Grace(player)
            self._deadlines.append((saved.grace, seat.grace))
        for watched_id, radius in saved.watches:
            for watched in self._living([watched_id]):
                player.watch(watched, radius)
        seat.screens.restore(self._renamed(saved.screens))
        for ask in saved.asks:
            if then := self._callback(ask.then, self._world, takes_answer=True):
                question = FunctionHandler.from_plain(self._renamed(ask.question), self)
                pending = seat.requests.restore_ask(question, then, ask.default, self)
                self._deadlines.append((ask.due, pending))

    def _callback(
        self, saved: SavedCallback, holder: Actor, takes_answer: bool = False
    ) -> Callback | None:
        """None if a migration drops its method."""
        target = self.find(saved.target)
        if not target.alive:
            return Callback(target.think, target, is_restored=True)  # it does nothing, as before
        action: Callable[..., Any] | FunctionHandler[Any]
        if saved.handler is not None:
            action = FunctionHandler.from_plain(self._renamed(saved.handler), self)
        elif (name := self._names.member_name(type(target), saved.method or "")) is None:
            return None
        elif name.startswith("__") or not callable(getattr(type(target), name, None)):
            raise ValueError(f"unknown function {type(target).__name__}.{saved.method}")
        else:
            action = getattr(target, name)
        return Callback(action, holder, takes_answer=takes_answer, is_restored=True)

    def _living(self, ids: list[Any]) -> list[Any]:
        return [entity for entity_id in ids if (entity := self._registry.entities.get(entity_id))]

    def _schedule(self) -> None:
        saved_rate, rate = self._saved.header.tick_rate, self._world.tick_rate
        for deadline, timer in sorted(self._deadlines, key=lambda d: (d[0].tick, d[0].order)):
            timer.set_next_think(scaled(deadline.tick, saved_rate, rate) / rate)

    def _renamed(self, plain: Any) -> Any:
        """Apply the migrations to the handlers and bindings anywhere in a plain value."""
        if not self._world.migrations or not isinstance(plain, list | dict):
            return plain
        if isinstance(plain, list):
            return [self._renamed(item) for item in plain]
        renamed = {key: self._renamed(item) for key, item in plain.items()}
        class_key = "class" if renamed.get("$") == "call" else "target_class"
        if isinstance(renamed.get(class_key), str) and isinstance(renamed.get("function"), str):
            name = renamed[class_key] = self._names.class_name(plain[class_key]) or plain[class_key]
            if cls := self._names.find(name):
                function = renamed["function"]
                renamed["function"] = self._names.member_name(cls, function) or function
        elif renamed.get("$") == "bind" and renamed.get("path") and type(plain["source"]) is int:
            first, *rest = renamed["path"]
            cls = type(self.find(plain["source"]))
            renamed["path"] = [self._names.member_name(cls, first) or first, *rest]
        return renamed
