"""`serve --dev`: each save of the code gets a new process, and the worlds cross over in a store.

This process only watches. It never imports the game, so nothing in the game can bring it down.
"""

import argparse
import signal
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..failure import Failure, UsageError, require_extra
from ..loading import file_of
from .keyboard import Keyboard
from .reloader import RESTART_KEY, Reloader

GLANCE_MS = 100


def serve_dev(options: argparse.Namespace) -> None:
    if options.workers != 1:
        raise UsageError("--dev runs one worker; leave out --workers")
    require_extra("dev", "watchfiles", "--dev")
    file = file_of(options.game)
    folder = Path.cwd() if file is None else file.resolve().parent
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        TemporaryDirectory(prefix="thinkwheel-") as scratch,
        closing(Keyboard()) as keyboard,
        closing(Reloader(options, Path(scratch))) as reloader,
    ):
        changes = _changes_in(folder)
        next(changes)  # it is watching now, so a save during the first load is not missed
        reloader.reload()
        for paths in changes:
            reloader.notice(paths)
            if keyboard.read().lower() == RESTART_KEY:
                reloader.restart()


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
