"""Ties a UI tree to a client: the replica feeds it, and its handlers become calls."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import structs

from thinkwheel_protocol import ErrorCode, FunctionHandler, RpcError
from thinkwheel_protocol.wire.messages import GRANT

from .replica.entity import Entity, look_of, schema_of, smooth_fields, stored_values
from .replica.replica import Changes
from .session import Session, Status
from .ui.internal import hosted_tree, press_again, show_emission, show_map, show_watches, silence
from .ui.maps.cells import MapData

MAX_FRAMES_UNDRAWN = 32
"""A tree keeps its pending work until it is updated, and a bot may never do that."""


class UiPresenter:
    """The tree's Host, and the session's Presenter."""

    def __init__(self, session: Session) -> None:
        self._session, self._replica, self._tracks = session, session.replica, session.tracks
        self.world_time, self.local_time = session.clock.now, session.sync.local_time
        self.tree, self._looks = hosted_tree(self)
        self._frames_undrawn = 0
        self._place_all()
        self._follow_space()
        session.presenter = self
        session.on_status.add(self._follow_status)
        session.on_sound.add(self.tree.play_sound)
        session.emissions.listeners.add(self._show_emission)
        session.screens.attach(self.tree)

    def follow(self, changes: Changes, *, is_snapshot: bool) -> None:
        self._frames_undrawn += 1
        self._follow_space()
        for entity in changes.despawned:
            self._looks.left(entity.id)
        if is_snapshot:  # the server may have restarted with other looks
            self._place_all()
            return
        for entity in changes.spawned:
            self._place(entity)
        for entity, before in changes.changed.items():
            self._looks.changed(entity.id, before)
            if "owner" in before or "parent" in before:
                self._place(entity)
        if self._frames_undrawn > MAX_FRAMES_UNDRAWN:
            self.tree.update()

    def read(self, entity: int, field: str) -> Any:
        found = self._replica.find(entity)
        if found is None or field not in stored_values(found):
            return None
        if schema_of(found).columns and field in ("x", "y"):  # Points plays the blocks back itself
            return stored_values(found)[field]
        value = found.interpolated(field)
        is_between = type(value) is float and type(stored_values(found)[field]) is int
        return round(value) if is_between else value

    def world_speed(self) -> float:
        clock = self._session.clock
        return 0 if clock.paused else clock.time_scale

    def entity_id(self, value: object) -> int | None:
        return value.id if isinstance(value, Entity) else None

    def positions(self) -> Iterable[tuple[int, float, float]]:
        tracks, moved, self._frames_undrawn = self._tracks, [], 0
        shown = tracks.shown_tick()
        for entity in tracks.take_moving(shown):
            self._looks.changed(entity.id, smooth_fields(entity))
            if entity.is_a("Spatial"):
                x, y = tracks.read(entity, "x", shown), tracks.read(entity, "y", shown)
                moved.append((entity.id, x, y))
        if predictions := self._session.predictions:
            predictions.step_due()
            for entity in predictions.take_drawn():
                step = schema_of(entity).step
                self._looks.changed(entity.id, ("x", "y", *(step.writes if step else ())))
                if entity.is_a("Spatial"):
                    x, y = (predictions.read(entity, axis, shown) for axis in "xy")
                    moved.append((entity.id, x, y))
        return moved

    def send_rate(self, swarm: int) -> float:
        return schema_of(self._replica.entities[swarm]).send_rate

    def steer(self, entity: int, sample: Callable[[], Mapping[str, Any]]) -> Callable[[], None]:
        return self._session.start_predicting().steer(entity, sample)

    def hurry(self, entity: int) -> None:
        self._session.start_predicting().hurry(entity)

    def fire(self, token: int | str, values: dict[str, Any]) -> None:
        if token:
            self._post(FunctionHandler(GRANT, str(token), values))

    def call(self, handler: FunctionHandler[Any]) -> None:
        """A handler with no target, or a look's that is of another class, is for the world or
        for our own player."""
        candidates = handler.target or 0, self._replica.world_id, self._session.current.player_id
        for target in map(self._replica.find, candidates):
            if target is not None and target.is_a(handler.target_class):
                handler = structs.replace(handler, target=target.id)
                break
        self._post(handler)

    def _post(self, handler: FunctionHandler[Any]) -> None:
        """Asks for a reply only if someone would hear of a refusal."""

        def report(outcome: asyncio.Future[Any]) -> None:
            error = outcome.exception()
            if isinstance(error, RpcError) and error.code != ErrorCode.SUPERSEDED:
                self._session.on_refusal(error)

        try:
            if self._session.on_refusal:
                self._session.submit(handler, None).add_done_callback(report)
            else:
                self._session.send(handler)
        except RpcError as error:
            self._session.on_refusal(error)

    def _show_emission(self, entity: Entity, name: str) -> None:
        is_mine = stored_values(entity)["owner"] == self._session.current.player_id
        show_emission(self.tree, entity.id, name, is_mine)

    def _follow_status(self, status: Status) -> None:
        if status == "connected":
            press_again(self.tree)
        elif status == "closed":
            silence(self.tree)

    def _follow_space(self) -> None:
        carriers = self._replica.riders.carriers
        self._looks.carried({rider.id: carrier for rider, carrier in carriers.items()})
        found = self._replica.tile_map
        if found is None:
            show_map(self.tree, None)
            return
        names = "columns", "rows", "tile_size", "tile_height", "art", "layers", "opaque"
        show_map(self.tree, MapData(*(getattr(found, name) for name in names)))
        show_watches(self.tree, self._session.watches)

    def _place_all(self) -> None:
        for entity in (self._replica.world, *self._replica.entities.values()):
            self._place(entity)

    def _place(self, entity: Entity) -> None:
        if schema_of(entity).columns:
            self._looks.swarm_appeared(entity.id, look_of(entity))
            return
        if not entity.is_a("Spatial"):
            self._looks.appeared(entity.id)
            return
        look = look_of(entity) if stored_values(entity)["parent"] is None else None
        is_mine = stored_values(entity)["owner"] == self._session.current.player_id
        x, y = entity.interpolated("x"), entity.interpolated("y")
        self._looks.appeared(entity.id, look, x, y, is_mine)
