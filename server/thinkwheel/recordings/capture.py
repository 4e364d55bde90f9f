"""Recording what changes in a world, frame by frame.

It reads each frame's `Changes`, and does nothing that game code or a client could notice. It sets
no deadline, and never holds the world still: a big world's whole state is written a piece a frame.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, groupby
from math import ceil, inf
from operator import attrgetter
from typing import Any

from msgspec import Raw, structs

from thinkwheel_protocol.wire.messages import Play
from thinkwheel_protocol.wire.schema import ClassSchema

from ..classes.changes import EVERYTHING, Changes
from ..classes.fields import Field
from ..hosting.runtime import Runtime
from ..hosting.seats import seat_of
from ..model.player import Player
from ..saves.format import Ties
from ..scheduling.lifecycle import RUNNING, STARTING
from ..scheduling.ticker import ASLEEP, HELD
from ..scheduling.timers import ABSOLUTE_SLACK
from ..scheduling.turns import batches
from ..speedups import shared_with_c, with_shortcut
from .bulky import BIG_BYTES, Big, BigColumn, BigLayers, BigValue, swarm_changes
from .format import Entry
from .recorder import FAULT, Recorder
from .state_entries import (
    MAX_UNWRITTEN,
    Asked,
    Declared,
    Happened,
    Lagging,
    Played,
    Question,
    Sound,
    Spawned,
    Table,
    Tied,
    WholeEnd,
    WholePiece,
    Written,
)
from .values import describe, group_written, pack_value, plain_ties, plan_for, settings_of

PIECE = 2000
"""Entities that a whole state takes on in one frame. It is also the most in one entry."""
GATHERED_FRAMES = 64
"""While frames are being left out, the lists of what has changed are thinned after so many."""
LOOK_AFTER = 16
"""Of the frames that could take the short way, one in so many asks if a whole state is due."""

_id, _class = attrgetter("id"), attrgetter("__class__")


class Pace:
    """Turns that come at a rate on average, though each falls on a beat."""

    def __init__(self, beats: float) -> None:
        self._beats, self._turn = beats, 0.0
        self.next = 0

    def take_turn(self, beat: int) -> bool:
        if beat < self.next:
            return False
        self._turn = (self._turn if beat < self._turn + 1 else beat) + self._beats
        self.next = ceil(self._turn - ABSOLUTE_SLACK)
        return True


@shared_with_c
class StateCapture:
    __slots__ = (  # with so many, each world would have a whole dict to bring into the cache
        "_alarm", "_alarm_beat", "_asked", "_big", "_catalog", "_declared", "_emitted",
        "_entries_declared", "_frames_gathered", "_has_news", "_is_built", "_is_steady", "_lagging",
        "_lagging_told", "_numbers", "_pace", "_recorder", "_retied", "_runtime", "_schedule",
        "_settings", "_sounds", "_spawned", "_speed", "_swarms", "_teleported", "_ticker", "_ties",
        "_unswept", "_world", "_written",
    )  # fmt: skip

    def __init__(self, recorder: Recorder, runtime: Runtime, rate: float | None) -> None:
        """The world is empty. `rate` is the most frames a second, or None for all."""
        self._recorder, self._runtime, self._world = recorder, runtime, runtime.world
        self._ticker, self._catalog = runtime.ticker, runtime.registry.catalog
        self._pace = None if rate is None else Pace(self._world.tick_rate / rate)
        self._alarm: asyncio.Handle | None = None
        self._alarm_beat: float = inf
        self._schedule = self._ticker.schedule
        self._is_built = self._has_news = False
        self._is_steady = False  # whether there is nothing to record but small fields

        # What has happened since the last frame that was recorded:
        self._written = defaultdict[tuple[type, int], list[Any]](list)
        self._spawned: dict[Any, None] = {}
        self._retied: dict[Any, None] = {}  # or despawned
        self._emitted: list[tuple[int, str]] = []
        self._teleported: dict[int, None] = {}
        self._sounds: list[Sound] = []
        self._frames_gathered = 0

        # What a reader has:
        self._declared = Declared([], [])
        self._entries_declared = 0
        self._numbers: dict[type, int] = {}
        self._settings: object = None
        self._speed: object = None
        self._ties: dict[Any, Ties] = {}
        self._asked: dict[int, list[Question]] = {}
        self._big: dict[Any, dict[int, Big]] = {}
        self._swarms: dict[Any, Pace] = {}
        self._lagging: dict[Any, None] = {}
        self._lagging_told: list[int] = []
        self._unswept: list[int] = []  # the ids that the whole state under way has yet to take

        runtime.changes.readers.append(self._read)
        runtime.changes.on_sound = recorder.guard(self._gather_sound)
        recorder.on_start.append(self._note_built)
        recorder.on_end.append(self._close)
        recorder.begin_whole(self._ticker.current_tick())
        recorder.add(WholePiece(is_first=True))

    @with_shortcut
    def _read(self, changes: Changes) -> None:
        """It runs with cold caches, where each call counts. So most frames take a short way."""
        recorder, world = self._recorder, self._world
        if not recorder.is_open:
            recorder.take_inputs()  # or they would pile up
            return self._close()
        try:
            group_written(changes.written, self._written)
            if changes.visibility or changes.touched or changes.carried:
                self._gather_ties(changes)
            if changes.emitted or changes.teleported:
                self._gather_events(changes)
            settings = world.options, world._thinkwheel_labels, world.locked
            if self._is_steady and settings == self._settings and (tables := self._take_written()):
                if self._is_steady and recorder.frames % LOOK_AFTER and not recorder.must_be_whole:
                    return self._end_short_frame(tables)
                self._add(Written(tables))
            self._record_if_due()
            recorder.add_inputs()  # those that changed nothing have no frame
        except Exception as error:
            recorder.fail(FAULT, error)

    def _end_short_frame(self, tables: list[Table]) -> None:
        try:
            self._recorder.end_frame(self._schedule.now, Written(tables))
        except Exception as error:
            self._recorder.fail(FAULT, error)

    def _gather_events(self, changes: Changes) -> None:
        self._is_steady = False
        self._emitted += [(actor.id, name) for actor, name, _ in changes.emitted]
        self._teleported |= dict.fromkeys(map(_id, changes.teleported))

    def _gather_sound(self, sound: Play, at: Any, player: Any) -> None:
        self._is_steady = False
        ids = getattr(at, "id", 0), 0 if player is None else player.id
        self._sounds.append(Sound(sound.sound, sound.volume, sound.reach, sound.at, *ids))

    def _gather_ties(self, changes: Changes) -> None:
        self._is_steady = False
        # A world that is starting is published in batches, and one may clear a later one's mask.
        is_starting = self._runtime.lifecycle.stage is STARTING
        for actor in changes.visibility:
            if actor._dirty == EVERYTHING or (is_starting and actor.alive):
                self._spawned[actor] = None
            else:
                self._retied[actor] = None
        self._retied |= dict.fromkeys(sorted(changes.touched, key=_id))
        self._retied |= {rider: None for rider, is_same in changes.carried.items() if not is_same}

    def _record_if_due(self) -> None:
        if self._pace is None or self._is_turn(self._pace):
            self._record()
            if self._lagging:
                self._set_alarm(min(self._swarms[swarm].next for swarm in self._lagging))
            return
        self._set_alarm(self._pace.next)
        self._frames_gathered += 1
        if self._frames_gathered % GATHERED_FRAMES == 0:
            self._thin()

    def _is_turn(self, pace: Pace) -> bool:
        """It always is if there may be no later one."""
        is_last = self._runtime.lifecycle.stage is not RUNNING or self._ticker.is_held
        return pace.take_turn(self._ticker.current_beat()) or is_last

    def _set_alarm(self, beat: int) -> None:
        """What waits for its turn must be recorded then, though the world may be asleep."""
        if beat < self._alarm_beat:
            self._cancel_alarm()
            self._alarm_beat = beat
            seconds = (max(0, beat - self._ticker.current_beat()) + 0.5) / self._world.tick_rate
            self._alarm = self._ticker.clock.call_later(seconds, self._recorder.guard(self._ring))

    def _cancel_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._alarm, self._alarm_beat = None, inf

    def _ring(self) -> None:
        self._cancel_alarm()
        changes = self._runtime.changes
        has_changed = changes.written or changes.visibility or changes.touched
        has_frame_coming = has_changed or self._ticker.state not in (ASLEEP, HELD)
        if (self._frames_gathered or self._lagging) and not has_frame_coming:
            self._record_if_due()

    def _thin(self) -> None:
        for actors in self._written.values():
            actors[:] = dict.fromkeys(actors)

    def _record(self) -> None:
        """One frame, unless nothing has changed."""
        recorder, world, tempo = self._recorder, self._world, self._ticker.tempo
        if self._entries_declared != len(self._catalog.entries):
            self._declare()
        speed = tempo and (tempo.paused, tempo.scale)
        if (world.options, world.labels, world.locked) != self._settings or speed != self._speed:
            self._settings, self._speed = (world.options, dict(world.labels), world.locked), speed
            self._add(settings_of(self._runtime))
        if self._frames_gathered:
            self._thin()
            self._frames_gathered = 0
        if self._spawned:
            self._add_entities([actor for actor in self._spawned if actor.alive], is_repeat=False)
        if self._written and (tables := self._take_written()):
            self._add(Written(tables))
        if self._lagging or self._lagging_told:
            self._add_swarms()
        if self._sounds:
            self._add(Played(self._sounds))
            self._sounds = []
        if self._spawned or self._retied or self._emitted or self._teleported:
            self._add_happenings()

        if not recorder.frames:  # the first whole state is all that it took to build the world
            if not self._is_built:
                return
            self._end_whole()
        elif self._unswept or recorder.is_whole_due:
            self._add_piece()
        if self._has_news:
            self._has_news = False
            recorder.end_frame(self._ticker.current_tick())
        self._is_steady = not (self._pace or self._lagging or self._unswept)

    def _add(self, entry: Entry) -> None:
        self._has_news = True
        self._recorder.add(entry)

    def _declare(self) -> None:
        entries = self._catalog.entries[self._entries_declared :]
        classes = list(self._catalog.enter_headers)
        schemas = [entry for entry in entries if isinstance(entry, ClassSchema)]
        new = Declared(
            list(map(describe, classes[len(self._numbers) :], schemas)),
            [entry for entry in entries if not isinstance(entry, ClassSchema)],
        )
        self._add(new)
        self._declared.classes += new.classes
        self._declared.interfaces += new.interfaces
        self._entries_declared += len(entries)
        self._numbers = {cls: number for number, cls in enumerate(classes)}

    def _add_entities(self, actors: list[Any], *, is_repeat: bool) -> None:
        """With all their fields."""
        by_class = defaultdict[type, list[Any]](list)
        for cls, alike in groupby(actors, _class):
            by_class[cls] += alike
        for cls, members in by_class.items():
            numbers, read, bulky = plan_for(cls, EVERYTHING)
            most = min(PIECE, MAX_UNWRITTEN // (len(numbers) + len(bulky) or 1))
            for some in batches(members, most):
                self._add(Spawned(Table(self._numbers[cls], numbers, read(some))))
                if not is_repeat and (self._big or self._ties):
                    for actor in some:
                        self._forget(actor)
                for number, field in bulky:
                    self._add_bulky(some, number, field, is_repeat=is_repeat)

    def _take_written(self) -> list[Table]:
        """The small fields, with a few calls for each kind of change. It adds the bulky ones."""
        tables = []
        for (cls, mask), actors in self._written.items():
            numbers, read, bulky = plan_for(cls, mask)
            if numbers:
                tables.append(Table(self._numbers[cls], numbers, read(actors)))
            for number, field in bulky:
                self._is_steady = False
                self._add_bulky([a for a in actors if a.alive], number, field, is_repeat=False)
        self._written.clear()
        return tables

    def _add_bulky(self, actors: list[Any], number: int, field: Field, *, is_repeat: bool) -> None:
        """One field of entities of one class: whole, as its changes, or not at all."""
        wholes: dict[int, Any] = {}
        after: list[Iterable[Entry]] = []
        for actor in actors:
            value, big = getattr(actor, field.slot), self._big.get(actor, {}).get(number)
            if big is None:
                wholes[actor.id] = self._start_over(actor, number, field, after)
            elif is_repeat:
                wholes[actor.id] = big.plain
                after.append(big.whole())
            elif isinstance(big, BigColumn):
                if big.is_behind(value):
                    self._lagging[actor] = None
            elif (changes := big.changes(value)) is not None:
                after.append(changes)
            else:
                self._big[actor].pop(number).close()
                wholes[actor.id] = self._start_over(actor, number, field, after)
        if wholes:
            cls = self._numbers[type(actors[0])]
            self._add(Written([Table(cls, (number,), [list(wholes), list(wholes.values())])]))
        for entry in chain.from_iterable(after):
            self._add(entry)

    def _start_over(
        self, actor: Any, number: int, field: Field, after: list[Iterable[Entry]]
    ) -> Any:
        """Returns the value to write. An array's cells are to come `after` it."""
        big: Big
        if (value := getattr(actor, field.slot)) is None:
            return None
        if field.column:
            actor._thinkwheel_members.settle(actor)
            self._swarms[actor] = pace = Pace(self._world.tick_rate / type(actor).send_rate)
            pace.take_turn(self._ticker.current_beat())
            big = BigColumn(actor.id, number, value)
        elif field.layer:
            big = BigLayers(actor.id, number, field, value)
        elif len(packed := pack_value(value, field.type)) >= BIG_BYTES:
            big = BigValue(actor.id, number, field, value, packed)
        else:
            return Raw(packed)
        self._big.setdefault(actor, {})[number] = big
        after.append(big.changes(value) or ())
        return big.plain

    def _add_swarms(self) -> None:
        for swarm in list(self._lagging):
            if not swarm.alive:
                del self._lagging[swarm]
            elif self._is_turn(self._swarms[swarm]):
                del self._lagging[swarm]
                swarm._thinkwheel_members.settle(swarm)  # as replication is about to
                copies, columns = self._big[swarm], {}
                for number, field in plan_for(swarm.__class__, EVERYTHING).bulky:
                    if isinstance(copy := copies.get(number), BigColumn):
                        columns[copy] = getattr(swarm, field.slot)
                for entry in swarm_changes(columns):
                    self._add(entry)
        if (ids := [*map(_id, self._lagging)]) != self._lagging_told:
            self._lagging_told = ids
            self._add(Lagging(ids))

    def _add_happenings(self) -> None:
        gone = [actor for actor in self._retied if not actor.alive and actor not in self._spawned]
        retied = self._spawned | self._retied
        for actor in gone:
            if isinstance(actor, Player) or actor._thinkwheel_is_team:
                retied |= self._listing(actor.id)
            self._forget(actor)
        tied = {}
        for actor in retied:
            ties = plain_ties(actor, self._runtime) if actor.alive else None
            if ties != (before := self._ties.pop(actor, None)):
                tied[actor.id] = _without_same_screens(ties, before)
            if ties is not None:
                self._ties[actor] = ties
        for some in batches(tied.items(), PIECE):
            self._add(Tied(dict(some)))
        self._add_questions(actor for actor in retied if isinstance(actor, Player) and actor.alive)
        if gone or self._emitted or self._teleported:
            self._add(Happened([*map(_id, gone)], self._emitted, list(self._teleported)))
        self._spawned, self._retied, self._emitted, self._teleported = {}, {}, [], {}

    def _add_questions(self, players: Iterable[Any]) -> None:
        changed = {}
        for player in players:
            requests = (each.request for each in seat_of(player).requests.waiting.values())
            questions = [Question(r.target_class, r.function, r.parameters) for r in requests]
            if questions != self._asked.pop(player.id, []):
                changed[player.id] = questions
            if questions:
                self._asked[player.id] = questions
        if changed:
            self._add(Asked(changed))

    def _listing(self, player_or_team: int) -> dict[Any, None]:
        """A set of players forgets one that has gone, and tells nobody."""
        return {
            actor: None
            for actor, ties in self._ties.items()
            if player_or_team in (*(ties.audience or ()), *ties.shared_with, *ties.revealed_to)
        }

    def _forget(self, actor: Any) -> None:
        self._ties.pop(actor, None)
        self._asked.pop(actor.id, None)
        self._swarms.pop(actor, None)
        for big in self._big.pop(actor, {}).values():
            big.close()

    def _add_piece(self) -> None:
        registry, is_first = self._runtime.registry, not self._unswept
        if is_first:
            self._unswept = [*reversed(registry.entities), self._world.id]
            self._recorder.begin_whole(self._ticker.current_tick())
        self._add(WholePiece(is_first))
        if is_first:
            for entry in (self._declared, settings_of(self._runtime), Lagging(self._lagging_told)):
                self._add(entry)
            if self._asked:
                self._add(Asked(self._asked))
        ids = self._unswept[: -PIECE - 1 : -1]
        del self._unswept[-PIECE:]
        actors = [actor for actor in map(registry.get, ids) if actor is not None]
        self._add_entities(actors, is_repeat=True)
        ties: dict[int, Ties | None] = {a.id: self._ties[a] for a in actors if a in self._ties}
        if ties:
            self._add(Tied(ties))
        if not self._unswept:
            self._end_whole()

    def _end_whole(self) -> None:
        self._add(WholeEnd())
        self._recorder.end_whole()

    def _note_built(self) -> None:
        self._is_built = True

    def _close(self) -> None:
        """Let go of the world's entities."""
        self._cancel_alarm()
        for actor in list(self._big):
            self._forget(actor)
        for held in (self._written, self._spawned, self._retied, self._ties, self._lagging):
            held.clear()


def _without_same_screens(ties: Ties | None, before: Ties | None) -> Ties | None:
    if ties is None or ties.seat is None or before is None or before.seat is None:
        return ties
    shown = dict(before.seat.screens)
    screens = [[key, None if tree == shown.get(key) else tree] for key, tree in ties.seat.screens]
    return structs.replace(ties, seat=structs.replace(ties.seat, screens=screens))
