"""A saved world as readable JSON. It needs none of the game's code."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from math import isfinite
from typing import Any

import msgspec

from thinkwheel_protocol import FunctionHandler, HandlerError

from .format import (
    FORMAT_VERSION,
    WORLD_ID,
    Header,
    Part,
    SavedEntity,
    SavedEnum,
    SavedWorld,
    SaveError,
    Versioned,
    require_readable,
)
from .mail import enums_of, with_enums

_FLOAT = "$float"
"""JSON has no NaN or infinity, so one is written as `{"$float": "nan"}`."""
_LIKE_FLOAT = re.compile(r"\$+float")
"""A game's own key that is spelled so gets one more `$`."""
MAX_IMPORTED_ID = 2**52


class Export(Part):
    format: int
    world: str
    name: str
    header: Header
    entities: list[SavedEntity]
    enums: list[SavedEnum] = []
    mail: list[FunctionHandler[Any]] = []
    """What other worlds have sent, and it has yet to execute."""
    mail_enums: list[list[SavedEnum]] = []
    """Those that each was sent with, in the same order."""

    @property
    def saved(self) -> SavedWorld:
        return SavedWorld(self.header, self.entities, self.enums)

    @property
    def packed_mail(self) -> list[bytes]:
        enums = self.mail_enums or [[]] * len(self.mail)
        return list(map(with_enums, map(FunctionHandler.to_msgpack, self.mail), enums))


def to_json(saved: SavedWorld, world: str, name: str, mail: Sequence[bytes] = ()) -> str:
    """With an entity on each line, so that two exports can be compared."""
    try:
        parts = {"format": FORMAT_VERSION, "world": world, "name": name}
        parts |= msgspec.to_builtins(saved, builtin_types=[bytes])
        parts["mail"] = [msgspec.msgpack.decode(handler) for handler in mail]
        if any(enums := list(map(enums_of, mail))):
            parts["mail_enums"] = msgspec.to_builtins(enums)
        lines = [f'"{key}": {_spread(part)}' for key, part in _escaped(parts).items()]
    except (ValueError, TypeError, RecursionError) as error:  # MessagePack holds more than a save
        raise SaveError(f"it is damaged: {error}") from None
    return "{\n  " + ",\n  ".join(lines) + "\n}\n"


def from_json(data: bytes) -> Export:
    try:
        plain = json.loads(data, object_pairs_hook=_unescaped)
        require_readable(msgspec.convert(plain, Versioned).format)
        export = msgspec.convert(plain, Export)
        msgspec.msgpack.encode(export)  # finds an int or a string that cannot be stored
    except (ValueError, TypeError, OverflowError, RecursionError, HandlerError) as error:
        raise SaveError(f"it is not an exported world: {error}") from None
    if len(export.mail_enums) not in (0, len(export.mail)):
        raise SaveError("`mail_enums` needs an entry for each handler in `mail`")
    ids = [entity.id for entity in export.entities]
    if len(set(ids)) != len(ids) or WORLD_ID not in ids:
        raise SaveError("each entity needs an id of its own, and the world itself is id 1")
    export.header.id_ceiling = max(export.header.id_ceiling, *ids)
    if export.header.id_ceiling > MAX_IMPORTED_ID:
        raise SaveError(f"an id can be at most {MAX_IMPORTED_ID}")
    return export


def _spread(part: Any) -> str:
    if isinstance(part, list) and part:
        items = (json.dumps(item, ensure_ascii=False) for item in part)
        return "[\n    " + ",\n    ".join(items) + "\n  ]"
    return json.dumps(part, ensure_ascii=False)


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
