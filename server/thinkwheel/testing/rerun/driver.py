"""One run, followed entry by entry. `recordings/input_recorder.py` has the other half of each."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from inspect import iscoroutine
from math import inf
from typing import Any

import msgspec

from thinkwheel_protocol import CloseCode, ErrorCode, FunctionHandler
from thinkwheel_protocol.handler import resolve_function
from thinkwheel_protocol.signature import signature_of
from thinkwheel_protocol.wire.messages import PROTOCOL_VERSION, Answer, Feature, Hello

from ...classes.changes import Changes
from ...fleet.host import Host
from ...fleet.starting import create, rebuild
from ...hosting.options import load_options
from ...hosting.runtime import Runtime
from ...hosting.seats import Seats, seat_of
from ...model.engine import engine_of
from ...model.world import World
from ...recordings.comparing import Comparer, Difference
from ...recordings.format import Entry, Frame, Gap, Moment, RecordingError
from ...recordings.inputs import NO_DETAILS, InputEntry, SavePiece, TaskHeard
from ...recordings.runs import Run
from ...recordings.state import State, Step
from ...recordings.state_entries import STATE_ENTRIES
from ...saves.format import read_segments
from ...saves.mail import execute_mail
from ...scheduling.faults import game_faults
from ...scheduling.inputs import Input, JoinInput, Kind
from ...scheduling.lifecycle import Refusal
from ...scheduling.ticker import STOPPED, TICKING
from ...scheduling.turns import at_once
from ...screens.screen import rpc_for
from ...sessions.calls import NO_REPLY, FromGrant
from ...sessions.session import Session
from ...storage.rows import Plan
from .differences import Diverged, describe, outcome_of, title_of
from .stand_ins import FromClient, MutedJournal, MutedSession, RecentEntities, RerunWitness
from .tasks import HeldLoop

WorldClass = type[World[Any]]

_ASIDES = ("release", "rewind", "create_world")
"""They come ahead of the input or the tick that needs them."""


class Misfit(Exception):
    """An input cannot be given to the game as it now is."""


@dataclass
class Report:
    """What has been compared so far."""

    inputs: int = 0
    frames: int = 0
    runs: int = 0
    tick: int = 0
    left_out: list[str] = field(default_factory=list)
    """Why some of the recording has not been."""


class Rerun:
    """One run. Its world stays in the stage STARTING, so it neither ticks nor closes by itself."""

    def __init__(self, host: Host, cls: WorldClass, run: Run, report: Report) -> None:
        assert isinstance(host.clock.loop, HeldLoop)
        self._loop, self._run, self._report, header = host.clock.loop, run, report, run.header
        if cls.tick_rate != header.tick_rate:
            problem = f"the game's tick_rate is {cls.tick_rate:g}, and was {header.tick_rate:g}"
            raise Diverged(header.tick, problem)
        self.journal = MutedJournal()
        self.runtime = runtime = Runtime(
            host, self.journal, cls(), header.name, header.uid, max(1, header.tick)
        )
        self._world, self._ticker, self._inputs = runtime.world, runtime.ticker, runtime.inputs
        self._scope = RecentEntities(runtime.registry)
        self._witness = RerunWitness(runtime, run, self._loop)
        self._state, self._comparer = State(), Comparer(runtime)
        self._events: set[tuple[int, str]] = set()
        runtime.changes.readers.append(self._read_events)
        self._readers = list(runtime.changes.readers)
        self._save: list[bytes] = [b""]
        self._nested: list[InputEntry] = []
        self._is_built = self._has_every_frame = False
        self._frame = 0
        self._closes_by: float = inf  # the last tick that a world which has asked to close can have
        self._beat_zero: float | None = None  # when the real-time wheel would have been at 0

    def play(self, until: int | None = None) -> None:
        """To the end, or up to the state at a tick. Raises Diverged, or RecordingError."""
        changes: list[Entry] = []
        with self._on_the_loop():
            for entry in self._entries() if until is None else self._entries_until(until):
                if isinstance(entry, InputEntry):
                    self._take(entry)
                elif isinstance(entry, Frame):
                    self._compare(entry, changes)
                    changes.clear()
                elif isinstance(entry, TaskHeard):
                    self._advance(entry.tick, None)
                    self._loop.hear()
                elif isinstance(entry, SavePiece):
                    self._save[-1] += entry.data
                    self._save += [b""] * entry.is_last
                else:
                    changes.append(entry)
            if until is not None:
                self._advance(until, None)

    def prepare_to_live(self) -> None:
        """Its host is about to start it. Its tasks still wait."""
        self.journal.is_muted = False
        self._loop.let_go()

    def go_live(self) -> None:
        """From here on it is a world like any other."""
        self._witness.retire()
        for reader in self._readers:
            self.runtime.changes.readers.remove(reader)
        self.runtime.registry.on_despawn.remove(self._scope.bury)
        if self.runtime.steps is not None:
            self.runtime.steps.end_recorded()

    def discard(self) -> None:
        with self._on_the_loop():
            self.runtime.stop(Refusal(CloseCode.WORLD_CLOSED, ""))
            self._witness.retire()
            for task in asyncio.all_tasks(self._loop):
                task.cancel()
            self._loop.run_ready()
            self._loop.stop_holding_ends()

    @contextmanager
    def _on_the_loop(self) -> Iterator[None]:
        try:
            with self._loop.running():
                yield
        except Diverged as diverged:
            diverged.moment = Moment(self._run.number, self._frame)
            raise

    def _entries(self) -> Iterator[Entry]:
        run = self._run
        if not run.has_start:
            raise RecordingError(f"the beginning of run {run.number} has been deleted")
        for entry in run.entries(*STATE_ENTRIES, Frame, InputEntry, SavePiece, TaskHeard):
            if isinstance(entry, Gap):
                tick = self._ticker.schedule.now
                raise RecordingError(f"run {run.number} is lost after tick {tick}: {entry.problem}")
            yield entry

    def _entries_until(self, tick: int) -> Iterator[Entry]:
        """The inputs that follow a tick's last frame belong to the next one's state."""
        held: list[Entry] = []
        for entry in self._entries():
            if isinstance(entry, InputEntry | Frame | TaskHeard) and entry.tick > tick:
                break
            if isinstance(entry, InputEntry) and entry.kind in ("close", "suspend"):
                break
            held.append(entry)
            if isinstance(entry, Frame) or getattr(entry, "tick", tick) < tick:
                yield from held
                held.clear()
        yield from (e for e in held if isinstance(e, InputEntry) and e.kind in _ASIDES)

    # Time and state.

    def _advance(self, tick: int, milliseconds: int | None) -> None:
        """Run the thinks up to a tick."""
        ticker, schedule = self._ticker, self._ticker.schedule
        if not self._is_built:
            raise RecordingError(f"run {self._run.number} does not say how its world began")
        while (due := schedule.next_deadline()) is not None and due <= tick:
            self._report.tick = due
            self._require_open(due)
            ticker.advance(due)
            ticker.state = TICKING
            schedule.drain(self._loop.time, inf)
            ticker.state = STOPPED
            self._loop.run_ready()
            if ticker.tempo is None:  # else only the recording knows which ticks had a frame
                self.runtime.publish()
                if due < tick and self._has_every_frame and self._frame:
                    self._require_same(Step())  # none was recorded, so nothing changed
        self._require_open(tick)
        if tick > schedule.now:
            ticker.skip_to(tick)
        if milliseconds is not None:
            self._loop.now = max(self._loop.now, milliseconds / 1000)
        if ticker.tempo is not None:
            self._follow_real_time()

    def _require_open(self, tick: int) -> None:
        """A step or a `latest` call that closes the world is followed by its tick."""
        if self.runtime.lifecycle.goodbye is not None:
            self._closes_by = min(self._closes_by, self._ticker.schedule.now + 1)
        if tick > self._closes_by:
            problem = "the game has closed the world, but the recording goes on"
            raise Diverged(int(self._closes_by) - 1, problem)

    def _follow_real_time(self) -> None:
        """The recording says when time-outs fall. This leaves each the time that it had left."""
        beats, now = self._ticker.schedule.steady, self._loop.now * self._world.tick_rate
        if self._beat_zero is None:
            self._beat_zero = now - beats.now
        beat = min(int(now - self._beat_zero), (beats.next_deadline() or inf) - 1)
        if beat > beats.now:
            beats.advance(int(beat))

    def _compare(self, frame: Frame, changes: list[Entry]) -> None:
        self._advance(frame.tick, frame.milliseconds)
        self.runtime.publish()
        for entry in changes:
            self._state.apply(entry)
        if (step := self._state.apply(frame)) is None:
            raise RecordingError(f"run {self._run.number} does not begin with a whole state")
        self._require_same(step)
        self._witness.asides.clear()
        self._scope.age()
        self._frame = frame.number
        self._report.frames += 1

    def _require_same(self, step: Step) -> None:
        if found := self._comparer.difference(self._state, step) or self._in_events(step):
            raise Diverged(self._ticker.schedule.now, describe(found), found)

    def _in_events(self, step: Step) -> Difference | None:
        """A fast world's frame has each only once."""
        live, self._events = self._events, set()
        recorded = _events(step.emitted, step.teleported)
        if live == recorded:
            return None
        entity_id, name = event = min(live ^ recorded)
        class_name = type(self._scope.get(entity_id)).__name__
        return Difference(entity_id, class_name, name, event in recorded, event in live)

    def _read_events(self, changes: Changes) -> None:
        emitted = [(entity.id, name) for entity, name, _ in changes.emitted]
        self._events |= _events(emitted, [entity.id for entity in changes.teleported])

    # Inputs.

    def _take(self, entry: InputEntry) -> None:
        details = entry.details or NO_DETAILS
        if entry.kind in _ASIDES:
            self._witness.asides.append(entry)
        elif details.is_effect and entry.kind in ("call", "grant"):
            self._nested.append(entry)
        elif not (details.refusals or details.is_effect or entry.kind == "hold"):
            if entry.kind not in ("create", "restore"):
                self._advance(entry.tick, entry.milliseconds)
            try:
                self._give(entry)
            except RecordingError:
                raise
            except Exception as error:  # loading a value runs its class's own checks
                problem = f"{title_of(entry)} no longer fits the game: {error}"
                raise Diverged(entry.tick, problem) from None
            self._report.inputs += 1

    def _give(self, entry: InputEntry) -> None:
        give = getattr(self, f"_give_{entry.kind}", None)
        if give is None:
            raise RecordingError(f"it has an input of an unknown kind, {entry.kind!r}")
        action = give(entry)
        nested, self._nested = self._nested, []
        for call in nested:
            session, target, rpc, arguments = self._load_call(call)
            session.latest_calls[target, rpc.name] = NO_REPLY, rpc, arguments
        with suppress(*game_faults()):  # the witness has its outcome
            action()
        self._loop.run_ready()
        again = self._witness.take_last()
        if entry.kind not in ("suspend", "tempo"):
            self._witness.asides.clear()
            if again is None or (again.kind, again.outcome) != (entry.kind, entry.outcome):
                told = f"recorded {outcome_of(entry, again)}, but now {outcome_of(again, entry)}"
                raise Diverged(entry.tick, f"the outcome of {title_of(entry)} differs: {told}")

    def _give_create(self, entry: InputEntry) -> Callable[[], object]:
        plan = _checked(entry.arguments, Plan)
        load_options(self._world.Options, plan.options)
        self._begin(entry)
        return partial(create, self.runtime, plan)

    def _give_restore(self, entry: InputEntry) -> Callable[[], object]:
        self._begin(entry)
        segments, self._save = self._save[:-1], [b""]
        at_once(rebuild(self.runtime, read_segments(segments, (entry.details or NO_DETAILS).beat)))
        return lambda: None

    def _begin(self, entry: InputEntry) -> None:
        details = entry.details or NO_DETAILS
        try:
            self._world.random.seed(json.loads(details.seed))
        except (ValueError, TypeError, RecursionError):
            raise RecordingError("its seed is damaged") from None
        self._is_built, self._has_every_frame = True, details.rate is None
        self._loop.now = entry.milliseconds / 1000

    def _give_close(self, entry: InputEntry) -> Callable[[], object]:
        return self._hook(Input(None, Kind.CLOSE), self._world.on_close)

    def _give_suspend(self, entry: InputEntry) -> Callable[[], object]:
        return self.runtime.tasks.cancel_all

    def _give_tempo(self, entry: InputEntry) -> Callable[[], object]:
        paused, scale = _checked([*entry.arguments.values()], tuple[bool, float])
        return partial(engine_of(self._world).change_tempo().change, paused, scale)

    def _give_join(self, entry: InputEntry) -> Callable[[], object]:
        details, seats = entry.details or NO_DETAILS, self._seats_for(entry)
        options = load_options(self._world.JoinOptions, entry.arguments)
        features = [str(feature) for feature in Feature if feature not in details.lacks]
        hello = Hello(PROTOCOL_VERSION, features=features)
        try:
            stamp = seats.admit(entry.identity, hello)
        except Refusal as refusal:
            raise Misfit(refusal.reason) from None
        kind = Kind.SPECTATE if details.is_spectator else Kind.JOIN
        input = JoinInput(None, kind, None, entry.identity, options, features=features)

        def join() -> None:
            session = self._inputs.run(input, seats.seat, entry.identity, options, hello, stamp)
            self._session_of(session.player)

        return join

    _give_spectate = _give_resume = _give_join

    def _give_drop(self, entry: InputEntry) -> Callable[[], object]:
        member, seats = self._member(entry), self._seats_for(entry)
        kind, action = (
            (Kind.DROP, seats.drop) if entry.kind == "drop" else (Kind.LEAVE, seats.leave)
        )
        return partial(self._inputs.run, Input(None, kind, member), action, member)

    _give_leave = _give_drop

    def _give_call(self, entry: InputEntry) -> Callable[[], object]:
        session, target, rpc, arguments = self._load_call(entry)
        session.calls_in_flight = 0  # if there were too many, the recording has a refusal
        serial = int(entry.outcome == ErrorCode.INTERNAL)  # the fault may be in its result
        return partial(self.runtime.calls.run, session, serial, target, rpc, arguments)

    _give_grant = _give_call

    def _load_call(self, entry: InputEntry) -> tuple[Session, Any, Any, dict[str, Any]]:
        target = self._scope.target_of(entry)
        if entry.kind == "grant":
            rpc = rpc_for(FunctionHandler(entry.target_class, entry.name), target)
        elif (rpc := target._layout.rpcs.get(entry.name)) is None:
            raise Misfit(f"{entry.target_class} has no rpc {entry.name!r}")
        scope = self._scope if entry.kind == "grant" else FromClient(self._scope)
        arguments = rpc.signature.load(entry.arguments, scope)
        arguments = FromGrant(arguments) if entry.kind == "grant" else arguments
        return self._session_of(self._member(entry)), target, rpc, arguments

    def _give_step(self, entry: InputEntry) -> Callable[[], object]:
        entity, steps = self._scope.target_of(entry), self.runtime.steps
        method = self.runtime.registry.catalog.steps.get(type(entity))
        if steps is None or method is None or entity._layout.step.name != entry.name:
            raise Misfit(f"{entry.target_class} has no predicted method {entry.name!r}")
        if not entity.alive or entity.owner is not self._member(entry) or entity.owner.is_bot:
            raise Misfit(f"{entity!r} is not that player's")
        if self.runtime.changes.visibility:
            steps.follow(self.runtime.changes)
        arguments = method.load([*entry.arguments.values()])
        return partial(steps.run_recorded, entity, arguments, (entry.details or NO_DETAILS).shown)

    def _give_answer(self, entry: InputEntry) -> Callable[[], object]:
        player, serial = self._member(entry), _checked(entry.arguments.get("serial"), int)
        requests = seat_of(player).requests
        if serial not in requests.waiting:
            raise Misfit("nothing is waiting for it")
        answer = Answer(serial, entry.arguments.get("result"))
        if code := (entry.details or NO_DETAILS).error:  # which may be for what was out of view
            answer.code, answer.message = code, entry.message
        input = Input(None, Kind.ANSWER, player, arguments=answer)
        return partial(self._inputs.run, input, requests.receive, answer, FromClient(self._scope))

    def _give_timeout(self, entry: InputEntry) -> Callable[[], object]:
        """A spare world's vacancy is not set here, as it is the fleet that calls a world spare."""
        wanted = entry.name, entry.player, entry.identity, entry.arguments
        for timeout in (*self._ticker.schedule.steady.timeouts, self.runtime.seating.vacancy):
            its = self._witness.describer.for_timeout(timeout)
            if its is not None and (its.name, its.player, its.identity, its.arguments) == wanted:
                timeout.stop()
                input = Input(None, Kind.TIMEOUT, timeout.owner, arguments=timeout)
                return partial(self._inputs.run, input, _ignoring_faults, timeout.expire)
        raise Misfit("nothing is waiting for it")

    def _give_mail(self, entry: InputEntry) -> Callable[[], object]:
        handler = (entry.details or NO_DETAILS).handler
        input = Input(None, Kind.MAIL, arguments=handler)
        return self._hook(input, execute_mail, self._world, handler)

    def _give_task(self, entry: InputEntry) -> Callable[[], object]:
        details = entry.details or NO_DETAILS
        task = self._witness.tasks.get(details.task)
        if task is None:
            raise Misfit("no such task is running")

        def is_due() -> bool:  # `create_world` has time-outs of its own, which cancel
            return task.is_ready and (task.has_had(details) or is_creating)

        # Deadlines that are close may have fallen in either order, so the likeliest go first.
        is_creating = task in self._witness.creating
        likeliest = [task] if task.has_had(details) else task.line
        if not self._loop.fire_until(is_due, likeliest):
            task.cancel_again(details)
            self._loop.run_ready()
        if not self._loop.fire_until(is_due, None):
            if task.is_ready:
                raise Misfit("it was cancelled, and now is not")
            raise Misfit("it is waiting for something that is not in the recording")
        return task.open

    def _give_execute(self, entry: InputEntry) -> Callable[[], object]:
        target = self._scope.target_of(entry)
        function = resolve_function(FunctionHandler(entry.target_class, entry.name), type(target))
        arguments = signature_of(function).load(entry.arguments, self._scope)
        caller = self._member(entry) if entry.player else None

        def execute() -> None:
            input = Input(caller, Kind.INSPECTOR, target, entry.name, arguments)
            if iscoroutine(
                result := self._inputs.run(input, partial(function, target, **arguments))
            ):
                self.runtime.tasks.start(target, result, caller, rpc=entry.name)

        return execute

    def _give_edit(self, entry: InputEntry) -> Callable[[], object]:
        target = self._scope.target_of(entry)
        if (declared := target._layout.fields.get(entry.name)) is None:
            raise Misfit(f"{entry.target_class} has no field {entry.name!r}")
        value = declared.type.load(entry.arguments.get("value"), self._scope)
        input = Input(None, Kind.INSPECTOR, target, entry.name, value)
        return partial(self._inputs.run, input, setattr, target, entry.name, value)

    def _hook(self, input: Input, *hook_and_arguments: Any) -> Callable[[], object]:
        return partial(self._inputs.run, input, self._inputs.run_hook, *hook_and_arguments)

    def _seats_for(self, entry: InputEntry) -> Seats[Any]:
        is_spectator = (entry.details or NO_DETAILS).is_spectator
        return self.runtime.spectating if is_spectator else self.runtime.seating

    def _member(self, entry: InputEntry) -> Any:
        """A player may have left since it made a `latest` call."""
        if entry.player:
            member = self._scope.get(entry.player)
        else:
            member = self.runtime.spectating.by_identity.get(entry.identity)
        if not hasattr(member, "_seat") or member.identity != entry.identity:
            raise Misfit("its player is not in the world")
        return member

    def _session_of(self, member: Any) -> Session:
        seat = seat_of(member)
        if isinstance(seat.session, MutedSession):
            return seat.session
        session = MutedSession(self.runtime.sessions, seat.viewer, seat.screens, str(seat.stamp))
        if seat.session is not None:
            seat.session = session
        return session


def _events(emitted: list[tuple[int, str]], teleported: list[int]) -> set[tuple[int, str]]:
    return {(id, f"emit({name!r})") for id, name in emitted} | {
        (id, "teleport()") for id in teleported
    }


def _ignoring_faults(action: Callable[[], object]) -> None:
    """As the wheel does."""
    with suppress(*game_faults()):
        action()


def _checked(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise RecordingError(f"an input of it is damaged: {error}") from None
