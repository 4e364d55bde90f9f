"""`raycast(seen_by=)`: which moment a player was seeing, and whether a game will ever ask.

History must begin before the first shot, yet cost nothing in a game that fires none. So when a
world gains its first shape, we look through the game's code for the keyword.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from inspect import unwrap
from math import ceil, inf
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol.wire.messages import JITTER_ALLOWANCE

from ..model.names import is_ours
from ..model.registry import Registry
from ..replication.replicator import Replicator
from ..scheduling.inputs import Inputs, current_step
from ..scheduling.ticker import Ticker
from .session import Sessions

if TYPE_CHECKING:
    from ..replication.history import History, Past


class Rewinding:
    def __init__(
        self,
        registry: Registry,
        inputs: Inputs,
        replicator: Replicator,
        sessions: Sessions,
        ticker: Ticker,
        seconds: float,
    ) -> None:
        self._replicator, self._sessions, self._ticker = replicator, sessions, ticker
        self._inputs = inputs
        self._world, self._rate = registry.world, registry.world.tick_rate
        self._longest, self._delay = seconds * self._rate, 1 + JITTER_ALLOWANCE * self._rate
        if _may_rewind(tuple(registry.catalog.enter_headers)):
            self._begin()

    def past_of(self, player: Any) -> Past | None:
        """None, which means now, for one who is not looking: a bot, or a player who is away."""
        history = self._replicator.history or self._begin()
        past = shown = None
        if (view := player._seat.viewer.view) is not None:
            past = history.as_seen(view, shown := self.shown_to(player), self._delay)
        if (witness := self._inputs.witness) is not None and not player._seat.is_bot:
            past = witness.past(player, past, shown)
        return past

    def shown_to(self, player: Any) -> float:
        """The tick, with its fraction. Nothing else in a rewind depends on the network's timing."""
        step, ticker = current_step(), self._ticker
        now = ticker.current_tick()
        if ticker.tempo is not None and not ticker.tempo.is_normal:
            return now  # history has only frames, and no way to tell where a client was between two
        if step is not None and step.caller is player and step.shown is not None:
            shown = step.shown
        else:  # what it was showing when it sent anything that arrives now
            round_trip = player._seat.session.connection.sender.round_trip
            lag = round_trip * self._rate if round_trip < inf else 0
            shown = min(now + 1, ticker.moment_at(ticker.clock.now())) - lag - self._delay
        return min(now, max(now - self._longest, shown))

    def _begin(self) -> History:
        from ..replication.history import History

        self._sessions.time_round_trips()
        self._replicator.history = History(self._world, ceil(self._longest))
        return self._replicator.history


@lru_cache(64)
def _may_rewind(classes: tuple[type, ...]) -> bool:
    """It reads the classes, their modules, and what those import by name or from their folders."""
    members: list[Any] = [base for cls in classes for base in cls.__mro__ if _is_a_games(base)]
    modules = list(dict.fromkeys(filter(None, map(_module_of, members))))
    folders = {file.parent for file in map(_file_of, modules) if file}
    for module in modules:  # it grows
        for member in _members_of(module, type, FunctionType, ModuleType):
            members.append(member)
            home = _module_of(member)
            if home and home not in modules and _is_within(_file_of(home), folders):
                modules.append(home)
    for cls in [member for member in members if isinstance(member, type)]:
        members += _members_of(cls, FunctionType, staticmethod, classmethod)
    functions = [unwrap(member) for member in members if not isinstance(member, type | ModuleType)]
    for function in functions:  # it grows, by those that a decorator has hidden
        functions += [each for each in _enclosed_by(function) if each not in functions]
    return any(_has_keyword(getattr(function, "__code__", None)) for function in functions)


def _enclosed_by(function: Any) -> Iterator[FunctionType]:
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # it is empty
            if type(cell.cell_contents) is FunctionType:
                yield cell.cell_contents


def _is_a_games(cls: type) -> bool:
    return not is_ours(cls) and cls.__module__.partition(".")[0] not in sys.stdlib_module_names


def _members_of(holder: object, *kinds: type) -> list[Any]:
    """`isinstance` would set off a lazy proxy."""
    return [member for member in list(vars(holder).values()) if issubclass(type(member), kinds)]


def _module_of(member: Any) -> ModuleType | None:
    return member if isinstance(member, ModuleType) else sys.modules.get(member.__module__)


def _file_of(module: ModuleType) -> PurePath | None:
    return PurePath(file) if (file := vars(module).get("__file__")) else None


def _is_within(file: PurePath | None, folders: set[PurePath]) -> bool:
    """A library is not, though a virtual environment often lies in a game's folder."""
    for folder in file.parents if file else ():
        if folder in folders or folder.name == "site-packages":
            return folder in folders
    return False


def _has_keyword(constant: object) -> bool:
    if isinstance(constant, CodeType):
        constant = constant.co_consts
    if isinstance(constant, tuple):
        return any(map(_has_keyword, constant))
    return isinstance(constant, str) and constant == "seen_by"
