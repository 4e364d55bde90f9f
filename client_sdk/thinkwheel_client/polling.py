"""A client for a program that has a loop of its own, and no asyncio."""

import asyncio
from collections.abc import Awaitable
from typing import Self, TypeVar

from .client import Client
from .connecting import Connecting

R = TypeVar("R")

TURNS = 4
"""Of the event loop, to take bytes from the socket to a frame and on to a call's future."""


class Polled:
    """A client for a program that has a loop of its own, and no asyncio.

    `with Polled(connect(url)) as link:` blocks until it has joined, and leaves at the end.
    There is no thread. The replica changes, and callbacks run, only inside `poll` and `wait`.
    """

    client: Client
    """The client, which has joined."""

    def __init__(self, connecting: Connecting) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        try:
            self.client = self.wait(connecting)
        except BaseException:
            self._runner.close()
            raise
        self._loop = self._runner.get_loop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def poll(self, seconds: float = 0) -> None:
        """Take in what has arrived, and what arrives in the next `seconds`. Call it each frame."""

        async def turn() -> None:
            await asyncio.sleep(seconds)
            for _ in range(TURNS):
                await asyncio.sleep(0)

        self._runner.run(turn())

    def wait(self, awaitable: Awaitable[R]) -> R:
        """Block until something, such as a call, has finished. Frames go on arriving."""

        async def finish() -> R:
            return await awaitable

        return self._runner.run(finish())

    def close(self) -> None:
        """Leave the world. Doing so twice is harmless."""
        if not self._loop.is_closed():
            with self._runner:
                self.wait(self.client.close())
