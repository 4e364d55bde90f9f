"""One running world. It builds the parts and runs the tick. No part knows of it.

    inputs --> game code --> changes --> replication --> viewers --> sessions
                   ^                 +-> saves
                 ticker

Between ticks, inputs run as they come. After each, `flush` sends the replies that have no changes
to wait for.
"""

import logging
from collections.abc import Awaitable, Iterator
from functools import partial
from random import Random
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

from ..classes.changes import Changes, Waker, touch
from ..model.address import WorldAddress
from ..model.engine import Engine
from ..model.registry import Registry
from ..model.space import Space
from ..model.world import Entities, World
from ..replication.grid import Grid
from ..replication.replicator import Replicator
from ..scheduling.clock import Clock
from ..scheduling.inputs import Input, Inputs, Kind
from ..scheduling.lifecycle import CLOSED, CLOSING, RUNNING, SUSPENDED, Lifecycle, Refusal
from ..scheduling.tasks import Tasks
from ..scheduling.ticker import BETWEEN, EARLY, TICKING, State, Ticker
from ..scheduling.turns import Work, batches
from ..sessions.calls import Calls, Commits
from ..sessions.counters import Counters
from ..sessions.limits import Limits
from ..sessions.session import Sessions
from ..speedups import shared_with_c, with_shortcut
from .endings import Endings
from .seating import Seating
from .spectating import Spectating

if TYPE_CHECKING:
    from ..scheduling.tempo import Tempo
    from ..sessions.steps import Steps

logger = logging.getLogger("thinkwheel")


class Process(Protocol):
    """What a world needs of the process that it runs in."""

    clock: Clock
    limits: Limits
    counters: Counters
    seed: int | None
    secret: bytes

    def check_lease(self) -> None: ...
    def note_slow(self, world: str, lost_seconds: float) -> None: ...
    def forget(self, runtime: "Runtime") -> None: ...
    def create_world(self, *arguments: Any) -> Awaitable[WorldAddress]: ...


class Store(Commits, Protocol):
    """What a world needs of the store."""

    def hurry(self) -> None: ...
    def send_mail(self, world: str, name: str, handler: bytes, creates: bool) -> None: ...
    def keep_ending(self, key: str, ending: bytes) -> None: ...
    def end(self) -> None: ...
    def stop_saving(self) -> None: ...


@shared_with_c
class Runtime:
    __slots__ = (
        "__weakref__", "_process", "_replicator", "_store", "calls", "changes", "inputs",
        "lifecycle", "registry", "seating", "sessions", "spectating", "steps", "tasks", "ticker",
        "uid", "world",
    )  # fmt: skip

    def __init__(
        self, process: Process, store: Store, world: World[Any], name: str, uid: str, tick: int = 1
    ) -> None:
        self.world, self.uid, self._process, self._store = world, uid, process, store
        world.name, world.options, world.labels, world.locked = name, None, {}, False
        world.random = Random(process.seed)
        clock, limits, counters = process.clock, process.limits, process.counters

        self.ticker = ticker = Ticker(
            clock, world.tick_rate, tick, counters.errors,
            tick=self._tick, before=self._before_tick, after=self.flush,
            on_slow=partial(process.note_slow, str(self)),
        )  # fmt: skip
        self.lifecycle = lifecycle = Lifecycle(ticker.wake)
        self.inputs = inputs = Inputs(world, ticker, counters.errors)
        self.tasks = tasks = Tasks(
            clock.loop,
            ticker,
            inputs,
            counters.errors,
            before=process.check_lease,
            after=self.flush,
        )
        self.changes = changes = Changes(ticker.wake)
        ticker.on_sleep = Waker(world, changes).stand_in
        grid = Grid(world.cell_size, changes)
        space = Space(self._new_collisions, self._new_rewinding)
        self.registry = registry = Registry(world, ticker.schedule, changes, inputs, grid.place)
        self._replicator = replicator = Replicator(registry, grid, changes)
        self.sessions = sessions = Sessions(uid, registry, replicator, ticker, limits)
        self.calls = calls = Calls(registry, inputs, tasks, lifecycle, store, limits, counters)
        registry.tie(world, registry.new_id())
        address = WorldAddress(type(world).__name__, name)
        endings = Endings(address, process.secret, clock.wall_time, store.keep_ending)
        self.seating = seating = Seating(
            registry, inputs, replicator, sessions, calls, endings, store.hurry
        )
        self.spectating = Spectating(registry, inputs, replicator, sessions, calls, endings)
        registry.on_despawn += [seating.forget, tasks.cancel, replicator.forget]
        self.steps: Steps | None = None
        registry.on_predicted = self._start_steps

        world._thinkwheel_engine = Engine(
            ticker, changes, registry, space, replicator.vision,
            new_id=registry.new_id, spawn=registry.spawn, despawn=registry.despawn,
            target_of=registry.target_of, relocate=grid.relocate, near=grid.near,
            start_task=tasks.start, broadcast=seating.broadcast, send_away=seating.leave,
            add_bot=seating.add_bot, spectators=self.spectating.present,
            send_mail=store.send_mail, create_world=process.create_world,
            watcher_of=replicator.teams.watcher_of,
            views_of=replicator.views_of, close=lifecycle.request_close,
            sleep=tasks.sleep, change_tempo=self._change_tempo,
        )  # fmt: skip
        world.entities = Entities(registry.entities)
        world.players = MappingProxyType(registry.players)
        registry.place(world)

    def __str__(self) -> str:
        return f"{type(self.world).__name__} {self.world.name!r}"

    @property
    def seed(self) -> int | None:
        return self._process.seed

    @property
    def is_running(self) -> bool:
        return self.lifecycle.stage is RUNNING

    def _tick(self, tick: int) -> Iterator[State]:
        now, budget = self._process.clock.now, self._process.limits.tick_seconds
        until = now() + budget
        self.calls.run_all_latest()
        if self.tasks.must_settle:
            yield from self._keep_time(tick)
            return
        if self.steps is not None:
            self.steps.run(tick)
        self._process.counters.thinks += self.ticker.advance(tick)
        while not self.ticker.schedule.drain(now, until):
            yield TICKING  # to the network; inputs and saves wait for the tick's end
            until = now() + budget
        self.publish()
        if self._replicator.is_streaming:
            self.ticker.stay_awake()

    def _keep_time(self, beat: int) -> Iterator[State]:
        """The rest of `_tick`, for a world that has slept, been paused or changed its speed."""
        ticker, last_beat = self.ticker, self.ticker.current_beat()
        if self.tasks.is_overtaken:  # the tick itself comes next
            yield from self.tasks.settle()
            ticker.stay_awake()
            return
        if ticker.tempo is None or (ticker.is_held and beat != EARLY):
            yield from self._think(beat)
        else:
            yield from self.tasks.settle()
            yield from ticker.tempo.run(beat)
            if ticker.current_beat() == last_beat:  # it ran early, and has had its frame
                ticker.stay_awake()
                return
        self.calls.run_all_latest()  # that came between its ticks
        self.publish()
        if self._replicator.is_streaming:
            ticker.stay_awake()

    def _think(self, tick: int) -> Iterator[State]:
        """A tick with no frame. What it wakes has run before the next, at any speed."""
        now, budget = self._process.clock.now, self._process.limits.tick_seconds
        if self.steps is not None:
            self.steps.run(tick)
        self._process.counters.thinks += self.ticker.advance(tick)
        while not self.ticker.schedule.drain(now, now() + budget):
            yield TICKING
        yield from self.tasks.settle()
        if self.steps is not None and not self.ticker.keeps_pace:
            self.steps.follow(self.changes)
        if self.lifecycle.stage is CLOSING:
            yield BETWEEN

    def publish(self) -> None:
        """Give the changes to all who read them, and each session its frame."""
        for read in self.changes.readers:
            read(self.changes)
        self._replicator.write_rows()
        self.changes.clear()
        self.sessions.send_frames()

    def publish_unseen(self) -> Work[None]:
        """The same for a world that has just been built. No client is there to see half of it."""
        noted = list(self.changes.visibility)
        self.changes.visibility.clear()
        for entities in batches(noted):
            self.changes.visibility.update(dict.fromkeys(entities))
            self.publish()
            yield

    @with_shortcut
    def flush(self) -> None:
        """After an input or a tick: close if asked to, or send what need not wait for a tick."""
        if self.ticker.state is TICKING:
            return
        stage = self.lifecycle.stage
        if stage is CLOSING:
            self._close()
        elif self.sessions.due and (
            stage is SUSPENDED or not (self._replicator.has_rows or self.ticker.state is BETWEEN)
        ):
            self.sessions.send_due()

    def start(self) -> None:
        """However long the world took to build, it is not late."""
        self.publish()  # to nobody, but a save must learn of what tasks have changed by now
        self.ticker.start()
        self.lifecycle.start()
        self.flush()

    def suspend(self, goodbye: Refusal) -> None:
        """Stop the clock, tasks and calls, and leave the world as it is for its last save."""
        self.ticker.wake()
        self.ticker.schedule.retry_stopped(self.ticker.time)
        self.lifecycle.suspend(goodbye)
        if (witness := self.inputs.witness) is not None:
            witness.note(Input(None, Kind.SUSPEND))
        self.sessions.stop_pacing()
        self.publish()
        self.ticker.stop()
        self.tasks.cancel_all()

    def stop(self, goodbye: Refusal) -> None:
        """Let go of the world with no hook and no more frames. Its clients hear why."""
        if self.lifecycle.stage is CLOSED:
            return
        self.lifecycle.end(goodbye)
        self.ticker.stop()
        self._replicator.stop()
        for session in list(self.sessions.online):
            session.disconnect(goodbye)
        self.registry.retire_all()
        self.tasks.cancel_all()
        self._process.forget(self)
        self.ticker.run_waiting()

    def take_apart(self) -> Work[None]:
        """Free a stopped world's entities a few at a time, by undoing the cycles they are in."""
        self._store.stop_saving()
        self.changes.clear()
        yield from self.ticker.schedule.retire_all()
        yield from self.registry.take_apart(self._replicator.forget)

    def _start_steps(self) -> None:
        if self.steps is None:
            from ..sessions.steps import Steps

            counters = self._process.counters
            self.steps = Steps(self.registry, self.inputs, self.ticker, self.changes, counters)

    def _change_tempo(self) -> "Tempo":
        """The world's, which game code is about to change."""
        ticker = self.ticker
        ticker.wake()
        touch(self.world)
        if ticker.tempo is not None:
            return ticker.tempo
        from ..scheduling.tempo import Tempo

        tempo = Tempo(
            str(self), ticker, self.inputs, self.world.tick_rate,
            think=self._think, is_stepping=lambda: self.steps is not None and self.steps.is_awake,
        )  # fmt: skip
        ticker.follow(tempo)
        self.tasks.keep_time = self.tasks.must_settle = True
        self.changes.readers.append(self.sessions.tell_time)
        self.sessions.turn_away_outdated()
        return tempo

    def _new_collisions(self, space: Space) -> object:
        from ..model.collisions import Collisions

        return Collisions(space, self.world)

    def _new_rewinding(self) -> object:
        from ..sessions.rewinding import Rewinding

        seconds = self._process.limits.rewind_seconds
        parts = self.registry, self.inputs, self._replicator, self.sessions, self.ticker
        return Rewinding(*parts, seconds)

    def _before_tick(self) -> None:
        self._process.check_lease()
        if self.lifecycle.stage is CLOSING:  # by code that is no input, such as the host program's
            self.flush()

    def _close(self) -> None:
        assert self.lifecycle.goodbye is not None
        self.inputs.run(Input(None, Kind.CLOSE), self.inputs.run_hook, self.world.on_close)
        self.sessions.stop_pacing()
        self.publish()
        self.stop(self.lifecycle.goodbye)
        self._store.end()
        logger.info("closed %s", self)
