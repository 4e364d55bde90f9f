"""The options of a command that runs a server, and the Settings that they stand for."""

import argparse
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import msgspec

from thinkwheel_protocol.errors import nearest

from ...inspector.access import Token
from ...sessions.limits import Limits
from ...storage.opening import LEASE_SECONDS, MIN_LEASE_SECONDS
from ...transport.settings import Settings, check_recording
from ...transport.site import Site
from ..failure import Failure, UsageError, require_extra
from ..parsing import between

MAX_LEASE_SECONDS = 24 * 3600
MAX_LAG = 2000
LOG_LEVELS = ("debug", "info", "warning", "error")
DEV_LIMITS: dict[str, Any] = {"stuck_seconds": 5}  # sooner than clients give a server up for lost


def add_server_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(dev=False, workers=1, paused=set())
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    port = "0 picks a free one (default: %(default)s)"
    add("--port", type=between(int, 0, 65535), default=8765, help=port)
    add(
        "--origin",
        type=_accepted_by(lambda origin: Site([origin])),
        action="append",
        default=[],
        metavar="URL",
        help="another site whose pages may connect; it may repeat",
    )
    add("--cert", metavar="FILE", help="a PEM certificate chain, to serve TLS")
    add("--key", metavar="FILE", help="its private key, if that is not in the same file")
    store = "save worlds in this SQLite file, or at this postgresql:// URL"
    add("--store", type=_accepted_by(_check_store), help=store)
    public_url = "where other workers send clients to reach this one"
    add("--public-url", type=_accepted_by(_check_public_url), metavar="URL", help=public_url)
    add(
        "--lease-seconds",
        type=between(float, MIN_LEASE_SECONDS, MAX_LEASE_SECONDS),
        default=LEASE_SECONDS,
        metavar="SECONDS",
        help="how long a silent worker keeps its worlds on PostgreSQL (default: %(default)g)",
    )
    limit = "change a limit; it may repeat"
    add("--limit", type=_limit, action="append", default=[], metavar="NAME=VALUE", help=limit)
    add("--seed", type=int, metavar="N", help="start every world.random with this seed")
    lag = "add this many milliseconds to each player's round trip, to feel a distant server"
    add("--lag", type=between(float, 0, MAX_LAG), default=0, metavar="MS", help=lag)
    record = "record every world to this folder, to replay it, rerun it or see who did what"
    is_folder = _accepted_by(lambda folder: check_recording(folder, None))
    add("--record", type=is_folder, metavar="DIR", help=record)
    rate = "record at most this many states a second (default: one for each tick)"
    add("--record-rate", type=between(float, 0.001, 1000), metavar="N", help=rate)
    add("--metrics", action="store_true", help="serve /metrics for Prometheus")
    token = "serve the inspector to whoever has this; set the variable, which `ps` does not show"
    add("--admin-token", type=_accepted_by(Token), metavar="TOKEN", help=token)
    usual = "(default: %(default)s)"
    add("--log-format", type=str.lower, choices=("text", "json"), default="text", help=usual)
    add("--log-level", type=str.lower, choices=LOG_LEVELS, default="info", help=usual)
    add("--log-identities", action="store_true", help="log each player's identity beside its id")


def settings_of(options: argparse.Namespace) -> Settings:
    if options.metrics:
        require_extra("metrics", "prometheus_client", "--metrics")
    if options.record_rate is not None and options.record is None:
        raise UsageError("--record-rate needs --record")
    return Settings(
        host=options.host,
        port=options.port,
        limits=Limits(**(DEV_LIMITS if options.dev else {}) | dict(options.limit)),
        origins=tuple(options.origin),
        ssl=_tls(options.cert, options.key),
        seed=options.seed,
        store=options.store,
        lease_seconds=options.lease_seconds,
        public_url=options.public_url,
        metrics=options.metrics,
        admin_token=options.admin_token,
        dev=options.dev,
        record=options.record,
        record_rate=options.record_rate,
        lag=options.lag / 1000,
        owns_process=True,
        paused=options.paused,
    )


def _accepted_by(check: Callable[[str], object]) -> Callable[[str], str]:
    """An argument's `type`. On a plain ValueError argparse would print the text, even a secret."""

    def read(text: str) -> str:
        try:
            check(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        return text

    return read


def _check_store(store: str) -> None:
    if not store.strip():
        raise ValueError("expected an SQLite file or a PostgreSQL URL, and got empty text")


def _check_public_url(url: str) -> None:
    """A bare host name would be taken for a relative path, and send clients round in a circle."""
    parts = urlsplit(url)
    is_absolute = parts.scheme in ("ws", "wss", "http", "https") and parts.hostname
    if not (is_absolute or url.startswith(("?", "/", "."))):
        raise ValueError(f"expected a URL such as wss://a.example.com or ?worker=a, not {url!r}")


def _limit(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    kinds = {field.name: field.type for field in msgspec.structs.fields(Limits)}
    if name not in kinds:
        hint = nearest(name, kinds) or f"; the limits are {', '.join(kinds)}"
        raise argparse.ArgumentTypeError(f"there is no limit {name!r}{hint}")
    try:
        number = kinds[name](value)
    except ValueError:
        wanted = "a whole number" if kinds[name] is int else "a number"
        example = f"{name}={getattr(Limits(), name)}"
        raise argparse.ArgumentTypeError(f"expected {wanted} as in {example}: {text!r}") from None
    try:
        Limits(**{name: number})
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name, number


def _tls(cert: str | None, key: str | None) -> ssl.SSLContext | None:
    if cert is None:
        if key is not None:
            raise UsageError("--key needs --cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError as error:
        raise Failure(f"cannot load the certificate {cert} and its key: {error}") from None
    return context
