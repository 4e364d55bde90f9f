"""The `thinkwheel` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from . import demo, play, serve
from .failure import Failure

__all__ = ["main"]

COMMANDS = (serve, play, demo)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="thinkwheel")
    parser.add_argument("--version", action="version", version=version("thinkwheel"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands.add_parser)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except Failure as failure:
        print(f"{failure.details}thinkwheel: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
