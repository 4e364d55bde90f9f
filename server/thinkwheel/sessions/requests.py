"""Calls from the server to one player's client."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from math import inf
from typing import Any

from thinkwheel_protocol import ErrorCode, FunctionHandler, HandlerError, RpcError
from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.handler import handler_from_plain, known_signature, title_of
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.values.plain import NO_WORLD, Scope, to_canonical
from thinkwheel_protocol.wire.messages import Answer, Event, Request, Withdraw

from ..classes.changes import touch
from ..model.callback import Callback
from ..model.player import Player
from ..model.registry import Registry
from ..scheduling.inputs import Inputs
from ..scheduling.timers import Timeout

_CLIENT_CODES = (ErrorCode.REFUSED, ErrorCode.NOT_PROVIDED, ErrorCode.INVALID_RESULT)


def request_for(handler: FunctionHandler[Any], registry: Registry) -> tuple[Request, Signature]:
    """The checked, one-way form of a handler, with its defaults written out for the client."""
    if not isinstance(handler, FunctionHandler):
        raise TypeError(f"expected a FunctionHandler, not {handler!r}")
    if known_signature(handler) is None:
        handler = handler_from_plain(to_canonical(handler), registry)
    signature = known_signature(handler)
    if signature is None or not registry.catalog.declare_function(handler):
        problem = "is not a function of a ClientInterface"
        raise HandlerError(ErrorCode.UNKNOWN_FUNCTION, title_of(handler), problem)
    signature.load(handler.parameters, NO_WORLD)
    parameters = signature.normalize(handler.get_parameters(), NO_WORLD)
    return Request(0, handler.target_class, handler.function, parameters), signature


class Pending(Timeout):
    """A request that awaits its answer."""

    __slots__ = ("error", "request", "requests", "signature")

    def __init__(self, requests: Requests, request: Request, signature: Signature) -> None:
        super().__init__(requests.player)
        self.requests, self.request, self.signature = requests, request, signature
        self.error = RpcError(f"{signature.title}: no answer in time", ErrorCode.TIMEOUT)

    def __repr__(self) -> str:
        return f"{self.owner!r} (waiting for {self.signature.title})"

    def expire(self) -> None:
        self.requests._strike(self.request.serial)
        self.fail(self.error)

    def succeed(self, result: Any) -> None:
        raise NotImplementedError

    def fail(self, error: RpcError) -> None:
        raise NotImplementedError


class PendingCall(Pending):
    __slots__ = ("future",)
    future: asyncio.Future[Any]

    def succeed(self, result: Any) -> None:
        if not self.future.done():
            self.future.set_result(result)

    def fail(self, error: RpcError) -> None:
        if not self.future.done():
            self.future.set_exception(error)


class PendingAsk(Pending):
    __slots__ = ("default", "then")
    then: Callback
    default: Any

    def succeed(self, result: Any) -> None:
        self.requests._inputs.run_hook(self.then.run, result, caller=self.owner)

    def fail(self, error: RpcError) -> None:
        self.succeed(self.default)


class Requests:
    def __init__(
        self,
        player: Player[Any],
        registry: Registry,
        inputs: Inputs,
        emit: Callable[[Event], None],
        is_present: Callable[[], bool],
        hears_withdrawals: Callable[[], bool],
        create_future: Callable[[], asyncio.Future[Any]],
    ) -> None:
        self.player, self._registry, self._inputs = player, registry, inputs
        self._emit, self._is_present, self._create_future = emit, is_present, create_future
        self._hears_withdrawals = hears_withdrawals
        self.waiting: dict[int, Pending] = {}
        self.last_serial = 0

    def send(self, handler: FunctionHandler[Any]) -> None:
        request, _ = request_for(handler, self._registry)
        self._emit(request)

    def call(self, handler: FunctionHandler[Any], timeout: float) -> Coroutine[Any, Any, Any]:
        pending = PendingCall(self, *request_for(handler, self._registry))
        pending.future = self._create_future()
        self._start(pending, timeout)

        async def answer() -> Any:
            try:
                return await pending.future
            except asyncio.CancelledError:
                self._withdraw(pending)
                raise

        return answer()

    def ask(self, handler: FunctionHandler[Any], then: Any, timeout: float, default: Any) -> None:
        world = self.player.world
        pending = PendingAsk(self, *request_for(handler, self._registry))
        pending.then = Callback(then, world, takes_answer=True)
        try:
            result_type, scope = pending.signature.result, world._scope()
            pending.default = None if default is None else result_type.check(default, scope)
        except BadValue as error:
            raise located(error, f"the default for {title_of(handler)}") from None
        self._start(pending, timeout)

    def restore_ask(
        self, question: FunctionHandler[Any], then: Callback, default: Any, scope: Scope
    ) -> Pending:
        """The caller sets its time-out. It is put again to whichever client takes the seat."""
        pending = PendingAsk(self, *request_for(question, self._registry))
        pending.then = then
        pending.default = None if default is None else pending.signature.result.load(default, scope)
        self._enlist(pending)
        return pending

    def receive(self, answer: Answer, scope: Scope) -> bool:
        """False if nothing was waiting for this answer, as after a time-out."""
        pending = self._strike(answer.serial)
        if pending is None:
            return False
        pending.stop()
        self._conclude(pending, answer, scope)
        return True

    def _conclude(self, pending: Pending, answer: Answer, scope: Scope) -> None:
        if answer.code is not None:
            code = answer.code if answer.code in _CLIENT_CODES else ErrorCode.INTERNAL
            self._fail(pending, RpcError(answer.message, code))
            return
        try:
            result = pending.signature.result.load(to_canonical(answer.result), scope)
        except BadValue as error:
            problem = f"{pending.signature.title}: {located(error, 'answer')}"
            self._fail(pending, RpcError(problem, ErrorCode.INVALID_RESULT))
        else:
            pending.succeed(result)

    def _fail(self, pending: Pending, error: RpcError) -> None:
        self._inputs.fail(error)
        pending.fail(error)

    def repeat(self) -> None:
        """A new client has taken the seat, and has not heard the open requests."""
        for pending in self.waiting.values():
            self._put(pending)

    def abandon(self) -> None:
        """The player has left. Everything that waits for it fails on the next tick."""
        for pending in self.waiting.values():
            self._give_up(pending)

    def _start(self, pending: Pending, timeout: float) -> None:
        if not 0 < timeout < inf:
            raise ValueError(f"a time-out must be a number of seconds above 0, not {timeout}")
        self._enlist(pending)
        pending.start(timeout)
        self._put(pending)
        if not self._is_present():
            self._give_up(pending)

    def _put(self, pending: Pending) -> None:
        """With its times, so that a client that hears it late, or again, knows how long is left."""
        request, rate = pending.request, self.player.world.tick_rate
        request.asked_at = request.asked_at or pending._schedule.now / rate
        request.expires_at = pending._due / rate
        self._emit(request)

    def _enlist(self, pending: Pending) -> None:
        self.last_serial = pending.request.serial = self.last_serial + 1
        self.waiting[self.last_serial] = pending
        self._note_change()

    def _strike(self, serial: int) -> Pending | None:
        if (pending := self.waiting.pop(serial, None)) is not None:
            self._note_change()
        return pending

    def _note_change(self) -> None:
        """A recording has the questions that are open."""
        if self.player.id and self.player.alive:
            touch(self.player)

    def _withdraw(self, pending: Pending) -> None:
        """Or its question would stay on the screen, and come back after each reload."""
        if self._strike(serial := pending.request.serial) is not None:
            pending.stop()
            if self._hears_withdrawals():
                self._emit(Withdraw(serial))

    def _give_up(self, pending: Pending) -> None:
        pending.error = RpcError(f"{self.player!r} has left", ErrorCode.DISCONNECTED)
        pending.start(0)


class BotRequests(Requests):
    """No client will ever hear them, so each that wants an answer fails on the next tick."""

    def __init__(
        self,
        player: Player[Any],
        registry: Registry,
        inputs: Inputs,
        create_future: Callable[[], asyncio.Future[Any]],
    ) -> None:
        super().__init__(
            player, registry, inputs, lambda event: None, lambda: False, lambda: False,
            create_future,
        )  # fmt: skip

    def send(self, handler: FunctionHandler[Any]) -> None:
        pass

    def _give_up(self, pending: Pending) -> None:
        """In world time, so that bots play the same game at any speed."""
        pending.stop()
        pending._schedule = self.player._schedule
        pending.set_next_think(self.player.world.time)
        problem = f"{pending.signature.title}: {self.player!r} is a bot, and has no client"
        pending.error = RpcError(problem, ErrorCode.NOT_PROVIDED)
