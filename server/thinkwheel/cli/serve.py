"""`thinkwheel serve`."""

import argparse
from collections.abc import Callable

from .loading import load_worlds
from .running import add_server_options, run_server


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("serve", help="serve every World in a file or module")
    parser.add_argument("game", metavar="FILE_OR_MODULE")
    add_server_options(parser)
    workers = "run this many processes behind the one port"
    parser.add_argument("--workers", type=_count, default=1, metavar="N", help=workers)
    parser.set_defaults(run=lambda options: run_server(load_worlds(options.game), options))


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of workers from 1 to 256")
    return int(text)
