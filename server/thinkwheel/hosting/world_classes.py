"""Checking the World classes that a server is given."""

import sys
from collections.abc import Iterable
from inspect import iscoroutinefunction, isgeneratorfunction, signature
from itertools import chain
from types import ModuleType
from typing import Any

from ..classes.layout import descendants, layout_of
from ..model.catalog import Catalog
from ..model.metaclass import ActorMeta
from ..model.spectator import Spectators, spectators_of
from ..model.world import World


def check_worlds(world_classes: Iterable[type[World[Any]]]) -> dict[str, type[World[Any]]]:
    """The classes by name. Finds, before any client does, what would stop a world from opening."""
    classes: dict[str, type[World[Any]]] = {}
    for cls in world_classes:
        if isinstance(cls, World):
            raise TypeError(f"pass the class {type(cls).__name__} itself, not an instance of it")
        if not (isinstance(cls, type) and issubclass(cls, World)):
            raise TypeError(f"expected a subclass of World, not {cls!r}")
        if classes.setdefault(cls.__name__, cls) is not cls:
            raise ValueError(f"two worlds are named {cls.__name__}")
        Catalog(cls, cls._player_class)
        _check_spectators(cls)
        for made_by_server in (cls, cls._player_class):
            for field in layout_of(made_by_server).fields.values():
                if field.required:
                    raise TypeError(f"{made_by_server.__name__}.{field.name} needs a default")
    if not classes:
        raise ValueError("a server needs at least one World class")
    worlds = list(classes.values())
    check_steps(worlds, [cls for world in worlds for cls in _classes_near(world)])
    return classes


def check_steps(worlds: list[type[World[Any]]], classes: Iterable[type]) -> None:
    """A predicted method must suit one of the worlds, or another whose module names its class."""
    for cls in classes:
        if "_layout" in vars(cls) and layout_of(cls).step:  # an unused class may never have one
            from ..prediction.step import fault_in

            fault = fault_in(cls, worlds[0])
            is_abstract = isinstance(fault, NameError) and cls.__subclasses__()
            others = (world for world in descendants(World) if cls in _classes_near(world))
            if fault and not is_abstract and all(fault_in(cls, w) for w in chain(worlds, others)):
                raise fault


def _classes_near(world: type[World[Any]]) -> list[type]:
    """Those that its module names, itself or through a module. Others wait for their first use."""
    members = list(getattr(sys.modules.get(world.__module__), "__dict__", {}).values())
    modules = [member for member in members if type(member) is ModuleType]
    members += [member for module in modules for member in vars(module).values()]
    return [member for member in members if issubclass(type(member), ActorMeta)]


def _check_spectators(cls: type[World[Any]]) -> None:
    """Not with the other hooks: in a world with no `Spectators`, the names are the game's own."""
    if getattr(cls, "spectators", None) is Spectators:
        raise TypeError(f"{cls.__name__}.spectators needs an instance: Spectators(max=10)")
    if spectators_of(cls) is None:
        return
    hook, title = cls.on_spectate, f"{cls.__name__}.on_spectate"
    if iscoroutinefunction(hook) or isgeneratorfunction(hook):
        raise TypeError(f"{title} cannot be async or yield; call self.start_task() from it")
    try:
        signature(hook, follow_wrapped=False).bind("self", "spectator")
    except TypeError:
        raise TypeError(f"{title} must take (self, spectator)") from None
