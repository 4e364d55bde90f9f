"""One tab's place in a recording, and what it is shown from there."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, inf
from typing import Literal

from thinkwheel_protocol.ui.node import Node

from ..hosting.seats import Seat
from ..recordings.format import Moment, RecordingError
from ..recordings.state import Cursor, Step
from ..saves.format import SavedSeat
from ..scheduling.clock import FASTEST, Cadence, Clock
from .feed import Feed
from .screens import Cameras, inert
from .stand_in import StandIn
from .timeline import SLACK, Timeline

logger = logging.getLogger("thinkwheel")

MOST_FRAMES = 60
"""A second. A world that ticks faster has several ticks to a frame."""
READING_SECONDS = 0.05
"""For one frame. If that is too little for the speed, it plays as fast as it can."""
CAMERA = "\0camera"
"""No game can have a screen with this key."""


class Playback:
    def __init__(self, clock: Clock, timeline: Timeline) -> None:
        """Raises RecordingError."""
        self.cursor, self._timeline, self._clock = Cursor(timeline.recording), timeline, clock
        self.position = self._frame_position
        self.is_playing, self.speed = False, 1.0
        self.eyes: int | None = None
        """A player's id, or None to see everything."""
        self.problem = ""
        """Why this moment cannot be shown."""
        self.awaited: Moment | None = None
        """A link's, until the timeline has been read that far."""
        self._cameras = Cameras()
        self._feed: Feed | None = None
        self._shown: tuple[StandIn, Seat] | None = None
        self._trees: dict[str, Node] = {}
        self._alarm: asyncio.Handle | None = None
        self._start_beats()

    @property
    def presence(self) -> Literal["here", "dropped", "absent"]:
        if self.eyes is None:
            return "here"
        if (seat := self._recorded_seat) is None or not (seat.is_present or seat.is_bot):
            return "absent"
        is_online = self.cursor.state.entities[self.eyes].fields.get("connected")
        return "here" if is_online or seat.is_bot else "dropped"

    @property
    def is_at_end(self) -> bool:
        return self._timeline.is_read and self.position >= self._timeline.end - SLACK

    @property
    def seconds_past_frame(self) -> float:
        return max(0, self.position - self._frame_position)

    @property
    def ticks(self) -> float:
        """With the fraction. Time passes between frames too, as a countdown on a screen shows."""
        cursor, settings = self.cursor, self.cursor.state.settings
        tick, following = cursor.frame.tick, cursor.peek()
        is_even = not settings.paused and 0 < settings.time_scale <= FASTEST
        if not is_even or following is None or following[0] is not cursor.run:
            return tick
        passed = self.seconds_past_frame * settings.time_scale * self._rate + 1e-3
        return tick + max(0, min(passed, following[1].tick - tick - 1e-3))

    def attach(self, feed: Feed) -> None:
        if self._feed is not None:
            self._feed.lost()
        self._feed = feed
        self.show_anew()

    def close(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        if self._feed is not None:
            self._feed.lost()

    def play(self, is_playing: bool, speed: float) -> None:
        if is_playing and self.is_at_end:
            self.seek(0)
        self.is_playing, self.speed = is_playing, speed
        with self._guarded():
            self._send([])

    def seek(self, to: float | Moment) -> None:
        timeline, self.awaited = self._timeline, None
        if isinstance(to, Moment):
            if not timeline.has_read(to):
                self.awaited = to
                self._hide()
                return
            to = timeline.positions[timeline.index_of(to)]
        with self._guarded():
            self.cursor.seek(wanted := timeline.moment_at(to))
            is_there = self.cursor.moment == wanted  # or else that part is damaged
            self.position = self._frame_position
            if is_there:
                self.position = min(max(to, self.position), timeline.end)
            self.show_anew()

    def step(self, frames: Literal[-1, 1]) -> None:
        self.is_playing = False
        if self.awaited:
            return
        if frames < 0:
            index = self._timeline.index_of(self.cursor.moment) - (self.seconds_past_frame < 1e-3)
            self.seek(self._timeline.moment_of(max(0, index)))
            return
        with self._guarded():
            step = self.cursor.step()
            self.position = max(self.position, self._frame_position)
            self._send([step] if step else [])

    def choose_eyes(self, eyes: int | None) -> None:
        """Asked for everything again, it goes back to where the players are."""
        self._hide()
        self.eyes = eyes
        self._cameras.aim_again()

    def show_anew(self) -> None:
        """A world's time cannot go back, so it takes a new one."""
        self._hide()
        self.problem = ""
        self._start_beats()
        with self._guarded():
            self._send([])

    @property
    def _rate(self) -> float:
        return self.cursor.run.header.tick_rate

    @property
    def _frame_position(self) -> float:
        self._timeline.read_to(self.cursor.moment)  # a step can take it just past what was read
        return self._timeline.positions[self._timeline.index_of(self.cursor.moment)]

    @property
    def _recorded_seat(self) -> SavedSeat | None:
        player = self.cursor.state.entities.get(self.eyes or 0)
        return player.ties.seat if player and player.ties else None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """A recording's checksums can be right, and what it holds still make no world."""
        try:
            yield
        except Exception as error:
            is_known = isinstance(error, RecordingError)
            self.problem = str(error) if is_known else f"it makes no world: {error!r}"
            logger.warning("cannot show the moment %s", self.cursor.moment, exc_info=not is_known)
            self.is_playing = False
            self._hide()

    def _start_beats(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._beat = self.cursor.frame.tick
        self._cadence = Cadence(self._rate, self._beat, self._clock.now())
        self._await_beat()

    def _await_beat(self) -> None:
        deadline = self._cadence.deadline(self._beat + ceil(self._rate / MOST_FRAMES))
        self._alarm = self._clock.call_at(deadline, self._on_beat)

    def _on_beat(self) -> None:
        before, self._beat = self._beat, max(self._beat, self._cadence.tick_at(self._clock.now()))
        self._await_beat()
        if self.awaited:
            self.seek(self.awaited)
            return
        with self._guarded():
            seconds = (self._beat - before) / self._rate * self.speed
            is_watched = self._feed is not None  # or a slow page would miss the start
            self._send(self._play_on(seconds) if self.is_playing and is_watched else [])

    def _play_on(self, seconds: float) -> list[Step]:
        timeline, cursor, steps = self._timeline, self.cursor, []
        self.position = min(self.position + seconds, timeline.end)
        wanted, until = timeline.moment_at(self.position), self._clock.now() + READING_SECONDS
        while cursor.moment < wanted:
            if (step := cursor.step()) is None:
                self.position = timeline.end
                break
            steps.append(step)
            if cursor.moment > wanted or (cursor.moment < wanted and self._clock.now() > until):
                self.position = self._frame_position
                break
        self.is_playing = not self.is_at_end
        return steps

    def _hide(self) -> None:
        self._shown = None
        if self._feed is not None:
            self._feed.end()

    def _send(self, steps: list[Step]) -> None:
        cursor, feed, settings = self.cursor, self._feed, self.cursor.state.settings
        if any(step.is_jump for step in steps) or (self.problem and steps):
            self.show_anew()
            return
        is_blank = self.problem or self.awaited or self.presence == "absent"
        if feed is None or not feed.is_open or is_blank:
            self._hide()
            return
        is_new = self._shown is None
        if self._shown is None:
            stand_in = StandIn(self._clock, cursor.run.header, cursor.state, cursor.frame.tick)
            self._start_beats()
            self._shown, steps = (stand_in, stand_in.seat_for(self.eyes)), []
            feed.begin(stand_in.runtime, self._shown[1])
        (stand_in, seat), recorded = self._shown, self._recorded_seat
        scale = settings.time_scale * self.speed if settings.time_scale > 0 else inf
        paused = settings.paused or not self.is_playing
        stand_in.keep_time(self._beat, self.ticks, paused=paused, scale=scale)
        stand_in.follow(steps)
        if is_new or any(self.eyes in step.retied for step in steps):
            self._trees = {key: inert(tree) for key, tree in (recorded.screens if recorded else ())}
        may_aim = not self._cameras.is_aimed and recorded is None
        if is_new or any(step.retied or (may_aim and step.spawned) for step in steps):
            feed.show(self._trees | self._camera(seat))
        feed.send_frames()

    def _camera(self, seat: Seat) -> dict[str, Node]:
        state, recorded = self.cursor.state, self._recorded_seat
        if recorded is None:
            return {CAMERA: self._cameras.overview(state)}
        if recorded.is_bot:
            places = (entity.id for entity in (*seat.viewer.watches, *seat.owned) if entity._axes)
            return {CAMERA: self._cameras.following(state, next(places, None))}
        return {}
