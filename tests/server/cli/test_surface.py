"""What scripts and operators rely on: nothing released disappears, and the manual has it all."""

import argparse
import ast
import json
import logging
import re
import tomllib
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.inspector.support import TOKEN, get
from tests.support.cli import commands, thinkwheel
from tests.support.inside import runtime_of
from thinkwheel import PlayerLogFilter, Spectators, World, serve
from thinkwheel.cli import build_parser
from thinkwheel.cli.joining import TOKEN_VARIABLE
from thinkwheel.cli.loadtest.report import report_of
from thinkwheel.cli.loadtest.tally import Tally
from thinkwheel.examples.gallery import Gallery
from thinkwheel.operations.logs import JsonFormatter
from thinkwheel.testing import Simulation

ROOT = Path(__file__).parents[3]
RELEASED = tomllib.loads(Path(__file__).with_name("released.toml").read_text())
_, *_PARTS = re.split(r"^## (.*)\n", (ROOT / "docs/cli.md").read_text("utf-8"), flags=re.M)
SECTIONS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
COMMANDS = commands()


def spans(text):
    return set(re.findall(r"`([^`]+)`", text))


def first_cells(section):
    return spans(" ".join(re.findall(r"^\|(.*?)\|", SECTIONS[section], re.M)))


@pytest.fixture
async def server():
    async with serve(Gallery, port=0, metrics=True, admin_token=TOKEN) as running:
        yield running


@pytest.mark.parametrize("line", RELEASED["command_lines"])
def test_a_released_command_line_still_parses(line):
    assert callable(build_parser().parse_args(line.split()).run)


def test_version_and_help_answer():
    assert re.fullmatch(r"\d+\.\d+\S*\n", thinkwheel("--version").out)
    for name in COMMANDS:
        assert thinkwheel(*name.split(), "--help").out.startswith(f"usage: thinkwheel {name} ")


def test_the_released_variables_are_still_read():
    assert set(RELEASED["variables"]) <= {*COMMANDS["serve"].variables, TOKEN_VARIABLE}


def documented_defaults(command):
    """By flag. A section may say that it "takes the flags of `serve` except `--dev`"."""
    text = SECTIONS[command]
    rows = dict(re.findall(r"^\| `(--[\w-]+)[^|]*\| ?`?(.*?)`? ?\|", text, re.M))
    if borrowed := re.search(r"flags\sof\s`(\w+)`\sexcept\s([^.,]*)", text):
        theirs = documented_defaults(borrowed[1])
        rows |= {flag: default for flag, default in theirs.items() if flag not in borrowed[2]}
    return rows


def default_of(action):
    if action.required:
        return "required"
    return f"{action.default:g}" if isinstance(action.default, float) else str(action.default or "")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_each_flag_default_and_choice(command):
    shown = [a for a in COMMANDS[command]._actions[1:] if a.help is not argparse.SUPPRESS]
    flags = {flag: default_of(action) for action in shown for flag in action.option_strings}
    assert documented_defaults(command) == flags
    choices = {choice for action in shown for choice in action.choices or ()}
    assert choices <= spans(SECTIONS[command] + SECTIONS["serve"])


def test_the_reference_has_no_other_command():
    assert [name for name in SECTIONS if name.islower()] == list(COMMANDS)


async def test_the_released_and_the_documented_routes_answer(server):
    assert set(RELEASED["routes"]) <= first_cells("Routes")
    for route in first_cells("Routes"):
        status, _ = await get(server.port, route.replace("WORLD/PATH", "Gallery/gem.svg"))
        assert (route, status) == (route, 200)


def test_the_reference_has_each_path_that_the_source_names():
    paths = {
        node.value
        for file in (ROOT / "server/thinkwheel").rglob("*.py")
        if file.parent.name != "replay"  # a server of its own, whose paths are private
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and re.fullmatch(r"/[a-z][\w/.]*", str(node.value))
    }
    assert "/healthz" in paths
    documented = {route.split("/")[1] for route in first_cells("Routes")}
    documented.add("proc")  # Linux's files, not a route
    assert {path for path in paths if path.split("/")[1] not in documented} == set()


async def test_the_released_metrics_are_served_and_the_manual_has_them_all(server):
    _, response = await get(server.port, "/metrics")
    served = {}
    for family in text_string_to_metric_families(response.partition("\r\n\r\n")[2]):
        if family.name.startswith("thinkwheel_") and not family.name.endswith("_created"):
            name = family.name + "_total" * (family.type == "counter")
            labels = sorted(family.samples[0].labels.keys() - {"le"})
            served[name] = " ".join([family.type, name, *labels])
    assert set(RELEASED["metrics"]) <= set(served.values())
    manual = spans((ROOT / "docs/deployment.md").read_text("utf-8").replace("```", ""))
    assert {name.removeprefix("thinkwheel_") for name in served} <= manual


class Watched(World):
    spectators = Spectators(max=1)


def test_a_log_entry_has_the_released_and_the_documented_keys():
    record = logging.makeLogRecord({"levelname": "ERROR", "exc_info": (KeyError, KeyError(), None)})
    sim, keys = Simulation(Watched), set()
    sim.join(), sim.join(spectate=True)
    for member in (*sim.world.players.values(), *runtime_of(sim.world).spectating.present):
        record.msg, record.args = "%r", (member,)
        PlayerLogFilter(identities=True).filter(record)
        keys |= json.loads(JsonFormatter().format(record)).keys()
    assert set(RELEASED["log_keys"]) <= keys == first_cells("JSON logs")


def test_a_load_tests_report_has_the_released_and_the_documented_keys():
    tally = Tally(clients=1)
    tally.note("join", "lost", "no answer")
    report = report_of(tally)
    parts = {"report": report, "summary": report["joins"], "error": report["errors"][0]}
    for name, part in parts.items():
        assert set(RELEASED["loadtest_keys"][name]) <= part.keys() <= spans(SECTIONS["loadtest"])
