"""An entity class's `look`. Every client gets the same one, so it holds rpcs and no grants."""

from __future__ import annotations

from functools import partial
from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import title_of
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.ui.wire import to_wire

from ..classes.layout import layout_of
from .checking import check_tree
from .paths import ActorClass, Paths
from .structure import Fault


def check_look(cls: ActorClass, *, is_early: bool = True) -> None:
    """What involves classes that may be defined later is left until it is no longer early."""
    look = _look_of(cls)
    if look is None:
        return
    title = f"{cls.__name__}.look"
    columns = {column.name: column for column in layout_of(cls).columns}
    if not (cls._axes or columns):
        raise TypeError(f"{title}: only a Spatial has a place to be drawn at")

    def class_of(binding: Binding) -> ActorClass:
        if binding.source != "this":
            raise Fault("a look is shared by every instance, so it binds only to ui.this")
        return cls

    paths = Paths(cls, class_of, is_early=is_early)
    try:
        check_tree(title, look, paths, partial(_rpc_signature, cls, paths=paths), columns=columns)
    except ValueError as error:  # like every other fault in a class's definition
        raise TypeError(str(error)) from None


def look_for_clients(cls: ActorClass) -> list[Any] | None:
    check_look(cls, is_early=False)
    look = _look_of(cls)
    return None if look is None else to_wire(look)


def _look_of(cls: ActorClass) -> Any:
    return getattr(cls, "look", None) if cls._has_owner else None  # on a world, it is a free name


def _rpc_signature(
    cls: ActorClass, handler: FunctionHandler[Any], paths: Paths
) -> Signature | None:
    """A look's handler runs on its entity, or else on the world or the player who fired it."""
    kind = handler.target_class
    if handler.target is not None:
        raise Fault(f"{title_of(handler)} is bound to one entity, but a look is shared")
    if kind in cls._kinds:
        targets = [cls]
    else:
        targets = [c for c in paths.classes_of(kind) if c._kinds & {"World", "Player"}]
    for target in targets:
        if rpc := layout_of(target).rpcs.get(handler.function):
            return rpc.signature
    if paths.is_early and kind not in cls._kinds:
        return None
    if not targets:
        raise Fault(f"{title_of(handler)} must be an rpc of {cls.__name__}, a world or a player")
    raise Fault(f"{title_of(handler)} must be an @rpc, since any client can call what is in a look")
