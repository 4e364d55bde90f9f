"""A saved world as readable JSON. It needs none of the game's code."""

import json
from base64 import b64encode
from math import isfinite
from typing import Any

import msgspec

from .format import SavedWorld, SaveError, Versioned, require_readable

_FLOAT = "$float"
"""JSON has no NaN or infinity, so one is written as `{"$float": "nan"}`."""


def to_json(world: SavedWorld) -> str:
    """With an entity on each line, so that two exports can be compared."""
    plain = msgspec.to_builtins(world, builtin_types=[bytes])
    lines = [json.dumps(_escaped(entity), ensure_ascii=False) for entity in plain["entities"]]
    return (
        f'{{\n  "format": {world.format},\n  "header": {json.dumps(plain["header"])},\n'
        '  "entities": [\n    ' + ",\n    ".join(lines) + "\n  ]\n}\n"
    )


def from_json(data: bytes) -> SavedWorld:
    try:
        plain = json.loads(data, object_hook=_unescaped)
        require_readable(msgspec.convert(plain, Versioned).format)
        world = msgspec.convert(plain, SavedWorld)
        msgspec.msgpack.encode(world)  # finds an int or a string that cannot be stored
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise SaveError(f"it is not an exported world: {error}") from None
    ids = [entity.id for entity in world.entities]
    if len(set(ids)) != len(ids) or 1 not in ids:
        raise SaveError("each entity needs an id of its own, and the world itself is id 1")
    world.header.id_ceiling = max(world.header.id_ceiling, *ids)
    return world


def _escaped(value: Any) -> Any:
    if isinstance(value, float) and not isfinite(value):
        return {_FLOAT: str(value)}
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, list | tuple):
        return [_escaped(item) for item in value]
    if isinstance(value, dict):
        escaped = {key: _escaped(item) for key, item in value.items()}
        # A game's own dict with that one key is written in a dict's other form, as pairs.
        return [list(pair) for pair in escaped.items()] if list(value) == [_FLOAT] else escaped
    return value


def _unescaped(members: dict[str, Any]) -> Any:
    return float(members[_FLOAT]) if list(members) == [_FLOAT] else members
