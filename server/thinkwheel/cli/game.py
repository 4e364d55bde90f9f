"""Every class of a user's game, for the commands that read it without serving it."""

import sys
from dataclasses import dataclass
from typing import Any

from thinkwheel_protocol import ClientInterface
from thinkwheel_protocol.interface import declared_functions

from ..hosting.world_classes import check_steps, check_worlds
from ..model.actor import Actor
from ..model.catalog import schema_of
from ..model.entity import Entity
from ..model.world import World
from ..transport.assets import Assets
from .loading import load_worlds, user_failure


@dataclass(frozen=True)
class Game:
    worlds: list[type[World[Any]]]
    actors: list[type[Actor]]
    """Its worlds, their players, and the entity classes in any of its modules."""
    interfaces: list[type[ClientInterface]]


def load_game(name: str) -> Game:
    """Raises Failure for anything that would stop `serve`, or the first use of a class."""
    loaded_before = set(sys.modules)
    worlds = load_worlds(name)
    modules = (set(sys.modules) - loaded_before) | {world.__module__ for world in worlds}
    modules |= {module for module in sys.modules if module.startswith(f"{name}.")}
    classes = {
        member: None
        for module in sorted(modules)
        for member in list(getattr(sys.modules[module], "__dict__", {}).values())
        if issubclass(type(member), type)  # `isinstance` would wake a library's lazy proxies
        and not _is_unasked_for(member, module)
    }
    actors: list[type[Actor]] = [*worlds, *(world._player_class for world in worlds)]
    actors += [cls for cls in classes if issubclass(cls, Entity) and cls not in actors]
    declared = [cls for cls in classes if issubclass(cls, ClientInterface)]
    try:
        check_worlds(worlds)
        Assets(worlds)
        for actor in actors:
            schema_of(actor)
        check_steps(worlds, actors)
        interfaces = [cls for cls in declared if declared_functions(cls)]
    except (TypeError, ValueError, NameError) as error:
        raise user_failure("cannot serve this game", error) from None
    return Game(worlds, actors, interfaces)


def _is_unasked_for(cls: type, module: str) -> bool:
    """Whether it is one of our later classes, met in the module of ours that defines it."""
    return "_thinkwheel_on_first_use" in vars(cls) and cls.__module__ == module
