"""`--lag`: a distant player's delay, on a connection from the same machine."""

from collections import deque
from collections.abc import Callable
from functools import partial

from thinkwheel_protocol import CloseCode

from ..hosting.connection import Link
from ..scheduling.clock import Clock
from .site import Listener


class Lagged:
    """Stands between a socket and its connection. All that passes takes half the round trip."""

    def __init__(
        self, connect: Callable[[Link], Listener], clock: Clock, round_trip: float, link: Link
    ) -> None:
        self._clock, self._seconds, self._link = clock, round_trip / 2, link
        self._in_flight: deque[Callable[[], object]] = deque()
        self.set_reading = link.set_reading
        self._listener = connect(self)

    def receive(self, messages: list[bytes]) -> None:
        self._delay(partial(self._listener.receive, messages))

    def lost(self, *, on_purpose: bool = False) -> None:
        self._delay(partial(self._listener.lost, on_purpose=on_purpose))

    def reject(self, code: CloseCode, reason: str) -> None:
        self._delay(partial(self._listener.reject, code, reason))

    def send(self, message: bytes) -> None:
        self._delay(partial(self._link.send, message))

    def close(self) -> None:
        self._delay(self._link.close)

    def _delay(self, arrive: Callable[[], object]) -> None:
        """Timers that are due together fire in any order, so each takes whatever is oldest."""
        self._in_flight.append(arrive)
        self._clock.call_later(self._seconds, lambda: self._in_flight.popleft()())
