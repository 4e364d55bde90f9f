"""From `--store` to a database."""

from os import PathLike
from pathlib import Path

from .database import Database, StoreError
from .sqlite import Sqlite, SqliteFile, SqliteReader

LEASE_SECONDS = 8.0
MIN_LEASE_SECONDS = 3.0


def database_for(
    store: str | PathLike[str] | None, lease_seconds: float, *, only_reads: bool = False
) -> Database:
    if not lease_seconds >= MIN_LEASE_SECONDS:
        raise StoreError(f"a lease must be at least {MIN_LEASE_SECONDS:g} seconds")
    if store is None:
        return Sqlite()
    scheme, is_url, _ = str(store).partition("://")
    if str(store) in ("", ":memory:"):  # SQLite would take either, and keep nothing
        raise StoreError(f"{str(store)!r} names no file; to save nothing, give no store")
    if not is_url:
        return SqliteReader(Path(store)) if only_reads else SqliteFile(Path(store))
    if scheme not in ("postgresql", "postgres"):
        raise StoreError(f"a store is a file's path or a postgresql:// URL, not {scheme}://")
    try:
        from .postgres import Postgres
    except ImportError:
        raise StoreError('PostgreSQL needs an extra: pip install "thinkwheel[postgres]"') from None
    return Postgres(str(store), lease_seconds)
