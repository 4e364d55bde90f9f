"""The entities that a client can see, kept current by rows."""

from collections.abc import Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Protocol

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.values.plain import Scope
from thinkwheel_protocol.wire.blocks import BlockReader
from thinkwheel_protocol.wire.rows import Op, read_varint
from thinkwheel_protocol.wire.schema import ClassSchema

from .entities import Entities
from .entity import Entity, TileMap
from .kind import Kind
from .riders import Riders
from .swarms import Members, no_members
from .tiles import Drafts

Departure = Literal["died", "left"]
"""Why an entity is gone: it was despawned, or it only left the view."""


@dataclass
class Changes:
    """What one frame did."""

    spawned: dict[Entity, None] = field(default_factory=dict)
    changed: dict[Entity, dict[str, Any]] = field(default_factory=dict)
    """The fields that changed, with the values that they had, and a reference as its id."""
    despawned: dict[Entity, Departure] = field(default_factory=dict)
    teleported: set[int] = field(default_factory=set)
    emitted: list[tuple[Entity, str]] = field(default_factory=list)
    drafts: Drafts = field(default_factory=Drafts)


class ReplicaHost(Protocol):
    """What the methods of an entity need from the client around its replica."""

    def call(
        self, handler: FunctionHandler[Any], timeout: float | None
    ) -> Coroutine[Any, Any, Any]: ...
    def send(self, handler: FunctionHandler[Any]) -> None: ...
    def interpolate(self, entity: Entity, name: str) -> Any: ...
    def interpolate_members(self, swarm: Entity, name: str) -> Any: ...
    def predict(self, entity: Entity, parameters: dict[str, Any]) -> bool: ...


class Replica(Scope):
    def __init__(self, host: ReplicaHost) -> None:
        self.entities = Entities()
        self.world_id, self.world_uid = 0, ""
        self.host = host
        self._kinds: list[Kind] = []
        self._by_id: dict[int, tuple[Entity, Kind]] = {}
        self._members: dict[int, Members] = {}  # by the id of their swarm
        self.riders = Riders()
        self.shapes_told = 0
        """It rises whenever a class turns out to have a shape."""

    @property
    def world(self) -> Entity:
        return self._by_id[self.world_id][0]

    @property
    def tile_map(self) -> TileMap | None:
        named = self.entities.of("TileMap")  # a game may have its own class of that name too
        return next((entity for entity in named if isinstance(entity, TileMap)), None)

    def find(self, entity_id: int) -> Entity | None:
        found = self._by_id.get(entity_id)
        return found and found[0]

    def restart(self, world_id: int, world_uid: str) -> None:
        """A new connection numbers its classes afresh."""
        self.world_id, self.world_uid, self._kinds = world_id, world_uid, []
        self._members.clear()

    def declare(self, classes: list[ClassSchema]) -> None:
        self._kinds += [Kind(schema, self.world_uid) for schema in classes]
        for number, shape in (told for schema in classes for told in schema.shapes):
            self._kinds[number].shape, self._kinds[number].has_shape_field = shape, shape is None
            self.shapes_told += 1

    def shape_of(self, entity: Entity) -> Shape | None:
        kind = self._by_id[entity.id][1]
        return entity._values["shape"] if kind.has_shape_field else kind.shape

    def apply(self, rows: bytes, *, is_snapshot: bool = False) -> Changes:
        """After a resume, the snapshot updates what is still there, and the rest has left."""
        changes, evicted = Changes(), self._evict_old_world() if is_snapshot else {}
        if is_snapshot:
            changes.despawned = {entity: "left" for entity, _ in self._by_id.values()}
        at, size, riders = 0, len(rows), self.riders
        while at < size:
            entity_id, at = read_varint(rows, at)
            mask, at = read_varint(rows, at)
            if not mask:
                at = self._apply_op(entity_id, rows, at, changes)
                continue
            entity, kind = self._by_id[entity_id]
            values, before = entity._values, changes.changed.setdefault(entity, {})
            for name, read in kind.readers_for(mask):
                before.setdefault(name, values[name])
                values[name], at = read(rows, at, values[name])
            if entity in riders.carriers and mask & kind.place_bits:
                riders.detach(entity)
        if riders.carriers:
            for entity in (*evicted, *changes.despawned):
                riders.detach(entity)
            riders.follow(changes.changed, self.find, partial(self._overwrite, changes=changes))
        if is_snapshot:  # it repeats every field, and a NaN, however deep, never equals itself
            for entity, before in changes.changed.items():
                for name in [n for n, old in before.items() if _is_same(old, entity._values[n])]:
                    del before[name]
        self._net_changes(changes)
        changes.despawned |= evicted
        return changes

    def _evict_old_world(self) -> dict[Entity, Departure]:
        """After a move, the new world has the same ids for other entities."""
        old = [e for e, _ in self._by_id.values() if e._world_uid != self.world_uid]
        for entity in old:
            del self._by_id[entity.id]
            if entity.id in self.entities:
                self.entities._remove(entity)
            entity.alive = False
        return dict.fromkeys(old, "left")

    def _apply_op(self, entity_id: int, rows: bytes, at: int, changes: Changes) -> int:
        op = Op(rows[at])
        if op is Op.ENTER:
            return self._enter(entity_id, rows, at + 1, changes)
        if op is Op.TELEPORT:  # the only row that may come before its entity's ENTER
            changes.teleported.add(entity_id)
            return at + 1
        entity, kind = self._by_id[entity_id]
        if op in (Op.CHUNK, Op.DIFF, Op.FORGET):
            return self._apply_chunk(entity, op, rows, at + 1, changes)
        if op is Op.BLOCK:
            return self._apply_block(entity, rows, at + 1, changes)
        if op is Op.ATTACH:
            return self.riders.attach(entity, rows, at + 1)
        if op is Op.EMIT:
            length, at = read_varint(rows, at + 1)
            changes.emitted.append((entity, rows[at : at + length].decode()))
            return at + length
        if op is Op.CONCEAL:
            self._overwrite(entity, dict.fromkeys(kind.private), changes)
        else:
            changes.despawned[entity] = "died" if op is Op.DIE else "left"
        return at + 1

    def _apply_chunk(self, entity: Entity, op: Op, rows: bytes, at: int, changes: Changes) -> int:
        index, at = read_varint(rows, at)
        place, at = read_varint(rows, at)
        number, at = read_varint(rows, at)
        length, at = read_varint(rows, at)
        name, packed = entity._schema.fields[index].name, rows[at : at + length]
        value = changes.drafts.edited(entity._values[name], place, op, number, packed)
        self._overwrite(entity, {name: value}, changes)
        return at + length

    def _apply_block(self, entity: Entity, rows: bytes, at: int, changes: Changes) -> int:
        if entity.id not in self._members:
            self._members[entity.id] = Members(entity._schema.columns)
        block = BlockReader(rows, at)
        self._overwrite(entity, self._members[entity.id].apply(block), changes)
        return block.at

    def _enter(self, entity_id: int, rows: bytes, at: int, changes: Changes) -> int:
        class_number, at = read_varint(rows, at)
        kind = self._kinds[class_number]
        values: dict[str, Any] = dict.fromkeys(kind.private)
        for name, read in kind.public:
            values[name], at = read(rows, at, None)
        if kind.columns:
            values |= no_members(kind.columns)
        entity = self.find(entity_id)
        if entity is None:
            entity = kind.entity_class(self, entity_id)
            entity._values = values
            changes.spawned[entity] = None
        else:
            changes.despawned.pop(entity, None)
            self.riders.detach(entity)
            self._list(entity, False)
            entity.__class__ = kind.entity_class
            self._overwrite(entity, values, changes)
        self._by_id[entity_id] = (entity, kind)
        self._list(entity, True)
        return at

    def _overwrite(self, entity: Entity, values: dict[str, Any], changes: Changes) -> None:
        before = changes.changed.setdefault(entity, {})
        for name in values:
            before.setdefault(name, entity._values.get(name))
        entity._values |= values

    def _list(self, entity: Entity, is_listed: bool) -> None:
        if entity.id != self.world_id:
            (self.entities._add if is_listed else self.entities._remove)(entity)

    def _net_changes(self, changes: Changes) -> None:
        """Boil the rows down to their net effect."""
        for entity in list(changes.despawned):
            del self._by_id[entity.id]
            self._members.pop(entity.id, None)
            self._list(entity, False)
            entity.alive = False
            if entity in changes.spawned:  # both within one streamed snapshot
                del changes.spawned[entity], changes.despawned[entity]
        changed = {}
        for entity, before in changes.changed.items():
            if entity.alive and entity not in changes.spawned:
                values = entity._values
                if before := {name: old for name, old in before.items() if old != values[name]}:
                    changed[entity] = before
        changes.changed = changed


def _is_same(old: object, new: object) -> bool:
    return old == new or repr(old) == repr(new)
