"""Run benchmarks beside their peers: `python tests/benchmarks/run.py WORKLOAD... [--json]`."""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import load
import uvloop
from report import print_table, write_chart

from thinkwheel import speedups

HERE = Path(__file__).parent
COLYSEUS, MESA = HERE / "colyseus", HERE / ".mesa"
sys.path.append(str(HERE.parents[1]))  # for tests.support


def last_line_of(*command, cwd=HERE):
    output = subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, timeout=900)
    return json.loads(output.stdout.splitlines()[-1])


def colyseus(workload, seconds):
    version = shutil.which("node") and subprocess.check_output(["node", "--version"], text=True)
    if not version or int(re.findall(r"\d+", version)[0]) < 22:
        sys.exit("The Colyseus peer needs Node 22 or newer on PATH.")
    if not (COLYSEUS / "node_modules").exists():
        install = ["npm", "install", "--no-package-lock", "--silent"]
        subprocess.run(install, cwd=COLYSEUS, check=True, stdout=sys.stderr)
    return last_line_of("node", "run.mjs", workload, str(seconds), cwd=COLYSEUS)


def wolf_sheep(_):
    """Mesa needs a newer Python than we do, so both sides run in an environment of their own."""
    if not (MESA / "installed").exists():
        python = sys.executable if sys.version_info >= (3, 12) else shutil.which("python3.12")
        if not python or subprocess.run([python, "-m", "venv", MESA]).returncode:
            sys.exit("The Mesa peer needs Python 3.12 or newer: put python3.12 on PATH.")
        install = [MESA / "bin/pip", "install", "--quiet", "mesa[network]==3.5.4", "numba==0.68.1"]
        subprocess.run([*install, "--editable", HERE.parents[1]], check=True, stdout=sys.stderr)
        (MESA / "installed").touch()
    return last_line_of(MESA / "bin/python", "wolf_sheep.py")


def ours(workload, seconds, peer="thinkwheel", **settings):
    return {"peer": peer} | uvloop.run(load.measure(workload, seconds, **settings))


def beside_colyseus(workload):
    return lambda seconds: [
        colyseus(workload, seconds),
        ours(workload, seconds),
        in_plain_python(ours, workload, seconds),
    ]


def in_plain_python(measure, *arguments):
    with patch.dict(os.environ, {speedups.PLAIN_VARIABLE: "1"}):
        return measure(*arguments) | {"peer": "thinkwheel-plain"}


def matches(seconds):
    bare = ours("matches", seconds, "bare-system-calls", is_bare=True)
    return [*beside_colyseus("matches")(seconds), bare]


def predicted(workload):
    return lambda seconds: [
        ours(workload, seconds, "plain-moves"),
        ours(f"{workload}-predicted", seconds, "predicted-moves"),
    ]


def crowd(seconds):
    fixed_point = ours("crowd-fixed", seconds, "thinkwheel-fixed-point")
    return [*beside_colyseus("crowd")(seconds), fixed_point]


def crowd_swarm(seconds):
    return [colyseus("crowd", seconds), *import_module("swarms").crowd_swarm(seconds)]


def growth(seconds):
    million = [ours(f"station-{map}", seconds, f"million-{map}") for map in ("wide", "dense")]
    return [ours("station", seconds), *million]


def saves(seconds):
    with TemporaryDirectory() as folder:
        stored = ours("crowd", seconds, "with-store", store=f"{folder}/saves.db")
        stored["store_mb"] = round(Path(folder, "saves.db").stat().st_size / 2**20, 2)
    return [ours("crowd", seconds), stored]


def recorded(workload):
    def measure(seconds):
        with TemporaryDirectory() as folder:
            row = ours(workload, seconds, "recorded", record=folder)
        return [ours(workload, seconds), row]

    return measure


def script(*command):
    return lambda _: last_line_of(sys.executable, *command)


def in_processes(path, *peers):
    return [{"peer": peer} | last_line_of(sys.executable, path, peer) for peer in peers]


def thinks(_):
    plain = in_plain_python(last_line_of, sys.executable, "thinks.py", "thinkwheel")
    return [*in_processes("thinks.py", "simpy", "thinkwheel", "thinkwheel-sleepers"), plain]


def neighbour(_):
    return [{"peer": "thinkwheel"} | last_line_of(sys.executable, "neighbour.py")]


def browser(_):
    rows = import_module("browser_workload").measure()
    return [row | {"peer": row["peer"] + row["workload"].removeprefix("browser")} for row in rows]


def map_drawing(_):
    rows = import_module("map_drawing").measure()
    return [row | {"peer": row["peer"] + row["workload"].removeprefix("map")} for row in rows]


# Each gives rows of figures. The first row is the one that the others are compared with.
WORKLOADS = {
    "crowd": crowd,
    "crowd-swarm": crowd_swarm,
    "flock": lambda seconds: import_module("swarms").flock(seconds),
    "station": beside_colyseus("station"),
    "matches": matches,
    "matches-half": beside_colyseus("matches-half"),
    "matches-double": beside_colyseus("matches-double"),
    "matches-predicted": predicted("matches"),
    "matches-half-predicted": predicted("matches-half"),
    "calls": beside_colyseus("calls"),
    "thinks": thinks,
    "growth": growth,
    "neighbour": neighbour,
    "swarm-neighbour": script("swarm_neighbour.py"),
    "idle": lambda seconds: [ours("idle", seconds)],
    "saves": saves,
    **{f"{name}-recorded": recorded(name) for name in ("crowd", "matches", "matches-half")},
    **{f"recording-{name}": script("recordings.py", name) for name in ("seek", "sizes")},
    "workers": lambda seconds: uvloop.run(import_module("fleet_workload").spread(seconds)),
    "statements": lambda seconds: uvloop.run(import_module("fleet_workload").statements(seconds)),
    "failover": lambda _: uvloop.run(import_module("failover").measure()),
    "downloads": lambda _: import_module("downloads").measure(),
    "ui": lambda _: import_module("ui_workload").measure()[::-1],
    "browser": browser,
    "sight": lambda _: in_processes("sight.py", "without", "thinkwheel"),
    "map-drawing": map_drawing,
    "action": lambda _: import_module("action").measure(),
    "points": lambda _: import_module("points_drawing").measure(),
    "paths": script("paths.py"),
    "shapes": script("shapes.py"),
    "rewinding": script("rewinding.py"),
    **{f"tiles-{name}": script("tiles.py", name) for name in ("cell", "join", "grass", "save")},
    "savanna": script("savanna.py"),
    "wolf-sheep": wolf_sheep,
}


def median_row(rows):
    numbers = [key for key, value in rows[0].items() if not isinstance(value, str)]
    return rows[0] | {key: median(row[key] for row in rows) for key in numbers}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*WORKLOADS, "all"]
    parser.add_argument(
        "workloads", nargs="+", choices=names, metavar="WORKLOAD", help=", ".join(names)
    )
    parser.add_argument("--json", action="store_true", help="a line of JSON for each peer")
    parser.add_argument("--runs", type=int, default=1, help="report the median of this many")
    parser.add_argument("--seconds", type=float, default=8, help="of each network measurement")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the ratios")
    options = parser.parse_args()
    if not speedups.IS_COMPILED:
        print("This install is not compiled, so all our rows are plain Python.", file=sys.stderr)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))

    results = {}
    for name in WORKLOADS if "all" in options.workloads else options.workloads:
        runs = [WORKLOADS[name](options.seconds) for _ in range(options.runs)]
        results[name] = [{"workload": name} | median_row(rows) for rows in zip(*runs, strict=True)]
        if options.json:
            print(*map(json.dumps, results[name]), sep="\n", flush=True)
        else:
            print_table(name, results[name])
    if options.chart:
        write_chart(options.chart, results)


if __name__ == "__main__":
    main()
