"""One client's calls: finding the target, checking the rules, running the method, replying."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import ErrorCode, HandlerError, RpcError
from thinkwheel_protocol.errors import BadValue, located, nearest, shown
from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.wire.messages import GRANT, Call, Failure, Reply

from ..scheduling.timers import GAME_FAULTS
from .rpc import Rpc

if TYPE_CHECKING:
    from ..hosting.session import Session
    from ..model.actor import Actor

logger = logging.getLogger("thinkwheel")

NO_REPLY = 0
_CODES = frozenset(ErrorCode)


class Calls:
    """A `serial` here is the one to reply to, or NO_REPLY."""

    __slots__ = ("running", "runtime", "session", "steering")

    def __init__(self, session: Session) -> None:
        self.session = session
        self.runtime = session.runtime
        self.running = 0  # async and durable calls that have not ended
        self.steering: dict[tuple[Actor, str], tuple[int, Rpc, dict[str, Any]]] = {}

    def receive(self, call: Call) -> None:
        serial = call.serial if call.wants_reply else NO_REPLY
        if call.target_class == GRANT:
            self._use_grant(serial, call)
            return
        target = self.runtime.world if call.target is None else self.session.seen(call.target)
        if target is None:
            # The same words whether it is dead, hidden or made up, so that they give nothing away.
            problem = f"{shown(call.function)}: no entity {call.target} in view"
            self.refuse(serial, ErrorCode.NO_TARGET, problem)
            return
        if call.target_class not in target._kinds:
            problem = f"{shown(call.function)}: {target!r} is no {shown(call.target_class)}"
            self.refuse(serial, ErrorCode.WRONG_TARGET, problem)
            return
        rpcs = target._layout.rpcs
        rpc = rpcs.get(call.function)
        if rpc is None:
            advice = nearest(call.function, rpcs) or "; a client can call only @rpc methods"
            problem = f"{target!r} has no rpc {shown(call.function)}{advice}"
            self.refuse(serial, ErrorCode.UNKNOWN_FUNCTION, problem)
            return
        try:
            arguments = rpc.signature.load(call.parameters, self.session)
        except HandlerError as error:
            self.refuse(serial, error.code, str(error))
            return
        except Exception as error:  # from a Struct's own __post_init__
            self._fail(serial, target, rpc, error)
            return
        if rpc.latest:
            self.steer(serial, target, rpc, arguments)
        else:
            self.run(serial, target, rpc, arguments)

    def steer(self, serial: int, target: Actor, rpc: Rpc, arguments: dict[str, Any]) -> None:
        """Keep a call until the next tick starts, unless a newer one replaces it."""
        key = (target, rpc.signature.name)
        if older := self.steering.pop(key, None):
            self.refuse(older[0], ErrorCode.SUPERSEDED, f"{rpc.signature.title}: a newer call came")
        self.steering[key] = (serial, rpc, arguments)
        self.runtime.steered[self] = None

    def run_steering(self) -> None:
        steering, self.steering = self.steering, {}
        for (target, _), (serial, rpc, arguments) in steering.items():
            if target.alive:
                self.run(serial, target, rpc, arguments)
            else:
                self.refuse(serial, ErrorCode.NO_TARGET, f"{target!r} has despawned")

    def run(self, serial: int, target: Actor, rpc: Rpc, arguments: dict[str, Any]) -> None:
        """Run a call whose arguments are valid, if `who` allows it."""
        runtime, who = self.runtime, rpc.who
        player = runtime.caller = self.session.player
        try:
            if who != "anyone" and not (
                target._access is not None and target._access.owner is player
                if isinstance(who, str)
                else who(target, player)
            ):
                raise RpcError(f"{rpc.signature.title}: not allowed", ErrorCode.FORBIDDEN)
            if rpc.durable or rpc.is_async:
                self._require_room(rpc)
            if rpc.is_async:
                self._start(serial, target, rpc, arguments)
                return
            result = rpc.function(target, **arguments)
        except GAME_FAULTS as error:
            self._fail(serial, target, rpc, error)
        else:
            if serial or rpc.durable:
                self._reply(serial, target, rpc, result)
        finally:
            runtime.caller = None

    def refuse(self, serial: int, code: str, message: str) -> None:
        self.runtime.host.counters.refusals[code if code in _CODES else ErrorCode.REFUSED] += 1
        if serial:
            self.session.emit(Failure(serial, code, message))
        else:
            logger.debug("a one-way call from %r failed: %r", self.session.player, message)

    def _use_grant(self, serial: int, call: Call) -> None:
        screens = self.session.player._seat.screens
        try:
            granted = screens.redeem(call.function, call.parameters, self.session)
        except RpcError as error:
            self.refuse(serial, error.code, error.message)
            return
        if granted is not None:
            target, rpc, arguments = granted
            (self.steer if rpc.latest else self.run)(serial, target, rpc, arguments)
        elif serial:
            self.session.emit(Reply(serial, None))

    def _require_room(self, rpc: Rpc) -> None:
        if self.running >= self.session.limits.calls_in_flight:
            raise RpcError(f"more than {self.running} calls in flight", ErrorCode.OVER_LIMIT)
        if rpc.durable and self.runtime.journal.is_failing and self.runtime.journal.recorder:
            problem = f"{rpc.signature.title}: not run, since the world cannot be saved just now"
            raise RpcError(problem, ErrorCode.UNAVAILABLE)

    def _start(self, serial: int, target: Actor, rpc: Rpc, arguments: dict[str, Any]) -> None:
        session = self.session

        def finish(result: Any, error: BaseException | None) -> None:
            self.running -= 1
            if error is not None:
                self._fail(serial, target, rpc, error)
            elif serial or rpc.durable:
                self._reply(serial, target, rpc, result)

        coroutine = rpc.function(target, **arguments)
        self.running += 1
        # A task starts on the loop's next turn. The client's later calls must not overtake it.
        session.hold()
        self.runtime.tasks.start(target, coroutine, session.player, finish, session.release)

    def _reply(self, serial: int, target: Actor, rpc: Rpc, result: Any) -> None:
        try:
            result = rpc.signature.result.check(result, self.runtime.registry)
            reply = Reply(serial, result if rpc.has_plain_result else to_wire(result))
        except BadValue as error:
            self._fail(serial, target, rpc, located(error, "result"))
        else:
            if rpc.durable and self.runtime.journal.recorder:
                self._reply_once_saved(rpc, reply)
            elif serial:
                self.session.emit(reply)

    def _reply_once_saved(self, rpc: Rpc, reply: Reply) -> None:
        def conclude(is_committed: bool) -> None:
            self.running -= 1
            if not is_committed:
                problem = f"{rpc.signature.title}: it ran, but may not have been saved"
                self.refuse(reply.serial, ErrorCode.OUTCOME_UNKNOWN, problem)
            elif reply.serial:
                self.session.emit(reply)

        self.running += 1
        self.runtime.journal.after_commit(conclude)

    def _fail(self, serial: int, target: Actor, rpc: Rpc, error: BaseException) -> None:
        title = rpc.signature.title
        if isinstance(error, RpcError):
            self.refuse(serial, error.code, error.message.encode(errors="replace").decode())
        elif isinstance(error, asyncio.CancelledError) and self.runtime.is_suspended:
            self.refuse(serial, ErrorCode.OUTCOME_UNKNOWN, f"{title}: the server is shutting down")
        elif isinstance(error, asyncio.CancelledError):
            self.refuse(serial, ErrorCode.CANCELLED, f"{title}: it was cancelled")
        else:
            player = self.session.player
            self.runtime.host.counters.errors["call"] += 1
            logger.error("%s on %r failed for %r", title, target, player, exc_info=error)
            self.refuse(serial, ErrorCode.INTERNAL, f"{title}: it failed on the server")
