"""`serve --dev`: each save of the code gets a new process, and the worlds cross over in a store.

This process only watches. It never imports the game, so nothing in the game can bring it down.
"""

import argparse
import signal
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ..failure import Failure
from ..loading import is_file_name
from .reloader import Reloader

GLANCE_MS = 100


def serve_dev(options: argparse.Namespace) -> None:
    if options.workers != 1:
        raise Failure("--dev runs one worker; leave out --workers")
    if find_spec("watchfiles") is None:
        raise Failure("--dev needs the dev extra: pip install 'thinkwheel[dev]'")
    folder = Path.cwd()
    if is_file_name(options.game):
        if not Path(options.game).is_file():
            raise Failure(f"{options.game}: no such file")
        folder = Path(options.game).resolve().parent
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="thinkwheel-") as scratch:
        is_temporary = options.store is None
        if is_temporary:
            options.store = str(Path(scratch, "worlds.db"))
        with closing(Reloader(options, is_temporary)) as reloader:
            changes = _changes_in(folder)
            next(changes)  # it is watching now, so a save during the first load is not missed
            reloader.reload()
            for paths in changes:
                reloader.notice(paths)


def _changes_in(folder: Path) -> Iterator[set[Path]]:
    """The files that changed together. While none does, it yields an empty set now and then."""
    import watchfiles

    # By the path from the folder on: the library would ignore all of a game under `.venv`.
    is_relevant = watchfiles.DefaultFilter()
    try:
        for changes in watchfiles.watch(
            folder,
            watch_filter=lambda change, path: is_relevant(change, path.removeprefix(str(folder))),
            rust_timeout=GLANCE_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            yield {Path(path) for _, path in changes}
    except OSError as error:
        raise Failure(f"cannot watch {folder}: {error}") from None
