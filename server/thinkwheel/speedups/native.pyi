from collections.abc import Callable, Mapping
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
    def __init__(self, twin: Any, /) -> None: ...

class Method:
    def __init__(self, twin: Callable[..., object], /) -> None: ...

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

class Ahead:
    def __init__(self, items: list[Any], start: int, stop: int, /) -> None: ...
    def __iter__(self) -> Ahead: ...
    def __next__(self) -> Any: ...

class Search:
    def __init__(
        self,
        solid: memoryview,
        cost: memoryview | None,
        columns: int,
        diagonal: bool,
        origin: tuple[int, int],
        target: tuple[int, int] | None,
        /,
    ) -> None: ...
    def reach(
        self, cell: tuple[int, int], limit: int, /
    ) -> tuple[float, tuple[int, int]] | None: ...
    def trace(self, cell: tuple[int, int], /) -> list[tuple[int, int]]: ...

def claim() -> bool: ...
def learn(cls: type, /) -> None: ...
def join_rows(encoder: Callable[..., bytes], entities: list[Any], header: bytes, /) -> bytes: ...
def write_deltas(
    written: list[Any],
    nobody: object,
    encoder_for: Callable[[Any], Callable[[Any], bytes] | None],
    with_rows: list[Any],
    write_slow_path: Callable[[Any, Any], None],
    /,
) -> None: ...
def block_differences(
    old_ids: object,
    new_ids: object,
    old_columns: tuple[object, ...],
    new_columns: tuple[object, ...],
    pack_plane: Callable[[bytes], bytes],
    least_packed: int,
    /,
) -> tuple[list[bytes], int]: ...
def in_sight(
    walls: tuple[Any, int, int, float, float],
    x: float,
    y: float,
    radius: float,
    margin: float,
    crowds: list[list[Any]],
    /,
) -> list[Any] | None: ...
def deliver(groups: list[Any], /) -> None: ...
def group_written(written: list[Any], groups: Mapping[tuple[type, int], list[Any]], /) -> None: ...
def read_columns(
    owner: type,
    terms: tuple[tuple[Callable[[list[Any]], Any], object, bool], ...],
    of: list[Any],
    /,
) -> list[Any]: ...
