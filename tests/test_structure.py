"""Which package may import which, and what each makes public."""

import ast
import importlib
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
from msgspec import structs

from thinkwheel import Limits

ROOT = Path(__file__).parents[1]
SERVER = ROOT / "server/thinkwheel"
CLIENT = ROOT / "client_sdk/thinkwheel_client"
PROTOCOL = ROOT / "protocol/thinkwheel_protocol"
CORE = "scheduling classes trees model replication screens sessions hosting saves fleet"
PUBLIC = ["thinkwheel", "thinkwheel.testing", "thinkwheel_client", "thinkwheel_protocol"]


def imports(*folders):
    """The top-level packages that the code in some folders imports, anywhere in a file."""
    found = set()
    for path in (path for folder in folders for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add(node.module)
    return {name.partition(".")[0] for name in found}


def test_the_protocol_imports_only_msgspec():
    assert imports(PROTOCOL) - sys.stdlib_module_names - {"thinkwheel_protocol"} == {"msgspec"}


def test_the_client_does_not_import_the_server():
    assert imports(CLIENT) & {"thinkwheel", "thinkwheel_protocol"} == {"thinkwheel_protocol"}


def test_only_testing_and_the_cli_import_the_client():
    folders = {path.name for path in SERVER.iterdir() if "thinkwheel_client" in imports(path)}
    assert folders == {"testing", "cli"}
    assert not any("thinkwheel_client" in path.read_text() for path in SERVER.glob("*.py"))


def test_the_core_imports_nothing_that_does_io():
    core = [SERVER / name for name in CORE.split()]
    io = {"socket", "ssl", "websockets", "uvloop", "sqlite3", "subprocess", "threading"}
    assert imports(*core, CLIENT / "replica", PROTOCOL) & io == set()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_package_shows_exactly_what_it_lists(name):
    module = importlib.import_module(name)
    shown = {n for n, member in vars(module).items() if not isinstance(member, ModuleType)}
    assert {n for n in shown if not n.startswith("_")} <= set(module.__all__) <= set(vars(module))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_topic_page_mentions_every_public_name(name):
    pages = [page for page in ROOT.glob("docs/*.md") if not page.name.startswith("api")]
    words = {word for page in pages for word in re.findall(r"\w+", page.read_text())}
    assert set(importlib.import_module(name).__all__) - words == set()


def test_the_manual_gives_every_limit_and_its_default():
    rows = re.findall(r"^\| `(\w+)` \| (\d[\d,.]*)", (ROOT / "docs/security.md").read_text(), re.M)
    listed = {name: float(default.replace(",", "")) for name, default in rows}
    assert listed == structs.asdict(Limits())
