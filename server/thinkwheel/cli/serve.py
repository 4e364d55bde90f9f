"""`thinkwheel serve`."""

import argparse
from collections.abc import Callable

from .loading import load_worlds
from .reloading import serve_dev
from .running import add_server_options, run_server


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    purpose = "serve every World in a file or module"
    parser = add_command("serve", help=purpose, from_environment=True)
    parser.add_argument("game", metavar="FILE_OR_MODULE")
    add_server_options(parser)
    workers = "run this many processes behind the one port"
    parser.add_argument("--workers", type=_count, default=1, metavar="N", help=workers)
    dev = "restart when the code is saved, keeping the worlds, and serve the inspector"
    parser.add_argument("--dev", action="store_true", help=dev)
    parser.set_defaults(run=_serve)


def _serve(options: argparse.Namespace) -> None:
    if options.dev:
        serve_dev(options)
    else:
        run_server(load_worlds(options.game), options)


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of workers from 1 to 256")
    return int(text)
