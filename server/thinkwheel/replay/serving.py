"""The replay's port: its page, the SDK, the game's assets, and two sockets for each tab."""

from __future__ import annotations

import asyncio
import os
import secrets
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Self

from websockets.http11 import Request, Response

from ..hosting.connection import Link
from ..inspector.access import is_direct, local_authorities
from ..inspector.serving import page_files, page_reply
from ..recordings.format import RecordingError
from ..recordings.recording import Recording
from ..scheduling.clock import Clock
from ..scheduling.turns import in_turns
from ..sessions.limits import Limits
from ..transport.accepting import Port
from ..transport.assets import PREFIX, asset_reply
from ..transport.page import SDK_PATH, sdk_directory
from ..transport.site import Site, reply
from ..transport.sockets import Sockets
from ..transport.websocket import WebSocket
from .feed import Feed
from .playback import Playback
from .timeline import Timeline
from .visit import Refused, Visit

HOST = "127.0.0.1"
CONTROLS_PATH = "/controls"
_PACKAGE = Path(__file__).resolve().parent.parent


class Replay:
    """What is the same for every tab. It does no I/O but read the recording."""

    def __init__(self, clock: Clock, timeline: Timeline, assets: Path | None = None) -> None:
        """Without `assets`, it takes those that the recording names."""
        self.assets, self.assets_problem = assets, ""
        if assets is None and timeline.assets is not None:
            self.assets, self.assets_problem = _recorded_assets(timeline.assets)
        self._clock, self._timeline = clock, timeline
        self._readings = [in_turns(clock, timeline.reading)]
        self._playbacks: dict[str, Playback] = {}

    def visit(self, link: Link) -> Visit | Refused:
        self._catch_up()
        token = secrets.token_urlsafe()
        try:
            playback = self._playbacks[token] = Playback(self._clock, self._timeline)
        except RecordingError as error:
            return Refused(link, f"{self._timeline.recording.path} has gone or changed: {error}")
        extras = {"token": token, "assetsProblem": self.assets_problem}
        return Visit(link, self._timeline, playback, extras, lambda: self._forget(token))

    def feed(self, link: Link) -> Feed:
        return Feed(self._clock, link, self._attach)

    def close(self) -> None:
        for playback in self._playbacks.values():
            playback.close()
        for reading in self._readings:
            reading.cancel()

    def _catch_up(self) -> None:
        """A new tab gets the recording as it is now. Others keep the timeline that they have."""
        if self._timeline.is_outdated:
            with suppress(RecordingError):
                self._timeline = Timeline(Recording.open(self._timeline.recording.path))
                self._readings = [each for each in self._readings if not each.done()]
                self._readings.append(in_turns(self._clock, self._timeline.reading))

    def _attach(self, feed: Feed, token: str) -> bool:
        if playback := self._playbacks.get(token):
            playback.attach(feed)
        return playback is not None

    def _forget(self, token: str) -> None:
        self._playbacks.pop(token, None)


def _recorded_assets(recorded: str) -> tuple[Path | None, str]:
    """A stranger's recording may name any folder, so it must lie where games are known to."""
    homes = [Path.cwd(), _PACKAGE / "examples"]

    def is_at_home(folder: Path) -> bool:
        return any(folder.is_relative_to(home) for home in homes)

    # First by its spelling: on Windows, a look at `\\host\share` would dial that host.
    folder = Path(os.path.normpath(recorded))
    if "\0" in recorded or not (
        is_at_home(folder) and is_at_home(folder := Path(os.path.realpath(folder)))
    ):
        return None, f"its assets were in {recorded!r}, which is outside the current folder"
    if not os.path.isdir(folder):
        return None, f"its assets were in {recorded!r}, which is not there"
    return folder, ""


class ReplayServer(Site):
    """It shows every secret, so it answers only on loopback, and only to its own page."""

    def __init__(self, timeline: Timeline, port: int, assets: Path | None = None) -> None:
        super().__init__(())
        self.replay = Replay(Clock(asyncio.get_running_loop()), timeline, assets)
        self.port, self._sockets = port, Sockets(Limits())
        self.connect, self.endpoints[CONTROLS_PATH] = self.replay.feed, self.replay.visit
        self.routes.append(self._route)
        self._files = page_files(sdk_directory(), SDK_PATH)
        for folder in ("inspector/page/", "replay/page/"):
            self._files |= page_files(_PACKAGE / folder, f"/{folder}")
        del self._files["/inspector/page/"]
        self._files["/"] = self._files.pop("/replay/page/")

    async def __aenter__(self) -> Self:
        self._listener = Port(lambda: WebSocket(self._sockets, self), self._sockets.limits, None)
        self.port = await self._listener.bind(HOST, self.port)
        await self._listener.start_serving()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._listener.close()
        self.replay.close()
        await self._sockets.close()

    def respond(self, request: Request) -> Response | None:
        """Another origin is refused here, since a game's Site would advise `--origin`."""
        ours = local_authorities(HOST, self.port)
        origins = {origin.removeprefix("http://") for origin in request.headers.get_all("Origin")}
        if is_direct(request, ours) and origins <= ours:
            return super().respond(request)
        problem = "A replay answers only its own page, on localhost.\n"
        return reply(problem, status=HTTPStatus.FORBIDDEN)

    def _route(self, path: str, request: Request) -> Response | None:
        if path in self._files:
            return page_reply(self._files[path], images="'self' data:")
        if path.startswith(PREFIX) and self.replay.assets is not None:
            name = path.removeprefix(PREFIX).partition("/")[2]
            own_pages_only = ("Cross-Origin-Resource-Policy", "same-origin")
            return asset_reply(self.replay.assets, name, request, own_pages_only)
        return None
