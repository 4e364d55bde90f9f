"""Running a server as the whole process."""

import argparse
import asyncio
import errno
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...hosting.world_classes import check_worlds
from ...inspector.serving import PAGE_PATH, Inspector
from ...model.world import World
from ...serving.server import Server
from ...speedups import IS_COMPILED
from ...storage.database import StoreError
from ...transport.settings import Settings
from ..failure import Failure
from ..loading import user_failure
from ..supervising import Supervisor, as_worker, exit_seconds
from ..wording import escape_unprintable_output
from .options import add_server_options, settings_of
from .signals import until_signal

__all__ = ["add_server_options", "run_server"]


def run_server(
    worlds: Sequence[type[World[Any]]],
    options: argparse.Namespace,
    alongside: Callable[[Server], Awaitable[None]] = Server.serve_forever,
) -> None:
    """Serve until Ctrl-C or SIGTERM, or until `alongside` returns."""
    escape_unprintable_output()  # the process that --dev serves from does not start in `main`
    settings = settings_of(options)
    try:
        check_worlds(worlds)
    except (TypeError, ValueError, NameError) as error:
        raise user_failure("cannot serve this game", error) from None

    def announce(url: str) -> None:
        print(f"Serving {', '.join(world.__name__ for world in worlds)} at {url}")
        if alongside is Server.serve_forever or settings.dev:
            print(f"Play at http{url.removeprefix('ws')}/")
        if Inspector.is_wanted(settings):
            print(f"Inspect at http{url.removeprefix('ws')}{PAGE_PATH}")
        elif settings.dev:
            print(f"The inspector is off: on {settings.host} it needs --admin-token")
        if settings.record is not None:
            print(f"Recording to {settings.record}")
        if settings.lag:
            print(f"Adding {options.lag:g} ms to each player's round trip")
        print(f"Running {'compiled' if IS_COMPILED else 'in plain Python'}", flush=True)

    async def serve(settings: Settings) -> None:
        with _explaining_failure(settings):
            server = await Server(worlds, settings)

        async def work() -> None:
            async with server:
                if settings.supervisor is None:
                    announce(server.url)
                await alongside(server)

        await until_signal(work(), exit_seconds(settings.limits))
        if server.unsaved:
            raise Failure(f"not saved: {', '.join(server.unsaved)}")

    async def supervise() -> None:
        with _explaining_failure(settings):
            supervisor = Supervisor(settings, options.workers, options.command_line)
        await until_signal(supervisor.run(announce))

    own = as_worker(settings)
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        is_alone = own is not None or options.workers == 1
        runner.run(serve(own or settings) if is_alone else supervise())


@contextmanager
def _explaining_failure(settings: Settings) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise Failure(f"cannot use the store: {error}") from None
    except OSError as error:
        if error.filename is not None and settings.record is not None:
            raise Failure(f"cannot record to {settings.record}: {error.strerror}") from None
        if error.errno == errno.EADDRINUSE:
            raise Failure(f"port {settings.port} is in use; choose another with --port") from None
        raise Failure(f"cannot listen on {settings.host}:{settings.port}: {error}") from None
    except (TypeError, ValueError) as error:
        raise user_failure("cannot serve this game", error) from None


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
