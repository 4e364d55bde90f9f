"""The keys that a player holds down, so that a lost client cannot leave one stuck."""

from __future__ import annotations

from typing import Any

from msgspec import structs

from ..classes.changes import touch
from ..model.callback import Callback
from ..model.player import Player
from .screen import Granted

MAX_HELD = 64
"""More than a keyboard can hold. Past it, a press is not remembered."""


class HeldKeys:
    """Each press that ran is owed one release: the one that was shown with it."""

    __slots__ = ("_held", "_player", "restored")

    def __init__(self, player: Player[Any]) -> None:
        self._player = player
        self._held: dict[tuple[str, ...], Granted] = {}  # releases, by their place
        self.restored: list[Callback] = []

    def press(self, release: Granted) -> None:
        if len(self._held) < MAX_HELD:
            self._held[release.place] = release
            touch(self._player)

    def release(self, token: str, shown: Granted | None) -> Granted | None:
        """What a token is owed, if anything. Its Key may have changed or gone since the press."""
        for place, owed in self._held.items():
            if owed.token == token or (shown is not None and shown.place == place):
                touch(self._player)
                return self._held.pop(place)
        return None

    def owed(self) -> list[Callback]:
        world = self._player.world
        return self.restored + [
            Callback(structs.replace(each.handler, target=each.target_id), world, is_restored=True)
            for each in self._held.values()
            if each.target_id == world.id or each.target_id in world.entities
        ]

    def let_go(self) -> list[Callback]:
        """The client that pressed them is gone. Returns the releases to run."""
        if releases := self.owed():
            self._held, self.restored = {}, []
            touch(self._player)
        return releases
