"""Everything that follows from a class's declarations: its storage, its setters and its rpcs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from thinkwheel_protocol.values.composites import OptionalType
from thinkwheel_protocol.values.scalars import EntityType, FloatType, IntType
from thinkwheel_protocol.wire.schema import ClassSchema

from .barrier import build_barrier
from .changes import FIRST_FIELD_BIT, SLOW_PATH
from .encoding import RowEncoders
from .fields import Declaration, Field, read_field, set_once
from .rpc import Rpc, collect_rpcs, take_step
from .tracked import has_collections


class Layout:
    def __init__(self, cls: Any) -> None:
        """Raises NameError if an annotation names a class that is not defined yet."""
        self.cls = cls
        self.is_map: bool = getattr(cls, "_thinkwheel_is_map", False)
        """Whether it is a TileMap."""
        self.set_once: tuple[str, ...] = getattr(cls, "_thinkwheel_set_once", ())
        """Fields that keep the value that an instance is made with."""
        self.fields = _read_fields(cls, is_map=self.is_map)
        marked = collect_rpcs(cls, has_owner=cls._has_owner)
        self.step = take_step(cls, marked)
        """Its predicted method."""
        self.steps: dict[type, Any] = {}
        """What that has been read as, by class of world."""
        self.rpcs: dict[str, Rpc] = {n: rpc for n, rpc in marked.items() if rpc.who != "granted"}
        self.for_grants = marked | {
            name: replace(marked[name], who="anyone") for name in marked.keys() - self.rpcs.keys()
        }

        self.columns = [f for f in self.fields.values() if f.column]
        """A swarm's. They are sent in blocks, and so have no bits."""
        self.sent = [
            f for f in self.fields.values() if f.visibility in ("public", "owner") and not f.column
        ]
        if self.columns:
            self.sent.append(Field("count", IntType(0, 2**53 - 1)))
        if cls._has_owner:  # last, so that the game's own fields get the short masks
            self.sent.append(Field("owner", OptionalType(EntityType("Player"))))
            self.sent.append(Field("parent", OptionalType(EntityType("Entity"))))
        for index, field in enumerate(self.sent):
            field.bit = FIRST_FIELD_BIT << index
        for field in self.fields.values():
            if field.visibility == "server":  # no row holds it, but a save must learn of it
                field.bit = SLOW_PATH
        self.bits = {field.name: field.bit for field in self.sent}
        self.encoders = RowEncoders(cls, self.sent)

        fields = self.fields.values()
        self.collections = [f for f in fields if f.bit and has_collections(f.type)]
        self.layers = [f for f in fields if f.layer]
        self.has_arrays = bool(self.layers or self.columns)
        """Whether it has fields whose values have rows of their own, and are saved in parts."""
        self.references = [f for f in fields if f.type.holds(EntityType)]
        self.links = self.references + [f for f in fields if f.visibility == "transient"]
        """Fields that may lead to another entity."""
        self.built = [f for f in fields if _is_built(f) or f.name in self.set_once]
        """Fields whose first value each instance must make, or be given."""
        self.initial = [(f.slot, None if f in self.built else f.default) for f in fields]
        self.schema: ClassSchema | None = None
        """Kept here by the first catalog that lists the class."""

    def install(self) -> None:
        for field in self.fields.values():
            descriptor: Any = getattr(self.cls, field.slot)
            if field.name in self.set_once:
                descriptor = property(attrgetter(field.slot), set_once(field))
            elif field.column:
                descriptor = self.cls._thinkwheel_column(field)
            elif field.layer:
                from .layer_fields import layer_setter

                descriptor = property(attrgetter(field.slot), layer_setter(field))
            elif field.visibility != "transient":
                descriptor = build_barrier(
                    self.cls, field, is_coordinate=field.name in self.cls._axes
                )
            setattr(self.cls, field.name, descriptor)
        self.cls._layout = self
        self.cls._encoders = self.encoders


def layout_of(cls: Any) -> Layout:
    """A class's layout, which waits for first use if its annotations refer to later classes."""
    if "_layout" not in vars(cls):
        Layout(cls).install()
    layout: Layout = cls._layout
    return layout


def _is_built(field: Field) -> bool:
    if field.column:
        return False
    return bool(field.required or field.factory or field.layer or has_collections(field.type))


def _read_fields(cls: Any, *, is_map: bool) -> dict[str, Field]:
    fields, too_early, is_swarm = {}, None, hasattr(cls, "_thinkwheel_column")
    for name, declaration in cls._declarations.items():
        is_axis, is_place = name in cls._axes, is_swarm and name in ("x", "y")
        try:
            field = fields[name] = read_field(name, declaration, finite=is_axis or is_place)
            if is_axis and not (isinstance(field.type, FloatType) and field.visibility == "public"):
                raise TypeError("a coordinate must be a float that every viewer receives")
            if is_swarm or field.column:
                _check_column(field, declaration, is_swarm=is_swarm, is_place=is_place)
            if field.visibility == "owner" and not cls._has_owner:
                raise TypeError("a world has no owner; put the field on the Player")
            field.smooth |= is_axis
            if field.layer:
                from .layer_fields import check_declaration

                check_declaration(field, is_on_map=is_map)
            if field.visibility == "public" and _is_secret_in_a_base(cls, name):
                raise TypeError(
                    "a base class keeps it from some clients; repeat its marker, "
                    "or set only the default, with no annotation"
                )
        except TypeError as error:
            raise TypeError(f"{cls.__name__}.{name}: {error}") from None
        except NameError as error:  # go on: another field may be wrong already
            too_early = NameError(f"{cls.__name__}.{name}: {error}")
    if too_early:
        raise too_early
    return fields


def descendants(cls: type) -> Iterator[Any]:
    """Its subclasses at any depth, of all that the process has loaded."""
    subclass: type
    for subclass in type.__subclasses__(cls):
        yield subclass
        yield from descendants(subclass)


def _check_column(field: Field, written: Declaration, *, is_swarm: bool, is_place: bool) -> None:
    if not is_swarm:
        raise TypeError("only a Swarm has members, and so a PerMember")
    if field.visibility == "transient" and "PerMember[" in str(written.annotation):
        raise TypeError("a column is always saved; to keep it from clients, mark it ServerOnly")
    holds_floats = field.column and isinstance(field.column.item, FloatType)
    if is_place and not (holds_floats and field.visibility == "public"):
        raise TypeError("a coordinate must be a PerMember of floats that every viewer receives")


def _is_secret_in_a_base(cls: Any, name: str) -> bool:
    """To a type checker `OwnerOnly[int]` is `int`, so it would let a subclass drop the marker."""
    inherited = (vars(base).get("_declarations", {}).get(name) for base in cls.__bases__)
    return any(
        read_field(name, declaration, finite=False).visibility in ("owner", "server")
        for declaration in inherited
        if declaration is not None and declaration is not cls._declarations[name]
    )
