"""Building a world from its save. Every problem is gathered, so one error can name them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import ceil
from typing import TYPE_CHECKING, Any, TypeVar

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.annotations import call_type
from thinkwheel_protocol.values.composites import OptionalType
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
from .format import (
    WORLD_ID,
    Deadline,
    SavedAsk,
    SavedCallback,
    SavedEntity,
    SavedWorld,
    SaveError,
    Ties,
)
from .migrating import Dropped, Migrator
from .names import Names

if TYPE_CHECKING:
    from ..hosting.runtime import Runtime

E = TypeVar("E", bound=Entity[Any])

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
        self._names = Names(type(runtime.world), saved.header.migrations or {})
        self._migrator = Migrator(self._names, lambda entity_id: type(self.find(entity_id)))
        self._checks_handlers = True
        self._problems: dict[str, None] = {}
        self._departed: dict[int, Entity[Any]] = {}
        self._deadlines: list[tuple[Deadline, Timer]] = []

    def steps(self) -> Iterator[None]:
        """Yields after each entity, so that a big world can share the loop. Raises SaveError."""
        with self._noting("its header"):
            self._restore_header()
        made, dropped = [], self._dropped_ids()
        for entity in self._saved.entities:
            if entity.id not in dropped:
                with self._noting(entity.class_name):
                    made.append((self._make(entity), entity))
            yield
        for leaver in self._saved.header.leavers:
            with self._noting("a player who has left"):
                player = self._bury(self._world._player_class(), leaver.id)
                player._seat = Seat(player, leaver.identity, None)
                self._restore_asks(player, leaver.asks)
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
            self._bury(Departed(), entity_id)
        return self._departed[entity_id]

    def find_class(self, name: str) -> type | None:
        if not self._checks_handlers:
            return None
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

    def _bury(self, stub: E, entity_id: int) -> E:
        self._registry.tie(stub, entity_id)
        stub._due = RETIRED
        self._departed[entity_id] = stub
        return stub

    def _dropped_ids(self) -> set[int]:
        """The entities of dropped classes go as if despawned, with what is theirs."""
        if None not in self._names.pending.values():
            return set()
        entities = [entity for entity in self._saved.entities if entity.id != WORLD_ID]
        dependants: dict[int | None, list[int]] = {}
        for entity in entities:
            for holder in (entity.ties.owner, entity.ties.parent) if entity.ties else ():
                dependants.setdefault(holder, []).append(entity.id)
        dropped = [e.id for e in entities if self._names.class_name(e.class_name) is None]
        for entity_id in dropped:
            dropped += dependants.pop(entity_id, ())
        return set(dropped)

    def _options(self, declared: Any, plain: dict[str, Any]) -> Any:
        return load_options(declared, self._migrator.value(call_type(declared, finite=True), plain))

    def _restore_header(self) -> None:
        header, world, seating = self._saved.header, self._world, self._runtime.seating
        self._registry.last_id = header.id_ceiling
        world.options = self._options(world.Options, header.options)
        world.labels, world.locked = header.labels, header.locked
        seating.expect(header.reserved, header.awaits_first_player)
        if header.random is not None:
            version, state, gauss_next = header.random
            world.random.setstate((version, tuple(state), gauss_next))

    def _make(self, entity: SavedEntity) -> Actor:
        if entity.id == WORLD_ID:
            return self._world
        name = self._names.class_name(entity.class_name) or ""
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

        def note(name: str, problem: str) -> None:
            self._problems[f"{cls.__name__}.{name}: {problem}"] = None

        for saved_name, plain in entity.fields.items():
            name = self._names.member_name(cls, saved_name)
            if name is not None and name not in fields:
                note(saved_name, "unknown field; declare it in the world's `migrations`")
            elif name is not None and fields[name].visibility != "transient":
                is_unchecked = entity.ties is not None and saved_name in entity.ties.unchecked
                try:
                    setattr(actor, name, self._load(fields[name].type, plain, is_unchecked))
                except Dropped:
                    continue
                except BadValue as error:
                    note(name, error.problem)
                given.add(name)
        for field in actor._layout.built:
            if field.name not in given and not field.required:
                setattr(actor, field.name, field.initial())
            elif field.name not in given and field.visibility != "transient":
                note(field.name, "a new field needs a default")

    def _load(self, value_type: Any, plain: Any, is_unchecked: bool) -> Any:
        plain = self._migrator.value(value_type, plain)
        try:
            value = value_type.load(plain, self)
        except BadValue:
            if not is_unchecked:
                raise
            self._checks_handlers = False
            try:
                value = value_type.load(plain, self)
            finally:
                self._checks_handlers = True
        is_optional = isinstance(value_type, OptionalType)
        return None if is_optional and isinstance(value, Departed) else value

    def _restore_ties(self, actor: Actor, entity: SavedEntity) -> None:
        ties = entity.ties or Ties()
        if entity.think is not None:
            self._deadlines.append((entity.think, actor))
        for saved in ties.contexts:
            if saved.name in (actor._contexts or ()):
                raise ValueError(f"two think contexts are named {saved.name!r}")
            with suppress(Dropped):
                callback = self._callback(saved.callback, actor)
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
        saved = entity.ties.seat
        seat, seating = player._seat, self._runtime.seating
        seat.options = self._options(self._world.JoinOptions, saved.options)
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
        if self._names.pending:
            seat.screens.restore(
                [s for key, tree in saved.screens for s in self._fit(seat, key, tree)]
            )
        else:
            seat.screens.restore(saved.screens)
        self._restore_asks(player, saved.asks)
        for release in saved.releases:
            with suppress(Dropped):
                seat.screens.keys.restored.append(self._callback(release, player))

    def _fit(self, seat: Seat, key: str, tree: list[Any]) -> list[list[Any]]:
        """A shown tree in today's names, or none if it uses a name that has been dropped."""
        try:
            with suppress(ValueError):
                screens = [[key, self._migrator.tree(tree, by_name_alone=False)]]
                seat.screens.restore(screens)
                return screens
            return [[key, self._migrator.tree(tree, by_name_alone=True)]]
        except Dropped:
            return []

    def _restore_asks(self, player: Player[Any], asks: list[SavedAsk]) -> None:
        for ask in asks:
            with suppress(Dropped):
                then = self._callback(ask.then, self._world, takes_answer=True)
                question = FunctionHandler._from_plain(self._migrator.handler(ask.question), self)
                default = ask.default
                if question._signature is not None:
                    default = self._migrator.value(question._signature.result, default)
                pending = player._seat.requests.restore_ask(question, then, default, self)
                self._deadlines.append((ask.due, pending))

    def _callback(
        self, saved: SavedCallback, holder: Actor, takes_answer: bool = False
    ) -> Callback:
        """Raises Dropped."""
        target = self.find(saved.target)
        if not target.alive:
            return Callback(target.think, target, is_restored=True)  # it does nothing, as before
        action: Callable[..., Any] | FunctionHandler[Any]
        if saved.handler is not None:
            action = FunctionHandler._from_plain(self._migrator.handler(saved.handler), self)
        elif (name := self._names.member_name(type(target), saved.method or "")) is None:
            raise Dropped
        elif name.startswith("__") or not callable(getattr(type(target), name, None)):
            raise ValueError(f"unknown function {type(target).__name__}.{saved.method}")
        else:
            action = getattr(target, name)
        return Callback(action, holder, takes_answer=takes_answer, is_restored=True)

    def _living(self, ids: list[Any]) -> list[Any]:
        entities = self._registry.entities
        return [entities[entity_id] for entity_id in ids if entity_id in entities]

    def _schedule(self) -> None:
        saved_rate, rate = self._saved.header.tick_rate, self._world.tick_rate
        for deadline, timer in sorted(self._deadlines, key=lambda d: (d[0].tick, d[0].order)):
            timer.set_next_think(scaled(deadline.tick, saved_rate, rate) / rate)
