"""Checking what a client put in a grant's blanks against what it was shown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import ErrorCode, HandlerError, RpcError
from thinkwheel_protocol.errors import BadValue, shown
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.signature import canonical_parameters
from thinkwheel_protocol.ui.formatting import is_number
from thinkwheel_protocol.ui.node import Node, Trail, walk
from thinkwheel_protocol.ui.values import Binding, Dragged, Item, Point, Value
from thinkwheel_protocol.values.plain import to_canonical

from .controls import could_hold
from .shape import shared_depth
from .sight import Entry, Sight, same

if TYPE_CHECKING:
    from ..hosting.session import Session
    from ..model.actor import Actor
    from .screen import Granted


def arguments_for(
    grant: Granted, filled: Mapping[str, Any], session: Session
) -> tuple[Actor, dict[str, Any]]:
    """Raises RpcError, in words that say nothing of the parameters that the server bound."""
    registry, blanks = session.runtime.registry, placeholders_of(grant.handler)
    if extra := [name for name in filled if name not in blanks]:
        raise RpcError(f"{shown(extra[0])} is not yours to fill in", ErrorCode.UNKNOWN_PARAMETER)
    if lacking := [name for name in blanks if name not in filled]:
        raise RpcError(f"{lacking[0]!r} needs a value", ErrorCode.MISSING_PARAMETER)
    try:
        target = registry.find(grant.target_id)
        assert grant.rpc is not None
        signature = grant.rpc.signature
        bound = {n: value for n, value in grant.handler.parameters.items() if n not in blanks}
        arguments = signature.load(bound, registry, partial=True)
    except (BadValue, HandlerError):
        raise RpcError("what that control acts on is gone", ErrorCode.NO_TARGET) from None
    try:
        filled = canonical_parameters(signature.title, filled)
        if not grant.is_release:  # its press was checked, and it is owed whatever shows now
            _check_shown(grant, filled, Sight(session))
        for name, value in filled.items():
            # An id that the server itself listed may be of an entity that is out of view.
            scope = registry if isinstance(blanks[name], Item | Dragged) else session
            arguments |= signature.load({name: value}, scope, partial=True)
    except HandlerError as error:
        raise RpcError(str(error), error.code) from None
    return target, arguments


def _check_shown(grant: Granted, filled: Mapping[str, Any], sight: Sight) -> None:
    """In a List, one node is many controls. The values must all fit the same one."""
    misfit = None
    blanks = sorted(
        placeholders_of(grant.handler).items(), key=lambda b: not isinstance(b[1], Item)
    )
    for row in sight.rows(grant.trail):
        misfits = (n for n, blank in blanks if not _fits(grant, n, blank, filled[n], row, sight))
        misfit = next(misfits, None)
        if misfit is None:
            break
    else:
        if misfit is None:
            raise RpcError("that control is hidden or disabled", ErrorCode.FORBIDDEN)
        raise _not_shown(misfit, filled)
    for name, blank in blanks:
        if isinstance(blank, Dragged) and not any(
            _is(data, filled[name]) for data in _draggable(sight.session, filled[name])
        ):
            raise _not_shown(name, filled)


def _not_shown(name: str, filled: Mapping[str, Any]) -> RpcError:
    problem = f"{name!r}: {shown(filled[name])} is not something that you were offered"
    return RpcError(problem, ErrorCode.INVALID_PARAMETER)


def _fits(grant: Granted, name: str, blank: object, value: Any, row: Any, sight: Sight) -> bool:
    match blank:
        case Item():
            return _is(row, value)
        case Point(axis=None):
            return isinstance(value, list) and len(value) == 2 and all(map(is_number, value))
        case Point():
            return is_number(value)
        case Value():
            control = grant.controls[name]
            apart = control[shared_depth(control, grant.trail) - 1 : -1]
            in_other_rows = any(node.type == "List" for node in apart)
            rows = sight.rows(control, even_if_off=True) if in_other_rows else [row]
            is_frozen = name in grant.frozen
            return any(could_hold(control[-1], value, each, sight, is_frozen) for each in rows)
    return True


def _is(offered: Any, value: Any) -> bool:
    try:
        return same(to_canonical(offered.key if isinstance(offered, Entry) else offered), value)
    except BadValue:  # a NaN, which no call can carry
        return False


def _draggable(session: Session, value: Any) -> Iterator[Any]:
    """The `drag_data` of what this player can pick up, as far as it might equal `value`."""
    for screen in session.player._seat.screens:
        yield from _drag_data(screen.draggable, Sight(session))
    registry = session.runtime.registry
    sources = {
        cls: [trail for trail in walk(cls.look) if "drag_data" in trail[-1].props]
        for cls in registry.catalog.enter_headers
        if hasattr(cls, "look") and isinstance(cls.look, Node)
    }
    data = [trail[-1].props["drag_data"] for trails in sources.values() for trail in trails]
    if any(each != Binding("this") for each in data):
        candidates = list(registry.entities.values())
    else:  # the usual case needs no search
        is_id = type(value) is int and value in registry.entities
        candidates = [registry.entities[value]] if is_id else []
    for entity in candidates:
        if sources.get(type(entity)) and entity.parent is None and session.seen(entity.id):
            yield from _drag_data(sources[type(entity)], Sight(session, entity))


def _drag_data(trails: list[Trail], sight: Sight) -> Iterator[Any]:
    for trail in trails:
        for row in sight.rows(trail):
            if (data := sight.prop(trail[-1], "drag_data", row)) is not None:
                yield data
