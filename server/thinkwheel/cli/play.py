"""`thinkwheel play`: any game, in a desktop window."""

import argparse
import json
import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from thinkwheel_client import ConnectionClosed, connect

from .failure import Failure

TOKEN_VARIABLE = "THINKWHEEL_TOKEN"


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command(
        "play",
        help="open a game in a desktop window",
        epilog=f"A token for World.authenticate is read from ${TOKEN_VARIABLE}.",
    )
    parser.add_argument("url", metavar="URL", help="such as ws://127.0.0.1:8765")
    parser.add_argument("--world", help="a World class's name, if the server has several")
    parser.add_argument("--name", help="one instance of that world")
    parser.add_argument("--labels", type=json_object, metavar="JSON", help="any with these labels")
    parser.add_argument("--create", type=json_object, metavar="JSON", help="a new one's Options")
    parser.add_argument("--options", type=json_object, metavar="JSON", help="its JoinOptions")
    parser.add_argument("--size", type=_size, default=(1024, 720), metavar="WIDTHxHEIGHT")
    parser.set_defaults(run=_play)


def _play(options: argparse.Namespace) -> None:
    if find_spec("pygame") is None:
        raise Failure("play needs the desktop extra: pip install 'thinkwheel[desktop]'")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    from thinkwheel_client.desktop import play

    token = os.environ.get(TOKEN_VARIABLE)
    joining = connect(
        options.url,
        options.world,
        name=options.name,
        labels=options.labels,
        create=options.create,
        token=token,
        options=options.options,
    )
    try:
        play(joining, size=options.size)
    except ConnectionClosed as closed:
        raise Failure(str(closed)) from None
    except pygame.error as error:
        raise Failure(f"cannot open a window: {error}") from None


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('expected an object, such as {"nick": "Moss"}')
    return value


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.partition("x")
    if not all(side.isdecimal() and 0 < int(side) <= 16384 for side in (width, height)):
        raise argparse.ArgumentTypeError("expected a size such as 1024x720")
    return int(width), int(height)
