"""Following who is in each team."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..model.access import note_access
from ..model.player import Player
from .viewer import Viewer
from .watches import Watcher, Watches


class TeamWatcher(Watcher):
    """Its members share each of its watches, so a line of sight is worked out once for them all."""

    __slots__ = ("members",)

    def __init__(self, team: Any, all_watches: Watches) -> None:
        super().__init__(team, all_watches)
        self.members: dict[Viewer, None] = {}  # as of the last frame

    def viewers(self) -> Iterable[Viewer]:
        return self.members


class Teams:
    def __init__(self, watches: Watches) -> None:
        self.watchers: dict[Any, TeamWatcher] = {}
        self._watches = watches

    def watcher_of(self, team: Any) -> TeamWatcher:
        """A team is followed from the first time that this is asked."""
        if team not in self.watchers:
            self.watchers[team] = TeamWatcher(team, self._watches)
        return self.watchers[team]

    def follow(self) -> None:
        """Before a frame's rows, while `_dirty` still tells which teams were written to."""
        for team in self.watchers:
            if team._dirty:
                self._set_members(team, team._access.members())

    def forget(self, entity: Any) -> None:
        if entity in self.watchers:
            self._set_members(entity, [])
            watcher = self.watchers.pop(entity)
            for viewpoint in list(watcher.watches):
                watcher.unwatch(viewpoint)
        elif isinstance(entity, Player) and entity.alive:  # else the whole world has ended
            for team in self.watchers:
                if entity in team.members:
                    team.members.remove(entity)

    def _set_members(self, team: Any, players: list[Any]) -> None:
        watcher = self.watchers[team]
        before, after = watcher.members, dict.fromkeys(player._seat.viewer for player in players)
        if before == after:
            return
        watcher.members = after
        for viewer in before:
            if viewer not in after:
                viewer.teams.remove(watcher)
        for viewer in after:
            if viewer not in before:
                viewer.teams.append(watcher)
        if watcher.watches:
            self._watches.note_edit(v for v in before | after if (v in before) != (v in after))
        for entity in team._access.dependants():
            note_access(entity)
