"""What one player may see."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import Scope
from thinkwheel_protocol.wire.messages import Watching

from ..classes.changes import Changes, touch
from ..model.actor import Actor
from ..model.player import Player
from ..model.registry import Registry
from ..model.views import View
from ..speedups import shared_with_c
from .visibility import visibility
from .watches import Watcher, Watches


@shared_with_c
class Viewer(Watcher, Scope):
    """One pair of eyes. As a Scope, it lets a client's values refer only to what it can see."""

    __slots__ = (
        "_changes", "_on_sees_all", "_registry", "_sees_all", "_told", "player", "revealed",
        "teams", "view",
    )  # fmt: skip

    def __init__(
        self,
        player: Player[Any],
        registry: Registry,
        changes: Changes,
        all_watches: Watches,
        on_sees_all: Callable[[Viewer], None],
    ) -> None:
        super().__init__(player, all_watches)
        self.player = player
        self.view: View | None = None
        """While it has a connection."""
        self.revealed: dict[Any, None] = {}
        self.teams: list[Watcher] = []
        self._told: list[tuple[int, float, bool]] | None = None
        """Its watches, as its client has them for drawing fog."""
        self._sees_all, self._on_sees_all = False, on_sees_all
        self._registry, self._changes = registry, changes

    @property
    def sees_all(self) -> bool:
        return self._sees_all

    @sees_all.setter
    def sees_all(self, sees_all: bool) -> None:
        if sees_all not in (True, False):  # the text "no" must not give every secret away
            raise TypeError(f"{self!r}.sees_all is True or False, not {sees_all!r}")
        if sees_all != self._sees_all:
            self._sees_all = bool(sees_all)
            self._on_sees_all(self)
            touch(self.player)

    def viewers(self) -> Iterable[Viewer]:
        return (self,)

    def open(self) -> View:
        """For a new connection."""
        if self._told is not None:
            self._told = []  # which equals no news: this client may be another, or have missed it
        self.view = View(self.player)
        return self.view

    def tell_watches(self) -> None:
        """If they have changed. A client draws fog only while walls hide something from it."""
        if self.view is not None and self.view.is_current:
            watches = [(w.place.id, *w.reach[:2]) for w in self._all_watches.of(self)]
            has_fog = any(line_of_sight for *_, line_of_sight in watches) and not self._sees_all
            if (news := watches if has_fog else None) != self._told:
                self._told = news
                self.player._seat.screens.tell_watches(Watching(news))

    def may_see(self, entity: Actor, field: str | None = None) -> bool:
        """Whether the rules allow it, at whatever distance. `field` is one that is sent."""
        views, owner_views = visibility(entity, supposing=self.player)
        is_private = field is not None and entity._layout.bits[field] & entity._encoders.private
        return bool(owner_views if is_private else views)

    def seen(self, entity_id: int) -> Actor | None:
        """An entity that its client holds, and that nothing has hidden since the last frame."""
        entity, view = self._registry.entities.get(entity_id), self.view
        if entity is None:
            return self._registry.get(entity_id)  # the world, if anything
        if view is None or view not in entity._group.views:
            return None
        access = entity._access
        is_simple = access is not None and access.parent is None and access.audience is None
        if is_simple and view.is_current and not self._changes.visibility:
            return entity  # its group is what `visibility` said, and nothing has changed since
        return entity if view in visibility(entity)[0] else None

    def find(self, entity_id: int) -> Actor:
        entity = self.seen(entity_id)
        if entity is None:
            raise BadValue(f"no entity {entity_id} in view")
        return entity
