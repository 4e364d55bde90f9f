"""A saved world as readable JSON. It needs none of the game's code."""

import json
import re
from base64 import b64encode
from math import isfinite
from typing import Any

import msgspec

from .format import WORLD_ID, SavedWorld, SaveError, Versioned, require_readable

_FLOAT = "$float"
"""JSON has no NaN or infinity, so one is written as `{"$float": "nan"}`."""
_LIKE_FLOAT = re.compile(r"\$+float")
"""A game's own key that is spelled so gets one more `$`."""
MAX_IMPORTED_ID = 2**52


def to_json(world: SavedWorld) -> str:
    """With an entity on each line, so that two exports can be compared."""
    try:
        plain = _escaped(msgspec.to_builtins(world, builtin_types=[bytes]))
    except (TypeError, RecursionError) as error:  # MessagePack can hold more than a save ever does
        raise SaveError(f"it is damaged: {error}") from None
    header, *lines = (
        json.dumps(part, ensure_ascii=False) for part in (plain["header"], *plain["entities"])
    )
    return (
        f'{{\n  "format": {world.format},\n  "header": {header},\n'
        '  "entities": [\n    ' + ",\n    ".join(lines) + "\n  ]\n}\n"
    )


def from_json(data: bytes) -> SavedWorld:
    try:
        plain = json.loads(data, object_pairs_hook=_unescaped)
        require_readable(msgspec.convert(plain, Versioned).format)
        world = msgspec.convert(plain, SavedWorld)
        msgspec.msgpack.encode(world)  # finds an int or a string that cannot be stored
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise SaveError(f"it is not an exported world: {error}") from None
    ids = [entity.id for entity in world.entities]
    if len(set(ids)) != len(ids) or WORLD_ID not in ids:
        raise SaveError("each entity needs an id of its own, and the world itself is id 1")
    world.header.id_ceiling = max(world.header.id_ceiling, *ids)
    if world.header.id_ceiling > MAX_IMPORTED_ID:
        raise SaveError(f"an id can be at most {MAX_IMPORTED_ID}")
    return world


def _escaped(value: Any) -> Any:
    if isinstance(value, float) and not isfinite(value):
        return {_FLOAT: str(value)}
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, list | tuple):
        return [_escaped(item) for item in value]
    if isinstance(value, dict):
        return {"$" * _is_like_float(key) + key: _escaped(item) for key, item in value.items()}
    return value


def _unescaped(pairs: list[tuple[str, Any]]) -> Any:
    if len(pairs) == 1 and pairs[0][0] == _FLOAT:
        return float(pairs[0][1])
    members = {}
    for key, item in pairs:
        if (key := key[_is_like_float(key) :]) in members:
            raise ValueError(f"an object has the key {key!r} twice")
        members[key] = item
    return members


def _is_like_float(key: str) -> bool:
    return _LIKE_FLOAT.fullmatch(key) is not None
