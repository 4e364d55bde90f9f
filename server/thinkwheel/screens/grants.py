"""Checking what a client put in a grant's placeholders against what it was shown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from thinkwheel_protocol import ErrorCode, HandlerError, RpcError
from thinkwheel_protocol.errors import BadValue, shown
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.signature import canonical_parameters
from thinkwheel_protocol.ui.bindings import handle_of, same
from thinkwheel_protocol.ui.formatting import is_number
from thinkwheel_protocol.ui.node import TILES, Node, Trail, walk
from thinkwheel_protocol.ui.values import Binding, Cell, Dragged, Item, Point, Value
from thinkwheel_protocol.values.plain import Layer, to_canonical

from ..model.actor import Actor
from ..model.engine import engine_of
from ..model.registry import Registry
from ..replication.viewer import Viewer
from ..trees.structure import shared_depth
from .bindings import Bindings
from .controls import could_hold
from .modals import is_shut_out
from .screen import Granted, Screen

_SWITCHES = ("visible", "enabled")


def arguments_for(
    grant: Granted,
    given: Mapping[str, Any],
    viewer: Viewer,
    screens: Sequence[Screen],
    registry: Registry,
) -> tuple[Actor, dict[str, Any]]:
    """Raises RpcError, in words that say nothing of the parameters that the server bound."""
    placeholders = placeholders_of(grant.handler)
    if extra := [name for name in given if name not in placeholders]:
        raise RpcError(f"{shown(extra[0])} is not yours to fill in", ErrorCode.UNKNOWN_PARAMETER)
    if lacking := [name for name in placeholders if name not in given]:
        raise RpcError(f"{lacking[0]!r} needs a value", ErrorCode.MISSING_PARAMETER)
    try:
        target = registry.find(grant.target_id)
        assert grant.rpc is not None
        signature = grant.rpc.signature
        bound = {n: value for n, value in grant.handler.parameters.items() if n not in placeholders}
        arguments = signature.load(bound, registry, partial=True)
    except (BadValue, HandlerError):
        raise RpcError("what that control acts on is gone", ErrorCode.NO_TARGET) from None
    try:
        given = canonical_parameters(signature.title, given)
        if grant.is_release:  # its press was checked, and it is owed whatever shows now
            _check_points(grant, given)
        else:
            _check_offered(grant, given, viewer, screens, registry)
        for name, value in given.items():
            placeholder = placeholders[name]
            if isinstance(placeholder, Cell):
                value = _accepted_cell(grant, placeholder, value, viewer)
                if value is None:
                    raise _not_shown(name, given)
            # An id that the server itself listed may be of an entity that is out of view.
            scope = registry if isinstance(placeholder, (Item, Dragged)) else viewer
            arguments |= signature.load({name: value}, scope, partial=True)
    except HandlerError as error:
        raise RpcError(str(error), error.code) from None
    return target, arguments


def _check_points(grant: Granted, given: Mapping[str, Any]) -> None:
    for name, placeholder in placeholders_of(grant.handler).items():
        if isinstance(placeholder, Point) and not _is_point(placeholder, given[name]):
            raise _not_shown(name, given)


def _check_offered(
    grant: Granted,
    given: Mapping[str, Any],
    viewer: Viewer,
    screens: Sequence[Screen],
    registry: Registry,
) -> None:
    """The control is within the player's reach, and could have given these values."""
    bindings = Bindings(viewer)
    screen = next(each for each in screens if grant.token in each.grants)
    if is_shut_out(grant.trail, screen, screens, bindings):
        raise RpcError("that control is behind a dialog", ErrorCode.FORBIDDEN)
    _check_shown(grant, given, bindings)
    for name, placeholder in placeholders_of(grant.handler).items():
        if isinstance(placeholder, Dragged):
            offers = _draggable(viewer, screens, registry, given[name])
            if not any(_is(data, given[name]) for data in offers):
                raise _not_shown(name, given)


def _check_shown(grant: Granted, given: Mapping[str, Any], bindings: Bindings) -> None:
    """In a List, one node is many controls. The values must all fit the same one."""
    misfit = None
    placeholders = placeholders_of(grant.handler).items()
    item = next((name for name, each in placeholders if isinstance(each, Item)), None)
    only = None if item is None else lambda row: _is(row, given[item])
    for row in bindings.rows(grant.trail, only=only):
        misfits = (
            n
            for n, placeholder in placeholders
            if not _fits(grant, n, placeholder, given[n], row, bindings)
        )
        misfit = next(misfits, None)
        if misfit is None:
            break
    else:
        if misfit is None and any(True for _ in bindings.rows(grant.trail)):
            misfit = item
        if misfit is None:
            raise RpcError("that control is hidden or disabled", ErrorCode.FORBIDDEN)
        raise _not_shown(misfit, given)


def _not_shown(name: str, given: Mapping[str, Any]) -> RpcError:
    problem = f"{name!r}: {shown(given[name])} is not something that you were offered"
    return RpcError(problem, ErrorCode.INVALID_PARAMETER)


def _fits(
    grant: Granted, name: str, placeholder: object, value: Any, row: Any, bindings: Bindings
) -> bool:
    match placeholder:
        case Item():
            return _is(row, value)
        case Point():
            return _is_point(placeholder, value)
        case Cell() if grant.trail[-1].type == TILES:
            layer = bindings.prop(grant.trail[-1], "cells", row)
            return isinstance(layer, Layer) and _nearest_cell(placeholder, value, layer) == value
        case Value():
            control = grant.controls[name]
            apart = control[shared_depth(control, grant.trail) - 1 : -1]
            in_other_rows = any(node.type == "List" for node in apart)
            rows = bindings.rows(control, ignoring=_SWITCHES) if in_other_rows else [row]
            is_frozen = name in grant.frozen
            return any(could_hold(control[-1], value, each, bindings, is_frozen) for each in rows)
    return True


def _is_point(placeholder: Point, value: Any) -> bool:
    if placeholder.axis is not None:
        return is_number(value)
    return isinstance(value, list) and len(value) == 2 and all(map(is_number, value))


def _accepted_cell(grant: Granted, placeholder: Cell, value: Any, viewer: Viewer) -> Any:
    """None if it is refused. A release is owed wherever the pointer is, so it gets the nearest."""
    is_of_layer = grant.trail[-1].type == TILES
    if is_of_layer and not grant.is_release:
        return value  # it has been checked with its row
    grid = _layer_shown(grant, viewer) if is_of_layer else engine_of(viewer.player).space.tile_map
    nearest = _nearest_cell(placeholder, value, grid)
    return nearest if grant.is_release or (grid is not None and nearest == value) else None


def _layer_shown(grant: Granted, viewer: Viewer) -> Layer | None:
    bindings = Bindings(viewer)
    row = next(bindings.rows(grant.trail, ignoring=_SWITCHES), None)
    layer = bindings.prop(grant.trail[-1], "cells", row)
    return layer if isinstance(layer, Layer) else None


def _nearest_cell(placeholder: Cell, value: Any, grid: Any) -> Any:
    """The cell, column or row of a map or layer that is nearest to a value, if that is one."""
    sides = (1, 1) if grid is None else (grid.columns, grid.rows)
    if placeholder.axis is not None:
        return min(max(value, 0), sides[placeholder.axis] - 1) if type(value) is int else None
    if not (isinstance(value, list) and [*map(type, value)] == [int, int]):
        return None
    return [min(max(each, 0), side - 1) for each, side in zip(value, sides, strict=True)]


def _is(offered: Any, value: Any) -> bool:
    if type(offered) in (str, int) and offered != value:
        return False
    try:
        return same(to_canonical(handle_of(offered)), value)
    except BadValue:  # a NaN, which no call can carry
        return False


def _draggable(
    viewer: Viewer, screens: Sequence[Screen], registry: Registry, value: Any
) -> Iterator[Any]:
    """The `drag_data` of what this player can pick up, as far as it might equal `value`."""
    for screen in screens:
        yield from _drag_data(screen.draggable, Bindings(viewer))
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
        if sources.get(type(entity)) and entity.parent is None and viewer.seen(entity.id):
            yield from _drag_data(sources[type(entity)], Bindings(viewer, entity.id))


def _drag_data(trails: list[Trail], bindings: Bindings) -> Iterator[Any]:
    for trail in trails:
        for row in bindings.rows(trail):
            if (data := bindings.prop(trail[-1], "drag_data", row)) is not None:
                yield data
