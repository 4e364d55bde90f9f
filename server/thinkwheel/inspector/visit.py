"""One open page: letting it in, and answering its requests."""

from __future__ import annotations

import asyncio
import json
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from thinkwheel_protocol import CloseCode, HandlerError
from thinkwheel_protocol.errors import BadValue

from ..fleet.host import Host
from ..hosting.connection import Link
from ..hosting.runtime import Runtime
from . import files, forms, handlers, messages, storing, views
from .access import Token
from .messages import Problem
from .search import search
from .watching import SILENCE_SECONDS, Watches

logger = logging.getLogger("thinkwheel.inspector")

T = TypeVar("T")

POLL_SECONDS = 0.25
MAX_IN_FLIGHT = 64

_decode = msgspec.json.Decoder(messages.Request).decode


class Visit:
    def __init__(
        self,
        host: Host,
        link: Link,
        token: Token | None,
        watches: Watches,
        on_closed: Callable[[Visit], None],
    ) -> None:
        self._host, self._link, self._token = host, link, token
        self._watches, self._on_closed = watches, on_closed
        self._is_open, self._is_admitted = True, False
        self._tasks: set[asyncio.Task[None]] = set()
        self._deadline = host.clock.call_later(host.limits.handshake_seconds, self.close)

    def receive(self, received: list[bytes], /) -> None:
        for data in received:
            if not self._is_open:
                return
            try:
                request = _decode(data)
            except (ValueError, RecursionError) as error:
                self._end(f"malformed request: {error}" if self._is_admitted else "malformed")
                return
            self._deadline.cancel()
            self._deadline = self._host.clock.call_later(SILENCE_SECONDS, self.close)
            if not self._is_admitted:
                self._greet(request)
            elif len(self._tasks) >= MAX_IN_FLIGHT:
                self._send(id=request.id, error=f"more than {MAX_IN_FLIGHT} requests in flight")
            else:
                task = self._host.clock.create_task(self._answer(request))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    def lost(self, *, on_purpose: bool = False) -> None:
        self.close()

    def reject(self, code: CloseCode, reason: str) -> None:
        self.close()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._deadline.cancel()
            for task in self._tasks:
                task.cancel()
            self._watches.forget(self)
            self._link.close()
            self._on_closed(self)

    def _greet(self, hello: messages.Request) -> None:
        if not isinstance(hello, messages.Hello):
            self._end("expected a hello")
        elif self._token is not None and not self._token.matches(hello.token):
            logger.warning("the inspector was offered a wrong admin token")
            self._end("That is not the admin token.", hello.id)
        else:
            self._is_admitted = True
            logger.info("an inspector page has connected")
            welcome = {"pid": os.getpid(), "maxBytes": self._host.limits.message_bytes}
            self._send(id=hello.id, result=welcome)

    def _end(self, problem: str, request_id: int | None = None) -> None:
        self._send(id=request_id, error=problem)
        self.close()

    def _send(self, **message: object) -> None:
        # This encoder escapes the lone surrogates that a Transient field or an error may hold.
        self._link.send(json.dumps(message, separators=(",", ":")).encode())

    async def _answer(self, request: messages.Request) -> None:
        try:
            self._send(id=request.id, result=await self._result(request))
        except (Problem, HandlerError, BadValue) as error:
            self._send(id=request.id, error=str(error))
        except Exception as error:
            logger.exception("the inspector failed")
            self._send(id=request.id, error=f"the inspector failed: {error!r}")

    async def _result(self, request: messages.Request) -> Any:
        if isinstance(request, messages.Hello):
            raise Problem("hello has been said already")
        if isinstance(request, messages.Poll):
            return await self._poll(request)
        runtime = self._find(request.world)
        if runtime is None:
            raise Problem("that world is no longer running here")
        match request:
            case messages.Search():
                return await search(runtime, request)
            case messages.Classes():
                return forms.describe_classes(runtime)
            case messages.Check():
                return handlers.check(runtime, request.handler)
            case messages.File():
                return files.edit(runtime, request)
            case messages.Execute():
                outcome = await self._between_ticks(
                    runtime, lambda: handlers.execute(runtime, request)
                )
                return await outcome
            case messages.Store():
                return await self._between_ticks(runtime, lambda: storing.store(runtime, request))
            case messages.Step():
                return await self._between_ticks(
                    runtime, lambda: self._watches.pause(self, runtime).step(request.ticks)
                )
            case messages.SetPaused(paused=True):
                await self._between_ticks(runtime, lambda: self._watches.pause(self, runtime))
            case messages.SetPaused():
                self._watches.resume(runtime)
        return None

    async def _poll(self, poll: messages.Poll) -> dict[str, Any]:
        if not poll.at_once:
            await asyncio.sleep(POLL_SECONDS)
        runtime = self._find(poll.world)
        history = self._watches.look_at(self, runtime)
        world = None
        if runtime is not None and history is not None:
            try:
                world = await self._between_ticks(runtime, lambda: views.world_view(runtime, poll))
                world["costs"] = history.report()
            except Problem:  # it closed during that tick
                pass
        return {
            "worlds": [
                views.world_row(running, is_paused=self._watches.is_paused(running))
                for running in self._host.runtimes.values()
            ],
            "world": world,
            "otherWorkers": len(self._host.worker.peers),
        }

    def _find(self, uid: str | None) -> Runtime | None:
        return next((each for each in self._host.runtimes.values() if each.uid == uid), None)

    def _between_ticks(self, runtime: Runtime, work: Callable[[], T]) -> asyncio.Future[T]:
        """`work` runs in the very step that ends the tick. A waiting task could miss the gap."""
        done: asyncio.Future[T] = self._host.clock.loop.create_future()

        def run() -> None:
            if done.cancelled():
                return
            try:
                if not runtime.is_running:
                    raise Problem("that world is closing")
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)

        self._host.check_lease()
        runtime.ticker.between_ticks(run)
        return done
