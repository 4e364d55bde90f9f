"""Running a server as the whole process."""

import argparse
import asyncio
import errno
import os
import signal
import ssl
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from ..hosting.limits import Limits
from ..hosting.world_classes import check_worlds
from ..inspector.serving import PAGE_PATH, Inspector
from ..model.world import World
from ..operations.logs import configure_logging
from ..serving.server import Server
from ..storage.database import StoreError
from ..storage.opening import LEASE_SECONDS
from ..transport.settings import Settings
from .failure import Failure
from .loading import user_failure
from .supervising import Supervisor, as_worker

EXIT_SECONDS = 5
"""Past the deadline for saving, to close the store, the tasks and the sockets."""


def add_server_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=_port, default=8765, help="0 picks a free one (default: %(default)s)")
    add("--origin", action="append", default=[], help="another site whose pages may connect")
    add("--cert", metavar="FILE", help="a PEM certificate chain, to serve TLS")
    add("--key", metavar="FILE", help="its private key, if that is not in the same file")
    add("--store", help="save worlds in this SQLite file, or at this postgresql:// URL")
    add("--public-url", metavar="URL", help="where other workers send clients to reach this one")
    lease = "how long a silent worker keeps its worlds on PostgreSQL (default: %(default)s)"
    add("--lease-seconds", type=float, default=LEASE_SECONDS, metavar="SECONDS", help=lease)
    add("--limit", action="append", default=[], metavar="NAME=VALUE", help="change a limit")
    add("--seed", type=int, help="make world.random repeatable")
    add("--metrics", action="store_true", help="serve /metrics for Prometheus")
    token = "serve the inspector to whoever has this; set the variable, which `ps` does not show"
    add("--admin-token", metavar="TOKEN", help=token)
    add("--log-format", choices=["text", "json"], default="text")
    add("--log-level", choices=["debug", "info", "warning", "error"], default="info")


def run_server(
    worlds: Sequence[type[World[Any]]],
    options: argparse.Namespace,
    alongside: Callable[[Server], Awaitable[None]] = Server.serve_forever,
) -> None:
    """Serve until Ctrl-C or SIGTERM, or until `alongside` returns."""
    configure_logging(options.log_level, options.log_format)
    settings = _settings(options)
    try:
        check_worlds(worlds)
    except (TypeError, ValueError, NameError) as error:
        raise user_failure("cannot serve this game", error) from None

    def announce(url: str) -> None:
        print(f"Serving {', '.join(world.__name__ for world in worlds)} at {url}")
        if alongside is Server.serve_forever or getattr(options, "dev", False):
            print(f"Play at http{url.removeprefix('ws')}/")
        if Inspector.is_wanted(settings):
            print(f"Inspect at http{url.removeprefix('ws')}{PAGE_PATH}")
        elif settings.dev:
            print(f"The inspector is off: on {settings.host} it needs --admin-token")
        sys.stdout.flush()

    async def serve(settings: Settings) -> None:
        with _explaining_failure(settings):
            server = await Server(worlds, settings)

        async def work() -> None:
            async with server:
                if settings.supervisor is None:
                    announce(server.url)
                await alongside(server)

        await _until_signal(work(), settings.limits.shutdown_seconds + EXIT_SECONDS)
        if server.unsaved:
            raise Failure(f"not saved: {', '.join(server.unsaved)}")

    async def supervise() -> None:
        with _explaining_failure(settings):
            supervisor = Supervisor(settings, options.workers, options.command_line)
        await _until_signal(supervisor.run(announce))

    own = as_worker(settings)
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        is_alone = own is not None or getattr(options, "workers", 1) == 1
        runner.run(serve(own or settings) if is_alone else supervise())


def _settings(options: argparse.Namespace) -> Settings:
    return Settings(
        host=options.host,
        port=options.port,
        limits=_limits(options.limit),
        origins=tuple(options.origin),
        ssl=_tls(options.cert, options.key),
        seed=options.seed,
        store=options.store,
        lease_seconds=options.lease_seconds,
        public_url=options.public_url,
        metrics=options.metrics,
        admin_token=options.admin_token,
        dev=getattr(options, "dev", False),
    )


async def _until_signal(work: Coroutine[Any, Any, None], deadline: float | None = None) -> None:
    """`deadline` seconds after the signal the process ends, whatever hook or thread is stuck."""
    task = asyncio.create_task(work)

    def give_up() -> None:
        os.write(2, b"thinkwheel: the shutdown is stuck, so the process is ended\n")
        os._exit(1)

    def stop() -> None:
        if task.cancelling():  # a second signal must not cut the last save short
            return
        task.cancel()
        if deadline is not None and deadline < threading.TIMEOUT_MAX:
            watchdog = threading.Timer(deadline, give_up)
            watchdog.daemon = True
            watchdog.start()

    _on_signals(stop)
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


@contextmanager
def _explaining_failure(settings: Settings) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise Failure(f"cannot use the store: {error}") from None
    except OSError as error:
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


def _on_signals(stop: Callable[[], object]) -> None:
    if sys.platform != "win32":  # there, asyncio.Runner turns Ctrl-C into a cancellation
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _limits(settings: list[str]) -> Limits:
    values = {name: value for name, _, value in (text.partition("=") for text in settings)}
    if unknown := values.keys() - set(Limits.__struct_fields__):
        known = ", ".join(Limits.__struct_fields__)
        raise Failure(f"--limit: there is no {unknown.pop()!r}; the limits are {known}")
    try:
        return msgspec.convert(values, Limits, strict=False)
    except msgspec.ValidationError as error:
        raise Failure(f"--limit: {error}") from None


def _tls(cert: str | None, key: str | None) -> ssl.SSLContext | None:
    if cert is None:
        if key is not None:
            raise Failure("--key needs --cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError as error:
        raise Failure(f"cannot load the certificate {cert} and its key: {error}") from None
    return context
