"""What the server answers over plain HTTP."""

from ..hosting.host import Host
from .assets import Assets
from .page import page_routes
from .site import Route


def routes_for(host: Host) -> list[Route]:
    return [*page_routes(host), Assets(host.classes.values())]
