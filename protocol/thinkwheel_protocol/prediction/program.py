"""A predicted method, as data. docs/wire-protocol.md lists the operations."""

from typing import Any

from msgspec import Struct

from ..signature import Signature

Code = Any
"""A literal, or a list of an operation's name and its operands."""


class Program(Struct, omit_defaults=True):
    signature: Signature
    first: tuple[Any, ...]
    """Each parameter's value before any input."""
    resting: dict[str, Any]
    """The axes and buttons, with their values at rest. The others stay as last given."""
    functions: tuple[Code, ...]
    """The method, then those that it calls. Their first locals are their parameters."""
    reads: tuple[str, ...] = ()
    """Of the entity's own fields."""
    writes: tuple[str, ...] = ()
    world_reads: tuple[str, ...] = ()
    slides: bool = False
    reads_map: bool = False
    """Other than by sliding."""
    kept_in: dict[str, str] = {}
    """The settings that the method copies to a field. Each begins as that field is, if it can."""
