"""What the open pages are doing to worlds. Each profile and pause ends with its last page."""

from __future__ import annotations

from ..hosting.runtime import Runtime
from ..sessions.counters import Counters
from .history import History
from .pausing import Pause


class Watches:
    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._looking: dict[object, Runtime] = {}
        self._histories: dict[Runtime, History] = {}
        self._pauses: dict[Runtime, tuple[object, Pause]] = {}

    def look_at(self, page: object, runtime: Runtime | None) -> History | None:
        """A world is profiled while some page shows it."""
        self._looking.pop(page, None)
        if runtime is not None:
            self._looking[page] = runtime
            if runtime not in self._histories:
                self._histories[runtime] = History(runtime, self._counters)
        for unseen in self._histories.keys() - self._looking.values():
            self._histories.pop(unseen).stop()
        for ended in [paused for paused in self._pauses if not paused.is_running]:
            self.resume(ended)
        return None if runtime is None else self._histories[runtime]

    def is_paused(self, runtime: Runtime) -> bool:
        return runtime in self._pauses

    def pause(self, page: object, runtime: Runtime) -> Pause:
        """Between ticks only. The page that paused or stepped last holds the pause."""
        pause = self._pauses[runtime][1] if runtime in self._pauses else Pause(runtime)
        self._pauses[runtime] = page, pause
        return pause

    def resume(self, runtime: Runtime) -> None:
        if runtime in self._pauses:
            self._pauses.pop(runtime)[1].end()

    def forget(self, page: object) -> None:
        self.look_at(page, None)
        for runtime, (holder, _) in list(self._pauses.items()):
            if holder is page:
                self.resume(runtime)
