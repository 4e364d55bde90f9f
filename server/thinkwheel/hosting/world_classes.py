"""Checking the World classes that a server is given."""

from collections.abc import Iterable
from inspect import iscoroutinefunction, isgeneratorfunction, signature
from typing import Any

from ..classes.layout import layout_of
from ..model.catalog import Catalog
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
    return classes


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
