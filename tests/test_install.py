"""The product works when it is installed, far from the checkout."""

import os
import subprocess
import sys
import sysconfig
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


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_from_an_install(source, tmp_path):
    target = tmp_path / "installed"
    pip("install", source(tmp_path), "--target", target)
    assert all((target / package / "py.typed").exists() for package in PACKAGES)
    # With -S the checkout's editable install is not found, so only dependencies come from there.
    path = os.pathsep.join([str(target), sysconfig.get_path("platlib")])
    command = [sys.executable, "-S", target / "bin/thinkwheel", "demo", "--port=0", "--seconds=1"]
    output = run(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
    assert "health" in output
