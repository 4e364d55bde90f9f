"""Recording a world's inputs. `testing/rerun/driver.py` has the other half of each kind."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Generator
from functools import partial
from typing import Any

from msgspec import Raw, msgpack

from thinkwheel_protocol import ErrorCode, RpcError
from thinkwheel_protocol.values.plain import to_canonical, to_wire

from ..hosting.runtime import Runtime
from ..model.address import WorldAddress
from ..model.engine import engine_of
from ..scheduling.inputs import CALL, STEP, TASK, Input, Kind, NotRun, StepInput
from ..scheduling.tasks import Steps
from ..scheduling.ticker import TICKING
from ..speedups import shared_with_c, with_shortcut
from ..storage.database import StoreError
from ..storage.ledger import Claim
from .describing import (
    MESSAGE_LENGTH,
    Describer,
    outcome_of,
    plain_or_none,
    valid_text,
    with_details,
)
from .inputs import OK, WAITS, Details, InputEntry, SavePiece, Sighting, TaskHeard
from .recorder import FAULT, Recorder
from .refusals import Refusals

PIECE_BYTES = 16 * 2**20

CREATION_ERRORS = {cls.__name__: cls for cls in (StoreError, ValueError, TypeError, Exception)}
_ONLY_HOOKS = ("close", "drop", "leave", "answer", "mail", "timeout")
"""In any other input, a hook that fails leaves the outcome as it is."""
_are_scalars = frozenset([type(None), bool, int, float, str]).issuperset
_encode_entry = msgpack.Encoder().encode  # for the shortcut of `begin`
_decode_entry = msgpack.Decoder(InputEntry).decode


def record_inputs(
    recorder: Recorder, runtime: Runtime, claim: Claim, rate: float | None
) -> InputRecorder:
    """The world is empty, and none of its code has run."""
    seed = secrets.token_hex(16) if runtime.seed is None else runtime.seed
    runtime.world.random.seed(seed)
    for segment in claim.segments:
        for at in range(0, len(segment), PIECE_BYTES):
            end = at + PIECE_BYTES
            recorder.add(SavePiece(segment[at:end], end >= len(segment)))
    start = Details(seed=json.dumps(seed), beat=claim.tick, rate=rate)
    return InputRecorder(recorder, runtime, start)


@shared_with_c
class InputRecorder:
    """A world's Witness. Whatever fails in it ends the recording, and the game goes on.

    Between two reads of sockets the caches are cold, so a call only has its entry listed, and all
    that are listed are encoded together, with their frame.
    """

    __slots__ = (
        "_began", "_creating", "_hot", "_is_built", "_listed", "_now", "_recorder", "_refusals",
        "_running", "_schedule", "_start", "_tasks", "describer", "runtime", "waking",
    )  # fmt: skip

    def __init__(self, recorder: Recorder, runtime: Runtime, start: Details) -> None:
        self._recorder, self.runtime, self._start = recorder, runtime, start
        self._schedule, self._now = runtime.ticker.schedule, runtime.ticker.clock.now
        self._began = self._now() - recorder.milliseconds / 1000
        self._listed: list[Any] = []  # InputEntries, of which the C lists some as Raw
        self._hot = Input(None, CALL)  # the latest call or step; while it runs, it is listed last
        self._running: list[tuple[Input, InputEntry | None]] = []  # the inputs of other kinds
        self._is_built = False
        self._tasks = 0
        self.waking: Followed | None = None
        self._creating: set[object] = set()  # the tasks that are in `create_world`
        self.describer = Describer(recorder, runtime)
        self._refusals = Refusals(self._add, runtime.registry.players)

        engine = engine_of(runtime.world)
        create_world = partial(self._create_world, engine.create_world)
        runtime.world._thinkwheel_engine = dataclasses.replace(engine, create_world=create_world)
        runtime.inputs.witness = self
        recorder.take_inputs = self._take_listed
        recorder.on_end.append(self._refusals.flush)

    @with_shortcut
    def begin(self, input: Input) -> None:
        try:
            if input.kind is not CALL and input.kind is not STEP:
                self._running.append((input, None))
                self._running[-1] = input, self._entry_for(input)
                return
            player, target, given, details = input.caller, input.target, input.arguments, None
            if type(input) is StepInput:
                kind, names = "step", target._layout.step.signature.types
                given = dict(zip(names, given))  # noqa: B905 - it is hot
                details = None if input.shown is None else Details(input.shown)
            else:
                kind = "call" if type(given) is dict else "grant"
                if self._running or not player.id:  # a drop or a resume runs `latest` calls
                    details = Details(is_effect=bool(self._running), is_spectator=not player.id)
            # Game code gets the values of the dict, and cannot change the dict itself.
            arguments = (
                given if _are_scalars(map(type, given.values())) else plain_or_none(given) or {}
            )
            entry = InputEntry(
                kind, self._schedule.now, round((self._now() - self._began) * 1000),
                player.id, player._seat.identity, target.id, type(target).__name__, input.name,
                arguments, OK, "", details,
            )  # fmt: skip
            self._listed.append(entry)
            self._hot = input
        except Exception as error:
            self._recorder.fail(FAULT, error)

    def end(self) -> None:
        if (entry := self._running.pop()[1]) is not None:
            if entry.kind == "join":
                player = self.runtime.seating.by_identity.get(entry.identity)
                entry.player = 0 if player is None else player.id
            self._add(entry)

    def fail(self, error: BaseException, *, is_hook: bool = False) -> None:
        entry = self._current()[1]
        if entry is None or entry.outcome not in (OK, WAITS):
            return
        if is_hook and entry.kind not in _ONLY_HOOKS:
            return
        entry.outcome, entry.message = outcome_of(error)
        if entry.kind == "answer" and isinstance(error, RpcError):
            entry.message = valid_text(error.message)  # all of it, since game code reads it
            entry.details = Details(error="" if is_hook else entry.outcome)
        elif isinstance(error, NotRun):
            self._hot = Input(None, CALL)
            self._recorder.guard(self._refusals.add)(self._listed.pop(), error.code, error.message)

    def note(self, input: Input) -> None:
        self._recorder.guard(self._note)(input)

    def refused(self, input: Input, code: str, message: str) -> None:
        self._recorder.guard(self._refused)(input, code, message)

    def follow(self, steps: Coroutine[Any, Any, Any], input: Input) -> Coroutine[Any, Any, Any]:
        """One with a name goes on with a call, or with what the inspector has executed."""
        if input.kind is not TASK or not (input.name or self._is_the_games()):
            return steps
        self._tasks += 1
        cause, entry = self._current()
        if entry is not None and cause is self._hot and input.name:
            entry.outcome, entry.details = WAITS, with_details(entry.details, task=self._tasks)
        return self._followed(steps, input, self._tasks)

    def releases(self, member: Any, owed: list[Any]) -> list[Any]:
        self._recorder.guard(self._note_releases)(member, owed)
        return owed

    def past(self, player: Any, past: Any, shown: float | None) -> Any:
        if not self._is_the_games():
            return past
        entry = self.describer.entry("rewind", player, None, "", {})
        entry.details = Details(shown)
        self._list(entry)
        return past and Rewind(past, entry.details)

    def flush(self) -> None:
        try:
            self._recorder.add_inputs()
        except Exception as error:
            self._recorder.fail(FAULT, error)

    def _take_listed(self) -> list[InputEntry | Raw]:
        """Nothing, while the last of it is still running."""
        if self._hot.caller is not None:
            return []
        listed, self._listed = self._listed, []
        return listed

    def _list(self, entry: InputEntry) -> None:
        self._listed.insert(len(self._listed) - (self._hot.caller is not None), entry)

    def _add(self, entry: InputEntry) -> None:
        self._list(entry)
        self.flush()

    def _current(self) -> tuple[Input | None, InputEntry | None]:
        if self._hot.caller is not None:
            if type(self._listed[-1]) is Raw:
                self._listed[-1] = _decode_entry(self._listed[-1])
            return self._hot, self._listed[-1]
        return self._running[-1] if self._running else (None, None)

    def _is_the_games(self) -> bool:
        """Whether the running code will be run again, as `authenticate` and the host's are not."""
        cause, entry = self._current()
        if cause is None:
            return self._is_in_tick()
        return entry is not None or cause.kind is Kind.RESTORE

    def _is_in_tick(self) -> bool:
        return self.runtime.ticker.is_in_tick

    def _entry_for(self, input: Input) -> InputEntry | None:
        """Any but a call or a step."""
        match input.kind:
            case Kind.TASK if (task := self.waking) is not None:
                entry = self.describer.entry("task", input.caller, input.target, input.name, {})
                entry.outcome = WAITS
                entry.details = with_details(entry.details, task=task.number)
                entry.details.is_cancelled, task.is_cancelled = task.is_cancelled, False
                entry.details.cancels = cancels_of(asyncio.current_task())
                return entry
            case Kind.CREATE:
                return self._first("create", to_canonical(input.arguments))
            case Kind.RESTORE if input.target is self.runtime.world:  # the last, it stands for all
                return self._first("restore", {})
        found = self.describer.for_input(input)
        if found is not None and found.kind == "answer" and not found.name:
            self._refusals.add(found, ErrorCode.NO_TARGET, "nothing was waiting for it")
            return None
        return found

    def _first(self, kind: str, arguments: dict[str, Any]) -> InputEntry:
        entry = self.describer.entry(kind, None, self.runtime.world, "", arguments)
        entry.details, self._is_built = self._start, True
        return entry

    # What does not pass the door.

    def _refused(self, input: Input, code: str, message: str) -> None:
        self._refusals.add(self.describer.for_refused(input), code, message)

    def _note(self, input: Input) -> None:
        cause, kind, is_effect = self._current()[0], input.kind.name.lower(), self._is_the_games()
        if input.kind is not Kind.LEAVE:
            entry = self.describer.entry(
                kind, None, self.runtime.world, input.name, input.arguments or {}
            )
        elif input.target._seat.is_bot or (cause and cause.kind is Kind.LEAVE):
            return
        else:
            why = input.arguments
            entry = self.describer.entry(kind, input.target, None, why.code if why else "grace", {})
            entry.message, is_effect = valid_text(why.reason)[:MESSAGE_LENGTH] if why else "", True
        if self._is_built:
            entry.details = with_details(entry.details, is_effect=is_effect)
            self._add(entry)

    def _note_releases(self, member: Any, owed: list[Any]) -> None:
        for release in owed:
            if release.target.alive:
                arguments = to_wire(release.action.parameters)
                name = release.function_name
                self._add(self.describer.entry("release", member, release.target, name, arguments))

    async def _create_world(
        self, create: Callable[..., Awaitable[WorldAddress]], world: type, *arguments: Any
    ) -> WorldAddress:
        task, name, failure = asyncio.current_task(), None, None
        self._creating.add(task)
        try:
            address = await create(world, *arguments)
            name = address.name
            return address
        except (Exception, asyncio.CancelledError) as error:
            failure = error
            raise
        finally:
            self._creating.discard(task)
            self._recorder.guard(self._note_creation)(world, name, failure)

    def _note_creation(self, world: type, name: str | None, error: BaseException | None) -> None:
        if self.waking is not None:
            entry = self.describer.entry("create_world", None, None, world.__name__, {"name": name})
            if error is not None:
                entry.outcome, entry.message = outcome_of(error)[0], valid_text(str(error))
                kinds = (name for name, cls in CREATION_ERRORS.items() if isinstance(error, cls))
                entry.details = Details(error=next(kinds, ""))
            self._add(entry)

    # Tasks.

    def _followed(self, steps: Any, input: Input, number: int) -> Followed:
        return Followed(self, steps, input, number)

    def _note_end(self) -> None:
        """asyncio is about to queue the task's done callbacks, so ours is just ahead of them."""
        self.runtime.ticker.clock.loop.call_soon(self._recorder.guard(self._note_heard))

    def _note_heard(self) -> None:
        ticker = self.runtime.ticker  # whose tick may have yielded, with thinks still to run
        self._recorder.add(TaskHeard(ticker.current_tick() - (ticker.state is TICKING)))

    def wake(self, task: Followed, resume: Callable[[Any], Any], value: Any) -> Any:
        """Run one step. Any task that asyncio makes meanwhile, as for `gather`, is followed too.

        Work for a thread gets a task as well, or nothing would record when its result came.
        """
        loop: Any = self.runtime.ticker.clock.loop
        factory, run_in_executor = loop.get_task_factory(), loop.run_in_executor

        def is_in_game() -> bool:
            return bool(self._running) and asyncio.current_task() not in self._creating

        def create_task(loop: Any, coroutine: Any, **options: Any) -> Any:
            is_ours = isinstance(coroutine, Followed | Steps) or options.get("context") is not None
            if is_in_game() and not is_ours:
                input = Input(task.input.caller, TASK, task.input.target, task.input.name)
                coroutine = self.follow(self.runtime.tasks.adopt(input, coroutine), input)
            if factory is None:
                return asyncio.Task(coroutine, loop=loop, **options)
            return factory(loop, coroutine, **options)

        def run_in_thread(*arguments: Any, **keywords: Any) -> Any:
            work = run_in_executor(*arguments, **keywords)
            if not is_in_game():
                return work
            waiting = loop.create_task(_in_two_steps(work))
            waiting.add_done_callback(lambda _: work.cancel())
            return waiting

        self.waking, loop.run_in_executor = task, run_in_thread
        loop.set_task_factory(create_task)
        try:
            return resume(value)
        except BaseException:
            self._note_end()
            raise
        finally:
            self.waking, loop.run_in_executor = None, run_in_executor
            loop.set_task_factory(factory)


class Followed(Coroutine[Any, Any, Any]):
    """A task's steps, under the number that a recording knows them by."""

    def __init__(self, recorder: InputRecorder, steps: Steps, input: Input, number: int) -> None:
        self._recorder, self._steps, self.input, self.number = recorder, steps, input, number
        self.is_cancelled = False  # since its last step

    def send(self, value: Any) -> Any:
        return self._recorder.wake(self, self._steps.send, value)

    def throw(self, error: Any, *_: Any) -> Any:
        self.is_cancelled = isinstance(error, asyncio.CancelledError)
        return self._recorder.wake(self, self._steps.throw, error)

    def close(self) -> None:
        self._steps.close()

    def __await__(self) -> Generator[Any, None, Any]:
        return self._steps.__await__()

    def __getattr__(self, name: str) -> Any:
        """Libraries such as anyio ask a task of their own how far its coroutine has got."""
        return getattr(self._steps.coroutine, name)


class Rewind:
    """A Past that notes what one ray finds in it."""

    def __init__(self, past: Any, details: Details) -> None:
        self._past, self.along, self.is_predicted = past, past.along, past.is_predicted
        self._seen: list[Sighting] = []
        details.seen = self._seen

    def find(self, entity: Any) -> Any:
        if found := self._past.find(entity):
            shape, x, y = found
            self._seen.append(
                (entity.id, x, y, None if shape == entity._thinkwheel_shape else shape)
            )
        return found


async def _in_two_steps(work: asyncio.Future[Any]) -> Any:
    """However soon the thread ends."""
    if work.done():
        await asyncio.sleep(0)
    return await work


def cancels_of(task: asyncio.Task[Any] | None) -> int:
    return 0 if task is None else task.cancelling()
