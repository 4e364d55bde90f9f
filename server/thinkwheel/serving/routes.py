"""What the server answers over plain HTTP."""

from collections.abc import Iterator
from functools import partial
from http import HTTPStatus

from websockets.http11 import Request, Response

from ..fleet.host import Host
from ..storage.rows import PRIVATE_PREFIX
from ..transport.assets import Assets
from ..transport.page import page_routes
from ..transport.site import Route, reply

UNSAVED_SHOWN = 20


def routes_for(host: Host, *, metrics: bool) -> list[Route]:
    routes: list[Route] = [
        partial(_health, host),
        *page_routes(host),
        Assets(host.classes.values()),
    ]
    if metrics:
        try:
            from ..operations.metrics import Metrics
        except ImportError:
            raise ValueError('metrics need an extra: pip install "thinkwheel[metrics]"') from None
        routes.append(Metrics(host))
    return routes


def _health(host: Host, path: str, request: Request) -> Response | None:
    """Alive is not ready: a process that has lost its store still runs games, so must live on."""
    if path == "/healthz":
        return reply("ok\n")
    if path != "/readyz":
        return None
    if not host.is_ready:
        return reply("The store is unavailable.\n", status=HTTPStatus.SERVICE_UNAVAILABLE)
    # One world's fault is no reason to keep clients from the others.
    return reply("".join(_unsaved_worlds(host)) or "ok\n")


def _unsaved_worlds(host: Host) -> Iterator[str]:
    """Anyone may read this, and a private world's name is its key."""
    leases = [journal.lease for journal in host.worker.unsaved]
    for lease in leases[:UNSAVED_SHOWN]:
        is_private = lease.name.startswith(PRIVATE_PREFIX)
        which = f"A private {lease.world}" if is_private else f"{lease.world} {lease.name!r}"
        yield f"{which} cannot be saved. The log says why.\n"
    if leases[UNSAVED_SHOWN:]:
        yield f"Nor can {len(leases) - UNSAVED_SHOWN:,} more.\n"
