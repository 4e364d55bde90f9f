"""The inputs in a recording: who did what, when, and what came of it.

An input is written when it has run, with its arguments as they were before. So whatever it needed
on the way (a release, a rewind, the answer of `create_world`) comes just ahead of it.

| Kind           | Target and name            | Arguments                                        |
|----------------|----------------------------|--------------------------------------------------|
| `create`       | the world                  | options, labels, reserved, for_client            |
| `restore`      | the world                  | its save is in the `SavePiece`s before it        |
| `close`        | the world                  |                                                  |
| `suspend`      | the world                  |                                                  |
| `join`         |                            | the JoinOptions                                  |
| `spectate`     |                            | the same                                         |
| `resume`       |                            | the same                                         |
| `drop`         |                            |                                                  |
| `leave`        | why, if the server did it  |                                                  |
| `call`         | the rpc                    | its own                                          |
| `grant`        | what a control ran         | its own                                          |
| `release`      | what a lost client owed    | its own                                          |
| `step`         | the predicted method       | its own                                          |
| `rewind`       | a ray with `seen_by`       |                                                  |
| `answer`       | the function that is asked | serial, result, and the arguments `asked`        |
| `timeout`      | answer, grace or vacancy   | serial, for an answer                            |
| `mail`         | the handler's function     | its own                                          |
| `task`         | its owner, and its rpc     |                                                  |
| `create_world` | the new world's class      | name                                             |
| `execute`      | what the inspector ran     | its own                                          |
| `edit`         | the field that it set      | value                                            |
| `hold`         | pause, step or resume      | ticks, for a step                                |
| `tempo`        | the world                  | paused, time_scale                               |
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from thinkwheel_protocol.space.shapes import Shape

from .format import Count, Entry, Frame, Moment
from .runs import Run

KINDS = (
    "create", "restore", "close", "suspend", "join", "spectate", "resume", "drop", "leave", "call",
    "grant", "release", "step", "rewind", "answer", "timeout", "mail", "task", "create_world",
    "execute", "edit", "hold", "tempo",
)  # fmt: skip
OK = "ok"
WAITS = "waits"
"""The outcome of an async call, and of each waking of a task but its last."""

Sighting = tuple[Count, float, float, Shape | None]
"""An entity, where it was drawn, and its shape then if that has changed since."""


class Details(Struct, omit_defaults=True, gc=False):
    """What only some inputs have."""

    shown: float | None = None
    """Of a step or a rewind: the tick that its client was showing. A resting step has none."""
    task: Count = 0
    """Of a task or an async call. Tasks are numbered from 1 in each run, as they start."""
    is_cancelled: bool = False
    """The task was woken to be cancelled."""
    cancels: Count = 0
    """Its `Task.cancelling()` then. A time-out acts otherwise if it is not the only one."""
    refusals: Count = 0
    """If no game code ran: how many refusals this stands for. In a flood, it is more than 1."""
    is_effect: bool = False
    """Another input or a think brought it about."""
    is_spectator: bool = False
    lacks: list[str] = []
    """The features that a joining client is too old for."""
    seen: list[Sighting] | None = None
    """Of a rewind: what lay near the ray. None if the player was away, and it took the present."""
    seed: str = ""
    """Of `world.random`, as JSON."""
    beat: Count = 0
    """Of a restore: the real time that the store had for the save."""
    rate: float | None = None
    """The most states a second that the run has, if it was limited."""
    handler: bytes = b""
    """Of mail: as it was sent."""
    error: str = ""
    """Of `create_world`: the kind of exception that it raised, or none if it was cancelled.
    Of an answer: the code that it was taken for, if it was a refusal or did not fit."""


class InputEntry(Entry, tag=40):
    kind: str
    tick: Count
    """The last whose thinks had run. A step that is on time is ahead of the next one's."""
    milliseconds: Count
    player: Count
    """0 for a spectator, for a client that did not get in, and for the server."""
    identity: str
    target: Count
    target_class: str
    name: str
    arguments: dict[str, Any]
    outcome: str = OK
    message: str = ""
    details: Details | None = None


class SavePiece(Entry, tag=41):
    """Some of a segment of the save that a run began from."""

    data: bytes
    is_last: bool
    """Of its segment."""


class TaskHeard(Entry, tag=42):
    """The done callbacks of a task have run: the oldest that has ended, and has had no such entry.

    Until then `gather` does not know of its end, which matters to a time-out that is just as due.
    """

    tick: Count


@dataclass(frozen=True, slots=True)  # of which pandas makes a row
class RecordedInput:
    """One thing that happened to a world, other than a think."""

    moment: Moment
    """The frame that first shows its effects, if it had any."""
    tick: int
    time: float
    """In seconds since 1970. In a Simulation, since its start."""
    kind: str
    """Such as "join", "call", "grant", "step", "drop" or "task"."""
    player: int | None
    """None for a spectator, for a client that did not get in, and for the server."""
    identity: str | None
    target: int | None
    target_class: str | None
    name: str
    arguments: dict[str, Any]
    """In their plain form, as they were before game code ran. An entity is its id."""
    outcome: str
    """It is "ok", "waits" for async code that has not ended, or an ErrorCode or a CloseCode."""
    message: str
    refusals: int
    """0 if it reached game code. Otherwise 1, or in a flood, how many it stands for."""
    task: int | None
    """It links an async call to each of its wakings. The last has the call's outcome."""
    shown: float | None
    """Of a step or a rewind: the tick that its client was showing."""


NO_DETAILS = Details()


def inputs_of(run: Run) -> Iterator[RecordedInput]:
    frames = 0
    waiting: list[InputEntry] = []
    for entry in run.entries(InputEntry, Frame):
        if isinstance(entry, InputEntry):
            waiting.append(entry)
            continue
        frames = entry.number if isinstance(entry, Frame) else frames
        yield from (_for_user(each, run, frames) for each in waiting)
        waiting.clear()
    yield from (_for_user(each, run, frames) for each in waiting)


def _for_user(entry: InputEntry, run: Run, frame: int) -> RecordedInput:
    details = entry.details or NO_DETAILS
    return RecordedInput(
        Moment(run.number, frame), entry.tick, run.header.began + entry.milliseconds / 1000,
        entry.kind, entry.player or None, entry.identity or None,
        entry.target or None, entry.target_class or None, entry.name, entry.arguments,
        entry.outcome, entry.message, details.refusals, details.task or None, details.shown,
    )  # fmt: skip
