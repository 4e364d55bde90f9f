"""Ties a UI tree to a client: the replica feeds it, and its handlers become calls."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msgspec import structs

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.wire.messages import GRANT

from .replica.entity import Entity
from .replica.replica import Changes
from .ui import UiTree

if TYPE_CHECKING:
    from .client import Client, Status

MAX_FRAMES_UNDRAWN = 32
"""A tree keeps its pending work until it is updated, and a bot may never do that."""


class Stage:
    """The tree's Host."""

    def __init__(self, client: Client) -> None:
        self._client, self._replica, self._tracks = client, client._replica, client._tracks()
        self.world_time, self.local_time = client.clock.now, client.clock._local_time
        self.tree = UiTree()._attach(self)
        self._frames_undrawn = 0
        self._place_all()
        client.on_status(self._follow_status)

    def follow(self, changes: Changes, *, is_snapshot: bool) -> None:
        self._frames_undrawn += 1
        for entity in changes.despawned:
            self.tree._looks.left(entity.id)
        if is_snapshot:  # the server may have restarted with other looks
            self._place_all()
            return
        for entity in changes.spawned:
            self._place(entity)
        for entity, before in changes.changed.items():
            self.tree._looks.changed(entity.id, before)
            if "owner" in before or "parent" in before:
                self._place(entity)
        if self._frames_undrawn > MAX_FRAMES_UNDRAWN:
            self.tree.update()

    def read(self, entity: int, field: str) -> Any:
        found = self._replica.find(entity)
        if found is None or field not in found._values:
            return None
        if field not in found._smooth:
            return getattr(found, field)
        value = found.interpolated(field)
        return round(value) if type(found._values[field]) is int else value

    def entity_id(self, value: object) -> int | None:
        return value.id if isinstance(value, Entity) else None

    def positions(self) -> Iterable[tuple[int, float, float]]:
        tracks, moved, self._frames_undrawn = self._tracks, [], 0
        shown = tracks.shown_tick()
        for entity in tracks.take_moving(shown):
            self.tree._looks.changed(entity.id, entity._smooth)
            if entity.is_a("Spatial"):
                x, y = tracks.read(entity, "x", shown), tracks.read(entity, "y", shown)
                moved.append((entity.id, x, y))
        return moved

    def fire(self, token: int | str, values: dict[str, Any]) -> None:
        if token:
            self._client._post_for_ui(FunctionHandler(GRANT, str(token), values))

    def call(self, handler: FunctionHandler[Any]) -> None:
        """A handler with no target, or a look's that is of another class, is for the world or
        for our own player."""
        client = self._client
        for target in (self._replica.find(handler.target or 0), client.world, client.player):
            if target is not None and target.is_a(handler.target_class):
                handler = structs.replace(handler, target=target.id)
                break
        client._post_for_ui(handler)

    def _follow_status(self, status: Status) -> None:
        if status == "connected":
            self.tree._rebuild()
            self.tree._keyboard.press_again()

    def _place_all(self) -> None:
        for entity in (self._client.world, *self._client.entities.values()):
            self._place(entity)

    def _place(self, entity: Entity) -> None:
        if not entity.is_a("Spatial"):
            self.tree._looks.appeared(entity.id)
            return
        look = entity._look if entity._values["parent"] is None else None
        is_mine = entity._values["owner"] == self._client.player_id
        x, y = entity.interpolated("x"), entity.interpolated("y")
        self.tree._looks.appeared(entity.id, look, x, y, is_mine)
