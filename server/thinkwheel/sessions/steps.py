"""Running the predicted method of each entity that a person owns: one step for each tick.

A client numbers its inputs within a *run*, which lasts until it rests or loses its footing. We give
a run's first input a tick, and the others follow on. Whatever the client sends, and when:

- Each tick has exactly one step, so no client is faster than another, and none can hang in the air.
- A step runs on its tick or, if its input is late, when that comes. It waits OVERDUE_SECONDS at
  most, and then runs with a resting input. An input for a step that has run is dropped.
- Steps that could change nothing are counted, and not run. See `resting.py`.
"""

from __future__ import annotations

import logging
from collections import deque
from functools import cache
from math import ceil, inf
from typing import Any

from msgspec import Struct, defstruct
from msgspec.structs import astuple

from thinkwheel_protocol import HandlerError, RpcError
from thinkwheel_protocol.wire.messages import (
    OVERDUE_SECONDS,
    TICK_PARTS,
    Event,
    Pace,
    Predicting,
    Step,
    Stepped,
)

from ..classes.changes import SLOW_PATH, Changes
from ..model.registry import Registry
from ..prediction.step import PredictedMethod
from ..scheduling.faults import game_faults
from ..scheduling.inputs import STEP, Input, Inputs, StepInput
from ..scheduling.ticker import ASLEEP, Ticker
from .counters import Counters
from .resting import Resting
from .session import Session
from .steering import MOST_JITTER, Steering

logger = logging.getLogger("thinkwheel")

FAULT_LOG_SECONDS = 10
"""A step that raises does so on every tick. Each entity's faults are logged this seldom."""


class Queued(Struct, gc=False):
    """An input that waits for its tick. Its arguments follow, as the fields of a subclass.

    In lists, those of a thousand clients would keep setting off the garbage collector.
    """

    tick: int
    run: int
    number: int
    shown: int
    rests: bool

    def arguments(self) -> list[Any]:
        return list(astuple(self)[5:])


@cache
def _queued_class(arguments: int) -> Any:
    return defstruct("Queued", [f"argument_{n}" for n in range(arguments)], bases=(Queued,))


class Stepper:
    """One entity's steps, for as long as one person owns it."""

    __slots__ = (
        "arguments", "entity", "has_missed", "is_awaited", "lag", "logged_at", "method", "name",
        "newest_run", "newest_tick", "number", "offset", "player", "queue", "rested_at",
        "review_size", "run", "session", "tick", "waits",
    )  # fmt: skip

    def __init__(self, entity: Any, method: PredictedMethod, tick: int) -> None:
        self.entity, self.player, self.method = entity, entity._access.owner, method
        self.name, self.logged_at = entity._layout.step.name, -inf

        # The last step that ran.
        self.tick, self.run, self.number = tick, 0, 0
        self.arguments: list[Any] = method.first_for(entity)
        self.is_awaited = False  # its client means to send the next one's input
        self.lag: int | None = None  # as that client has been told it
        self.rested_at: int | None = None

        # The inputs that have come.
        self.session: Session | None = None
        self.queue: deque[Queued] = deque()  # by rising tick
        self.newest_run = self.newest_tick = 0
        self.offset = 0  # from a number in the newest run to its tick
        self.has_missed = False  # an input of that run came too late
        self.waits: list[float] = []  # the ticks that each had left, since the last review
        self.review_size = 0

    def tell(self, event: Event) -> None:
        if self.session is not None:
            self.session.emit(event)


class Steps:
    """A world has one from when it spawns an entity with a predicted method."""

    def __init__(
        self,
        registry: Registry,
        inputs: Inputs,
        ticker: Ticker,
        changes: Changes,
        counters: Counters,
    ) -> None:
        self._registry, self._inputs, self._ticker = registry, inputs, ticker
        self._counters, self._rate = counters, registry.world.tick_rate
        self._patience = ceil(OVERDUE_SECONDS * self._rate)
        self._most_ahead = self._patience + MOST_JITTER * self._rate + 2
        self._steppers: dict[int, Stepper] = {}  # by entity id
        self._awake: dict[Stepper, None] = {}
        self._resting = Resting(registry.world)
        self._with_calls: list[Session] = []
        self._is_paced = True
        changes.readers.append(self.follow)

    @property
    def is_awake(self) -> bool:
        """Whether the next tick has steps to run."""
        return bool(self._awake)

    def receive(self, session: Session, step: Step, now: float) -> int:
        """Take an input, between ticks. Returns how many inputs have gone to waste."""
        stepper, ticker = self._steppers.get(step.entity), self._ticker
        if stepper is None or stepper.player is not session.player:
            return 1  # it may have been the owner when it sent this
        try:
            arguments = stepper.method.load(step.values)
        except HandlerError as error:
            self._counters.refusals[error.code] += 1
            logger.debug("an input from %r was refused: %s", session.player, error)
            if (witness := self._inputs.witness) is not None:
                input = Input(session.player, STEP, step.entity, stepper.name)
                witness.refused(input, error.code, str(error))
            return 1
        if stepper.rested_at is not None:
            self._wake(stepper)
        if stepper.session is not session:
            self._hand_over(stepper, session)
        steering, wasted = session.steering, 0
        assert steering is not None
        if step.corrections:
            steering.corrections += step.corrections
        if not self._is_paced:
            stepper.arguments = arguments
            return 1

        moment, tick = ticker.moment_at(now), step.number + stepper.offset
        if step.run != stepper.newest_run:
            tick = self._start_run(stepper, step, steering, moment)
        if tick - moment > self._most_ahead:  # a fast clock, a burst, or a world that is slow
            wasted = self._skip_ahead(stepper, tick - steering.first_tick(moment))
            tick = step.number + stepper.offset
        if tick <= stepper.newest_tick:
            return 1
        if tick <= stepper.tick:
            self._note_miss(stepper, session)
            return 1

        queued = _queued_class(len(arguments))
        stepper.queue.append(
            queued(tick, step.run, step.number, step.shown, step.rests, *arguments)
        )
        stepper.newest_tick = tick
        if tick > steering.last_tick:
            steering.last_tick = tick
        stepper.waits.append(tick - moment)
        if len(stepper.waits) >= stepper.review_size:
            self._review(stepper, steering)
        if tick <= ticker.schedule.now:
            self._catch_up(stepper, tick)  # and no further: only a tick tells where it has got to
        return wasted

    def delays_calls(self, session: Session) -> bool:
        """Hold a client's next call until the inputs that it sent before have run, if any wait."""
        if not self._has_inputs_waiting(session):
            return False
        session.hold()
        self._with_calls.append(session)
        return True

    def run(self, tick: int) -> None:
        """As a tick begins."""
        for stepper in list(self._awake):
            self._catch_up(stepper, tick)
            if tick - stepper.number != stepper.lag and stepper.run:
                stepper.lag = tick - stepper.number
                stepper.tell(Stepped(stepper.entity.id, stepper.run, stepper.lag))

    def run_recorded(self, entity: Any, arguments: list[Any], shown: float | None) -> None:
        """In place of `receive` and `run`, while a recording is run again."""
        stepper = self._steppers[entity.id]
        stepper.arguments = arguments
        self._step(stepper, arguments, shown)

    def end_recorded(self) -> None:
        """The recording has had every step so far, so none is owed."""
        for stepper in self._steppers.values():
            stepper.tick = self._ticker.schedule.now

    def _catch_up(self, stepper: Stepper, now: int) -> None:
        """Run an entity's steps up to a tick, but for those whose input is still worth the wait."""
        entity, queue, method = stepper.entity, stepper.queue, stepper.method
        while stepper.tick < now and entity._access.owner is stepper.player and entity.alive:
            if queue and queue[0].tick == stepper.tick + 1:
                step = queue.popleft()
                stepper.tick, arguments = step.tick, step.arguments()
                if step.run != stepper.run:
                    stepper.run, stepper.lag = step.run, None
                stepper.number, stepper.is_awaited = step.number, not step.rests
                stepper.arguments = arguments
                self._step(stepper, arguments, step.shown / TICK_PARTS)
                if entity._dirty <= SLOW_PATH and stepper.session is not None:
                    stepper.session.owe_frame()
                continue
            if stepper.is_awaited and not queue and now - stepper.tick <= self._patience:
                return
            stepper.tick += 1
            stepper.number += 1
            if self._is_paced or not stepper.player.connected:
                stepper.arguments = method.at_rest(stepper.arguments)
            if self._step(stepper, stepper.arguments, None) and not queue and entity.alive:
                stepper.rested_at = now
                del self._awake[stepper]
                self._resting.add(entity, method.program)
                return

    def _step(self, stepper: Stepper, arguments: list[Any], shown: float | None) -> bool:
        """True if it was filled in, and did nothing."""
        entity, method = stepper.entity, stepper.method
        input = StepInput(stepper.player, STEP, entity, stepper.name, arguments, 0, shown)
        outer = self._inputs.enter(input)
        try:
            if shown is None:
                return method.is_idle(entity, arguments)
            method.function(entity, *arguments)
        except game_faults() as error:
            self._inputs.fail(error)
            self._note_fault(stepper, error)
        finally:
            self._inputs.leave(input, outer)
        return False

    def follow(self, changes: Changes) -> None:
        """After a tick, and before a frame that has none."""
        methods = self._registry.catalog.steps
        for entity in changes.visibility:
            if type(entity) in methods:
                self._follow_owner(entity, methods[type(entity)])
        if self._resting.entities:
            for entity in self._resting.disturbed_by(changes):
                self._wake(self._steppers[entity.id])
        if self._is_paced != self._ticker.keeps_pace:
            self._switch_pace()
        if self._with_calls:
            sessions, self._with_calls = self._with_calls, []
            for session in sessions:
                if self._has_inputs_waiting(session):
                    self._with_calls.append(session)
                else:
                    session.release()
        if self._is_paced and (self._awake or self._with_calls):
            self._ticker.stay_awake()

    def _follow_owner(self, entity: Any, method: PredictedMethod) -> None:
        """Game code steps what no person owns."""
        owner = entity._access.owner if entity.alive and entity._access else None
        stepper = self._steppers.get(entity.id)
        if stepper is not None and stepper.player is owner:
            return
        if stepper is not None:
            self._wake(stepper)
            del self._steppers[entity.id], self._awake[stepper]
        if owner is not None and not owner._seat.is_bot:
            stepper = self._steppers[entity.id] = Stepper(entity, method, self._ticker.schedule.now)
            self._awake[stepper] = None

    def _wake(self, stepper: Stepper) -> None:
        if stepper.rested_at is not None:
            if self._ticker.state is ASLEEP:
                self._ticker.wake()
            skipped, stepper.rested_at = self._ticker.schedule.now - stepper.rested_at, None
            stepper.tick += skipped
            stepper.number += skipped
            self._resting.remove(stepper.entity)
            self._awake[stepper] = None

    def _hand_over(self, stepper: Stepper, session: Session) -> None:
        """Another client's runs have numbers of their own."""
        stepper.session, stepper.run, stepper.newest_run = session, 0, 0
        stepper.queue.clear()
        if session.steering is None:
            session.steering = Steering(self._rate)
        self._tell_of_pace(session)

    def _start_run(self, stepper: Stepper, step: Step, steering: Steering, moment: float) -> int:
        """Returns the tick of this input. It is never one that has passed, so no rest is undone."""
        taken = stepper.queue[-1].tick if stepper.queue else self._ticker.schedule.now
        tick = max(taken + 1, steering.first_tick(moment))
        stepper.newest_run, stepper.newest_tick, stepper.offset = step.run, 0, tick - step.number
        stepper.has_missed, stepper.waits, stepper.review_size = False, [], steering.review_size(0)
        return tick

    def _skip_ahead(self, stepper: Stepper, ticks: int) -> int:
        """Bring a run forward, by dropping its oldest inputs. Returns how many."""
        now, waiting = self._ticker.schedule.now, len(stepper.queue)
        for step in stepper.queue:
            step.tick -= ticks
        stepper.queue = deque(step for step in stepper.queue if step.tick > now)
        stepper.offset -= ticks
        stepper.newest_tick -= ticks
        stepper.waits.clear()
        return waiting - len(stepper.queue)

    def _note_miss(self, stepper: Stepper, session: Session) -> None:
        """An input's step has run without it, and its client has drawn something else."""
        session.owe_frame()
        if not stepper.has_missed:
            stepper.has_missed = True
            session.emit(Pace(stepper.entity.id, stepper.newest_run, None))

    def _review(self, stepper: Stepper, steering: Steering) -> None:
        shift = steering.review(stepper.waits)
        stepper.waits, stepper.review_size = [], steering.review_size(shift)
        if shift:
            stepper.tell(Pace(stepper.entity.id, stepper.newest_run, shift))

    def _has_inputs_waiting(self, session: Session) -> bool:
        assert session.steering is not None
        return self._is_paced and session.steering.last_tick > self._ticker.schedule.now

    def _switch_pace(self) -> None:
        """With no pace to send inputs by, each step takes the newest."""
        self._is_paced = not self._is_paced
        for stepper in self._steppers.values():
            if stepper.queue:
                stepper.arguments = stepper.queue[-1].arguments()
                stepper.queue.clear()
            stepper.newest_run, stepper.is_awaited = 0, False
            if stepper.session is not None:
                self._tell_of_pace(stepper.session)

    def _tell_of_pace(self, session: Session) -> None:
        assert session.steering is not None
        if session.steering.is_paced != self._is_paced:
            session.steering.is_paced = self._is_paced
            session.emit(Predicting(self._is_paced))

    def _note_fault(self, stepper: Stepper, error: BaseException) -> None:
        """What it wrote before it raised stays, and the next frame corrects its client."""
        if isinstance(error, RpcError):
            return  # a refusal, which nobody is waiting to hear
        self._counters.errors["call"] += 1
        if (now := self._ticker.clock.now()) - stepper.logged_at >= FAULT_LOG_SECONDS:
            stepper.logged_at, name = now, stepper.name
            logger.error(
                "%s of %r failed for %r", name, stepper.entity, stepper.player, exc_info=error
            )
