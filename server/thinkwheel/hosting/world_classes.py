"""Checking the World classes that a server is given."""

import sys
from collections.abc import Iterable
from inspect import iscoroutinefunction, isgeneratorfunction, signature
from types import ModuleType
from typing import Any

from ..classes.layout import layout_of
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
    check_steps(list(classes.values()), _classes_near(classes.values()))
    return classes


def check_steps(worlds: list[type[World[Any]]], classes: Iterable[type]) -> None:
    """A predicted method must suit one of the worlds, or another that is written beside it."""
    for cls in classes:
        if layout_of(cls).step:
            from ..prediction.kinds import descendants
            from ..prediction.step import fault_in

            others = [w for w in descendants(World) if _holds(w.__module__, cls, w)]
            faults = [fault_in(cls, world) for world in worlds + others]
            is_abstract = isinstance(faults[0], NameError) and cls.__subclasses__()
            if all(faults) and not is_abstract:
                raise TypeError(faults[0])


def _holds(module: str, *classes: type) -> bool:
    return all(any(cls is member for member in _members(module)) for cls in classes)


def _members(module: str) -> list[Any]:
    return list(getattr(sys.modules.get(module), "__dict__", {}).values())


def _classes_near(worlds: Iterable[type[World[Any]]]) -> list[type]:
    """In the worlds' modules, and those that they import. The others wait for their first use."""
    members = [member for world in worlds for member in _members(world.__module__)]
    members += [
        inner for module in members if type(module) is ModuleType for inner in vars(module).values()
    ]
    members += [world._player_class for world in worlds]
    return [cls for cls in members if issubclass(type(cls), ActorMeta)]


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
