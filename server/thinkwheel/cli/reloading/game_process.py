"""One version of a game's code, in a process of its own. Both ends of its pipe are here.

Each order gets one reply: a result, or a Failure. When the pipe closes, the process saves and ends.
"""

import argparse
import asyncio
import logging
import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ...model.address import WorldAddress
from ...operations.logs import configure_logging
from ...serving.server import Server
from ...sessions.limits import Limits
from ..failure import Failure
from ..game import Game, load_game
from ..running import run_server
from ..supervising import exit_seconds
from .setup import Setup, setup_of
from .trial import classes_by_saved_name, try_saves

logger = logging.getLogger("thinkwheel")

PATIENCE_SECONDS = 30
"""For any one order. Past it, the code is taken to be stuck in a loop."""
POLL_SECONDS = 0.1


class GameProcess:
    def __init__(self, options: argparse.Namespace) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        plain = argparse.Namespace(**{k: v for k, v in vars(options).items() if not callable(v)})
        self._process = context.Process(target=_live, args=(plain, theirs))
        self._process.start()
        theirs.close()
        self._is_busy = False
        self._exit_seconds = exit_seconds(Limits(**dict(options.limit)))
        self.setup: Setup = {}
        self.worlds_tried = 0

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def load(self, on_data_file: Callable[[Path], object]) -> None:
        """Import the game, and call back with each JSON file that it read, or tried to."""
        try:
            self.setup = self._order("load")
        finally:
            if self.is_alive and not self._is_busy:
                for path in self._order("list_data_files"):
                    on_data_file(path)

    def try_saves(self) -> None:
        self.worlds_tried = self._order("try_saves")

    def serve(self, port: int, paused: set[str]) -> int:
        """Returns the port that it listens on."""
        return int(self._order("serve", port, paused))

    def stop(self) -> set[str]:
        """Save the worlds and free the port. It keeps its code, and can `serve` again.

        Returns the uids of the worlds that the inspector had paused.
        """
        return set(self._order("stop"))

    def close(self) -> None:
        self._pipe.close()
        try:
            self._process.join(0 if self._is_busy else min(self._exit_seconds, PATIENCE_SECONDS))
        finally:
            self._process.kill()
            self._process.join()

    def _order(self, *order: object) -> Any:
        self._is_busy = True
        try:
            self._pipe.send(order)
            if not self._pipe.poll(PATIENCE_SECONDS):
                raise Failure(f"the game's code did not answer for {PATIENCE_SECONDS} seconds")
            reply = self._pipe.recv()
        except (EOFError, OSError):
            raise Failure("the game's process ended") from None
        self._is_busy = False
        if isinstance(reply, Failure):
            raise reply
        return reply


def _live(options: argparse.Namespace, pipe: Connection) -> None:
    # Cached bytecode is matched by size and whole seconds, so it can hide a quick small edit.
    sys.dont_write_bytecode = True
    configure_logging(options.log_level, options.log_format, options.log_identities)
    resident = _Resident(options, pipe)
    with suppress(EOFError, BrokenPipeError, ConnectionResetError, KeyboardInterrupt):
        while True:
            name, *arguments = pipe.recv()
            try:
                pipe.send(getattr(resident, name)(*arguments))
            except Failure as failure:
                pipe.send(failure)


class _Resident:
    """The far end. Its public methods are the orders."""

    _game: Game

    def __init__(self, options: argparse.Namespace, pipe: Connection) -> None:
        self._options, self._pipe = options, pipe
        self._data_files: set[Path] = set()
        self._is_importing = False
        self._carried: set[WorldAddress] = set()

    def load(self) -> Setup:
        sys.addaudithook(self._note_data_file)
        self._is_importing = True
        try:
            self._game = load_game(self._options.game)
        finally:
            self._is_importing = False
        return setup_of(self._game)

    def list_data_files(self) -> set[Path]:
        return self._data_files

    def try_saves(self) -> int:
        trial = try_saves(self._game.worlds, self._options.store, self._carried)
        level = logger.level
        # A copy's players drop as it is restored, while the real ones play on.
        logger.setLevel(max(logger.getEffectiveLevel(), logging.WARNING))
        try:
            self._carried = asyncio.run(trial)
        finally:
            logger.setLevel(level)
        return len(self._carried)

    def serve(self, port: int, paused: set[str]) -> set[str]:
        """It replies once it is serving. Its return is the reply to `stop`."""
        self._options.port, self._options.paused = port, paused
        run_server(self._game.worlds, self._options, self._until_ordered)
        if not self._pipe.poll():
            raise EOFError  # a signal stopped it
        self._pipe.recv()
        return paused

    async def _until_ordered(self, server: Server) -> None:
        # Or a world with no client would sleep until one came, and its thinks with it.
        classes = classes_by_saved_name(self._game.worlds)
        for address in self._carried:
            try:
                await server.open(classes[address.world], address.name)
            except Exception as error:
                logger.warning("%s %r did not reopen: %s", address.world, address.name, error)
        self._pipe.send(server.port)
        while not await asyncio.to_thread(self._pipe.poll, POLL_SECONDS):
            pass
        self._carried = {world.address for world in server.worlds if world.saved}

    def _note_data_file(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_importing and event == "open":
            name, _, flags = arguments
            if str(name).lower().endswith(".json") and not flags & (os.O_WRONLY | os.O_RDWR):
                self._data_files.add(Path(name).resolve())
