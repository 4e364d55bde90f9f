"""Stand-ins for a recording's classes: the same fields on the wire, and no thinks or rpcs.

Setters and encoders are generated source, and a recording may be a stranger's. So none of its text
becomes a name here. Fields are numbered, annotations come from the tables below, and the recorded
names go only into the schema that clients are sent.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, convert, msgpack, structs

from thinkwheel_protocol import fixed_point
from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.ui.wire import to_wire
from thinkwheel_protocol.values.composites import ColumnType, LayerType, ValueType, not_optional
from thinkwheel_protocol.values.scalars import FloatType, IntType
from thinkwheel_protocol.wire.rows import Encoding, encoding_of, varint

from ..classes.changes import mark_dirty
from ..classes.fields import Field
from ..classes.layer_fields import Layers, layers_in, move_in
from ..classes.layout import layout_of
from ..classes.tiles import TileLayer, layer_over, overwrite
from ..maps.tile_map import TileMap
from ..model.entity import Entity, Spatial
from ..model.metaclass import ActorMeta
from ..model.player import Player
from ..model.team import Team
from ..model.world import World
from ..recordings.state import Cells
from ..recordings.state_entries import RecordedClass, RecordedField
from .screens import inert

Write = Callable[[Any, Field, Any], None]

_MODULE = f"{__name__}.<recorded>"
"""There is none of this name, so a world's catalog starts with no other classes."""
_BITS: dict[str, Literal[8, 16, 32]] = {"i8": 8, "i16": 16, "i32": 32}
_FORMATS = {
    name: Meta(extra={"format": name})
    for name in ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64")
}
_MARKS = {name: Meta(extra={"visibility": name}) for name in ("public", "owner", "server")}


class StandInClass(NamedTuple):
    cls: Any
    writers: dict[str, tuple[Write, Field]]
    """By its recorded name, each field that a client gets or that bears on who sees what."""

    def write(self, actor: Any, name: str, plain: Any) -> None:
        if name in self.writers:
            write, field = self.writers[name]
            write(actor, field, plain)


class Reference:
    """All that a row needs of the entity in a field, which may have gone."""

    __slots__ = ("_key",)

    def __init__(self, entity_id: int) -> None:
        self._key = varint(entity_id)


def stand_in_for(recorded: RecordedClass, **settings: float | None) -> StandInClass:
    """`settings` are a world's. Each seek reads the classes anew, so they are known by content."""
    return _build(msgpack.encode(recorded), **settings)


@lru_cache(1024)
def _build(encoded: bytes, **settings: float | None) -> StandInClass:
    recorded = msgpack.decode(encoded, type=RecordedClass)
    schema, base = recorded.schema, _base_of(recorded)
    body: dict[str, Any] = {"__module__": _MODULE, "__annotations__": {}, **settings}
    ours = {name: name for name in layout_of(base).fields}  # the engine knows these by name
    if recorded.shape == "field":
        ours["shape"] = "shape"
    elif recorded.shape is not None:
        body["shape"] = recorded.shape
    if "swarm" in recorded.roles:
        body["send_rate"] = schema.send_rate

    plan: dict[str, tuple[Write, str]] = {}
    for number, field in enumerate(recorded.fields):
        name = ours.get(field.name, f"field_{number}")
        if "swarm" in recorded.roles and field.name in ("ids", "count", "max_shown"):
            continue
        if field.visibility != "server" or field.name in ("shape", "members", "opaque"):
            annotation, write = _declare(name, field)
            body["__annotations__"][name] = Annotated[annotation, _MARKS[field.visibility]]
            plan[field.name] = write, name
        elif field.name in ours:  # or our class would send it
            body["__annotations__"][name] = Annotated[bytes, _MARKS["server"]]
    cls = ActorMeta("StandIn", (base,), body)

    layout, told = layout_of(cls), {field.name: field for field in schema.fields + schema.columns}
    real_names = {name: real_name for real_name, (_, name) in plan.items()}
    fields, columns = (
        tuple(told[real_names.get(f.name, f.name)] for f in some if f.visibility != "server")
        for some in (layout.sent, layout.columns[1:])
    )
    layout.schema = structs.replace(
        schema, fields=fields, columns=columns, rpcs={}, latest=(), step=None, shapes=(),
        look=schema.look and to_wire(inert(schema.look)),
    )  # fmt: skip
    writers = {real: (write, layout.fields[name]) for real, (write, name) in plan.items()}
    if "swarm" in recorded.roles:
        writers["ids"] = _write_column, layout.fields["ids"]
        writers["max_shown"] = _assign, Field("max_shown", IntType(0, 2**53))
    return StandInClass(cls, writers)


def _base_of(recorded: RecordedClass) -> Any:
    if "swarm" in recorded.roles:
        from ..model.swarm import Swarm

        return Swarm
    bases = {"world": World, "player": Player, "team": Team, "spatial": Spatial}
    plain = TileMap if recorded.schema.is_map else Entity
    return next((bases[role] for role in recorded.roles), plain)


def _declare(name: str, field: RecordedField) -> tuple[Any, Write]:
    """An annotation whose rows are like the field's, and the way to give it a recorded value."""
    kind = not_optional(field.type)
    if name == "shape":
        return Shape | None, _write_shape
    if name == "members":
        return set[Player], _write_members
    if isinstance(kind, ColumnType):
        from ..model.swarm import PerMember

        return PerMember[_number(kind.item, kind.format)], _write_column  # type: ignore[misc]
    if isinstance(kind, LayerType):
        layer: Any = TileLayer[_number(kind.item)]  # type: ignore[misc]
        return (dict[str, layer] if kind.by_name else layer) | None, _write_layers
    match encoding_of(field.type):
        case Encoding.REFERENCE:
            return Entity | None, _write_reference
        case Encoding.PACKED:  # a row holds its plain form, whatever its type
            return bytes, _store
    return _number(field.type), _assign


def _number(kind: ValueType, held_as: str = "f64") -> Any:
    if isinstance(kind, FloatType) and kind.step is not None:
        return Annotated[float, _FORMATS[held_as], fixed_point(kind.step, bits=_BITS[kind.format])]
    if isinstance(kind, FloatType):
        return Annotated[float, _FORMATS[kind.format]]
    if isinstance(kind, IntType):
        return int if kind.format is None else Annotated[int, _FORMATS[kind.format]]
    return bool


def _assign(actor: Any, field: Field, plain: Any) -> None:
    if field.name not in actor._layout.set_once or getattr(actor, field.slot) is None:
        setattr(actor, field.name, plain)


def _store(actor: Any, field: Field, value: Any) -> None:
    setattr(actor, field.slot, value)
    mark_dirty(actor, field.bit)


def _write_reference(actor: Any, field: Field, entity_id: int | None) -> None:
    _store(actor, field, None if entity_id is None else Reference(entity_id))


def _write_shape(actor: Any, field: Field, plain: Any) -> None:
    actor.shape = convert(plain, Shape | None)


def _write_members(team: Any, field: Field, ids: list[int]) -> None:
    team.members = set(filter(None, map(team.world.players.get, ids)))


def _write_layers(actor: Any, field: Field, plain: Cells | dict[str, Cells] | None) -> None:
    assert field.layer is not None
    held: Any = getattr(actor, field.slot)
    named = plain if isinstance(plain, dict) else {} if plain is None else {"": plain}
    cells, layers = list(named.values()), layers_in(held)
    has_same_names = held is not None and (not field.layer.by_name or [*held] == [*named])
    sizes = [[(each.columns, each.rows) for each in some] for some in (cells, layers)]
    if has_same_names and plain is not None and sizes[0] == sizes[1]:
        for layer, new in zip(layers, cells, strict=True):
            overwrite(layer, new.data)
        return
    item = field.layer.item
    made = {name: layer_over(c.data.copy(), c.columns, c.rows, item) for name, c in named.items()}
    move_in(
        None if plain is None else Layers(made) if field.layer.by_name else made[""], actor, field
    )


def _write_column(swarm: Any, field: Field, cells: Cells) -> None:
    import numpy

    from ..model.swarm import note_length

    column = getattr(swarm, field.slot)
    column.keep(numpy.zeros(len(column.values), bool))
    column.extend(numpy.frombuffer(cells.data, column.values.dtype), cells.rows)
    if field.name == "ids":
        note_length(swarm)
    mark_dirty(swarm, 0)
