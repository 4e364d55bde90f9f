"""`thinkwheel rerun`: feed a recording's inputs to a game, and compare every state."""

from __future__ import annotations

import argparse
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

from ..scheduling.faults import Stuck
from .failure import Failure
from .game import load_game
from .parsing import between
from .wording import counted

if TYPE_CHECKING:
    from ..testing.rerun import Report


class Incomplete(Failure):
    """Nothing differed, but not all could be compared."""

    exit_status = 3


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("rerun", help="run a recording's inputs again, and compare the states")
    add = parser.add_argument
    add("game", metavar="GAME", help="a file or module")
    add("recording", type=Path, metavar="RECORDING", help="a world's folder, from serve --record")
    add(
        "--stuck-seconds",
        type=between(float, 0.01, 10**6),
        default=30,
        metavar="SECONDS",
        help="interrupt a tick or an input that takes longer (default: %(default)s)",
    )
    parser.set_defaults(run=_rerun)


def _rerun(options: argparse.Namespace) -> None:
    from ..recordings.format import RecordingError
    from ..recordings.recorders import made_with
    from ..recordings.recording import Recording
    from ..testing.rerun import Diverged, Report, rerun

    worlds, report = load_game(options.game).worlds, Report()
    try:
        recording = Recording.open(options.recording)
        with _interrupting(options.stuck_seconds, report):
            rerun(worlds, recording, report)
    except Diverged as diverged:
        moment, where = diverged.moment, ""
        if moment is not None and moment.frame:
            where = f"All is the same up to the moment {moment}: {_compared(report)}.\n"
        for run in recording.runs:
            if (
                moment is not None
                and run.number == moment.run
                and run.header.made_with != made_with()
            ):
                then = _printable(run.header.made_with)
                where += f"It was recorded with {then}, and this is {made_with()}.\n"
        raise Failure(_printable(diverged), where) from None
    except RecordingError as error:
        raise Incomplete(f"cannot rerun {options.recording}: {_printable(error)}") from None
    if report.left_out:
        details = "".join(f"{_printable(problem)}\n" for problem in report.left_out)
        rest = f"the rest has no difference: {_compared(report)}" if report.frames else "any of it"
        raise Incomplete(f"could not compare {'all of it; ' * bool(report.frames)}{rest}", details)
    print(f"No difference: {_compared(report)}, in {counted(report.runs, 'run')}.")


def _compared(report: Report) -> str:
    return f"{counted(report.frames, 'state')} and {counted(report.inputs, 'input')}"


def _printable(problem: object) -> str:
    """It may quote the recording, and so a player."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(problem))


@contextmanager
def _interrupting(seconds: float, report: Report) -> Iterator[None]:
    """Game code that never returns gets the fault that a server's watchdog would give it."""
    from ..serving.watchdog import game_code_in

    if not hasattr(signal, "setitimer"):
        yield
        return
    last = None

    def look(number: int, frame: FrameType | None) -> None:
        nonlocal last
        before, last = last, (report.inputs, report.frames, report.tick)
        stack = [each for each, _ in traceback.walk_stack(frame)][::-1]
        if before == last and game_code_in(stack)[0] is not None:
            raise Stuck(f"it has run for more than {seconds:g} s")

    handler = signal.signal(signal.SIGALRM, look)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
