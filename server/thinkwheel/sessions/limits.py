"""What one client, and all of them together, may cost."""

from math import inf

from msgspec import Struct, structs

from thinkwheel_protocol.values.plain import MAX_DEPTH, unboxed

MAX_REWIND_SECONDS = 10


class Limits(Struct, frozen=True, kw_only=True):
    """What clients may cost. Pass one to `serve`."""

    message_bytes: int = 64 * 1024
    """Of one message from a client."""
    nesting: int = MAX_DEPTH
    """Of lists and objects in one parameter, answer or option. It can be lowered, not raised."""
    calls_per_second: float = 200
    """For each client, with up to a second's worth at once."""
    calls_in_flight: int = 64
    """Async and durable calls of one client that have not ended."""
    connections: int = 10_000
    """Open at once, for each worker."""
    handshake_seconds: float = 10
    """From accepting the socket to being seated, `authenticate` included."""
    worlds: int = 1000
    """For each worker. With this many, running or saved, a client's join creates no more."""
    stored_worlds: float = inf
    """Saved worlds that are not loaded, in all. Once it is set, they count toward it and not toward
    `worlds`, and a worker that is short of room unloads those that nobody is in."""
    queued_bytes: int = 8 * 1024 * 1024
    """Of events waiting for one client, besides the longest. Past it, the client is dropped."""
    replayed_events: int = 1024
    """Kept for one client in case it drops. If it misses more, its calls' outcome is unknown."""
    tick_seconds: float = 0.02
    """How long thinks run before the tick yields to the network."""
    turn_seconds: float = 0.005
    """How long one client's messages may take before ticks and other clients get their turn."""
    shutdown_seconds: float = 8
    """How long a shutdown may spend on saving."""
    stuck_seconds: float = inf
    """How long one think, call or hook may run before it is interrupted."""
    rewind_seconds: float = 0.5
    """How far back `raycast(seen_by=)` may look, whatever a client claims. It is at most 10."""
    recorded_bytes: float = 10**10
    """Of the folder that worlds are recorded to. The oldest parts are deleted to stay within it."""
    recorded_days: float = 30
    """How long a part of a recording is kept."""

    def __post_init__(self) -> None:
        for name, value in structs.asdict(self).items():
            structs.force_setattr(self, name, unboxed(value))
            if not value > 0:
                raise ValueError(f"the limit {name} must be above 0, not {value}")
        if self.nesting > MAX_DEPTH:
            raise ValueError(f"the limit nesting can be at most {MAX_DEPTH}")
        if self.rewind_seconds > MAX_REWIND_SECONDS:
            raise ValueError(f"the limit rewind_seconds can be at most {MAX_REWIND_SECONDS}")


def is_too_deep(value: object, nesting: int) -> bool:
    """For a lowered limit. Loading a value enforces the highest one by itself."""
    if nesting >= MAX_DEPTH or not isinstance(value, list | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return nesting <= 0 or any(is_too_deep(item, nesting - 1) for item in items)


def has_too_deep(values: dict[str, object] | None, nesting: int) -> bool:
    """Whether any of some parameters or options is."""
    return any(is_too_deep(value, nesting) for value in (values or {}).values())
