"""What the server answers over plain HTTP."""

from ..hosting.host import Host
from .site import Route


def routes_for(host: Host) -> list[Route]:
    return []
