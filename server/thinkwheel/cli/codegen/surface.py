"""What clients can know of a game. It is read from the schema, which has nothing server-only."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from msgspec.structs import replace

from thinkwheel_protocol.interface import declared_functions
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.values.annotations import call_type
from thinkwheel_protocol.values.composites import ColumnType, OptionalType, StructType, ValueType
from thinkwheel_protocol.values.scalars import BaseType, EntityType, IntType
from thinkwheel_protocol.wire.schema import ClassSchema, FieldSchema

from ...classes.layout import layout_of
from ...model.actor import Actor
from ...model.catalog import schema_of
from ...model.entity import Entity
from ...model.spectator import spectators_of
from ...model.world import World
from ..failure import Failure
from ..game import Game

MARK = "Written by `thinkwheel codegen`. Do not edit."


@dataclass(frozen=True)
class ClassSurface:
    name: str
    bases: list[str]
    kinds: list[str]
    """Its own name, and those of all its ancestors."""
    fields: dict[str, ValueType]
    rpcs: dict[str, Signature]
    step: Signature | None
    """Of its predicted method, with every parameter optional. None if a field hides `predict`."""
    is_map: bool
    has_map: bool
    """Whether it is a world, in a game with a TileMap."""


@dataclass(frozen=True)
class WorldSurface:
    name: str
    player: str
    options: dict[str, StructType]
    """The Structs that a client may send when it joins, by the name to declare each under."""
    admits_spectators: bool


class Surface:
    def __init__(self, game: Game) -> None:
        self.worlds = [_world_surface(world) for world in game.worlds]
        self.interfaces = {cls.__name__: declared_functions(cls) for cls in game.interfaces}
        self.member_names: set[str] = set()
        """Of every field, function and parameter. Inside a class, they can hide a type's name."""
        self._players = {world.player for world in self.worlds}
        self._actors: dict[str, type[Actor]] = {}
        self._meet_actor(Entity)
        for actor in game.actors:
            self._meet_actor(actor)
        for functions in self.interfaces.values():
            self._meet_functions(functions)
        for world in self.worlds:
            self._meet_types(world.options.values())
        self.has_map = any(schema_of(cls).is_map for cls in self._actors.values())
        self.classes: dict[str, ClassSurface] = {}
        """Each comes after its bases."""
        for name in sorted(self._actors):
            self._describe(name)
        for name in (*self.classes, *self.interfaces, *self.member_names):
            _require_identifier(name)

    def _meet_actor(self, cls: type[Actor]) -> None:
        # Clients know a class by its name, so `class Player(thinkwheel.Player)` is one class.
        known = self._actors.get(cls.__name__)
        if known is not None and issubclass(known, cls):
            return
        if known is not None and not issubclass(cls, known):
            places = f"{known.__module__} and {cls.__module__}"
            raise Failure(f"two classes are named {cls.__name__}, in {places}; rename one")
        self._actors[cls.__name__] = cls
        for base in _visible_bases(cls):
            self._meet_actor(base)
        schema = schema_of(cls)
        self.member_names.update(field.name for field in _fields_of(schema))
        self._meet_types(field.type for field in schema.fields)
        self._meet_functions(schema.rpcs)
        if step := _step_of(cls):
            self._meet_functions({"predict": step})

    def _meet_functions(self, functions: dict[str, Signature]) -> None:
        for name, signature in functions.items():
            self.member_names.update([name, *signature.types])
            self._meet_types([*signature.types.values(), signature.result])

    def _meet_types(self, value_types: Iterable[BaseType]) -> None:
        for value_type in value_types:
            if isinstance(value_type, EntityType) and value_type.python_class:
                self._meet_actor(value_type.python_class)
            if isinstance(value_type, StructType):
                self.member_names.update(member.name for member in value_type.members)
            self._meet_types(value_type.parts)

    def _describe(self, name: str) -> ClassSurface:
        if name not in self.classes:
            cls = self._actors[name]
            schema = schema_of(cls)
            bases = [self._describe(base.__name__) for base in _visible_bases(cls)]
            fields = {
                f.name: _nullable(f.type) if f.owner_only else f.type for f in _fields_of(schema)
            }
            if issubclass(cls, Entity) and len(self._players) == 1:
                fields["owner"] = OptionalType(EntityType(*self._players))
            self.classes[name] = ClassSurface(
                name,
                [base.name for base in bases],
                sorted({name, *(kind for base in bases for kind in base.kinds)}),
                fields,
                schema.rpcs,
                _step_of(cls),
                schema.is_map,
                self.has_map and issubclass(cls, World),
            )
        return self.classes[name]


class Declarations:
    """The named types of one output file, in the order that they were first needed."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.texts: list[str] = []
        self._taken = set(taken)
        self._names: dict[tuple[object, str], str] = {}

    def claim(self, wanted: str, *suffixes: str) -> str:
        """A name that is free, alone and with each suffix."""
        _require_identifier(wanted)
        candidates = (f"{wanted}{number}" if number > 1 else wanted for number in count(1))
        name = next(n for n in candidates if self._taken.isdisjoint(n + s for s in ("", *suffixes)))
        self._taken.update(name + suffix for suffix in ("", *suffixes))
        return name

    def declare(
        self, origin: object, wanted: str, text_for: Callable[[str], str], *suffixes: str
    ) -> str:
        """The name of a type, which is declared once for each class and each way of reading it."""
        key = (origin, text_for(""))
        if key not in self._names:
            self._names[key] = self.claim(wanted, *suffixes)
            self.texts.append(text_for(self._names[key]))
        return self._names[key]


def _world_surface(world: type[World[Any]]) -> WorldSurface:
    structs = {"JoinOptions": world.JoinOptions, "Options": world.Options}
    declared = {world.__name__ + n: call_type(s, finite=True) for n, s in structs.items()}
    options = {n: t for n, t in declared.items() if isinstance(t, StructType) and t.members}
    admits_spectators = spectators_of(world) is not None
    return WorldSurface(world.__name__, world._player_class.__name__, options, admits_spectators)


def _fields_of(schema: ClassSchema) -> list[FieldSchema]:
    ids = FieldSchema("ids", ColumnType(IntType(1, 2**53 - 1), "f64"))  # as JavaScript holds them
    return [*schema.fields, *([ids, *schema.columns] if schema.columns else [])]


def _step_of(cls: type[Actor]) -> Signature | None:
    layout = layout_of(cls)
    if layout.step is None or "predict" in layout.bits:
        return None
    optional = (replace(each, required=False) for each in layout.step.signature.parameters)
    return replace(layout.step.signature, parameters=tuple(optional))


def _visible_bases(cls: type) -> list[type[Actor]]:
    def nearest(child: type) -> Iterator[type[Actor]]:
        for base in child.__bases__:
            if base.__name__ == cls.__name__:
                yield from nearest(base)
            elif issubclass(base, Actor) and base is not Actor:
                yield base

    return list(dict.fromkeys(nearest(cls)))


def _nullable(value_type: ValueType) -> ValueType:
    return value_type if isinstance(value_type, OptionalType) else OptionalType(value_type)


def _require_identifier(name: str) -> None:
    """A class made at run time can have any text for a name, and names are written as code."""
    if not name.isidentifier():
        raise Failure(f"cannot write a type for {name!r}: it is not an identifier")
