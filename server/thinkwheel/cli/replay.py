"""`thinkwheel replay`: a recording, in the browser."""

from __future__ import annotations

import argparse
import asyncio
import errno
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .failure import Failure, require_extra
from .parsing import between
from .running.signals import until_signal

if TYPE_CHECKING:
    from ..replay.timeline import Timeline


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("replay", help="serve a page that plays a recording")
    add = parser.add_argument
    add("recording", metavar="RECORDING", help="a world's folder, from --record")
    port = "on 127.0.0.1; 0 takes any that is free (default: %(default)s)"
    add("--port", type=between(int, 0, 65535), default=8766, help=port)
    assets = "the game's images and sounds (default: where they were, if that is in this folder)"
    add("--assets", type=Path, metavar="DIR", help=assets)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    from ..recordings.format import RecordingError
    from ..recordings.recording import Recording
    from ..replay.timeline import Timeline

    if options.assets is not None and not options.assets.is_dir():
        raise Failure(f"--assets: there is no folder {options.assets}")
    try:
        timeline = Timeline(Recording.open(options.recording))
        if timeline.has_swarms:
            require_extra("swarm", "numpy", "a recording with a swarm")
        assets = options.assets and options.assets.resolve()
        asyncio.run(until_signal(_serve(timeline, options.port, assets)))
    except RecordingError as error:
        raise Failure(str(error)) from None


async def _serve(timeline: Timeline, port: int, assets: Path | None) -> None:
    from ..replay.serving import HOST, ReplayServer

    server = ReplayServer(timeline, port, assets)
    try:
        async with server:
            if problem := server.replay.assets_problem:
                print(f"Playing without images and sounds: {problem}. Give them with --assets DIR.")
            print(f"Watch at http://{HOST}:{server.port}/ (Ctrl-C stops)", flush=True)
            await asyncio.Event().wait()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Failure(f"port {port} is in use; choose another with --port") from None
        raise Failure(f"cannot listen on {HOST}:{port}: {error}") from None
