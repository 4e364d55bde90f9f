"""One running world: when it ticks, when it sleeps, and the order of things within a tick.

    steering calls -> time advances -> thinks -> rows -> frames -> whatever waited for the end

Between ticks, calls and tasks run as they come. After each, `settle` sends the replies that have
no changes to wait for.
"""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from random import Random
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import CloseCode

from ..calls.incoming import Calls
from ..model.actor import Actor
from ..model.catalog import Catalog
from ..model.entities import Entities
from ..model.player import Player
from ..model.registry import Registry
from ..model.world import World
from ..replication.replicator import Replicator
from ..scheduling.clock import EARLINESS, Pace
from ..scheduling.tasks import Tasks
from ..scheduling.timers import GAME_FAULTS, Schedule
from .refusal import Refusal
from .seating import Seating

if TYPE_CHECKING:
    from ..fleet.host import Host
    from .session import Session

logger = logging.getLogger("thinkwheel")

TICKS_REMEMBERED = 256


class Runtime:
    __slots__ = (
        "_alarm", "_alarm_tick", "_busy_seconds", "_pace", "_seconds_late", "_waiting", "caller",
        "calls_class", "clock", "closing", "host", "is_suspended", "journal", "mid_tick", "on_tick",
        "online", "registry", "replicator", "schedule", "seating", "steered", "talking", "tasks",
        "tick_seconds", "uid", "world",
    )  # fmt: skip

    def __init__(
        self, host: Host, world: World[Any], name: str, uid: str, options: Any, tick: int = 1
    ) -> None:
        self.host, self.clock, self.world = host, host.clock, world
        self.uid = uid
        self.schedule = Schedule(tick, world.tick_rate, self.wake, host.counters.errors)
        catalog = Catalog(type(world), world._player_class)
        self.registry = Registry(self, catalog)
        self.replicator = Replicator(world.cell_size, catalog, self.wake)
        self.seating = Seating(self)
        self.tasks = Tasks(self.clock.loop, self)

        self.caller: Player[Any] | None = None
        self.mid_tick = False
        self.online: dict[Session, None] = {}
        self.talking: dict[Session, None] = {}  # those with events that have not been sent
        self.steered: dict[Calls, None] = {}
        self.tick_seconds: deque[float] = deque(maxlen=TICKS_REMEMBERED)
        self.on_tick: Callable[[float], None] | None = None  # a profiler sets these two
        self.calls_class: type[Calls] = Calls
        self.closing: Refusal | None = None
        self.is_suspended = False  # it is being put away, to go on elsewhere or later
        self.journal = host.journal_for(self)

        self._pace: Pace | None = None  # time stands still until `start`
        self._alarm: asyncio.Handle | None = None
        self._alarm_tick = 0
        self._busy_seconds = self._seconds_late = 0.0  # of the tick that is running
        self._waiting: deque[Callable[[], object]] = deque()

        world._driver, world._time = self, tick / world.tick_rate
        world._note_change = self.replicator.changed.append
        world.name, world.options, world.labels, world.locked = name, options, {}, False
        world.random = Random(host.seed)
        world.entities = Entities(self.registry.entities)
        world.players = MappingProxyType(self.registry.players)
        self.registry.enroll(world, self.registry.new_id())
        self.replicator.relocate(world)
        self.replicator.unsettle(world)

    def __str__(self) -> str:
        return f"{type(self.world).__name__} {self.world.name!r}"

    @property
    def is_running(self) -> bool:
        return self._pace is not None and not self.closing

    def start(self) -> None:
        """Start the clock. However long the world took to build, it is not late."""
        self._publish()  # to nobody, but a save must learn of what tasks have changed by now
        self._pace = Pace(self.world.tick_rate, self.schedule.now, self.clock.now())
        self._set_alarm(self.schedule.now + 1)
        self.settle()

    def wake(self) -> float:
        """Bring a sleeping world's time up to date, and have it run the next tick."""
        if not self.world._time:
            if (tick := self.current_tick()) > self.schedule.now:
                self.schedule.advance(tick)
            self._enter(tick)
            self._set_alarm(tick + 1)
        return self.world._time

    def current_tick(self) -> int:
        """What the tick would be if the world were woken now."""
        if self.world._time or self._pace is None:
            return self.schedule.now
        tick = self._pace.tick_at(self.clock.now())
        if (deadline := self.schedule.next_deadline()) is not None:
            tick = min(tick, deadline - 1)  # the loop is late, and that think has yet to run
        return max(tick, self.schedule.now)

    def change_pace(self, pace: Pace) -> None:
        self.wake()
        self._pace = pace
        if not self.mid_tick:  # else the tick's end plans the next
            self._set_alarm(self.schedule.now + 1)

    def publish_without_tick(self) -> None:
        """While time is held still, clients' calls and joins must go on."""
        self._run_steering()
        self._publish()

    def between_ticks(self, action: Callable[[], object]) -> None:
        """Do something now or, if a tick has yielded, as soon as it ends."""
        if self.mid_tick:
            self._waiting.append(action)
        else:
            action()
            self.settle()

    def tick_ended(self) -> asyncio.Future[None]:
        ended: asyncio.Future[None] = self.clock.loop.create_future()
        self.between_ticks(lambda: None if ended.done() else ended.set_result(None))
        return ended

    def check_lease(self) -> None:
        self.host.worker.check_lease(self.clock.now())

    def note_unsaved(self) -> None:
        """Field writes are noted for replication alone, so saves learn of them from there."""
        if (unsaved := self.schedule.unsaved) is not None:
            unsaved.update(self.replicator.changed, self.replicator.unsettled)

    def settle(self) -> None:
        if self.mid_tick:
            return
        if self.closing and not self.is_suspended:
            self._close(self.closing)
        elif self.talking and (self.is_suspended or not self.replicator.has_changes):
            for session in list(self.talking):
                if not session.calls.steering:  # else its frame would claim a call yet to run
                    session.send_frame()

    def run_hook(self, hook: Callable[..., object], *arguments: Any, caller: Any = None) -> None:
        """Run game code whose failure must not stop what the server is doing."""
        outer, self.caller = self.caller, caller
        try:
            hook(*arguments)
        except GAME_FAULTS:
            self.host.counters.errors["hook"] += 1
            logger.exception("%s failed in %r", hook.__qualname__, self.world)
        finally:
            self.caller = outer

    def request_close(self, reason: str, code: CloseCode = CloseCode.WORLD_CLOSED) -> None:
        if self.world.alive and not self.closing:
            self.closing = Refusal(code, str(reason))
            self.wake()

    def suspend(self, why: Refusal) -> None:
        """Stop the clock, tasks and calls, and leave the world as it is for its last save."""
        self.wake()
        self.closing, self.is_suspended = why, True
        self._publish()
        self._stop_clock()
        self.tasks.cancel_all()

    def abandon(self, why: Refusal) -> None:
        """Let go of the world with no hook and no more frames. Its clients hear why."""
        if not self.world.alive:
            return
        self.closing, self.mid_tick = why, False
        for session in list(self.online):
            session.disconnect(why)
        self.stop()
        self.host.forget(self)
        self._release_waiting()

    def stop(self) -> None:
        """End every think and task, and the clock. Runs no game code."""
        self._stop_clock()
        self.registry.retire_all()

    def _stop_clock(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._pace = None

    def _release_waiting(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    def _ring(self) -> None:
        began = self.clock.now()
        self.host.worker.check_lease(began)
        if self._pace is None:
            return
        if not self.mid_tick:
            tick = self._alarm_tick
            if began < self._pace.deadline(tick) - 2 * EARLINESS:
                self._set_alarm(tick)
                return
            if self.closing:
                self.settle()
                return
            self._begin_tick(tick, began)
        if not self.schedule.drain(self.clock.now, began + self.host.limits.tick_seconds):
            self._busy_seconds += self.clock.now() - began
            self._alarm = self.clock.call_later(0, self._ring)
            return
        self._publish()
        self.mid_tick = False
        self.tick_seconds.append(self._busy_seconds + self.clock.now() - began)
        if (observe := self.host.counters.on_tick) is not None:
            observe(self.tick_seconds[-1], self._seconds_late)
        if self.on_tick is not None:
            self.on_tick(self.tick_seconds[-1])
        self._plan_next_tick()
        self.journal.after_tick()
        self._release_waiting()
        self.settle()

    def _begin_tick(self, tick: int, now: float) -> None:
        assert self._pace is not None
        self._seconds_late = now - self._pace.deadline(tick)
        if lost := self._pace.forgive(tick, now):
            self.host.note_slow(self, lost / self.world.tick_rate)
        self.mid_tick, self._busy_seconds = True, 0.0
        if self.steered:
            self._run_steering()
        self.host.counters.thinks += self.schedule.begin(tick)
        self._enter(tick)

    def _run_steering(self) -> None:
        steered, self.steered = self.steered, {}
        for calls in steered:
            calls.run_steering()

    def _enter(self, tick: int) -> None:
        self.world._time = tick / self.world.tick_rate
        self.world._note_change = self.replicator.changed.append

    def _publish(self) -> None:
        self.note_unsaved()
        self.replicator.publish()
        for session in self.online:
            session.send_frame()

    def _plan_next_tick(self) -> None:
        following, deadline = self.schedule.now + 1, self.schedule.next_deadline()
        if deadline == following or self.replicator.backlog_size:
            self._set_alarm(following)
            return
        # Asleep. Reading the time or writing a field, from anywhere, wakes the world.
        self.world._time = 0.0
        self.world._note_change = self._wake_and_note
        self._alarm = None
        if deadline is not None:
            self._set_alarm(deadline)

    def _wake_and_note(self, actor: Actor) -> None:
        self.wake()
        self.replicator.changed.append(actor)

    def _set_alarm(self, tick: int) -> None:
        if self._pace is None:
            return
        if self._alarm is not None:
            self._alarm.cancel()
        self._alarm_tick = tick
        self._alarm = self.clock.call_at(self._pace.deadline(tick), self._ring)

    def _close(self, why: Refusal) -> None:
        if not self.world.alive or self._pace is None:
            return
        self.wake()
        self.run_hook(self.world.on_close)
        self._publish()
        self.abandon(why)
        self.journal.end()
        logger.info("closed %s", self)
