"""`thinkwheel loadtest`: many real clients for a while, and what they saw."""

import argparse
import asyncio
import inspect
import json
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from thinkwheel_client import connect

from ..failure import Failure
from ..loading import import_code
from ..play import TOKEN_VARIABLE, json_object
from ..wording import counted
from .report import as_table, report_of
from .swarm import Script, Swarm, probe

MAX_CLIENTS = 20_000
MAX_SECONDS = 24 * 3600
SPARE_FILES = 64


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command(
        "loadtest",
        help="measure a running server with many clients",
        epilog=f"A token for World.authenticate is read from ${TOKEN_VARIABLE}.",
    )
    add = parser.add_argument
    add("url", metavar="URL", help="such as ws://127.0.0.1:8765")
    add("--clients", type=_between(int, 1, MAX_CLIENTS), required=True, metavar="N")
    add("--script", metavar="FILE", help="it defines `async def play(client, number)`")
    seconds = partial(_between, float, high=MAX_SECONDS)
    add("--ramp", type=seconds(0), help="seconds to spread the joins over (default: N / 100)")
    add("--seconds", type=seconds(0.1), default=10, help="to play for after that (default: 10)")
    add("--world", help="a World class's name, if the server has several")
    add("--name", help="one instance of that world")
    add("--options", type=json_object, metavar="JSON", help="its JoinOptions")
    add("--json", action="store_true", help="report as JSON")
    parser.set_defaults(run=_load_test)


def _load_test(options: argparse.Namespace) -> None:
    script = Script(probe) if options.script is None else _load_script(options.script)
    _allow_sockets(options.clients)
    logging.getLogger("thinkwheel_client").setLevel(logging.ERROR)
    join = partial(
        connect,
        options.url,
        world=options.world,
        name=options.name,
        options=options.options,
        token=os.environ.get(TOKEN_VARIABLE),
    )
    swarm = Swarm(join, script, options.clients)
    ramp = options.clients / 100 if options.ramp is None else options.ramp
    # Not on uvloop, whose clock counts whole milliseconds. After Ctrl-C there is still a report.
    with suppress(KeyboardInterrupt):
        asyncio.run(swarm.run(ramp, options.seconds, partial(print, file=sys.stderr, flush=True)))
    report = report_of(swarm.tally)
    print(json.dumps(report, indent=2) if options.json else as_table(report), flush=True)
    if faults := [error for error in report["errors"] if error["is_fault"]]:
        count = counted(sum(error["count"] for error in faults), "fault")
        raise Failure(f"{count}, such as {faults[0]['example']!r}", swarm.tally.first_traceback)


def _load_script(path: str) -> Script:
    module = import_code(path)
    play, settings = getattr(module, "play", None), getattr(module, "settings", None)
    if not inspect.iscoroutinefunction(play):
        raise Failure(f"{path} must define `async def play(client, number)`")
    return Script(play) if settings is None else Script(play, settings)


def _allow_sockets(count: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    needed = count + SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        except (OSError, ValueError):
            problem = f"{count} clients need {needed} open files, and the limit is {hard}"
            raise Failure(f"{problem}; raise it with `ulimit -n`") from None


def _between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        with suppress(ValueError):
            if low <= kind(text) <= high:
                return kind(text)
        raise argparse.ArgumentTypeError(f"expected a number from {low} to {high}, not {text!r}")

    return read
