"""Saying how a rerun differs from its recording."""

from __future__ import annotations

from typing import Any

from ...recordings.comparing import Difference
from ...recordings.format import Moment, RecordingError
from ...recordings.inputs import InputEntry

LONGEST_VALUE = 200


class Diverged(RecordingError):
    """The game has not done what the recording holds."""

    def __init__(self, tick: int, problem: str, difference: Difference | None = None) -> None:
        super().__init__(f"at tick {tick}, {problem}")
        self.tick, self.difference = tick, difference
        self.moment: Moment | None = None
        """The last frame that was the same."""


def describe(found: Difference) -> str:
    entity, recorded, live = f"{found.class_name}#{found.entity}", found.recorded, found.live
    if found.field == "class" and not isinstance(live, str):
        return f"{entity} is in the recording, but not in the game"
    if found.field == "class" and not isinstance(recorded, str):
        return f"{entity} is in the game, but not in the recording"
    path, recorded, live = _narrowed(found.field, recorded, live)
    return f"{entity}.{path} differs: recorded {_short(recorded)}, but now {_short(live)}"


def _narrowed(path: str, recorded: Any, live: Any) -> tuple[str, Any, Any]:
    """Long values are followed down to the part that differs."""
    while (
        type(recorded) is type(live) and max(len(repr(recorded)), len(repr(live))) > LONGEST_VALUE
    ):
        if isinstance(recorded, dict) and list(recorded) == list(live):
            keys: Any = recorded
        elif isinstance(recorded, list | tuple):
            keys = range(min(len(recorded), len(live)))
        else:
            break
        key = next((key for key in keys if repr(recorded[key]) != repr(live[key])), None)
        if key is None:
            return f"{path}[{len(keys)}:]", recorded[len(keys) :], live[len(keys) :]
        path, recorded, live = f"{path}[{key!r}]", recorded[key], live[key]
    return path, recorded, live


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "..."


def title_of(entry: InputEntry) -> str:
    name = f" {_short(entry.name)}" if entry.name else ""
    target = f" of {entry.target_class}#{entry.target}" if entry.target else ""
    player = f" player {entry.player}" if entry.player else f" {_short(entry.identity)}"
    return f"the {entry.kind}{name}{target}" + f" from{player}" * bool(entry.identity)


def outcome_of(entry: InputEntry | None, other: InputEntry | None) -> str:
    if entry is None:
        return "nothing"
    kind = f"a {entry.kind}, " if other is not None and other.kind != entry.kind else ""
    return kind + entry.outcome + (f" ({_short(entry.message)})" if entry.message else "")
