"""Layers of tiles in a save.

A layer's plain form has its size, its type, and by number the chunks that are not blank, packed as
for the wire. That is a dict, so a change is saved as a big collection's is: as edits, each of which
puts one chunk.
"""

from __future__ import annotations

from struct import calcsize, unpack
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from thinkwheel_protocol.errors import BadValue, located, shown
from thinkwheel_protocol.space.chunks import pack_chunk, unpack_chunk
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.wire.rows import STRUCT_CODES, Edit

from ..classes.fields import Field
from ..classes.layer_fields import Layers, assignment_of, move_in, size_on
from ..classes.tiles import (
    TileLayer,
    changed_since,
    check_size,
    chunk_count,
    format_of,
    layer_over,
    load_chunk,
    read_chunk,
)
from ..scheduling.turns import Work, batches
from .format import Part

BATCH = 16
"""Chunks between two chances to pause."""


class SavedLayer(Part):
    columns: int
    rows: int
    format: str
    chunks: dict[int, bytes]


class Packed:
    """A layer's chunks as they were last saved, so that a sweep need not pack them again."""

    def __init__(self) -> None:
        self.version: int | None = None
        self.chunks: dict[str, bytes] = {}


_packed: WeakKeyDictionary[TileLayer[Any], Packed] = WeakKeyDictionary()


class BigLayers:
    """A field's layer, or layers by name, that the save has."""

    def __init__(self, value: TileLayer[Any] | Layers) -> None:
        self.value, self._assignment, self.bytes = value, assignment_of(value), 0
        self._layers: dict[Any, TileLayer[Any]] = (
            dict(value) if isinstance(value, Layers) else {None: value}
        )

    @property
    def has_stayed(self) -> bool:
        """False once its field has been assigned, or has gained or lost a layer."""
        return self._assignment is assignment_of(self.value)

    def whole(self) -> Work[Any]:
        plain = {}
        for name, layer in self._layers.items():
            yield from _pack_changes(layer)
            chunks = _packed[layer].chunks.copy()
            size = {"columns": layer.columns, "rows": layer.rows}
            plain[name] = size | {"format": format_of(layer), "chunks": chunks}
            self.bytes += sum(map(len, chunks.values())) + 8 * len(chunks)
        return plain.get(None, plain)

    def edits(self) -> Work[list[Any]]:
        edits = []
        for name, layer in self._layers.items():
            path = ["chunks"] if name is None else [name, "chunks"]
            changed = yield from _pack_changes(layer)
            chunks = _packed[layer].chunks
            edits += [[path, int(Edit.PUT), key, chunks.get(key, b"")] for key in changed]
        return edits


def _pack_changes(layer: TileLayer[Any]) -> Work[list[str]]:
    """Returns the keys of those that differ. What is edited in a pause counts for the next time."""
    packed, version = _packed.setdefault(layer, Packed()), layer.version
    since, changed = packed.version, []
    numbers = range(chunk_count(layer)) if since is None else changed_since(layer, since)
    for batch in batches(numbers, BATCH):
        for number in batch:
            key, chunk = str(number), pack_chunk(read_chunk(layer, number), layer.cells.itemsize)
            if chunk != packed.chunks.pop(key, b""):
                changed.append(key)
            if chunk:
                packed.chunks[key] = chunk
        yield
    packed.version = version
    return changed


def restore_layers(actor: Any, field: Field, plain: Any) -> Work[None]:
    """Raises ValueError."""
    assert field.layer is not None
    value: Any = {}
    if not field.layer.by_name:
        value = yield from _restored(actor, field, plain)
    elif not isinstance(plain, dict):
        raise BadValue(f"expected layers by name, got {shown(plain)}")
    else:
        for name, each in plain.items():
            try:
                value[name] = yield from _restored(actor, field, each)
            except BadValue as error:
                raise located(error, f"[{name!r}]") from None
        value = Layers(value)
    move_in(value, actor, field)


def _restored(actor: Any, field: Field, plain: Any) -> Work[TileLayer[Any]]:
    assert field.layer is not None
    try:
        saved = msgspec.convert(plain, SavedLayer, str_keys=True)
        code = STRUCT_CODES[saved.format]
    except (msgspec.ValidationError, KeyError) as error:
        raise BadValue(f"what was saved is not a layer: {error}") from None
    size_on(actor, *check_size(saved.columns, saved.rows))
    layer = layer_over(None, saved.columns, saved.rows, field.layer.item)
    if saved.chunks.keys() - range(chunk_count(layer)):
        raise BadValue("a chunk is outside the layer")
    if len(saved.chunks) < chunk_count(layer):  # the blank ones must fit today's type too
        field.layer.item.check(unpack(code, bytes(calcsize(code)))[0], NO_WORLD)
    yield
    for batch in batches(saved.chunks.items(), BATCH):
        for number, packed in batch:
            load_chunk(layer, number, unpack_chunk(packed, calcsize(code)), code)
        yield
    return layer
