"""Layers of tiles, as a client holds them. `thinkwheel_protocol.space.chunks` has the format."""

from __future__ import annotations

from struct import calcsize
from typing import Any, Generic, TypeVar

from thinkwheel_protocol.space.chunks import CHUNK, add_difference, chunks_along, unpack_chunk
from thinkwheel_protocol.values.composites import LayerType
from thinkwheel_protocol.values.readonly import ReadOnlyDict
from thinkwheel_protocol.wire.rows import Op, struct_code

T = TypeVar("T")


class TileLayer(Generic[T]):
    """The parts of a layer that are in reach. Like a collection, it is replaced when it changes."""

    __slots__ = ("_chunks", "_code", "columns", "rows")
    __iter__ = None

    columns: int
    """The width of the whole layer, in cells."""
    rows: int
    """Its height."""

    def __init__(self, columns: int, rows: int, code: Any) -> None:
        self.columns, self.rows, self._code = columns, rows, code
        self._chunks: dict[int, memoryview] = {}

    def __repr__(self) -> str:
        return f"<TileLayer of {self.columns} x {self.rows} at {id(self):#x}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TileLayer):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in self.__slots__)

    def __getitem__(self, cell: tuple[int, int]) -> T | None:
        """The value at `[column, row]`, or None if that is out of reach or outside the layer."""
        column, row = cell
        chunk: Any = self.chunk(column // CHUNK, row // CHUNK)
        is_held = chunk is not None and column < self.columns and row < self.rows
        return chunk[row % CHUNK * CHUNK + column % CHUNK] if is_held else None

    def chunk(self, across: int, down: int) -> memoryview | None:
        """32 x 32 cells, row by row, if they are held. It is the same object until they change."""
        width = chunks_along(self.columns)
        return self._chunks.get(down * width + across) if 0 <= across < width else None


def empty_layers(layer_type: LayerType, sizes: Any) -> Any:
    """A field's value as a row gives it. The chunks follow."""
    code = struct_code(layer_type.item)
    if sizes is None or not layer_type.by_name:
        return sizes and TileLayer(sizes[0], sizes[1], code)
    return ReadOnlyDict({name: TileLayer(w, h, code) for name, (w, h) in sizes.items()})


class Drafts:
    """The layers that one frame has made, and so may edit. No program has seen them yet."""

    def __init__(self) -> None:
        self._layers: dict[int, TileLayer[Any]] = {}

    def edited(self, value: Any, place: int, op: Op, number: int, packed: bytes) -> Any:
        """A field's value after a row about one of its layers."""
        name = list(value)[place] if isinstance(value, dict) else None
        layer = value if name is None else value[name]
        if id(layer) not in self._layers:
            original, layer = layer, TileLayer(layer.columns, layer.rows, layer._code)
            layer._chunks, self._layers[id(layer)] = original._chunks.copy(), layer
            value = layer if name is None else ReadOnlyDict(value | {name: layer})
        if op is Op.FORGET:
            del layer._chunks[number]
            return value
        cells = unpack_chunk(packed, calcsize(layer._code))
        if op is Op.DIFF:
            cells = add_difference(layer._chunks[number].obj, cells)
        layer._chunks[number] = memoryview(cells).cast(layer._code)
        return value
