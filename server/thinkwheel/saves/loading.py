"""What the plain values in a save stand for, in the world that is being built from it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.handler import handler_from_plain
from thinkwheel_protocol.values.composites import (
    DictType,
    ListType,
    OptionalType,
    SetType,
    not_optional,
)
from thinkwheel_protocol.values.plain import Scope

from ..hosting.options import load_options, options_type
from ..model.actor import Actor
from ..model.callback import Callback
from ..model.entity import Entity
from ..model.registry import Registry
from ..scheduling.timers import RETIRED, Timer
from ..scheduling.turns import BATCH, batches
from .enums import EnumChanges
from .format import WORLD_ID, Deadline, SavedCallback, SavedWorld
from .migrating import Migrator
from .names import Dropped, Names

E = TypeVar("E", bound=Entity[Any])


class Departed(Entity[Any]):
    """Stands in a collection for an entity that had despawned. It has only its id."""

    def is_a(self, kind: str) -> bool:
        return True


def in_parts(value_type: Any, plain: Any) -> Iterator[Any] | None:
    """A big collection as small ones, if a field of this type can be filled from them in turn."""
    if not (isinstance(plain, list | dict) and len(plain) > BATCH):
        return None
    match not_optional(value_type), plain:
        case DictType(min_length=0), dict():
            return map(dict, batches(plain.items()))
        case (
            (
                DictType(min_length=0)
                | ListType(min_length=0, frozen=False)
                | SetType(min_length=0, frozen=False)
            ),
            list(),
        ):
            return batches(plain)
    return None


class Loader(Scope):
    def __init__(self, registry: Registry, saved: SavedWorld) -> None:
        header = saved.header
        self.names = Names(type(registry.world), header.migrations or {})
        enums = EnumChanges(saved.enums, self.names)
        self.migrator = Migrator(self.names, enums, lambda entity_id: type(self.find(entity_id)))
        self.deadlines: list[tuple[Deadline, Timer]] = []
        """They are set last and together, so that each tick keeps its order."""
        self._registry, self._header = registry, header
        self._checks_handlers = True
        self._departed: dict[int, Entity[Any]] = {}

    def find(self, entity_id: int) -> Actor:
        if entity_id == WORLD_ID or entity_id in self._registry.entities:
            return self._registry.find(entity_id)
        if not 0 < entity_id <= self._header.id_ceiling:
            raise BadValue(f"there never was an entity {entity_id}")
        if entity_id not in self._departed:
            self.bury(Departed(), entity_id)
        return self._departed[entity_id]

    def find_class(self, name: str) -> type | None:
        if not self._checks_handlers:
            return None
        cls = self.names.find(name)
        if cls is None and name in (self._header.classes or ()):
            raise BadValue(f"a handler names the unknown class {name}")
        return cls

    def add_timeout(self, deadline: Deadline, timeout: Timer) -> None:
        """Its deadline is a beat, and a world that is loaded counts beats from its tick again."""
        tick = max(1, deadline.tick - self._header.beat + self._header.tick)
        self.deadlines.append((Deadline(tick, deadline.order), timeout))

    def bury(self, stub: E, entity_id: int) -> E:
        self._registry.tie(stub, entity_id)
        stub._due = RETIRED
        self._departed[entity_id] = stub
        return stub

    def options(self, declared: Any, plain: dict[str, Any]) -> Any:
        try:
            plain = self.migrator.value(options_type(declared), plain)
        except Dropped:
            raise BadValue("an option holds something that a migration drops") from None
        return load_options(declared, plain)

    def field(self, value_type: Any, plain: Any, is_unchecked: bool) -> Any:
        plain = self.migrator.value(value_type, plain)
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

    def callback(self, saved: SavedCallback, holder: Actor, takes_answer: bool = False) -> Callback:
        """Raises Dropped."""
        target = self.find(saved.target)
        if not target.alive:
            return Callback(target.think, target, is_restored=True)  # it does nothing, as before
        action: Callable[..., Any] | FunctionHandler[Any]
        if saved.handler is not None:
            action = handler_from_plain(self.migrator.handler(saved.handler), self)
        elif (name := self.names.member_name(type(target), saved.method or "")) is None:
            raise Dropped
        elif name.startswith("__") or not callable(getattr(type(target), name, None)):
            raise ValueError(f"unknown function {type(target).__name__}.{saved.method}")
        else:
            action = getattr(target, name)
        return Callback(action, holder, takes_answer=takes_answer, is_restored=True)

    def living(self, ids: list[Any]) -> list[Any]:
        entities = self._registry.entities
        return [entities[entity_id] for entity_id in ids if entity_id in entities]
