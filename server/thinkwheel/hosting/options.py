"""Checking a world's `Options` and `JoinOptions`."""

from typing import Any

from msgspec import Struct

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.values.annotations import call_type
from thinkwheel_protocol.values.composites import ValueType
from thinkwheel_protocol.values.plain import NO_WORLD, to_canonical


def options_type(declared: type[Struct]) -> ValueType:
    return call_type(declared, finite=True)


def load_options(declared: type[Struct], given: object) -> Any:
    """From an instance of the Struct, a mapping or None. Raises BadValue."""
    try:
        plain = {} if given is None else to_canonical(given)
        return options_type(declared).load(plain, NO_WORLD)
    except BadValue as error:
        raise located(error, "options") from None
