"""A thread that notices when something holds the event loop.

It logs what that is. It tells the store, so that a world that hangs one worker after another can be
set aside. With `Limits.stuck_seconds`, it has a signal raise `Stuck` in the game's code.
"""

from __future__ import annotations

import asyncio
import gc
import logging
import secrets
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from math import inf
from types import FrameType
from typing import Any

from ..fleet.host import Host
from ..model.actor import Actor
from ..model.engine import engine_of
from ..model.world import World
from ..scheduling.faults import Stuck
from ..scheduling.inputs import Cause, Inputs, about, subjects_of
from ..scheduling.timers import Schedule
from ..sessions.calls import Calls
from ..storage import suspects
from ..storage.database import StoreError, Transaction
from ..storage.opening import database_for
from ..transport.settings import Settings

logger = logging.getLogger("thinkwheel")

LOOK_SECONDS = 0.25
HELD_SECONDS = 2
"""A hold is logged at this age, and again each time that it has lasted four times as long."""
RETRY_SECONDS = 0.002
"""Between signals, until one falls in the game's own code."""
UNWIND_SECONDS = 1
"""What interrupted code gets for its `finally` blocks, before it is interrupted again."""
STARVED_SECONDS = 2 * LOOK_SECONDS
"""Of CPU. A regular expression holds the GIL, but lets it go for a signal's handler."""

_DOORS = (Schedule, Inputs, Calls)
"""All game code runs under a method of one of these, which survives what it raises."""
_DEBUGGERS = ("bdb", "pydevd")


class Culprit:
    """One run of one function of the game's."""

    def __init__(self, frame: FrameType, actor: Actor | None) -> None:
        self.frame, self.actor = frame, actor
        self.world: World[Any] | None = None if actor is None else actor.world
        self.title = frame.f_code.co_qualname + (
            "" if actor is None else f" of {Actor.__repr__(actor)}"
        )
        self.seconds = 0.0
        self.interrupted_at: float | None = None
        self.is_doomed = False


class Watchdog:
    def __init__(self, host: Host, settings: Settings) -> None:
        """In the loop's thread."""
        self._host, self._settings, self._loop_thread = host, settings, threading.get_ident()
        self._limit = settings.limits.stuck_seconds
        self._stopped, self._has_answered = threading.Event(), True
        self._held, self._next_log = 0.0, 0.0
        self._blamed: tuple[str, str] | None = None
        self._has_lease = True
        self.culprit: Culprit | None = None
        self._store_thread = ThreadPoolExecutor(
            1, "thinkwheel-blame"
        )  # a slow store delays no look
        self._has_signal = (self._limit < inf or settings.owns_process) and _claim_signal(self)
        if self._limit < inf and not self._has_signal:
            logger.warning("stuck_seconds is ignored: it needs SIGVTALRM and the main thread")
            self._limit = inf
        self._is_in_collection = False
        if self._limit < inf:
            gc.callbacks.append(self._note_collection)
        self._thread = threading.Thread(target=self._watch, name="thinkwheel-watchdog", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        _listening.discard(self)  # the handler stays: a signal on its way would end the process
        if self._note_collection in gc.callbacks:
            gc.callbacks.remove(self._note_collection)

    def is_collecting(self, stack: list[FrameType]) -> bool:
        """The garbage collector ignores what its callbacks raise, and anyone's finalizers too."""
        callbacks = {getattr(callback, "__code__", None) for callback in gc.callbacks}
        return self._is_in_collection or any(frame.f_code in callbacks for frame in stack)

    def _note_collection(self, phase: str, _: object) -> None:
        self._is_in_collection = phase == "start"

    def _watch(self) -> None:
        loop, usual = self._host.clock.loop, min(LOOK_SECONDS, self._limit / 4)
        wait, now, cpu = usual, time.monotonic(), time.process_time()
        while not (self._stopped.wait(wait) or loop.is_closed()):
            then, cpu_then, now, cpu = now, cpu, time.monotonic(), time.process_time()
            if self._has_signal:
                signal.setitimer(signal.ITIMER_VIRTUAL, STARVED_SECONDS, STARVED_SECONDS / 25)
            if self._has_answered or not loop.is_running():
                self._end_hold()
                self._ask()
            else:  # time for which the whole process was suspended is nobody's fault
                self._look(min(now - then, 2 * usual + cpu - cpu_then))
            wait = RETRY_SECONDS if self.culprit and self.culprit.is_doomed else usual
        if self._has_signal:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        self._end_hold()
        self._store_thread.shutdown(wait=False)

    def _ask(self) -> None:
        if self._has_answered:
            self._has_answered = False
            with suppress(RuntimeError):  # the loop has just closed
                self._host.clock.loop.call_soon_threadsafe(setattr, self, "_has_answered", True)

    def _end_hold(self) -> None:
        self._held, self._next_log = 0.0, min(HELD_SECONDS, self._limit)
        self._follow(None)

    def _look(self, seconds: float) -> None:
        stack = _stack_to(sys._current_frames().get(self._loop_thread))
        if "pydevd" in sys.modules or any(_package_of(frame) in _DEBUGGERS for frame in stack):
            self._end_hold()
            return
        self._held += seconds
        self._has_lease = self._host.clock.now() < self._host.worker.lease_ends
        frame, actor = game_code_in(stack)
        if self.culprit is not None and self.culprit.frame is frame:
            self.culprit.seconds += seconds
        else:
            self._follow(frame and Culprit(frame, actor))
        if self._held >= self._next_log:
            self._next_log = 4 * self._held
            self._log(stack)
        if self.culprit is not None and self._is_ours(self.culprit.world):
            self._deal_with(self.culprit)

    def _is_ours(self, world: World[Any] | None) -> bool:
        """A process may hold other servers, and Simulations."""
        return world is None or engine_of(world).ticker.clock is self._host.clock

    def _log(self, stack: list[FrameType]) -> None:
        who, subjects = "code that is no think, call, hook or task", []
        if (culprit := self.culprit) is not None:
            subjects = [*subjects_of(_cause_in(stack)), culprit.actor]
            who, stack = culprit.title, stack[stack.index(culprit.frame) :]
            if culprit.world is not None:
                who += f" in {type(culprit.world).__name__} {culprit.world.name!r}"
        shown = (frame for frame in stack if frame.f_code is not _on_signal.__code__)
        lines = traceback.StackSummary.extract((f, f.f_lineno or 0) for f in shown).format()
        with about(*subjects):
            logger.warning(
                "no world in this process has run for %.1f s: the loop is held by %s, at\n%s",
                *(self._held, who, "".join(lines).rstrip()),
            )

    def _deal_with(self, culprit: Culprit) -> None:
        if culprit.seconds >= HELD_SECONDS and culprit.world is not None and not self._blamed:
            world, name = self._blamed = type(culprit.world).__name__, culprit.world.name
            me, holder = self._host.worker.id, culprit.title
            self._tell_store(lambda tx: suspects.note_hold(tx, me, world, name, holder))
        last = culprit.interrupted_at
        if culprit.seconds >= (self._limit if last is None else last + UNWIND_SECONDS):
            culprit.is_doomed = True
            signal.pthread_kill(self._loop_thread, signal.SIGVTALRM)

    def _follow(self, culprit: Culprit | None) -> None:
        """The one before has let go. That clears it, unless it has cost this worker its lease."""
        if self._blamed is not None and self._has_lease:
            world, name = self._blamed
            self._tell_store(partial(suspects.note_hold_ended, world=world, name=name))
        self.culprit, self._blamed = culprit, None

    def _tell_store(self, work: Callable[[Transaction], Awaitable[None]]) -> None:
        """By a connection of its own, since the worker's needs the loop."""

        async def tell() -> None:
            database = database_for(self._settings.store, self._settings.lease_seconds)
            try:
                await database.open(secrets.token_hex(8))
                await database.transact(work)
            except StoreError as error:
                logger.warning("the store could not be told what holds the loop: %s", error)
            finally:
                await database.close()

        if self._host.worker.sets_aside:
            self._store_thread.submit(lambda: asyncio.run(tell()))


def _stack_to(frame: FrameType | None) -> list[FrameType]:
    """Outermost first."""
    return [] if frame is None else [each for each, _ in traceback.walk_stack(frame)][::-1]


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_engine(frame: FrameType) -> bool:
    is_ours = _package_of(frame) in ("thinkwheel", "thinkwheel_protocol")
    return is_ours and not frame.f_globals["__name__"].startswith("thinkwheel.examples")


def _is_library(frame: FrameType) -> bool:
    return _package_of(frame) in sys.stdlib_module_names


def game_code_in(stack: list[FrameType]) -> tuple[FrameType | None, Actor | None]:
    """The function that the engine has called, and the entity or world that it is for."""
    is_inside, actor = False, None
    for frame in stack:
        if not (is_inside or _is_engine(frame)):
            continue
        names = frame.f_locals
        subject = names.get("self")
        is_inside = is_inside or isinstance(subject, _DOORS)
        # The innermost will do: a method's own, or else the target of the input that led to it.
        for each in (getattr(names.get("input"), "target", None), subject):
            if isinstance(each, Actor) and getattr(each, "id", None):  # it may be half made
                actor = each
        if is_inside and not (_is_engine(frame) or _is_library(frame)):
            return frame, actor
    return None, None


def _cause_in(stack: list[FrameType]) -> Cause | None:
    """The innermost. One thread cannot read another's context variables."""
    frames = filter(_is_engine, reversed(stack))
    values = (each for frame in frames for each in list(frame.f_locals.values()))
    return next((each for each in values if isinstance(each, Cause)), None)


_listening: set[Watchdog] = set()


def _claim_signal(watchdog: Watchdog) -> bool:
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return False
    if signal.getsignal(signal.SIGVTALRM) not in (signal.SIG_DFL, _on_signal):
        return False
    signal.signal(signal.SIGVTALRM, _on_signal)
    _listening.add(watchdog)
    return True


def _on_signal(number: int, frame: FrameType | None) -> None:
    """It raises only in the game's own code, so the engine's state is never left half changed."""
    for watchdog in list(_listening):
        if (culprit := watchdog.culprit) is None or not culprit.is_doomed:
            continue
        if sys.gettrace() is not None:  # a debugger of some other kind
            culprit.is_doomed, culprit.interrupted_at = False, inf
            continue
        stack = [each for each in _stack_to(frame) if not _is_library(each)]
        if (
            culprit.frame in stack
            and not _is_engine(stack[-1])
            and not watchdog.is_collecting(stack)
        ):
            culprit.is_doomed, culprit.interrupted_at = False, culprit.seconds
            raise Stuck(f"interrupted after {culprit.seconds:.1f} s, by the limit stuck_seconds")
