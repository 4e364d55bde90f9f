"""Teams: players who share secrets and viewpoints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast
from weakref import WeakValueDictionary

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.values.composites import SetType

from ..classes.layout import Layout
from .access import Access, PlayerSet
from .engine import engine_of
from .entity import Entity, Spatial, W_co
from .player import Player, check_viewpoint


class Team(Entity[W_co]):
    """Players who share its watches and its OwnerOnly fields.

    In an `audience` or a `shared_with`, it stands for whoever its members are at the time.
    """

    if TYPE_CHECKING:  # so that a game can use its own player class, or declare the field again
        members: set[Any] = set()
    else:
        members: set[Player] = set()
        """Edit it as any set. A player who despawns is taken out."""
    _thinkwheel_is_team = _thinkwheel_on_first_use = True

    def watch(
        self,
        entity: Spatial[Any],
        radius: float,
        *,
        line_of_sight: bool = False,
        margin: float = 0,
        linger: float = 0,
    ) -> None:
        """As `Player.watch`, for every member."""
        self._require_alive("watch")
        check_viewpoint(self, entity)
        engine_of(self).watcher_of(self).watch(
            entity, radius, line_of_sight=line_of_sight, margin=margin, linger=linger
        )

    def unwatch(self, entity: Spatial[Any]) -> None:
        """End a watch of the team's, if there is one."""
        if self.alive:
            engine_of(self).watcher_of(self).unwatch(entity)

    def send(self, handler: FunctionHandler[Any]) -> None:
        """Run a ClientInterface function on every member's client, and don't wait."""
        self._require_alive("send")
        for player in cast("TeamAccess", self._access).members():
            player._seat.requests.send(handler)

    def _blank(self, layout: Layout) -> None:
        super()._blank(layout)
        self._access = TeamAccess(self)
        members = layout.fields["members"].type
        if not isinstance(members, SetType) or members.frozen:  # or its edits would go unnoticed
            raise TypeError(f"{type(self).__name__}.members must stay a set that is saved")


class TeamAccess(Access):
    __slots__ = ("_team", "stands_in")

    def __init__(self, team: Team[Any]) -> None:
        super().__init__()
        self._team = team
        self.stands_in: WeakValueDictionary[int, PlayerSet] = WeakValueDictionary()
        """The sets that it has been put in."""

    def members(self) -> list[Player[Any]]:
        return [
            player for player in self._team.members if isinstance(player, Player) and player.alive
        ]

    def insiders(self) -> list[Player[Any]]:
        return super().insiders() + self.members()

    def dependants(self) -> list[Entity[Any]]:
        """The entities whose viewers may follow its members."""
        sets = [players for players in self.stands_in.values() if self._team in players.teams]
        return [self._team, *(players._entity for players in sets)]
