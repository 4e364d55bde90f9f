"""How far a world is in its life, and why it or a client cannot stay.

STARTING -> RUNNING -> CLOSING   -> CLOSED
                    -> SUSPENDED -> CLOSED

A world that fails to start, or loses its lease, goes straight to CLOSED.
"""

from collections.abc import Callable
from enum import Enum, auto

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.wire.messages import Destination

from ..speedups import shared_with_c


class Refusal(Exception):
    """Why a client cannot stay, as its Goodbye will say."""

    def __init__(
        self,
        code: CloseCode,
        reason: str,
        *,
        retry: bool = False,
        moved_to: Destination | None = None,
    ) -> None:
        super().__init__(reason)
        self.code, self.reason, self.retry, self.moved_to = code, reason, retry, moved_to


class Stage(Enum):
    STARTING = auto()
    """It is being created or restored. Its time stands still, and no client knows of it."""
    RUNNING = auto()
    CLOSING = auto()
    """It ends for good, once the running call or tick has."""
    SUSPENDED = auto()
    """It is being put away, to go on elsewhere or later."""
    CLOSED = auto()


STARTING, RUNNING, CLOSING, SUSPENDED, CLOSED = Stage


@shared_with_c
class Lifecycle:
    __slots__ = ("_wake", "goodbye", "stage")

    def __init__(self, wake: Callable[[], object]) -> None:
        self.stage = STARTING
        self.goodbye: Refusal | None = None
        """What its clients will be told, from the moment that it is known to be ending."""
        self._wake = wake

    def start(self) -> None:
        self.stage = RUNNING if self.goodbye is None else CLOSING

    def request_close(self, reason: str, code: CloseCode = CloseCode.WORLD_CLOSED) -> None:
        if self.goodbye is None:
            self.goodbye = Refusal(code, str(reason))
            if self.stage is RUNNING:
                self.stage = CLOSING
                self._wake()

    def suspend(self, goodbye: Refusal) -> None:
        self.stage, self.goodbye = SUSPENDED, goodbye

    def end(self, goodbye: Refusal) -> None:
        self.stage, self.goodbye = CLOSED, goodbye
