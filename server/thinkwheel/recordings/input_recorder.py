"""Recording a world's inputs. `testing/rerun/driver.py` has the other half of each kind."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import msgpack, structs

from thinkwheel_protocol import ErrorCode, RpcError
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import to_canonical, to_wire

from ..hosting.runtime import Runtime
from ..hosting.seats import Wait
from ..model.address import WorldAddress
from ..model.engine import engine_of
from ..scheduling.inputs import CALL, STEP, TASK, Input, Kind, NotRun, StepInput
from ..scheduling.lifecycle import Refusal
from ..scheduling.tasks import Steps
from ..scheduling.ticker import TICKING
from ..sessions.calls import FromGrant
from ..sessions.requests import Pending
from ..storage.database import StoreError
from ..storage.ledger import Claim
from ..trees.features import lacking
from .inputs import OK, WAITS, Details, InputEntry, SavePiece, Sighting, TaskHeard
from .recorder import Recorder

REFUSALS_AT_ONCE = 100
REFUSALS_A_MINUTE = 60
"""For each player. The rest are only counted."""
REFUSAL_BYTES = 1024
"""Of a refused call's arguments. Longer ones are left out."""
MESSAGE_LENGTH = 500
PIECE_BYTES = 16 * 2**20

FAULT = "of a fault in the recorder"
CREATION_ERRORS = {cls.__name__: cls for cls in (StoreError, ValueError, TypeError, Exception)}
_ONLY_HOOKS = ("close", "drop", "leave", "answer", "mail", "timeout")
"""In any other input, a hook that fails leaves the outcome as it is."""
_are_scalars = frozenset([type(None), bool, int, float, str]).issuperset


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


@dataclasses.dataclass(slots=True)
class Allowance:
    """How many more of one player's refusals are written out."""

    left: float
    at: int
    unwritten: InputEntry | None = None
    """The latest of those that have only been counted."""


class InputRecorder:
    """A world's Witness. Whatever fails in it ends the recording, and the game goes on.

    Between two reads of sockets the caches are cold, so a call only has its entry listed, and all
    that are listed are encoded together.
    """

    def __init__(self, recorder: Recorder, runtime: Runtime, start: Details) -> None:
        self._recorder, self.runtime, self._start = recorder, runtime, start
        self._schedule, self._now = runtime.ticker.schedule, runtime.ticker.clock.now
        self._began = self._now() - recorder.milliseconds / 1000
        self._listed: list[InputEntry] = []
        self._hot = Input(None, CALL)  # the latest call or step; while it runs, it is listed last
        self._running: list[tuple[Input, InputEntry | None]] = []  # the inputs of other kinds
        self._is_built = False
        self._tasks = 0
        self.waking: Followed | None = None
        self._creating: set[object] = set()  # the tasks that are in `create_world`
        self._allowances: dict[int, Allowance] = {}

        engine = engine_of(runtime.world)
        create_world = partial(self._create_world, engine.create_world)
        runtime.world._thinkwheel_engine = dataclasses.replace(engine, create_world=create_world)
        runtime.inputs.witness = self
        runtime.changes.readers.insert(0, self.flush)
        recorder.on_end += [self.flush, self._count_refusals]

    def begin(self, input: Input) -> None:
        try:
            if input.kind is not CALL and input.kind is not STEP:
                self._running.append((input, None))
                self._running[-1] = input, self._for_other(input)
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
            arguments = given if _are_scalars(map(type, given.values())) else _plain(given) or {}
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
        entry.outcome, entry.message = _outcome(error)
        if entry.kind == "answer" and isinstance(error, RpcError):
            entry.message = _text(error.message)  # all of it, since game code reads it
            entry.details = Details(error="" if is_hook else entry.outcome)
        elif isinstance(error, NotRun):
            self._hot = Input(None, CALL)
            self._recorder.guard(self._add_refusal)(self._listed.pop(), error.code, error.message)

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
            entry.outcome, entry.details = WAITS, _with(entry.details, task=self._tasks)
        return self._followed(steps, input, self._tasks)

    def releases(self, member: Any, owed: list[Any]) -> list[Any]:
        self._recorder.guard(self._note_releases)(member, owed)
        return owed

    def past(self, player: Any, past: Any, shown: float | None) -> Any:
        if not self._is_the_games():
            return past
        entry = self._entry("rewind", player, None, "", {})
        entry.details = Details(shown)
        self._list(entry)
        return past and Rewind(past, entry.details)

    def flush(self, *_: object) -> None:
        """Hand over what is listed, unless the last of it is still running."""
        if self._listed and self._hot.caller is None:
            listed, self._listed = self._listed, []
            try:
                for entry in listed:
                    self._recorder.add(entry)
            except Exception as error:
                self._recorder.fail(FAULT, error)

    def _list(self, entry: InputEntry) -> None:
        self._listed.insert(len(self._listed) - (self._hot.caller is not None), entry)

    def _add(self, entry: InputEntry) -> None:
        self._list(entry)
        self.flush()

    def _current(self) -> tuple[Input | None, InputEntry | None]:
        if self._hot.caller is not None:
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

    # The entry of each kind of input.

    def _entry(
        self, kind: str, member: Any, target: Any, name: str, arguments: dict[str, Any]
    ) -> InputEntry:
        entry = InputEntry(
            kind, self.runtime.ticker.current_tick(), self._recorder.milliseconds,
            0, "", 0, "", name, arguments,
        )  # fmt: skip
        if target is not None:
            entry.target, entry.target_class = target.id, type(target).__name__
        if member is not None:
            entry.player, entry.identity = member.id, member._seat.identity
            if not member.id:
                entry.details = Details(is_spectator=True)
        return entry

    def _for_other(self, input: Any) -> InputEntry | None:
        kind, caller, target, given = input.kind, input.caller, input.target, input.arguments
        world = self.runtime.world
        match kind:
            case Kind.TASK if (task := self.waking) is not None:
                entry = self._entry("task", caller, target, input.name, {})
                entry.outcome = WAITS
                entry.details = _with(entry.details, task=task.number)
                entry.details.is_cancelled, task.is_cancelled = task.is_cancelled, False
                entry.details.cancels = cancels_of(asyncio.current_task())
                return entry
            case Kind.CREATE:
                return self._first("create", to_canonical(given))
            case Kind.RESTORE if target is world:  # it is the last, and stands for them all
                return self._first("restore", {})
            case Kind.CLOSE:
                return self._entry("close", None, world, "", {})
            case Kind.JOIN | Kind.SPECTATE:
                return self._for_join(input)
            case Kind.DROP | Kind.LEAVE:
                return self._entry(kind.name.lower(), target, None, "", {})
            case Kind.ANSWER:
                return self._for_answer(target, given)
            case Kind.TIMEOUT:
                return self.for_timeout(given)
            case Kind.MAIL:
                return self._for_mail(given)
            case Kind.INSPECTOR if input.name in target._layout.fields:
                return self._entry("edit", None, target, input.name, {"value": _plain(given)})
            case Kind.INSPECTOR:
                return self._entry("execute", caller, target, input.name, to_wire(given))
        return None

    def _first(self, kind: str, arguments: dict[str, Any]) -> InputEntry:
        entry = self._entry(kind, None, self.runtime.world, "", arguments)
        entry.details, self._is_built = self._start, True
        return entry

    def _for_join(self, input: Any) -> InputEntry:
        is_spectator = input.kind is Kind.SPECTATE
        seats = self.runtime.spectating if is_spectator else self.runtime.seating
        member = seats.by_identity.get(input.name)
        kind = input.kind.name.lower() if member is None else "resume"
        entry = self._entry(kind, member, None, "", to_canonical(input.arguments))
        entry.identity = input.name
        entry.details = Details(is_spectator=is_spectator, lacks=sorted(lacking(input.features)))
        return entry

    def _for_answer(self, player: Any, answer: Any) -> InputEntry | None:
        arguments = {"serial": answer.serial, "result": _plain(answer.result)}
        if (pending := player._seat.requests.waiting.get(answer.serial)) is None:
            entry = self._entry("answer", player, None, "", arguments)
            self._add_refusal(entry, ErrorCode.NO_TARGET, "nothing was waiting for it")
            return None
        return self._entry("answer", player, None, pending.signature.name, arguments)

    def for_timeout(self, timeout: Any) -> InputEntry | None:
        """None for one of replication's, which game code knows nothing of."""
        if isinstance(timeout, Pending):
            serial = timeout.request.serial
            return self._entry("timeout", timeout.owner, None, "answer", {"serial": serial})
        if timeout is self.runtime.seating.vacancy:
            return self._entry("timeout", None, None, "vacancy", {})
        if not isinstance(timeout, Wait):
            return None
        members: list[Any] = [*self.runtime.spectating.present]
        member = next((each for each in members if each._seat.grace is timeout), timeout.owner)
        return self._entry("timeout", member, None, "grace", {})

    def _for_mail(self, data: bytes) -> InputEntry:
        handler, runtime = msgpack.decode(data), self.runtime
        target = runtime.registry.get(handler.get("target") or runtime.world.id)
        entry = self._entry(
            "mail", None, target, handler["function"], handler.get("parameters", {})
        )
        entry.details = Details(handler=data)
        return entry

    # What does not pass the door.

    def _note(self, input: Input) -> None:
        cause, kind, is_effect = self._current()[0], input.kind.name.lower(), self._is_the_games()
        if input.kind is not Kind.LEAVE:
            entry = self._entry(kind, None, self.runtime.world, input.name, input.arguments or {})
        elif input.target._seat.is_bot or (cause and cause.kind is Kind.LEAVE):
            return
        else:
            why = input.arguments
            entry = self._entry(kind, input.target, None, why.code if why else "grace", {})
            entry.message, is_effect = _text(why.reason)[:MESSAGE_LENGTH] if why else "", True
        if self._is_built:
            entry.details = _with(entry.details, is_effect=is_effect)
            self._add(entry)

    def _note_releases(self, member: Any, owed: list[Any]) -> None:
        for release in owed:
            if release.target.alive:
                arguments = to_wire(release.action.parameters)
                name = release.function_name
                self._add(self._entry("release", member, release.target, name, arguments))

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
            entry = self._entry("create_world", None, None, world.__name__, {"name": name})
            if error is not None:
                entry.outcome, entry.message = _outcome(error)[0], _text(str(error))
                kinds = (name for name, cls in CREATION_ERRORS.items() if isinstance(error, cls))
                entry.details = Details(error=next(kinds, ""))
            self._add(entry)

    # Refusals.

    def _refused(self, input: Input, code: str, message: str) -> None:
        if input.kind in (Kind.JOIN, Kind.SPECTATE):
            entry = self._for_join(input)
        else:
            kind = "grant" if type(input.arguments) is FromGrant else input.kind.name.lower()
            name, target_id = input.name[:MESSAGE_LENGTH], input.target
            target = self.runtime.registry.get(target_id or self.runtime.world.id)
            entry = self._entry(kind, input.caller, target, name, input.arguments or {})
            if kind == "grant":
                entry.target, entry.target_class = 0, ""
            elif target is None and 0 < target_id <= 2**53:
                entry.target = target_id
        self._add_refusal(entry, code, message)

    def _add_refusal(self, entry: InputEntry, code: str, message: str) -> None:
        """Spectators share an allowance with those who did not get in."""
        now, allowance = entry.milliseconds, self._allowances.get(entry.player)
        if allowance is None:
            self._count_refusals(of_those_gone=True)
            allowance = self._allowances[entry.player] = Allowance(REFUSALS_AT_ONCE, now)
        earned = (now - allowance.at) / 60_000 * REFUSALS_A_MINUTE
        allowance.left, allowance.at = min(REFUSALS_AT_ONCE, allowance.left + earned), now
        earlier = allowance.unwritten and allowance.unwritten.details
        entry.outcome, entry.message = code, message
        entry.details = _with(entry.details, refusals=1 + (earlier.refusals if earlier else 0))
        allowance.unwritten = entry
        if allowance.left >= 1:
            allowance.left -= 1
            self._write_refusal(allowance)

    def _write_refusal(self, allowance: Allowance) -> None:
        entry, allowance.unwritten = allowance.unwritten, None
        if entry is not None:
            arguments = _plain(entry.arguments)
            is_short = type(arguments) is dict and len(msgpack.encode(arguments)) <= REFUSAL_BYTES
            entry.arguments = arguments if is_short else {}
            entry.message = _text(entry.message)[:MESSAGE_LENGTH]
            self._add(entry)

    def _count_refusals(self, *, of_those_gone: bool = False) -> None:
        """Write out the end of each flood."""
        for player in list(self._allowances):
            if not of_those_gone or (player and player not in self.runtime.registry.players):
                self._write_refusal(self._allowances.pop(player))

    # Tasks.

    def _followed(self, steps: Any, input: Input, number: int) -> Followed:
        return Followed(self, steps, input, number)

    def _note_end(self) -> None:
        """asyncio is about to queue the task's done callbacks, so ours is just ahead of them."""
        self.runtime.ticker.clock.loop.call_soon(self._recorder.guard(self._note_heard))

    def _note_heard(self) -> None:
        self.flush()
        ticker = self.runtime.ticker  # whose tick may have yielded, with thinks still to run
        self._recorder.add(TaskHeard(ticker.current_tick() - (ticker.state is TICKING)))

    def wake(self, task: Followed, resume: Callable[[Any], Any], value: Any) -> Any:
        """Run one step. Any task that asyncio makes meanwhile, as for `gather`, is followed too."""
        loop = self.runtime.ticker.clock.loop
        factory = loop.get_task_factory()

        def create_task(loop: Any, coroutine: Any, **options: Any) -> Any:
            is_ours = isinstance(coroutine, Followed | Steps) or options.get("context") is not None
            if self._running and not (is_ours or asyncio.current_task() in self._creating):
                input = Input(task.input.caller, TASK, task.input.target, task.input.name)
                coroutine = self.follow(self.runtime.tasks.adopt(input, coroutine), input)
            if factory is None:
                return asyncio.Task(coroutine, loop=loop, **options)
            return factory(loop, coroutine, **options)

        self.waking = task
        loop.set_task_factory(create_task)
        try:
            return resume(value)
        except BaseException:
            self._note_end()
            raise
        finally:
            self.waking = None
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


def cancels_of(task: asyncio.Task[Any] | None) -> int:
    return 0 if task is None else task.cancelling()


def _with(details: Details | None, **more: Any) -> Details:
    return Details(**more) if details is None else structs.replace(details, **more)


def _outcome(error: BaseException) -> tuple[str, str]:
    if isinstance(error, StopIteration):  # a task's end
        return OK, ""
    if isinstance(error, asyncio.CancelledError):
        return ErrorCode.CANCELLED, ""
    if isinstance(error, RpcError | Refusal):
        code, message = error.code, str(error)
    else:
        code, message = ErrorCode.INTERNAL, type(error).__name__
        with suppress(Exception):  # its `__str__` is the game's
            message += f": {error}"
    return _text(code), _text(message[:MESSAGE_LENGTH])


def _text(text: str) -> str:
    return text.encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    """Of what nothing has checked."""
    try:
        return to_wire(value)
    except BadValue:
        return None
