"""`thinkwheel serve`."""

import argparse
from collections.abc import Callable

from ..operations.logs import configure_logging
from .loading import load_worlds
from .parsing import between
from .reloading import serve_dev
from .running import add_server_options, run_server

MAX_WORKERS = 256


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    purpose = "serve every World in a file or module"
    parser = add_command("serve", help=purpose, from_environment=True)
    add = parser.add_argument
    add("game", metavar="GAME", help="a file or module")
    add_server_options(parser)
    workers = "run this many processes behind the one port (default: %(default)s)"
    add("--workers", type=between(int, 1, MAX_WORKERS), default=1, metavar="N", help=workers)
    dev = "restart when the code is saved, keeping the worlds, and serve the inspector"
    add("--dev", action="store_true", help=dev)
    parser.set_defaults(run=_serve)


def _serve(options: argparse.Namespace) -> None:
    if options.dev:
        serve_dev(options)
    else:
        configure_logging(options.log_level, options.log_format, options.log_identities)
        run_server(load_worlds(options.game), options)
