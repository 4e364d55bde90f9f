"""From a client's Hello to its seat."""

from __future__ import annotations

import asyncio
import hashlib
import inspect
import logging
import secrets
import traceback
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import msgspec

from thinkwheel_protocol import PROTOCOL_VERSION, CloseCode, RpcError
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import to_canonical
from thinkwheel_protocol.wire.messages import Destination, Greeting, Hello, Message, Redirect

from ..hosting.connection import Connection
from ..hosting.endings import Stamp
from ..hosting.options import load_options
from ..hosting.runtime import Runtime
from ..hosting.seats import Seats
from ..model.spectator import spectators_of
from ..model.world import GUEST
from ..scheduling.inputs import Input, JoinInput, Kind
from ..scheduling.lifecycle import Refusal
from ..sessions.limits import has_too_deep
from ..storage.rows import PRIVATE_PREFIX

if TYPE_CHECKING:
    from .host import Host

logger = logging.getLogger("thinkwheel")

MAX_REMATCHES = 5
_TRY_ANOTHER = (CloseCode.FULL, CloseCode.LOCKED, CloseCode.WORLD_CLOSED, CloseCode.UNKNOWN_WORLD)
_GONE = (CloseCode.WORLD_CLOSED, CloseCode.UNKNOWN_WORLD, CloseCode.JOIN_FAILED, CloseCode.SHUTDOWN)


def read_hello(data: bytes) -> Hello:
    try:
        version = msgspec.msgpack.decode(data, type=Greeting).version
        if version != PROTOCOL_VERSION:
            raise Refusal(
                CloseCode.VERSION_MISMATCH,
                f"the client speaks protocol {version}, and the server {PROTOCOL_VERSION}",
            )
        hello = msgspec.msgpack.decode(data, type=Hello)
        return msgspec.structs.replace(hello, browse=None) if hello.spectate else hello
    except (ValueError, RecursionError) as error:
        raise Refusal(CloseCode.MALFORMED, f"expected a Hello: {str(error)[:200]}") from None


class Handshake:
    """Its steps run in the order they are written. Any may refuse the client."""

    def __init__(self, host: Host, connection: Connection) -> None:
        self._host, self._connection = host, connection
        self._task: asyncio.Task[Any] | None = None
        self._runtime: Runtime | None = None
        self._ticket: str | None = None
        self._stamp: Stamp | None = None
        self._found_it_running = False
        self._rematches = 0
        self.has_begun = False

    def begin(self, data: bytes) -> None:
        self.has_begun = True
        self._step(self._read, data)

    def abandon(self) -> None:
        if self._task is not None:
            self._task.cancel()
        self._withdraw()

    def _step(self, step: Callable[..., None], *arguments: Any) -> None:
        if self._connection.is_open:
            try:
                step(*arguments)
            except Refusal as refusal:
                self._refuse(refusal)

    def _read(self, data: bytes) -> None:
        self._hello = hello = read_hello(data)
        self._stamp = Stamp.of(hello)
        self._class = self._host.world_class(hello.world)
        if hello.spectate and spectators_of(self._class) is None:
            why = "it does not set `spectators = Spectators()`"
            raise Refusal(CloseCode.REFUSED, f"{self._class.__name__} admits no spectators: {why}")
        if hello.spectate and hello.create is not None:
            raise Refusal(CloseCode.INVALID_OPTIONS, "a spectator cannot create a world")
        if any(
            has_too_deep(part, self._host.limits.nesting) for part in (hello.options, hello.create)
        ):
            raise Refusal(CloseCode.INVALID_OPTIONS, "the options are nested too deep")
        if hello.browse is None:
            try:
                self._options = load_options(self._class.JoinOptions, hello.options)
            except ValueError as error:
                raise Refusal(CloseCode.INVALID_OPTIONS, str(error)) from None
        self._ticket = hello.ticket
        runtime = self._host.runtimes.get((self._class.__name__, hello.name or ""))
        if runtime is None or not runtime.is_running or hello.create is not None or hello.browse:
            self._task = self._host.clock.create_task(self._ask_the_store())
        elif hello.resume and hello.resume.world_uid != runtime.uid:
            raise Refusal(CloseCode.WORLD_CLOSED, "the world ended while you were away")
        else:
            self._enter(runtime)

    async def _ask_the_store(self) -> None:
        hello, placement = self._hello, self._host.worker.placement
        try:
            if hello.browse is not None:
                self._finish(
                    await placement.browse(self._class.__name__, hello.labels, hello.browse)
                )
                return
            place, runtime = await placement.for_client(self._class, hello)
        except Refusal as refusal:
            self._task = None
            self._refuse(refusal)
            return
        self._task, self._ticket = None, place.ticket or self._ticket
        if runtime is None:
            self._finish(Redirect(place.url, place.name, self._ticket))
        else:
            self._enter(runtime)

    def _enter(self, runtime: Runtime) -> None:
        self._runtime, self._found_it_running = runtime, runtime.is_running
        self._identity, self._has_entered = "", False
        if not self._hello.spectate:  # whose coming must neither keep a world open nor close it
            runtime.seating.handshakes.add(self)
        runtime.ticker.between_ticks(lambda: self._step(self._authenticate, runtime))

    def _authenticate(self, runtime: Runtime) -> None:
        self._require_open(runtime)
        world = runtime.world
        try:
            input = Input(None, Kind.AUTHENTICATE, arguments=self._options)  # never the token
            identity = runtime.inputs.run(
                input, world.authenticate, self._hello.token, self._options
            )
        except Exception as error:
            self._seat(runtime, None, error)
            return
        if not inspect.isawaitable(identity):
            self._seat(runtime, identity, None)
            return

        def finish(identity: object, error: BaseException | None) -> None:
            self._task = None
            self._step(self._seat, runtime, identity, error)

        coroutine = identity if inspect.iscoroutine(identity) else _awaited(identity)
        self._task = runtime.tasks.start(world, coroutine, None, finish, kind=Kind.AUTHENTICATE)

    def _seat(self, runtime: Runtime, identity: object, error: BaseException | None) -> None:
        self._require_open(runtime)
        if isinstance(error, RpcError):
            raise Refusal(CloseCode.REFUSED, error.message)
        if error is not None or not isinstance(identity, str | None):
            self._log_failure(error or TypeError(f"an identity is a str, not {type(identity)}"))
            raise Refusal(CloseCode.JOIN_FAILED, "authentication failed on the server")
        if not identity:
            raise Refusal(CloseCode.REFUSED, "not allowed in")
        try:
            identity = to_canonical(identity)  # as a save can hold it
        except BadValue as bad:
            self._log_failure(bad)
            raise Refusal(CloseCode.JOIN_FAILED, "authentication failed on the server") from None
        if identity == GUEST:
            key = self._hello.guest_key or secrets.token_hex()
            identity = "guest:" + hashlib.sha256(key.encode()).hexdigest()[:32]
        seats: Seats[Any] = runtime.spectating if self._hello.spectate else runtime.seating
        self._identity = identity
        stamp, self._has_entered = seats.admit(identity, self._hello), True
        try:
            session = runtime.inputs.run(
                self._as_input(), seats.seat, identity, self._options, self._hello, stamp
            )
        except Refusal as refusal:
            if refusal.__cause__ is not None:
                self._host.on_join_failed(refusal.__cause__)
            raise
        session.attach(self._connection, self._host.worker.peers)
        self._withdraw()
        self._connection.seated(runtime, self._hello.features)

    def _as_input(self) -> Input:
        kind = Kind.SPECTATE if self._hello.spectate else Kind.JOIN
        features = self._hello.features
        return JoinInput(None, kind, None, self._identity, self._options, features=features)

    def _finish(self, last_word: Message) -> None:
        self._task = None
        self._connection.sender.send(msgspec.msgpack.encode(last_word))
        self._connection.close(None)

    def _refuse(self, refusal: Refusal) -> None:
        witness = self._runtime and self._runtime.inputs.witness
        if witness and not self._has_entered:
            witness.refused(self._as_input(), refusal.code, "")  # the reason may quote a token
        if self._stamp is not None and refusal.code in _GONE and not refusal.retry:
            self._task = self._host.clock.create_task(self._tell_ending(self._stamp, refusal))
        else:
            self._try_another(refusal)

    async def _tell_ending(self, stamp: Stamp, refusal: Refusal) -> None:
        """The world may have sent this player on before it went, or in its `on_close`."""
        try:
            if self._runtime is not None:
                ending = self._runtime.seating.endings.by_key.get(stamp.seat)
            else:  # a world's row goes in the transaction that stores its last endings, or later
                ending = await self._host.worker.placement.ending(stamp.seat)
            refusal = (ending and ending.refusal_for(stamp)) or refusal
        except Refusal as without_store:
            refusal = without_store
        self._task = None
        self._try_another(refusal)

    def _try_another(self, refusal: Refusal) -> None:
        """A client that wanted any world gets another if this one has filled up or ended. One that
        named a world, which closed as it was getting in, gets what it would a moment later."""
        wanted_any = self._ticket and refusal.code in _TRY_ANOTHER
        if wanted_any and self._hello.spectate:  # for which only a full world counts as tried
            wanted_any = refusal.code is CloseCode.FULL
        if not (wanted_any or self._just_missed(refusal)) or self._rematches >= MAX_REMATCHES:
            self._connection.close(self._fresh_start(refusal) or refusal)
            return
        if wanted_any:
            ticket = self._ticket if self._hello.spectate else None
            self._hello = msgspec.structs.replace(self._hello, name=None, ticket=ticket)
        self._withdraw()
        self._rematches += 1
        self._found_it_running = False
        self._task = self._host.clock.create_task(self._ask_the_store())

    def _just_missed(self, refusal: Refusal) -> bool:
        if not self._found_it_running or refusal.code is not CloseCode.WORLD_CLOSED:
            return False
        name = self._hello.name or PRIVATE_PREFIX
        return not (self._hello.resume or name.startswith(PRIVATE_PREFIX))

    def _fresh_start(self, refusal: Refusal) -> Refusal | None:
        """Under `--dev`, a client that was left open is sent on to the world that replaced its."""
        has_gone = refusal.code in (CloseCode.WORLD_CLOSED, CloseCode.UNKNOWN_WORLD)
        if not (self._host.is_dev and has_gone):
            return None
        hello, served = self._hello, list(self._host.classes)
        if hello.resume is None:  # a spectator that was sent on waits for a player to open it
            return Refusal(refusal.code, refusal.reason, retry=True) if hello.spectate else None
        world = served[0] if len(served) == 1 else hello.world
        if world not in served or not hello.name or hello.name.startswith(PRIVATE_PREFIX):
            return None
        destination = Destination(world, hello.name, hello.options)
        return Refusal(CloseCode.MOVED, "the world has started afresh", moved_to=destination)

    def _withdraw(self) -> None:
        runtime, ticket, self._runtime, self._ticket = self._runtime, self._ticket, None, None
        if runtime is not None and not self._hello.spectate:
            runtime.seating.gave_up(self)
            if ticket is not None and (journal := self._host.worker.journals.get(runtime.uid)):
                journal.use_ticket(ticket)

    def _require_open(self, runtime: Runtime) -> None:
        self._host.check_lease()
        if why := runtime.lifecycle.goodbye:
            raise Refusal(why.code, why.reason, retry=why.retry)

    def _log_failure(self, error: BaseException) -> None:
        """An exception's text often quotes the token, as a KeyError's does."""
        self._host.on_join_failed(error)
        text = "".join(traceback.format_exception(error))
        if token := self._hello.token:
            text = text.replace(repr(token)[1:-1], "<token>").replace(token, "<token>")
        logger.error("authenticate failed in %s\n%s", self._class.__name__, text.rstrip())


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
