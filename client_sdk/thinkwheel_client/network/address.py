"""The URLs of servers."""

import re
from urllib.parse import urljoin


def offered_url(base: str, reference: str) -> str | None:
    """A URL that a server gave, or None if dialling it would send the token out of TLS."""
    url = websocket_url(urljoin(base, reference))
    return None if base.startswith("wss:") and not url.startswith("wss:") else url


def websocket_url(url: str) -> str:
    return re.sub("^http", "ws", url)
