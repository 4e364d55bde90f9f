"""`thinkwheel play`: any game, in a desktop window."""

import argparse
import os
from collections.abc import Callable
from math import inf

from thinkwheel_client import ConnectionClosed
from thinkwheel_protocol import CloseCode

from .failure import Failure, require_extra
from .joining import add_join_arguments, connector


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("play", help="open a game in a desktop window")
    add_join_arguments(parser)
    size = "the window's first size (default: %(default)s)"
    parser.add_argument("--size", type=_size, default="1024x720", metavar="WIDTHxHEIGHT", help=size)
    parser.set_defaults(run=_play)


def _play(options: argparse.Namespace) -> None:
    require_extra("desktop", "pygame", "play")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    from thinkwheel_client.desktop import play

    join = connector(options)
    try:
        play(join(reconnect_seconds=inf), size=options.size)
    except ConnectionClosed as closed:
        is_shut = closed.code in (CloseCode.FULL, CloseCode.LOCKED)
        advice = "; to join another world, give no name" if is_shut else ""
        raise Failure(f"{closed}{advice}") from None
    except pygame.error as error:
        raise Failure(f"cannot open a window: {error}") from None


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.partition("x")
    if not all(side.isdecimal() and 0 < int(side) <= 16384 for side in (width, height)):
        raise argparse.ArgumentTypeError("expected a size such as 1024x720")
    return int(width), int(height)
