"""What one player may see."""

from typing import Any

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import Scope

from ..classes.changes import Changes, touch
from ..model.actor import Actor
from ..model.player import Player
from ..model.registry import Registry
from ..model.views import View
from ..speedups import shared_with_c
from .visibility import visibility
from .watches import Watch, Watches


@shared_with_c
class Viewer(Scope):
    """One pair of eyes. As a Scope, it lets a client's values refer only to what it can see."""

    __slots__ = ("_all_watches", "_changes", "_registry", "player", "revealed", "view", "watches")

    def __init__(
        self, player: Player[Any], registry: Registry, changes: Changes, all_watches: Watches
    ) -> None:
        self.player = player
        self.view: View | None = None
        """While it has a connection."""
        self.watches: dict[Any, Watch] = {}
        self.revealed: dict[Any, None] = {}
        self._registry, self._changes, self._all_watches = registry, changes, all_watches

    def watch(self, entity: Any, radius: float) -> None:
        if self._all_watches.add(self, entity, radius):
            touch(self.player)

    def unwatch(self, entity: Any) -> None:
        if self._all_watches.remove(self, entity):
            touch(self.player)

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
        if view not in entity._group.views:
            return None
        access = entity._access
        if access is not None and access.parent is None and not self._changes.visibility:
            return entity  # its group is what `visibility` said, and nothing has changed since
        return entity if view in visibility(entity)[0] else None

    def find(self, entity_id: int) -> Actor:
        entity = self.seen(entity_id)
        if entity is None:
            raise BadValue(f"no entity {entity_id} in view")
        return entity
