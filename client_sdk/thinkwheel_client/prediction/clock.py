"""When one entity's next step is, in local time."""

from math import inf

from thinkwheel_protocol.wire.messages import OVERDUE_SECONDS, PACE_SLEW


class StepClock:
    """It knows nothing of the server's time. The server says only "earlier" or "later"."""

    def __init__(self, period: float) -> None:
        self.period, self.due = period, -inf
        self.busy_until = -inf
        """The end of the last step that was sent."""
        self.shift = 0.0
        """Ticks by which it has yet to fall back, or to gain if that is below 0."""

    def skip_if_late(self, now: float) -> bool:
        """Give up the steps that the server has stopped waiting for, as after a hidden tab."""
        is_late = now - self.due > OVERDUE_SECONDS
        if is_late:
            self.due = now
        return is_late

    def advance(self) -> float:
        """Returns when the step was due."""
        at, slew = self.due, max(-PACE_SLEW, min(PACE_SLEW, self.shift))
        self.shift -= slew
        self.due += self.period * (1 + slew)
        return at
