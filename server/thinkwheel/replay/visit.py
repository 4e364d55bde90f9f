"""The socket on which a page works the controls, and what it is told.

A request is a JSON object in a binary message, as to the inspector. Each is answered with the
status, but for `open`, which gets the outline of the whole recording.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from reprlib import Repr
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import UNSET, Meta, UnsetType, json

from thinkwheel_protocol import CloseCode

from ..hosting.connection import Link
from ..inspector.messages import Message
from ..recordings.format import Count, Moment
from ..recordings.inputs import NO_DETAILS, InputEntry
from ..recordings.state_entries import Question
from .playback import Playback
from .timeline import SLACK, Timeline

BINS = 240
INPUTS_BEFORE, INPUTS_AFTER = 30, 10
LONGEST_TEXT, LONGEST_QUESTION = 200, 2000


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


class Filter(Message):
    """Which inputs to list."""

    only: Literal["all", "player", "refused"]


class Spelling(Repr):
    """Short, however long or deep a value is."""

    def __init__(self) -> None:
        super().__init__()
        self.maxstring, self.maxlist, self.maxdict, self.maxlevel = LONGEST_TEXT, 12, 12, 3

    def repr_float(self, number: float, level: int) -> str:
        return f"{number:.6g}"


_spelled = Spelling().repr
_decode = json.Decoder(Open | Poll | Play | Seek | Step | Look | Filter).decode


class Visit:
    def __init__(
        self,
        link: Link,
        timeline: Timeline,
        playback: Playback,
        extras: dict[str, Any],
        on_closed: Callable[[], object],
    ) -> None:
        """`extras` go into the outline."""
        self._link, self._timeline, self._playback = link, timeline, playback
        self._extras, self._on_closed = extras, on_closed
        self._only = "all"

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
                return _outline_of(self._timeline) | self._extras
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
            case Filter():
                self._only = request.only
        return self._status()

    def _status(self) -> dict[str, Any]:
        playback, timeline = self._playback, self._timeline
        cursor, settings = playback.cursor, playback.cursor.state.settings
        positions, listed = timeline.inputs.positions, self._listed()
        past = bisect_right(listed, playback.position + SLACK, key=positions.__getitem__)
        near = listed[max(0, past - INPUTS_BEFORE) : past + INPUTS_AFTER]
        frame_time = cursor.run.header.began + cursor.frame.milliseconds / 1000
        questions = cursor.state.questions.get(playback.eyes or 0, ())
        return {
            "position": playback.position,
            "moment": str(playback.awaited or cursor.moment),
            "isWaiting": playback.awaited is not None,
            "isOutdated": playback.is_at_end and timeline.is_outdated,
            "tick": int(playback.ticks),
            "time": frame_time + playback.seconds_past_frame,
            "isPlaying": playback.is_playing,
            "speed": playback.speed,
            "eyes": playback.eyes,
            "presence": playback.presence,
            "tempo": _tempo(settings.paused, settings.time_scale),
            "problem": playback.problem,
            "damage": timeline.recording.problems,
            "question": _question(questions[-1]) if questions else None,
            "inputs": [_row(*timeline.inputs[n]) | {"position": positions[n]} for n in near],
            "inputsPast": past,
            "rowsPast": min(past, INPUTS_BEFORE),
        }

    def _listed(self) -> Sequence[int]:
        inputs, eyes = self._timeline.inputs, self._playback.eyes
        if self._only == "player" and eyes is not None:
            return inputs.by_player.get(eyes, ())
        return inputs.refusals if self._only == "refused" else range(len(inputs.positions))


class Refused(NamedTuple):
    """In place of a Visit, when there is nothing left to play."""

    link: Link
    why: str

    def receive(self, received: list[bytes], /) -> None:
        self.link.send(json.encode({"id": 1, "error": self.why}))  # a page's first request
        self.lost()

    def lost(self, *, on_purpose: bool = False) -> None:
        self.link.close()

    def reject(self, code: CloseCode, reason: str) -> None:
        self.lost()


def _outline_of(timeline: Timeline) -> dict[str, Any]:
    """As far as it has been read."""

    def binned(marks: Sequence[Any], key: Callable[[Any], float] = float) -> list[int]:
        edges = ((timeline.end or 1) * number / BINS for number in range(1, BINS))
        counts = [0, *(bisect_left(marks, edge, key=key) for edge in edges), len(marks)]
        return [after - before for before, after in pairwise(counts)]

    header, players = timeline.recording.runs[0].header, timeline.players.values()
    position_of = timeline.inputs.positions.__getitem__
    return {
        "world": header.world,
        "name": header.name,
        "length": timeline.end,
        "shareRead": timeline.share_read,
        "hasStart": timeline.recording.runs[0].has_start,
        "hasLooks": timeline.has_looks,
        "players": [player for player in players if player.joins],
        "restarts": [restart._asdict() for restart in timeline.restarts],
        "marks": {
            "joins": binned(sorted(at for player in players for at in player.joins)),
            "leaves": binned(sorted(at for player in players for at in player.leaves)),
            "calls": binned(timeline.inputs.calls, position_of),
            "refusals": binned(timeline.inputs.refusals, position_of),
            "cuts": binned(timeline.cuts),
        },
    }


def _tempo(paused: object, scale: object) -> str:
    """What the world did, if not to run as usual."""
    if paused or scale == 1:
        return "was paused" if paused else ""
    return (
        "ran as fast as it could"
        if scale == inf
        else f"ran at {_spelled(scale)}\N{MULTIPLICATION SIGN}"
    )


def _question(question: Question) -> dict[str, Any]:
    """As a stock frontend shows one of `Prompts`. Any other is spelled as a call."""
    given = question.arguments
    if question.interface != "Prompts" or not isinstance(given.get("question"), str):
        call = f"{question.interface}.{question.function}({_spelled_out(given, {})})"
        return {"text": _shortened(call), "options": []}
    options = ["Yes", "No"] if question.function == "confirm" else given.get("options")
    return {
        "text": _shortened(given["question"], LONGEST_QUESTION),
        "options": [_shortened(str(each)) for each in options] if type(options) is list else [],
    }


def _row(time: float, entry: InputEntry, entities: dict[str, str]) -> dict[str, Any]:
    """Values are spelled out here, since a browser would round big numbers."""
    details = entry.details or NO_DETAILS
    given = entry.arguments
    if entry.kind == "create":  # the rest is for running it again
        given = {name: given[name] for name in ("options", "labels") if given.get(name)}
    arguments, name = _spelled_out(given, entities), entry.name
    if entry.kind == "answer":
        asked, is_given = given.get("asked"), not details.error
        question = asked.get("question") if isinstance(asked, dict) else None
        arguments = _spelled(given.get("result")) * is_given
        name = question if isinstance(question, str) else name
    elif entry.kind == "tempo":
        tempo = _tempo(given.get("paused"), given.get("time_scale"))
        arguments, name = "", tempo or "ran at its usual speed"
    target = f"{entry.target_class}#{entry.target}" if entry.target > 1 else entry.target_class
    texts = {
        "kind": entry.kind, "identity": entry.identity, "target": target, "name": name,
        "arguments": arguments, "outcome": entry.outcome, "message": entry.message,
    }  # fmt: skip
    return {key: _shortened(text) for key, text in texts.items()} | {
        "time": time,
        "player": entry.player,
        "isSpectator": details.is_spectator,
        "refusals": details.refusals,
    }


def _spelled_out(arguments: dict[str, Any], entities: dict[str, str]) -> str:
    texts = {name: _spelled(value) for name, value in arguments.items()} | entities
    return ", ".join(f"{name}={text}" for name, text in texts.items())


def _shortened(text: str, length: int = LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
