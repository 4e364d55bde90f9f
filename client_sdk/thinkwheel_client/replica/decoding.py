"""Reading a field's value from a row. `thinkwheel_protocol.wire.rows` has the layout."""

from collections.abc import Callable
from struct import Struct
from typing import Any

from msgspec import msgpack

from thinkwheel_protocol.values.composites import (
    DictType,
    LayerType,
    SetType,
    ValueType,
    not_optional,
)
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.values.readonly import read_only
from thinkwheel_protocol.values.scalars import FloatType
from thinkwheel_protocol.wire.rows import Edit, Encoding, encoding_of, read_varint, struct_code

from .tiles import empty_layers

Reader = Callable[[bytes, int, Any], tuple[Any, int]]
"""From the rows, a position and the field's old value, to its new value and the next position."""


def reader_for(value_type: ValueType) -> Reader:
    match encoding_of(value_type):
        case Encoding.FIXED:
            return _fixed_reader(value_type)
        case Encoding.ZIGZAG:
            return _read_zigzag
        case Encoding.REFERENCE:
            return _read_reference
        case Encoding.PACKED:
            return _packed_reader(value_type)


def _fixed_reader(value_type: ValueType) -> Reader:
    layout = Struct(f"<{struct_code(value_type)}")
    unpack, size = layout.unpack_from, layout.size
    if isinstance(value_type, FloatType) and (step := value_type.step):
        return lambda rows, at, _: (unpack(rows, at)[0] * step, at + size)
    return lambda rows, at, _: (unpack(rows, at)[0], at + size)


def _read_zigzag(rows: bytes, at: int, _: Any) -> tuple[int, int]:
    number, at = read_varint(rows, at)
    return ~(number >> 1) if number & 1 else number >> 1, at


def _read_reference(rows: bytes, at: int, _: Any) -> tuple[int | None, int]:
    entity_id, at = read_varint(rows, at)
    return entity_id or None, at


def _packed_reader(value_type: ValueType) -> Reader:
    def read(rows: bytes, at: int, old: Any) -> tuple[Any, int]:
        header, at = read_varint(rows, at)
        end = at + (header >> 1)
        plain = msgpack.decode(rows[at:end])
        if header & 1:
            return _edited(old, value_type, plain), end
        return _loaded(value_type, plain), end

    return read


def _loaded(value_type: ValueType, plain: Any) -> Any:
    """Read-only, since the next delta counts on finding what the server sent."""
    if isinstance(layer_type := not_optional(value_type), LayerType):
        return empty_layers(layer_type, plain)
    return read_only(value_type.load(plain, NO_WORLD))


def _edited(root: Any, root_type: ValueType, edits: list[Any]) -> Any:
    """A copy with the edits made. It shares whatever they leave alone."""
    root = type(root)(root)
    copies = {id(root): root}
    for path, edit, *arguments in edits:
        collection = root
        its_type: Any = not_optional(root_type)
        for step in path:
            place = its_type.key.load(step, NO_WORLD) if isinstance(its_type, DictType) else step
            if id(collection[place]) not in copies:
                copy = type(collection[place])(collection[place])
                _put(collection, place, copy)
                copies[id(copy)] = copy
            collection, its_type = collection[place], not_optional(its_type.item)
        _make_edit(collection, its_type, edit, arguments)
    return root


def _make_edit(collection: Any, its_type: Any, edit: int, arguments: list[Any]) -> None:
    if edit == Edit.SPLICE:
        start, count, items = arguments
        _put(collection, slice(start, start + count), [_loaded(its_type.item, i) for i in items])
        return
    is_set = isinstance(its_type, SetType)
    key = (its_type.item if is_set else its_type.key).load(arguments[0], NO_WORLD)
    if edit == Edit.ADD:
        set.add(collection, key)
    elif edit == Edit.PUT:
        _put(collection, key, _loaded(its_type.item, arguments[1]))
    elif is_set:
        set.remove(collection, key)
    else:
        dict.__delitem__(collection, key)


def _put(collection: Any, place: Any, value: Any) -> None:
    writable: Any = list if isinstance(collection, list) else dict
    writable.__setitem__(collection, place, value)
