"""How a server was asked to listen, and to keep its worlds."""

import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from ssl import SSLContext

from ..sessions.limits import Limits
from ..storage.opening import LEASE_SECONDS

BACKLOG = 1024


@dataclass(frozen=True)
class Settings:
    """`serve` describes most of these."""

    host: str = "127.0.0.1"
    port: int = 8765
    limits: Limits = Limits()  # noqa: RUF009 - it is frozen
    origins: Iterable[str] = ()
    ssl: SSLContext | None = None
    seed: int | None = None
    store: str | PathLike[str] | None = None
    lease_seconds: float = LEASE_SECONDS
    public_url: str | None = None
    metrics: bool = False
    admin_token: str | None = field(default=None, repr=False)
    dev: bool = False
    lag: float = 0
    """Seconds added to the round trip of each player's connection."""
    record: str | PathLike[str] | None = None
    record_rate: float | None = None
    saves: bool = True
    """False for a store that only lets one host's workers find each other."""
    owns_process: bool = False
    """True for a command, which may use a signal that a program could want for itself."""
    supervisor: socket.socket | None = None
    """If given, connections come through it, and the server does not listen."""
    paused: set[str] = field(default_factory=set)
    """The uids of the worlds that start paused. The inspector leaves the next such set here."""

    def __post_init__(self) -> None:
        check_recording(self.record, self.record_rate)


def check_recording(folder: str | PathLike[str] | None, rate: float | None) -> None:
    if folder == "":
        raise ValueError("expected a folder to record to, and got empty text")
    if rate is not None and folder is None:
        raise ValueError("record_rate needs record, the folder to record to")
    if rate is not None and not rate > 0:
        raise ValueError(f"record_rate must be above 0, not {rate}")


def url_of(settings: Settings, port: int, for_any_address: str | None = None) -> str:
    host = settings.host
    if host in ("0.0.0.0", "", "::"):
        host = for_any_address or ("::1" if host == "::" else "127.0.0.1")
    return f"ws{'s' if settings.ssl else ''}://{f'[{host}]' if ':' in host else host}:{port}"
