"""What the output of `thinkwheel codegen` stands on.

Generated classes only describe: the objects that a program holds are still the SDK's own.
"""

# isort: skip_file

from __future__ import annotations

import array
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Never, Self, TypeVar, cast

from msgspec import UNSET

from thinkwheel_protocol import ClientInterface, FunctionHandler
from thinkwheel_protocol.values.records import Record

from .client import Client
from .replica.entity import Entity, TileMap as TileMap
from .replica.tiles import TileLayer as TileLayer

# `import *` gives only release 0.1's names, since a later one could hide a program's own.
__all__ = [
    "DEFAULT",
    "ClientInterface",
    "FunctionHandler",
    "Record",
    "Reply",
    "TypedClient",
    "TypedEntity",
]
_LATER = ["Column", "TileLayer", "TileMap"]

W = TypeVar("W", bound=Entity)
P = TypeVar("P", bound=Entity)
R = TypeVar("R")

Reply = Coroutine[Any, Any, R]
"""What a call returns, to await."""

Column = array.array
"""A swarm's values of one name."""

DEFAULT: Any = UNSET
"""A Record's field that is left out, so that the server's own default applies."""


class _ByName(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Entity) and instance.is_a(cls.__name__)


class TypedEntity(Entity, metaclass=_ByName):
    """`isinstance` and `match` know an entity of the server's class with the same name."""

    if TYPE_CHECKING:  # nothing is allowed until a subclass declares it
        __getattr__: ClassVar[None]  # type: ignore[assignment, misc]

        def call(self, function: Never, /) -> Any: ...  # type: ignore[override]
        def send(self, function: Never, /) -> None: ...  # type: ignore[override]
        def predict(self, step: Never, /) -> Any: ...  # type: ignore[override]


class TypedClient(Client, Generic[W, P]):
    """A Client whose `world` and `player` have known classes."""

    world_class: ClassVar[str]
    """The name of the World class."""

    @classmethod
    def of(cls, client: Client) -> Self:
        """The same client, typed. Raises TypeError if it is in a world of another class."""
        if not client.world.is_a(cls.world_class):
            raise TypeError(f"the client is in {client.world.class_name}, not {cls.world_class}")
        return cast(Self, client)

    if TYPE_CHECKING:

        @property
        def world(self) -> W: ...
        @property
        def player(self) -> P: ...
