"""The `thinkwheel` command, run in this process for speed."""

import io
import logging
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from thinkwheel.cli import build_parser, main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def commands(parser=None):
    """Each command's parser, by name: "serve", "worlds list"."""
    found = {}
    for action in (parser or build_parser())._actions:
        for name, its in action.choices.items() if isinstance(action.choices, dict) else ():
            found |= {f"{name} {inner}": p for inner, p in commands(its).items()} or {name: its}
    return found


def thinkwheel(*arguments):
    """Afterwards the user's modules are forgotten, as they would be by a process that ends."""
    out, err, before, path = io.StringIO(), io.StringIO(), set(sys.modules), list(sys.path)
    sdk_logger = logging.getLogger("thinkwheel_client")  # which `loadtest` quiets
    level = sdk_logger.level
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        patch.object(sys, "path", path),
        patch.object(sys, "dont_write_bytecode", True),
    ):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        finally:
            sdk_logger.setLevel(level)
    users = {Path(folder) for folder in path if folder not in sys.path}
    for name in set(sys.modules) - before:
        if users & set(Path(getattr(sys.modules[name], "__file__", None) or "").parents):
            del sys.modules[name]
    return Outcome(code, out.getvalue(), err.getvalue())
