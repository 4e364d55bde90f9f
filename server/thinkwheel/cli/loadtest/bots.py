"""Running the clients of a load test."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from thinkwheel_client import Client, ConnectionClosed, ErrorCode, FunctionHandler, RpcError
from thinkwheel_protocol.handler import title_of

from ..loading import user_failure
from .tally import Tally

PROBE = "(probe)"
LAST_CALL = "(last)"
PROBE_SECONDS = 0.5
GRACE_SECONDS = 5
"""How long the end of a test waits for the last joins, the last replies, and then the leaving."""

_PART_OF_PLAY = (ErrorCode.REFUSED, ErrorCode.FORBIDDEN, ErrorCode.NO_TARGET, ErrorCode.CANCELLED)
_UNANSWERED = (ErrorCode.DISCONNECTED, ErrorCode.OUTCOME_UNKNOWN)


@dataclass(frozen=True)
class Script:
    play: Callable[[Client, int], Coroutine[Any, Any, object]]
    settings: Callable[[int], Mapping[str, Any]] = lambda number: {}
    """One client's own arguments to `connect`."""


async def probe(client: Client, number: int) -> None:
    """With no script: a call that no world has. Its refusal takes a real call's way, both ways."""
    while True:
        with suppress(RpcError):
            await client.world.call(PROBE)
        await asyncio.sleep(PROBE_SECONDS)


class Bots:
    def __init__(self, join: Callable[..., Awaitable[Client]], script: Script, size: int) -> None:
        self.tally = Tally(size)
        self._join, self._script = join, script
        self._clients: list[Client] = []
        self._joining = 0
        self._is_over = False

    async def run(self, ramp: float, seconds: float, show: Callable[[str], object]) -> None:
        """Until the time is up, or no client is left. `show` gets a line of progress a second."""
        size = self.tally.clients
        started, cpu_started = time.monotonic(), time.process_time()
        joins = [asyncio.create_task(self._enter(n, ramp * n / size)) for n in range(size)]
        visits = [asyncio.create_task(self._visit(n, join)) for n, join in enumerate(joins)]
        try:
            running = set(visits)
            while running and (left := started + ramp + seconds - time.monotonic()) > 0:
                _, running = await asyncio.wait(running, timeout=min(1, left))
                show(self._progress(time.monotonic() - started))
            await asyncio.wait(joins, timeout=GRACE_SECONDS)
            await asyncio.gather(*(self._hear_out(c) for c in self._clients if c.closed is None))
        finally:
            self._is_over = True
            self.tally.seconds = time.monotonic() - started
            self.tally.cpu_seconds = time.process_time() - cpu_started
            self.tally.bytes_received = sum(client.bytes_received for client in self._clients)
            self.tally.bytes_sent = sum(client.bytes_sent for client in self._clients)
            for _ in range(self._joining):
                self.tally.note("join", "unfinished", "the test ended before the join did")
            for visit in visits:
                visit.cancel()
            await asyncio.wait(visits, timeout=GRACE_SECONDS)

    async def _visit(self, number: int, join: Awaitable[Client | None]) -> None:
        if (client := await join) is None:
            return
        playing = asyncio.create_task(self._play(client, number))
        try:
            closed = await client.wait_closed()
            if closed.code != "left":
                self.tally.note("connection", closed.code, str(closed))
        finally:
            playing.cancel()
            await client.close()

    async def _enter(self, number: int, delay: float) -> Client | None:
        await asyncio.sleep(delay)
        started = time.monotonic()
        self._joining += 1
        try:
            client = await self._join(**self._script.settings(number))
        except ConnectionClosed as closed:
            self.tally.note("join", closed.code, str(closed))
            return None
        except Exception as error:
            self._note_crash(error)
            return None
        finally:
            self._joining -= 1
        self.tally.joins.add(time.monotonic() - started)
        self._clients.append(client)
        self._watch(client)
        return client

    async def _hear_out(self, client: Client) -> None:
        """Calls run in order, so one more shows up a server that stalled just before the end."""
        try:
            await client.world.call(LAST_CALL, timeout=GRACE_SECONDS)
        except RpcError as error:
            if error.code == ErrorCode.TIMEOUT:
                problem = f"the server was silent for {GRACE_SECONDS} s at the end"
                self.tally.note("connection", "stalled", problem)

    async def _play(self, client: Client, number: int) -> None:
        try:
            await self._script.play(client, number)
        except Exception as error:
            if client.closed is None and not self._is_over:
                self._note_crash(error)

    def _watch(self, client: Client) -> None:
        last_frame = time.monotonic()

        def on_frame() -> None:
            nonlocal last_frame
            before, last_frame = last_frame, time.monotonic()
            if not self._is_over:
                self.tally.frame_gaps.add(last_frame - before)

        def on_status(status: str) -> None:
            if status == "reconnecting" and not self._is_over:
                self.tally.note("connection", "dropped", "a connection was lost")

        client.on_frame(on_frame)
        client.on_status(on_status)
        client.on_reply(self._note_reply)

    def _note_reply(
        self, handler: FunctionHandler[Any], seconds: float, error: RpcError | None
    ) -> None:
        code = error and error.code
        if self._is_over or code == ErrorCode.SUPERSEDED or handler.function == LAST_CALL:
            return
        is_probe = handler.function == PROBE
        name = PROBE if is_probe else title_of(handler) if handler.target_class else "(UI handler)"
        if code not in _UNANSWERED:  # a time-out counts, or the slowest calls would be left out
            self.tally.calls.add(seconds)
            self.tally.calls_by_function[name].add(seconds)
        if error and not (is_probe and code == ErrorCode.UNKNOWN_FUNCTION):
            self.tally.note(name, error.code, error.message, is_fault=code not in _PART_OF_PLAY)

    def _note_crash(self, error: Exception) -> None:
        failure = user_failure("the script failed", error)
        self.tally.note("script", type(error).__name__, str(failure))
        self.tally.first_traceback = self.tally.first_traceback or failure.details

    def _progress(self, elapsed: float) -> str:
        tally = self.tally
        connected = sum(client.status == "connected" for client in self._clients)
        received = sum(client.bytes_received for client in self._clients)
        errors = sum(trouble.count for trouble in tally.troubles.values())
        return (
            f"{elapsed:5.1f} s  connected {connected}/{tally.clients}  calls {tally.calls.count:,}"
            f"  p99 {1000 * tally.calls.percentile(99):.1f} ms  received {received / 1e6:.2f} MB"
            f"  errors {errors:,}"
        )
