"""A world that stands in for a recorded one. It runs no game code, and is told each change.

Being a real world, it has the real replicator: who sees what is decided as it was in the game.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any, cast

from ..hosting.runtime import Runtime
from ..hosting.seats import Seat, seat_of
from ..model.actor import without_values
from ..model.bodies import carrier_of, holders_of, link, unlink
from ..model.engine import Watcher, engine_of
from ..model.player import play_sound
from ..model.spectator import Spectator
from ..recordings.format import Header
from ..recordings.state import EntityState, State, Step
from ..recordings.state_entries import RecordedClass, Sound
from ..saves.format import WORLD_ID, SavedWatch, Ties
from ..scheduling.clock import Clock
from ..scheduling.timers import Schedule
from ..sessions.counters import Counters
from ..sessions.limits import Limits
from .classes import StandInClass, stand_in_for

NO_TIES = Ties()


class Nowhere:
    """In place of a world's process and its store, which only game code has work for."""

    seed, secret, limits = 0, b"", Limits()

    def __init__(self, clock: Clock) -> None:
        self.clock, self.counters = clock, Counters()

    def __getattr__(self, name: str) -> Any:
        return lambda *_: None


class StandIn:
    def __init__(self, clock: Clock, header: Header, state: State, tick: int) -> None:
        self._state = state
        self._by_recorded: dict[int, StandInClass] = {}  # the state keeps those alive
        settings = {"tick_rate": header.tick_rate, "cell_size": state.settings.cell_size}
        recorded = state.world.cls
        kind = self._by_recorded[id(recorded)] = stand_in_for(recorded, **settings)
        world, nowhere = without_values(kind.cls), cast("Any", Nowhere(clock))
        self.runtime = Runtime(nowhere, nowhere, world, header.name, header.uid, tick)
        self._registry, self._engine = self.runtime.registry, engine_of(world)
        self._tempo = self._engine.change_tempo()
        self._write(world, state.world, state.world.fields)
        self._change([each for each in state.entities if each != WORLD_ID], {}, ())
        self.runtime.publish()

    def seat_for(self, player: int | None) -> Seat:
        """With None, one that sees everything."""
        if player is not None:
            return seat_of(self._registry.players[player])
        spectator = Spectator(self.runtime.world, 1, lambda *_: None)
        seat = self.runtime.spectating.add_seat(spectator, "", None)
        self.runtime.spectating.present[spectator] = None
        seat.viewer.sees_all = True
        return seat

    def follow(self, steps: list[Step]) -> None:
        """Catch up with the state, which has taken these steps."""
        written: dict[int, set[str]] = {}
        for step in steps:
            for entity_id, names in step.written.items():
                written[entity_id] = written.get(entity_id, set()) | names
        spawned = [entity_id for step in steps for entity_id in step.spawned]
        self._change(spawned, written, {entity_id for step in steps for entity_id in step.retied})
        entities = self._registry.entities
        for step in steps:
            for entity_id, name in step.emitted:
                if entity_id in entities:
                    entities[entity_id].emit(name)
            for entity in filter(None, map(entities.get, step.teleported)):
                self.runtime.changes.note_teleport(entity)
        self._tempo.played.clear()
        for step in steps:
            for sound in step.sounds:
                self._play(sound)
        for step in steps:
            for entity in filter(None, map(entities.get, step.gone)):
                self._registry.despawn(entity)

    def keep_time(self, beat: int, ticks: float, *, paused: bool, scale: float) -> None:
        """Its only deadlines are the replicator's: what lingers in sight, and swarms' turns."""
        schedule = self.runtime.ticker.schedule
        self._run_until(schedule.steady, beat)
        self._run_until(schedule, int(ticks))
        self._tempo.restore(paused, scale, 0, 0 if scale == 1 else ticks % 1)

    def _play(self, sound: Sound) -> None:
        player = self._registry.players.get(sound.player)
        if player is not None or not sound.player:
            at: Any = self._registry.entities.get(sound.entity, sound.point)
            play_sound(self.runtime.world, player, sound.name, at, sound.volume, sound.reach)

    def _run_until(self, schedule: Schedule, tick: int) -> None:
        while schedule.now < tick:
            schedule.begin(min(tick, schedule.next_deadline() or tick))
            schedule.drain(self.runtime.ticker.clock.now, inf)

    def _change(
        self, spawned: list[int], written: Mapping[int, Iterable[str]], retied: Iterable[int]
    ) -> None:
        """Fields and ties may refer to any entity, so each pass ends before the next begins."""
        recorded, registry = self._state.entities, self._registry
        new = {each: self._make(recorded[each]) for each in spawned if each in recorded}
        for entity_id, entity in new.items():
            self._write(entity, recorded[entity_id], recorded[entity_id].fields)
            registry.place(entity)
        tied = {
            registry.find(each): recorded[each].ties or NO_TIES
            for each in (*retied, *(each for each in new if recorded[each].ties))
            if each in recorded and each != WORLD_ID
        }
        for entity, ties in tied.items():
            self._untie(entity, ties)
        old = [registry.find(each) for each in written if each in recorded and each not in new]
        for actor in sorted(old, key=_carriers_under):  # a carrier brings its riders along
            self._write(actor, recorded[actor.id], sorted(written[actor.id]))
        for entity, ties in tied.items():
            self._tie(entity, ties)

    def _class_of(self, recorded: RecordedClass) -> StandInClass:
        if id(recorded) not in self._by_recorded:
            self._by_recorded[id(recorded)] = stand_in_for(recorded)
        return self._by_recorded[id(recorded)]

    def _make(self, recorded: EntityState) -> Any:
        registry, seating = self._registry, self.runtime.seating
        entity: Any = registry.restore(self._class_of(recorded.cls).cls, recorded.id)
        registry.entities[entity.id] = entity
        if "player" in recorded.cls.roles:
            seat = seating.add_seat(entity, str(entity.id), None)
            seating.by_identity[seat.identity] = registry.players[entity.id] = entity
            registry.restore_ties(entity, entity, None)
        return entity

    def _write(self, actor: Any, recorded: EntityState, names: Iterable[str]) -> None:
        write = self._class_of(recorded.cls).write
        for name in names:
            write(actor, name, recorded.fields[name])

    def _untie(self, entity: Any, ties: Ties) -> None:
        """First, since two may have swapped places, and a rider that got off must not be moved."""
        if entity.parent is not None and entity.parent.id != ties.parent:
            entity.parent = None
        if carrier_of(entity) is not None:
            unlink(entity)
            self._engine.relocate(entity)

    def _tie(self, entity: Any, ties: Ties) -> None:
        entities, players = self._registry.entities, self._registry.players
        if entity.id not in players:
            entity.owner = players.get(ties.owner or 0)
            entity.parent = entities.get(ties.parent or 0)
        if ties.carrier is not None and (carrier := entities.get(ties.carrier[0])):
            if entity in holders_of(carrier):
                raise ValueError("an entity rides on itself")
            link(entity, carrier, ties.carrier[1:])
            self._engine.relocate(entity)
        entity.audience = None if ties.audience is None else self._living(ties.audience)
        entity.shared_with = self._living(ties.shared_with)
        for player in list(entity._access.revealed_to or ()):
            player.unreveal(entity)
        for player in self._living(ties.revealed_to):
            player.reveal(entity)
        if entity.id in players:
            entity.sees_all = ties.sees_all
            plain = [SavedWatch(*watch) for watch in (ties.seat.watches if ties.seat else ())]
            self._watch(entity._seat.viewer, plain + ties.watches)
        elif entity._thinkwheel_is_team:
            self._watch(self._engine.watcher_of(entity), ties.watches)

    def _watch(self, watcher: Watcher, watches: list[SavedWatch]) -> None:
        wanted = {entity: watch for watch in watches for entity in self._living([watch.entity])}
        for entity in watcher.watches.keys() - wanted.keys():
            watcher.unwatch(entity)
        for entity, watch in wanted.items():
            watcher.watch(
                entity, watch.radius,
                line_of_sight=watch.line_of_sight, margin=watch.margin, linger=watch.linger,
            )  # fmt: skip

    def _living(self, ids: list[int]) -> list[Any]:
        return [*filter(None, map(self._registry.entities.get, ids))]


def _carriers_under(actor: Any) -> int:
    count = 0
    while (actor := carrier_of(actor)) is not None:
        count += 1
    return count
