"""What a world has besides points. Each part is None until the game uses it."""

from typing import Any


class Space:
    __slots__ = ("tile_map",)

    def __init__(self) -> None:
        self.tile_map: Any = None
