"""Building a world from its save. Every problem is gathered, so one error can name them all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any

from thinkwheel_protocol.errors import BadValue

from ..classes.fields import Field
from ..hosting.seating import Seating
from ..model.access import PlayerSet
from ..model.actor import Actor
from ..model.bodies import restore_link
from ..model.callback import ThinkContext
from ..model.engine import Watcher, engine_of
from ..model.entity import Entity
from ..model.player import Player, check_viewpoint
from ..model.registry import Registry
from ..scheduling.timers import ABSOLUTE_SLACK, Timeout
from ..scheduling.turns import Work, batches, discard, in_order
from .format import WORLD_ID, SavedEntity, SavedWorld, SaveError, Ties
from .loading import Loader, in_parts
from .names import Dropped
from .seats import restore_leaver, restore_seat

PROBLEMS_SHOWN = 10


def scaled(tick: int, saved_rate: float, rate: float) -> int:
    """The same world time, after `tick_rate` has changed."""
    return tick if rate == saved_rate else max(1, ceil(tick * rate / saved_rate - ABSOLUTE_SLACK))


class Restorer:
    def __init__(self, registry: Registry, seating: Seating, saved: SavedWorld) -> None:
        self._world, self._registry, self._seating = registry.world, registry, seating
        self._saved, self._loader = saved, Loader(registry, saved)
        self._names = self._loader.names
        self._problems: dict[str, None] = {}
        self._dropped: set[int] = set()
        self._unfilled: list[Work[None]] = []  # the rest of each big collection

    def steps(self) -> Work[None]:
        """Raises SaveError."""
        entities = self._saved.entities
        with self._noting("its header"):
            self._restore_header()
        with self._noting("its classes"):
            yield from self._find_dropped()
        made: list[SavedEntity] = []
        for batch in batches(entities):
            for entity in batch:
                if entity.id not in self._dropped:
                    with self._noting(entity.class_name):
                        self._make(entity)
                        made.append(entity)
            yield
        for leaver in self._saved.header.leavers:
            with self._noting("a player who has left"):
                restore_leaver(self._loader, self._seating, self._world, leaver)
        if not entities or entities[0].id != WORLD_ID:
            self._problems["it has no record of the world itself"] = None
        # Seats and UI may refer to any field or tie, so each pass ends before the next begins.
        yield from self._each(made, self._restore_fields)
        for rest in self._unfilled:
            yield from rest
        yield from self._each(made, self._restore_ties)
        yield from self._each(made, self._restore_seat)
        if problems := list(self._problems):
            yield from discard(self._loader.deadlines)
            yield from discard(made)
            more = f"; and {len(problems) - PROBLEMS_SHOWN} more" * (len(problems) > PROBLEMS_SHOWN)
            raise SaveError("; ".join(problems[:PROBLEMS_SHOWN]) + more)
        yield from self._schedule()
        for batch in batches(made):
            for entity in batch:
                self._registry.place(self._registry.find(entity.id))
            yield

    def _each(
        self, made: list[SavedEntity], restore: Callable[[Actor, SavedEntity], None]
    ) -> Work[None]:
        for batch in batches(made):
            for entity in batch:
                try:
                    restore(self._registry.find(entity.id), entity)
                except Exception as error:  # `_noting`, without its cost for each entity
                    self._problems[f"{entity.class_name}: {error}"] = None
            yield

    @contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever a damaged save may cause
            self._problems[f"{where}: {error}"] = None

    def _find_dropped(self) -> Work[None]:
        """The entities of dropped classes go as if despawned, with what is theirs."""
        if None not in self._names.pending.values():
            return
        dropped, dependants = [], defaultdict[int | None, list[int]](list)
        for entity in self._saved.entities:
            if entity.id != WORLD_ID:
                if self._names.class_name(entity.class_name) is None:
                    dropped.append(entity.id)
                for holder in (entity.ties.owner, entity.ties.parent) if entity.ties else ():
                    dependants[holder].append(entity.id)
            yield
        for entity_id in dropped:
            self._dropped.add(entity_id)
            dropped += dependants.pop(entity_id, ())
            yield

    def _restore_header(self) -> None:
        header, world, seating = self._saved.header, self._world, self._seating
        self._registry.last_id = header.id_ceiling
        world.options = self._loader.options(world.Options, header.options)
        world.labels, world.locked = header.labels, header.locked
        seating.expect(header.reserved, header.awaits_first_player)
        if header.random is not None:
            version, state, gauss_next = header.random
            world.random.setstate((version, tuple(state), gauss_next))

    def _make(self, entity: SavedEntity) -> None:
        if entity.id == WORLD_ID:
            return
        name = self._names.class_name(entity.class_name) or ""
        is_player = entity.ties is not None and entity.ties.seat is not None
        cls: Any = self._names.find(name, entity.module)
        if is_player and cls is not None and issubclass(self._world._player_class, cls):
            cls = self._world._player_class  # the game has since given its players a class
        if cls is None or not issubclass(cls, Entity) or issubclass(cls, Player) != is_player:
            raise ValueError("unknown class; declare it in the world's `migrations`")
        if entity.id > self._registry.last_id or entity.id in self._registry.entities:
            raise ValueError(f"the id {entity.id} is out of range, or used twice")
        actor = self._registry.restore(cls, entity.id)
        if isinstance(actor, Player):
            assert entity.ties and entity.ties.seat
            seat = entity.ties.seat
            self._seating.add_seat(actor, seat.identity, None, is_bot=seat.is_bot)
            self._registry.restore_ties(actor, actor, None)
            self._registry.players[entity.id] = actor
        self._registry.entities[entity.id] = actor

    def _restore_fields(self, actor: Actor, entity: SavedEntity) -> None:
        fields, given, columns = actor._layout.fields, set(), {}
        for name, saved_name in self._names.members(type(actor), entity.fields).items():
            if name not in fields:
                problem = "unknown field; declare it in the world's `migrations`"
                self._note(actor, saved_name, problem)
            elif fields[name].column:
                columns[name] = entity.fields[saved_name]
            elif fields[name].visibility != "transient":
                is_unchecked = entity.ties is not None and saved_name in entity.ties.unchecked
                try:
                    self._restore_field(
                        actor, fields[name], entity.fields[saved_name], is_unchecked
                    )
                except Dropped:
                    continue
                except BadValue as error:
                    self._note(actor, name, error.problem)
                given.add(name)
        if actor._layout.columns:
            self._unfilled.append(self._fill_members(actor, columns))
        for field in actor._layout.built:
            if field.name not in given and not field.required:
                setattr(actor, field.name, field.initial())
            elif field.name not in given and field.visibility != "transient":
                self._note(actor, field.name, "a new field needs a default")

    def _restore_field(self, actor: Actor, field: Field, plain: Any, is_unchecked: bool) -> None:
        if field.layer and (plain is not None or field.type is field.layer):
            self._unfilled.append(self._fill_layers(actor, field, plain))
            return
        if parts := in_parts(field.type, plain):
            self._unfilled.append(self._fill(actor, field, parts, is_unchecked))
            plain = []
        setattr(actor, field.name, self._loader.field(field.type, plain, is_unchecked))

    def _fill(
        self, actor: Actor, field: Field, parts: Iterator[Any], is_unchecked: bool
    ) -> Work[None]:
        with self._noting(f"{type(actor).__name__}.{field.name}"):
            collection = getattr(actor, field.name)
            add = collection.extend if isinstance(collection, list) else collection.update
            for part in parts:
                add(self._loader.field(field.type, part, is_unchecked))
                yield

    def _fill_layers(self, actor: Actor, field: Field, plain: Any) -> Work[None]:
        from .tiles import restore_layers

        with self._noting(f"{type(actor).__name__}.{field.name}"):
            yield from restore_layers(actor, field, plain)

    def _fill_members(self, swarm: Actor, columns: dict[str, Any]) -> Work[None]:
        from .swarms import restore_members

        try:
            yield from restore_members(swarm, columns, self._saved.header.id_ceiling)
        except BadValue as error:
            self._problems[f"{type(swarm).__name__}.{error}"] = None

    def _note(self, actor: Actor, field: str, problem: str) -> None:
        self._problems[f"{type(actor).__name__}.{field}: {problem}"] = None

    def _restore_ties(self, actor: Actor, entity: SavedEntity) -> None:
        if entity.think is not None:
            self._loader.deadlines.append((entity.think, actor))
        if (ties := entity.ties) is None:
            return
        for saved in ties.contexts:
            if saved.name in (actor._contexts or ()):
                raise ValueError(f"two think contexts are named {saved.name!r}")
            with suppress(Dropped):
                callback = self._loader.callback(saved.callback, actor)
                context = ThinkContext(actor, saved.name, callback)
                actor._contexts = (actor._contexts or {}) | {saved.name: context}
                if saved.due is not None:
                    self._loader.deadlines.append((saved.due, context))
        if not isinstance(actor, Entity):
            return
        entities = self._registry.entities
        owner = None if isinstance(actor, Player) else entities.get(ties.owner or 0)
        self._registry.restore_ties(actor, owner, entities.get(ties.parent or 0))
        if ties.carrier is not None:
            restore_link(actor, entities.get(ties.carrier[0]), ties.carrier[1:])
        if ties.audience is not None:
            actor.audience = self._loader.living(ties.audience)
        if ties.shared_with:
            actor.shared_with = PlayerSet(actor, self._loader.living(ties.shared_with))
        for player in self._loader.living(ties.revealed_to):
            player.reveal(actor)
        if ties.watches or ties.sees_all:
            self._restore_sight(actor, ties)

    def _restore_sight(self, actor: Entity[Any], ties: Ties) -> None:
        watcher: Watcher
        if isinstance(actor, Player):
            watcher = viewer = actor._seat.viewer
            viewer.sees_all = ties.sees_all
        elif actor._thinkwheel_is_team:
            watcher = engine_of(actor).watcher_of(actor)
        else:
            raise ValueError("it has watches, but is no longer a Team")
        for saved in ties.watches:
            for viewpoint in self._loader.living([saved.entity]):
                check_viewpoint(actor, viewpoint)
                watcher.watch(
                    viewpoint, saved.radius,
                    line_of_sight=saved.line_of_sight, margin=saved.margin, linger=saved.linger,
                )  # fmt: skip

    def _restore_seat(self, actor: Actor, entity: SavedEntity) -> None:
        if isinstance(actor, Player):
            assert entity.ties is not None and entity.ties.seat is not None
            restore_seat(self._loader, self._seating, actor, entity.ties.seat)

    def _schedule(self) -> Work[None]:
        saved_rate, rate = self._saved.header.tick_rate, self._world.tick_rate
        ordered = yield from in_order(self._loader.deadlines, lambda d: (d[0].tick, d[0].order))
        for batch in batches(ordered):
            for deadline, timer in batch:
                tick = scaled(deadline.tick, saved_rate, rate)
                if isinstance(timer, Timeout) and timer.owner not in self._seating.bots:
                    timer.start_at(tick)
                else:
                    timer.set_next_think(tick / rate)
            yield
        tempo = self._saved.header.tempo
        if tempo is not None and (tempo.paused or tempo.time_scale != 1):
            runs_until = scaled(tempo.runs_until, saved_rate, rate)
            restored = engine_of(self._world).change_tempo()
            restored.restore(tempo.paused, tempo.time_scale, runs_until, tempo.fraction)
