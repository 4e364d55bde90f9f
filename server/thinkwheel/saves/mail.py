"""Executing a handler from another world, which may have been sent by older code."""

from contextlib import suppress
from inspect import iscoroutine
from typing import Any

from msgspec import msgpack

from thinkwheel_protocol import FunctionHandler, HandlerError
from thinkwheel_protocol.handler import handler_from_plain, prepare_call

from ..model.engine import engine_of
from ..model.world import World
from .migrating import Dropped, Migrator
from .names import Names


def execute_mail(world: World[Any], data: bytes) -> None:
    """Mail does not say which migrations it is past, so they apply only if it needs them."""
    plain = msgpack.decode(data)
    handler = handler_from_plain(plain)
    if world.migrations and not _fits(world, handler):
        try:
            plain = Migrator(Names(type(world), {}), lambda _: type(world)).handler(plain)
        except Dropped:
            return
        handler = handler_from_plain(plain)
    if iscoroutine(result := world.execute(handler)):
        world.start_task(result)


def _fits(world: World[Any], handler: FunctionHandler[Any]) -> bool:
    with suppress(HandlerError):
        prepare_call(handler, engine_of(world).target_of(handler, world))
        return True
    return False
