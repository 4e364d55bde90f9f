from thinkwheel import Recording
from thinkwheel.testing.rerun import Report, rerun


def same_again(path, *worlds):
    """Rerun a recording, and require that all of it was compared. Raises Diverged."""
    recording, report = Recording.open(path), Report()
    rerun(worlds, recording, report)
    assert report.left_out == []
    assert report.frames == sum(run.last.number for run in recording.runs if run.last)
    return report
