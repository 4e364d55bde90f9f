"""Building a world from its save. Every problem is gathered, so one error can name them all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any

from thinkwheel_protocol.errors import BadValue

from ..hosting.seating import Seating
from ..model.access import PlayerSet
from ..model.actor import Actor
from ..model.callback import ThinkContext
from ..model.entity import Entity
from ..model.player import Player
from ..model.registry import Registry
from ..scheduling.timers import ABSOLUTE_SLACK
from .format import WORLD_ID, SavedEntity, SavedWorld, SaveError, Ties
from .loading import Loader
from .migrating import Dropped
from .seats import restore_leaver, restore_seat

PROBLEMS_SHOWN = 10


def scaled(tick: int, saved_rate: float, rate: float) -> int:
    """The same world time, after `tick_rate` has changed."""
    return tick if rate == saved_rate else max(1, ceil(tick * rate / saved_rate - ABSOLUTE_SLACK))


class Restorer:
    def __init__(self, registry: Registry, seating: Seating, saved: SavedWorld) -> None:
        self._world, self._registry, self._seating = registry.world, registry, seating
        self._saved, self._loader = saved, Loader(registry, saved.header)
        self._names = self._loader.names
        self._problems: dict[str, None] = {}

    def steps(self) -> Iterator[None]:
        """Yields after each entity, so that a big world can share the loop. Raises SaveError."""
        with self._noting("its header"):
            self._restore_header()
        made: list[tuple[Actor, SavedEntity]] = []
        dropped: set[int] = set()
        with self._noting("its classes"):
            dropped = self._dropped_ids()
        for entity in self._saved.entities:
            if entity.id not in dropped:
                with self._noting(entity.class_name):
                    made.append((self._make(entity), entity))
            yield
        for leaver in self._saved.header.leavers:
            with self._noting("a player who has left"):
                restore_leaver(self._loader, self._seating, self._world, leaver)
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
            self._registry.place(actor)
            yield

    @contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever a damaged save may cause
            self._problems[f"{where}: {error}"] = None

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

    def _restore_header(self) -> None:
        header, world, seating = self._saved.header, self._world, self._seating
        self._registry.last_id = header.id_ceiling
        world.options = self._loader.options(world.Options, header.options)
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
        actor = self._registry.restore(cls, entity.id)
        if isinstance(actor, Player):
            assert entity.ties and entity.ties.seat
            self._seating.add_seat(actor, entity.ties.seat.identity, None)
            self._registry.restore_ties(actor, actor, None)
            self._registry.players[entity.id] = actor
        self._registry.entities[entity.id] = actor
        return actor

    def _restore_fields(self, actor: Actor, entity: SavedEntity) -> None:
        cls, fields, given = type(actor), actor._layout.fields, set()

        def note(name: str, problem: str) -> None:
            self._problems[f"{cls.__name__}.{name}: {problem}"] = None

        for name, saved_name in self._names.members(cls, entity.fields).items():
            plain = entity.fields[saved_name]
            if name not in fields:
                note(saved_name, "unknown field; declare it in the world's `migrations`")
            elif fields[name].visibility != "transient":
                is_unchecked = entity.ties is not None and saved_name in entity.ties.unchecked
                try:
                    setattr(actor, name, self._loader.field(fields[name].type, plain, is_unchecked))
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

    def _restore_ties(self, actor: Actor, entity: SavedEntity) -> None:
        ties = entity.ties or Ties()
        if entity.think is not None:
            self._loader.deadlines.append((entity.think, actor))
        for saved in ties.contexts:
            if saved.name in (actor._contexts or ()):
                raise ValueError(f"two think contexts are named {saved.name!r}")
            with suppress(Dropped):
                callback = self._loader.callback(saved.callback, actor)
                context = ThinkContext(actor, saved.name, callback)
                actor._contexts = (actor._contexts or {}) | {saved.name: context}
                if saved.due is not None:
                    self._loader.deadlines.append((saved.due, context))
        if not isinstance(actor, Entity) or entity.ties is None:
            return
        entities = self._registry.entities
        owner = None if isinstance(actor, Player) else entities.get(ties.owner or 0)
        self._registry.restore_ties(actor, owner, entities.get(ties.parent or 0))
        if ties.audience is not None:
            actor.audience = self._loader.living(ties.audience)
        if ties.shared_with:
            actor.shared_with = PlayerSet(actor, self._loader.living(ties.shared_with))
        for player in self._loader.living(ties.revealed_to):
            player.reveal(actor)

    def _restore_seat(self, actor: Actor, entity: SavedEntity) -> None:
        if isinstance(actor, Player):
            assert entity.ties is not None and entity.ties.seat is not None
            restore_seat(self._loader, self._seating, actor, entity.ties.seat)

    def _schedule(self) -> None:
        saved_rate, rate = self._saved.header.tick_rate, self._world.tick_rate
        for deadline, timer in sorted(
            self._loader.deadlines, key=lambda d: (d[0].tick, d[0].order)
        ):
            timer.set_next_think(scaled(deadline.tick, saved_rate, rate) / rate)
