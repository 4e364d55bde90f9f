"""The `thinkwheel` command."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from ..speedups import BUILD
from . import (
    check,
    codegen,
    demo,
    export_import,
    extract,
    loadtest,
    new,
    npm,
    play,
    replay,
    rerun,
    serve,
    worlds,
)
from .failure import Failure
from .parsing import Parser
from .wording import escape_unprintable_output

COMMANDS = (
    new,
    serve,
    demo,
    play,
    check,
    codegen,
    npm,
    loadtest,
    export_import,
    worlds,
    replay,
    rerun,
    extract,
)


def build_parser() -> Parser:
    purpose = "Write, serve and test multiplayer games. Each command has its own --help."
    parser = Parser(prog="thinkwheel", description=purpose)
    parser.add_argument("--version", action="version", version=f"{version('thinkwheel')}+{BUILD}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands.add_parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    escape_unprintable_output()
    command_line = list(sys.argv[1:] if arguments is None else arguments)
    parser = build_parser()
    if not command_line:
        parser.print_help(sys.stderr)
        return 2
    options = parser.parse_args(command_line)
    options.command_line = command_line
    try:
        options.run(options)
    except Failure as failure:
        print(f"{failure.details}thinkwheel: {failure}", file=sys.stderr)
        return failure.exit_status
    except KeyboardInterrupt:
        return 130
    return 0
