"""Fields that hold a TileLayer, or several by name.

As with a collection, a field owns its layers: whatever goes in is copied, and a layer that has been
taken out is an ordinary one whose edits go nowhere.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.values.composites import OptionalType
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.values.scalars import BoolType, StrType, expected

from .changes import mark_dirty
from .tiles import NEEDS_SIZE, Assignment, TileLayer, copy_as

if TYPE_CHECKING:
    from .fields import Field


class Layers(MutableMapping[str, TileLayer[Any]]):
    """The value of a field that has layers by name."""

    def __init__(self, layers: dict[str, TileLayer[Any]]) -> None:
        self._layers = layers
        self._assignment: Assignment | None = None

    def __getitem__(self, name: str) -> TileLayer[Any]:
        if name not in self._layers:
            raise KeyError(f"there is no layer {name!r}, only {list(self._layers)}")
        return self._layers[name]

    def __setitem__(self, name: str, layer: TileLayer[Any]) -> None:
        if self._assignment is None:
            self._layers[name] = layer
        elif layer is None or layer is not self._layers.get(name):
            actor, field = self._assignment
            try:
                self._replace(self._layers | _copies_for(actor, field, {name: layer}))
            except BadValue as error:
                raise located(error, f"{actor!r}.{field.name}") from None

    def __delitem__(self, name: str) -> None:
        gone = self[name]
        self._replace({key: layer for key, layer in self._layers.items() if layer is not gone})

    def __iter__(self) -> Iterator[str]:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layers)

    def __repr__(self) -> str:
        return repr(self._layers)

    def _replace(self, layers: dict[str, TileLayer[Any]]) -> None:
        assignment = self._assignment
        move_out(self)
        self._layers = layers
        if assignment is not None:
            move_in(self, *assignment)


_NAME = StrType()


def layers_in(value: Any) -> list[TileLayer[Any]]:
    """Those of a field's value, in the order that rows number them."""
    return [] if value is None else list(value.values()) if isinstance(value, Layers) else [value]


def check_declaration(field: Field, *, is_on_map: bool) -> None:
    """On a map, a layer with no default gets a blank one."""
    assert field.layer is not None
    default, by_name = field.default, field.layer.by_name
    holds_bools = isinstance(field.layer.item, BoolType) and not by_name
    if is_on_map and field.name in ("solid", "opaque", "one_way") and not holds_bools:
        raise TypeError("it must stay a TileLayer[bool]; give other cells a field of their own")
    if field.required and is_on_map:
        field.default = {} if by_name else TileLayer()
    elif field.required or field.factory or (default is None and field.type is not field.layer):
        return
    elif not isinstance(default, Mapping if by_name else TileLayer):
        wanted = "a dict of layers" if by_name else "a TileLayer"
        raise TypeError(f"bad default: {expected(wanted, default)}")
    elif isinstance(default, TileLayer) and not (default.columns or is_on_map):
        raise TypeError(f"bad default: {NEEDS_SIZE}")
    elif isinstance(default, TileLayer) and default._fill is not None:
        try:
            field.layer.item.check(default._fill, NO_WORLD)
        except BadValue as error:
            raise TypeError(f"bad default: {error}") from None


def layer_setter(field: Field) -> Callable[[Any, Any], None]:
    def set_field(actor: Any, value: Any) -> None:
        if value is None or value is not getattr(actor, field.slot):
            try:
                move_in(_accepted(actor, field, value), actor, field)
            except BadValue as error:
                raise located(error, f"{actor!r}.{field.name}") from None

    return set_field


def move_in(value: Any, actor: Any, field: Field) -> None:
    """Make it the field's value, with no check or copy."""
    move_out(getattr(actor, field.slot))
    setattr(actor, field.slot, value)
    _set_assignment(value, Assignment(actor, field))
    mark_dirty(actor, field.bit)


def move_out(value: Any) -> None:
    _set_assignment(value, None)


def assignment_of(value: TileLayer[Any] | Layers) -> Assignment | None:
    return value._assignment


def _set_assignment(value: Any, assignment: Assignment | None) -> None:
    if value is not None:
        for each in (value, *layers_in(value)):
            each._assignment = assignment


def _accepted(actor: Any, field: Field, value: Any) -> Any:
    assert field.layer is not None
    if value is None and isinstance(field.type, OptionalType):
        return None
    if not field.layer.by_name:
        return _copy_for(actor, field, value)
    if not isinstance(value, Mapping):
        raise expected("a dict of layers", value)
    return Layers(_copies_for(actor, field, value))


def _copies_for(actor: Any, field: Field, layers: Mapping[Any, Any]) -> dict[str, TileLayer[Any]]:
    return {_NAME.check(name, NO_WORLD): _copy_for(actor, field, v) for name, v in layers.items()}


def _copy_for(actor: Any, field: Field, layer: Any) -> TileLayer[Any]:
    assert field.layer is not None
    if not isinstance(layer, TileLayer):
        advice = "; to copy an array in, write `with layer.edit() as cells: cells[:] = array`"
        raise BadValue(f"{expected('a TileLayer', layer)}{advice * hasattr(layer, '__array__')}")
    return copy_as(layer, field.layer.item, size_on(actor, layer.columns, layer.rows))


def size_on(actor: Any, columns: int, rows: int) -> tuple[int, int] | None:
    """If the actor is a map, its size. Raises BadValue if a layer has another."""
    if not actor._layout.is_map:
        return None
    if columns and (columns, rows) != (actor.columns, actor.rows):
        wanted = f"a layer of the map's size, {actor.columns} x {actor.rows}"
        raise BadValue(f"expected {wanted}, got one of {columns} x {rows}")
    return actor.columns, actor.rows
