"""What game code may raise without stopping its world, or any other."""

import signal
import sys
from asyncio import CancelledError
from traceback import walk_tb


class Stuck(BaseException):
    """Raised in game code that has run for too long. A loop's `except Exception` must miss it."""


def game_faults() -> tuple[type[BaseException], ...]:
    """For an `except` clause. Reading a cancelled task raises CancelledError."""
    error = sys.exception()
    if isinstance(error, SystemExit) and not is_from_signal(error):
        return (SystemExit,)
    return Exception, CancelledError, Stuck


def is_from_signal(error: BaseException) -> bool:
    """The host program's signal handler runs on top of whatever it interrupts, game code too."""
    handlers = map(signal.getsignal, signal.valid_signals())
    theirs = {getattr(getattr(each, "func", each), "__code__", None) for each in handlers}
    return any(frame.f_code in theirs for frame, _ in walk_tb(error.__traceback__))
