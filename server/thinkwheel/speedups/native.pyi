from collections.abc import Callable
from typing import Any

class Field:
    def __init__(
        self,
        twin: property,
        owner: type,
        slot: object,
        bits: int,
        axis: str,
        quick: tuple[type, float, float, bool, float],
        /,
    ) -> None: ...

class WorldTime:
    def __init__(self, twin: Any, asleep: object, /) -> None: ...

class SetNextThink:
    def __init__(self, twin: Callable[..., None], /) -> None: ...

class Encoder:
    def __init__(
        self,
        twin: Callable[..., bytes],
        owner: type,
        mask: bytes,
        plan: tuple[tuple[str, object, float, Callable[[Any], bytes] | None], ...],
        /,
    ) -> None: ...
    def __call__(self, entity: Any, header: bytes = ..., /) -> bytes: ...

def learn(cls: type, /) -> None: ...
def prefetch(timers: list[Any], /) -> None: ...
def join_rows(encoder: Callable[..., bytes], entities: list[Any], header: bytes, /) -> bytes: ...
def write_deltas(
    written: list[Any],
    nobody: object,
    encoder_for: Callable[[Any], Callable[[Any], bytes] | None],
    write: Callable[[Any, bytes], None],
    write_slow_path: Callable[[Any, Any], None],
    /,
) -> None: ...
