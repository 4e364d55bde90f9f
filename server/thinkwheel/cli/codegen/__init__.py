"""`thinkwheel codegen`: types for a game's clients."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ..failure import Failure, UsageError
from ..game import load_game
from .python import PythonWriter
from .surface import MARK, Surface
from .typescript import TypeScriptWriter


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("codegen", help="write types for a game's clients")
    parser.add_argument("game", metavar="GAME", help="a file or module")
    parser.add_argument("--python", type=Path, metavar="OUT", help="the .py file to write")
    parser.add_argument("--typescript", type=Path, metavar="OUT", help="the .ts file to write")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if OUT is stale")
    parser.set_defaults(run=_generate)


def _generate(options: argparse.Namespace) -> None:
    if not (options.python or options.typescript):
        raise UsageError("say what to write: --python OUT, --typescript OUT, or both")
    if options.python == options.typescript:
        raise UsageError("--python and --typescript need a file each")
    surface = Surface(load_game(options.game))
    texts: dict[Path, str] = {}
    if options.python:
        texts[options.python] = PythonWriter(surface).write()
    if options.typescript:
        texts[options.typescript] = TypeScriptWriter(surface).write()
    try:
        stale = [out for out, text in texts.items() if _earlier_output(out) != text]
        if stale and options.check:
            names = " and ".join(map(str, stale))
            raise Failure(f"out of date: {names}; run the same command without --check")
        for out in stale:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(texts[out], encoding="utf-8", newline="\n")
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}") from None
    for out in texts:
        print(f"{out}: {'written' if out in stale else 'up to date'}")


def _earlier_output(out: Path) -> str:
    """With the line ends that we wrote, whatever Git has made of them since."""
    text = out.read_text(encoding="utf-8-sig", errors="replace") if out.exists() else ""
    if text.strip() and MARK not in text.partition("\n")[0]:
        raise Failure(f"{out} was not written by codegen; delete it, or choose another name")
    return text
