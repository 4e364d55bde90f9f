"""What a client is told about the server's classes. Nothing server-only is in it."""

from typing import Any

from msgspec import Struct

from ..prediction.program import Program
from ..signature import Signature
from ..space.shapes import Shape
from ..values.composites import ValueType


class FieldSchema(Struct, omit_defaults=True):
    name: str
    type: ValueType
    owner_only: bool = False
    smooth: bool = False
    wraps_at: float = 0
    """If it is above 0, values this far apart mean the same, as 0 and 360 degrees do."""
    chunked: bool = False
    """Whether it holds layers of tiles, whose cells come in rows of their own."""


class ClassSchema(Struct, omit_defaults=True):
    name: str
    bases: tuple[str, ...]
    fields: tuple[FieldSchema, ...]
    """In wire order: field n is bit n of a row's mask."""
    rpcs: dict[str, Signature]
    latest: tuple[str, ...] = ()
    """The rpcs whose newest call replaces the others. None is sent again after a resume."""
    look: Any = None
    is_map: bool = False
    """Whether it is our TileMap, or a subclass. A game may have its own class of that name."""
    step: Program | None = None
    """Its predicted method."""
    shapes: tuple[tuple[int, Shape | None], ...] = ()
    """What a predicted `slide` needs to know of this class and earlier ones: each one's number and
    its shape, or None if that is in its field `shape`."""
    columns: tuple[FieldSchema, ...] = ()
    """A swarm's, but for `ids`. Their values come in blocks."""
    send_rate: float = 0
    """The most blocks that a swarm sends in a real second."""


class InterfaceSchema(Struct):
    name: str
    functions: dict[str, Signature]


REPLICA_NAMES = frozenset(
    {"id", "class_name", "is_a", "alive", "owner", "parent", "call", "send", "subscribe",
     "snapshot", "interpolated", "constructor"}
)  # fmt: skip
"""Names that the SDKs use on a replica entity, and so that no field may have."""
