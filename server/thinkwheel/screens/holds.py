"""The keys, buttons and sticks that a player holds, so that a lost client leaves none stuck."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.ui.values import Cell, Point

from ..classes.changes import touch
from ..model.callback import Callback
from ..model.player import Player
from .screen import Granted

MAX_HELD = 64
"""More than two hands can hold. Past it, the oldest press is forgotten."""


@dataclass(slots=True, eq=False)
class Hold:
    release: Granted
    values: dict[str, Any]
    """For the release's placeholders, as they were checked at the press."""

    def filled(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Of what the client sends with its release, only the pointer may be new."""
        placeholders = placeholders_of(self.release.handler)
        pointed = {name for name, each in placeholders.items() if isinstance(each, Point | Cell)}
        fixed = {name: value for name, value in self.values.items() if name not in pointed}
        return {**given, **fixed}


class Holds:
    """Each press that ran is owed one release: the one that was shown with it."""

    __slots__ = ("_held", "_player", "restored")

    def __init__(self, player: Player[Any]) -> None:
        self._player = player
        self._held: list[Hold] = []
        self.restored: list[Callback] = []

    def press(self, grant: Granted, given: Mapping[str, Any]) -> None:
        release = grant.release
        if release is None or (grant.at_rest and _is_at_rest(grant, given)):
            return
        if grant.at_rest:  # however often a Stick moves, it comes to rest once
            self._held = [hold for hold in self._held if hold.release.token != release.token]
        filled = {each: given[name] for name, each in placeholders_of(grant.handler).items()}
        values = {name: filled[each] for name, each in placeholders_of(release.handler).items()}
        self._held.append(Hold(release, values | grant.at_rest))
        del self._held[:-MAX_HELD]
        touch(self._player)

    def release(self, token: str, shown: Granted | None, given: Mapping[str, Any]) -> Hold | None:
        """The hold that a call ends, if any. Its node may have changed or gone since the press."""
        held = [hold for hold in self._held if _is_at_rest(hold.release, given)]
        ended = [hold for hold in held if hold.release.token == token] or [
            hold for hold in held if shown and hold.release.place == shown.place
        ]
        if not ended:
            return None
        # The rows of a List share their tokens.
        hold = next((each for each in ended if each.filled(given) == given), ended[0])
        self._held.remove(hold)
        touch(self._player)
        return hold

    def owed(self) -> list[Callback]:
        world, callbacks = self._player.world, list(self.restored)
        for hold in self._held:
            handler, target = hold.release.handler, hold.release.target_id
            if target == world.id or target in world.entities:
                parameters = handler.parameters | hold.values
                handler = structs.replace(handler, target=target, parameters=parameters)
                callbacks.append(Callback(handler, world, is_restored=True))
        return callbacks

    def let_go(self) -> list[Callback]:
        """The client that pressed them is gone. Returns the releases to run."""
        if releases := self.owed():
            self._held, self.restored = [], []
            touch(self._player)
        return releases


def _is_at_rest(grant: Granted, given: Mapping[str, Any]) -> bool:
    return all(given.get(name) == value for name, value in grant.at_rest.items())
