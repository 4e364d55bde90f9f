"""What the server answers over plain HTTP."""

from functools import partial
from http import HTTPStatus

from websockets.http11 import Request, Response

from ..fleet.host import Host
from ..transport.assets import Assets
from ..transport.page import page_routes
from ..transport.site import Route, reply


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
    if path == "/healthz" or (path == "/readyz" and host.is_ready):
        return reply("ok\n")
    if path == "/readyz":
        return reply("The store is unavailable.\n", status=HTTPStatus.SERVICE_UNAVAILABLE)
    return None
