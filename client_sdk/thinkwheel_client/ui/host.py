"""What a tree needs from the client around it."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from thinkwheel_protocol.handler import FunctionHandler


class Host(Protocol):
    """The tree pulls through this. The host pushes through the tree's Looks."""

    def read(self, entity: int, field: str) -> Any:
        """Return a field's value as it should be shown, or None if either is unknown."""

    def entity_id(self, value: object) -> int | None:
        """Return the id of a value that is an entity or the world, else None."""

    def positions(self) -> Iterable[tuple[int, float, float]]:
        """Return (id, x, y) for each entity that has moved since the last call."""

    def world_time(self) -> float:
        """Return the world's time in seconds, for countdowns."""

    def send_rate(self, swarm: int) -> float:
        """Return the most blocks that a swarm sends in a second."""

    def local_time(self) -> float:
        """Return seconds on a steady clock, for fades, inertia and double clicks."""

    def world_speed(self) -> float:
        """Return the world's seconds for each real one, which is 0 while it is paused."""

    def fire(self, token: int | str, values: dict[str, Any]) -> None:
        """Use a grant. The values are JSON-shaped, with ids for entities."""

    def call(self, handler: FunctionHandler[Any]) -> None:
        """Call an rpc. Its placeholders are filled in, and a look's has a target."""

    def steer(self, entity: int, sample: Callable[[], Mapping[str, Any]]) -> Callable[[], None]:
        """Take an input for an entity from `sample` on each tick. Return what ends that."""

    def hurry(self, entity: int) -> None:
        """A press is waiting for that entity's next sample."""


class NoHost:
    """The host of a tree that is connected to nothing."""

    def read(self, entity: int, field: str) -> Any:
        return None

    def entity_id(self, value: object) -> int | None:
        return None

    def positions(self) -> Iterable[tuple[int, float, float]]:
        return ()

    def world_time(self) -> float:
        return 0.0

    def send_rate(self, swarm: int) -> float:
        return 1

    def local_time(self) -> float:
        return time.monotonic()

    def world_speed(self) -> float:
        return 1.0

    def fire(self, token: int | str, values: dict[str, Any]) -> None:
        raise RuntimeError("this UI tree has no server to send a grant to")

    def call(self, handler: FunctionHandler[Any]) -> None:
        raise RuntimeError(f"this UI tree has no server to run {handler.function}")

    def steer(self, entity: int, sample: Callable[[], Mapping[str, Any]]) -> Callable[[], None]:
        return lambda: None

    def hurry(self, entity: int) -> None:
        pass
