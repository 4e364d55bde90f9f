"""The keys that a player holds down, so that a lost client cannot leave one stuck."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec import structs

from ..calls.callback import Callback

if TYPE_CHECKING:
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
            self._player._touch()

    def release(self, token: str, shown: Granted | None) -> Granted | None:
        """What a token is owed, if anything. Its Key may have changed or gone since the press."""
        for place, owed in self._held.items():
            if owed.token == token or (shown is not None and shown.place == place):
                self._player._touch()
                return self._held.pop(place)
        return None

    def owed(self) -> list[Callback]:
        registry, world = self._player._runtime.registry, self._player.world
        return self.restored + [
            Callback(structs.replace(each.handler, target=each.target_id), world, is_restored=True)
            for each in self._held.values()
            if each.target_id == world.id or each.target_id in registry.entities
        ]

    def let_go(self) -> None:
        """The client that pressed them is gone."""
        if not (releases := self.owed()):
            return
        self._held, self.restored = {}, []
        player = self._player
        player._touch()
        if session := player._seat.session:
            session.calls.run_steering()  # a press may still be waiting for the tick
        for release in releases:
            player._runtime.run_hook(release.run, caller=player)
