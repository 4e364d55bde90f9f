"""`thinkwheel loadtest`: many real clients for a while, and what they saw."""

import argparse
import asyncio
import inspect
import json
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ...transport.open_files import allow_sockets, shortage
from ..failure import Failure
from ..joining import add_join_arguments, connector
from ..loading import import_code
from ..parsing import between
from ..wording import counted
from .bots import Bots, Script, probe
from .report import as_table, report_of

MAX_CLIENTS = 20_000
MAX_SECONDS = 24 * 3600


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("loadtest", help="measure a running server with many clients")
    add = parser.add_argument
    clients = between(int, 1, MAX_CLIENTS)
    add("--clients", type=clients, required=True, metavar="N", help="how many join")
    add("--script", metavar="FILE", help="it defines `async def play(client, number)`")
    ramp = "spread the joins over this long (default: 100 joins a second)"
    add("--ramp", type=between(float, 0, MAX_SECONDS), metavar="SECONDS", help=ramp)
    seconds = "how long they all play after that (default: %(default)s)"
    add("--seconds", type=between(float, 0.1, MAX_SECONDS), default=10, help=seconds)
    add("--json", action="store_true", help="report as JSON")
    add_join_arguments(parser)
    parser.set_defaults(run=_load_test)


def _load_test(options: argparse.Namespace) -> None:
    script = Script(probe) if options.script is None else _load_script(options.script)
    if (fitting := allow_sockets(options.clients)) < options.clients:
        raise Failure(shortage(options.clients, fitting, "clients"))
    logging.getLogger("thinkwheel_client").setLevel(logging.ERROR)
    bots = Bots(connector(options), script, options.clients)
    ramp = options.clients / 100 if options.ramp is None else options.ramp
    # Not on uvloop, whose clock counts whole milliseconds. After Ctrl-C there is still a report.
    with suppress(KeyboardInterrupt):
        asyncio.run(bots.run(ramp, options.seconds, partial(print, file=sys.stderr, flush=True)))
    report = report_of(bots.tally)
    print(json.dumps(report, indent=2) if options.json else as_table(report), flush=True)
    if faults := [error for error in report["errors"] if error["is_fault"]]:
        count = counted(sum(error["count"] for error in faults), "fault")
        raise Failure(f"{count}, such as {faults[0]['example']!r}", bots.tally.first_traceback)


def _load_script(path: str) -> Script:
    module = import_code(path)
    play, settings = getattr(module, "play", None), getattr(module, "settings", None)
    if not inspect.iscoroutinefunction(play):
        raise Failure(f"{path} must define `async def play(client, number)`")
    return Script(play) if settings is None else Script(play, settings)
