"""A world's entities by id, and their coming and going."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any

from thinkwheel_protocol import ErrorCode, FunctionHandler, HandlerError
from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.handler import title_of
from thinkwheel_protocol.values.plain import Referent, Scope
from thinkwheel_protocol.wire.rows import varint

from ..classes.changes import Changes
from ..classes.tracked import disown
from ..scheduling.faults import game_faults
from ..scheduling.inputs import Inputs, current_caller
from ..scheduling.timers import RETIRED, Schedule, retire
from ..scheduling.turns import Work, batches, discard
from ..speedups import shared_with_c
from .access import Players
from .actor import Actor, without_values
from .catalog import Catalog
from .entity import Entity
from .player import Player
from .world import World


@shared_with_c
class Registry(Scope):
    __slots__ = (
        "_changes", "_inputs", "_place", "_schedule", "catalog", "entities", "id_ceiling",
        "last_id", "on_despawn", "on_predicted", "players", "world",
    )  # fmt: skip

    def __init__(
        self,
        world: World[Any],
        schedule: Schedule,
        changes: Changes,
        inputs: Inputs,
        place: Callable[[Actor], None],
    ) -> None:
        self.world, self.catalog = world, Catalog(type(world), world._player_class)
        self.entities: dict[int, Entity[Any]] = {}
        self.players: dict[int, Player[Any]] = {}
        self.last_id = 0
        self.id_ceiling: float = inf
        self.on_despawn: list[Callable[[Entity[Any]], None]] = []
        """How each part that holds entities lets go of one."""
        self.on_predicted: Callable[[], object] = lambda: None
        """Hears that an entity with a predicted method has been placed."""
        self._schedule, self._changes, self._inputs, self._place = schedule, changes, inputs, place

    def new_id(self) -> int:
        if self.last_id >= self.id_ceiling:  # a crash now could give the id out a second time
            raise RuntimeError("cannot spawn: millions of spawns are waiting to be saved")
        self.last_id += 1
        return self.last_id

    def enroll(self, actor: Actor, actor_id: int) -> None:
        """Make an actor part of this world. It is in no zone yet."""
        self.catalog.declare(type(actor))
        self.tie(actor, actor_id)

    def tie(self, actor: Actor, actor_id: int) -> None:
        actor.id, actor._key = actor_id, varint(actor_id)
        actor.world, actor._schedule = self.world, self._schedule

    def place(self, actor: Actor) -> None:
        """Put it in the grid, where viewers find it."""
        self._place(actor)
        self._changes.note_visibility(actor)
        if actor._thinkwheel_is_team:
            self.world._thinkwheel_engine.watcher_of(actor)  # so its members are followed
        if actor._layout.step is not None:
            self.on_predicted()

    def spawn(
        self,
        entity: Entity[Any],
        owner: Player[Any] | None,
        parent: Entity[Any] | None,
        audience: Players | None,
    ) -> None:
        if not isinstance(entity, Entity):
            raise TypeError(f"spawn() needs an instance of an Entity subclass, not {entity!r}")
        if entity.id:
            raise ValueError(f"{entity!r} has been spawned already; make a new one")
        self.world._require_alive("spawn")
        self._check_references(entity, owner, parent)
        if audience is not None:
            entity.audience = audience
        entity_id = self.new_id()
        self._claim_if_map(entity)
        self.enroll(entity, entity_id)
        self.entities[entity.id] = entity
        if isinstance(entity, Player):
            self.players[entity.id] = owner = entity
        if owner is not None:
            entity._assign_owner(owner)
        if parent is not None:
            entity._assign_parent(parent)
        self.place(entity)
        try:
            entity.on_spawn()
        except game_faults():
            self.despawn(entity, with_hooks=False)
            raise

    def despawn(self, first: Entity[Any], *, with_hooks: bool = True) -> None:
        doomed = [first]
        for entity in doomed:
            if entity is not first and not _depends_on_the_dead(entity):
                continue  # an `on_despawn` has taken it out, or given it away
            if self.entities.pop(entity.id, None) is None:
                continue  # it is on its way out already
            if with_hooks or entity is not first:
                self._inputs.run_hook(entity.on_despawn, caller=current_caller())
            doomed += entity.children
            if isinstance(entity, Player):
                doomed += entity.owned()
                del self.players[entity.id]
            for let_go in self.on_despawn:
                let_go(entity)
            if entity._layout.is_map:
                self.world._thinkwheel_engine.space.tile_map = None
            self._detach(entity)
            entity.clear_think()
            retire(entity)
            _disown_collections(entity)
            self._changes.note_visibility(entity)

    def restore(self, cls: type[Entity[Any]], entity_id: int) -> Entity[Any]:
        """Bring an entity back from a save, with no hook run. Its fields are yet to be set."""
        entity = without_values(cls)
        self._claim_if_map(entity)
        self.enroll(entity, entity_id)
        return entity

    def restore_ties(self, entity: Entity[Any], owner: Any, parent: Any) -> None:
        if owner is not None:
            entity._assign_owner(entity._check_player(owner))
        if parent is not None:
            entity._assign_parent(entity._check_parent(parent))

    def retire_all(self) -> None:
        """The world has ended. Its entities stay readable, but none is alive."""
        for entity in self.entities.values():
            entity._due = RETIRED  # they stay on the wheel, which will not turn again
        self.world._due = RETIRED

    def take_apart(self, let_go: Callable[[Entity[Any]], None]) -> Work[None]:
        """Cut every link between entities, and then drop them. None is freed before that."""
        _cut_links(self.world)
        entities = list(self.entities.values())
        for batch in batches(entities):
            for entity in batch:
                let_go(entity)
                self._detach(entity)
                _cut_links(entity)
            yield
        self.entities.clear()
        yield from discard(entities)

    def target_of(self, handler: FunctionHandler[Any], if_unbound: Actor) -> Actor:
        if handler.target is None:
            return if_unbound
        try:
            return self.find(handler.target)
        except BadValue as error:
            raise HandlerError(ErrorCode.NO_TARGET, title_of(handler), str(error)) from None

    def get(self, entity_id: int) -> Actor | None:
        return self.world if entity_id == self.world.id else self.entities.get(entity_id)

    def find(self, entity_id: int) -> Actor:
        if (actor := self.get(entity_id)) is None:
            raise BadValue(f"there is no entity {entity_id}")
        return actor

    def admit(self, entity: Referent) -> None:
        if not isinstance(entity, Actor):
            raise BadValue(f"{entity!r} is a client's copy; use world.entities[{entity.id}]")
        if entity.world is not self.world:
            raise BadValue(f"{entity!r} is in another world")

    def find_class(self, name: str) -> type | None:
        return self.catalog.by_name.get(name)

    def _claim_if_map(self, entity: Any) -> None:
        if entity._layout.is_map:
            self.catalog.declare(type(entity))  # if it refuses the class, the world keeps no map
            entity._thinkwheel_claim(self.world)

    def _check_references(self, entity: Entity[Any], owner: Any, parent: Any) -> None:
        """The entity was built with no world at hand, so what it refers to is checked now."""
        if owner is not None:
            self.admit(entity._check_player(owner))
        if parent is not None:
            self.admit(entity._check_parent(parent))
        for field in entity._layout.references:
            try:
                field.type.check(getattr(entity, field.slot), self)
            except BadValue as error:
                raise located(error, f"{entity!r}.{field.name}") from None

    def _detach(self, entity: Entity[Any]) -> None:
        """Take it off others' lists. Its own `owner` and `parent` stay readable."""
        if access := entity._access:
            if access.owner is not None:
                access.owner._seat.owned.pop(entity, None)
            if access.parent is not None:
                (access.parent._rules().children or {}).pop(entity, None)
            for player in access.revealed_to or ():
                player._seat.viewer.revealed.pop(entity, None)


def _disown_collections(actor: Actor) -> None:
    for field in actor._layout.collections:
        disown(getattr(actor, field.slot))
    for field in actor._layout.layers:
        from ..classes.layer_fields import move_out

        move_out(getattr(actor, field.slot))


def _cut_links(actor: Actor) -> None:
    _disown_collections(actor)
    actor._access = actor._contexts = None
    for field in actor._layout.links:
        with suppress(AttributeError):  # the game may have deleted a Transient one
            delattr(actor, field.slot)


def _depends_on_the_dead(entity: Entity[Any]) -> bool:
    return any(other is not None and not other.alive for other in (entity.parent, entity.owner))
