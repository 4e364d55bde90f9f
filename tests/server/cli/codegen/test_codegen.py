import asyncio
import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.server.cli.codegen.bazaar import AWKWARD, Bazaar
from tests.support.cli import thinkwheel
from thinkwheel import World, serve
from thinkwheel.testing import Simulation

HERE = Path(__file__).parent
ROOT = HERE.parents[3]
WEB = ROOT / "client_sdk/web"
TSC = WEB / "node_modules/.bin/tsc"
TSC_STRICT = [TSC, "--strict", "--target", "es2023", "--module", "nodenext", "--pretty", "false"]
NODE = ["node", "--experimental-websocket", "--no-warnings"]
needs_tsc = pytest.mark.skipif(not TSC.exists(), reason="run `npm install` in client_sdk/web")


def generate(folder, *flags, game=HERE / "bazaar.py"):
    outputs = ["--python", folder / "bazaar_types.py", "--typescript", folder / "bazaar_types.ts"]
    return thinkwheel("codegen", game, *outputs, *flags)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    assert generate(folder).code == 0
    for name in ("shopper.py", "shopper.ts"):
        shutil.copy(HERE / name, folder)
    return folder


@pytest.fixture
def shopper(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    yield runpy.run_path(str(project / "shopper.py"))
    del sys.modules["bazaar_types"]


@pytest.fixture(scope="module")
def tsc_output(project):
    """Of compiling the shopper against the SDK's declarations, as npm would install them."""
    package = project / "node_modules/thinkwheel"
    shutil.copytree(WEB / "src", package / "src")
    shutil.copy(WEB / "package.json", package)
    (project / "package.json").write_text('{"type": "module"}')
    declare = ["--allowJs", "--declaration", "--emitDeclarationOnly", "--outDir", package / "types"]
    subprocess.run([*TSC_STRICT, *declare, WEB / "src/index.js"], cwd=project, check=True)
    strict = ["--noUnusedLocals", "--verbatimModuleSyntax", "--erasableSyntaxOnly", "--declaration"]
    return output_of([*TSC_STRICT, *strict, "shopper.ts"], project)


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=110)
    return done.stdout + done.stderr


def assert_rejects_only_the_marked_lines(output, source):
    rejected = set(re.findall(r"(\w+\.(?:py|ts))[:(](\d+)\S* (?:- )?error", output))
    lines = enumerate(source.read_text().splitlines(), 1)
    assert rejected == {(source.name, str(n)) for n, line in lines if line.endswith(" wrong")}, (
        output
    )


@pytest.mark.parametrize("checker", [["mypy"], ["pyright", "--pythonpath", sys.executable]])
def test_python_checkers_accept_right_calls_and_reject_wrong_ones(project, tmp_path, checker):
    thinkwheel("new", tmp_path)  # checked in the same run, which is most of the cost
    files = [project / "shopper.py", project / "bazaar_types.py", tmp_path / "game.py"]
    folder = ROOT if checker == ["mypy"] else project  # mypy shares the project's cache
    output = output_of([sys.executable, "-m", *checker, *files, tmp_path / "bot.py"], folder)
    assert_rejects_only_the_marked_lines(output, project / "shopper.py")


@needs_tsc
def test_tsc_accepts_right_calls_and_rejects_wrong_ones(project, tsc_output):
    assert_rejects_only_the_marked_lines(tsc_output, project / "shopper.ts")


async def test_the_python_output_works_against_a_real_server(shopper):
    async with serve(Bazaar, port=0) as server:
        assert await shopper["shop"](server.url) == AWKWARD


@needs_tsc
async def test_the_manuals_typescript_example_compiles_and_runs(project, tsc_output, monkeypatch):
    page = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
    game = re.search(r'Path\("forge.py"\).write_text\("""(.*?)"""', page, re.DOTALL)[1]
    [example] = re.findall(r"^```ts\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    monkeypatch.chdir(project)
    (project / "forge.py").write_text(game)
    assert thinkwheel("codegen", "forge.py", "--typescript", "forge_types.ts").code == 0
    async with serve(runpy.run_path("forge.py")["Forge"], port=0) as server:
        source = example.replace("8765", str(server.port))
        (project / "example.ts").write_text(f"{source}console.log(dents); await client.close();")
        assert output_of([*TSC_STRICT, "example.ts"], project) == ""
        assert await asyncio.to_thread(output_of, [*NODE, "example.js"], project) == "3\n"


@needs_tsc
async def test_the_typescript_output_works_against_a_real_server(project, tsc_output):
    script = "const {shop} = await import('./shopper.js');"
    script += "console.log(JSON.stringify(await shop(process.argv[1])))"
    node = [*NODE, "--input-type=module", "-e", script]
    async with serve(Bazaar, port=0) as server:
        output = await asyncio.to_thread(output_of, [*node, server.url], project)
    assert json.loads(output) == {
        "greeting": "Moss 7",
        "numbers": [6, 4, 7, 0, 0],
        "truths": [True, True, True],
        "stock": ["axe"],
        "mottos": [AWKWARD, AWKWARD],
    }


def test_a_client_of_another_world_is_refused(shopper):
    class Desert(World):
        pass

    with pytest.raises(TypeError, match="in Desert, not Bazaar"):
        shopper["BazaarClient"].of(Simulation(Desert).join())


def test_text_stays_text(project, shopper):
    assert AWKWARD in sys.modules["bazaar_types"].MottoValue.__args__


@pytest.mark.parametrize("name", ["bazaar_types.py", "bazaar_types.ts"])
def test_nothing_server_only_is_written(project, name):
    text = (project / name).read_text().lower()
    assert "stall" in text
    assert [word for word in ("secret", "stranger", "on_join", str(HERE)) if word in text] == []


def test_check_fails_only_when_what_clients_see_has_changed(tmp_path):
    game = Path(shutil.copy(HERE / "bazaar.py", tmp_path))
    out = tmp_path / "out"
    assert generate(out, "--check", game=game).code == 1
    assert not out.exists()

    generate(out, game=game)
    python = out / "bazaar_types.py"
    python.write_text(python.read_text(), encoding="utf-8-sig", newline="\r\n")
    game.write_text(game.read_text().replace("secret_margin", "secret_cut"))
    assert generate(out, "--check", game=game).code == 0

    before = python.read_bytes()
    game.write_text(game.read_text().replace("heat: float", "warmth: float"))
    stale = generate(out, "--check", game=game)
    assert stale.code == 1
    assert re.search(r"out of date: \S+\.py and \S+\.ts", stale.err)
    assert python.read_bytes() == before


def test_a_file_of_the_users_is_not_overwritten(tmp_path):
    (tmp_path / "bazaar_types.ts").write_text("mine")
    assert "was not written by codegen" in generate(tmp_path).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        (
            "Odd = type(Entity)('x(): import os #', (Entity,), {'__module__': __name__})",
            "identifier",
        ),
        ("First = Forge\nclass Forge(Entity): pass", "two classes are named Forge"),
    ],
)
def test_a_name_that_cannot_be_written_is_refused(tmp_path, addition, cause):
    game = tmp_path / "odd.py"
    game.write_bytes((HERE / "bazaar.py").read_bytes() + f"\n{addition}\n".encode())
    assert cause in generate(tmp_path, game=game).err


def test_a_star_import_brings_in_none_of_our_later_classes(tmp_path):
    game = tmp_path / "starry.py"
    game.write_text("from thinkwheel import *\nclass Sky(World): pass\n")
    assert generate(tmp_path, game=game).code == 0
    text = (tmp_path / "bazaar_types.ts").read_text()
    assert set(re.findall("Sky|Tile|Team", text)) == {"Sky"}
