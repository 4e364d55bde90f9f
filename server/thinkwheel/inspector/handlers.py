"""Checking and running the handlers that the editor makes."""

from __future__ import annotations

import asyncio
import logging
import traceback
from functools import partial
from inspect import iscoroutine
from typing import Any

import msgspec

from thinkwheel_protocol import FunctionHandler, HandlerError, RpcError
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.handler import known_signature, prepare_call, title_of
from thinkwheel_protocol.signature import signature_of

from ..hosting.runtime import Runtime
from ..scheduling.faults import game_faults
from ..scheduling.inputs import Input, Kind
from .display import display
from .files import read_pasted
from .forms import classes_of, type_name
from .messages import Execute, Problem

logger = logging.getLogger("thinkwheel.inspector")

OUR_FRAMES = 2
"""At the top of a traceback: the one that caught it, and the door's."""

Outcome = dict[str, Any]


def check(runtime: Runtime, text: str) -> dict[str, Any]:
    """Its canonical `json` if it can be stored, and the `problem` that would stop it running.

    It may be an entry cut from a file, with its `name` and with parameters to be filled later.
    """
    name, text, later = read_pasted(text)
    checked: dict[str, Any] = {"name": name}
    try:
        handler = load(runtime, text)
        signature = known_signature(handler)
        assert signature is not None
        if unknown := [name for name in later if name not in signature.types]:
            raise signature.unknown(unknown[0])
        entry = msgspec.to_builtins(handler) | ({"filled_later": later} if later else {})
        checked["json"] = msgspec.json.encode(entry).decode()
        signature.load(handler.parameters, runtime.registry, partial=True)
        for parameter in signature.parameters:
            if parameter.required and parameter.name not in (*handler.parameters, *later):
                raise signature.missing(parameter.name)
    except HandlerError as error:
        checked |= {"problem": str(error), "parameter": error.parameter}
    return checked


def execute(runtime: Runtime, request: Execute) -> asyncio.Future[Outcome]:
    """No `who` applies, whichever player stands as `world.caller`."""
    handler, target = load(runtime, request.handler), runtime.registry.find(request.target)
    function, arguments = prepare_call(handler, target)
    caller = None if request.caller is None else runtime.registry.players.get(request.caller)
    if caller is None and request.caller is not None:
        raise Problem(f"caller: there is no player {request.caller} in this world")
    outcome: asyncio.Future[Outcome] = runtime.ticker.clock.loop.create_future()
    on_behalf = "" if caller is None else f" as {caller!r}"
    logger.info("executing %s on %r%s in %s", title_of(handler), target, on_behalf, runtime)
    began = runtime.ticker.clock.now()

    def finish(result: Any, error: BaseException | None) -> None:
        about = {
            "seconds": runtime.ticker.clock.now() - began,
            "tick": runtime.ticker.current_tick(),
        }
        if error is not None and not isinstance(error, RpcError | asyncio.CancelledError):
            logger.error("%s on %r failed", title_of(handler), target, exc_info=error)
        if not outcome.cancelled():
            told = _success(function, result, runtime) if error is None else _failure(error)
            outcome.set_result(about | told)

    input = Input(caller, Kind.INSPECTOR, target, handler.function, arguments)
    try:
        result = runtime.inputs.run(input, partial(function, target, **arguments))
    except game_faults() as error:
        finish(None, error)
    else:
        if iscoroutine(result):
            runtime.tasks.start(target, result, caller, finish, rpc=handler.function)
        else:
            finish(result, None)
    return outcome


def load(runtime: Runtime, text: str) -> FunctionHandler[Any]:
    try:
        return FunctionHandler.from_json(read_pasted(text)[1], classes_of(runtime).values())
    except NameError as error:  # its annotations name something that only a type checker imports
        raise Problem(f"that function cannot be called by a handler ({error})") from None


def _success(function: Any, result: object, runtime: Runtime) -> Outcome:
    declared = signature_of(function).result
    told = {"value": display(result), "type": type_name(declared)}
    try:
        if told["type"] != "Any":
            declared.check(result, runtime.registry)
    except BadValue as error:
        told["warning"] = f"This does not fit the declared type: {error}"
    return told


def _failure(error: BaseException) -> Outcome:
    if isinstance(error, RpcError):
        return {"error": f"RpcError ({error.code}): {error.message}"}
    if isinstance(error, asyncio.CancelledError):
        return {"error": "It was cancelled."}
    game_frames = error.__traceback__
    for _ in range(OUR_FRAMES):
        game_frames = game_frames and game_frames.tb_next
    lines = traceback.format_exception(type(error), error, game_frames)
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    return {"error": summary, "traceback": "".join(lines)}
