"""A layer of tiles travels, and is saved, as square chunks.

A chunk's cells are little-endian and row by row, and zero past the layer's edge. Packed, it is:

    nothing          if every byte is zero
    first  deflated  otherwise

`first` is the index of the first cell that is not zero, in two bytes. The cells from there to the
last such are split into planes, with the first byte of each, then the second, and so on, and are
compressed as raw DEFLATE. A change is packed in the same way, as the `difference` of two chunks. So
one cell costs a few bytes, and so does adding 1 to all of them.
"""

import zlib
from functools import cache
from typing import Any

CHUNK = 32
"""Cells along a chunk's side. Chunks are numbered row by row, from 0 at the top left."""
CHUNK_CELLS = CHUNK * CHUNK

_RAW_DEFLATE = -13  # no header, and a window as big as the biggest chunk


def chunks_along(cells: int) -> int:
    return -(-cells // CHUNK)


def cell_at(x: Any, y: Any, width: float, height: float) -> tuple[Any, Any]:
    """The cell under a place, or with NumPy's arrays, the cells under many."""
    return _index_at(x / width), _index_at(y / height)


def center_of(cell: tuple[int, int], width: float, height: float) -> tuple[float, float]:
    column, row = cell
    return (column + 0.5) * width, (row + 0.5) * height


def _index_at(along: Any) -> Any:
    is_many = getattr(along, "ndim", 0)
    fits = abs(along) < 2.0**63
    if not (fits.all() if is_many else fits):
        raise ValueError("a place that is NaN, infinite or past 2**63 cells has no cell")
    return (along // 1).astype("i8") if is_many else int(along // 1)


def pack_chunk(cells: bytes, cell_bytes: int, is_difference: bool = False) -> bytes:
    """Art repeats patterns. A difference is mostly runs, and looking only for those is quicker."""
    if cells == bytes(len(cells)):
        return b""
    first = (len(cells) - len(cells.lstrip(b"\0"))) // cell_bytes
    last = (len(cells.rstrip(b"\0")) - 1) // cell_bytes
    used = cells[first * cell_bytes : (last + 1) * cell_bytes]
    planes = b"".join([used[plane::cell_bytes] for plane in range(cell_bytes)])
    strategy = zlib.Z_RLE if is_difference else zlib.Z_DEFAULT_STRATEGY
    deflater = zlib.compressobj(3, wbits=_RAW_DEFLATE, memLevel=7, strategy=strategy)
    return first.to_bytes(2, "little") + deflater.compress(planes) + deflater.flush()


def unpack_chunk(packed: bytes, cell_bytes: int) -> bytes:
    """Raises ValueError if it is damaged."""
    cells = bytearray(CHUNK_CELLS * cell_bytes)
    if packed:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        try:
            planes = inflater.decompress(packed[2:], len(cells) + 1)
        except zlib.error as error:
            raise ValueError(f"a chunk is damaged: {error}") from None
        start = int.from_bytes(packed[:2], "little") * cell_bytes
        (count, spare), end = divmod(len(planes), cell_bytes), start + len(planes)
        if spare or end > len(cells) or not inflater.eof:
            raise ValueError("a chunk is damaged: it has the wrong length")
        for plane in range(cell_bytes):
            cells[start + plane : end : cell_bytes] = planes[plane * count : (plane + 1) * count]
    return bytes(cells)


def difference(old: bytes, new: bytes) -> bytes:
    """What to add to each byte, modulo 256. Both are taken as one integer, to spare a loop."""
    a, b, (high, low) = int.from_bytes(new), int.from_bytes(old), _masks(len(old))
    return (((a | high) - (b & low)) ^ ((a ^ b) & high) ^ high).to_bytes(len(old))


def add_difference(old: bytes, change: bytes) -> bytes:
    a, b, (high, low) = int.from_bytes(old), int.from_bytes(change), _masks(len(old))
    return (((a & low) + (b & low)) ^ ((a ^ b) & high)).to_bytes(len(old))


@cache
def _masks(length: int) -> tuple[int, int]:
    """The top bit of each byte is worked out apart, so that nothing carries into the next."""
    return int.from_bytes(b"\x80" * length), int.from_bytes(b"\x7f" * length)
