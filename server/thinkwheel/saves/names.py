"""Matching the names in a save with today's code, by way of the world's `migrations`."""

import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, cast

from thinkwheel_protocol import ClientInterface

from ..classes.layout import descendants
from ..model.actor import Actor
from ..model.world import World

_ON_FIRST_USE = {
    ("Swarm", "thinkwheel.model.swarm"),
    ("Team", "thinkwheel.model.team"),
    ("TileMap", "thinkwheel.maps.tile_map"),
}
"""Our classes that a game can spawn as they are, and may not yet have touched when it loads."""


class Dropped(Exception):
    """A value names something that a migration drops. What holds it does without."""


class Names:
    def __init__(self, world_class: type[World[Any]], applied: Mapping[str, str | None]) -> None:
        """`applied` were declared when the save was written, so its names are past them."""
        self.pending = {
            old: new for old, new in world_class.migrations.items() if applied.get(old, "") != new
        }
        self._prefixes: dict[type | None, list[str]] = {
            None: [old.rpartition(".")[0] + "." for old in self.pending if old.count(".") == 1]
        }
        lineage = world_class.__mro__[: world_class.__mro__.index(World)]
        modules = [base.__module__ for base in reversed(lineage)]
        in_scope = [
            value
            for name in modules
            for value in getattr(sys.modules.get(name), "__dict__", {}).values()
        ]
        self._preferred = {
            cls.__name__: cls
            for cls in (*in_scope, world_class._player_class, world_class)
            if isinstance(cls, type)
        }
        self._loaded: dict[str, list[type]] = {}
        for cls in (*descendants(Actor), *descendants(ClientInterface)):
            self._loaded.setdefault(cls.__name__, []).append(cls)
        self._chosen: dict[str, type] = {}
        self._other_games = {cls.__module__ for cls in descendants(World)} - set(modules)
        self._home = world_class.__qualname__.rpartition(".")[0]

    def class_name(self, saved: str) -> str | None:
        """Today's name for a class, or None if its entities are to be dropped."""
        return self._follow([""], saved)

    def member_name(self, cls: type | None, saved: str, within: str = "") -> str | None:
        """Today's name for a field or method of a class, or of any class, or for a parameter.

        A migration may name the class by any name that it, or a base class, has had.
        """
        if not self.pending:
            return saved
        if cls is not None and cls not in self._prefixes:
            names = [base.__name__ for base in cls.__mro__]
            names += [
                old for old in self.pending if "." not in old and self.class_name(old) in names
            ]
            self._prefixes[cls] = [f"{name}." for name in names]
        return self._follow([prefix + within for prefix in self._prefixes[cls]], saved)

    def members(self, cls: type, saved: Iterable[str], within: str = "") -> dict[str, str]:
        """Saved names by today's, without the dropped ones. No value may overwrite another."""
        found: dict[str, str] = {}
        for old in saved:
            name = self.member_name(cls, old, within)
            if name is not None and found.setdefault(name, old) != old:
                raise ValueError(
                    f"the migrations turn both {found[name]!r} and {old!r} into {within}{name}"
                )
        return found

    def find(self, name: str, module: str = "") -> type | None:
        """A class of ours, or one that is already loaded. Data causes no other import.

        A handler names no module. It means the class that this save's entities were given.
        """
        if not module and name in self._chosen:
            return self._chosen[name]
        cls = self._choose(name, module)
        if module and cls is not None:
            self._chosen[name] = cls
        return cls

    def _choose(self, name: str, module: str) -> type | None:
        if (name, module) in _ON_FIRST_USE:
            return cast(type, getattr(import_module(module), name))
        loaded = [
            c
            for c in self._loaded.get(name, [])
            if module in ("", c.__module__) or not _is_later(c)
        ]
        neighbours = [cls for cls in loaded if cls.__qualname__ == f"{self._home}.{name}"]
        same_module = [cls for cls in loaded if cls.__module__ == module]
        preferred = self._preferred.get(name)
        if neighbours:  # defined in the same function as the world, as in a test
            return neighbours[-1]
        if preferred is not None and (preferred in same_module or not same_module):
            return preferred
        if module:  # it may have moved to another file, but another game's class is not this one
            loaded = [cls for cls in loaded if cls.__module__ not in self._other_games]
        return next(reversed(same_module or loaded), None)

    def _follow(self, prefixes: list[str], name: str | None) -> str | None:
        """One rename may follow another."""
        followed: list[str] = []
        while key := next((p + name for p in prefixes if name and p + name in self.pending), None):
            if key in followed:
                raise ValueError(f"the migrations of {', '.join(followed)} go round in a circle")
            followed.append(key)
            name = self.pending[key]
        return name


def former_names(world_class: type[World[Any]]) -> list[str]:
    """Those that `migrations` say the class has had, the latest first."""
    names = [world_class.__name__]
    for name in names:
        renamed = (old for old, new in world_class.migrations.items() if new == name)
        names += [old for old in renamed if "." not in old and old not in names]
    return names[1:]


def _is_later(cls: type) -> bool:
    """Whether it is one of ours that a game of 0.1 may have a namesake of."""
    return "_thinkwheel_on_first_use" in vars(cls)
