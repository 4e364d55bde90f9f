"""The socket on which a page works the controls, and what it is told.

A request is a JSON object in a binary message, as to the inspector. Each is answered with the
status, but for the first, which gets the outline of the whole recording.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable
from reprlib import Repr
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, json

from thinkwheel_protocol import CloseCode

from ..hosting.connection import Link
from ..inspector.messages import Message
from ..recordings.format import Count, Moment
from ..recordings.inputs import NO_DETAILS, InputEntry
from ..recordings.runs import Run
from .playback import Playback
from .timeline import SLACK, Timeline

BINS = 240
INPUTS_BEFORE, INPUTS_AFTER = 30, 10
LONGEST_TEXT = 200


class Open(Message):
    pass


class Poll(Message):
    pass


class Play(Message):
    playing: bool
    speed: Annotated[float, Meta(ge=0.01, le=1000)]


class Seek(Message):
    to: float | tuple[Count, Count]
    """A position, or a moment."""
    eyes: int | UnsetType | None = UNSET
    """For a link, which changes both at once."""


class Step(Message):
    frames: Literal[-1, 1]


class Look(Message):
    eyes: int | None


class Spelling(Repr):
    """Short, however long or deep a value is."""

    def __init__(self) -> None:
        super().__init__()
        self.maxstring, self.maxlist, self.maxdict, self.maxlevel = LONGEST_TEXT, 12, 12, 3

    def repr_float(self, number: float, level: int) -> str:
        return f"{number:.6g}"


_spelled = Spelling().repr
_decode = json.Decoder(Open | Poll | Play | Seek | Step | Look).decode


class Visit:
    def __init__(
        self,
        link: Link,
        timeline: Timeline,
        playback: Playback,
        outline: dict[str, Any],
        on_closed: Callable[[], object],
    ) -> None:
        self._link, self._timeline, self._playback = link, timeline, playback
        self._outline, self._on_closed = outline, on_closed

    def receive(self, received: list[bytes], /) -> None:
        for data in received:
            try:
                request = _decode(data)
            except (ValueError, RecursionError) as error:
                self._link.send(json.encode({"error": f"malformed request: {error}"}))
                self.lost()
                return
            self._link.send(json.encode({"id": request.id, "result": self._answer(request)}))

    def lost(self, *, on_purpose: bool = False) -> None:
        self._playback.close()
        self._link.close()
        self._on_closed()

    def reject(self, code: CloseCode, reason: str) -> None:
        self.lost()

    def _answer(self, request: Message) -> dict[str, Any]:
        playback = self._playback
        match request:
            case Open():
                return self._outline
            case Play():
                playback.play(request.playing, request.speed)
            case Seek(to, eyes):
                if eyes is not UNSET:
                    playback.choose_eyes(eyes)
                playback.seek(Moment(*to) if isinstance(to, tuple) else to)
            case Step():
                playback.step(request.frames)
            case Look():
                playback.choose_eyes(request.eyes)
                playback.show_anew()
        return self._status()

    def _status(self) -> dict[str, Any]:
        playback, timeline = self._playback, self._timeline
        cursor, settings = playback.cursor, playback.cursor.state.settings
        past = bisect_right(timeline.input_positions, playback.position + SLACK)
        start, stop = max(0, past - INPUTS_BEFORE), past + INPUTS_AFTER
        near = timeline.inputs(start, min(stop, len(timeline.input_positions)))
        return {
            "position": playback.position,
            "moment": str(cursor.moment),
            "tick": int(playback.ticks),
            "time": _time(cursor.run, cursor.frame.milliseconds) + playback.seconds_past_frame,
            "isPlaying": playback.is_playing,
            "speed": playback.speed,
            "eyes": playback.eyes,
            "presence": playback.presence,
            "tempo": "paused" if settings.paused else _spelled_scale(settings.time_scale),
            "problem": playback.problem,
            "damage": timeline.recording.problems,
            "inputs": [
                _row(run, entry) | {"number": n, "position": timeline.input_positions[n]}
                for n, (run, entry) in enumerate(near, start)
            ],
            "inputsPast": past,
        }


def outline_of(timeline: Timeline) -> dict[str, Any]:
    def binned(positions: Iterable[float]) -> list[int]:
        counts = [0] * BINS
        for position in positions:
            counts[min(BINS - 1, int(position / (timeline.end or 1) * BINS))] += 1
        return counts

    header, players = timeline.recording.runs[0].header, timeline.players.values()
    inputs = timeline.input_positions, timeline.is_call, timeline.is_refused
    return {
        "world": header.world,
        "name": header.name,
        "length": timeline.end,
        "hasLooks": timeline.has_looks,
        "players": [player for player in players if player.joins],
        "restarts": [restart._asdict() for restart in timeline.restarts],
        "marks": {
            "joins": binned(at for player in players for at in player.joins),
            "leaves": binned(at for player in players for at in player.leaves),
            "calls": binned(at for at, is_call, _ in zip(*inputs, strict=True) if is_call),
            "refusals": binned(at for at, _, refused in zip(*inputs, strict=True) if refused),
            "cuts": binned(timeline.cuts),
        },
    }


def _time(run: Run, milliseconds: int) -> float:
    return run.header.began + milliseconds / 1000


def _spelled_scale(scale: float) -> str:
    return "" if scale == 1 else f"{scale:g}\N{MULTIPLICATION SIGN}".replace("inf", "\N{INFINITY}")


def _row(run: Run, entry: InputEntry) -> dict[str, Any]:
    """Values are spelled out here, since a browser would round big numbers."""
    details = entry.details or NO_DETAILS
    given = entry.arguments
    if entry.kind == "create":  # the rest is for running it again
        given = {name: given[name] for name in ("options", "labels") if given.get(name)}
    arguments = ", ".join(f"{name}={_spelled(value)}" for name, value in given.items())
    target = f"{entry.target_class}#{entry.target}" if entry.target > 1 else entry.target_class
    texts = {
        "kind": entry.kind, "identity": entry.identity, "target": target, "name": entry.name,
        "arguments": arguments, "outcome": entry.outcome, "message": entry.message,
    }  # fmt: skip
    return {name: _shortened(text) for name, text in texts.items()} | {
        "time": _time(run, entry.milliseconds),
        "player": entry.player,
        "isSpectator": details.is_spectator,
        "refusals": details.refusals,
    }


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
