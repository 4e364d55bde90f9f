"""The shape of the source, beyond the layers that import-linter holds, and what is public."""

import ast
import importlib
import re
import sys
from pathlib import Path
from types import ModuleType

import grimp
import pytest
from msgspec import structs

from tests.released.surface import exports
from thinkwheel import Limits

ROOT = Path(__file__).parents[1]
SERVER = ROOT / "server/thinkwheel"
CLIENT = ROOT / "client_sdk/thinkwheel_client"
PROTOCOL = ROOT / "protocol/thinkwheel_protocol"
CORE = "scheduling classes trees model replication screens sessions hosting saves fleet"
LARGEST_CYCLE = 6
OF_THE_STANDARD_LIBRARY = {
    "_AppendAction", "_actions", "_asdict", "_check_value", "_current_frames", "_exit",
    "_enter_task", "_field_defaults", "_get_running_loop", "_leave_task",
    "_get_value", "_getframe", "_option_string_actions", "_replace", "_run", "_set_running_loop",
}  # fmt: skip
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


@pytest.mark.parametrize("package", [SERVER, CLIENT, PROTOCOL], ids=lambda path: path.name)
def test_no_cycle_of_imports_is_large(package):
    graph = grimp.build_graph(package.name, cache_dir=None)
    if package is SERVER:  # for one annotation, as in pyproject.toml
        graph.remove_import(importer="thinkwheel.model.world", imported="thinkwheel.maps.tile_map")
    for module in graph.modules:
        others = graph.find_upstream_modules(module) & graph.find_downstream_modules(module)
        assert len(others | {module}) <= LARGEST_CYCLE, sorted(others)


def private_names(*paths):
    """Those that some files define, and those that they read or import."""
    defined, used = set(), set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                defined.add(name)
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                defined.add(name)
            case ast.Attribute(_, name) | ast.alias(name):
                used.add(name)
    return [{name for name in names if re.match("_[^_]", name)} for names in (defined, used)]


def test_a_folder_uses_no_private_name_of_another_but_for_the_hidden_slots():
    slots, _ = private_names(SERVER / "model/slots.py")
    slots |= {"_field_x", "_field_y"}
    foreign = {}
    for package in (SERVER, CLIENT, PROTOCOL):
        for folder in {path.parent for path in package.rglob("*.py")}:
            defined, used = private_names(*folder.glob("*.py"))
            if names := used - defined - slots - OF_THE_STANDARD_LIBRARY:
                foreign[str(folder.relative_to(ROOT))] = names
    assert foreign == {}


def test_the_core_imports_nothing_that_does_io():
    core = [SERVER / name for name in CORE.split()]
    io = {"socket", "ssl", "websockets", "uvloop", "sqlite3", "subprocess", "threading"}
    assert imports(*core, CLIENT / "replica", PROTOCOL) & io == set()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_package_shows_exactly_what_it_lists(name):
    module = importlib.import_module(name)
    shown = {n for n, member in vars(module).items() if not isinstance(member, ModuleType)}
    assert {n for n in shown if not n.startswith("_")} <= set(exports(module)) <= set(dir(module))
    assert all(getattr(module, each) is not None for each in exports(module))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_topic_page_mentions_every_public_name(name):
    pages = [page for page in ROOT.glob("docs/*.md") if not page.name.startswith("api")]
    words = {word for page in pages for word in re.findall(r"\w+", page.read_text())}
    assert set(exports(importlib.import_module(name))) - words == set()


def test_the_manual_gives_every_limit_and_its_default():
    rows = re.findall(
        r"^\| `(\w+)` \| (\d[\d,.]*|inf)", (ROOT / "docs/security.md").read_text(), re.M
    )
    listed = {name: float(default.replace(",", "")) for name, default in rows}
    assert listed == structs.asdict(Limits())


def test_the_architecture_names_only_files_that_exist_and_every_layer():
    page = (ROOT / "docs/architecture.md").read_text()
    roots = SERVER, CLIENT, PROTOCOL, ROOT / "client_sdk/web/src"
    named = set(re.findall(r"`([\w/]+(?:/|\.(?:py|js|c|toml|txt)))`", page))
    assert len(named) > 100
    found = {n for n in named if (ROOT / n).exists() or any(any(r.rglob(n)) for r in roots)}
    assert named - found == set()
    layers = page.partition("## Layers")[2].split("```")[1]
    folders = {path.parent.name for path in SERVER.glob("*/__init__.py")}
    assert folders <= set(re.findall(r"\w+", layers))
