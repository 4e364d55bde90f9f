"""Naming a world from outside it."""

from msgspec import Struct


class WorldAddress(Struct, frozen=True):
    """A World class's name and one instance's, wherever it runs. A field can hold it."""

    world: str
    name: str = "main"
