"""One entity of ours, ahead of the server.

`step` runs an input at once, and `correct` takes the server's word for the past. After either,
`state` is what the server will have once every input that we have sent has run, if nothing that we
don't know of gets in the way. Neither makes what is drawn jump, unless the entity has teleported.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from thinkwheel_protocol import HandlerError
from thinkwheel_protocol.prediction.program import Program
from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.wire.messages import Step

from ..replica.entity import Entity, smooth_fields, stored_values
from .clock import StepClock
from .easing import Easing
from .runner import Runner, input_of

MOST_PENDING_SECONDS = 1.5
"""With this much unanswered, the link has stalled, and the entity waits where it is."""
NOTICEABLE = 0.01
"""A smaller correction is not counted."""


class Pending(NamedTuple):
    run: int
    number: int
    values: list[Any]


class Predictor:
    def __init__(
        self, entity: Entity, program: Program, runner: Runner, runs: Iterator[int], period: float
    ) -> None:
        self.entity, self.program, self.clock = entity, program, StepClock(period)
        self.state = dict(stored_values(entity))
        self.values = list(program.first)
        """The newest input."""
        for name, field in program.kept_in.items():
            with suppress(HandlerError):
                self.values = input_of(program, {name: to_wire(self.state[field])}, self.values)
        self.run: int | None = None
        """That which the next input will go on with."""
        self.included = (0, 0)
        """A run and its lag, as the last Stepped had them."""
        self.carrier: Entity | None = None
        self._carrier_at: dict[str, float] = {}  # where `state` takes it to be
        self._runner, self._runs, self._number = runner, runs, 0
        self._pending: deque[Pending] = deque()
        self._rests, self._corrections = True, 0
        self._has_teleported = False  # in a step that is pending
        self._easings = {
            name: Easing(turn) for name, turn in smooth_fields(entity).items()
            if name in program.writes
        }  # fmt: skip

    @property
    def is_stalled(self) -> bool:
        return len(self._pending) * self.clock.period >= MOST_PENDING_SECONDS

    def end_run(self) -> None:
        """Our steps and the server's ticks have parted. The next input says so, whatever it is."""
        self.run, self._rests = None, False

    def step(
        self, values: list[Any], began: float, ends: float, emit: Callable[[str], object]
    ) -> Step | None:
        """Run a new input, to be drawn between two local times. Returns what to send, if any."""
        before = dict(self.state)
        is_idle, _, has_teleported = self._runner.run(self.entity, self.state, values, emit)
        for name, easing in self._easings.items():
            easing.step(before[name], self.state[name], began, ends)
            if has_teleported:
                easing.snap()
        if has_teleported:
            self._has_teleported, self.carrier = True, None

        rests = is_idle and values == self.values == input_of(self.program, {}, values)
        if rests and self._rests:
            return None
        if self.run is None:
            self.run, self._number, self.clock.shift = next(self._runs), 0, 0
        step = Step(self.entity.id, self.run, self._number, 0, values, rests, self._corrections)
        self._pending.append(Pending(self.run, self._number, values))
        self.values, self._rests, self._corrections = values, rests, 0
        self._number += 1
        if rests:
            self.run = None
        return step

    def correct(
        self,
        tick: int,
        carrier: Entity | None,
        now: float,
        draw: Callable[[Entity, str], float],
        *,
        snaps: bool,
    ) -> bool:
        """Go back to the server's state as of a frame, and run the later inputs on top of it.

        Returns whether that was a correction.
        """
        was_ahead, had_teleported = bool(self._pending), self._has_teleported
        expected = {name: self._placed(name, draw) for name in self.program.writes}

        run, lag = self.included
        while self._pending and self._pending[0][:2] <= (run, tick - lag):
            self._pending.popleft()
        self.state, self._has_teleported = dict(stored_values(self.entity)), False
        for pending in self._pending:
            if self._runner.run(self.entity, self.state, pending.values, _silent).has_teleported:
                self._has_teleported, carrier = True, None
        self.carrier = carrier
        self._carrier_at = {a: stored_values(carrier)[a] for a in "xy"} if carrier else {}

        was_wrong, may_jump = False, snaps or had_teleported or self._has_teleported
        for name, old in expected.items():
            new, easing = self._placed(name, draw), self._easings.get(name)
            if easing is None:
                was_wrong |= old != new and not (
                    type(old) is float and abs(new - old) <= NOTICEABLE
                )
            elif abs(easing.correct(old, new, now)) > NOTICEABLE:
                was_wrong = True
                if may_jump:
                    easing.snap()
        is_correction = was_wrong and was_ahead and not snaps
        self._corrections = min(self._corrections + is_correction, 2**16 - 1)
        return is_correction

    def forget_pending(self) -> None:
        self._pending.clear()
        self.state = dict(stored_values(self.entity))

    def drawn(self, name: str, now: float, draw: Callable[[Entity, str], float]) -> Any:
        value, easing = self._placed(name, draw), self._easings.get(name)
        return value if easing is None else easing.drawn(value, now)

    def _placed(self, name: str, draw: Callable[[Entity, str], float]) -> Any:
        """A rider steps on its carrier's newest place, and is shown on the carrier as drawn."""
        if self.carrier is None or name not in self._carrier_at:
            return self.state[name]
        return self.state[name] - self._carrier_at[name] + draw(self.carrier, name)


def _silent(name: str) -> None:
    """A step has played its emits the first time that it ran."""
