"""Warnings that any stranger can cause, and so must not be able to fill the log with."""

import logging
from math import inf
from time import monotonic

logger = logging.getLogger("thinkwheel")

PERIOD_SECONDS = 60
MOST_IN_A_PERIOD = 10


class Throttle:
    """In each period it logs a few warnings, and none of them twice."""

    def __init__(self) -> None:
        self._began = -inf
        self._logged: set[str] = set()

    def warn(self, message: str) -> None:
        if monotonic() - self._began >= PERIOD_SECONDS:
            self._began = monotonic()
            self._logged.clear()
        if message not in self._logged and len(self._logged) < MOST_IN_A_PERIOD:
            self._logged.add(message)
            logger.warning("%s", message)
