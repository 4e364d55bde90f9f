"""`serve --workers N`: one process owns the port, and keeps N workers running behind it."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..sessions.limits import Limits
from ..transport import handoff
from ..transport.open_files import allow_sockets
from ..transport.settings import BACKLOG, Settings, url_of
from .failure import Failure

logger = logging.getLogger("thinkwheel")

_ROLE = "THINKWHEEL_SUPERVISED"
FIRST_DELAY, LONGEST_DELAY = 0.25, 10.0
EXIT_SECONDS = 4.5
"""Past the deadline for saving, to close the store, the tasks and the sockets. The manual promises
five, which leaves time for the process to die."""


def exit_seconds(limits: Limits) -> float:
    """From a signal until a server is killed."""
    return limits.shutdown_seconds + EXIT_SECONDS


def as_worker(settings: Settings) -> Settings | None:
    """The settings for this process, if a supervisor started it."""
    if _ROLE not in os.environ:
        return None
    number, descriptor, port, scratch_store = os.environ.pop(_ROLE).split(":", 3)
    # On one host, a client reaches every worker by the address that it already has.
    is_fleet = "://" in str(settings.store)
    base = url_of(settings, int(port), socket.gethostname()) if is_fleet else ""
    return replace(
        settings,
        port=int(port),
        store=settings.store or scratch_store,
        saves=settings.store is not None,
        public_url=handoff.url_for(settings.public_url or base, int(number)),
        supervisor=socket.socket(fileno=int(descriptor)),
    )


class Child:
    def __init__(self, number: int) -> None:
        self.number = number
        self.channel: socket.socket | None = None  # while it takes connections
        self.process: asyncio.subprocess.Process | None = None
        self.was_ready = asyncio.Event()


class Supervisor:
    def __init__(self, settings: Settings, count: int, arguments: Sequence[str]) -> None:
        """`arguments` are the command line, which each worker is given again. Raises OSError."""
        if sys.platform == "win32":
            raise Failure("--workers is not available on Windows")
        if settings.ssl is not None:
            raise Failure("--workers cannot route TLS; end TLS at a proxy in front of it")
        allow_sockets(settings.limits.connections)  # it holds each until its request comes
        self._settings, self._arguments = settings, arguments
        self._children = [Child(number) for number in range(count)]
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        address = (settings.host, settings.port)
        self._listener = socket.create_server(address, family=family, backlog=BACKLOG)
        self._listener.setblocking(False)
        self._port = self._listener.getsockname()[1]
        self._routing: set[asyncio.Task[None]] = set()
        self._turn = 0

    async def run(self, on_ready: Callable[[str], None]) -> None:
        """Until cancelled. Raises Failure if a worker cannot start, or fails to save at the end."""
        with self._listener, TemporaryDirectory(prefix="thinkwheel-") as scratch:
            store = Path(scratch, "directory.db")
            tasks = [asyncio.create_task(self._keep(child, store)) for child in self._children]
            tasks.append(asyncio.create_task(self._accept(on_ready)))
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                for task in (*tasks, *self._routing):
                    task.cancel()
                await asyncio.wait(tasks)
                self._listener.close()
                codes = await asyncio.gather(*map(self._stop, self._children))
                if any(codes) and all(child.was_ready.is_set() for child in self._children):
                    raise Failure("a worker did not shut down cleanly")

    async def _keep(self, child: Child, store: Path) -> None:
        loop, delay = asyncio.get_running_loop(), FIRST_DELAY
        while True:
            ours, theirs = socket.socketpair()
            ours.setblocking(False)
            try:
                with theirs:
                    role = f"{child.number}:{theirs.fileno()}:{self._port}:{store}"
                    child.process = await asyncio.create_subprocess_exec(
                        *(sys.executable, "-m", "thinkwheel", *self._arguments),
                        env=os.environ | {_ROLE: role},
                        stdin=subprocess.DEVNULL,
                        pass_fds=[theirs.fileno()],
                        start_new_session=True,  # Ctrl-C is ours to pass on, once
                    )
                began = loop.time()
                if await loop.sock_recv(ours, 1) == handoff.READY:
                    logger.info("worker %d is process %d", child.number, child.process.pid)
                    child.channel = ours
                    child.was_ready.set()
                code = await child.process.wait()
            finally:
                child.channel = None
                ours.close()
            child.process = None
            if not child.was_ready.is_set():
                raise Failure(f"worker {child.number} could not start")
            delay = (
                FIRST_DELAY
                if loop.time() - began > LONGEST_DELAY
                else min(2 * delay, LONGEST_DELAY)
            )
            logger.warning(
                "worker %d exited with %d, and will be started again", child.number, code
            )
            await asyncio.sleep(delay)

    async def _stop(self, child: Child) -> int:
        """Its channel has closed, which tells a worker to shut down."""
        if child.process is None:
            return 0
        try:
            async with asyncio.timeout(exit_seconds(self._settings.limits)):
                return await child.process.wait()
        except TimeoutError:
            child.process.kill()
            return await child.process.wait()

    async def _accept(self, on_ready: Callable[[str], None]) -> None:
        for child in self._children:
            await child.was_ready.wait()
        on_ready(url_of(self._settings, self._port))
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError:  # out of descriptors, until some client is routed or timed out
                await asyncio.sleep(0.1)
                continue
            task = asyncio.create_task(self._route(client))
            self._routing.add(task)
            task.add_done_callback(self._routing.discard)

    async def _route(self, client: socket.socket) -> None:
        """Any worker will do if the named one is down: it tells the client where to go."""
        with client, suppress(OSError):
            async with asyncio.timeout(self._settings.limits.handshake_seconds):
                first = await handoff.named_process(client)
            if first is None:
                first = self._turn = self._turn + 1
            for offset in range(len(self._children)):
                channel = self._children[(first + offset) % len(self._children)].channel
                if channel is not None and handoff.hand_over(channel, client):
                    return
