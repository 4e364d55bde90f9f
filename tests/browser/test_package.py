"""The npm package: its own tests, and what it ships."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.browser.support import WEB
from tests.support.cli import thinkwheel
from thinkwheel.cli.npm import TYPESCRIPT
from thinkwheel_protocol import CloseCode, ErrorCode

SOURCES = {file.relative_to(WEB / "src").as_posix() for file in (WEB / "src").rglob("*.*")}

CONSUMER = """
import { type Client, connect, FunctionHandler, type Status } from "thinkwheel";
import { mount, UiTree, ui } from "thinkwheel/browser";

const client: Client = await connect("ws://localhost", { token: async () => "t" });
export const status: Status = client.snapshot();
export const health: number = client.entities.of("Blob")[0].health;
await client.call(new FunctionHandler("Blob", "hit", { damage: 1 }), { timeout: 1 });
(await mount(document.body, { world: "Arena" }).ready).ui.update();
const tree = new UiTree();
tree.show("a", ui.Column(ui.List(["a"], ui.Text(ui.item)), ui.ProgressBar(1), ui.Dropdown(["a"])));
export const found: string[] = [tree.find("a").text, tree.findAll("a")[0].text];
// @ts-expect-error
await connect("ws://localhost", { wrold: "Arena" });
"""


def run(*command, cwd=WEB):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    return done.stdout


def test_the_javascript_tests_pass(node):
    done = subprocess.run([shutil.which("npm"), "test"], cwd=WEB, capture_output=True, text=True)
    report = done.stdout
    print(report, done.stderr)
    assert done.returncode == 0, re.findall(r"^\s*(?:not ok|✖).*", report, re.MULTILINE)
    assert re.search(r"\bpass [1-9]", report)
    assert re.search(r"\bskipped 0$", report, re.MULTILINE)


def test_the_codes_are_those_of_the_protocol(node):
    program = """import { CloseCode, ErrorCode } from "thinkwheel";
        console.log(JSON.stringify([CloseCode, ErrorCode]))"""
    codes = json.loads(run(node, "--input-type=module", "-e", program))
    assert codes == [dict(CloseCode.__members__), dict(ErrorCode.__members__)]


def test_the_network_half_imports_no_ui():
    reached, waiting = set(), [WEB / "src" / "index.js"]
    while waiting:
        reached.add(file := waiting.pop())
        imports = re.findall(r'from "([^"]+)";', file.read_text(encoding="utf-8"))
        waiting += {(file.parent / path).resolve() for path in imports} - reached
    folders = {file.parent.name for file in reached}
    assert folders == {"src", "motion", "network", "replica", "values", "wire"}


@pytest.mark.parametrize("packer", ["npm pack", "thinkwheel npm"])
def test_the_packed_package_has_the_sources_and_working_types(node, tmp_path, packer):
    if packer == "npm pack":
        run(shutil.which("npm"), "pack", "--pack-destination", tmp_path)
    else:
        assert thinkwheel("npm", "--output", str(tmp_path / "sdk.tgz")).code == 0
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as packed:
        packed.extractall(tmp_path / "node_modules", filter="data")
    package = (tmp_path / "node_modules" / "package").rename(tmp_path / "node_modules/thinkwheel")
    assert all((package / "src" / source).is_file() for source in SOURCES)
    manifest, ours = (json.loads((each / "package.json").read_bytes()) for each in (package, WEB))
    assert "dependencies" not in manifest and manifest.items() <= ours.items()
    assert f"typescript@{ours['devDependencies']['typescript']}" == TYPESCRIPT
    (tmp_path / "consumer.mts").write_text(CONSUMER)
    tsc = shutil.which("tsc", path=WEB / "node_modules" / ".bin")
    run(tsc, "--strict", "--noEmit", "--module", "nodenext", "consumer.mts", cwd=tmp_path)


def test_a_package_that_cannot_be_written_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(tmp_path)
    assert "not on PATH; for a package without them, pass --no-types" in thinkwheel("npm").err
    outcome = thinkwheel("npm", "--no-types", "--output", "nowhere/sdk.tgz")
    assert outcome.err.startswith("thinkwheel: cannot write nowhere/sdk.tgz: No such file")
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_ships_the_same_files_and_finds_them(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0 -g0")
    build = ("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    run(sys.executable, *build, cwd=WEB.parents[1])
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    program = "from thinkwheel.transport.page import sdk_directory; print(sdk_directory())"
    shipped = tmp_path / "thinkwheel" / "web"
    assert run(sys.executable, "-c", program, cwd=tmp_path).strip() == str(shipped.resolve())
    run(sys.executable, "-m", "thinkwheel", "npm", "--no-types", cwd=tmp_path)
    with tarfile.open(tmp_path / "thinkwheel.tgz") as packed:
        assert {f"package/src/{source}" for source in SOURCES} <= set(packed.getnames())
    for source in SOURCES:
        assert (shipped / source).read_bytes() == (WEB / "src" / source).read_bytes()
