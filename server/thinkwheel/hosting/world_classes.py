"""Checking the World classes that a server is given."""

from collections.abc import Iterable
from inspect import iscoroutinefunction, isgeneratorfunction
from typing import Any

from ..classes.layout import layout_of
from ..model.catalog import Catalog
from ..model.spectator import spectators_of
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
        if spectators_of(cls) is not None:
            _check_on_spectate(cls)
        for made_by_server in (cls, cls._player_class):
            for field in layout_of(made_by_server).fields.values():
                if field.required:
                    raise TypeError(f"{made_by_server.__name__}.{field.name} needs a default")
    if not classes:
        raise ValueError("a server needs at least one World class")
    return classes


def _check_on_spectate(cls: type[World[Any]]) -> None:
    """Not with the other hooks: in a world with no `Spectators`, the name is the game's own."""
    if iscoroutinefunction(cls.on_spectate) or isgeneratorfunction(cls.on_spectate):
        problem = "cannot be async or yield; call self.start_task() from it"
        raise TypeError(f"{cls.__name__}.on_spectate {problem}")
