"""Annotations that say how a value is stored and who receives it."""

from math import isfinite
from typing import Annotated, Literal, TypeVar

from msgspec import Meta

T = TypeVar("T")

F32 = Annotated[float, Meta(extra={"format": "f32"})]
"""A float of 32 bits. It is rounded at assignment."""
I8 = Annotated[int, Meta(extra={"format": "i8"})]
"""A signed integer of 8 bits."""
I16 = Annotated[int, Meta(extra={"format": "i16"})]
"""A signed integer of 16 bits."""
I32 = Annotated[int, Meta(extra={"format": "i32"})]
"""A signed integer of 32 bits."""
I64 = Annotated[int, Meta(extra={"format": "i64"})]
"""A signed integer of 64 bits."""
U8 = Annotated[int, Meta(extra={"format": "u8"})]
"""An unsigned integer of 8 bits."""
U16 = Annotated[int, Meta(extra={"format": "u16"})]
"""An unsigned integer of 16 bits."""
U32 = Annotated[int, Meta(extra={"format": "u32"})]
"""An unsigned integer of 32 bits."""
U64 = Annotated[int, Meta(extra={"format": "u64"})]
"""An unsigned integer of 64 bits."""

OwnerOnly = Annotated[T, Meta(extra={"visibility": "owner"})]
"""A field that only the entity's owner, and those in its `shared_with`, receive."""
ServerOnly = Annotated[T, Meta(extra={"visibility": "server"})]
"""A field that is part of the world's state, and that no client receives."""
Transient = Annotated[T, Meta(extra={"visibility": "transient"})]
"""A bare attribute of any type: not checked, not sent, not part of the world's state."""
Smooth = Annotated[T, Meta(extra={"smooth": True})]
"""A number field that clients interpolate between frames."""


def fixed_point(step: float, *, bits: Literal[8, 16, 32] = 32) -> Meta:
    """Store a float as a signed count of steps: `Annotated[float, fixed_point(0.05, bits=16)]`."""
    if not (isfinite(step) and step > 0):
        raise ValueError(f"a fixed-point step must be above 0, not {step}")
    if bits not in (8, 16, 32):
        raise ValueError(f"a fixed-point number has 8, 16 or 32 bits, not {bits}")
    return Meta(extra={"format": f"i{bits}", "step": float(step)})


def wraps_at(turn: float) -> Meta:
    """Make a field a Smooth angle that turns the short way: `Annotated[F32, wraps_at(360)]`."""
    if not (isfinite(turn) and turn > 0):
        raise ValueError(f"an angle wraps at a number above 0, not {turn}")
    return Meta(extra={"smooth": True, "wraps_at": float(turn)})
