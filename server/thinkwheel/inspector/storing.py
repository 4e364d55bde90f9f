"""The places in a field that can take a handler, and putting one there."""

from __future__ import annotations

import logging
from itertools import islice
from typing import Any

import msgspec

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import title_of
from thinkwheel_protocol.values.composites import (
    DictType,
    HandlerType,
    ListType,
    not_optional,
)
from thinkwheel_protocol.values.scalars import BaseType, StrType

from ..hosting.runtime import Runtime
from ..scheduling.inputs import Input, Kind
from .display import Node, items_of, member_names
from .handlers import load
from .messages import Problem, Store

logger = logging.getLogger("thinkwheel.inspector")


def mark_places(node: Node, value: Any, of: BaseType, path: list[int]) -> None:
    """Say which of the shown values can take a handler: "one", "more", or "keyed" for a dict."""
    of = not_optional(of)
    if isinstance(of, HandlerType):
        if value is None:
            node |= {"path": path, "takes": "one"}
        return
    if _takes_handlers(of):
        node |= {"path": path, "takes": "more"}
    elif isinstance(of, DictType) and isinstance(of.key, StrType) and _takes_handlers(of.item):
        node |= {"path": path, "takes": "keyed"}
    if "items" in node and isinstance(value, list | tuple | dict | msgspec.Struct):
        for at, ((_, child), (_, item)) in enumerate(
            zip(node["items"], items_of(value), strict=False)
        ):
            if (inner := _type_at(of, at)).holds(HandlerType):
                mark_places(child, item, inner, [*path, at])


def store(runtime: Runtime, request: Store) -> dict[str, Any]:
    """Refused if the game has changed the handler there. Returns the place where it now is."""
    handler, actor = load(runtime, request.handler), runtime.registry.find(request.entity)
    if request.field not in actor._layout.fields:
        raise Problem(f"{actor!r} has no field {request.field!r}")
    place = list(request.path)

    def added(value: Any, of: BaseType) -> Any:
        match of := not_optional(of):
            case ListType():
                place.append(len(value or ()))
                return [*(value or ()), added(None, of.item)]
            case DictType() if request.key is not None:
                if request.key in (value or {}):
                    raise Problem(f"{actor!r}.{request.field} has the key {request.key!r} already")
                place.append(len(value or ()))
                return {**(value or {}), request.key: added(None, of.item)}
        if value is not None:
            raise LookupError
        return handler

    def changed(value: Any, of: BaseType, path: list[int]) -> Any:
        if not path and request.was is None:
            return added(value, of)
        if not path:
            if not isinstance(value, FunctionHandler) or value.to_json() != request.was:
                raise LookupError
            return handler
        if isinstance(value, FunctionHandler) or not isinstance(
            value, list | tuple | dict | msgspec.Struct
        ):
            raise LookupError
        at = path[0]
        for _, item in islice(items_of(value), at, at + 1):
            return _with_item(value, at, changed(item, _type_at(not_optional(of), at), path[1:]))
        raise LookupError

    field = actor._layout.fields[request.field]
    try:
        value = changed(getattr(actor, field.name), field.type, request.path)
    except LookupError:
        raise Problem(f"{actor!r}.{field.name} has changed since it was opened") from None
    input = Input(None, Kind.INSPECTOR, actor, field.name, value)
    runtime.inputs.run(input, setattr, actor, field.name, value)
    logger.info("stored %s in %r.%s in %s", title_of(handler), actor, field.name, runtime)
    return {"path": place, "was": handler.to_json()}


def _takes_handlers(of: BaseType) -> bool:
    of = not_optional(of)
    return isinstance(of, HandlerType) or (isinstance(of, ListType) and _takes_handlers(of.item))


def _type_at(of: BaseType, at: int) -> BaseType:
    """A Transient field's type is Any, which has no parts, and so has each value in it."""
    if isinstance(of, ListType | DictType):
        return of.item
    return of.parts[at] if of.parts else of


def _with_item(value: Any, at: int, item: object) -> Any:
    if names := member_names(value):
        if isinstance(value, msgspec.Struct):
            return msgspec.structs.replace(value, **{names[at]: item})
        return value._replace(**{names[at]: item})
    if isinstance(value, dict):
        return {**value, list(value)[at]: item}
    items = [*value[:at], item, *value[at + 1 :]]
    return tuple(items) if isinstance(value, tuple) else items
