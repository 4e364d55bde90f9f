"""A handler from another world, which may have been sent by older code."""

from collections.abc import Mapping
from contextlib import suppress
from inspect import iscoroutine
from typing import Any

from msgspec import convert, msgpack

from thinkwheel_protocol import FunctionHandler, HandlerError
from thinkwheel_protocol.handler import handler_from_plain, prepare_call

from ..model.engine import engine_of
from ..model.world import World
from .enums import EnumChanges
from .format import SavedEnum
from .migrating import Migrator
from .names import Dropped, Names

_MAP, _ARRAY = 0x80, 0x90  # in MessagePack, plus a count below 16
_KEY = msgpack.encode("function")


def with_enums(handler: bytes, enums: list[SavedEnum]) -> bytes:
    """Release 0.1 refuses a handler with a key that it does not know, and the mail is then lost.

    So the enums come first, under a key that the handler repeats. A reader keeps the later value.
    """
    if not enums or handler.startswith(_KEY, 1):
        return handler
    return bytes([handler[0] + 1]) + _KEY + msgpack.encode(enums) + handler[1:]


def enums_of(data: bytes) -> list[SavedEnum]:
    if not data.startswith(_KEY, 1):
        return []
    _, enums, *_ = msgpack.decode(bytes([_ARRAY + 2 * (data[0] - _MAP)]) + data[1:])
    return convert(enums, list[SavedEnum])


def execute_mail(world: World[Any], data: bytes) -> None:
    """Mail does not say which migrations it is past, so they apply only if it needs them."""
    plain, enums, cls = msgpack.decode(data), enums_of(data), type(world)

    def migrated(past: Mapping[str, str | None]) -> FunctionHandler[Any]:
        changes = EnumChanges(enums, Names(cls, {}), is_mail=True)
        return handler_from_plain(Migrator(Names(cls, past), changes, lambda _: cls).handler(plain))

    try:
        handler = migrated(past=world.migrations) if enums else handler_from_plain(plain)
        if world.migrations and not _fits(world, handler):
            handler = migrated(past={})
    except Dropped:
        return
    if iscoroutine(result := world.execute(handler)):
        world.start_task(result)


def _fits(world: World[Any], handler: FunctionHandler[Any]) -> bool:
    with suppress(HandlerError):
        prepare_call(handler, engine_of(world).target_of(handler, world))
        return True
    return False
