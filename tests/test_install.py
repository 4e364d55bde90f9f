"""The product works when it is installed, far from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from glob import glob
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["thinkwheel", "thinkwheel_client", "thinkwheel_protocol"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]


def run(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments, *OFFLINE)


def wheel(folder):
    pip("wheel", ROOT, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    return f"git+{ROOT.as_uri()}"


def sdist(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.tar.gz"))


@pytest.mark.parametrize(
    ("source", "has_compiler", "build"),
    [(wheel, False, "compiled"), (git_url, True, "compiled"), (sdist, True, "compiled"),
     (sdist, False, "plain")],
)  # fmt: skip
def test_the_demo_runs_from_an_install(source, has_compiler, build, tmp_path, monkeypatch):
    if build == "compiled" and not shutil.which(sysconfig.get_config_var("CC").split()[0]):
        pytest.skip("needs a C compiler")
    monkeypatch.setenv("CFLAGS", "-O0 -g0")  # every other test runs the optimised build
    target, package = tmp_path / "installed", source(tmp_path)
    monkeypatch.delenv("THINKWHEEL_PLAIN_PYTHON", raising=False)
    if not has_compiler:
        monkeypatch.setenv("PATH", "")
        monkeypatch.setenv("CC", "gcc")
    pip("install", package, "--target", target, "--no-compile")
    assert all((target / name / "py.typed").exists() for name in PACKAGES)
    assets = glob("thinkwheel/examples/*_assets/*.*", root_dir=ROOT / "server")
    assets += glob("thinkwheel/*/page/**/*.*", root_dir=ROOT / "server", recursive=True)
    left_out = {Path(path).name for path in assets if not (target / path).exists()}
    assert left_out == {"biome.json", "tsconfig.json"}  # only the linters read these
    # With -S the checkout's editable install is not found, so only dependencies come from there.
    path = os.pathsep.join([str(target), sysconfig.get_path("platlib")])
    command = [sys.executable, "-S", target / "bin/thinkwheel"]
    how = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}
    assert run(*command, "--version", **how).endswith(f"+{build}\n")
    output = run(*command, "demo", "--port=0", "--seconds=1", **how)
    assert "health" in output and build in output
