"""The system's limit on open files, which each socket counts toward."""

import sys
from contextlib import suppress

SPARE_FILES = 64
"""For the store, the assets, the game's own files, and clients that are being turned away."""
_UNLIMITED = 2**20


def allow_sockets(count: int) -> int:
    """Raise this process's soft limit as far as is needed and allowed. Returns how many fit."""
    if sys.platform == "win32":
        return count
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return count
    wanted = min(count + SPARE_FILES, _UNLIMITED if hard == resource.RLIM_INFINITY else hard)
    if soft < wanted:
        with suppress(OSError, ValueError):  # macOS has a ceiling below its hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (int(wanted), hard))
            soft = int(wanted)
    return max(1, min(count, soft - SPARE_FILES))


def shortage(count: int, fitting: int, what: str) -> str:
    return (
        f"{count:,} {what} need {count + SPARE_FILES:,} open files, and the system's limit leaves "
        f"room for {fitting:,}; raise it with `ulimit -Hn`, systemd's LimitNOFILE or Docker's "
        "--ulimit nofile"
    )
