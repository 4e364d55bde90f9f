"""Replacing the process that runs a game, without ever being left with none that works."""

import argparse
import sys
from pathlib import Path

from ..failure import Failure
from .game_process import GameProcess

CODE_SUFFIXES = (".py", ".toml")
MIGRATING = (
    "To rename a class or field, or to drop one, say so in the World class: "
    'migrations = {"OldClass": "NewClass", "Class.old": "new", "Class.dropped": None}'
)


class Reloader:
    def __init__(self, options: argparse.Namespace, is_store_temporary: bool) -> None:
        self._options = options
        self._is_store_temporary = is_store_temporary
        self._running: GameProcess | None = None
        self._has_served = False
        self._data_files: set[Path] = set()
        """JSON counts only if the game reads it on import: it may be writing some of its own."""

    def notice(self, changed: set[Path]) -> None:
        if self._running is not None and not self._running.is_alive:
            self._running.close()
            self._running = None
            _say("The server stopped. Save a file to start it again.")
        if names := sorted(path.name for path in changed if self._is_part_of_game(path)):
            _say(f"Reloading for {', '.join(map(repr, names))}")
            self.reload()

    def close(self) -> None:
        if self._running is not None:
            self._running.close()

    def reload(self) -> None:
        """Raises Failure only for what no edit can mend, such as a port in use at the start."""
        new = GameProcess(self._options)
        try:
            if self._is_sound(new):
                self._hand_over(new)
        finally:
            if self._running is not new:
                new.close()

    def _is_part_of_game(self, path: Path) -> bool:
        is_test = path.name.startswith("test_")
        return (path.suffix in CODE_SUFFIXES and not is_test) or path in self._data_files

    def _is_sound(self, new: GameProcess) -> bool:
        try:
            new.load(self._data_files.add)
            if self._has_served:
                self._try_saves(new)
        except Failure as failure:
            self._report(failure)
            return False
        return True

    def _hand_over(self, new: GameProcess) -> None:
        old = self._running
        try:
            if old is not None:
                self._pause(old)
                self._try_saves(new)  # again: play went on since the saves that it tried
            self._options.port = new.serve(self._options.port)
        except Failure as failure:
            if not self._has_served:
                raise
            self._report(failure)
            if self._running is not None:
                self._running.serve(self._options.port)
            return
        self._running, self._has_served = new, True
        if old is not None:
            old.close()

    def _pause(self, old: GameProcess) -> None:
        try:
            old.pause()
        except Failure as failure:
            _say(f"{failure}; the worlds go on from their last saves")
            old.close()
            self._running = None

    def _try_saves(self, new: GameProcess) -> None:
        try:
            new.try_saves()
        except Failure as failure:
            afresh = "restart this command" if self._is_store_temporary else "use another --store"
            advice = f"Mend the code, or {afresh} to start afresh.\n{MIGRATING}"
            raise Failure(f"{failure}\n{advice}", failure.details) from None

    def _report(self, failure: Failure) -> None:
        state = "The old code is still running." if self._running else "Waiting for a save."
        _say(f"{failure.details}thinkwheel: {failure}\n{state}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
