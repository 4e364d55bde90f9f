"""Running what the server asks of this client."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from thinkwheel_protocol import ClientInterface, ErrorCode, RpcError
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.values.plain import Scope, to_canonical
from thinkwheel_protocol.wire.messages import Answer, Request
from thinkwheel_protocol.wire.schema import InterfaceSchema

logger = logging.getLogger("thinkwheel_client")

PROVIDE_SECONDS = 1.0
"""How long a request waits for `provide`, which a program often calls just after connecting."""

answering: ContextVar[Request] = ContextVar("answering")
"""In an async method of a provider, the request that it runs for."""


class Providers:
    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        scope: Scope,
        answer: Callable[[Answer], None],
        beat_time: Callable[[], float],
    ) -> None:
        self._loop, self._scope, self._answer, self._beat_time = loop, scope, answer, beat_time
        self._objects: list[object] = []
        self._declared: dict[tuple[str, str], Signature] = {}
        self._unprovided: deque[tuple[Request, asyncio.TimerHandle]] = deque()
        self._tasks: dict[asyncio.Task[None], int] = {}  # with the serials of their requests

    def declare(self, interfaces: list[InterfaceSchema]) -> None:
        for interface in interfaces:
            for name, signature in interface.functions.items():
                self._declared[interface.name, name] = signature

    def provide(self, provider: object, *, is_fallback: bool = False) -> Callable[[], None]:
        """Returns the function that withdraws it."""
        self._objects.insert(len(self._objects) if is_fallback else 0, provider)  # the first wins
        for waiting in list(self._unprovided):
            request, timer = waiting
            if method := self._method_for(request):
                timer.cancel()
                self._unprovided.remove(waiting)
                self._run(request, method)

        def withdraw() -> None:
            self._objects = [each for each in self._objects if each is not provider]

        return withdraw

    def handle(self, request: Request) -> None:
        if method := self._method_for(request):
            self._run(request, method)
        else:
            self._unprovided.append((request, self._loop.call_later(PROVIDE_SECONDS, self._expire)))

    def forget_request(self, serial: int) -> None:
        """The server has withdrawn it."""
        for request, timer in list(self._unprovided):
            if request.serial == serial:
                timer.cancel()
                self._unprovided.remove((request, timer))
        for task, its_serial in self._tasks.items():
            if its_serial == serial:
                self._loop.call_soon(task.cancel)  # after its first step, which awaits the method

    def forget_requests(self) -> None:
        """The server that asked is gone. If it comes back, it asks again."""
        while self._unprovided:
            self._unprovided.pop()[1].cancel()
        for task in self._tasks:
            task.cancel()

    def _method_for(self, request: Request) -> Callable[..., Any] | None:
        name = request.function
        if (request.target_class, name) not in self._declared or name.startswith("_"):
            return None
        offers = [provider for provider in self._objects if _offers(provider, name)]
        # Where two interfaces share a function's name, the class of the provider decides.
        offers.sort(key=lambda o: all(c.__name__ != request.target_class for c in type(o).__mro__))
        return getattr(offers[0], name) if offers else None

    def _expire(self) -> None:
        request, timer = self._unprovided.popleft()
        timer.cancel()
        problem = f"this client does not provide {request.target_class}.{request.function}"
        self._refuse(request, RpcError(problem, ErrorCode.NOT_PROVIDED))

    def _run(self, request: Request, method: Callable[..., Any]) -> None:
        signature = self._declared[request.target_class, request.function]
        try:
            result = method(**signature.load(request.parameters, self._scope))
            if not inspect.isawaitable(result):
                self._return(request, result)
                return
        except Exception as error:
            self._refuse(request, error)
            return

        async def finish() -> None:
            answering.set(request)
            if request.expires_at is not None:
                self._cancel_at(request.expires_at, task)
            try:
                self._return(request, await result)
            except Exception as error:
                self._refuse(request, error)

        task = self._loop.create_task(finish())
        self._tasks[task] = request.serial
        task.add_done_callback(self._tasks.pop)

    def _cancel_at(self, time: float, task: asyncio.Task[None]) -> None:
        """It reads the clock again on waking, since the world may have been down meanwhile."""
        if (left := time - self._beat_time()) > 0.001:
            timer = self._loop.call_later(left, self._cancel_at, time, task)
            task.add_done_callback(lambda _: timer.cancel())
        else:
            task.cancel()

    def _return(self, request: Request, result: Any) -> None:
        if request.serial:
            self._answer(Answer(request.serial, to_canonical(result)))

    def _refuse(self, request: Request, error: Exception) -> None:
        if not isinstance(error, RpcError):
            logger.error("%s.%s failed", request.target_class, request.function, exc_info=error)
            error = RpcError("it failed on the client", ErrorCode.INTERNAL)
        if request.serial:
            self._answer(Answer(request.serial, None, error.code, error.message))


def _offers(provider: object, name: str) -> bool:
    method = inspect.getattr_static(provider, name, None)
    if not isinstance(provider, ClientInterface):
        return callable(method)
    # It has the declarations, so they, not the server, say what can be reached.
    declared = any(
        ClientInterface in c.__bases__ and name in vars(c) for c in type(provider).__mro__
    )
    return declared and callable(method)
