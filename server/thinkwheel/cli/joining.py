"""The arguments that say where a client joins, for `play` and `loadtest`."""

import argparse
import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qs, parse_qsl, urlsplit

from thinkwheel_client import connect
from thinkwheel_client.connecting import Connecting

from .failure import Failure

TOKEN_VARIABLE = "THINKWHEEL_TOKEN"

_SCHEMES = {"ws": "ws", "wss": "wss", "http": "ws", "https": "wss"}


class Address(NamedTuple):
    url: str
    choices: dict[str, Any]
    """The arguments to `connect` that the server's page would read from its query."""


def add_join_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"A token for World.authenticate is read from ${TOKEN_VARIABLE}."
    add = parser.add_argument
    add("address", type=_address, metavar="URL", help="as `serve` prints it, or HOST:PORT")
    add("--world", help="a World class's name, if the server has several")
    add_one_of = parser.add_mutually_exclusive_group().add_argument
    add_one_of("--name", help="one instance of that world")
    add("--labels", type=_labels, metavar="JSON", help="join any instance with these labels")
    add_one_of(
        "--create", type=_json_object, metavar="JSON", help="open a private one with these Options"
    )
    add("--options", type=_json_object, metavar="JSON", help="the world's JoinOptions")
    add("--spectate", action="store_true", default=None, help="watch, and take no seat")


def connector(options: argparse.Namespace) -> Callable[..., Connecting]:
    """`connect`, with what the command line says. A flag wins over the URL's query."""
    names = ("world", "name", "labels", "create", "options", "spectate")
    flags = {name: getattr(options, name) for name in names}
    choices = options.address.choices | {n: v for n, v in flags.items() if v is not None}
    if options.create is not None:
        choices.pop("name", None)
    if options.create is not None and choices.get("spectate"):
        raise Failure("a spectator cannot create a world")
    token = os.environ.get(TOKEN_VARIABLE) or None
    return partial(connect, options.address.url, token=token, **choices)


def _address(text: str) -> Address:
    has_scheme = "://" in text
    try:
        parts = urlsplit(text if has_scheme else f"//{text}")
        port = parts.port
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not an address: {error}") from None
    scheme = _SCHEMES.get(parts.scheme) if has_scheme else "wss" if port == 443 else "ws"
    # With neither scheme nor port, a guess could send the token in the clear.
    if not (scheme and parts.hostname and (has_scheme or port)):
        examples = "ws://127.0.0.1:8765, https://example.com or localhost:8765"
        raise argparse.ArgumentTypeError(f"expected an address such as {examples}, not {text!r}")
    query = dict(parse_qsl(parts.query))
    choices: dict[str, Any] = {name: query[name] for name in ("world", "name") if name in query}
    if "options" in query:
        choices["options"] = _json_object(query["options"])
    if "spectate" in parse_qs(parts.query, keep_blank_values=True):
        choices["spectate"] = True
    return Address(parts._replace(scheme=scheme, fragment="").geturl(), choices)


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('expected an object, such as {"nick": "Moss"}')
    return value


def _labels(text: str) -> dict[str, str]:
    labels = _json_object(text)
    for key, value in labels.items():
        if not isinstance(value, str):
            problem = f"the label {key!r} must be text in quotes, not {json.dumps(value)}"
            raise argparse.ArgumentTypeError(problem)
    return labels
