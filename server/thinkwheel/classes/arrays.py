"""Holding a whole NumPy array to the type of its items, for layers and columns alike."""

from __future__ import annotations

from math import inf, isfinite
from struct import calcsize
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol.values.composites import CellType
from thinkwheel_protocol.values.scalars import FloatType, IntType
from thinkwheel_protocol.wire.rows import struct_code

if TYPE_CHECKING:
    from numpy.typing import NDArray


def takes_any_bits(item: CellType) -> bool:
    if isinstance(item, IntType):
        patterns: int = 256 ** calcsize(struct_code(item) or "")
        return not item.multiple_of and item.high - item.low + 1 == patterns
    return isinstance(item, FloatType) and item.bounds == (-inf, inf)


def worst_cases(item: CellType, values: NDArray[Any]) -> list[Any]:
    """Some of the values. If these fit the type, they all do."""
    if not values.size or (values.dtype == struct_code(item) and takes_any_bits(item)):
        return []
    if values.dtype.kind not in "biuf":
        return list(values.ravel().tolist())
    if isinstance(item, IntType) and item.multiple_of:
        return list(set(values.ravel().tolist()))
    ends = [values.min().item(), values.max().item()]  # NaN, if there is one
    if not all(map(isfinite, ends)):
        ends += worst_cases(item, values[abs(values) < inf])
    return ends
