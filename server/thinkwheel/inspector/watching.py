"""What the open pages are doing to worlds. Each profile and pause ends with its last page."""

from __future__ import annotations

from functools import partial

from ..fleet.host import Host
from ..hosting.runtime import Runtime
from .history import History
from .pausing import Pause

SILENCE_SECONDS = 20
"""A page that asks nothing for this long is gone, and what it paused goes on."""

_AWAY = object()
"""Stands for the page that held a pause before a reload, until a page connects."""


class Watches:
    def __init__(self, host: Host, carried: set[str]) -> None:
        """`carried` has the uids that were paused before a reload, and gets those for the next."""
        self._counters, self._carried = host.counters, carried
        self._patience = host.clock.call_later(SILENCE_SECONDS, self._stop_waiting)
        self._looking: dict[object, Runtime] = {}
        self._histories: dict[Runtime, History] = {}
        self._pauses: dict[Runtime, tuple[object, Pause]] = {}
        host.on_started = self._pause_if_carried
        for runtime in host.runtimes.values():
            runtime.ticker.between_ticks(partial(self._pause_if_carried, runtime))

    def look_at(self, page: object, runtime: Runtime | None) -> History | None:
        """A world is profiled while some page shows it."""
        self._looking.pop(page, None)
        if runtime is not None:
            self._looking[page] = runtime
            if runtime not in self._histories:
                self._histories[runtime] = History(runtime, self._counters)
        for unseen in self._histories.keys() - self._looking.values():
            self._histories.pop(unseen).stop()
        for paused, (holder, pause) in list(self._pauses.items()):
            if not paused.is_running:
                self.resume(paused)
            elif holder is _AWAY:
                self._pauses[paused] = page, pause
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

    def close(self) -> None:
        """At a shutdown. The paused worlds are saved on the tick where they stand."""
        self._patience.cancel()
        while self._pauses:
            runtime, (_, pause) = self._pauses.popitem()
            pause.abandon()
            self._carried.add(runtime.uid)

    def _pause_if_carried(self, runtime: Runtime) -> None:
        if runtime.uid in self._carried and runtime.is_running:
            self._carried.remove(runtime.uid)
            self.pause(_AWAY, runtime)

    def _stop_waiting(self) -> None:
        self._carried.clear()
        self.forget(_AWAY)
