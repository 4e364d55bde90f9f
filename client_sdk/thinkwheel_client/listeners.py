"""Callbacks that a program registers."""

import logging
from collections.abc import Callable
from typing import Any

logger = logging.getLogger("thinkwheel_client")


class Listeners:
    """One that raises is logged, and the others still run."""

    def __init__(self) -> None:
        self._callbacks: dict[object, Callable[..., object]] = {}

    def __bool__(self) -> bool:
        return bool(self._callbacks)

    def add(self, callback: Callable[..., object]) -> Callable[[], None]:
        """Returns the function that removes it again."""
        key = object()
        self._callbacks[key] = callback

        def remove() -> None:
            self._callbacks.pop(key, None)

        return remove

    def __call__(self, *arguments: Any) -> None:
        for key, callback in list(self._callbacks.items()):
            try:
                if key in self._callbacks:  # an earlier one may have removed it
                    callback(*arguments)
            except Exception:
                logger.exception("a callback failed")
