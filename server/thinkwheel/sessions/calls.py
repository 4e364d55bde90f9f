"""Clients' calls: finding the target, checking the rules, running the method, replying."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from typing import Any, Protocol

from thinkwheel_protocol import ErrorCode, HandlerError, RpcError
from thinkwheel_protocol.errors import BadValue, located, nearest, shown
from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.wire.messages import GRANT, Call, Failure, Reply

from ..classes.rpc import Rpc
from ..model.actor import Actor
from ..model.registry import Registry
from ..scheduling.faults import game_faults
from ..scheduling.inputs import CALL, Input, Inputs, NotRun
from ..scheduling.lifecycle import SUSPENDED, Lifecycle
from ..scheduling.tasks import Tasks
from .counters import Counters
from .limits import Limits
from .session import Session

logger = logging.getLogger("thinkwheel")

NO_REPLY = 0
_CODES = frozenset(ErrorCode)


class Commits(Protocol):
    """What a durable call needs of the store."""

    is_failing: bool

    @property
    def is_saving(self) -> bool: ...
    def after_commit(self, outcome: Callable[[bool], None]) -> None: ...


class FromGrant(dict[str, Any]):
    """The arguments of a call that a control has made."""


class Calls:
    """A `serial` here is the one to reply to, or NO_REPLY."""

    __slots__ = (
        "_commits", "_counters", "_inputs", "_lifecycle", "_limits", "_registry", "_tasks",
        "_with_latest",
    )  # fmt: skip

    def __init__(
        self,
        registry: Registry,
        inputs: Inputs,
        tasks: Tasks,
        lifecycle: Lifecycle,
        commits: Commits,
        limits: Limits,
        counters: Counters,
    ) -> None:
        self._registry, self._inputs, self._tasks = registry, inputs, tasks
        self._lifecycle, self._commits = lifecycle, commits
        self._limits, self._counters = limits, counters
        self._with_latest: dict[Session, None] = {}

    def receive(self, session: Session, call: Call) -> None:
        serial = call.serial if call.wants_reply else NO_REPLY
        if call.target_class == GRANT:
            self._use_grant(session, serial, call)
            return
        target = self._registry.world if call.target is None else session.viewer.seen(call.target)
        rpc = target._layout.rpcs.get(call.function) if target is not None else None
        if target is None or rpc is None or call.target_class not in target._kinds:
            self.turn_down(session, call, *_why_not_found(call, target))
            return
        try:
            load = rpc.load  # Python is quick to read a slot, but not to call one as a method
            arguments = load(call.parameters, session.viewer)
        except HandlerError as error:
            self.turn_down(session, call, error.code, str(error))
        except game_faults() as error:  # from a Struct's own __post_init__
            told = self._for_client(session, target, rpc, error)
            self.turn_down(session, call, told.code, told.message)
        else:
            if rpc.latest:
                self._keep_latest(session, serial, target, rpc, arguments)
            else:
                self.run(session, serial, target, rpc, arguments)

    def run_latest(self, session: Session) -> None:
        """Run the `latest` calls that a session has waiting."""
        waiting, session.latest_calls = session.latest_calls, {}
        for (target, _), (serial, rpc, arguments) in waiting.items():
            if target.alive:
                self.run(session, serial, target, rpc, arguments)
            else:
                call = Call(serial, type(target).__name__, rpc.name, arguments, target.id, True)
                self.turn_down(session, call, ErrorCode.NO_TARGET, f"{target!r} has despawned")

    def run_all_latest(self) -> None:
        sessions, self._with_latest = self._with_latest, {}
        for session in sessions:
            self.run_latest(session)

    def turn_down(self, session: Session, call: Call, code: str, message: str) -> None:
        """Refuse a call that has not got as far as the door."""
        if (witness := self._inputs.witness) is not None:
            input = Input(session.player, CALL, call.target, call.function, call.parameters)
            if call.target_class == GRANT:  # its function is a token
                input.name, input.arguments = "", FromGrant(call.parameters)
            witness.refused(input, code, message)
        self.refuse(session, call.serial * call.wants_reply, code, message)

    def refuse(self, session: Session, serial: int, code: str, message: str) -> None:
        self._counters.refusals[code if code in _CODES else ErrorCode.REFUSED] += 1
        if serial:
            session.emit(Failure(serial, code, message.encode(errors="replace").decode()))
        else:
            logger.debug("a one-way call from %r failed: %r", session.player, message)

    def _use_grant(self, session: Session, serial: int, call: Call) -> None:
        try:
            granted = session.screens.redeem(call.function, call.parameters)
        except RpcError as error:
            self.turn_down(session, call, error.code, error.message)
            return
        if granted is not None:
            target, rpc, arguments = granted
            run = self._keep_latest if rpc.latest else self.run
            run(session, serial, target, rpc, FromGrant(arguments))
        elif serial:
            session.emit(Reply(serial, None))

    def _keep_latest(
        self, session: Session, serial: int, target: Actor, rpc: Rpc, arguments: dict[str, Any]
    ) -> None:
        """Keep a call until the next tick starts, unless a newer one replaces it."""
        key = (target, rpc.name)
        if older := session.latest_calls.pop(key, None):
            problem = f"{rpc.signature.title}: a newer call came"
            self.refuse(session, older[0], ErrorCode.SUPERSEDED, problem)
        session.latest_calls[key] = (serial, rpc, arguments)
        self._with_latest[session] = None

    def run(
        self, session: Session, serial: int, target: Actor, rpc: Rpc, arguments: dict[str, Any]
    ) -> None:
        player, who = session.player, rpc.who
        outer = self._inputs.enter(input := Input(player, CALL, target, rpc.name, arguments))
        try:
            if who != "anyone" and not (
                target._access is not None and target._access.owner is player
                if isinstance(who, str)
                else who(target, player)
            ):
                refusal = NotRun if isinstance(who, str) else RpcError
                raise refusal(f"{rpc.signature.title}: not allowed", ErrorCode.FORBIDDEN)
            if rpc.durable or rpc.is_async:
                self._require_room(session, rpc)
            invoke = rpc.invoke
            result = invoke(target, arguments)
        except game_faults() as error:
            self._fail(session, serial, target, rpc, error)
        else:
            if rpc.is_async:
                self._start(session, serial, target, rpc, result)
            elif serial or rpc.durable:
                self._reply(session, serial, target, rpc, result)
        finally:
            self._inputs.leave(input, outer)

    def _require_room(self, session: Session, rpc: Rpc) -> None:
        if session.calls_in_flight >= self._limits.calls_in_flight:
            problem = f"more than {session.calls_in_flight} calls in flight"
            raise NotRun(problem, ErrorCode.OVER_LIMIT)
        if rpc.durable and self._commits.is_failing and self._commits.is_saving:
            problem = f"{rpc.signature.title}: not run, since the world cannot be saved just now"
            raise NotRun(problem, ErrorCode.UNAVAILABLE)

    def _start(self, session: Session, serial: int, target: Actor, rpc: Rpc, steps: Any) -> None:
        def finish(result: Any, error: BaseException | None) -> None:
            session.calls_in_flight -= 1
            if error is not None:
                self._fail(session, serial, target, rpc, error)
            elif serial or rpc.durable:
                self._reply(session, serial, target, rpc, result)

        session.calls_in_flight += 1
        # A task starts on the loop's next turn. The client's later calls must not overtake it.
        session.hold()
        self._tasks.start(
            target, steps, session.player, finish,
            rpc=rpc.name, after_first_step=session.release,
        )  # fmt: skip

    def _reply(self, session: Session, serial: int, target: Actor, rpc: Rpc, result: Any) -> None:
        try:
            check = rpc.check_result
            result = check(result, self._registry)
            reply = Reply(serial, result if rpc.has_plain_result else to_wire(result))
        except BadValue as error:
            self._fail(session, serial, target, rpc, located(error, "result"))
        else:
            if rpc.durable and self._commits.is_saving:
                self._reply_once_saved(session, rpc, reply)
            elif serial:
                session.emit(reply)

    def _reply_once_saved(self, session: Session, rpc: Rpc, reply: Reply) -> None:
        def conclude(is_committed: bool) -> None:
            session.calls_in_flight -= 1
            if not is_committed:
                problem = f"{rpc.signature.title}: it ran, but may not have been saved"
                self.refuse(session, reply.serial, ErrorCode.OUTCOME_UNKNOWN, problem)
            elif reply.serial:
                session.emit(reply)

        session.calls_in_flight += 1
        self._commits.after_commit(conclude)

    def _fail(
        self, session: Session, serial: int, target: Actor, rpc: Rpc, error: BaseException
    ) -> None:
        self._inputs.fail(error)
        told = self._for_client(session, target, rpc, error)
        self.refuse(session, serial, told.code, told.message)

    def _for_client(
        self, session: Session, target: Actor, rpc: Rpc, error: BaseException
    ) -> RpcError:
        """What a client may hear of an exception. A fault is logged, and stays on the server."""
        title = rpc.signature.title
        if isinstance(error, RpcError):
            return error
        if isinstance(error, asyncio.CancelledError) and self._lifecycle.stage is SUSPENDED:
            return RpcError(f"{title}: the server is shutting down", ErrorCode.OUTCOME_UNKNOWN)
        if isinstance(error, asyncio.CancelledError):
            return RpcError(f"{title}: it was cancelled", ErrorCode.CANCELLED)
        self._counters.errors["call"] += 1
        logger.error("%s on %r failed for %r", title, target, session.player, exc_info=error)
        return RpcError(f"{title}: it failed on the server", ErrorCode.INTERNAL)


def _why_not_found(call: Call, target: Actor | None) -> tuple[ErrorCode, str]:
    name = shown(call.function)
    if target is None:
        # The same words whether it is dead, hidden or made up, so that they give nothing away.
        return ErrorCode.NO_TARGET, f"{name}: no entity {call.target} in view"
    if call.target_class not in target._kinds:
        return ErrorCode.WRONG_TARGET, f"{name}: {target!r} is no {shown(call.target_class)}"
    advice = nearest(call.function, target._layout.rpcs) or "; a client can call only @rpc methods"
    return ErrorCode.UNKNOWN_FUNCTION, f"{target!r} has no rpc {name}{advice}"
