"""TileLayer: a grid of numbers that knows which of its chunks have changed.

Its members are for games, and the functions after it for the engine. Nothing here imports NumPy
before a game has.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, takewhile
from operator import index
from reprlib import repr as quoted
from struct import calcsize, pack
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, overload

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.space.chunks import CHUNK, chunks_along
from thinkwheel_protocol.values.annotations import cell_type
from thinkwheel_protocol.values.composites import CellType
from thinkwheel_protocol.values.plain import NO_WORLD, Layer
from thinkwheel_protocol.values.scalars import BoolType
from thinkwheel_protocol.wire.rows import struct_code

from .arrays import takes_any_bits, worst_cases
from .changes import SLOW_PATH, mark_dirty

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from .fields import Field

T = TypeVar("T")

MAX_SIDE = 16_384
MAX_CELLS = 4096 * 4096
NEEDS_SIZE = "outside a TileMap, a layer needs a size, as in TileLayer(64, 64)"
_IS_BLANK = (
    "this TileLayer is a blank, with no type: give it to a field and use the field's copy, "
    "or name the type, as in TileLayer[U8](64, 64)"
)


class Assignment(NamedTuple):
    """The field that a layer was given to. With each new one, clients start afresh."""

    actor: Any
    field: Field


class _Typed(GenericAlias):
    """`TileLayer[U8]`, which tells the layers that it makes what they hold."""

    def __call__(self, columns: int, rows: int, *, fill: Any = None) -> TileLayer[Any]:
        return copy_as(TileLayer(columns, rows, fill=fill), cell_type(self.__args__[0]))


class TileLayer(Layer, Generic[T]):
    """A field type: a grid of bools, or of one sized number type, as in `TileLayer[U8]`.

    `TileLayer(64, 64)` is a blank to give to a field, which knows the type. On a TileMap it needs
    no size. `TileLayer[U8](64, 64)` can be used by itself. Cells start as `fill`, or else as zero.
    """

    __slots__ = (
        "__weakref__",
        "_assignment",
        "_cells",
        "_changed",
        "_columns",
        "_fill",
        "_rows",
        "_type",
        "version",
    )  # fmt: skip
    __iter__ = None

    version: int
    """It grows with every edit, so what was worked out from the cells can tell when it is stale."""

    def __init__(self, columns: int | None = None, rows: int | None = None, *, fill: Any = None):
        is_sized = columns is not None or rows is not None
        self._columns, self._rows = check_size(columns, rows) if is_sized else (0, 0)
        self.version, self._fill = 0, fill
        self._assignment: Assignment | None = None
        self._changed: dict[int, int] = {}  # each chunk's latest version, the newest last
        self._type: Any = None
        self._cells: Any = _UNTYPED

    def __class_getitem__(cls, item: Any) -> GenericAlias:
        return _Typed(cls, item)

    def __repr__(self) -> str:
        held = "" if self._type is None else f"[{self._type_name()}]"
        return f"TileLayer{held}({self.columns}, {self.rows})"

    def __deepcopy__(self, memo: object = None) -> TileLayer[T]:
        return self if self._type is None else copy_as(self, self._type)

    __copy__ = __deepcopy__

    def __field_path__(self) -> tuple[Any, tuple[str, ...]] | None:
        if self._assignment is None:
            return None
        actor, field = self._assignment
        value = getattr(actor, field.slot)
        names = [] if value is self else [name for name in value if value[name] is self]
        return actor, (field.name, *names)

    @property
    def columns(self) -> int:
        """Its width, in cells."""
        return self._columns

    @property
    def rows(self) -> int:
        """Its height, in cells."""
        return self._rows

    @property
    def cells(self) -> memoryview:
        """Every cell, read-only, at the index `row * columns + column`."""
        cells: memoryview = self._cells.toreadonly()
        return cells

    @overload
    def __getitem__(self, cell: tuple[int, int]) -> T: ...
    @overload
    def __getitem__(self, cell: tuple[ArrayLike, ArrayLike]) -> NDArray[Any]: ...
    def __getitem__(self, cell: Any) -> Any:
        column, row = self._locate(cell)
        if type(column) is int:
            return self._cells[row * self._columns + column]
        return self._array()[column, row]

    @overload
    def __setitem__(self, cell: tuple[int, int], value: T) -> None: ...
    @overload
    def __setitem__(self, cell: tuple[ArrayLike, ArrayLike], value: ArrayLike) -> None: ...
    def __setitem__(self, cell: Any, value: Any) -> None:
        column, row = self._locate(cell)
        if type(column) is not int:
            self._write_many(column, row, value)
            return
        at = row * self._columns + column
        old = self._cells[at]
        self._cells[at] = value = self._accept(value, column, row)
        if value != old or (not value and type(value) is float):  # 0.0 equals -0.0
            self._note([row // CHUNK * chunks_along(self.columns) + column // CHUNK])

    def fill(self, value: T, area: tuple[int, int, int, int] | None = None) -> None:
        """Set every cell, or those of an area: `(column, row, columns, rows)`."""
        left, top, width, height = self._check_area(area)
        cells, code = self._cells, self._cells.format
        run = memoryview(pack(code, self._accept(value)) * width).cast(code)
        changed = set()
        for row in range(top, top + height):
            start = row * self.columns + left
            if cells[start : start + width].tobytes() != run.obj:
                cells[start : start + width] = run
                changed.add(row // CHUNK)
        across, span = chunks_along(self.columns), range(left // CHUNK, chunks_along(left + width))
        self._note([row * across + column for row in sorted(changed) for column in span])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        import numpy

        view = numpy.asarray(self.cells).reshape(self.rows, self.columns).T
        return view.astype(dtype or view.dtype, copy=bool(copy))

    @contextmanager
    def edit(self) -> Iterator[NDArray[Any]]:
        """The cells as a writable NumPy array, indexed `[column, row]`, until the block ends.

        What differs then is sent. If a value does not fit the layer's type, the whole edit is
        undone and BadValue is raised.
        """
        cells = self._array()
        before, lent = cells.copy(order="K"), cells.view()
        try:
            yield lent
        finally:
            lent.flags.writeable = False
            self._note(_chunks_that_differ(before, cells))
            try:
                self._check_array(cells)
            except BadValue:
                cells[...] = before
                raise

    def _note(self, chunks: list[int]) -> None:
        if chunks:
            self.version += 1
            for number in chunks:
                self._changed.pop(number, None)
                self._changed[number] = self.version
            if self._assignment is not None:
                mark_dirty(self._assignment.actor, SLOW_PATH)

    def _locate(self, cell: Any) -> tuple[Any, Any]:
        """Two ints, or two arrays, that are inside."""
        try:
            column, row = cell
            column, row = index(column), index(row)
        except (TypeError, ValueError):
            return self._locate_many(cell)
        if not (0 <= column < self._columns and 0 <= row < self._rows):
            raise self._outside(f"the cell ({column}, {row})")
        return column, row

    def _locate_many(self, cell: Any) -> tuple[Any, Any]:
        numpy = sys.modules.get("numpy")
        if numpy is not None and isinstance(cell, tuple) and len(cell) == 2:
            try:
                columns, rows = numpy.broadcast_arrays(*cell)
            except ValueError:
                raise IndexError(f"{self._title()}: the two arrays differ in shape") from None
            if not columns.size:
                return columns.astype(int), rows.astype(int)
            if columns.dtype.kind in "iu" and rows.dtype.kind in "iu":
                outside = (columns < 0) | (columns >= self.columns) | (rows < 0)
                if (outside := outside | (rows >= self.rows)).any():
                    raise self._outside(f"the cell ({columns[outside][0]}, {rows[outside][0]})")
                return columns.astype(int, copy=False), rows.astype(int, copy=False)
        wanted = "a cell is [column, row], as two ints or two NumPy arrays of ints"
        advice = "`cell_at` gives the cell of a place, and `edit()` takes slices and masks"
        raise TypeError(f"{self._title()}: {wanted}, not {quoted(cell)}; {advice}")

    def _check_area(self, area: Any) -> tuple[int, int, int, int]:
        try:
            whole = (0, 0, self.columns, self.rows)
            left, top, width, height = map(index, whole if area is None else area)
        except (TypeError, ValueError):
            wanted = "an area is four ints, (column, row, columns, rows)"
            raise TypeError(f"{self._title()}: {wanted}, not {quoted(area)}") from None
        if not (
            0 <= left <= left + width <= self.columns and 0 <= top <= top + height <= self.rows
        ):
            raise self._outside(f"the area {left, top, width, height}")
        return left, top, width, height

    def _outside(self, what: str) -> Exception:
        if self._type is None:
            return TypeError(_IS_BLANK)
        size = f"{self.columns} columns and {self.rows} rows"
        return IndexError(f"{self._title()}: {what} is not within its {size}")

    def _accept(self, value: Any, *cell: int) -> Any:
        try:
            return self._type.check(value, NO_WORLD)
        except BadValue as error:
            place = str(list(cell)) if cell else ""
            raise located(error, self._title() + place) from None

    def _array(self) -> NDArray[Any]:
        try:
            import numpy
        except ImportError:
            raise ImportError("TileLayer.edit() needs NumPy: pip install numpy") from None
        data, code = self._cells.obj, self._cells.format
        return numpy.frombuffer(data, code).reshape(self.rows, self.columns).T

    def _write_many(self, columns: Any, rows: Any, given: Any) -> None:
        import numpy

        cells, values = self._array(), numpy.asarray(given)
        try:
            spread = numpy.broadcast_to(values, columns.shape)
        except ValueError:
            problem = f"values of shape {values.shape} do not fit cells of shape {columns.shape}"
            raise located(BadValue(problem), self._title()) from None
        self._check_array(values)
        old = cells[columns, rows]
        cells[columns, rows] = spread
        chunks = rows // CHUNK * chunks_along(self.columns) + columns // CHUNK
        differs = _bits(old) != _bits(cells[columns, rows])
        self._note(numpy.bincount(chunks[differs]).nonzero()[0].tolist())

    def _check_array(self, values: NDArray[Any]) -> None:
        """It passes exactly if each of its values would."""
        for value in worst_cases(self._type, values):
            self._accept(value)

    def _type_name(self) -> str:
        name = format_of(self)
        return {"bool": "bool", "f64": "float"}.get(name, name.upper())

    def _title(self) -> str:
        assignment = self._assignment
        return repr(self) if assignment is None else f"{assignment.actor!r}.{assignment.field.name}"


class _Untyped:
    """Stands in for the cells of a blank."""

    def __getattr__(self, name: object, value: object = None) -> Any:
        raise TypeError(_IS_BLANK)

    __getitem__ = __setitem__ = __getattr__


_UNTYPED = _Untyped()


def check_size(columns: Any, rows: Any) -> tuple[int, int]:
    try:
        columns, rows = index(columns), index(rows)
    except TypeError:
        raise TypeError(f"columns and rows must be ints, not {columns!r} and {rows!r}") from None
    if not (0 < columns <= MAX_SIDE and 0 < rows <= MAX_SIDE and columns * rows <= MAX_CELLS):
        limits = f"from 1 to {MAX_SIDE:,} cells a side, and at most {MAX_CELLS:,} in all"
        raise ValueError(f"a layer has {limits}, not {columns:,} x {rows:,}")
    return columns, rows


def layer_over(data: bytearray | None, columns: int, rows: int, item: CellType) -> TileLayer[Any]:
    """A layer whose cells are these very bytes, unchecked, or else zero."""
    layer: TileLayer[Any] = TileLayer(columns, rows)
    code: Any = struct_code(item)
    data = data or bytearray(columns * rows * calcsize(code))
    layer._type, layer._cells = item, memoryview(data).cast(code)
    return layer


def format_of(layer: TileLayer[Any]) -> str:
    """As "u8", "f32" or "bool"."""
    return getattr(layer._type, "format", "bool")


def chunk_count(layer: TileLayer[Any]) -> int:
    return chunks_along(layer.columns) * chunks_along(layer.rows)


def changed_since(layer: TileLayer[Any], version: int) -> list[int]:
    """The numbers of the chunks that may differ from what they were."""
    newer = takewhile(lambda item: item[1] > version, reversed(layer._changed.items()))
    return [number for number, _ in newer]


def read_chunk(layer: TileLayer[Any], number: int) -> bytes:
    data, size = layer._cells.obj, layer._cells.itemsize
    starts, length = _rows_of(layer, number)
    padding = bytes(CHUNK * size - length)
    cells = padding.join([data[start : start + length] for start in starts])
    return cells.ljust(CHUNK * CHUNK * size, b"\0")


def load_chunk(layer: TileLayer[Any], number: int, chunk: bytes, code: str) -> None:
    """From a save, whose cells had this struct code. Raises BadValue."""
    size, own_code = layer._cells.itemsize, layer._cells.format
    starts, length = _rows_of(layer, number)
    stride = CHUNK * size
    is_bools = code == "?" and not chunk.translate(None, b"\0\1")
    if code != own_code or not (is_bools or takes_any_bits(layer._type)):
        values, step = memoryview(chunk).cast(code), length // size  # type: ignore[call-overload]
        used = (values[at : at + step] for at in range(0, len(starts) * CHUNK, CHUNK))
        chunk, stride = _checked_bytes(list(chain.from_iterable(used)), layer._type), length
    data = layer._cells.obj
    for at, start in zip(range(0, len(chunk), stride), starts, strict=False):
        data[start : start + length] = chunk[at : at + length]


def overwrite(layer: TileLayer[Any], cells: bytearray) -> None:
    """Give it these bytes, unchecked, and note the chunks that differ."""
    new, old = layer_over(cells, layer.columns, layer.rows, layer._type), layer._cells.obj
    across, band = chunks_along(layer.columns), CHUNK * layer.columns * layer._cells.itemsize
    changed = []
    for down, start in enumerate(range(0, len(old), band)):
        if old[start : start + band] != (rows := cells[start : start + band]):
            numbers = range(down * across, (down + 1) * across)
            changed += [n for n in numbers if read_chunk(layer, n) != read_chunk(new, n)]
            old[start : start + band] = rows
    layer._note(changed)


def copy_as(
    layer: TileLayer[Any], item: CellType, size: tuple[int, int] | None = None
) -> TileLayer[Any]:
    """A copy with cells of a type. `size` is for a blank that has none."""
    if not (layer.columns or size):
        raise BadValue(NEEDS_SIZE)
    columns, rows = (layer.columns, layer.rows) if layer.columns or not size else size
    if layer._type is None:
        zero = False if isinstance(item, BoolType) else 0
        first = item.check(zero if layer._fill is None else layer._fill, NO_WORLD)
        data = bytearray(pack(struct_code(item) or "", first)) * (columns * rows)
    elif layer._type == item:
        data = bytearray(layer._cells.obj)
    else:
        data = bytearray(_checked_bytes(layer._cells.tolist(), item))
    return layer_over(data, columns, rows, item)


def _rows_of(layer: TileLayer[Any], number: int) -> tuple[range, int]:
    """In bytes, where each of a chunk's rows starts, and their length."""
    down, across = divmod(number, chunks_along(layer.columns))
    left, top, size = across * CHUNK, down * CHUNK, layer._cells.itemsize
    stride = layer.columns * size
    starts = range(top * stride + left * size, min(top + CHUNK, layer.rows) * stride, stride)
    return starts, min(CHUNK, layer.columns - left) * size


def _checked_bytes(values: list[Any], item: CellType) -> bytes:
    for value in set(values):
        item.check(value, NO_WORLD)
    return pack(f"{len(values)}{struct_code(item)}", *values)


def _bits(values: NDArray[Any]) -> NDArray[Any]:
    """To compare by: NaN differs from itself, and 0.0 equals -0.0."""
    return values.view(f"u{values.itemsize}")


def _chunks_that_differ(before: NDArray[Any], after: NDArray[Any]) -> list[int]:
    import numpy

    differs = _bits(before.T) != _bits(after.T)
    rows, columns = differs.shape
    bands = numpy.array([differs[top : top + CHUNK].any(0) for top in range(0, rows, CHUNK)])
    chunks = numpy.logical_or.reduceat(bands, range(0, columns, CHUNK), axis=1)
    return numpy.flatnonzero(chunks).tolist()
