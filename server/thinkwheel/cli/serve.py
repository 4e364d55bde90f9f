"""`thinkwheel serve`."""

import argparse
from collections.abc import Callable

from .loading import load_worlds
from .running import add_server_options, run_server


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("serve", help="serve every World in a file or module")
    parser.add_argument("game", metavar="FILE_OR_MODULE")
    add_server_options(parser)
    parser.set_defaults(run=lambda options: run_server(load_worlds(options.game), options))
