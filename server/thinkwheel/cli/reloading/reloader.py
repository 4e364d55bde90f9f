"""Replacing the process that runs a game, without ever being left with none that works."""

import argparse
import sys
from pathlib import Path

from ..failure import Failure
from .game_process import GameProcess
from .setup import Setup, changed_parts

CODE_SUFFIXES = (".py", ".toml")
RESTART_KEY = "r"
MIGRATING = (
    "To rename a class or field, or to drop one, say so in the World class: "
    'migrations = {"OldClass": "NewClass", "Class.old": "new", "Class.dropped": None}'
)


class Reloader:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch = options, scratch
        self._own_store, self._stores_made = options.store, 0
        options.store = options.store or self._new_store()
        self._setup: Setup = {}
        """Of the code that served last."""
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

    def restart(self) -> None:
        """Reload onto an empty store. So no key press can delete a save of the user's."""
        _say("Restarting the worlds")
        old, store = self._running, self._options.store
        self._options.store = self._new_store()
        self.reload(is_afresh=True)
        if self._running is old:
            self._options.store = store
        elif store == self._own_store:
            _say("Your --store is left as it is. Until you stop this command, saves are temporary.")

    def close(self) -> None:
        if self._running is not None:
            self._running.close()

    def reload(self, *, is_afresh: bool = False) -> None:
        """Raises Failure only for what no edit can mend, such as a port in use at the start."""
        new = GameProcess(self._options)
        try:
            has_saves = self._has_served and not is_afresh
            if self._is_sound(new, has_saves):
                self._hand_over(new, has_saves)
        finally:
            if self._running is not new:
                new.close()

    def _new_store(self) -> str:
        self._stores_made += 1
        return str(self._scratch / f"worlds-{self._stores_made}.db")

    def _is_part_of_game(self, path: Path) -> bool:
        is_test = path.name.startswith("test_")
        return (path.suffix in CODE_SUFFIXES and not is_test) or path in self._data_files

    def _is_sound(self, new: GameProcess, has_saves: bool) -> bool:
        try:
            new.load(self._data_files.add)
            if has_saves:
                self._try_saves(new)
        except Failure as failure:
            self._report(failure)
            return False
        return True

    def _hand_over(self, new: GameProcess, has_saves: bool) -> None:
        old, paused = self._running, set[str]()
        try:
            if old is not None:
                paused = self._stop(old)
                if has_saves:
                    self._try_saves(new)  # again: play went on since the saves that it tried
            self._options.port = new.serve(self._options.port, paused)
        except Failure as failure:
            if not self._has_served:
                raise
            self._report(failure)
            if self._running is not None:
                self._running.serve(self._options.port, paused)
            return
        if new.worlds_tried and (changed := changed_parts(self._setup, new.setup)):
            _say(f"Changed, but not run again for what exists already: {', '.join(changed)}.")
            _say(f"Press {RESTART_KEY} to restart the worlds.")
        self._running, self._has_served, self._setup = new, True, new.setup
        if old is not None:
            old.close()

    def _stop(self, old: GameProcess) -> set[str]:
        try:
            return old.stop()
        except Failure as failure:
            _say(f"{failure}; the worlds go on from their last saves")
            old.close()
            self._running = None
            return set()

    def _try_saves(self, new: GameProcess) -> None:
        try:
            new.try_saves()
        except Failure as failure:
            advice = f"Mend the code, or press {RESTART_KEY} to restart the worlds.\n{MIGRATING}"
            raise Failure(f"{failure}\n{advice}", failure.details) from None

    def _report(self, failure: Failure) -> None:
        state = "The old code is still running." if self._running else "Waiting for a save."
        _say(f"{failure.details}thinkwheel: {failure}\n{state}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
