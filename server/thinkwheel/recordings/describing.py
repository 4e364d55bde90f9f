"""The entry that an input is recorded as, made before it runs, and the words for its outcome."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import msgpack, structs

from thinkwheel_protocol import ErrorCode, RpcError
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import to_canonical, to_wire

from ..hosting.runtime import Runtime
from ..hosting.seats import Wait
from ..scheduling.inputs import Input, Kind
from ..scheduling.lifecycle import Refusal
from ..sessions.calls import FromGrant
from ..sessions.requests import Pending
from ..trees.features import lacking
from .inputs import OK, Details, InputEntry
from .recorder import Recorder

MESSAGE_LENGTH = 500


class Describer:
    def __init__(self, recorder: Recorder, runtime: Runtime) -> None:
        self._recorder, self._runtime = recorder, runtime

    def entry(
        self, kind: str, member: Any, target: Any, name: str, arguments: dict[str, Any]
    ) -> InputEntry:
        entry = InputEntry(
            kind, self._runtime.ticker.current_tick(), self._recorder.milliseconds,
            0, "", 0, "", name, arguments,
        )  # fmt: skip
        if target is not None:
            entry.target, entry.target_class = target.id, type(target).__name__
        if member is not None:
            entry.player, entry.identity = member.id, member._seat.identity
            if not member.id:
                entry.details = Details(is_spectator=True)
        return entry

    def for_input(self, input: Any) -> InputEntry | None:
        """Of the kinds that depend on nothing but the world. None if it is not to be recorded."""
        kind, caller, target, given = input.kind, input.caller, input.target, input.arguments
        match kind:
            case Kind.CLOSE:
                return self.entry("close", None, self._runtime.world, "", {})
            case Kind.JOIN | Kind.SPECTATE:
                return self._for_join(input)
            case Kind.DROP | Kind.LEAVE:
                return self.entry(kind.name.lower(), target, None, "", {})
            case Kind.ANSWER:
                return self._for_answer(target, given)
            case Kind.TIMEOUT:
                return self.for_timeout(given)
            case Kind.MAIL:
                return self._for_mail(given)
            case Kind.INSPECTOR if input.name in target._layout.fields:
                return self.entry("edit", None, target, input.name, {"value": plain_or_none(given)})
            case Kind.INSPECTOR:
                return self.entry("execute", caller, target, input.name, to_wire(given))
        return None

    def for_refused(self, input: Input) -> InputEntry:
        """Its target is an id, and its arguments are as they were sent."""
        if input.kind in (Kind.JOIN, Kind.SPECTATE):
            return self._for_join(input)
        kind = "grant" if type(input.arguments) is FromGrant else input.kind.name.lower()
        name, target_id = input.name[:MESSAGE_LENGTH], input.target
        target = self._runtime.registry.get(target_id or self._runtime.world.id)
        entry = self.entry(kind, input.caller, target, name, input.arguments or {})
        if kind == "grant":
            entry.target, entry.target_class = 0, ""
        elif target is None and 0 < target_id <= 2**53:
            entry.target = target_id
        return entry

    def _for_join(self, input: Any) -> InputEntry:
        is_spectator = input.kind is Kind.SPECTATE
        seats = self._runtime.spectating if is_spectator else self._runtime.seating
        member = seats.by_identity.get(input.name)
        kind = input.kind.name.lower() if member is None else "resume"
        entry = self.entry(kind, member, None, "", to_canonical(input.arguments))
        entry.identity = input.name
        entry.details = Details(is_spectator=is_spectator, lacks=sorted(lacking(input.features)))
        return entry

    def _for_answer(self, player: Any, answer: Any) -> InputEntry:
        """It has no name if nothing was waiting for it."""
        arguments = {"serial": answer.serial, "result": plain_or_none(answer.result)}
        if (pending := player._seat.requests.waiting.get(answer.serial)) is None:
            return self.entry("answer", player, None, "", arguments)
        arguments["asked"] = plain_or_none(pending.request.parameters)
        return self.entry("answer", player, None, pending.signature.name, arguments)

    def for_timeout(self, timeout: Any) -> InputEntry | None:
        """None for one of replication's, which game code knows nothing of."""
        if isinstance(timeout, Pending):
            serial = timeout.request.serial
            return self.entry("timeout", timeout.owner, None, "answer", {"serial": serial})
        if timeout is self._runtime.seating.vacancy:
            return self.entry("timeout", None, None, "vacancy", {})
        if not isinstance(timeout, Wait):
            return None
        members: list[Any] = [*self._runtime.spectating.present]
        member = next((each for each in members if each._seat.grace is timeout), timeout.owner)
        return self.entry("timeout", member, None, "grace", {})

    def _for_mail(self, data: bytes) -> InputEntry:
        handler, runtime = msgpack.decode(data), self._runtime
        target = runtime.registry.get(handler.get("target") or runtime.world.id)
        entry = self.entry("mail", None, target, handler["function"], handler.get("parameters", {}))
        entry.details = Details(handler=data)
        return entry


def with_details(details: Details | None, **more: Any) -> Details:
    return Details(**more) if details is None else structs.replace(details, **more)


def outcome_of(error: BaseException) -> tuple[str, str]:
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
    return valid_text(code), valid_text(message[:MESSAGE_LENGTH])


def valid_text(text: str) -> str:
    return text.encode(errors="replace").decode()


def plain_or_none(value: Any) -> Any:
    """Of what nothing has checked."""
    try:
        return to_wire(value)
    except BadValue:
        return None
