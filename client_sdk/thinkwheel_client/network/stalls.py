"""Noticing that a connection has stopped delivering, long before it can be taken for lost."""

import asyncio
from collections.abc import Callable

from thinkwheel_protocol.wire.messages import PING_SECONDS

from ..listeners import Listeners
from .line import Line
from .outbox import Outbox

LOOK_SECONDS = 0.25
SILENT_SECONDS = PING_SECONDS + 1
UNANSWERED_SECONDS = 1.5
"""Besides the tick that a call may wait for."""


class Stalls:
    """It counts looks, not seconds: a program that was busy may have messages waiting.

    It looks only while someone listens, so a bot pays nothing.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, line: Line, outbox: Outbox) -> None:
        self._loop, self._line, self._outbox = loop, line, outbox
        self._listeners = Listeners()
        self._timer: asyncio.TimerHandle | None = None
        self._patience: float | None = None  # for a call; None while there is no connection
        self._is_stalled = False
        self._bytes_seen = self._oldest_call = 0
        self._silent = self._unanswered = 0.0

    def listen(self, callback: Callable[[bool], object]) -> Callable[[], None]:
        remove = self._listeners.add(callback)
        self._look_later()
        return remove

    def start(self, tick_rate: float) -> None:
        self._patience = UNANSWERED_SECONDS + 1 / tick_rate
        self._silent = self._unanswered = 0
        self._look_later()

    def stop(self) -> None:
        self._patience = None
        self._report(False)

    def _look_later(self) -> None:
        if self._listeners and self._patience and self._timer is None:
            self._timer = self._loop.call_later(LOOK_SECONDS, self._look)

    def _look(self) -> None:
        self._timer = None
        if self._patience is None:
            return
        received, oldest = self._line.bytes_received, self._outbox.oldest_unconfirmed
        is_waiting = oldest and oldest == self._oldest_call
        self._silent = self._silent + LOOK_SECONDS if received == self._bytes_seen else 0
        self._unanswered = self._unanswered + LOOK_SECONDS if is_waiting else 0
        self._bytes_seen, self._oldest_call = received, oldest
        self._report(self._silent >= SILENT_SECONDS or self._unanswered >= self._patience)
        self._look_later()

    def _report(self, is_stalled: bool) -> None:
        if is_stalled != self._is_stalled:
            self._is_stalled = is_stalled
            self._listeners(is_stalled)
