"""Reading recordings, and their sizes. `python recordings.py seek|sizes` prints a line of JSON."""

import json
import sys
import time
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from figures import rounded
from games import Match

from thinkwheel import Recording
from thinkwheel.recordings.state import Cursor
from thinkwheel.testing import Simulation

SEEKS = 60
PLAYED_SECONDS = {"savanna": 30}
USUAL_SECONDS = 120


def cpu_ms(action):
    began = time.process_time()
    action()
    return 1000 * (time.process_time() - began)


def seek():
    """To random ticks of a minute and of an hour of one match, in turn. The files are cached."""
    with TemporaryDirectory() as root:
        lengths = {Path(root, "minute"): 60, Path(root, "hour"): 3600}
        times = {folder: {"open": [], "seek": [], "open_and_seek": []} for folder in lengths}
        for folder, seconds in lengths.items():
            Simulation(Match, record=folder).advance(seconds)
        cursors, random = {folder: Cursor(Recording.open(folder)) for folder in lengths}, Random(1)
        for _ in range(SEEKS):
            for folder, seconds in lengths.items():
                tick = random.randint(1, seconds * Match.tick_rate)
                for name, action in seeks(folder, cursors[folder], tick).items():
                    times[folder][name].append(min(cpu_ms(action) for _ in range(3)))
                assert cursors[folder].frame.tick == tick
    return [
        {"peer": folder.name}
        | rounded({f"{n}_ms_{f.__name__}": f(each[n]) for n in each for f in (mean, max)})
        for folder, each in times.items()
    ]


def seeks(folder, cursor, tick):
    return {
        "open": lambda: Recording.open(folder),
        "seek": lambda: cursor.seek(tick),
        "open_and_seek": lambda: Recording.open(folder).state_at(tick),
    }


def sizes():
    """An hour of each demo with four bots, extrapolated from `played_seconds` of virtual time."""
    sys.path.append(str(Path(__file__).parents[2]))
    from tests.support.demo_bots import DEMOS, play_demo

    rows = []
    for name in DEMOS:
        seconds = PLAYED_SECONDS.get(name, USUAL_SECONDS)
        with TemporaryDirectory() as folder:
            played = play_demo(name, seconds, record=folder).now
            size = sum(part.stat().st_size for part in Path(folder).glob("*/*"))
            assert not Recording.open(folder).check()
        figures = {"mb_an_hour": size / 1e6 * 3600 / played, "played_seconds": played}
        rows.append({"peer": name} | rounded(figures))
    return rows


if __name__ == "__main__":
    print(json.dumps({"seek": seek, "sizes": sizes}[sys.argv[1]]()))
