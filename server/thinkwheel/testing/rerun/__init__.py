"""Running a recording's inputs again, and holding the game against each recorded state.

A rerun has no clock and no clients. The recording has the order of everything, so `Rerun.play`
only follows it: the thinks up to an entry's tick, and then the entry. What once depended on the
network or on real time comes from the recording, through the same Witness that wrote it.
"""

from collections.abc import Sequence
from operator import index

from ...fleet.host import Host
from ...recordings.format import RecordingError
from ...recordings.recording import Recording
from ...saves.names import former_names
from ...scheduling.clock import Clock
from ...scheduling.lifecycle import Refusal
from ...sessions.limits import Limits
from ...storage.sqlite import Sqlite
from .differences import Diverged
from .driver import Report, Rerun, WorldClass
from .tasks import HeldLoop

__all__ = ["Diverged", "Report", "rerun", "rerun_until"]


def rerun(worlds: Sequence[WorldClass], recording: Recording, report: Report) -> None:
    """Every run, each from its own start. Raises Diverged at the first difference."""
    for run in recording.runs:
        loop = HeldLoop()
        database = Sqlite(loop.time)  # never opened, as the host is never started
        host = Host(worlds, Clock(loop, loop.time, loop.time), Limits(), database, saves=False)
        try:
            cls = host.world_class(run.header.world)
        except Refusal:
            problem = f"its world is {run.header.world}, and the game has {', '.join(host.classes)}"
            raise RecordingError(problem) from None
        again = Rerun(host, cls, run, report)
        try:
            again.play()
            report.runs += 1
        except Diverged:
            raise
        except RecordingError as error:
            report.left_out.append(str(error))
        finally:
            again.discard()
    known = "".join(report.left_out)
    report.left_out += [problem for problem in recording.problems if problem not in known]
    if not (report.frames or report.left_out):
        report.left_out.append("it holds no state")


def rerun_until(host: Host, cls: WorldClass, recording: Recording, tick: int | None) -> Rerun:
    """The run that has a tick in the history that survived, up to its state at that tick."""
    last = recording.runs[-1].last_tick
    tick = last if tick is None else index(tick)
    if not recording.runs[0].header.tick <= tick <= last:
        held = f"ticks {recording.runs[0].header.tick} to {last}"
        raise RecordingError(f"{recording.path} has {held}, and not {tick}")
    run = recording.run_at(tick)
    if run.header.world not in (cls.__name__, *former_names(cls)):
        raise RecordingError(f"{recording.path} records {run.header.world}, not {cls.__name__}")
    again = Rerun(host, cls, run, Report())
    try:
        again.play(until=tick)
    except BaseException:
        again.discard()
        raise
    host.worker.placement.built[cls.__name__, run.header.name] = again.runtime, again.journal
    again.prepare_to_live()
    return again
