"""`thinkwheel demo`: an example game, in the browser."""

import argparse
import asyncio
import os
import sys
import webbrowser
from collections.abc import Callable
from functools import partial
from threading import Thread

from thinkwheel_client import connect

from ..operations.logs import configure_logging
from ..serving.server import Server
from .failure import Failure
from .loading import load_worlds
from .running import add_server_options, run_server

GAMES = ("blob", "arena", "savanna", "cards", "meadow", "pasture", "pond", "gallery", "plate")


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("demo", help="serve an example game, and open it in the browser")
    add = parser.add_argument
    add("game", nargs="?", choices=GAMES, default="blob", help="(default: %(default)s)")
    # For smoke tests: instead of opening a page, print this long a blob game as a client sees it.
    add("--seconds", type=int, help=argparse.SUPPRESS)
    add_server_options(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    if options.seconds is not None and options.game != "blob":
        raise Failure("--seconds works only with the blob game")
    alongside = _open_page if options.seconds is None else partial(_report, options.seconds)
    configure_logging(options.log_level, options.log_format, options.log_identities)
    run_server(load_worlds(f"thinkwheel.examples.{options.game}"), options, alongside)


async def _open_page(server: Server) -> None:
    url = f"http{server.url.removeprefix('ws')}/"
    print(f"Play at {url} (each tab is another player). Ctrl-C stops.", flush=True)
    if _has_display():  # without one, `webbrowser` would start a text browser in this terminal
        Thread(target=webbrowser.open, args=[url], daemon=True).start()  # it may block
    await server.serve_forever()


def _has_display() -> bool:
    has_desktop = sys.platform in ("darwin", "win32")
    return has_desktop or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


async def _report(seconds: int, server: Server) -> None:
    async with connect(server.url) as client:
        for _ in range(seconds):
            await asyncio.sleep(1)
            leader = max(client.entities.of("Core"), key=lambda core: core.size)
            print(f"{leader.name} leads: {leader.size} cells, health {leader.health:g}", flush=True)
