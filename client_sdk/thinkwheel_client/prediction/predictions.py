"""All that a client predicts: when its entities step, what it sends, and what is drawn."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from math import inf
from typing import Any, Protocol

from thinkwheel_protocol.wire.messages import (
    TICK_PARTS,
    Frame,
    Pace,
    Predicting,
    Step,
    Stepped,
)

from ..motion.clock import ClockSync
from ..motion.tracks import Tracks
from ..replica.entity import Entity, carrier_of, schema_of, stored_values
from ..replica.replica import Changes, Replica
from .predictor import Predictor
from .runner import Runner, input_of

logger = logging.getLogger("thinkwheel_client")

Sample = Callable[[], Mapping[str, Any]]

EARLINESS = 0.001
"""Seconds. Timers round to the millisecond."""
GATHERING = 0.002
"""Seconds from a press at rest to its step, for the presses that come with it."""
MOST_EARLY = 3
"""Ticks by which a frontend's own calls of `predict` may run ahead of time."""
STALE_DRAWING_SECONDS = 0.1


class Host(Protocol):
    replica: Replica
    sync: ClockSync

    @property
    def tracks(self) -> Tracks: ...
    @property
    def is_online(self) -> bool: ...
    def owns(self, entity: Entity) -> bool: ...
    def send_step(self, step: Step) -> None: ...
    def play_emit(self, entity: Entity, name: str) -> None: ...


class Predictions:
    """A client has one from its first `predict` or `steer`."""

    def __init__(self, host: Host, loop: asyncio.AbstractEventLoop) -> None:
        self.is_on, self.corrections = True, 0
        self._host, self._loop, self._now = host, loop, host.sync.local_time
        self._replica, self._tracks = host.replica, host.tracks
        self._runner, self._runs = Runner(host.replica), count(1)
        self._predictors: dict[Entity, Predictor] = {}
        self._samples: dict[int, list[Sample]] = {}  # by entity id; the last one steers
        self._released: dict[Entity, None] = {}  # no longer predicted, and yet to be drawn so
        self._timer: asyncio.TimerHandle | None = None
        self._is_stepping = False
        self._shown, self._shown_at = 0.0, -inf

    # Steps

    def predict(self, entity: Entity, given: Mapping[str, Any]) -> bool:
        """One step now, by a frontend's own clock."""
        if (predictor := self._predictor_of(entity)) is None:
            return False
        values, clock, now = self._input(predictor, given), predictor.clock, self._now()
        if predictor.run is None:
            clock.due = max(clock.due, now)
        if clock.due - now > MOST_EARLY * clock.period or not self._may_step(predictor, now):
            return False
        clock.shift = 0
        clock.advance()
        self._step(predictor, values, now, now + clock.period)
        return True

    def steer(self, entity_id: int, sample: Sample) -> Callable[[], None]:
        """One step on each tick, by the clock that the server paces."""
        own: Sample = partial(sample)  # the same function may be given twice
        self._samples.setdefault(entity_id, []).append(own)
        self._set_timer()

        def stop() -> None:
            if own in (samples := self._samples.get(entity_id, [])):
                samples.remove(own)
                if not samples:
                    del self._samples[entity_id]

        return stop

    def hurry(self, entity_id: int) -> None:
        """At rest there is no beat to keep, so a press need not wait for one."""
        entity, now = self._replica.find(entity_id), self._now()
        predictor = entity and self._predictors.get(entity)
        if predictor and predictor.run is None and self.is_on and not self._is_stepping:
            clock = predictor.clock
            clock.due = min(clock.due, max(now + GATHERING, clock.busy_until))
            self._set_timer()

    def step_due(self) -> None:
        """On a timer, and before drawing, since that timer may be late."""
        if self._is_stepping:
            return
        self._is_stepping, now = True, self._now()
        for predictor in self._steered():
            entity, clock = predictor.entity, predictor.clock
            while clock.due <= now + EARLINESS and entity.id in self._samples:
                may_step = self._may_step(predictor, now)
                at = clock.advance()
                if may_step:
                    self._step(predictor, self._sampled(predictor), at, clock.due)
        self._is_stepping = False

    def close(self) -> None:
        self._samples.clear()
        self._set_timer()

    def _may_step(self, predictor: Predictor, now: float) -> bool:
        may_step = self._host.is_online and not predictor.is_stalled
        if (predictor.clock.skip_if_late(now) or not may_step) and predictor.run is not None:
            predictor.end_run()
        return may_step

    def _step(self, predictor: Predictor, values: list[Any], began: float, ends: float) -> None:
        emitted: list[str] = []
        if step := predictor.step(values, began, ends, emitted.append):
            is_fresh = self._now() - self._shown_at < STALE_DRAWING_SECONDS
            shown = self._shown if is_fresh else self._tracks.shown_tick()
            step.shown, step.values = max(0, round(shown * TICK_PARTS)), [*map(_short, values)]
            self._host.send_step(step)
            predictor.clock.busy_until = ends
        if not self.is_on:
            predictor.forget_pending()
            return
        for name in emitted:
            self._host.play_emit(predictor.entity, name)

    def _sampled(self, predictor: Predictor) -> list[Any]:
        try:
            return self._input(predictor, self._samples[predictor.entity.id][-1]())
        except Exception:
            logger.exception("a callback failed")
            return self._input(predictor, {})

    def _input(self, predictor: Predictor, given: Mapping[str, Any]) -> list[Any]:
        return input_of(predictor.program, dict(given), predictor.values)

    def _steered(self) -> list[Predictor]:
        entities = filter(None, map(self._replica.find, self._samples))
        return list(filter(None, map(self._predictor_of, entities)))

    def _predictor_of(self, entity: Entity) -> Predictor | None:
        program = schema_of(entity).step
        if entity not in self._predictors and program is not None and self._host.owns(entity):
            period = self._host.sync.tick_seconds
            predictor = Predictor(entity, program, self._runner, self._runs, period)
            self._predictors[entity] = predictor
            self._correct(predictor, 0, snaps=True)
        return self._predictors.get(entity)

    def _set_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        due = min((predictor.clock.due for predictor in self._steered()), default=None)
        delay = None if due is None else max(0, due - self._now())
        self._timer = None if delay is None else self._loop.call_later(delay, self._on_timer)

    def _on_timer(self) -> None:
        self.step_due()
        self._set_timer()

    # Frames

    def follow(self, frame: Frame, changes: Changes, *, is_snapshot: bool) -> None:
        """After its rows have been applied, and recorded as tracks."""
        if is_snapshot:  # what was in flight is lost, and the methods may be others
            self._runner = Runner(self._replica)
        else:
            self._runner.note(changes)
        self._released = {entity: None for entity in self._released if entity.alive}
        for entity in list(self._predictors):
            if is_snapshot or not self._host.owns(entity):
                del self._predictors[entity]
                self._released[entity] = None
        for event in frame.events:
            self._handle(event)
        for entity, predictor in self._predictors.items():
            has_jumped = entity.id in changes.teleported or "parent" in changes.changed.get(
                entity, ()
            )
            self._correct(predictor, frame.tick, snaps=has_jumped or not self.is_on)
        if self._samples:  # one that is steered may have just become ours
            self._set_timer()

    def _handle(self, event: object) -> None:
        if isinstance(event, Predicting):
            self.is_on = event.is_on
            for each in self._predictors.values():
                each.forget_pending()
                each.end_run()
        elif isinstance(event, Stepped | Pace):
            entity = self._replica.find(event.entity)
            if entity is None or (predictor := self._predictors.get(entity)) is None:
                return
            if isinstance(event, Stepped):
                predictor.included = event.run, event.lag
            elif event.ticks is None and predictor.run in (event.run, None):
                predictor.end_run()
            elif event.ticks is not None and predictor.run == event.run:
                predictor.clock.shift = event.ticks

    def _correct(self, predictor: Predictor, tick: int, *, snaps: bool) -> None:
        draw = partial(self._read, shown=self._tracks.shown_tick())
        carrier = carrier_of(predictor.entity)
        self.corrections += predictor.correct(tick, carrier, self._now(), draw, snaps=snaps)

    # Drawing

    def read(self, entity: Entity, name: str, shown: float) -> Any:
        """A field of any entity, as it should be drawn. The next input will name this moment."""
        self._shown, self._shown_at = shown, self._now()
        return self._read(entity, name, shown)

    def take_drawn(self) -> list[Entity]:
        """Those that `Tracks` alone would draw wrongly, or that it has just taken over again."""
        drawn, self._released = [*self._released, *self._predictors], {}
        carriers = self._replica.riders.carriers
        for entity in drawn:  # it grows
            drawn += [r for r, its in carriers.items() if its == entity.id and r not in drawn]
        return [entity for entity in drawn if entity.alive]

    def _read(self, entity: Entity, name: str, shown: float) -> Any:
        if self.is_on:
            predictor = self._predictors.get(entity)
            if predictor is not None and name in predictor.program.writes:
                return predictor.drawn(name, self._now(), partial(self._read, shown=shown))
            if name in ("x", "y") and (carrier := carrier_of(entity)) is not None:
                offset = stored_values(entity)[name] - stored_values(carrier)[name]
                if self._is_ahead(carrier):
                    return self._read(carrier, name, shown) + offset
        return self._tracks.read(entity, name, shown)

    def _is_ahead(self, entity: Entity | None) -> bool:
        while entity is not None and entity not in self._predictors:
            entity = carrier_of(entity)
        return entity is not None


def _short(value: Any) -> Any:
    """An axis is mostly -1, 0 or 1, which take one byte as ints and nine as floats."""
    return int(value) if type(value) is float and str(value) in ("-1.0", "0.0", "1.0") else value
