"""Everything that follows from a class's declarations: its storage, its rpcs and its schema."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol.values.composites import OptionalType
from thinkwheel_protocol.values.scalars import EntityType, FloatType
from thinkwheel_protocol.wire.schema import ClassSchema, FieldSchema

from ..calls.rpc import Rpc, collect_rpcs
from ..replication.encoding import FIRST_FIELD_BIT, NEEDS_CARE, RowEncoders
from ..screens.looks import check_look, look_for_clients
from .barrier import build_property
from .fields import Field, read_field
from .tracked import has_collections

if TYPE_CHECKING:
    from .actor import Actor


class Layout:
    def __init__(self, cls: type[Actor]) -> None:
        """Raises NameError if an annotation names a class that is not defined yet."""
        self.cls = cls
        self.fields = _read_fields(cls)
        marked = collect_rpcs(cls, has_owner=cls._has_owner)
        self.rpcs: dict[str, Rpc] = {n: rpc for n, rpc in marked.items() if rpc.who != "granted"}
        self.for_grants = marked | {
            name: replace(marked[name], who="anyone") for name in marked.keys() - self.rpcs.keys()
        }

        self.sent = [f for f in self.fields.values() if f.visibility in ("public", "owner")]
        if cls._has_owner:  # last, so that the game's own fields get the short masks
            self.sent.append(Field("owner", OptionalType(EntityType("Player"))))
            self.sent.append(Field("parent", OptionalType(EntityType("Entity"))))
        for index, field in enumerate(self.sent):
            field.bit = FIRST_FIELD_BIT << index
        for field in self.fields.values():
            if field.visibility == "server":  # no row holds it, but a save must learn of it
                field.bit = NEEDS_CARE
        self.bits = {field.name: field.bit for field in self.sent}
        self.encoders = RowEncoders(self.sent)

        fields = self.fields.values()
        self.collections = [f for f in fields if f.bit and has_collections(f.type)]
        self.references = [f for f in fields if f.type.holds(EntityType)]
        self.built = [f for f in fields if f.required or f.factory or has_collections(f.type)]
        """Fields whose first value each instance must make, or be given."""
        self.initial = [(f.slot, None if f in self.built else f.default) for f in fields]

    def install(self) -> None:
        for field in self.fields.values():
            descriptor: Any = getattr(self.cls, field.slot)
            if field.visibility != "transient":
                descriptor = build_property(field, is_coordinate=field.name in self.cls._axes)
            setattr(self.cls, field.name, descriptor)
        self.cls._layout = self
        self.cls._encoders = self.encoders

    @cached_property
    def schema(self) -> ClassSchema:
        return ClassSchema(
            name=self.cls.__name__,
            bases=tuple(sorted(self.cls._kinds - {self.cls.__name__})),
            fields=tuple(
                FieldSchema(f.name, f.type, f.visibility == "owner", f.smooth) for f in self.sent
            ),
            rpcs={name: rpc.signature for name, rpc in self.rpcs.items()},
            latest=tuple(name for name, rpc in self.rpcs.items() if rpc.latest),
            look=look_for_clients(self.cls),
        )


def layout_of(cls: type[Actor]) -> Layout:
    """A class's layout, which waits for first use if its annotations refer to later classes."""
    if "_layout" not in vars(cls):
        Layout(cls).install()
        check_look(cls)
    return cls._layout


def _read_fields(cls: type[Actor]) -> dict[str, Field]:
    fields, too_early = {}, None
    for name, declaration in cls._declarations.items():
        is_axis = name in cls._axes
        try:
            field = fields[name] = read_field(name, declaration, finite=is_axis)
            if is_axis and not (isinstance(field.type, FloatType) and field.visibility == "public"):
                raise TypeError("a coordinate must be a float that every viewer receives")
            if field.visibility == "owner" and not cls._has_owner:
                raise TypeError("a world has no owner; put the field on the Player")
            field.smooth |= is_axis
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


def _is_secret_in_a_base(cls: type[Actor], name: str) -> bool:
    """To a type checker `OwnerOnly[int]` is `int`, so it would let a subclass drop the marker."""
    inherited = (vars(base).get("_declarations", {}).get(name) for base in cls.__bases__)
    return any(
        read_field(name, declaration, finite=False).visibility in ("owner", "server")
        for declaration in inherited
        if declaration is not None and declaration is not cls._declarations[name]
    )
