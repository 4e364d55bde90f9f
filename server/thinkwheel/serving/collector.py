"""Keeping the garbage collector's pauses short while the process has a big world.

A full collection visits every object that is not frozen. So once a collection takes long, all that
is left is frozen, and the next visits only what is newer. Counting references still frees a frozen
object, unless it is in a cycle. Freezing is all or nothing, so nothing thaws while a big world is
left, and one that stops has its cycles undone by hand.
"""

import asyncio
import gc
import logging
import sys
import time
from functools import partial
from weakref import WeakSet

from ..fleet.host import Host
from ..hosting.runtime import Runtime
from ..scheduling.turns import in_turns

logger = logging.getLogger("thinkwheel")

BIG_WORLD = 10_000
"""Entities."""
BIG_SWARMS = 10_000
"""Members. They are few objects, so their memory would bring on no collection."""
BIG_SAVE = 1_000_000
"""Bytes."""
LONG_PAUSE = 0.02
"""Seconds of CPU."""
SPAWNS_BETWEEN_COLLECTIONS = 50_000
LOOK_SECONDS, LOOK_SECONDS_IN_FLUX = 1, 0.25
WORLDS_PER_LOOK = 100
"""While none is big, more worlds than this are counted that much less often."""
READABLE_SECONDS = 5
"""How long a big world stays whole after it has stopped, for a program that wants its results."""


class Collector:
    """Like the garbage collector, it is one for all the servers in a process."""

    def __init__(self) -> None:
        self._hosts: WeakSet[Host] = WeakSet()
        self._remains: dict[Runtime, asyncio.Handle | asyncio.Future[None]] = {}
        self._is_frozen = self._has_frozen_more = False
        self._began = 0.0  # the collection that is running
        self._ids = 0  # given out by the time of the last collection that we asked for
        self._most_entities = self._blocks_at_most = self._looks_to_skip = 0

    def watch(self, host: Host) -> None:
        if self._time_collection not in gc.callbacks:
            gc.callbacks.append(self._time_collection)
        self._hosts.add(host)
        host.on_stopped = self._world_stopped
        host.on_shut_down.append(partial(self._leave, host))
        self._look(host)

    def _leave(self, host: Host) -> None:
        self._hosts.discard(host)
        if not self._hosts:  # no tick is left to delay, and the program may want its worlds whole
            while self._remains:
                self._remains.popitem()[1].cancel()
            self._thaw()

    def _runtimes(self) -> list[Runtime]:
        return [runtime for host in list(self._hosts) for runtime in list(host.runtimes.values())]

    def _is_in_flux(self) -> bool:
        """Whether a world that may be big is on its way in or out."""
        is_starting = any(host.worker.placement.is_starting_any for host in list(self._hosts))
        return is_starting or bool(self._remains)

    def _has_big_world(self) -> bool:
        return any(map(_is_big, self._runtimes()))

    def _time_collection(self, phase: str, _: object) -> None:
        if phase == "start":
            self._began = time.thread_time()
        elif time.thread_time() - self._began >= LONG_PAUSE and (
            self._is_in_flux() or self._has_big_world()
        ):
            gc.freeze()
            self._is_frozen = self._has_frozen_more = True

    def _look(self, host: Host) -> None:
        """Python collects by objects made less objects freed. In a restore, or while entities turn
        over, those cancel out, and the young objects would pile up for one long collection."""
        if host not in self._hosts:
            return
        is_in_flux = self._is_in_flux()
        seconds = LOOK_SECONDS_IN_FLUX if is_in_flux else LOOK_SECONDS
        host.clock.call_later(seconds, partial(self._look, host))
        if host.bytes_loading >= BIG_SAVE:
            _collect()
        elif self._looks_to_skip and not (is_in_flux or self._is_frozen):
            self._looks_to_skip -= 1
        elif self._has_big_world():
            self._looks_to_skip = 0
            ids = sum(runtime.registry.last_id for runtime in self._runtimes())
            if abs(ids - self._ids) >= SPAWNS_BETWEEN_COLLECTIONS:
                self._ids = ids
                _collect()
            if self._has_frozen_more and not is_in_flux:
                self._bound_the_waste()
        elif not is_in_flux:
            self._looks_to_skip = len(host.runtimes) // WORLDS_PER_LOOK
            self._thaw()

    def _bound_the_waste(self) -> None:
        """Cycles that die frozen pile up. One long pause is better than running out of memory."""
        self._has_frozen_more = False
        entities = sum(len(runtime.registry.entities) for runtime in self._runtimes())
        if entities > 1.1 * self._most_entities:
            self._most_entities, self._blocks_at_most = entities, sys.getallocatedblocks()
        elif sys.getallocatedblocks() > 2 * self._blocks_at_most:
            logger.warning("memory has doubled with no more entities, so all of it is collected")
            self._thaw()
            _collect()

    def _thaw(self) -> None:
        if self._is_frozen:
            gc.unfreeze()
            self._is_frozen, self._most_entities = False, 0

    def _world_stopped(self, runtime: Runtime) -> None:
        if _is_big(runtime) or _members(runtime) >= BIG_SWARMS:
            take_apart = partial(self._take_apart, runtime)
            self._remains[runtime] = runtime.ticker.clock.call_later(READABLE_SECONDS, take_apart)

    def _take_apart(self, runtime: Runtime) -> None:
        work = self._remains[runtime] = in_turns(runtime.ticker.clock, runtime.take_apart())
        work.add_done_callback(lambda _: self._remains.pop(runtime, None))


def _collect() -> None:
    if gc.isenabled():
        gc.collect()


def _is_big(runtime: Runtime) -> bool:
    return len(runtime.registry.entities) >= BIG_WORLD


def _members(runtime: Runtime) -> int:
    entities = runtime.registry.entities.values()
    return sum(len(entity._thinkwheel_members) for entity in entities if entity._layout.columns)


COLLECTOR = Collector()
