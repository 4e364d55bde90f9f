"""The `thinkwheel` command."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from . import check, codegen, demo, loadtest, moving, new, play, serve
from .environment import Parser
from .failure import Failure

__all__ = ["main"]

COMMANDS = (new, serve, play, demo, check, codegen, loadtest, moving)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="thinkwheel")
    parser.add_argument("--version", action="version", version=version("thinkwheel"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands.add_parser)
    options = parser.parse_args(arguments)
    options.command_line = sys.argv[1:] if arguments is None else list(arguments)
    try:
        options.run(options)
    except Failure as failure:
        print(f"{failure.details}thinkwheel: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
