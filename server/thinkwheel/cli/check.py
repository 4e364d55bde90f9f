"""`thinkwheel check`: find a game's mistakes, and its handler files', without serving it."""

import argparse
from collections.abc import Callable
from inspect import getattr_static

from thinkwheel_protocol import HandlerFileError, load_handlers

from ..model.world import World
from ..transport.page import script_files
from .failure import Failure
from .game import load_game
from .loading import user_failure
from .wording import counted


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("check", help="check a game and its handler files, as in CI")
    parser.add_argument("game", metavar="GAME", help="a file or module")
    parser.add_argument("files", metavar="FILE", nargs="*", help="handlers, in JSON or TOML")
    parser.set_defaults(run=_check)


def _check(options: argparse.Namespace) -> None:
    game = load_game(options.game)
    try:  # not in `load_game`, since a script may be built from what `codegen` writes
        for world in game.worlds:
            script_files(world)
    except ValueError as error:
        raise user_failure("cannot serve this game", error) from None
    print(f"{options.game}: ok, serves {', '.join(world.__name__ for world in game.worlds)}")
    for world in game.worlds:
        for name in ("paused", "time_scale"):
            if getattr_static(world, name) is not getattr_static(World, name):
                print(
                    f"{options.game}: note: {world.__name__}.{name} is the game's own, and does "
                    f"nothing to time; for that, remove it, and set self.{name} in on_create"
                )
    problems: list[str] = []
    for path in options.files:
        try:
            handlers = load_handlers(path, [*game.actors, *game.interfaces])
        except HandlerFileError as error:
            problems += error.problems
        else:
            print(f"{path}: ok, {counted(len(handlers), 'handler')}")
    if problems:
        details = "".join(f"{problem}\n" for problem in problems)
        raise Failure(f"found {counted(len(problems), 'problem')}", details)
