"""From a client's Hello to its seat."""

from __future__ import annotations

import hashlib
import inspect
import logging
import secrets
import traceback
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import msgspec

from thinkwheel_protocol import PROTOCOL_VERSION, CloseCode, RpcError
from thinkwheel_protocol.wire.messages import Greeting, Hello

from ..model.world import GUEST
from .options import load_options
from .seating import Refusal

if TYPE_CHECKING:
    from .connection import Connection
    from .runtime import Runtime

logger = logging.getLogger("thinkwheel")


def read_hello(data: bytes) -> Hello:
    try:
        version = msgspec.msgpack.decode(data, type=Greeting).version
        if version != PROTOCOL_VERSION:
            raise Refusal(
                CloseCode.VERSION_MISMATCH,
                f"the client speaks protocol {version}, and the server {PROTOCOL_VERSION}",
            )
        return msgspec.msgpack.decode(data, type=Hello)
    except (ValueError, RecursionError) as error:
        raise Refusal(CloseCode.MALFORMED, f"expected a Hello: {str(error)[:200]}") from None


class Handshake:
    """Its steps run in the order they are written. Any may refuse the client."""

    runtime: Runtime

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._task: Any = None
        self.has_begun = False

    def begin(self, data: bytes) -> None:
        self.has_begun = True
        self._step(self._find_world, data)

    def abandon(self) -> None:
        if self._task is not None:
            self._task.cancel()

    def _step(self, step: Callable[..., None], *arguments: Any) -> None:
        if self._connection.is_open:
            try:
                step(*arguments)
            except Refusal as refusal:
                self._connection.close(refusal.code, refusal.reason, retry=refusal.retry)

    def _find_world(self, data: bytes) -> None:
        host = self._connection.host
        self._hello = hello = read_hello(data)
        world_class = host.world_class(hello.world)
        try:
            self._options = load_options(world_class.JoinOptions, hello.options)
        except ValueError as error:
            raise Refusal(CloseCode.INVALID_OPTIONS, str(error)) from None
        self.runtime = host.runtime_for(world_class, hello, self._connection)
        self.runtime.between_ticks(lambda: self._step(self._authenticate))

    def _authenticate(self) -> None:
        self._require_open_world()
        world = self.runtime.world
        try:
            identity = world.authenticate(self._hello.token, self._options)
        except Exception as error:
            self._seat(None, error)
            return
        if not inspect.isawaitable(identity):
            self._seat(identity, None)
            return

        def finish(identity: object, error: BaseException | None) -> None:
            self._task = None
            self._step(self._seat, identity, error)

        coroutine = identity if inspect.iscoroutine(identity) else _awaited(identity)
        self._task = self.runtime.tasks.start(world, coroutine, None, finish)

    def _seat(self, identity: object, error: BaseException | None) -> None:
        self._require_open_world()
        if isinstance(error, RpcError):
            raise Refusal(CloseCode.REFUSED, error.message)
        if error is not None or not isinstance(identity, str | None):
            self._log_failure(error or TypeError(f"an identity is a str, not {type(identity)}"))
            raise Refusal(CloseCode.JOIN_FAILED, "authentication failed on the server")
        if not identity:
            raise Refusal(CloseCode.REFUSED, "not allowed in")
        if identity == GUEST:
            key = self._hello.guest_key or secrets.token_hex()
            identity = "guest:" + hashlib.sha256(key.encode()).hexdigest()[:32]
        self.runtime.seating.seat(self._connection, identity, self._options, self._hello.resume)
        self._connection.seated()

    def _require_open_world(self) -> None:
        if self.runtime.closing:
            raise Refusal(*self.runtime.closing)

    def _log_failure(self, error: BaseException) -> None:
        """An exception's text often quotes the token, as a KeyError's does."""
        text = "".join(traceback.format_exception(error))
        if token := self._hello.token:
            text = text.replace(repr(token)[1:-1], "<token>").replace(token, "<token>")
        logger.error("authenticate failed in %r\n%s", self.runtime.world, text.rstrip())


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
