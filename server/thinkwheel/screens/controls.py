"""The values that each kind of control lets a player choose."""

from typing import Any

from thinkwheel_protocol.ui.node import Trail

from .sight import Sight


def same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def could_hold(trail: Trail, value: Any, row: Any, sight: Sight, is_frozen: bool) -> bool:
    return False
